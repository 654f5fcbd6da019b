"""What evaluation runs: infra as written, stand-ins for runtime modules, and stripped copies."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote as quote_url

from notation_core.compiler.emit.printer import Printed, Printer, quote
from notation_core.compiler.esbuild import EXTERNAL_SUFFIX, SDK_FOLDER
from notation_core.compiler.link.link import Link
from notation_core.compiler.link.lost_effects import lost_effect_warnings
from notation_core.compiler.link.marking import Marks, feeding, mark, only_feeds, optional_parts
from notation_core.compiler.link.origins import Key
from notation_core.compiler.link.outline import Outline, Part, Role
from notation_core.compiler.link.program import reach
from notation_core.compiler.link.source import Source
from notation_core.compiler.link.uses import Replacement, Use
from notation_core.compiler.parse.imports import Request
from notation_core.compiler.parse.syntax import VARIABLES
from notation_core.diagnostics import Diagnostic
from notation_core.resolution import LocalFile, Package

STAND_IN = ".stand-in"


@dataclass(frozen=True)
class EvaluationInputs:
    """Holds no handler body and no position, so most edits leave it equal."""

    files: tuple[tuple[str, bytes], ...]
    # Each is compiled to a module of its own, so that Node loads them in its usual order.
    entries: tuple[str, ...]
    packages: tuple[Package, ...]
    # Each infra module with the start of its output keys, and each runtime module with its exports.
    infra: tuple[tuple[str, str], ...]
    runtime: tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(eq=False)
class Copies:
    inputs: EvaluationInputs
    # By the name of the file in `inputs`.
    printed: dict[str, Printed]
    diagnostics: list[Diagnostic]


def make_copies(link: Link) -> Copies:
    program = link.program
    outlines = {path: link.outline(path) for path in (*program.infra_side, *program.runtime_side)}
    whole = {*program.infra_side, *(p for p in outlines if outlines[p].source.module.is_opaque)}
    handlers = feeding(link.runtime_outlines.values(), lambda part: part.role is Role.HANDLER)
    optional: set[Part] = set()
    for path, outline in outlines.items():
        optional |= _optional(outline, handlers, is_whole=path in whole)
    roots: list[Key] = [*program.infra_side, *link.handler_keys]
    for path in program.infra:
        roots += link.origins.everything(path)[0]
    marks = mark(outlines, roots, Role.HANDLER, optional, whole.__contains__)

    copied = [path for path in outlines if path in marks.needed]
    linker = _Linker(link, whole, _inlined(link, marks, copied))
    printed = {}
    for path in copied:
        linker.source = source = outlines[path].source
        printed[_file_of(source)] = Printer(outlines[path], marks, linker).run()
        if isinstance(source.jsx.runtime, Package) and source.jsx in marks.needed:
            linker.packages.add(source.jsx.runtime)
    stand_ins = {f"{path}{STAND_IN}.ts": _stand_in(link, path) for path in program.wired}
    modules = [outlines[p].source for p in copied if p in program.infra or p not in linker.inlined]
    inputs = EvaluationInputs(
        files=tuple(sorted({**{name: p.text for name, p in printed.items()}, **stand_ins}.items())),
        entries=tuple(sorted([*map(_file_of, modules), *stand_ins])),
        packages=tuple(sorted(linker.packages)),
        infra=tuple((path, program.key_of(path)) for path in sorted(program.infra)),
        runtime=tuple((path, tuple(link.declared_exports(path))) for path in program.declared),
    )
    stripped = {path: outlines[path] for path in copied if path not in whole}
    warnings = lost_effect_warnings(stripped, marks, {*whole, *program.declared})
    return Copies(inputs, printed, [*warnings, *_missing_members(link, marks)])


def _optional(outline: Outline, handlers: set[Key], is_whole: bool) -> set[Part]:
    optional = optional_parts(
        outline, lambda part: only_feeds(part, handlers) and not part.declares
    )
    statements = [part for part in outline.parts if _is_top_level_statement(part)]
    # At the top level a statement is kept or removed whole, and is removed unless it is needed.
    optional.difference_update(statements)
    if is_whole:
        return {part for part in optional if part.owner}
    return optional | {part for part in statements if _stands_alone(part) and not part.declares}


def _is_top_level_statement(part: Part) -> bool:
    is_piece = part.role in (Role.MODULE, Role.PROPERTY, Role.ARGUMENT, Role.SETTINGS, Role.HANDLER)
    return part.owner is None and not is_piece


def _stands_alone(part: Part) -> bool:
    holder = part.holder
    return holder is None or (holder.holder is None and part.node.parent.kind in VARIABLES)


def _file_of(source: Source) -> str:
    """esbuild replaces the added extension, so `a.ts` is compiled to `a.ts.mjs`."""
    return source.path + source.extension


def _inlined(link: Link, marks: Marks, copied: list[str]) -> set[str]:
    """What Node cannot load as an ES module: CommonJS, JSON, and whatever those require."""
    sources = link.program.sources
    roots = [path for path in copied if sources[path].module.is_opaque]
    for path in copied:
        edges = sources[path].local_edges
        roots += [to for each, to in edges if each.form == "require" and each in marks.needed]
    return set(reach(roots, lambda path: [to for _, to in sources[path].plain_edges]))


@dataclass
class _Linker:
    link: Link
    whole: set[str]
    inlined: set[str]
    packages: set[Package] = field(default_factory=set)
    source: Source = field(init=False)

    def specifier(self, request: Request, has_names: bool) -> str | None:
        path, target = self.source.path, self.source.edges[request]
        if not has_names and path not in self.whole:
            return None
        if isinstance(target, Package):
            self.packages.add(target)
        if not isinstance(target, LocalFile):
            return getattr(target, "specifier", request.specifier)
        if request.attribute == "runtime":
            return quote_url(_relative(path, target.path + STAND_IN)) + EXTERNAL_SUFFIX
        if target.path in self.inlined:
            return _relative(path, _file_of(self.link.program.sources[target.path]))
        return quote_url(_relative(path, target.path)) + EXTERNAL_SUFFIX

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str | None:
        return None


def _relative(importer: str, path: str) -> str:
    return "./" + posixpath.relpath(f"/{path}", f"/{posixpath.dirname(importer)}")


def _stand_in(link: Link, path: str) -> bytes:
    sdk = _relative(path, f"{SDK_FOLDER}/evaluation/stand-in.ts")
    lines = [f"import {{ standIn }} from {quote(sdk)};"]
    for at, name in enumerate(link.origins.names(path)):
        origin = link.origins.of_export(path, name)
        if origin.kind in ("missing", "type"):
            continue
        is_declared = origin.binding and origin.path in link.program.crossing and origin.name
        module, export = (origin.path, str(origin.name)) if is_declared else (path, name)
        lines.append(f"const export{at} = standIn({quote(module)}, {quote(export)});")
        lines.append(f"export {{ export{at} as {quote(name)} }};")
    return "\n".join(lines).encode()


def _missing_members(link: Link, marks: Marks) -> Iterator[Diagnostic]:
    for path in link.program.infra:
        parts = filter(marks.live.__contains__, link.outline(path).parts)
        yield from (use.problem for part in parts for use in part.uses if use.problem)
