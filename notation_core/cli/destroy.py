"""`notation destroy`."""

from __future__ import annotations

import argparse

from notation_core.cli import options, progress
from notation_core.cloud.deploy.guards import refuse_data_loss
from notation_core.cloud.deploy.planner import Plan
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    progress.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.yes and args.env is None:
        raise NotationError("destroy --yes must be told the environment: add --env NAME")
    with options.reserved_stdout() as out, progress.stopping_cleanly():
        deployment = options.deployment_of(args, to_change=True)
        options.hide_state(deployment)
        shown = progress.Progress(deployment, out, args.json)

        def review(plan: Plan) -> None:
            shown.plan(plan)
            if not args.allow_data_loss:
                refuse_data_loss(plan, "destroy")
            if plan.has_changes:
                data = " and all its data" if plan.data_losses else ""
                options.confirm(f"Destroy {deployment.key}{data}?", args)

        result = deployment.destroy(allow_data_loss=args.allow_data_loss, review=review)
        ending = "Destroyed" if result.plan.has_changes else "State has nothing for"
        return shown.result(result, f"{ending} {deployment.key}.", {})
