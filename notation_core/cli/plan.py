"""`notation plan`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from notation_core.cli import options
from notation_core.cli.plan_views import plan_json, plan_markdown, print_plan
from notation_core.shared.errors import NotationError

# argparse takes 2 for a mistake in the arguments.
_EXIT_CHANGES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    options.add_env_source(parser)
    options.add_execution(parser)
    parser.add_argument("--out", metavar="FILE", type=Path, help="save it, for `deploy --plan`")
    parser.add_argument("--markdown", action="store_true", help="print it for a pull request")
    parser.add_argument(
        "--exit-code", action="store_true", help=f"exit with {_EXIT_CHANGES} if there are changes"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="add unchanged resources and new ones' fields"
    )


def run(args: argparse.Namespace) -> int:
    if args.json and args.markdown:
        raise NotationError("choose one of --json and --markdown")
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        if args.out:
            plan, saved = deployment.plan_to_save()
            saved.write(args.out, plan_json(plan, deployment.assembly))
        else:
            plan = deployment.plan()
        if lock := deployment.store.read(deployment.key).lock:
            print(f"warning: this plan may be out of date: locked by {lock}", file=sys.stderr)
        if args.json:
            print(json.dumps(plan_json(plan, deployment.assembly), indent=2), file=out)
        elif args.markdown:
            print(plan_markdown(plan, deployment.assembly, verbose=args.verbose), file=out)
        else:
            print_plan(plan, deployment.assembly, out, verbose=args.verbose)
    return _EXIT_CHANGES if args.exit_code and plan.has_changes else 0
