"""What the evaluation harness is told, and what the build takes from its record."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from notation_core.builder.compiler.emit.bundle import Handler
from notation_core.builder.compiler.emit.copies import STAND_IN
from notation_core.builder.compiler.emit.evaluation import EvaluationInputs
from notation_core.builder.compiler.esbuild import read_errors
from notation_core.builder.compiler.parse.positions import Lines
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_core.shared.ids import NAME_SAFE


class Function(NamedTuple):
    id: str
    handlers: tuple[Handler, ...]


def manifest(inputs: EvaluationInputs, app_dir: str, variables: Iterable[str]) -> bytes:
    """For a harness that runs in the app's folder."""
    return json.dumps(
        {
            "root": posixpath.relpath("/", f"/{app_dir}"),
            "infra": [each._asdict() for each in inputs.infra],
            "runs": [
                {"modules": [each._asdict() for each in run.modules], "isIsolated": run.is_isolated}
                for run in inputs.runs
            ],
            "shared": inputs.shared,
            "sources": [name for name, _ in inputs.files if not name.endswith(f"{STAND_IN}.ts")],
            "env": sorted(variables),
        }
    ).encode()


def declared_functions(record: Mapping[str, Any]) -> tuple[Function, ...]:
    """Those that runtime modules declare. Infra's own `lambda()` calls have their code already."""
    handlers: dict[str, set[Handler]] = {
        each["id"]: set()
        for each in record["constructs"]
        if each["type"] == "aws/lambda" and each["phase"] == "runtime"
        if NAME_SAFE.fullmatch(each["id"])
    }
    for each in record["handlers"]:
        if each["function"] in handlers:
            handlers[each["function"]].add(Handler(each["name"], each["kind"], each["module"]))
    return tuple(Function(name, tuple(sorted(own))) for name, own in sorted(handlers.items()))


def compile_errors(inputs: EvaluationInputs, log: bytes) -> tuple[Diagnostic, ...]:
    """esbuild's errors, with sites in the files of `inputs`, as the harness's have."""
    files = {name: Lines(text) for name, text in inputs.files}

    def locate(file: str, line: int, column: int) -> Site | None:
        if file not in files:
            return None
        position = files[file].position(files[file].offset(line, column, counts_bytes=True))
        return Site(file, position[0] + 1, position[1] + 1)

    return tuple(read_errors(log, locate, None))
