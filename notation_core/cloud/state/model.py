"""Records, locks, and the interface of a store."""

from __future__ import annotations

import json
import os
import secrets
import socket
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any, Literal, Protocol

from notation_core.shared.errors import NotationError

# Format 1 lacks a record's last three fields, and S3's journal, so it reads as it is.
FORMAT = 2

FieldPath = tuple[str, ...]
Identities = Mapping[str, Mapping[str, str]]
"""From each provider's name to where it deployed, such as an account and a region."""
APP_IDENTITY = "/app"
"""The one entry among them that is no provider's: the folder and name of the app that deployed."""


class StateError(NotationError):
    """State cannot be read or written."""


@dataclass(frozen=True)
class StateKey:
    stack: str
    environment: str

    def __str__(self) -> str:
        return f"{self.stack} in {self.environment}"


@dataclass(frozen=True)
class Record:
    """One resource. Any status but "ready" is an intent, saved before its operation began."""

    id: str
    type: str
    construct: str
    first_id: str
    token: str
    status: Literal["creating", "ready", "updating", "deleting"]
    params: Mapping[str, Any]
    computed: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    secret_paths: tuple[FieldPath, ...] = ()
    unsettled: tuple[str, ...] = ()
    """Fields that an unfinished operation may or may not have changed."""
    former_ids: tuple[str, ...] = ()
    successor: str | None = None
    """If it has been replaced, and waits to be deleted: the ID that it had."""
    progress: Mapping[str, Any] = field(default_factory=dict)
    """What an unfinished create or update has noted of itself."""

    @property
    def declared_id(self) -> str:
        return self.successor or self.id

    def superseded(self) -> Record:
        """The record under an ID of its own, which leaves the old one to its successor."""
        return replace(self, id=f"{self.id}~{self.token[:8]}", successor=self.id)

    @property
    def values(self) -> dict[str, Any]:
        return {**self.params, **self.computed}

    def dumps(self) -> str:
        return json.dumps(vars(self), sort_keys=True)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Record:
        tuples = {
            "needs": tuple(data["needs"]),
            "secret_paths": tuple(map(tuple, data["secret_paths"])),
            "unsettled": tuple(data["unsettled"]),
            "former_ids": tuple(data.get("former_ids", ())),
        }
        return cls(**{**data, **tuples})


def new_token() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Lock:
    id: str
    holder: str
    operation: str
    since: str

    @classmethod
    def new(cls, operation: str) -> Lock:
        user = os.environ.get("USER") or f"user {os.getuid()}"
        holder = f"{user} on {socket.gethostname()} (process {os.getpid()})"
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        return cls(secrets.token_hex(6), holder, operation, now)

    def __str__(self) -> str:
        age = (datetime.now(timezone.utc) - datetime.fromisoformat(self.since)).total_seconds()
        size, unit = next(
            (size, unit)
            for size, unit in ((86400, "days"), (3600, "h"), (60, "min"), (1, "s"))
            if age >= 2 * size or size == 1
        )
        ago = f"{max(0, int(age // size))} {unit} ago"
        return f"{self.holder}, who began a {self.operation} {ago}, at {self.since}"


@dataclass(frozen=True)
class Snapshot:
    records: Mapping[str, Record] = field(default_factory=dict)
    identities: Identities = field(default_factory=dict)
    lock: Lock | None = None
    notes: Mapping[str, Record] = field(default_factory=dict)
    """A store gives them among the records: see `deploy/notes.py`."""


class LockedError(StateError):
    def __init__(self, key: StateKey, lock: Lock) -> None:
        super().__init__(
            f"{key} is locked by {lock}. Wait for it to finish. If it has died, run "
            f"`notation unlock --id {lock.id}` with the same --env and --state"
        )
        self.lock = lock


class LockLostError(StateError):
    def __init__(self, key: StateKey) -> None:
        super().__init__(f"someone released this run's lock on {key}, so it has stopped")


def check_format(found: int, location: str) -> None:
    if found > FORMAT:
        raise StateError(
            f"the state in {location} has format {found}, and this version of Notation reads up "
            f"to format {FORMAT}. Upgrade Notation"
        )


class Writer(Protocol):
    def __call__(
        self, put: Iterable[Record], remove: Iterable[str], identities: Identities
    ) -> None:
        """Remove, then put, durably and all at once. Safe to call from several threads."""

    def let_go(self) -> None:
        """Make sure that no lock stays if this process is killed. Writes work until another's."""


class Store(Protocol):
    def read(self, key: StateKey) -> Snapshot:
        """Needs no lock, and creates nothing."""

    def locked(self, key: StateKey, lock: Lock) -> AbstractContextManager[Writer]:
        """Hold the lock for a block, or raise `LockedError`."""

    def unlock(self, key: StateKey, lock_id: str) -> bool:
        """Release a lock if it is the one held. Its holder can then write nothing more."""
