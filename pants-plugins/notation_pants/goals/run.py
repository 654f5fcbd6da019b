"""`pants run`: the `notation` command on an app's fresh assembly."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.base.build_root import BuildRoot
from pants.core.goals.run import RunFieldSet, RunInSandboxBehavior, RunRequest, RunSubsystem
from pants.engine.fs import AddPrefix, Digest, MergeDigests
from pants.engine.internals.session import SessionValues
from pants.engine.rules import Rule
from pants.engine.unions import UnionRule
from pants.option.global_options import GlobalOptions

from notation_core.shared.diagnostics import Diagnostic, has_errors
from notation_core.shared.messages.run import RunContext
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    implicitly,
    merge_digests,
    rule,
)
from notation_pants.goals.dev import follow_app
from notation_pants.goals.package import checked_build
from notation_pants.target_types import AssemblyFolderField, PlanAppField
from notation_pants.util_rules.app import AppTarget, planned_app
from notation_pants.util_rules.assembly import assemble_bare, build_app, declared_sites
from notation_pants.util_rules.cli import CliRequest, build_cli
from notation_pants.util_rules.programs import app_of
from notation_pants.util_rules.report import warn
from notation_pants.util_rules.tools import find_local_node

_FOLDER = "assembly"
# A mistake in the app must not lock anyone out of what is deployed.
_WITHOUT_A_BUILD = ("destroy", "dev", "invoke", "logs", "outputs", "state", "unlock")


async def _assembly_for(app: AppTarget, command: str) -> Digest:
    if command in _WITHOUT_A_BUILD:
        built = await build_app(app, **implicitly())
        bare = await assemble_bare(app, **implicitly()) if has_errors(built.diagnostics) else None
        if bare and bare.digest:
            # `dev` shows the mistakes itself.
            if command != "dev":
                note = f"{app.address} does not build, so `{command}` goes by state alone"
                await warn((*built.diagnostics, Diagnostic(note, severity="warning")))
            return bare.digest
    built = await checked_build(app)
    sites = await declared_sites(app, **implicitly())
    return await merge_digests(MergeDigests([built.deployable, sites.digest]))


async def notation_command(
    app: AppTarget,
    command: str,
    arguments: list[str],
    build_root: BuildRoot,
    *,
    builds_log: str | None = None,
    deployed_log: str = "",
    after: Iterable[str] = (),
) -> RunRequest:
    """`builds_log` is where `dev`, and only `dev`, hears of later builds. See `RunContext`."""
    deployable, cli, node = await concurrently(
        _assembly_for(app, command),
        build_cli(CliRequest(interactive=True, dev=bool(builds_log)), **implicitly()),
        find_local_node(**implicitly()),
    )
    context = RunContext(
        assembly=f"{{chroot}}/{_FOLDER}",
        build_root=build_root.path,
        app_dir=app.folder,
        node=node.path,
        builds_log=builds_log or "",
        deployed_log=deployed_log,
        after="\n".join(after),
    )
    digest = await add_prefix(AddPrefix(deployable, _FOLDER))
    return cli.run_request(arguments, digest, context.variables)


@dataclass(frozen=True)
class RunAppFieldSet(RunFieldSet):
    required_fields = (AssemblyFolderField,)
    run_in_sandbox_behavior = RunInSandboxBehavior.NOT_SUPPORTED


@rule
async def run_app(
    field_set: RunAppFieldSet,
    build_root: BuildRoot,
    run: RunSubsystem,
    options: GlobalOptions,
    session: SessionValues,
) -> RunRequest:
    app, builds_log = await app_of(field_set.address), None
    command = run.args[0] if run.args else ""
    if command == "dev":
        app = app.with_source_maps()
        builds_log = follow_app(app.address, session, options.watch_filesystem)
    return await notation_command(app, command, [], build_root, builds_log=builds_log)


@dataclass(frozen=True)
class RunPlanFieldSet(RunFieldSet):
    required_fields = (PlanAppField,)
    run_in_sandbox_behavior = RunInSandboxBehavior.NOT_SUPPORTED

    app: PlanAppField


@rule
async def run_plan(field_set: RunPlanFieldSet, build_root: BuildRoot) -> RunRequest:
    address = await planned_app(field_set.address, field_set.app)
    return await notation_command(await app_of(address), "plan", ["plan"], build_root)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), *RunAppFieldSet.rules(), *RunPlanFieldSet.rules()]
