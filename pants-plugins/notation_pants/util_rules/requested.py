"""Which apps the running command names. Pants tells only a goal's own rule."""

from __future__ import annotations

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pants.base.specs import Specs
from pants.engine.internals.scheduler import Scheduler
from pants.engine.target import Target

from notation_pants.compat import concurrently, filter_targets, implicitly
from notation_pants.compat.hooks import around_each_run_of_goals
from notation_pants.target_types import AssemblyFolderField, FunctionIdField
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.programs import app_of

_specs = Specs.empty()
_scratch = Path()


@contextmanager
def _remember(_: Scheduler, specs: Specs) -> Iterator[None]:
    global _specs, _scratch
    _specs = specs
    _scratch = scratch = Path(tempfile.gettempdir(), f"notation-{uuid.uuid4().hex}")
    try:
        yield
    finally:
        scratch.unlink(missing_ok=True)


def scratch_file() -> str:
    """A name that the command's processes may share. Any such file goes when the command ends."""
    return str(_scratch)


async def requested_targets() -> tuple[Target, ...]:
    """The answer is no cache input, so only a rule that runs each time or raises may ask."""
    return tuple(await filter_targets(**implicitly({_specs: Specs})))


async def requested_apps() -> set[AppTarget]:
    targets = await requested_targets()
    built = [t for t in targets if t.has_field(AssemblyFolderField) or t.has_field(FunctionIdField)]
    return set(await concurrently(app_of(target.address) for target in built))


around_each_run_of_goals(_remember)
