"""The params that a resource has while both its old users and its new ones are running."""

from __future__ import annotations

from notation_core.cloud.deploy.resolving import Known
from notation_core.cloud.deploy.secrets import branches, secret_leaves
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import is_known, thaw
from notation_core.cloud.state.model import Record


def widened(resource: ResourceType, old: Record, wanted: Known) -> Known | None:
    """None if `wanted` itself serves both."""
    wide = {}
    for name, value in wanted.values.items():
        item, before = resource.schema[name], old.params.get(name)
        if item.set_last and value is not None and before != value:
            wide[name] = before
        if item.widen is None or before is None or value is None or not is_known(value):
            continue
        both = item.widen(thaw(before), thaw(value))
        if not item.equal(value, both):
            wide[name] = both
    if not wide:
        return None
    hidden = secret_leaves(old.params, old.secret_paths)
    hidden += secret_leaves(wanted.values, wanted.secret_paths)
    moved = {path for path, leaf in branches(wide) if leaf in hidden}
    kept = {path for path in wanted.secret_paths if path[0] not in wide or len(path) == 1}
    return Known({**wanted.values, **wide}, frozenset(kept | moved))
