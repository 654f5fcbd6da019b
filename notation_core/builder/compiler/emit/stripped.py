"""The stripped copies of one unit.

Two units may need different parts of one module, so each has copies of its own. A copy is named
after its text, and so units whose copies are alike share one, unless either changes its state.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from notation_core.builder.compiler.emit.copies import (
    PLAN,
    Copier,
    Copies,
    digest,
    required_modules,
    stem_of,
)
from notation_core.builder.compiler.emit.printer import Additions, around, quote
from notation_core.builder.compiler.link.heap import Builtin
from notation_core.builder.compiler.link.keys import ModuleKey
from notation_core.builder.compiler.link.parts import Outline, Part, Role
from notation_core.builder.compiler.link.plan_slice import PlanSlice
from notation_core.builder.compiler.link.program import reach
from notation_core.builder.compiler.parse.access import callee_of, unwrap
from notation_core.builder.compiler.parse.directives import Directive
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.builder.compiler.parse.scopes import declared_by
from notation_core.builder.compiler.parse.syntax import VARIABLES, Node
from notation_core.builder.resolution import Unresolved
from notation_core.shared.diagnostics import Diagnostic


class DeclaringModule(NamedTuple):
    path: str
    stem: str
    # The names that may be a handler or a function.
    exports: tuple[str, ...]


class Run(NamedTuple):
    """One unit, for the harness."""

    # In the order in which they load, so the unit's root is last.
    modules: tuple[DeclaringModule, ...]
    # Whether it gets variables, globals and packages of its own.
    is_isolated: bool


def strip(plan: PlanSlice) -> tuple[Copies, Run]:
    return _Stripper(plan).run()


def unloadable(plan: PlanSlice) -> Iterator[Diagnostic]:
    for request, source in plan.tried_imports.items():
        if isinstance(source.edges[request], Unresolved):
            yield Diagnostic(
                "this import may change what settings read, but no external is there at plan",
                source.module.site(request.node.start),
                f"if settings do not need it, write {Directive.FUNCTION_ONLY.comment} above it",
            )


class _Stripper:
    def __init__(self, plan: PlanSlice) -> None:
        self.plan, self.link, self.marks = plan, plan.link, plan.marks
        self.unit = unit = plan.link.unit
        # Shared code that infra has loaded is used as infra left it, but it is never changed for
        # others to see.
        self.from_infra = set(unit.infra.shared)
        if not plan.changed_by_others.isdisjoint(unit.infra.shared - unit.infra.pinned):
            self.from_infra = set(reach(sorted(unit.infra.pinned), unit.imports))
        self.required = required_modules(unit.sources, self.marks.needed.__contains__)
        # What `require` loads must be bundled, which infra's instance of it may not be.
        self.from_infra -= {
            path for path in self.required if not unit.sources[path].module.is_opaque
        }
        # The modules that have live code, and those through which such a module is loaded.
        needed = [path for path in unit.sources if ModuleKey(path) in self.marks.needed]
        self.with_effects = unit.with_importers(needed)
        self.trials = set(plan.trials)

    def _copied_imports(self, path: str) -> list[str]:
        if path in self.from_infra:
            return []
        return [
            target
            for request, target in self.unit.sources[path].plain_edges
            if target in self.with_effects and (request.is_static or request in self.marks.needed)
        ]

    def run(self) -> tuple[Copies, Run]:
        link, sources = self.link, self.unit.sources
        order = reach(self.unit.roots, self._copied_imports)
        copied = [path for path in order if path not in self.from_infra]
        marks = self.marks.copy()
        marks.live.update(link.outlines[path].parts[0] for path in copied)
        copier = Copier(link.origins, {}, self.with_effects, self.required, self.plan.tried_imports)

        is_private = self.plan.changes_process or bool(self.plan.changed_by_others)
        if is_private or self._has_cycle(order):
            variant = digest(" ".join(self.unit.roots).encode())
            copier.stems.update({path: stem_of(path, variant) for path in copied})
        declaring = []
        for path in copied:
            outline = link.outlines[path]
            printed = copier.print(outline, marks, self._additions(outline))
            copier.stems.setdefault(path, stem_of(path, digest(printed.text)))
            exports = tuple(link.declared_exports[path])
            is_listed = bool(exports) or path in self.unit.roots
            copier.add(sources[path], printed, is_entry=is_listed or not copier.is_bundled(path))
            if is_listed:
                declaring.append(DeclaringModule(path, copier.stems[path], exports))
        return copier.copies, Run(tuple(declaring), self.plan.changes_process)

    def _has_cycle(self, order: list[str]) -> bool:
        """What a cycle does depends on where it is entered."""
        position = {path: at for at, path in enumerate(order)}
        return any(
            position[to] >= position[path] for path in order for to in self._copied_imports(path)
        )

    def _silenced(self, outline: Outline) -> Iterator[Edit]:
        """A log line is here only for what its arguments may do, as in `console.log(count++)`."""
        machine, syntax = self.link.machine, outline.source.module.syntax
        if "console" in machine.globals.names:
            return
        for part in outline.parts:
            if part not in self.marks.live or part.node.kind != "expression_statement":
                continue
            call = unwrap(part.node.children[0])
            for callee in machine.callees.get(call, ()):
                if not isinstance(callee, Builtin) or callee.owner != "console":
                    continue
                named, is_replaced = callee_of(call), callee.name in machine.patches.names
                if syntax.of(named) == f"console.{callee.name}" and not is_replaced:
                    yield Edit(named.start, named.end, f"{PLAN}.unheard".encode())

    def _additions(self, outline: Outline) -> Additions:
        additions = Additions()
        for part in outline.parts:
            if part in self.trials:
                _add_trial(additions, part)
        unnamed = 0
        for part in outline.parts[0].children:
            if part in self.marks.live and part in self.link.declaring:
                names = [binding.name for binding in declared_by(part.node)]
                unnamed += not names
                key = quote(f"{outline.source.path} {names[0] if names else unnamed}")
                additions.before[part.node] = f"{PLAN}.declaring({key});\n"
        additions.edits += self._silenced(outline)
        for call in self.link.findings.facts[outline.source.module].like_lambda:
            if next(outline.around(call.start, call.end)) in self.marks.live:
                additions.edits += around(call, f"{PLAN}.declared(", ")")
        for wait in self.plan.waits:
            if wait.path == outline.source.path and wait.shares_state:
                # The modules that load meanwhile must still run here, and no later.
                for part in (outline.part_of(node, None) for node in wait.nodes):
                    if part not in self.marks.live:
                        statement = part.statement.node
                        additions.after[statement] = (
                            additions.after.get(statement, "") + "await 0;\n"
                        )
        return additions


def _add_trial(additions: Additions, part: Part) -> None:
    begin, end, node = f"{PLAN}.beginTrial()", f"{PLAN}.endTrial", part.node
    if part.role is Role.IMPORT:
        return  # Its gate does that.
    if part is part.statement:
        additions.before[node], additions.after[node] = f"{begin};\n", f"{end}();\n"
    elif node.kind.endswith("_statement"):
        opening, closing = around(node, f"{{ {begin}; ", f"; {end}(); }}")
        additions.edits += [opening, closing._replace(ends_statement=True)]
    else:
        for value in _values_in(part):
            additions.edits += around(value, f"{end}(({begin}, ", "))")


def _values_in(part: Part) -> list[Node]:
    """The expressions of a declaration or of a piece of a statement."""
    if part.role is Role.ARGUMENT:
        return [part.node]
    if part.role is Role.HANDLER:
        return [each for each in part.node.children if each.kind != "spread_element"]
    if part.node.kind == "pair_pattern":
        return []
    holders = part.node.children if part.node.kind in VARIABLES else [part.node]
    return [each["value"] for each in holders if each.get("value")]
