"""`notation assemble`: the build's step from an evaluation to an assembly."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from notation_core.cloud.assembly.assemble import assemble
from notation_core.shared.assembly_file import section_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("request", type=Path)
    parser.add_argument("evaluation", type=Path)
    parser.add_argument("result", type=Path)


def run(args: argparse.Namespace) -> int:
    request = json.loads(args.request.read_bytes())
    request["evaluation"] = json.loads(args.evaluation.read_bytes())
    result = assemble(request, args.request.parent)
    # The build reads this after every edit, so what it only passes on is text already.
    assembly = result.pop("assembly") or {}
    result["functions"] = assembly.pop("functions", {})
    result["sections"] = {name: section_text(value) for name, value in assembly.items()}
    result["sites"] = json.dumps(result["sites"])
    args.result.write_text(json.dumps(result, sort_keys=True), encoding="utf-8")
    return 0
