"""State in a local SQLite file."""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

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

_TABLES = (
    """CREATE TABLE deployments (
        stack TEXT, environment TEXT, identities TEXT NOT NULL DEFAULT '{}', lock TEXT,
        PRIMARY KEY (stack, environment))""",
    """CREATE TABLE resources (
        stack TEXT, environment TEXT, id TEXT, record TEXT NOT NULL,
        PRIMARY KEY (stack, environment, id))""",
)
_OURS = "stack = ? AND environment = ?"
_SET_FORMAT = f"PRAGMA user_version = {FORMAT}"
_BUSY_SECONDS = 60


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._one_writer = threading.Lock()

    def read(self, key: StateKey) -> Snapshot:
        if not self.path.exists():
            return Snapshot()
        with self._transaction("DEFERRED") as database:
            rows = database.execute(f"SELECT record FROM resources WHERE {_OURS}", astuple(key))
            records = [Record.from_json(json.loads(text)) for (text,) in rows]
            identities, lock = _deployment(database, key)
            return Snapshot({record.id: record for record in records}, identities, lock)

    @contextmanager
    def locked(self, key: StateKey, lock: Lock) -> Iterator[Writer]:
        if not self.path.exists():
            self._create()
        with self._sign_of_life(lock):
            self._acquire(key, lock)
            try:
                yield _SqliteWriter(self, key, lock)
            finally:
                self.unlock(key, lock.id)

    @contextmanager
    def holding(self, key: StateKey, lock: Lock) -> Iterator[sqlite3.Connection]:
        """A transaction, for as long as `lock` is the one held."""
        with self._one_writer, self._transaction("IMMEDIATE") as database:
            if _deployment(database, key)[1] != lock:
                raise LockLostError(key)
            yield database

    def unlock(self, key: StateKey, lock_id: str) -> bool:
        if not self.path.exists():
            return False
        with self._transaction("IMMEDIATE") as database:
            held = _deployment(database, key)[1]
            if held is None or held.id != lock_id:
                return False
            database.execute(f"UPDATE deployments SET lock = NULL WHERE {_OURS}", astuple(key))
            self._life_file(held).unlink(missing_ok=True)
            return True

    def _create(self) -> None:
        """The file appears with its tables, so an empty one is always a sign of damage."""
        with self._reporting():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read such a file, and state can hold secrets.
            with tempfile.NamedTemporaryFile(dir=self.path.parent, prefix=self.path.name) as new:
                with closing(sqlite3.connect(new.name, isolation_level=None)) as database:
                    for statement in (*_TABLES, _SET_FORMAT):
                        database.execute(statement)
                with suppress(FileExistsError):
                    os.link(new.name, self.path.resolve())

    def _acquire(self, key: StateKey, lock: Lock) -> None:
        with self._transaction("IMMEDIATE") as database:
            database.execute(_SET_FORMAT)
            held = _deployment(database, key)[1]
            if held and not self._has_died(held):
                raise LockedError(key, held)
            database.execute(
                "INSERT INTO deployments (stack, environment, lock) VALUES (?, ?, ?) "
                "ON CONFLICT (stack, environment) DO UPDATE SET lock = excluded.lock",
                (*astuple(key), json.dumps(vars(lock))),
            )
        if held:
            self._life_file(held).unlink(missing_ok=True)

    @contextmanager
    def _sign_of_life(self, lock: Lock) -> Iterator[None]:
        """Hold a file lock, which the system releases however this process ends."""
        with self._reporting():
            file = self._life_file(lock).open("w")
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                self._life_file(lock).unlink(missing_ok=True)

    def _has_died(self, lock: Lock) -> bool:
        try:
            with self._life_file(lock).open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            # Held; or absent, as when the database was copied here, which proves nothing.
            return False
        return True

    def _life_file(self, lock: Lock) -> Path:
        return self.path.with_name(f"{self.path.name}.{lock.id}.lock")

    def _check(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_format(version, str(self.path))
        if version == 0 and database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StateError(f"{self.path} is another program's database, not Notation's state")
        if version == 0:
            raise StateError(
                f"{self.path} is empty, so what it recorded may be lost. Restore it, or delete "
                "it and, if anything is deployed, run `notation adopt`"
            )

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with (
            self._reporting(),
            closing(
                sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            ) as database,
        ):
            database.execute(f"BEGIN {mode}")
            self._check(database)
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, KeyError, TypeError, ValueError) as error:
            raise StateError(f"cannot use {self.path} as state: {error}") from error


@dataclass(frozen=True)
class _SqliteWriter:
    store: SqliteStore
    key: StateKey
    lock: Lock

    def __call__(
        self, put: Iterable[Record], remove: Iterable[str], identities: Identities
    ) -> None:
        key = astuple(self.key)
        with self.store.holding(self.key, self.lock) as database:
            database.executemany(
                f"DELETE FROM resources WHERE {_OURS} AND id = ?", [(*key, id) for id in remove]
            )
            database.executemany(
                "INSERT OR REPLACE INTO resources VALUES (?, ?, ?, ?)",
                [(*key, record.id, record.dumps()) for record in put],
            )
            database.execute(
                f"UPDATE deployments SET identities = ? WHERE {_OURS}",
                (json.dumps(identities), *key),
            )

    def let_go(self) -> None:
        """The next run takes over a dead one's lock."""


def _deployment(database: sqlite3.Connection, key: StateKey) -> tuple[Identities, Lock | None]:
    query = f"SELECT identities, lock FROM deployments WHERE {_OURS}"
    identities, lock = database.execute(query, astuple(key)).fetchone() or ("{}", None)
    return json.loads(identities), Lock(**json.loads(lock)) if lock else None
