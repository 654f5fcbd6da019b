"""`notation assemble`: the build's step from an evaluation to an assembly."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from notation_core.assembly.assemble import assemble


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("request", type=Path)
    parser.add_argument("result", type=Path)


def run(args: argparse.Namespace) -> int:
    result = assemble(json.loads(args.request.read_bytes()), args.request.parent)
    args.result.write_text(json.dumps(result, sort_keys=True), encoding="utf-8")
    return 0
