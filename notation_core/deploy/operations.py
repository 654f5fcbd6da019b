"""Calls resource types' operations: with a context, with retries, and with secrets kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from notation_core.deploy.changes import Observed
from notation_core.deploy.events import Event
from notation_core.deploy.resolving import Resolver
from notation_core.deploy.sessions import Sessions
from notation_core.errors import describe_error
from notation_core.graph.values import thaw
from notation_core.resources.context import Context
from notation_core.resources.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.resources.types import ResourceType
from notation_core.state.model import Record

_MUTATIONS = ("create", "update", "delete")


@dataclass
class Operations:
    resolver: Resolver
    sessions: Sessions
    emit: Callable[[Event], object]
    sleep: Callable[[float], object]
    stopping: threading.Event
    max_attempts: int | None
    _serial: dict[str, threading.Lock] = field(default_factory=dict)

    def type_of(self, record: Record) -> ResourceType:
        return self.resolver.assembly.catalog.resource(record.type, record.id)

    def call(self, name: str, record: Record, *arguments: Any, is_new: bool = False) -> Any:
        """Run an operation until it is no longer pending. Any failure is a `ResourceError`."""
        resource = self.type_of(record)
        context = Context(
            id=record.id,
            stack=self.resolver.assembly.stack,
            environment=self.resolver.environment,
            first_id=record.first_id,
            token=record.token,
            session=self.sessions,
            read_code=self.resolver.assembly.read_code,
            recorded={} if is_new else thaw(record.values),
        )
        try:
            turn: Any = nullcontext()
            if resource.serialize_on and name in _MUTATIONS:
                key = resource.serialize_on(thaw(record.params))
                turn = self._serial.setdefault(key, threading.Lock())
            with turn:
                return self._attempt(name, record, arguments, context)
        except Exception as error:
            kinds = (ResourceNotFoundError, ResourceExistsError)
            kind = next((kind for kind in kinds if isinstance(error, kind)), ResourceError)
            raise kind(self.resolver.secrets.scrub(describe_error(error))) from error

    def read(self, record: Record, *, is_new: bool = False) -> Mapping[str, Any] | None:
        """The resource's fields, or None if it is absent."""
        try:
            key = self.type_of(record).key_of(record.values)
            return _as_fields("read", self.call("read", record, key, is_new=is_new))
        except ResourceNotFoundError:
            return None

    def with_computed(self, record: Record, returned: Any) -> Record:
        """`record` with the computed fields among what an operation returned."""
        resource = self.type_of(record)
        computed = dict(record.computed)
        for name, value in _as_fields("an operation", returned).items():
            item = resource.schema.get(name)
            if item and not item.is_input and (value is not None or item.optional):
                computed[name] = None if value is None else item.validate(name, value)
                if item.sensitive:
                    self.resolver.secrets.add(value)
        secret = {*record.secret_paths, *self.resolver.secrets.found_in(computed)}
        return replace(record, computed=computed, secret_paths=tuple(sorted(secret)))

    def observe(self, record: Record, *, is_wanted: bool) -> Observed:
        """Look for the resource, and work out what an interrupted operation left behind."""
        resource = self.type_of(record)
        if record.status == "creating":
            found = self._find(record)
            if found is None:
                return Observed(record, exists=False)
            record = self.unsettle(self.with_computed(record, found))
        if not is_wanted or resource.read is None:
            return Observed(record)
        if record.status == "deleting" and resource.holds_data:
            kept = self.observe(self.unsettle(record), is_wanted=True)
            return kept if kept.exists else Observed(record, exists=False)
        try:
            actual = self.read(record)
        except ResourceError:
            # A failed operation can leave a resource unreadable, and only another can mend it.
            if record.status == "ready":
                raise
            return Observed(record)
        if actual is None:
            return Observed(record, exists=False)
        return Observed(self.with_computed(record, actual), actual=actual)

    def unsettle(self, record: Record) -> Record:
        """`record`, marked so that the next deploy sends every field that can be updated."""
        resource = self.type_of(record)
        names = tuple(
            name
            for name in resource.names("param", "derived")
            if not resource.forces_replacement(name)
        )
        return replace(record, status="updating", unsettled=names)

    def _find(self, record: Record) -> Mapping[str, Any] | None:
        resource = self.type_of(record)
        if resource.find:
            try:
                found = self.call("find", record, record.params)
            except ResourceNotFoundError:
                return None
            return None if found is None else _as_fields("find", found)
        # The name was free just before the intent was saved, so what has it now is ours.
        return self.read(record) if resource.read and resource.is_named_by_params else None

    def _attempt(self, name: str, record: Record, arguments: Any, context: Context) -> Any:
        resource = self.type_of(record)
        limit = self.max_attempts or resource.max_attempts
        attempt, announced = 0, None
        while not self.stopping.is_set():
            attempt += 1
            try:
                return getattr(resource, name)(*thaw(arguments), context)
            except ResourceOperationPendingError as pending:
                if attempt >= limit:
                    message = f"{name} was still pending after {limit} attempts: {pending}"
                    raise ResourceError(message) from pending
                if str(pending) != announced:
                    announced = str(pending)
                    message = self.resolver.secrets.scrub(announced)
                    self.emit(Event("waiting", record.id, record.type, name, message))
                self.sleep(pending.retry_after_ms / 1000)
                context = replace(context, callback=pending.callback_context)
        raise ResourceError("the run was interrupted")


def _as_fields(operation: str, returned: Any) -> Mapping[str, Any]:
    if returned is not None and not isinstance(returned, Mapping):
        raise ResourceError(f"{operation} must return a dict, not a {type(returned).__name__}")
    return returned or {}
