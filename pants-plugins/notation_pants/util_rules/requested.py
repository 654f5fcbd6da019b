"""Which apps the running command names. Pants tells only a goal's own rule."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pants.base.specs import Specs
from pants.engine.addresses import Addresses
from pants.engine.internals.scheduler import Scheduler

from notation_pants.compat import (
    concurrently,
    implicitly,
    resolve_addresses_from_specs,
    resolve_targets,
)
from notation_pants.compat.hooks import around_each_run_of_goals
from notation_pants.target_types import AssemblyFolderField, FunctionIdField
from notation_pants.util_rules.app import AppTarget, app_of

_specs = Specs.empty()


@contextmanager
def _remember(_: Scheduler, specs: Specs) -> Iterator[None]:
    global _specs
    _specs = specs
    yield


async def requested_apps() -> set[AppTarget]:
    """The answer is no cache input, so only a rule that goes on to raise may ask."""
    addresses = await resolve_addresses_from_specs(_specs)
    targets = await resolve_targets(**implicitly({addresses: Addresses}))
    built = [t for t in targets if t.has_field(AssemblyFolderField) or t.has_field(FunctionIdField)]
    return set(await concurrently(app_of(target.address) for target in built))


around_each_run_of_goals(_remember)
