"""State in S3: a document for each deployment, and a journal for the run that holds its lock.

A run adds a small, numbered entry for each write, and folds them into the document as it unlocks.
An entry can be made only once, so whoever takes a lock away first takes the run's next number. That
seal stays for good, and stops the run at its next write.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from notation_core.cloud.state.model import (
    FORMAT,
    Identities,
    Lock,
    LockedError,
    LockLostError,
    Record,
    Snapshot,
    StateError,
    StateKey,
    Writer,
    check_format,
)
from notation_core.cloud.state.s3_objects import Objects

_MAX_CONFLICTS = 10
_READS_AT_ONCE = 8
_SEAL = b'{"sealed": true}'


@dataclass
class _Contents:
    """A deployment's state, or the edits of one entry. A record that is None has been removed."""

    records: dict[str, Record | None] = field(default_factory=dict)
    identities: dict[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> _Contents:
        records: dict[str, Record | None] = dict.fromkeys(data.get("removed", ()))
        records.update((entry["id"], Record.from_json(entry)) for entry in data["resources"])
        return cls(records, data["identities"])

    @property
    def present(self) -> dict[str, Record]:
        return {id: record for id, record in sorted(self.records.items()) if record}

    def add(self, edits: _Contents) -> None:
        self.records.update(edits.records)
        self.identities = edits.identities

    def document(self, lock: Lock | None) -> bytes:
        return self._text(format=FORMAT, lock=lock and vars(lock))

    def entry(self) -> bytes:
        return self._text(removed=[id for id, record in self.records.items() if record is None])

    def _text(self, **head: object) -> bytes:
        """JSON with a line for each resource."""
        start = json.dumps({**head, "identities": self.identities})[:-1]
        resources = ",\n".join(record.dumps() for record in self.present.values())
        return f'{start}, "resources": [\n{resources}\n]}}\n'.encode()


@dataclass
class _Stored:
    contents: _Contents = field(default_factory=_Contents)
    lock: Lock | None = None
    tag: str | None = None
    entries: int = 0


class S3Store:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._objects = Objects(bucket, prefix)

    def read(self, key: StateKey) -> Snapshot:
        stored = self._load(key)
        return Snapshot(stored.contents.present, stored.contents.identities, stored.lock)

    @contextmanager
    def locked(self, key: StateKey, lock: Lock) -> Iterator[Writer]:
        for _ in range(_MAX_CONFLICTS):
            stored = self._load(key)
            if stored.lock:
                raise LockedError(key, stored.lock)
            try:
                tag = self._objects.put(_name(key), stored.contents.document(lock), stored.tag)
            except BaseException:
                # As after Ctrl-C, the write may have landed all the same.
                self.unlock(key, lock.id)
                raise
            if tag:
                break
        else:
            raise self._contended(key)
        writer = _S3Writer(self._objects, key, lock, stored.contents, tag)
        try:
            yield writer
        finally:
            if not writer.release():
                self.unlock(key, lock.id)

    def unlock(self, key: StateKey, lock_id: str) -> bool:
        for attempt in range(_MAX_CONFLICTS):
            stored = self._load(key)
            if stored.lock is None or stored.lock.id != lock_id:
                return attempt > 0
            *entries, seal = _entries(key, stored.lock, stored.entries + 1)
            document = stored.contents.document(None)
            put = self._objects.put
            if put(seal, _SEAL, None) and put(_name(key), document, stored.tag):
                self._objects.discard(entries)
                return True
        raise self._contended(key)

    def _load(self, key: StateKey) -> _Stored:
        for _ in range(_MAX_CONFLICTS):
            found = self._objects.get(_name(key))
            if found is None:
                return _Stored()
            try:
                data = json.loads(found[0])
                check_format(data["format"], self._objects.url(_name(key)))
                stored = _Stored(
                    _Contents.of(data), data["lock"] and Lock(**data["lock"]), found[1]
                )
                if stored.lock is None:
                    return stored
                bodies = self._journal(key, stored.lock)
                # A journal is deleted after the document has changed, and so may have been cut.
                if self._objects.get(_name(key)) == found:
                    for body in filter(_SEAL.__ne__, bodies):
                        stored.contents.add(_Contents.of(json.loads(body)))
                        stored.entries += 1
                    return stored
            except (AttributeError, KeyError, TypeError, ValueError):
                url = self._objects.url(_name(key))
                raise StateError(f"{url} is not Notation's state, or is damaged") from None
        raise self._contended(key)

    def _journal(self, key: StateKey, lock: Lock) -> list[bytes]:
        """An entry that is missing is empty."""
        names = _entries(key, lock, len(self._objects.names(_folder(key, lock))))
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return [found[0] if found else b"" for found in pool.map(self._objects.get, names)]

    def _contended(self, key: StateKey) -> StateError:
        url = self._objects.url(_name(key))
        return StateError(f"something else keeps changing {url}. Try again")


class _S3Writer:
    """Writes that arrive during an upload share the next one."""

    def __init__(
        self, objects: Objects, key: StateKey, lock: Lock, contents: _Contents, tag: str
    ) -> None:
        self._objects, self._key, self._lock = objects, key, lock
        self._contents, self._tag = contents, tag
        self._unsent = _Contents()
        self._edits = self._uploaded = self._entries = 0
        self._is_locked = True
        self._failure: StateError | None = None
        self._editing = threading.Lock()
        self._uploading = threading.Lock()

    def __call__(
        self, put: Iterable[Record], remove: Iterable[str], identities: Identities
    ) -> None:
        edits = _Contents(dict.fromkeys(remove), dict(identities))
        edits.records.update((record.id, record) for record in put)
        with self._editing:
            self._unsent.add(edits)
            self._edits += 1
            own_edit = self._edits
        with self._uploading:
            if self._uploaded >= own_edit:
                return
            if self._failure:
                raise self._failure
            with self._editing:
                edits, included, self._unsent = self._unsent, self._edits, _Contents()
            try:
                self._upload(edits)
            except StateError as error:
                # Whether the entry landed is not known, so no other may follow it.
                self._failure = error
                raise
            self._uploaded = included

    def let_go(self) -> None:
        self.release()

    def release(self) -> bool:
        """False if S3 may hold something else than this writer does."""
        with self._uploading:
            if self._failure is None and self._is_locked:
                if not self._fold():
                    return False
                self._is_locked = False
                self._objects.discard(_entries(self._key, self._lock, self._entries))
            return self._failure is None

    def _upload(self, edits: _Contents) -> None:
        self._contents.add(edits)
        if self._is_locked:
            name = _entry(self._key, self._lock, self._entries)
            has_landed = bool(self._objects.put(name, edits.entry(), None))
            self._entries += 1
        else:
            has_landed = self._fold()
        if not has_landed:
            raise LockLostError(self._key)

    def _fold(self) -> bool:
        tag = self._objects.put(_name(self._key), self._contents.document(None), self._tag)
        self._tag = tag or self._tag
        return tag is not None


def _name(key: StateKey) -> str:
    return f"{quote(key.stack, safe='')}/{quote(key.environment, safe='')}.json"


def _folder(key: StateKey, lock: Lock) -> str:
    return f"{_name(key)}.journal/{lock.id}/"


def _entry(key: StateKey, lock: Lock, number: int) -> str:
    return f"{_folder(key, lock)}{number}"


def _entries(key: StateKey, lock: Lock, count: int) -> list[str]:
    return [_entry(key, lock, number) for number in range(count)]
