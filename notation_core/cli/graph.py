"""`notation graph`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from notation_core.cli import options
from notation_core.cloud.graph.drawing import mermaid, svg
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    parser.add_argument(
        "--svg", metavar="FILE", type=Path, help="write a picture to open in a browser instead"
    )


def run(args: argparse.Namespace) -> int:
    assembly = options.assembly_of(args)
    assembly = assembly.in_environment(options.environment_of(args, assembly))
    graph = assembly.graph
    if args.svg:
        try:
            args.svg.write_text(svg(graph, assembly.stack), encoding="utf-8")
        except OSError as error:
            raise NotationError(f"cannot write {args.svg}: {error.strerror}") from None
        print(f"Wrote {args.svg}.", file=sys.stderr)
    if args.json:
        resources = [
            {
                "id": id,
                "type": item.resource.type,
                "construct": item.group,
                "needs": graph.needs[id],
            }
            for id, item in graph.by_id.items()
        ]
        print(json.dumps({"resources": resources}, indent=2))
    elif not args.svg:
        print(mermaid(graph), end="")
    return 0
