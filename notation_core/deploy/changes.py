"""The decision for one resource. It is pure: what is wanted, recorded and seen come in as data."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from notation_core.deploy.resolving import Known
from notation_core.deploy.secrets import REDACTED, overlaps
from notation_core.graph.definitions import Definition
from notation_core.graph.values import UNKNOWN, is_known, map_leaves, refs_in
from notation_core.resources.types import ResourceType
from notation_core.state.model import FieldPath, Record

Action = Literal["create", "update", "replace", "delete", "noop"]
Reason = Literal["new", "changed", "drift", "unknown", "interrupted", "dependency-replaced"]

NOT_KNOWN = "(known after deploy)"
HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Observed:
    """A resource that state records, and what the cloud says of it."""

    record: Record
    exists: bool = True
    actual: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Difference:
    """Safe to show: unknown, sensitive and hidden values are already replaced by words."""

    path: FieldPath
    before: Any
    after: Any
    reason: Reason
    forces_replacement: bool = False


@dataclass(frozen=True)
class Change:
    id: str
    type: str
    construct: str
    action: Action
    reason: str = ""
    differences: tuple[Difference, ...] = ()
    loses_data: bool = False
    renamed_from: str | None = None

    @property
    def fields(self) -> set[str]:
        return {difference.path[0] for difference in self.differences}


def decide(
    definition: Definition,
    wanted: Known,
    observed: Observed | None,
    replaced: Collection[str] = (),
) -> Change:
    """`replaced` holds the IDs of the resources that are being replaced."""
    resource = definition.resource

    def change(action: Action, reason: str = "", *differences: Difference) -> Change:
        loses_data = action == "replace" and resource.holds_data
        return Change(
            definition.id, resource.type, definition.group, action, reason, differences, loses_data
        )

    if observed is None or not observed.exists:
        reason = ""
        if observed and observed.record.status in ("ready", "updating"):
            reason = "it was deleted outside Notation"
        new = (
            difference
            for name, value in wanted.values.items()
            if value is not None
            for difference in _differences(resource, name, None, value, "new", wanted.secret_paths)
        )
        return change("create", reason, *new)

    record = observed.record
    if record.type != resource.type:
        return change("replace", f"it was of type {record.type}")
    if record.status == "deleting":
        return change("replace", "an earlier run began to delete it")

    secret = {*wanted.secret_paths, *record.secret_paths}
    differences: list[Difference] = []
    for name, value in wanted.values.items():
        if found := _compare(definition, name, value, observed, replaced):
            differences += _differences(resource, name, found[0], value, found[1], secret)
    forcing = sorted({item.path[0] for item in differences if item.forces_replacement})
    if forcing:
        return change("replace", f"{', '.join(forcing)} cannot change in place", *differences)
    if record.status != "ready":
        return change("update", "an earlier run did not finish it", *differences)
    return change("update" if differences else "noop", "", *differences)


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


def _differences(
    resource: ResourceType,
    name: str,
    before: Any,
    after: Any,
    reason: Reason,
    secret: Collection[FieldPath],
) -> Iterator[Difference]:
    forces = reason != "new" and resource.forces_replacement(name)
    if resource.schema[name].hidden:
        yield Difference((name,), HIDDEN, HIDDEN, reason, forces)
        return
    is_secret = resource.schema[name].sensitive
    pairs = [] if is_secret else list(_unequal((name,), before, after))
    for path, old, new in pairs or [((name,), before, after)]:
        own_reason = "changed" if reason == "unknown" and is_known(new) else reason
        if is_secret or overlaps(path, secret):
            old, new = (
                side if side is None or side is UNKNOWN else REDACTED for side in (old, new)
            )
        yield Difference(path, old, showable(new), own_reason, forces)


def _unequal(path: FieldPath, before: Any, after: Any) -> Iterator[tuple[FieldPath, Any, Any]]:
    if all(side is None or isinstance(side, Mapping) for side in (before, after)):
        old, new = before or {}, after or {}
        for name in sorted({*old, *new}):
            yield from _unequal((*path, name), old.get(name), new.get(name))
    elif before != after:
        yield path, before, after


def showable(value: Any) -> Any:
    return map_leaves(value, lambda leaf: NOT_KNOWN if leaf is UNKNOWN else leaf)
