"""Infra as evaluation runs it: whole, with the shared code that it imports."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.builder.compiler.emit.copies import Copier, Copies, required_modules, stem_of
from notation_core.builder.compiler.emit.printer import Additions
from notation_core.builder.compiler.link.facts import Facts
from notation_core.builder.compiler.link.keys import ExportKey
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.parts import Outline, Part, Role
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.uses import find_uses
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.shared.diagnostics import Diagnostic


def copy_infra(program: Program, origins: Origins) -> Copies:
    sources = {path: program.sources[path] for path in program.infra_side}
    stems = {path: stem_of(path) for path in sources}
    copier = Copier(origins, stems, sources, required_modules(sources, lambda _: True))
    for path, source in sources.items():
        root = source.module.syntax.root
        whole = Part(Role.MODULE, root, root.start, root.end, None)
        marks = _everything(origins, source, whole)
        printed = copier.print(Outline(source, [whole]), marks, Additions())
        # A stripped copy may import any of them, and does not know what infra requires.
        copier.add(source, printed, is_entry=path in program.infra or not origins.unlisted(path))
    return copier.copies


def _everything(origins: Origins, source: Source, whole: Part) -> Marks:
    """All but the names that turn out to be types."""
    interface = source.module.interface
    marks = Marks(
        {whole}, {*interface.stars, *(each for each in source.edges if not each.is_static)}
    )
    if source.module.names.jsx:
        marks.needed.add(source.jsx)
    for binding in interface.imports:
        if binding.references or binding.name in source.jsx.factories:
            marks.needed.add(binding)
    for name, (_, value) in interface.exports.items():
        if origins.of_export(source.path, name).kind not in ("missing", "type"):
            marks.needed.add(ExportKey(source.path, name))
            if isinstance(value, Binding):
                marks.needed.add(value)
    return marks


def missing_members(program: Program, origins: Origins) -> Iterator[Diagnostic]:
    """Such as `checkout.createOrdr`, where `checkout` is a namespace."""
    for path in program.infra:
        source = program.sources[path]
        if any(each.name is None for each in source.module.interface.imports.values()):
            uses = find_uses(origins, source, Facts())
            yield from (use.problem for use in uses if use.problem and use.is_missing)
