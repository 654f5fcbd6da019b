"""`notation deploy`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from notation_core.cli import options, progress
from notation_core.cloud.deploy.guards import refuse_data_loss
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.saved_plans import SavedPlan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    progress.add_arguments(parser)
    options.add_env_source(parser)
    parser.add_argument(
        "--plan",
        metavar="FILE",
        type=Path,
        help="apply exactly what `plan --out` saved, or refuse; it does not ask again",
    )


def run(args: argparse.Namespace) -> int:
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
        return shown.result(result, f"Deployed {deployment.key}.", deployment.outputs(redact=True))
