"""`notation checkout`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from notation_core.cli import options
from notation_core.cli.env import add_contract_arguments, write_variables
from notation_core.cloud.deploy.variable_files import dotenv_line, write_private
from notation_core.cloud.deploy.variables import fetch_variables
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="ENV", help="the environment, or - to point at none")
    options.add_common(parser)
    add_contract_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        assembly = options.assembly_of(args)
        copy = options.working_copy(assembly)
        if args.name == "-":
            copy.clear()
            done = f"{assembly.stack} is no longer checked out."
            print(json.dumps({"environment": None}) if args.json else done, file=out)
            return 0

        args.env = args.name
        deployment = options.deployment_of(args, assembly)
        file = args.write or copy.env_file
        with deployment.hooks("checkout.resolve"):
            assembly.catalog.policy.targets(deployment.environment)
        with deployment.hooks("checkout.prepare"):
            is_deployed = bool(deployment.records())
            if args.write and not is_deployed:
                raise NotationError(f"{deployment.key} is not deployed, so it has no values yet")
        with deployment.hooks("checkout.env"):
            if args.write:
                write_variables(deployment, args.scope, file)
            elif is_deployed:
                # This file is ours, so nothing of the last environment may stay in it.
                entries = fetch_variables(deployment, args.scope, {}).entries
                write_private(file, "".join(dotenv_line(*entry) for entry in entries.items()))
            else:
                file.unlink(missing_ok=True)
        with deployment.hooks("checkout.activate"):
            copy.activate(deployment.environment.name)
            copy.hide_from_git()

        if args.json:
            written = str(file) if is_deployed else None
            print(
                json.dumps({"environment": asdict(deployment.environment), "file": written}),
                file=out,
            )
        else:
            values = f"Its values are in {file}." if is_deployed else "It is not deployed yet."
            print(f"Checked out {deployment.key}. {values}", file=out)
    return 0
