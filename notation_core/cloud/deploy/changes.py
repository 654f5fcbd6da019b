"""The decision for one resource. It is pure: what is wanted, recorded and seen come in as data."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from notation_core.cloud.deploy.differences import Difference, Reason, differences
from notation_core.cloud.deploy.resolving import Known
from notation_core.cloud.model.consequences import DataLoss, Gap
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.types import Fields, Replacement, ResourceType
from notation_core.cloud.model.values import NotKnownYetError, is_known, refs_in, thaw
from notation_core.cloud.state.model import Record

Action = Literal["create", "update", "replace", "delete", "noop"]


@dataclass(frozen=True)
class Observed:
    """A resource that state records, and what the cloud says of it."""

    record: Record
    exists: bool = True
    actual: Mapping[str, Any] = field(default_factory=dict)
    is_half_made: bool = False
    """The last run stopped during its create, so nothing has used it yet."""

    @property
    def values(self) -> Fields:
        return {**self.record.values, **self.actual}

    @property
    def was_deleted(self) -> bool:
        """Outside Notation."""
        return not self.exists and self.record.status in ("ready", "updating")


@dataclass(frozen=True)
class Change:
    id: str
    type: str
    construct: str
    action: Action
    reason: str = ""
    differences: tuple[Difference, ...] = ()
    losses: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    is_retained: bool = False
    """The old resource leaves state, and stays in the cloud."""
    order: Replacement = "create_first"
    """Unless it is "create_first", the old resource is deleted before the new ones are there."""
    renamed_from: str | None = None

    @property
    def fields(self) -> set[str]:
        return {difference.path[0] for difference in self.differences}

    @property
    def removes(self) -> bool:
        return self.action in ("delete", "replace")


def decide(
    definition: Definition,
    wanted: Known,
    observed: Observed | None,
    replaced: Collection[str] = (),
) -> Change:
    """`replaced` holds the IDs of the resources that are being replaced."""
    resource = definition.resource

    def change(action: Action, reason: str = "", *found: Difference) -> Change:
        return Change(definition.id, resource.type, definition.group, action, reason, found)

    found: list[Difference] = []
    if observed is None or not observed.exists:
        for name, value in wanted.values.items():
            if value is not None:
                item = resource.schema[name]
                found += differences(name, item, None, value, "new", False, [wanted])
        reason = "it was deleted outside Notation" if observed and observed.was_deleted else ""
        return change("create", reason, *found)

    record = observed.record
    if record.type != resource.type:
        return change("replace", f"it was of type {record.type}")
    if record.status == "deleting":
        return change("replace", "an earlier run began to delete it")

    sides = [wanted, Known.of(record)]
    for name, value in wanted.values.items():
        if compared := _compare(definition, name, value, observed, replaced):
            before, why = compared
            forces = _forces_replacement(resource, name, before, value)
            found += differences(name, resource.schema[name], before, value, why, forces, sides)
    if forcing := sorted({item.path[0] for item in found if item.forces_replacement}):
        return change("replace", f"{', '.join(forcing)} cannot change in place", *found)
    if record.status != "ready":
        return change("update", "an earlier run did not finish it", *found)
    return change("update" if found else "noop", "", *found)


def with_arrival(
    change: Change, resource: ResourceType, wanted: Known, observed: Observed | None
) -> Change:
    """`change`, with the consequences of making the resource or updating it."""
    if change.action == "noop":
        return change
    before = None
    if observed and change.action == "update" and not finishes_create(wanted, observed):
        before = observed.values
    return _assessed(change, resource, before, dict(wanted.values))


def finishes_create(wanted: Known, observed: Observed) -> bool:
    return observed.is_half_made and observed.record.params == wanted.values


def with_removal(change: Change, old_type: ResourceType, observed: Observed) -> Change:
    """`change`, with the consequences of deleting the old resource."""
    if not observed.exists:
        return change
    if old_type.retains(observed.record.values):
        return replace(change, is_retained=True)
    if old_type.holds_data:
        change = replace(change, losses=(*change.losses, "deletes its data"))
    return _assessed(change, old_type, observed.values, None)


def replacement_order(resource: ResourceType, wanted: Known, old: Record) -> Replacement:
    """The new resource comes first, unless it needs the name that the old one has."""
    if old.type != resource.type:
        # They may be two spellings of one kind of thing.
        names = [value for value in resource.key_of(wanted.values).values() if type(value) is str]
        return "delete_first" if any(n in old.params.values() for n in names) else "create_first"
    if callable(resource.replacement):
        return resource.replacement(thaw(old.values), thaw(wanted.values))
    key = resource.key_of(wanted.values)
    has_own_name = key != resource.key_of(old.values)
    if has_own_name and resource.replacement != "delete_first":
        return "create_first"
    return resource.replacement or "delete_first"


def _assessed(
    change: Change, resource: ResourceType, before: Fields | None, after: Fields | None
) -> Change:
    if resource.assess is None:
        return change
    found = []
    # It runs again before the change, when everything is known.
    with suppress(NotKnownYetError):
        for each in resource.assess(thaw(before), thaw(after)):
            found.append(each)
    losses = (each.reason for each in found if isinstance(each, DataLoss))
    gaps = (each.reason for each in found if isinstance(each, Gap))
    return replace(change, losses=(*change.losses, *losses), gaps=(*change.gaps, *gaps))


def _forces_replacement(resource: ResourceType, name: str, before: Any, after: Any) -> bool:
    replace_if = resource.schema[name].replace_if
    try:
        return resource.forces_replacement(name) or bool(replace_if and replace_if(before, after))
    except NotKnownYetError:
        return True


def _compare(
    definition: Definition, name: str, value: Any, observed: Observed, replaced: Collection[str]
) -> tuple[Any, Reason] | None:
    """The field's present value and why it has to change, if it does."""
    item = definition.resource.schema[name]
    if item.volatile:
        return None

    def same(other: Any) -> bool:
        return item.equal(value, other) if None not in (value, other) else value is other

    recorded = observed.record.params.get(name)
    actual = observed.actual.get(name, recorded)
    is_fixed = definition.resource.forces_replacement(name)
    if is_fixed and any(ref.target in replaced for ref in refs_in(definition.config.get(name))):
        return recorded, "dependency-replaced"
    if not is_known(value):
        return recorded, "unknown"
    if not same(recorded):
        # Nothing is worth replacing to reach a value that it already has.
        return None if is_fixed and same(actual) else (recorded, "changed")
    if not same(actual):
        return actual, "drift"
    return (recorded, "interrupted") if name in observed.record.unsettled else None
