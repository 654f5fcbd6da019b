"""Decides which parts an output holds.

A part that is not optional is live if the part around it is. An optional one is live only if it is
wanted too: because live code names what it declares, or may read what it writes.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple, Union

from notation_core.builder.compiler.link.exposure import Exposure
from notation_core.builder.compiler.link.heap import Cell, Certainty, Frame, Place, Timing, Variable
from notation_core.builder.compiler.link.keys import Key, ModuleKey
from notation_core.builder.compiler.link.parts import Part, Role
from notation_core.builder.compiler.link.trace import END, Events, Trace, is_run
from notation_core.builder.compiler.parse.scopes import Binding


@dataclass
class Marks:
    live: set[Part] = field(default_factory=set)
    needed: set[Key] = field(default_factory=set)

    def copy(self) -> Marks:
        return Marks(set(self.live), set(self.needed))


class Demand(NamedTuple):
    """The code at `place` must run, if it can run by the time that it is queued with."""

    place: Place
    # Whether it writes to something that outlasts its statement, and may do so after that ends.
    outlasts: bool = False
    is_late: bool = False


class _Run(NamedTuple):
    frame: Frame


_Work = Union[Cell, Demand, _Run]


class Marker:
    def __init__(
        self, trace: Trace, optional: Container[Part], cut: Container[Part], at_plan: bool
    ) -> None:
        """A part in `cut` is never live."""
        self.trace, self.optional, self.cut, self.at_plan = trace, optional, cut, at_plan
        self.marks = Marks()
        self.exposure = Exposure(self)
        # The time by which a callback has run, if it runs at all.
        self.horizon = END
        # Cut parts that declare what live code names.
        self.missed: dict[Part, Binding] = {}

        # What was live before any write that is in doubt was followed.
        self.certain: set[Part] = set()

        self._wanted: set[Part] = set()
        self._reopened: set[Part] = set()
        self._ready: list[Part] = []
        self._keys: list[Key] = []
        # Latest time first, so that few things are done twice.
        self._queue: list[tuple[int, int, _Work]] = []
        self._count = 0
        self._done: dict[_Work, int] = {}
        # The top-level statements whose writes may come late, and when those are read.
        self._late: dict[Part, int] = {}
        self._parked: dict[Part, list[Frame]] = {}
        self._doubts: list[tuple[_Work, int]] | None = []

    def run(self) -> None:
        """Follows all that has been asked for, except for writes that are in doubt."""
        while self._keys or self._ready or self._queue or self.exposure.has_work:
            if self._keys:
                self._take_key(self._keys.pop())
            elif self._ready:
                self._take_part(self._ready.pop())
            elif self.exposure.has_work:
                self.exposure.step()
            else:
                negated, _, work = heappop(self._queue)
                self._take(work, -negated)

    def run_with_doubts(self) -> None:
        self.certain = set(self.marks.live)
        doubts, self._doubts = self._doubts or [], None
        for work, time in doubts:
            self._enqueue(work, time)
        self.run()
        while self._late:
            self._want_waits()
            self.run()

    def _want_waits(self) -> None:
        """A write that its statement does not wait for lands during some later `await`."""
        times, soonest, waits = self.trace.times, self.trace.soonest, self.trace.waits
        waiting = {part.statement for part in waits}
        late = {each: until for each, until in self._late.items() if each not in waiting}
        self._late = {}
        for part in waits:
            time = times[part.statement]
            # In a function, a declaration for settings leaves with its own waiting.
            if time > self.horizon or (not self.at_plan and part.role is Role.DECLARATION):
                continue
            if any(soonest(each) <= time <= until for each, until in late.items()):
                self.want(part)

    def need(self, keys: Iterable[Key]) -> None:
        self._keys += keys

    def need_cell(self, cell: Cell, time: int) -> None:
        # Nothing is kept in a function for what an unknown package might do to the process.
        machine = self.trace.machine
        if self.at_plan or cell not in (machine.hidden, machine.overrides):
            self._enqueue(cell, time)

    def demand(self, place: Place, time: int) -> None:
        self._enqueue(Demand(place), time)

    def run_frame(self, frame: Frame, time: int) -> None:
        region = frame.region
        # Such a region holds what any statement has given it, which this one may never touch.
        is_guess = (
            region and region.traits.is_shared and (frame is region.calls or not self.at_plan)
        )
        if is_guess and self._doubts is not None:
            self._doubts.append((_Run(frame), time))
        else:
            self._enqueue(_Run(frame), time)

    def has_run(self, place: Place) -> bool:
        part = self.trace.part_of(place)
        return _Run(place.frame) in self._done and (part is None or part in self.marks.live)

    @property
    def frames(self) -> list[Frame]:
        return [work.frame for work in self._done if isinstance(work, _Run)]

    def want(self, part: Part) -> None:
        """Wants the part, and what holds it as far out as its function."""
        current: Part | None = part
        while current and current not in self._wanted:
            self._wanted.add(current)
            if current.parent in self.marks.live:
                self._ready.append(current)
            if current.role is Role.MODULE and self.at_plan:
                self._keys.append(ModuleKey(self.trace.source_of(current).path))
            current = None if current.role is Role.BODY else current.parent

    def want_whole(self, part: Part) -> None:
        """For code that may be run in ways that the analysis has not seen."""
        pending = [part]
        while pending:
            part = pending.pop()
            if part in self._reopened or (part in self.cut and part.is_certain):
                continue
            self._reopened.add(part)
            self._wanted.add(part)
            if part.parent in self.marks.live:
                self._ready.append(part)
            pending += part.children

    def _enqueue(self, work: _Work, time: int) -> None:
        if self._done.get(work, -1) < time:
            self._count += 1
            heappush(self._queue, (-time, self._count, work))

    def _take_key(self, key: Key) -> None:
        if key in self.marks.needed:
            return
        self.marks.needed.add(key)
        if isinstance(key, Binding):
            for part in self.trace.declarations.get(key, ()):
                if part.statement in self.cut:
                    self.missed[part.statement] = key
                self.want(part)
        elif isinstance(key, ModuleKey) and key.path in self.trace.outlines:
            outline = self.trace.outlines[key.path]
            self._ready.append(outline.parts[0])
            self.run_frame(self.trace.world.modules.frames[key.path], END)
            if not self.at_plan:
                edges = outline.source.plain_edges
                self._keys += [ModuleKey(path) for request, path in edges if request.is_static]

    def _take_part(self, part: Part) -> None:
        if part in self.marks.live or (part in self.cut and part not in self._reopened):
            return
        self.marks.live.add(part)
        for use in part.uses:
            # A use that is rewritten needs nothing of the way by which its name came.
            if self.at_plan or not use.rewrite:
                self._keys += use.needs
        if part.node.kind == "try_statement" and part.role is Role.CONTAINER:
            self._want_what_may_throw(part)
        for child in part.children:
            if child in self._wanted or child not in self.optional:
                self._ready.append(child)
        for frame in self._parked.pop(part, ()):
            self._execute(frame, part, self.trace.events(frame)[part])

    def _want_what_may_throw(self, attempt: Part) -> None:
        """What a `catch` does depends on every statement that is tried."""
        pending = [part for part in attempt.members if part.node.field == "body"][:1]
        while pending:
            part = pending.pop()
            if part.role not in (Role.BODY, Role.HANDLER) and part not in self.cut:
                self.want(part)
                pending += part.children

    def _take(self, work: _Work, time: int) -> None:
        if self._done.get(work, -1) >= time:
            return
        is_first = work not in self._done
        self._done[work] = time
        if isinstance(work, Cell):
            self._take_cell(work, time)
        elif isinstance(work, Demand):
            self._take_demand(work, time)
        else:
            self._take_frame(work.frame, is_first)

    def _take_cell(self, cell: Cell, time: int) -> None:
        for implied in cell.implies:
            self.need_cell(implied, time)
        for place, certainty in cell.writes.items():
            if isinstance(cell, Variable) and cell.home is place.frame and place.frame.callee:
                # Whoever can read it has made the call already, so no other caller is needed.
                part = self.trace.part_of(place)
                if part and not self.is_cut(part):
                    self.want(part)
                continue
            outlasts = cell.home is None or cell.home.root is not place.frame.root
            demand = Demand(place, outlasts)
            if self._doubts is not None and self._is_in_doubt(cell, place, certainty):
                self._doubts.append((demand, time))
            else:
                self._enqueue(demand, time)

    def _is_in_doubt(self, cell: Cell, place: Place, certainty: Certainty) -> bool:
        if not self.at_plan:
            return certainty is Certainty.GUESSED and cell is not self.trace.machine.ambient
        if certainty is Certainty.ALIASED:
            # Written where the reader can see it, an update is meant. A file is another matter.
            return cell is self.trace.machine.files or not place.frame.is_module
        return certainty is Certainty.GUESSED

    def _take_demand(self, demand: Demand, time: int) -> None:
        trace, frame = self.trace, demand.place.frame
        part = trace.part_of(demand.place)
        if part and part.role is Role.GRANT and part.node is demand.place.node:
            part = part.parent  # It is the grant's value that is passed on, as an argument.
        if part and self.is_cut(part):
            return
        if frame.is_module and frame.module.path in trace.unit.timed:
            assert part
            if trace.soonest(part.statement) <= time:
                self.want(part)
                if demand.is_late:
                    self._late[part.statement] = max(time, self._late.get(part.statement, 0))
            return
        # A module that only a handler imports has no time, and counts only in a function.
        if trace.earliest.get(frame, END + self.at_plan) > time:
            return
        if part:
            self.want(part)
        for caller in frame.callers:
            if self.at_plan or is_run(caller, frame):
                is_deferred = caller.frame.calls[caller.node, frame] is Timing.LATER
                is_late = demand.is_late or (demand.outlasts and is_deferred)
                self._enqueue(Demand(caller, demand.outlasts, is_late), time)

    def is_cut(self, part: Part) -> bool:
        current: Part | None = part
        while current and current not in self._wanted and current not in self.marks.live:
            if current in self.cut:
                return True
            current = current.parent
        return current in self.cut and current not in self._reopened

    def _take_frame(self, frame: Frame, is_first: bool) -> None:
        if frame.callee:
            self.want(self.trace.outlines[frame.module.path].bodies[frame.function])
        if frame.region and not self.at_plan:
            self.exposure.add_cell(frame.region.held)
        for part, events in self.trace.events(frame).items():
            if part is None or part in self.marks.live:
                self._execute(frame, part, events)
            elif is_first:
                self._parked.setdefault(part, []).append(frame)

    def _execute(self, frame: Frame, part: Part | None, events: Events) -> None:
        time = self._done[_Run(frame)]
        if part and frame.is_module:
            time = self.trace.times[part.statement]
        for cell in events.reads:
            self.need_cell(cell, time)
        for callee, timing in events.calls:
            if timing is Timing.LATER:
                self.run_frame(callee, max(time, self.horizon))
            elif timing is Timing.NOW or self.at_plan:
                self.run_frame(callee, time)
