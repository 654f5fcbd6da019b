"""Another app's infra module, as an importer sees it: its names, and none of its code.

The values come from that app's own evaluation, so what it declares is never declared again.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Layout, Program
from notation_core.builder.compiler.link.source import Jsx, Source
from notation_core.builder.compiler.parse.module import TYPESCRIPT, analyse, unreadable
from notation_core.builder.resolution import Sdk
from notation_core.shared.diagnostics import Diagnostic, Site


class Facade(NamedTuple):
    """It compares by value, so most edits to the other app leave it equal."""

    path: str
    text: str = ""
    problems: tuple[Diagnostic, ...] = ()

    def source(self) -> Source:
        if self.problems:
            return Source(unreadable(self.path, *self.problems), (), Jsx(), False, frozenset())
        module = analyse(self.path, self.text.encode())
        targets = tuple(Sdk(request.specifier) for request in module.interface.requests)
        return Source(module, targets, Jsx(), False, frozenset())


def facade_of(path: str, owner: Layout, sources: Mapping[str, Source]) -> Facade | None:
    """`sources` has the module and its imports. None if those make it a runtime module."""
    if path not in Program(replace(owner, infra=(path,)), sources).infra:
        return None
    module, origins = sources[path].module, Origins(sources)
    if module.problems:
        return Facade(path, problems=module.problems)
    lines, types = ["export {};"], set(module.syntax.type_names)
    for at, name in enumerate(origins.names(path)):
        origin, spelt = origins.of_export(path, name), _spelt(name)
        types.discard(name)
        if origin.kind == "type":
            types.add(name)
        elif origin.kind == "sdk" and origin.name is None:
            lines.append(f"export * as {spelt} from {json.dumps(origin.path)};")
        elif origin.kind == "sdk":
            lines.append(f"export {{ {origin.name} as {spelt} }} from {json.dumps(origin.path)};")
        elif origin.kind != "missing":
            value = f"$notationPlan.imported({json.dumps(path)}, {json.dumps(name)})"
            lines += [f"const export{at} = {value};", f"export {{ export{at} as {spelt} }};"]
    if path.endswith(TYPESCRIPT):
        named = (name for name in sorted(types) if name.isidentifier() and name != "default")
        lines += (f"export type {name} = unknown;" for name in named)
    return Facade(path, "\n".join(lines))


def _spelt(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name)


def ambiguous_facade(path: str, owners: list[str]) -> Facade:
    problem = Diagnostic(
        f"another app imports this module, and it is infra of both {' and '.join(owners)}",
        Site(path),
        "leave it under the `infra` globs of the one app whose constructs the importer means",
    )
    return Facade(path, problems=(problem,))


def import_site(program: Program, owner: str) -> Site | None:
    """Where the program first imports from that app."""
    for _, source in sorted(program.sources.items()):
        for request, target in source.local_edges:
            if program.owners.get(target) == owner:
                return source.module.site(request.node.start)
    return None
