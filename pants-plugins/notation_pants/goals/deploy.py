"""`pants experimental-deploy`: `notation deploy` on each app's fresh assembly, one at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.base.build_root import BuildRoot
from pants.core.goals.deploy import DeployFieldSet, DeployProcess, DeploySubsystem
from pants.engine.env_vars import CompleteEnvironmentVars
from pants.engine.process import InteractiveProcess
from pants.engine.rules import Rule
from pants.engine.unions import UnionRule
from pants.option.option_types import ArgsListOption
from pants.option.subsystem import Subsystem

from notation_pants.compat import collect_rules, is_dry_run, rule
from notation_pants.goals.run import notation_command
from notation_pants.target_types import AssemblyFolderField
from notation_pants.util_rules.app import app_of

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


@rule(desc="Prepare to deploy an app")
async def deploy_app(
    field_set: DeployAppFieldSet,
    goal: DeploySubsystem,
    options: NotationDeploySubsystem,
    variables: CompleteEnvironmentVars,
    build_root: BuildRoot,
) -> DeployProcess:
    app = await app_of(field_set.address)
    arguments = ["deploy", *options.args]
    if is_dry_run(goal):
        arguments = ["plan", *(each for each in options.args if each not in _ONLY_FOR_DEPLOY)]
    command = await notation_command(app, "deploy", arguments, build_root)
    process = InteractiveProcess(
        command.args,
        env={**variables, **command.extra_env},
        input_digest=command.digest,
        run_in_workspace=True,
        append_only_caches=command.append_only_caches,
        immutable_input_digests=command.immutable_input_digests,
    )
    return DeployProcess(name=app.address.spec, process=process)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(DeployFieldSet, DeployAppFieldSet)]
