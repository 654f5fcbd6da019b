"""`notation env`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from notation_core.cli import options
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.deploy.variable_files import (
    dotenv_line,
    read_dotenv,
    shell_line,
    update_dotenv,
)
from notation_core.cloud.deploy.variables import fetch_variables
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    add_contract_arguments(parser)
    parser.add_argument("--shell", action="store_true", help="print export lines, for `eval`")
    parser.add_argument("--show-sensitive", action="store_true", help="print secrets too")


def add_contract_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_env_source(parser)
    parser.add_argument(
        "--scope", help="a scope of the contract (default: the one named as the stage, or root)"
    )
    parser.add_argument(
        "--write",
        metavar="FILE",
        type=Path,
        help="set the variables, secrets included, in this dotenv file, and keep its other lines",
    )


def run(args: argparse.Namespace) -> int:
    if args.shell and (args.json or args.write):
        raise NotationError("--shell goes with neither --json nor --write")
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        options.require_deployed(deployment)
        with deployment.hooks("fetch_env"):
            if args.write:
                keys = write_variables(deployment, args.scope, args.write)
                done = f"Set {', '.join(keys) or 'nothing'} in {args.write}."
                print(json.dumps({"written": keys}) if args.json else done, file=out)
                return 0
            variables = fetch_variables(deployment, args.scope, {})
        withheld = set() if args.show_sensitive else variables.sensitive & variables.entries.keys()
        entries = {key: value for key, value in variables.entries.items() if key not in withheld}
        if args.json:
            print(json.dumps(entries, indent=2), file=out)
        else:
            line = shell_line if args.shell else dotenv_line
            out.writelines(line(key, value) for key, value in entries.items())
    if withheld:
        names = ", ".join(sorted(withheld))
        print(f"Left out as sensitive: {names}. Use --write or --show-sensitive.", file=sys.stderr)
    return 0


def write_variables(deployment: Deployment, scope: str | None, file: Path) -> list[str]:
    variables = fetch_variables(deployment, scope, read_dotenv(file) if file.is_file() else {})
    update_dotenv(file, variables.entries, variables.omitted)
    return list(variables.entries)
