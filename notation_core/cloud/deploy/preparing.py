"""Changes that a provider needs before a deploy's own, as when an older release made the state."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy.changes import Change, Observed
from notation_core.cloud.deploy.mutations import Mutations
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.state.model import Record

_REASON = "first, to make later changes safe"


@dataclass(frozen=True)
class Preparation:
    record: Record
    old: Record | None

    @property
    def is_update(self) -> bool:
        return self.old is not None and self.old.token == self.record.token

    @property
    def changed(self) -> set[str]:
        if self.old is None:
            return set()
        before = self.old.params
        differing = (
            name for name, value in self.record.params.items() if value != before.get(name)
        )
        return {*differing, *(self.record.params.keys() & self.old.unsettled)}

    def carry_out(self, mutations: Mutations) -> Record:
        if self.old and self.is_update:
            return mutations.update(self.old, self.record, self.changed)
        return mutations.create(self.record, self.old)


def preparations_for(
    assembly: Assembly, observed: Mapping[str, Observed]
) -> dict[str, Preparation]:
    existing = {id: item.record for id, item in observed.items() if item.exists}
    found = {}
    for provider in assembly.catalog.providers.values():
        if provider.prepare is None:
            continue
        for record in provider.prepare(existing, assembly.graph.by_id):
            ready = replace(record, status="ready", unsettled=())
            found[record.id] = Preparation(ready, existing.get(record.id))
    return found


def as_prepared(
    observed: Mapping[str, Observed], preparations: Mapping[str, Preparation]
) -> dict[str, Observed]:
    """What will be there once the preparations are done. The plan starts from that."""
    after = dict(observed)
    for id, each in preparations.items():
        actual = {}
        if each.is_update:
            actual = {k: v for k, v in observed[id].actual.items() if k not in each.changed}
        elif each.old:
            aside = each.old.superseded()
            after[aside.id] = replace(observed[id], record=aside)
        after[id] = Observed(each.record, actual=actual)
    return after


def showing(plan: Plan, preparations: Mapping[str, Preparation]) -> Plan:
    """`plan`, where what only a preparation changes no longer counts as unchanged."""

    def shown(change: Change) -> Change:
        if change.action != "noop" or change.id not in preparations:
            return change
        is_update = preparations[change.id].is_update
        return replace(change, action="update" if is_update else "create", reason=_REASON)

    return replace(plan, changes=tuple(map(shown, plan.changes)))
