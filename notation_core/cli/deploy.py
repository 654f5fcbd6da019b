"""`notation deploy`."""

from __future__ import annotations

import argparse

from notation_core.cli import options, progress
from notation_core.deploy.deployment import refuse_data_loss
from notation_core.deploy.planner import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    progress.add_arguments(parser)
    options.add_env_source(parser)
    parser.add_argument(
        "--allow-data-loss",
        action="store_true",
        help="allow replacing or deleting resources that hold data, such as tables and queues",
    )


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out, progress.stopping_cleanly():
        deployment = options.deployment_of(args)
        shown = progress.Progress(deployment, out, args.json)

        def review(plan: Plan) -> None:
            options.working_copy(deployment.assembly).hide_from_git()
            shown.plan(plan)
            if not args.allow_data_loss:
                refuse_data_loss(plan)
            if plan.has_changes:
                options.confirm(f"Deploy {deployment.key}?", args)

        result = deployment.deploy(allow_data_loss=args.allow_data_loss, review=review)
        return shown.result(result, f"Deployed {deployment.key}.", deployment.outputs(redact=True))
