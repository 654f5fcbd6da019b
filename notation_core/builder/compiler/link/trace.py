"""Joins the analysis to the outlines: which part does each read, write and call, and when."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from notation_core.builder.compiler.link.facts import Findings
from notation_core.builder.compiler.link.heap import Cell, Effect, Frame, Place, Timing
from notation_core.builder.compiler.link.parts import Outline, Part, Role
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.scopes import Binding

# A time is the number of a top-level statement, counted through all modules as they load.
END = 1 << 60


@dataclass
class Events:
    reads: list[Cell] = field(default_factory=list)
    calls: list[tuple[Frame, Timing]] = field(default_factory=list)


class Trace:
    def __init__(self, findings: Findings, outlines: Mapping[str, Outline]) -> None:
        self.findings, self.outlines = findings, outlines
        self.world, self.machine = findings.world, findings.world.machine
        self.unit = findings.world.unit
        self._parts: dict[Place, Part | None] = {}
        self._events: dict[Frame, dict[Part | None, Events]] = {}
        self.times: dict[Part, int] = {}
        self._sources: dict[Part, Source] = {}
        self.declarations: dict[Binding, list[Part]] = {}
        for path, outline in outlines.items():
            module = outline.parts[0]
            # A module's imports run before its statements, wherever they are written.
            statements = sorted(module.children, key=lambda part: part.role is not Role.IMPORT)
            for statement in (module, *statements):
                self.times[statement] = len(self.times) if path in self.unit.timed else END
                self._sources[statement] = outline.source
            for part in outline.parts:
                for binding in part.bindings:
                    self.declarations.setdefault(binding, []).append(part)

    def source_of(self, part: Part) -> Source:
        return self._sources[part.statement]

    def part_of(self, place: Place) -> Part | None:
        """None for code that is not the app's."""
        if place not in self._parts:
            frame, node = place
            outline = self.outlines[frame.module.path]
            self._parts[place] = (
                None if frame.is_synthetic else outline.part_of(node, frame.function)
            )
        return self._parts[place]

    def events(self, frame: Frame) -> dict[Part | None, Events]:
        if frame not in self._events:
            found: dict[Part | None, Events] = {}
            for node, cell in frame.reads:
                found.setdefault(self.part_of(Place(frame, node)), Events()).reads.append(cell)
            for (node, callee), timing in frame.calls.items():
                events = found.setdefault(self.part_of(Place(frame, node)), Events())
                events.calls.append((callee, timing))
            self._events[frame] = found
        return self._events[frame]

    def soonest(self, statement: Part) -> int:
        """Its own time, or that of an earlier `await` during which Node may run its module."""
        path = self.source_of(statement).path
        return min(self.times[statement], self._overtakes_at.get(path, END))

    @cached_property
    def _overtakes_at(self) -> dict[str, int]:
        first_waits: dict[str, int] = {}
        for part in sorted(self.waits, key=lambda each: self.times[each.statement]):
            path = self.source_of(part).path
            first_waits.setdefault(path, self.times[part.statement])
        found: dict[str, int] = {}
        for slow, time in first_waits.items():
            for path in self.unit.timed - self.unit.with_importers([slow]):
                found.setdefault(path, time)
        return found

    @cached_property
    def earliest(self) -> dict[Frame, int]:
        """For each frame that may run while the unit loads, the first time at which it may."""
        found: dict[Frame, int] = {}
        starts: list[tuple[int, Frame]] = []
        for path, frame in self.world.modules.frames.items():
            if path not in self.unit.timed:
                continue
            found[frame] = 0
            for node, callee in frame.calls:
                part = self.part_of(Place(frame, node))
                assert part
                starts.append((self.soonest(part.statement), callee))
        for time, first in sorted(starts, key=lambda start: start[0]):
            pending = [first]
            while pending:
                frame = pending.pop()
                if frame not in found:
                    found[frame] = time
                    pending += [callee for _, callee in frame.calls]
        return found

    @cached_property
    def waits(self) -> list[Part]:
        """The parts of top-level code that wait."""
        places = (each for each in self.machine.effects[Effect.AWAITS] if each.frame.is_module)
        return [part for part in map(self.part_of, places) if part]

    @cached_property
    def calling(self) -> set[Part]:
        """The top-level parts that run more of the app's code, whether or not they show a call."""
        found: set[Part] = set()
        for frame in self.world.modules.frames.values():
            for node, _ in frame.calls:
                part = self.part_of(Place(frame, node))
                while part and part not in found:
                    found.add(part)
                    part = part.parent
        return found

    def having(
        self, effect: Effect, stop: Container[Part] = (), at_plan: bool = False
    ) -> set[Part]:
        """The parts whose running may have that effect, other than through a part in `stop`."""
        return self.leading_to(self.machine.effects[effect], stop, at_plan)

    def leading_to(
        self, places: Iterable[Place], stop: Container[Part], at_plan: bool
    ) -> set[Part]:
        found: set[Part] = set()
        seen: set[tuple[Frame, Part | None]] = set()
        pending = list(places)
        while pending:
            place = pending.pop()
            frame, part = place.frame, self.part_of(place)
            if at_plan and frame not in self.findings.loading:
                continue
            while part and (frame, part) not in seen and part not in stop:
                seen.add((frame, part))
                found.add(part)
                part = None if part.role is Role.BODY else part.parent
            if part is None and (frame, None) not in seen:
                seen.add((frame, None))
                pending += [each for each in frame.callers if at_plan or is_run(each, frame)]
        return found


def is_run(caller: Place, callee: Frame) -> bool:
    """Whether a function makes that call too, and not only the plan."""
    return caller.frame.calls[caller.node, callee] is not Timing.AT_PLAN
