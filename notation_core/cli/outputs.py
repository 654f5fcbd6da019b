"""`notation outputs`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from notation_core.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    options.add_env_source(parser)
    parser.add_argument("--show-sensitive", action="store_true", help="print secrets as they are")


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        options.require_deployed(deployment)
        outputs = deployment.outputs(redact=not args.show_sensitive)
        if args.json:
            print(json.dumps(outputs, indent=2), file=out)
        else:
            for line in output_lines(outputs):
                print(line, file=out)
    if missing := sorted(deployment.assembly.outputs.keys() - outputs.keys()):
        print(f"warning: these have no value yet: {', '.join(missing)}", file=sys.stderr)
    return 0


def output_lines(outputs: Mapping[str, Any]) -> Iterator[str]:
    for key, value in outputs.items():
        is_plain = isinstance(value, str) and value.isprintable()
        yield f"{key} = {value if is_plain else json.dumps(value)}"
