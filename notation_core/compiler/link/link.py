"""The analysis of a whole app, which stripped copies, bundles and the test loader share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from notation_core.compiler.link.boundary import is_infra, missing_attribute
from notation_core.compiler.link.declarations import find_declarations
from notation_core.compiler.link.marking import Marks, feeding, mark, only_feeds, optional_parts
from notation_core.compiler.link.origins import Key, Origins
from notation_core.compiler.link.outline import Outline, Part, Role, outline_module
from notation_core.compiler.link.program import Program
from notation_core.compiler.link.source import Source
from notation_core.compiler.link.uses import find_uses
from notation_core.compiler.parse.imports import Export, Imported, Request
from notation_core.compiler.parse.scopes import Binding
from notation_core.diagnostics import Diagnostic


class Link:
    def __init__(self, program: Program, runtime_side: list[str]) -> None:
        """`runtime_side` holds every module that runs in a function, or in a test."""
        self.program, self.runtime_side = program, runtime_side
        self.origins = Origins(program)
        self.facts = find_declarations(
            self.origins, [path for path in runtime_side if path in program.crossing]
        )
        self._outlines: dict[str, Outline] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            source, facts = self.program.sources[path], self.facts[path]
            uses = find_uses(self.origins, source, facts)
            self._outlines[path] = outline_module(source, facts, uses)
        return self._outlines[path]

    @cached_property
    def runtime_outlines(self) -> dict[str, Outline]:
        return {path: self.outline(path) for path in self.runtime_side}

    def declared_exports(self, path: str) -> dict[str, Export]:
        """The module's own exports that may be a handler or a function."""
        parts = self.outline(path).parts
        made = {key for part in parts if part.declares and not part.members for key in part.keys}
        exports = self.program.sources[path].module.interface.exports
        derived = made | self.facts[path].derived
        return {name: export for name, export in exports.items() if export.value in derived}

    @cached_property
    def handler_keys(self) -> list[Key]:
        """What the app's functions need, between them."""
        keys: list[Key] = list(self.program.declared)
        for path in self.program.declared:
            for name, export in self.declared_exports(path).items():
                keys += export_keys(path, name, export)
        return keys

    @cached_property
    def settings(self) -> set[Key]:
        """Everything that settings depend on."""
        outlines = self.runtime_outlines.values()
        return feeding(outlines, lambda part: part.role is Role.SETTINGS or part.is_plain)

    def feeds_settings(self, part: Part) -> bool:
        is_unused_infra = part.role is Role.PROPERTY and any(u.rewrite for u in part.uses)
        is_bare_declaration = part.is_plain and self.settings.issuperset(part.writes)
        is_pattern = part.node.parent.kind == "object_pattern"
        return (
            only_feeds(part, self.settings)
            or is_bare_declaration
            or (is_unused_infra and is_pattern)
        )

    def is_dispensable(self, part: Part) -> bool:
        """Whether a function that does not need the part loses no effect of its own without it."""
        if part.role not in (Role.DECLARATION, Role.UPDATE, Role.PROPERTY) or None in part.writes:
            return False
        return bool(part.keys) and (part.is_pure or part.makes_handler)

    def mark_runtime(self, roots: Iterable[Key], optional: set[Part]) -> Marks:
        return mark(self.runtime_outlines, roots, Role.SETTINGS, optional, lambda _: True)

    def shaken(self, roots: Iterable[Key]) -> Marks:
        optional: set[Part] = set()
        for outline in self.runtime_outlines.values():
            optional |= optional_parts(
                outline, lambda part: self.feeds_settings(part) or self.is_dispensable(part)
            )
        return self.mark_runtime(roots, optional)

    @cached_property
    def all_functions(self) -> Marks:
        """What is left if every handler went into one bundle."""
        return self.shaken(self.handler_keys)

    def runtime_errors(
        self, marks: Marks, allow_late_declarations: bool = False
    ) -> Iterator[Diagnostic]:
        """Uses of infra that are left in runtime code."""
        for path, outline in self.runtime_outlines.items():
            if path not in marks.needed:
                continue
            for part in filter(marks.live.__contains__, outline.parts):
                uses = (use for use in part.uses if not (allow_late_declarations and use.rewrite))
                yield from (use.problem for use in uses if use.problem)
            for request, target in outline.source.edges.items():
                is_unmarked = not request.attribute and is_infra(self.program, target)
                if is_unmarked and _is_needed(outline.source, request, marks):
                    yield missing_attribute(self.program, outline.source, request)


def export_keys(path: str, name: str, export: Export) -> list[Key]:
    whole = [export.value, (export.value, None)] if isinstance(export.value, Binding) else []
    return [path, (path, name), *whole]


def _is_needed(source: Source, request: Request, marks: Marks) -> bool:
    exports = source.module.interface.exports.items()
    passed_on = (
        (source.path, name)
        for name, (_, value) in exports
        if isinstance(value, Imported) and value.request is request
    )
    return request.is_bare or not marks.needed.isdisjoint((request, *request.bindings, *passed_on))
