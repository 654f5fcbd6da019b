"""What of a unit runs at plan: its declaring calls, and all that may change what they read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from notation_core.compiler.link.heap import Cell, Certainty, Code, Effect, Frame, Place, Timing
from notation_core.compiler.link.keys import ExportKey, ModuleKey
from notation_core.compiler.link.linked import Link
from notation_core.compiler.link.marking import Marker
from notation_core.compiler.link.parts import Part, Role
from notation_core.compiler.link.trace import END
from notation_core.compiler.parse.access import parameters_of
from notation_core.compiler.parse.directives import Directive
from notation_core.compiler.parse.syntax import FUNCTIONS
from notation_core.diagnostics import Diagnostic


class PlanSlice:
    def __init__(self, link: Link) -> None:
        self.link, self.trace, self.machine = link, link.trace, link.machine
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
        path = self.trace.outline_of[part.statement].source.path
        if part.owner and path in self.link.unit.shared:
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
        for place in self.machine.effects[Effect.DECLARES]:
            marker.demand(place, END)
        for path, exports in link.declared_exports.items():
            for name, binding in exports.items():
                marker.need([ModuleKey(path), ExportKey(path, name), binding])
                marker.need_cell(link.world.modules.frames[path].variable(binding), END)
        for part, said in link.directed.items():
            if said is not Directive.FUNCTION_ONLY and self.trace.times[part] < END:
                frame = link.world.modules.frames[self.trace.outline_of[part].source.path]
                marker.want(part)
                marker.want_whole(part)
                marker.exposure.time = self.trace.times[part]
                marker.exposure.add(Code(part.node, frame))
                marker.run()

    @cached_property
    def trials(self) -> set[Part]:
        """The statements that run only because they may matter. They must not reach outside."""
        doubtful = self.marks.live - self.certain.live
        return {
            part for part in doubtful if part is part.statement and part.role is not Role.MODULE
        }

    @cached_property
    def writes(self) -> list[tuple[Place, Cell]]:
        places = ((Place(f, node), cell) for f in self._marker.frames for node, cell in f.writes)
        return [(place, cell) for place, cell in places if self._marker.has_run(place)]

    @cached_property
    def changes_process(self) -> bool:
        """Whether it may leave a mark on variables, globals or packages for other units to see."""
        for place, cell in self.writes:
            if cell.home is None and cell.writes[place] is not Certainty.GUESSED:
                return True
            if cell is self.machine.ambient:
                return True
        return any(not part.is_pure and not _are_pure(part.members) for part in self.trials)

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
        for part, binding in self._marker.missed.items():
            yield Diagnostic(
                f"settings need {binding.name}, but this statement is marked to run only in the function",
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


def _are_pure(parts: list[Part]) -> bool:
    return bool(parts) and all(part.is_pure for part in parts)


def _is_own(home: Frame, writer: Frame) -> bool:
    return home is writer or (home.origin is not None and home.origin is writer.origin)
