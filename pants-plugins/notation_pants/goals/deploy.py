"""`pants experimental-deploy`: `notation deploy` for each app, after the apps that it imports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.base.build_root import BuildRoot
from pants.core.goals.deploy import DeployFieldSet, DeployProcess, DeploySubsystem
from pants.engine.addresses import Address
from pants.engine.env_vars import CompleteEnvironmentVars
from pants.engine.internals.session import RunId
from pants.engine.process import InteractiveProcess
from pants.engine.rules import Rule
from pants.engine.unions import UnionRule
from pants.option.option_types import ArgsListOption
from pants.option.subsystem import Subsystem
from pants.util.frozendict import FrozenDict

from notation_pants.compat import collect_rules, concurrently, is_dry_run, rule
from notation_pants.goals.run import notation_command
from notation_pants.target_types import AssemblyFolderField
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.app_graph import app_graph
from notation_pants.util_rules.programs import app_of
from notation_pants.util_rules.requested import requested_targets, scratch_file

# `notation plan` would refuse these, and they make no difference to a plan.
_ONLY_FOR_DEPLOY = ("--allow-data-loss", "--fail-fast")


# Not part of `[notation]`: whatever follows `--` in any command would invalidate every rule.
class NotationDeploySubsystem(Subsystem):
    options_scope = "notation-deploy"
    help = "Options for deploying Notation apps with `experimental-deploy`."

    args = ArgsListOption(
        tool_name="`notation deploy`", example="--env prod --yes", passthrough=True
    )


@dataclass(frozen=True)
class DeployAppFieldSet(DeployFieldSet):
    required_fields = (AssemblyFolderField,)


@dataclass(frozen=True)
class _Turn:
    app: AppTarget
    # The stacks of the apps in this command that it imports, directly or not.
    after: tuple[str, ...]


@dataclass(frozen=True)
class _Turns:
    by_target: FrozenDict[Address, _Turn]
    log: str


@rule
async def take_turns(_: RunId) -> _Turns:
    """Pants deploys targets in its own order, so the nth of them deploys the nth app of ours."""
    targets = await requested_targets()
    addresses = [each.address for each in targets if DeployAppFieldSet.is_applicable(each)]
    apps = await concurrently(app_of(each) for each in addresses)
    graph = await app_graph(apps)

    def requested_among(roots: Iterable[AppTarget]) -> list[AppTarget]:
        return [each for each in graph.in_order(roots) if each in apps]

    turns = [
        _Turn(app, tuple(each.stack for each in requested_among([app]) if each != app))
        for app in requested_among(apps)
    ]
    return _Turns(FrozenDict(zip(addresses, turns)), scratch_file())


@rule(desc="Prepare to deploy an app")
async def deploy_app(
    field_set: DeployAppFieldSet,
    goal: DeploySubsystem,
    options: NotationDeploySubsystem,
    variables: CompleteEnvironmentVars,
    build_root: BuildRoot,
    turns: _Turns,
) -> DeployProcess:
    turn = turns.by_target[field_set.address]
    arguments = ["deploy", *options.args]
    if is_dry_run(goal):
        arguments = ["plan", *(each for each in options.args if each not in _ONLY_FOR_DEPLOY)]
    command = await notation_command(
        turn.app, "deploy", arguments, build_root, deployed_log=turns.log, after=turn.after
    )
    process = InteractiveProcess(
        command.args,
        env={**variables, **command.extra_env},
        input_digest=command.digest,
        run_in_workspace=True,
        append_only_caches=command.append_only_caches,
        immutable_input_digests=command.immutable_input_digests,
    )
    return DeployProcess(name=turn.app.address.spec, process=process)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(DeployFieldSet, DeployAppFieldSet)]
