"""What of a unit runs at plan: its declaring calls, and all that may change what they read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from notation_core.builder.compiler.link.heap import Cell, Code, Effect, Frame, Place, Timing
from notation_core.builder.compiler.link.keys import ExportKey, ModuleKey
from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.marking import Marker
from notation_core.builder.compiler.link.overlap import find_waits, race_errors
from notation_core.builder.compiler.link.parts import Part, Role
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.trace import END
from notation_core.builder.compiler.parse.access import parameters_of
from notation_core.builder.compiler.parse.directives import Directive
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.syntax import FUNCTIONS
from notation_core.builder.compiler.parse.updates import is_pure
from notation_core.shared.diagnostics import Diagnostic


class PlanSlice:
    def __init__(self, link: Link) -> None:
        self.link, self.trace, self.machine = link, link.trace, link.machine
        self.waits = find_waits(link)
        cut = {part for part, said in link.directed.items() if said is Directive.FUNCTION_ONLY}
        optional = set(filter(self._is_optional, link.parts))
        marker = self._marker = Marker(self.trace, optional, cut, at_plan=True)
        marker.horizon = self._last_declaration()
        self._ask_for_roots()
        marker.run()
        # What the settings are known to need, before anything that only may affect them.
        self.certain = marker.marks.copy()
        marker.run_with_doubts()
        self.marks = marker.marks

    def _is_optional(self, part: Part) -> bool:
        path = self.trace.source_of(part).path
        if part.owner and path in self.link.unit.infra.shared:
            return False  # Infra imports this module too, so its functions may be there whole.
        if part.role is Role.BODY:
            return can_stub(part)
        if part.role in (Role.GRANT, Role.JUMP, Role.MODULE, Role.SETTINGS):
            return False
        if part.role is Role.FIXED:
            return part is part.statement and part.node.kind == "throw_statement"
        return part is part.statement or not part.escapes

    def _last_declaration(self) -> int:
        """Nothing that happens after this time can change a setting."""
        frames = self.link.findings.declaring
        for frame in frames:
            if any(each.frame.calls[each.node, frame] is Timing.LATER for each in frame.callers):
                return END
        return max((self.trace.times[part.statement] for part in self.link.declaring), default=0)

    def _ask_for_roots(self) -> None:
        link, marker = self.link, self._marker
        marker.need(map(ModuleKey, link.unit.roots))
        marker.need(ModuleKey(wait.path) for wait in self.waits if wait.shares_state)
        for place in self.machine.effects[Effect.DECLARES]:
            marker.demand(place, END)
        for path, exports in link.declared_exports.items():
            for name, binding in exports.items():
                marker.need([ModuleKey(path), ExportKey(path, name), binding])
                marker.need_cell(link.world.modules.frames[path].variable(binding), END)
        for part, said in link.directed.items():
            if said is not Directive.FUNCTION_ONLY and self.trace.times[part] < END:
                frame = link.world.modules.frames[self.trace.source_of(part).path]
                marker.want(part)
                marker.want_whole(part)
                marker.exposure.time = self.trace.times[part]
                marker.exposure.add(Code(part.node, frame))
                marker.run()

    @cached_property
    def trials(self) -> list[Part]:
        """The outermost parts that run only because they may matter."""
        doubtful = {p for p in self.marks.live - self.certain.live if p.role is not Role.MODULE}
        outermost = [p for p in self.link.parts if p in doubtful and p.parent not in doubtful]
        return [part for part in outermost if not self._is_idle(part)]

    @cached_property
    def tried_imports(self) -> dict[Request, Source]:
        found = {}
        for part in self.trials:
            source = self.trace.source_of(part)
            if request := source.module.interface.statements.get(part.node):
                found[request] = source
        return found

    def _is_idle(self, part: Part) -> bool:
        if part.role is Role.BODY:
            return True  # It is the call that is tried.
        return (
            part.role is not Role.IMPORT and is_pure(part.node) and part not in self.trace.calling
        )

    @cached_property
    def writes(self) -> list[tuple[Place, Cell]]:
        places = ((Place(f, node), cell) for f in self._marker.frames for node, cell in f.writes)
        return [(place, cell) for place, cell in places if self._marker.has_run(place)]

    @cached_property
    def changes_process(self) -> bool:
        """Whether it may leave a mark on variables, globals or packages for other units to see."""
        shared = {cell for _, cell in self.writes if cell.home is None}
        # Importing a package writes to this one, and is not enough by itself.
        shared.discard(self.machine.hidden)
        return bool(shared or self.trials)

    @cached_property
    def changed_by_others(self) -> set[str]:
        """The modules whose state is changed by more than their own loading."""
        found = set()
        for place, cell in self.writes:
            home = cell.home
            if home and not home.is_synthetic and not _is_own(home, place.frame):
                found.add((home.origin or home.module).path)
        return found

    def problems(self) -> Iterator[Diagnostic]:
        link = self.link
        yield from race_errors(link, self.waits)
        for part, binding in self._marker.missed.items():
            yield Diagnostic(
                f"settings need {binding.name}, but this is marked to run only in the function",
                link.site_of(part),
                "remove the comment above it",
            )
        for part, said in link.directed.items():
            if said is Directive.FUNCTION_ONLY and part in link.declaring:
                message = "this statement declares something, so it must run at plan"
                yield Diagnostic(message, link.site_of(part), "remove the comment above it")
        for place in self.machine.infra.writes:
            if self._marker.has_run(place) and not place.frame.is_synthetic:
                yield Diagnostic(
                    "runtime code cannot change infra",
                    place.frame.module.site(place.node.start),
                    "copy the value to a variable, and change that",
                )


def can_stub(body: Part) -> bool:
    """A parameter's decorator runs when its class is defined."""
    function = body.node
    parameters = parameters_of(function) if function.kind in FUNCTIONS else []
    return all(parameter.get("decorator") is None for parameter in parameters)


def _is_own(home: Frame, writer: Frame) -> bool:
    return home is writer or (home.origin is not None and home.origin is writer.origin)
