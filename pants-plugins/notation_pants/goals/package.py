"""`pants package`, for a function and for a whole app."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pants.core.goals.package import BuiltPackage, BuiltPackageArtifact, PackageFieldSet
from pants.engine.fs import AddPrefix, Digest, MergeDigests
from pants.engine.rules import Rule
from pants.engine.unions import UnionRule

from notation_core.shared.assembly_file import ASSEMBLY_FILE
from notation_core.shared.diagnostics import Diagnostic, has_errors
from notation_core.shared.errors import NotationError
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    implicitly,
    merge_digests,
    rule,
)
from notation_pants.subsystem import ReportSubsystem
from notation_pants.target_types import AssemblyFolderField, FunctionIdField
from notation_pants.util_rules.app import AppTarget, find_idle_globs
from notation_pants.util_rules.assembly import BuiltApp, build_app
from notation_pants.util_rules.bundle import bundle_functions, bundle_of
from notation_pants.util_rules.inference import find_unowned_inputs
from notation_pants.util_rules.programs import app_of
from notation_pants.util_rules.report import describe_bundles, rendered, warn
from notation_pants.util_rules.requested import requested_apps


async def _diagnostics_of(app: AppTarget) -> tuple[Diagnostic, ...]:
    built = await build_app(app, **implicitly())
    unowned = await find_unowned_inputs(app, **implicitly())
    idle = await find_idle_globs(app, **implicitly())
    return (*built.diagnostics, *unowned.warnings, *idle.warnings)


async def _mistakes_of(apps: Collection[AppTarget]) -> NotationError:
    found = await concurrently(_diagnostics_of(app) for app in apps)
    broken = {str(app.address): own for app, own in zip(apps, found) if has_errors(own)}
    subject = f"{', '.join(sorted(broken))} {'has' if len(broken) == 1 else 'have'} mistakes."
    shown = await rendered(each for own in broken.values() for each in own)
    return NotationError(f"{subject}\n\n{shown}")


async def checked_build(app: AppTarget) -> BuiltApp:
    """Builds the app, shows its warnings and raises for its errors."""
    diagnostics = await _diagnostics_of(app)
    if has_errors(diagnostics):
        # Pants stops at the first failure, so that one must speak for every app.
        raise await _mistakes_of({app, *await requested_apps()})
    await warn(diagnostics)
    return await build_app(app, **implicitly())


async def _in_output_folder(app: AppTarget, digest: Digest, paths: Iterable[str]) -> BuiltPackage:
    """Pants clears each of `paths` before it writes, so nothing old is left in them."""
    artifacts = (BuiltPackageArtifact(posixpath.join(app.output_path, path)) for path in paths)
    placed = await add_prefix(AddPrefix(digest, app.output_path)) if app.output_path else digest
    return BuiltPackage(placed, tuple(artifacts))


@dataclass(frozen=True)
class FunctionFieldSet(PackageFieldSet):
    required_fields = (FunctionIdField,)

    id: FunctionIdField


@rule
async def package_function(field_set: FunctionFieldSet, report: ReportSubsystem) -> BuiltPackage:
    app, name = await app_of(field_set.address), field_set.id.value
    bundle = await bundle_of(app, name)
    if bundle.code is None:
        await checked_build(app)  # It shows this mistake together with any others.
    await describe_bundles(app.address, {name: bundle}, report.sizes)
    digest = await merge_digests(MergeDigests([bundle.folder, bundle.zip]))
    return await _in_output_folder(app, digest, [f"functions/{name}.zip", f"functions/{name}"])


@dataclass(frozen=True)
class AssemblyFieldSet(PackageFieldSet):
    required_fields = (AssemblyFolderField,)


@rule
async def package_assembly(field_set: AssemblyFieldSet, report: ReportSubsystem) -> BuiltPackage:
    app = await app_of(field_set.address)
    built = await checked_build(app)
    bundles = await bundle_functions(app, **implicitly())
    await describe_bundles(app.address, bundles.by_id, report.sizes)
    folders = ["functions", "extension"] if app.extension else ["functions"]
    return await _in_output_folder(app, built.digest, [ASSEMBLY_FILE, *folders])


def rules() -> Iterable[Rule | UnionRule]:
    return [
        *collect_rules(),
        UnionRule(PackageFieldSet, FunctionFieldSet),
        UnionRule(PackageFieldSet, AssemblyFieldSet),
    ]
