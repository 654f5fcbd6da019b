"""The IDs of an app's functions as they are written, for when the app cannot be evaluated yet."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.parse.access import literal, property_name, unwrap
from notation_core.shared.ids import NAME_SAFE


def written_function_ids(program: Program) -> tuple[str, ...]:
    """Those of top-level `lambda({ id: "..." })` calls, in the modules that infra reaches."""
    origins = Origins(program.sources)
    found = {id for path in program.declared for id in _ids_in(path, origins)}
    return tuple(sorted(filter(NAME_SAFE.fullmatch, found)))


def _ids_in(path: str, origins: Origins) -> Iterator[str]:
    module = origins.sources[path].module
    for call in module.names.calls.get(None, ()):
        callee, arguments = call.get("function"), call.get("arguments")
        if not (callee and callee.binding and arguments and arguments.children):
            continue
        if not origins.of_binding(path, callee.binding).is_lambda:
            continue
        for entry in unwrap(arguments.children[0]).children:
            if entry.kind == "pair" and property_name(module.syntax, entry) == "id":
                yield literal(module.syntax, entry["value"]) or ""
