"""Calls resource types' operations: with a context, with retries, and with secrets kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from notation_core.cloud.deploy.changes import Observed
from notation_core.cloud.deploy.differences import unequal
from notation_core.cloud.deploy.events import Event
from notation_core.cloud.deploy.other_apps import OtherApps
from notation_core.cloud.deploy.resolving import Known, Resolver
from notation_core.cloud.deploy.sessions import Sessions
from notation_core.cloud.model.context import Context, Progress
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.cloud.model.imports import Import
from notation_core.cloud.model.lookups import Sensitive
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import thaw
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import describe_error

_MUTATIONS = ("create", "update", "delete", "tidy")


@dataclass
class Operations:
    resolver: Resolver
    sessions: Sessions
    other_apps: OtherApps
    emit: Callable[[Event], object]
    sleep: Callable[[float], object]
    stopping: threading.Event
    max_attempts: int | None
    _serial: dict[str, threading.Lock] = field(default_factory=dict)

    def type_of(self, record: Record) -> ResourceType:
        return self.resolver.assembly.catalog.resource(record.type, record.id)

    def call(
        self,
        name: str,
        record: Record,
        *arguments: Any,
        is_new: bool = False,
        save_progress: Callable[[Mapping[str, Any]], object] | None = None,
    ) -> Any:
        """Run an operation until it is no longer pending. Any failure is a `ResourceError`."""
        resource = self.type_of(record)
        context = Context(
            id=record.declared_id,
            stack=self.resolver.assembly.stack,
            environment=self.resolver.environment,
            first_id=record.first_id,
            token=record.token,
            session=self.sessions,
            read_code=self.resolver.assembly.read_code,
            recorded={} if is_new else thaw(record.values),
            progress=Progress(thaw(record.progress), save_progress),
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

    def look_up(self, id: str, wanted: Known) -> Record:
        record = replace(self.resolver.new_record(id, id, wanted), token="")
        if self.type_of(record) is Import:
            found = self.other_apps.look_up(record.params)
        else:
            found = dict(self.call("look_up", record, record.params))
        secret = set(record.secret_paths)
        for name, value in found.items():
            if isinstance(value, Sensitive):
                found[name] = value.value
                self.resolver.secrets.add(value.value)
                secret.add((name,))
        return self.with_computed(replace(record, secret_paths=tuple(sorted(secret))), found)

    def require_vacant(self, record: Record) -> None:
        """Raises if something has the name that the new resource `record` needs."""
        resource = self.type_of(record)
        if resource.can_be_looked_up and self.read(record, is_new=True) is not None:
            key = ", ".join(map(str, resource.key_of(record.params).values()))
            raise ResourceExistsError(
                f"{self.resolver.secrets.scrub(key)} already exists, and this state did not make it"
            )

    def wait(self, record: Record, operation: str, seconds: float, purpose: str) -> None:
        self.emit(
            Event("waiting", record.id, record.type, operation, f"{seconds:.0f} s for {purpose}")
        )
        self.sleep(seconds)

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
        public = self.resolver.public(record.first_id, dict(record.params), record.secret_paths)
        secret = {*record.secret_paths, *self.resolver.secrets.found_in(computed, public)}
        return replace(record, computed=computed, secret_paths=tuple(sorted(secret)))

    def observe(self, record: Record, *, is_wanted: bool) -> Observed:
        """Look for the resource, and work out what an interrupted operation left behind."""
        resource = self.type_of(record)
        if record.status == "creating":
            found = self._find(record)
            if found is None:
                return Observed(record, exists=False)
            record = self.unsettle(self.with_computed(record, found))
            return replace(self.observe(record, is_wanted=is_wanted), is_half_made=True)
        # What holds data is read before it is deleted too, in case something protects it.
        is_at_risk = resource.holds_data and not resource.retains(record.values)
        if resource.read is None or not (is_wanted or is_at_risk):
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
        for name, item in resource.schema.items():
            if item.sensitive_if_drifted and name in actual:
                drift = unequal((name,), record.params.get(name), actual[name])
                self.resolver.secrets.add([value for _, _, value in drift])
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
        try:
            if resource.find:
                found = self.call("find", record, record.params)
                return None if found is None else _as_fields("find", found)
            # The name was free just before the intent was saved, so what has it now is ours.
            return self.read(record) if resource.can_be_looked_up else None
        except (ResourceNotFoundError, ResourceExistsError):
            return None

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
