"""Rebuilds for `pants run :app -- dev`.

A daemon runs one command at a time, and `dev` is that command until it exits. So `dev` starts a
second Pants, with no daemon, that loops on this goal. See `notation_core/dev/builds.py`.
"""

from __future__ import annotations

import json
import os
import sys
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from pants.base.build_root import BuildRoot
from pants.base.specs import Specs
from pants.engine.addresses import Address
from pants.engine.fs import Workspace
from pants.engine.goal import Goal, GoalSubsystem
from pants.engine.rules import Rule

from notation_core.diagnostics import has_errors
from notation_pants.compat import collect_rules, concurrently, goal_rule, implicitly
from notation_pants.goals.types import refresh_types
from notation_pants.util_rules.app import app_of
from notation_pants.util_rules.assembly import build_app
from notation_pants.util_rules.report import rendered

_OUTPUT_VARIABLE = "NOTATION_DEV_OUTPUT"


class RebuildSubsystem(GoalSubsystem):
    name = "notation-dev-rebuild"
    help = "Build an app and its types for a running `notation dev`."


class Rebuild(Goal):
    subsystem_cls = RebuildSubsystem
    environment_behavior = Goal.EnvironmentBehavior.LOCAL_ONLY


def rebuild_command(app: Address, pants_args: Sequence[str]) -> list[str]:
    """This same Pants, with the flags that the user put before the goal."""
    flags = takewhile(lambda argument: argument.startswith("-"), pants_args[1:])
    return [
        *(sys.executable, "-m", "pants", "--level=warn", *flags),
        *("--no-pantsd", "--loop", "--watch-filesystem", "--no-dynamic-ui"),
        *(RebuildSubsystem.name, f"//{app.spec_path}:{app.target_name}"),
    ]


@goal_rule
async def rebuild(specs: Specs, build_root: BuildRoot, workspace: Workspace) -> Rebuild:
    # Once a goal declares a side effect, the loop misses every edit until the goal ends. Ours are
    # safe to repeat, so none is declared, which is also why this prints without a Console.
    workspace = replace(workspace, _enforce_effects=False)
    # Resolving the address would generate the app's targets, which nothing here needs.
    [literal] = specs.includes.address_literals
    app = await app_of(Address(literal.path_component, target_name=literal.target_component))
    built, (_, type_problems) = await concurrently(
        build_app(app, **implicitly()), refresh_types([app.address], build_root, workspace)
    )
    if diagnostics := (*built.diagnostics, *type_problems):
        print(await rendered(diagnostics))
    folder = None
    if not has_errors(built.diagnostics):
        folder = f"{os.environ[_OUTPUT_VARIABLE]}/{uuid.uuid4().hex}"
        workspace.write_digest(built.deployable, path_prefix=folder)
    print(json.dumps({"notation_built": folder}), flush=True)
    return Rebuild(exit_code=0)


def rules() -> Iterable[Rule]:
    # The goal exists only in that second Pants, so it is no part of what users can run.
    return collect_rules() if _OUTPUT_VARIABLE in os.environ else ()
