"""One create, update or delete. State gets the intent before it, and the result after it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from notation_core.cloud.deploy.changes import Observed
from notation_core.cloud.deploy.events import Event
from notation_core.cloud.deploy.operations import Operations
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
)
from notation_core.cloud.state.model import Record, Writer

# Between looks at a resource that the cloud does not show as it should.
_PAUSES_SECONDS = (0.5, 1, 2, 4)


@dataclass(frozen=True)
class Mutations:
    operations: Operations
    writer: Writer

    def create(self, record: Record, old: Record | None = None) -> Record:
        """`old` has had the ID so far. It stays in state, superseded, until it is deleted."""
        operations, resource = self.operations, self.operations.type_of(record)
        with self.reporting(record, "create"):
            operations.require_vacant(record)
            intent = replace(record, status="creating")
            self.write([intent, *([old.superseded()] if old else [])])
            try:
                returned = operations.call(
                    "create", record, record.params, is_new=True, save_progress=self._noting(intent)
                )
            except ResourceExistsError:
                self._withdraw(record, old)
                raise
            except ResourceError:
                # With no `find`, an intent claims whatever has the name, so it must not linger.
                claims_by_name = resource.can_be_looked_up and not resource.find
                with suppress(ResourceError):
                    if claims_by_name and operations.read(record) is None:
                        self._withdraw(record, old)
                raise
            record = operations.with_computed(replace(record, progress={}), returned)
            if missing := resource.key_of({}).keys() - record.values.keys():
                raise ResourceError(f"create did not return the key {', '.join(sorted(missing))}")
            if resource.read and record.computed:
                # The key may be the only way to find the resource again.
                self.save(replace(record, status="updating"))
            return self._settle(record, "create")

    def update(
        self, old: Record, record: Record, changed: Collection[str], *, is_new: bool = False
    ) -> Record:
        """`is_new` is true if this finishes a create."""
        with self.reporting(record, "update"):
            if changed:
                intent = self.save(
                    replace(
                        old,
                        status="updating",
                        unsettled=tuple(sorted(changed)),
                        needs=tuple(sorted({*old.needs, *record.needs})),
                        secret_paths=tuple(sorted({*old.secret_paths, *record.secret_paths})),
                    )
                )
                key = self.operations.type_of(old).key_of(old.values)
                patch = {name: record.params[name] for name in sorted(changed)}
                returned = self.operations.call(
                    "update",
                    old,
                    key,
                    patch,
                    record.params,
                    old.values,
                    is_new=is_new,
                    save_progress=self._noting(intent),
                )
                record = self.operations.with_computed(record, returned)
            return self._settle(record, "update")

    def delete(self, observed: Observed) -> None:
        record = observed.record
        if self.operations.type_of(record).retains(record.values):
            self.write(remove=[record.id])
            self.operations.emit(Event("retained", record.id, record.type, "delete"))
            return
        with self.reporting(record, "delete"):
            if observed.exists:
                self.save(replace(record, status="deleting"))
                try:
                    self._remove(record)
                except ResourceError:
                    # It was refused, so the app may want the resource back as it is.
                    self.save(self.operations.unsettle(record))
                    raise
            self.write(remove=[record.id])

    def save(self, record: Record) -> Record:
        self.write([record])
        return record

    def write(self, put: Iterable[Record] = (), remove: Iterable[str] = ()) -> None:
        self.writer(put, remove, self.operations.sessions.identities)

    @contextmanager
    def reporting(self, record: Record, operation: str) -> Iterator[None]:
        emit = self.operations.emit
        emit(Event("started", record.id, record.type, operation))
        try:
            yield
        except ResourceError as error:
            emit(Event("failed", record.id, record.type, operation, str(error)))
            raise
        emit(Event("finished", record.id, record.type, operation))

    def _noting(self, intent: Record) -> Callable[[Mapping[str, Any]], object]:
        return lambda progress: self.save(replace(intent, progress=progress))

    def _withdraw(self, intent: Record, old: Record | None) -> None:
        if old is None:
            self.write(remove=[intent.id])
        else:
            self.write([old], [old.superseded().id])

    def _remove(self, record: Record) -> None:
        resource = self.operations.type_of(record)
        for pause in _PAUSES_SECONDS:
            try:
                self.operations.call(
                    "delete", record, resource.key_of(record.values), record.values
                )
                return
            except ResourceNotFoundError as error:
                # What was not found may be only a part of the resource.
                if resource.read is None or self.operations.read(record) is None:
                    return
                reason = error
            self.operations.sleep(pause)
        raise ResourceError(f"it still exists, but delete says: {reason}")

    def _settle(self, record: Record, operation: str) -> Record:
        """Read the resource back, and record it as finished once all its outputs are there."""
        resource = self.operations.type_of(record)
        if resource.read:
            actual = self.operations.read(record)
            for pause in _PAUSES_SECONDS:
                if actual is None:
                    self.operations.sleep(pause)
                    actual = self.operations.read(record)
            if actual is None:
                raise ResourceError(f"{operation} finished, but read does not find the resource")
            record = self.operations.with_computed(record, actual)
        computed = {name: record.computed.get(name) for name in resource.names("computed")}
        for name, value in computed.items():
            if value is None and resource.schema[name].required:
                raise ResourceError(f"neither {operation} nor read returned {name}")
        return self.save(replace(record, computed=computed))
