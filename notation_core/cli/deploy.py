"""`notation deploy`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from notation_core.cli import options, progress
from notation_core.cloud.deploy.guards import refuse_data_loss
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.saved_plans import SavedPlan
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.run import RunContext


def add_arguments(parser: argparse.ArgumentParser) -> None:
    progress.add_arguments(parser)
    options.add_env_source(parser)
    parser.add_argument(
        "--plan",
        metavar="FILE",
        type=Path,
        help="apply exactly what `plan --out` saved, or refuse; it does not ask again",
    )


def _require_earlier_deploys(context: RunContext) -> None:
    """Pants goes on after a failure, but this app may need what the other was about to deploy."""
    log = Path(context.deployed_log)
    done = log.read_text(encoding="utf-8").splitlines() if log.is_file() else []
    if failed := [stack for stack in context.after.splitlines() if stack not in done]:
        raise NotationError(
            f"this app imports {' and '.join(failed)}, whose deploy did not finish, "
            "so nothing was changed"
        )


def run(args: argparse.Namespace) -> int:
    context = RunContext.of_this_process()
    _require_earlier_deploys(context)
    with options.reserved_stdout() as out, progress.stopping_cleanly():
        saved = SavedPlan.read(args.plan) if args.plan else None
        if saved and args.env is None and not os.environ.get("NOTATION_ENV"):
            args.env = saved.environment
        deployment = options.deployment_of(args, to_change=True)
        options.hide_state(deployment)
        shown = progress.Progress(deployment, out, args.json)

        def review(plan: Plan) -> None:
            shown.plan(plan)
            if not args.allow_data_loss:
                refuse_data_loss(plan)
            if plan.has_changes and not saved:
                options.confirm(f"Deploy {deployment.key}?", args)

        result = deployment.deploy(allow_data_loss=args.allow_data_loss, review=review, saved=saved)
        if result.ok and context.deployed_log:
            with Path(context.deployed_log).open("a", encoding="utf-8") as log:
                print(deployment.key.stack, file=log)
        return shown.result(result, f"Deployed {deployment.key}.", deployment.outputs(redact=True))
