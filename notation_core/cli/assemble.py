"""`notation assemble`: the build's step from an evaluation to an assembly."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from notation_core.cloud.assembly.assemble import assemble
from notation_core.shared.assembly_file import sections_of
from notation_core.shared.messages.assembling import AssembleReply, AssembleRequest
from notation_core.shared.messages.evaluation import EvaluationRecord


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("request", type=Path)
    parser.add_argument("evaluation", type=Path)
    parser.add_argument("result", type=Path)


def run(args: argparse.Namespace) -> int:
    request: AssembleRequest = json.loads(args.request.read_bytes())
    evaluation: EvaluationRecord = json.loads(args.evaluation.read_bytes())
    result = assemble({**request, "evaluation": evaluation}, args.request.parent)
    assembly = result["assembly"]
    if assembly and request.get("is_bare"):
        assembly["is_bare"] = True
    reply: AssembleReply = {
        "diagnostics": result["diagnostics"],
        "code": result["code"],
        "functions": assembly["functions"] if assembly else {},
        "sections": sections_of(assembly) if assembly else {},
        "sites": json.dumps(result["sites"]),
    }
    args.result.write_text(json.dumps(reply, sort_keys=True), encoding="utf-8")
    return 0
