"""Installed packages for a process that reads them where the repository has them."""

from __future__ import annotations

from collections.abc import Iterable

from pants.engine.fs import Digest

from notation_core.builder.resolution import Package
from notation_core.shared.diagnostics import AppError, has_errors
from notation_pants.compat import implicitly
from notation_pants.util_rules.packages import PackagesRequest, StagingRequest, stage_packages


async def mount_packages(
    folder: str, packages: Iterable[Package], prefixes: Iterable[str], scripts: tuple[str, ...] = ()
) -> dict[str, Digest]:
    """A `node_modules` under each of `prefixes`, as immutable inputs. Raises `AppError`."""
    wanted, mounts = tuple(sorted(packages)), dict[str, Digest]()
    if not wanted:
        return mounts
    for prefix in prefixes:
        request = StagingRequest(PackagesRequest(folder, wanted, scripts), prefix)
        staged = await stage_packages(request, **implicitly())
        if has_errors(staged.diagnostics):
            raise AppError(*staged.diagnostics)
        mounts.update(staged.immutable_input_digests)
    return mounts
