"""How a field changes, in a form that is safe to show."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from notation_core.cloud.deploy.resolving import Known
from notation_core.cloud.deploy.secrets import (
    REDACTED,
    is_inside,
    overlaps,
    public_leaves,
    secret_leaves,
)
from notation_core.cloud.model.schema import SchemaItem
from notation_core.cloud.model.values import UNKNOWN, is_known, map_leaves
from notation_core.cloud.state.model import FieldPath

Reason = Literal["new", "changed", "drift", "unknown", "interrupted", "dependency-replaced"]

NOT_KNOWN = "(known after deploy)"
HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Difference:
    """Unknown, sensitive and hidden values are already replaced by words."""

    path: FieldPath
    before: Any
    after: Any
    reason: Reason
    forces_replacement: bool = False


def differences(
    name: str,
    item: SchemaItem,
    before: Any,
    after: Any,
    reason: Reason,
    forces: bool,
    sides: Collection[Known],
) -> Iterator[Difference]:
    """`sides` are the resource's fields as recorded and as wanted, which say what is secret."""
    if item.hidden:
        yield Difference((name,), HIDDEN, HIDDEN, reason, forces)
        return
    secret = {path for side in sides for path in side.secret_paths}
    pairs = [] if item.sensitive else list(unequal((name,), before, after))
    for path, old, new in pairs or [((name,), before, after)]:
        own_reason = "changed" if reason == "unknown" and is_known(new) else reason
        if item.sensitive or is_inside(path, secret):
            old, new = _masked(old), _masked(new)
        elif overlaps(path, secret):
            old, new = _partly_masked([old, new], sides)
        if reason == "drift" and item.sensitive_if_drifted:
            old = _masked(old)
        yield Difference(path, old, showable(new), own_reason, forces)


def unequal(path: FieldPath, before: Any, after: Any) -> Iterator[tuple[FieldPath, Any, Any]]:
    if all(side is None or isinstance(side, Mapping) for side in (before, after)):
        old, new = before or {}, after or {}
        for name in sorted({*old, *new}):
            yield from unequal((*path, name), old.get(name), new.get(name))
    elif before != after:
        yield path, before, after


def showable(value: Any) -> Any:
    return map_leaves(value, lambda leaf: NOT_KNOWN if leaf is UNKNOWN else leaf)


def _masked(value: Any) -> Any:
    return value if value is None or value is UNKNOWN else REDACTED


def _partly_masked(value: Any, sides: Collection[Known]) -> Any:
    """The items of a list may have moved, so only values that are public somewhere are shown."""
    public = [leaf for side in sides for leaf in public_leaves(side.values, side.secret_paths)]
    secret = [leaf for side in sides for leaf in secret_leaves(side.values, side.secret_paths)]
    return map_leaves(
        value, lambda leaf: leaf if leaf in public and leaf not in secret else _masked(leaf)
    )
