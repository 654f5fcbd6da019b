"""Carries out a plan, in the order that `steps.py` gives."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from notation_core.cloud.deploy.changes import (
    Change,
    Observed,
    decide,
    finishes_create,
    with_arrival,
)
from notation_core.cloud.deploy.events import Event
from notation_core.cloud.deploy.mutations import Mutations
from notation_core.cloud.deploy.naming import first_ids
from notation_core.cloud.deploy.planner import Plan, past_of
from notation_core.cloud.deploy.preparing import Preparation
from notation_core.cloud.deploy.resolving import Known, Past
from notation_core.cloud.deploy.steps import APPLIED, Step, order_steps
from notation_core.cloud.deploy.widening import widened
from notation_core.cloud.graph.executor import GraphExecutor
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.values import is_known
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import describe_error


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
        self, plan: Plan, preparations: Mapping[str, Preparation], mutations: Mutations
    ) -> None:
        self._plan = plan
        self._changes = {change.id: change for change in plan.changes}
        self._preparations = preparations
        self._mutations = mutations
        self._operations = mutations.operations
        self._resolver = self._operations.resolver
        self._graph = self._resolver.assembly.graph
        self._records = {id: item.record for id, item in plan.observed.items()}
        self._first_ids = first_ids(self._graph, self._records)
        # Each of these is written by one step, and read only by steps that wait for it.
        self._observed = dict(plan.observed)
        self._known: dict[str, Known] = {}
        self._to_delete = {id: self._observed[id] for id, c in self._changes.items() if c.removes}
        self._to_narrow: dict[str, tuple[Record, Record]] = {}
        self._takes_effect_at: dict[str, float] = {}
        changed = [id for id, change in self._changes.items() if change.action != "noop"]
        # What changes, and what a change may leave with less to do.
        self._touched = {*changed}
        for id in self._records.keys() & changed:
            self._touched.update(self._records[id].needs)

    def run(self, executor: GraphExecutor) -> Result:
        prepared = {id: each.record for id, each in self._preparations.items()}
        steps = order_steps(self._changes, self._graph.needs, self._records, prepared)
        outcome = executor.run(steps, lambda step, _: self._step(step))
        failed = {step.id: str(error) for step, error in outcome.failed.items()}
        skipped = {
            step.id: cause.id
            for step, cause in outcome.blocked.items()
            if step.id not in failed and self._has_work(step)
        }
        for id, cause in skipped.items():
            change = self._changes[id]
            self._operations.emit(
                Event("skipped", id, change.type, change.action, f"{cause} failed")
            )
        return Result(self._plan, failed, skipped)

    def _has_work(self, step: Step) -> bool:
        if step.kind == "retire":
            return step.id in self._to_delete or step.id in self._to_narrow
        return step.id in self._changes and self._changes[step.id].action != "noop"

    def _step(self, step: Step) -> None:
        if step == APPLIED:
            self._drain()
        elif not step.id:
            return
        elif step.kind == "prepare":
            made = self._preparations[step.id].carry_out(self._mutations)
            if step.id in self._to_delete:
                self._to_delete[step.id] = Observed(made)
            self._observed[step.id] = replace(self._observed[step.id], record=made)
        elif step.kind == "apply" and isinstance(self._graph.by_id[step.id].resource, LookupType):
            self._look_up(self._graph.by_id[step.id])
        elif step.kind == "apply":
            self._apply(self._graph.by_id[step.id])
        elif step.id in self._to_delete:
            self._mutations.delete(self._to_delete.pop(step.id))
        elif step.kind == "retire":
            self._finish(step.id)

    def _look_up(self, definition: Definition) -> None:
        """What the plan found is what is deployed."""
        id = definition.id
        record = self._plan.looked_up.get(id)
        if record is None:
            with self._failing(self._changes[id]):
                wanted = self._resolver.wanted(definition, Past(id), self._known)
                record = self._mutations.save(self._operations.look_up(id, wanted))
        self._known[id] = Known.of(record)

    def _apply(self, definition: Definition) -> None:
        id, planned = definition.id, self._changes[definition.id]
        seen = self._observed.get(id)
        with self._failing(planned):
            past = past_of(definition, self._first_ids[id], seen)
            wanted = self._resolver.wanted(definition, past, self._known)
            # Decided again, now that what the plan could not know is known.
            current = None if planned.action == "replace" else seen
            change = with_arrival(
                decide(definition, wanted, current), definition.resource, wanted, current
            )
            _check_as_planned(change, planned, wanted)
            wide = widened(definition.resource, current.record, wanted) if current else None
        record = self._resolver.new_record(id, self._first_ids[id], wanted)
        if seen:
            record = replace(record, former_ids=seen.record.former_ids)
        if change.action != "noop":
            self._await_needs(record, change.action)
        if current is None or not current.exists:
            record = self._create(record, current)
        elif finishes_create(wanted, current):
            record = _continuing(record, current.record)
            record = self._update(current.record, record, change, is_new=True)
        elif wide and change.action == "update":
            record = self._widen(definition, current, _continuing(record, current.record), wide)
        else:
            record = self._update(current.record, _continuing(record, current.record), change)
        self._known[id] = Known.of(record)

    def _create(self, record: Record, absent: Observed | None) -> Record:
        if absent and absent.record.status == "creating" and absent.record.params == record.params:
            # The same request again, so the token can serve as an idempotency key.
            record = replace(record, token=absent.record.token, progress=absent.record.progress)
        old = self._to_delete.get(record.id)
        # A type with a fixed order of replacement may have two resources under one key.
        key_is_unique = not isinstance(self._operations.type_of(record).replacement, str)
        if old and key_is_unique and self._is_same(record, old.record):
            # The plan could not know that the name would stay.
            self._mutations.delete(self._to_delete.pop(record.id))
            old = None
        made = self._noting_lag(self._mutations.create(record, old.record if old else None))
        if old and key_is_unique and self._is_same(made, old.record):
            # Its create was an upsert, so to delete the old would be to delete the new.
            self._mutations.write(remove=[self._to_delete.pop(record.id).record.superseded().id])
        elif old:
            self._to_delete[record.id] = replace(old, record=old.record.superseded())
        return made

    def _is_same(self, new: Record, old: Record) -> bool:
        key_of = self._operations.type_of(new).key_of
        return new.type == old.type and key_of(new.values) == key_of(old.values)

    def _update(
        self, old: Record, record: Record, change: Change, *, is_new: bool = False
    ) -> Record:
        if change.action == "update":
            updated = self._mutations.update(old, record, change.fields, is_new=is_new)
            return self._noting_lag(updated)
        return record if record == old else self._mutations.save(record)

    def _widen(self, definition: Definition, seen: Observed, final: Record, wide: Known) -> Record:
        """Gives the record as it will be once it is narrowed, which is what its users want."""
        old = seen.record
        computed = (path for path in final.secret_paths if path[0] in final.computed)
        interim = replace(
            final,
            params=wide.values,
            needs=tuple(sorted({*old.needs, *final.needs})),
            secret_paths=tuple(sorted({*computed, *wide.secret_paths})),
        )
        interim = self._update(old, interim, decide(definition, wide, seen))
        final = _continuing(final, interim)
        self._to_narrow[final.id] = interim, final
        return final

    def _finish(self, id: str) -> None:
        if id in self._to_narrow:
            interim, final = self._to_narrow.pop(id)
            changed = [
                name for name, value in final.params.items() if value != interim.params[name]
            ]
            self._mutations.update(interim, final, changed)
        record, change = self._records[id], self._changes[id]
        is_kept = change.action in ("noop", "update")
        if is_kept and id in self._touched and self._operations.type_of(record).tidy:
            with self._failing(change):
                self._operations.call("tidy", record, self._known[id].values)

    def _noting_lag(self, record: Record) -> Record:
        # In a first deploy there is no traffic to get wrong.
        if self._records and self._operations.type_of(record).lag:
            lag = self._operations.call("lag", record, record.values)
            self._takes_effect_at[record.id] = time.monotonic() + lag
        return record

    def _await_needs(self, record: Record, operation: str) -> None:
        for id in record.needs:
            if (seconds := self._takes_effect_at.get(id, 0) - time.monotonic()) > 0:
                self._operations.wait(record, operation, seconds, f"{id} to take effect")

    def _drain(self) -> None:
        """Let work that the old code has begun come to an end, before what it uses goes."""
        if not self._known or not (self._to_delete or self._to_narrow):
            return
        longest, slowest = 0.0, None
        for id in sorted(self._touched & self._records.keys()):
            record = self._records[id]
            if self._operations.type_of(record).drain:
                seconds = self._operations.call("drain", record, record.values)
                if seconds > longest:
                    longest, slowest = seconds, record
        if slowest:
            self._operations.wait(slowest, "update", longest, "its old work to end")

    @contextmanager
    def _failing(self, planned: Change) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = self._resolver.secrets.scrub(describe_error(error))
            self._operations.emit(
                Event("failed", planned.id, planned.type, planned.action, message)
            )
            raise ResourceError(message) from error


def _continuing(record: Record, old: Record) -> Record:
    """`record`, as the same resource as `old`."""
    kept = [path for path in old.secret_paths if path[0] in old.computed]
    secret = tuple(sorted({*kept, *record.secret_paths}))
    return replace(record, token=old.token, computed=old.computed, secret_paths=secret)


def _check_as_planned(change: Change, planned: Change, wanted: Known) -> None:
    if unknown := [name for name, value in wanted.values.items() if not is_known(value)]:
        raise ResourceError(f"there is still no value for {', '.join(unknown)}")
    if change.action == "replace":
        surprise = f"it now has to be replaced ({change.reason})"
    elif change.losses and not planned.losses:
        surprise = f"the change {change.losses[0]}"
    else:
        return
    raise ResourceError(f"{surprise}, which the plan did not show. Deploy again to see that plan")
