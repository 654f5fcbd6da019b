"""`notation destroy`."""

from __future__ import annotations

import argparse

from notation_core.cli import options, progress
from notation_core.deploy.planner import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    progress.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out, progress.stopping_cleanly():
        deployment = options.deployment_of(args)
        shown = progress.Progress(deployment, out, args.json)

        def review(plan: Plan) -> None:
            shown.plan(plan)
            if plan.has_changes:
                data = " and all its data" if plan.data_losses else ""
                options.confirm(f"Destroy {deployment.key}{data}?", args)

        result = deployment.destroy(review=review)
        ending = "Destroyed" if result.plan.has_changes else "State has nothing for"
        return shown.result(result, f"{ending} {deployment.key}.", {})
