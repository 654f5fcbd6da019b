"""Carries out a plan. State gets the intent before each mutation, and the result after it."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from notation_core.deploy.changes import Change, Observed, decide
from notation_core.deploy.events import Event
from notation_core.deploy.naming import first_ids
from notation_core.deploy.operations import Operations
from notation_core.deploy.planner import Plan
from notation_core.deploy.resolving import Known
from notation_core.deploy.steps import Step, order_steps
from notation_core.graph.definitions import Definition
from notation_core.graph.executor import GraphExecutor
from notation_core.graph.values import is_known
from notation_core.resources.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
)
from notation_core.state.model import Record, Writer


@dataclass(frozen=True)
class Result:
    plan: Plan
    failed: Mapping[str, str] = field(default_factory=dict)
    """From each resource that failed to the reason."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """From each change that was not tried to the failed resource that stopped it."""

    @property
    def ok(self) -> bool:
        return not self.failed


class Applier:
    def __init__(
        self, plan: Plan, observed: Mapping[str, Observed], operations: Operations, write: Writer
    ) -> None:
        self._plan = plan
        self._changes = {change.id: change for change in plan.changes}
        self._observed = observed
        self._operations = operations
        self._write = write
        self._resolver = operations.resolver
        self._graph = self._resolver.assembly.graph
        self._records = {id: item.record for id, item in observed.items()}
        self._first_ids = first_ids(self._graph, self._records)

    def run(self, executor: GraphExecutor) -> Result:
        # Renames, and what observing found, are saved in one step.
        former = [change.renamed_from for change in self._plan.changes if change.renamed_from]
        self._write(self._records.values(), former, self._operations.sessions.identities)
        steps = order_steps(self._plan.changes, self._graph.needs, self._records)
        outcome = executor.run(steps, self._step)
        failed = {step.id: str(error) for step, error in outcome.failed.items()}
        skipped = {
            step.id: cause.id
            for step, cause in outcome.blocked.items()
            if step.id not in failed and self._changes[step.id].action != "noop"
        }
        for id, cause in skipped.items():
            change = self._changes[id]
            self._operations.emit(
                Event("skipped", id, change.type, change.action, f"{cause} failed")
            )
        return Result(self._plan, failed, skipped)

    def _step(self, step: Step, before: Mapping[Step, Known]) -> Known:
        if step.kind == "delete":
            self._delete(self._observed[step.id])
            return Known({})
        known = {other.id: value for other, value in before.items() if other.kind == "apply"}
        record = self._apply(self._graph.by_id[step.id], known)
        return Known(record.values, frozenset(record.secret_paths))

    def _apply(self, definition: Definition, known: Mapping[str, Known]) -> Record:
        planned = self._changes[definition.id]
        seen = None if planned.action == "replace" else self._observed.get(definition.id)
        try:
            wanted = self._resolver.wanted(definition, self._first_ids[definition.id], known)
            # Decided again, now that what the plan could not know is known.
            change = decide(definition, wanted, seen)
            _check_as_planned(change, wanted)
        except ResourceError as error:
            event = Event("failed", planned.id, planned.type, planned.action, str(error))
            self._operations.emit(event)
            raise
        record = Record(
            id=definition.id,
            type=definition.resource.type,
            construct=definition.group,
            first_id=self._first_ids[definition.id],
            token=secrets.token_hex(16),
            status="ready",
            params=wanted.values,
            needs=self._graph.needs[definition.id],
            secret_paths=tuple(sorted(wanted.secret_paths)),
        )
        if seen is None or not seen.exists:
            if seen and seen.record.status == "creating" and seen.record.params == record.params:
                # The same request again, so the token can serve as an idempotency key.
                record = replace(record, token=seen.record.token)
            return self._create(record)

        old = seen.record
        kept = [path for path in old.secret_paths if path[0] in old.computed]
        secret = tuple(sorted({*kept, *record.secret_paths}))
        record = replace(record, token=old.token, computed=old.computed, secret_paths=secret)
        if change.action == "update":
            return self._update(old, record, change.fields)
        return record if record == old else self._save(record)

    def _create(self, record: Record) -> Record:
        resource = self._operations.type_of(record)
        with self._reporting(record, "create"):
            can_look = resource.read and resource.is_named_by_params
            if can_look and self._operations.read(record, is_new=True) is not None:
                key = ", ".join(map(str, resource.key_of(record.params).values()))
                raise ResourceError(
                    f"{self._resolver.secrets.scrub(key)} already exists, and this state did not "
                    "create it. Delete it, change the ID, or use the state that deployed it"
                )
            self._save(replace(record, status="creating"))
            try:
                returned = self._operations.call("create", record, record.params, is_new=True)
            except ResourceExistsError:
                self._forget(record)
                raise
            except ResourceError:
                # With no `find`, an intent claims whatever has the name, so it must not linger.
                with suppress(ResourceError):
                    if can_look and not resource.find and self._operations.read(record) is None:
                        self._forget(record)
                raise
            record = self._operations.with_computed(record, returned)
            if missing := resource.key_of({}).keys() - record.values.keys():
                raise ResourceError(f"create did not return the key {', '.join(sorted(missing))}")
            if resource.read and record.computed:
                # The key may be the only way to find the resource again.
                self._save(replace(record, status="updating"))
            return self._settle(record, "create")

    def _update(self, old: Record, record: Record, changed: set[str]) -> Record:
        with self._reporting(record, "update"):
            if changed:
                self._save(
                    replace(
                        old,
                        status="updating",
                        unsettled=tuple(sorted(changed)),
                        needs=tuple(sorted({*old.needs, *record.needs})),
                        secret_paths=tuple(sorted({*old.secret_paths, *record.secret_paths})),
                    )
                )
                key = self._operations.type_of(old).key_of(old.values)
                patch = {name: record.params[name] for name in sorted(changed)}
                returned = self._operations.call(
                    "update", old, key, patch, record.params, old.values
                )
                record = self._operations.with_computed(record, returned)
            return self._settle(record, "update")

    def _settle(self, record: Record, operation: str) -> Record:
        """Read the resource back, and record it as finished once all its outputs are there."""
        resource = self._operations.type_of(record)
        if resource.read:
            actual = self._operations.read(record)
            if actual is None:
                raise ResourceError(f"{operation} finished, but read does not find the resource")
            record = self._operations.with_computed(record, actual)
        computed = {name: record.computed.get(name) for name in resource.names("computed")}
        for name, value in computed.items():
            if value is None and resource.schema[name].required:
                raise ResourceError(f"neither {operation} nor read returned {name}")
        return self._save(replace(record, computed=computed))

    def _delete(self, observed: Observed) -> None:
        record = observed.record
        with self._reporting(record, "delete"):
            if observed.exists:
                self._save(replace(record, status="deleting"))
                key = self._operations.type_of(record).key_of(record.values)
                try:
                    self._operations.call("delete", record, key, record.values)
                except ResourceNotFoundError:
                    pass
                except ResourceError:
                    # It was refused, so the app may want the resource back as it is.
                    self._save(self._operations.unsettle(record))
                    raise
            self._forget(record)

    def _save(self, record: Record) -> Record:
        self._write([record], [], self._operations.sessions.identities)
        return record

    def _forget(self, record: Record) -> None:
        self._write([], [record.id], self._operations.sessions.identities)

    @contextmanager
    def _reporting(self, record: Record, operation: str) -> Iterator[None]:
        emit = self._operations.emit
        emit(Event("started", record.id, record.type, operation))
        try:
            yield
        except ResourceError as error:
            emit(Event("failed", record.id, record.type, operation, str(error)))
            raise
        emit(Event("finished", record.id, record.type, operation))


def _check_as_planned(change: Change, wanted: Known) -> None:
    if unknown := [name for name, value in wanted.values.items() if not is_known(value)]:
        raise ResourceError(f"there is still no value for {', '.join(unknown)}")
    if change.action == "replace":
        raise ResourceError(
            f"it now has to be replaced ({change.reason}), which the plan did not show. "
            "Deploy again to see that plan"
        )
