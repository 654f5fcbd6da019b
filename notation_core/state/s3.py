"""State in S3: one object for each deployment, changed only by conditional writes.

The lock is part of the object, so a run whose lock was taken away cannot overwrite anything.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from notation_core.state.model import (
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

_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_MAX_CONFLICTS = 10


class S3Store:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        with self._reporting():
            self._client = boto3.Session().client("s3", config=Config(retries={"mode": "standard"}))

    def read(self, key: StateKey) -> Snapshot:
        return self._get(key)[0]

    @contextmanager
    def locked(self, key: StateKey, lock: Lock) -> Iterator[Writer]:
        for _ in range(_MAX_CONFLICTS):
            snapshot, tag = self._get(key)
            # It can be our own, if a write landed but its reply was lost.
            if snapshot.lock not in (None, lock):
                raise LockedError(key, snapshot.lock)
            lines = _lines(snapshot.records.values())
            if tag := self._put(key, _document(lines, snapshot.identities, lock), tag):
                break
        else:
            raise self._contended(key)
        try:
            yield _S3Writer(self, key, lock, lines, tag)
        finally:
            self.unlock(key, lock.id)

    def unlock(self, key: StateKey, lock_id: str) -> bool:
        for attempt in range(_MAX_CONFLICTS):
            snapshot, tag = self._get(key)
            if snapshot.lock is None or snapshot.lock.id != lock_id:
                return attempt > 0
            lines = _lines(snapshot.records.values())
            if self._put(key, _document(lines, snapshot.identities, None), tag):
                return True
        raise self._contended(key)

    def overwrite(self, key: StateKey, lock: Lock, body: bytes, tag: str | None) -> str:
        """Replace the object for as long as `lock` is the one held. Returns its new ETag."""
        for _ in range(_MAX_CONFLICTS):
            if new_tag := self._put(key, body, tag):
                return new_tag
            snapshot, tag = self._get(key)
            if snapshot.lock != lock:
                raise LockLostError(key)
        raise self._contended(key)

    def _get(self, key: StateKey) -> tuple[Snapshot, str | None]:
        with self._reporting():
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=self._name(key))
            except self._client.exceptions.NoSuchKey:
                return Snapshot(), None
            body = reply["Body"].read()
        try:
            data = json.loads(body)
            check_format(data["format"], self._url(key))
            records = {entry["id"]: Record.from_json(entry) for entry in data["resources"]}
            lock = Lock(**data["lock"]) if data["lock"] else None
            return Snapshot(records, data["identities"], lock), reply["ETag"]
        except (KeyError, TypeError, ValueError):
            raise StateError(f"{self._url(key)} is not Notation's state, or is damaged") from None

    def _put(self, key: StateKey, body: bytes, tag: str | None) -> str | None:
        """The new ETag, or None if the object is no longer the one that `tag` names."""
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        with self._reporting():
            try:
                reply = self._client.put_object(
                    Bucket=self._bucket,
                    Key=self._name(key),
                    Body=body,
                    ContentType="application/json",
                    **condition,
                )
            except ClientError as error:
                if error.response["Error"]["Code"] in _CONFLICTS:
                    return None
                raise
        return str(reply["ETag"])

    def _name(self, key: StateKey) -> str:
        return f"{self._prefix}{quote(key.stack, safe='')}/{quote(key.environment, safe='')}.json"

    def _url(self, key: StateKey) -> str:
        return f"s3://{self._bucket}/{self._name(key)}"

    def _contended(self, key: StateKey) -> StateError:
        return StateError(f"something else keeps changing {self._url(key)}. Try again")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            location = f"s3://{self._bucket}/{self._prefix}"
            raise StateError(f"cannot use {location} as state: {error}") from error


class _S3Writer:
    """Writes that arrive during an upload share the next one."""

    def __init__(
        self, store: S3Store, key: StateKey, lock: Lock, lines: dict[str, str], tag: str
    ) -> None:
        self._store, self._key, self._lock, self._lines, self._tag = store, key, lock, lines, tag
        self._identities: dict[str, Mapping[str, str]] = {}
        self._edits = self._uploaded = 0
        self._editing = threading.Lock()
        self._uploading = threading.Lock()

    def __call__(
        self, put: Iterable[Record], remove: Iterable[str], identities: Identities
    ) -> None:
        with self._editing:
            for id in remove:
                self._lines.pop(id, None)
            self._lines.update(_lines(put))
            self._identities.update(identities)
            self._edits += 1
            own_edit = self._edits
        with self._uploading:
            if self._uploaded >= own_edit:
                return
            with self._editing:
                body, included = _document(self._lines, self._identities, self._lock), self._edits
            self._tag = self._store.overwrite(self._key, self._lock, body, self._tag)
            self._uploaded = included


def _lines(records: Iterable[Record]) -> dict[str, str]:
    return {record.id: record.dumps() for record in records}


def _document(lines: Mapping[str, str], identities: Identities, lock: Lock | None) -> bytes:
    """JSON with a line for each resource, joined as text to keep a large app's writes cheap."""
    head = json.dumps({"format": FORMAT, "lock": lock and vars(lock), "identities": identities})
    resources = ",\n".join(lines[id] for id in sorted(lines))
    return f'{head[:-1]}, "resources": [\n{resources}\n]}}\n'.encode()
