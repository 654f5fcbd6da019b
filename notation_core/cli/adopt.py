"""`notation adopt`."""

from __future__ import annotations

import argparse
import json
import sys

from notation_core.cli import options, progress
from notation_core.cli.plan_views import plural
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    options.add_env_source(parser)
    options.add_execution(parser)
    parser.add_argument(
        "--resource",
        metavar="ID[=NAME]",
        action="append",
        default=[],
        help="take this one over whoever made it, and tag it as ours; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out, progress.stopping_cleanly():
        deployment = options.deployment_of(args, to_change=True)
        asked: dict[str, str | None] = {}
        for given in args.resource:
            id, _, name = given.partition("=")
            asked[id] = name or None
        what = ", ".join([*args.resource, f"all that has the tags of {deployment.key}"])
        options.confirm(f"Adopt {what}? Deploys may then change or delete it.", args)
        options.hide_state(deployment)
        result = deployment.adopt(asked)
        if args.json:
            described = {
                "adopted": result.adopted,
                "notOurs": result.not_ours,
                "absent": result.absent,
                "failed": result.failed,
            }
            print(json.dumps(described, indent=2), file=out)
        else:
            for id, key in result.adopted.items():
                print(f"  adopted   {id}  ({key})", file=out)
            count = plural(len(result.adopted), "resource")
            print(f"Adopted {count}. `notation plan` shows what a deploy would change.", file=out)
    for id, key in result.not_ours.items():
        advice = f"To take it over, add --resource {id}"
        print(f"warning: {key} exists, but lacks this stack's tags. {advice}", file=sys.stderr)
    if result.failed:
        lines = (f"{deployment.assembly.label(id)}: {why}" for id, why in result.failed.items())
        raise NotationError("\n  ".join(["cannot adopt these:", *lines]))
    return 0
