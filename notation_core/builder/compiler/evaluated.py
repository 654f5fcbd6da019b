"""What the evaluation harness is told, and what the build takes from its record."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from notation_core.builder.compiler.emit.bundle import Handler
from notation_core.builder.compiler.emit.copies import STAND_IN
from notation_core.builder.compiler.emit.evaluation import EvaluationInputs
from notation_core.builder.compiler.emit.stripped import Run
from notation_core.builder.compiler.esbuild import read_errors
from notation_core.builder.compiler.parse.positions import Lines
from notation_core.builder.compiler.provider import AWS
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_core.shared.ids import NAME_SAFE
from notation_core.shared.messages.evaluation import (
    EvaluationRecord,
    Manifest,
    ManifestRun,
    Offer,
    ResourceType,
)


class Function(NamedTuple):
    id: str
    handlers: tuple[Handler, ...]


def manifest(
    inputs: EvaluationInputs,
    app_dir: str,
    variables: Iterable[str],
    imported: Mapping[str, Offer],
    resource_types: Mapping[str, ResourceType],
) -> bytes:
    """For a harness that runs in the app's folder."""
    message: Manifest = {
        "root": posixpath.relpath("/", f"/{app_dir}"),
        "infra": [{"path": path, "stem": stem, "key": key} for path, stem, key in inputs.infra],
        "runs": [_run_json(run) for run in inputs.runs],
        "shared": list(inputs.shared),
        "sources": [name for name, _ in inputs.files if not name.endswith(f"{STAND_IN}.ts")],
        "env": sorted(variables),
        "imported": dict(imported),
        "resourceTypes": dict(resource_types),
    }
    return json.dumps(message).encode()


def _run_json(run: Run) -> ManifestRun:
    return {
        "modules": [
            {"path": each.path, "stem": each.stem, "exports": list(each.exports)}
            for each in run.modules
        ],
        "isIsolated": run.is_isolated,
    }


def declared_functions(record: EvaluationRecord) -> tuple[Function, ...]:
    """Those that runtime modules declare. Infra's own `lambda()` calls have their code already."""
    handlers: dict[str, set[Handler]] = {}
    for construct in record["constructs"]:
        is_function = construct["type"] == AWS.function_type and construct["phase"] == "runtime"
        if is_function and construct["id"] and NAME_SAFE.fullmatch(construct["id"]):
            handlers[construct["id"]] = set()
    for each in record["handlers"]:
        if each["function"] in handlers:
            handlers[each["function"]].add(Handler(each["name"], each["kind"], each["module"]))
    return tuple(Function(name, tuple(sorted(own))) for name, own in sorted(handlers.items()))


def setting_of(record: EvaluationRecord, construct_id: str, name: str) -> object:
    """As it was recorded, so not yet checked. None if it was left out."""
    for construct in record["constructs"]:
        if construct["id"] == construct_id:
            return construct["settings"].get(name)
    return None


def code_addresses(record: EvaluationRecord) -> list[str]:
    """Of the targets that functions take their code from, as they were written."""
    functions = (each for each in record["constructs"] if each["type"] == AWS.function_type)
    codes = [each["settings"].get("code") for each in functions]
    addresses = [each.get("address") for each in codes if isinstance(each, dict)]
    return sorted({each for each in addresses if isinstance(each, str)})


def compile_errors(inputs: EvaluationInputs, log: bytes) -> tuple[Diagnostic, ...]:
    """esbuild's errors, with sites in the files of `inputs`, as the harness's have."""
    files = {name: Lines(text) for name, text in inputs.files}

    def locate(file: str, line: int, column: int) -> Site | None:
        if file not in files:
            return None
        position = files[file].position(files[file].offset(line, column, counts_bytes=True))
        return Site(file, position[0] + 1, position[1] + 1)

    return tuple(read_errors(log, locate, None))
