"""The `notation` command. Only the subcommand that runs is imported, so that each starts fast."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from notation_core.shared.diagnostics import AppError
from notation_core.shared.errors import NotationError

# Each module has `add_arguments(parser)` and `run(args) -> int`. One with no summary is internal.
COMMANDS = {
    "plan": ("notation_core.cli.plan", "Show what a deploy would change"),
    "deploy": ("notation_core.cli.deploy", "Make an environment match the app"),
    "destroy": ("notation_core.cli.destroy", "Delete everything that an environment holds"),
    "adopt": ("notation_core.cli.adopt", "Take over existing resources, or rebuild lost state"),
    "outputs": ("notation_core.cli.outputs", "Print the outputs that infra exports"),
    "logs": ("notation_core.cli.logs", "Print what deployed functions have logged"),
    "invoke": ("notation_core.cli.invoke", "Call a deployed function with an event"),
    "graph": ("notation_core.cli.graph", "Draw the app's resources and their dependencies"),
    "env": ("notation_core.cli.env", "Print or write a deployment's values as variables"),
    "checkout": ("notation_core.cli.checkout", "Point this working copy at an environment"),
    "state": ("notation_core.cli.state", "List what state records, or forget a resource"),
    "unlock": ("notation_core.cli.unlock", "Release the lock of a deploy that died"),
    "dev": ("notation_core.cli.dev", "Run the app on this machine, with no AWS account"),
    "types": ("notation_core.cli.types", "Write notation-env.d.ts and the SDK's types"),
    "test-modules": ("notation_core.cli.test_modules", ""),
    "assemble": ("notation_core.cli.assemble", ""),
    "describe-extension": ("notation_core.cli.describe_extension", ""),
    "describe-types": ("notation_core.cli.describe_types", ""),
}

_EXIT_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="notation", description="Plan, deploy and run a Notation app."
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        if summary:
            subparser = subparsers.add_parser(name, help=summary, description=f"{summary}.")
        else:
            subparser = subparsers.add_parser(name)
        if arguments[:1] == [name]:
            module = import_module(module_name)
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run)
    args = parser.parse_args(arguments or ["--help"])
    try:
        status: int = args.run_command(args)
        sys.stdout.flush()
        return status
    except AppError as error:
        print(error, file=sys.stderr)
    except NotationError as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, which would report the same closed pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1
