"""The module that infra gets for a `type: "runtime"` import: one stand-in for each export."""

from __future__ import annotations

from notation_core.builder.compiler.emit.copies import import_path
from notation_core.builder.compiler.emit.printer import quote
from notation_core.builder.compiler.esbuild import SDK_FOLDER
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Program


def stand_in(program: Program, origins: Origins, path: str) -> bytes:
    sdk = import_path(path, f"{SDK_FOLDER}/evaluation/stand-in.ts")
    lines = [f"import {{ standIn }} from {quote(sdk)};"]
    for at, name in enumerate(origins.names(path)):
        origin = origins.of_export(path, name)
        if origin.kind in ("missing", "type"):
            continue
        module, export = path, name
        if origin.binding and origin.name and origin.path in program.crossing:
            module, export = origin.path, origin.name
        lines.append(f"const export{at} = standIn({quote(module)}, {quote(export)});")
        lines.append(f"export {{ export{at} as {quote(name)} }};")
    return "\n".join(lines).encode()
