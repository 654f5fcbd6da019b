"""The analysis of one unit, which its stripped copies, its bundles and its test view share."""

from __future__ import annotations

from functools import cached_property

from notation_core.builder.compiler.link.choices import find_choices
from notation_core.builder.compiler.link.facts import Findings
from notation_core.builder.compiler.link.heap import Effect, Foreign, Kind, Obj, Value
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.outline import outline_module
from notation_core.builder.compiler.link.parts import Outline, Part
from notation_core.builder.compiler.link.trace import Trace
from notation_core.builder.compiler.link.unit import Unit
from notation_core.builder.compiler.link.uses import find_uses
from notation_core.builder.compiler.link.world import interpret
from notation_core.builder.compiler.parse.directives import Directive
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.shared.diagnostics import Site


class Link:
    """Raises AppError if the analysis loses track."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.origins = Origins(unit.sources, unit.infra.described)
        self.world = interpret(unit, self.origins)
        self.machine = self.world.machine
        self.findings = Findings(self.world)
        self.outlines: dict[str, Outline] = {}
        for path, source in unit.sources.items():
            facts, choices = (
                self.findings.facts[source.module],
                find_choices(self.findings, source.module),
            )
            uses = find_uses(self.origins, source, facts)
            self.outlines[path] = outline_module(source, facts, choices, uses)
        self.trace = Trace(self.findings, self.outlines)

    @cached_property
    def parts(self) -> list[Part]:
        return [part for outline in self.outlines.values() for part in outline.parts]

    @cached_property
    def declaring(self) -> set[Part]:
        """The parts that call infra or `handle` while the unit loads."""
        return self.trace.having(Effect.DECLARES, at_plan=True)

    @cached_property
    def directed(self) -> dict[Part, Directive]:
        found = {}
        for outline in self.outlines.values():
            directives = outline.source.module.directives
            for part in outline.parts[0].children:
                if part.node in directives:
                    found[part] = directives[part.node]
        return found

    @cached_property
    def declared_exports(self) -> dict[str, dict[str, Binding]]:
        """For each module, those of its own exports that may be a handler or a function."""
        found: dict[str, dict[str, Binding]] = {path: {} for path in self.unit.sources}
        for path in filter(self.unit.loaded.__contains__, self.unit.sources):
            frame = self.world.modules.frames[path]
            for name, (_, value) in frame.module.interface.exports.items():
                if not isinstance(value, Binding) or value.kind == "import":
                    continue
                if any(map(_may_be_declared, frame.variable(value).values)):
                    found[path][name] = value
        return found

    def makes_handlers(self, path: str) -> bool:
        frame = self.world.modules.frames[path]
        cells = [frame.variable(binding) for binding in self.declared_exports[path].values()]
        return any(
            not isinstance(value, Obj) or value.kind is Kind.HANDLER
            for cell in cells
            for value in cell.values
            if _may_be_declared(value)
        )

    def site_of(self, part: Part) -> Site:
        return self.trace.source_of(part).module.site(part.start)


def _may_be_declared(value: Value) -> bool:
    if isinstance(value, Foreign):
        return value.region.holds_declared
    return isinstance(value, Obj) and value.kind in (Kind.DECLARED, Kind.FROM_INFRA, Kind.HANDLER)
