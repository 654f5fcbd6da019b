"""Runs the analysis until no cell grows, and records every read, write, call and effect."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from notation_core.builder.compiler.link.heap import (
    PRIMITIVE,
    Accessor,
    Atom,
    Bound,
    Builtin,
    Call,
    Cell,
    Certainty,
    Effect,
    Foreign,
    Frame,
    Kind,
    Method,
    Obj,
    Place,
    Settle,
    Task,
    Timing,
    Value,
    Values,
)
from notation_core.builder.compiler.parse.syntax import Node

# Deeper work waits in the queue, which keeps Python's stack short however the code nests.
MAX_DEPTH = 48
_COARSE_CELL = 3
_SMALL = 8


class OutOfBudget(Exception):
    pass


class Machine:
    def __init__(self, budget: int, overflow: Callable[[Value], Value] | None) -> None:
        """With `overflow` it is coarse, which takes time in proportion to the code.

        A function then has one frame for all of its callers, and a cell holds few objects. Each
        further one goes to `overflow`, which gives a value to stand for it.
        """
        self.budget = budget
        self._overflow = overflow
        self.is_coarse = overflow is not None
        self.depth = 0
        self.effects: dict[Effect, dict[Place, None]] = {effect: {} for effect in Effect}
        # What each call may call, in any frame.
        self.callees: dict[Node, dict[Value, None]] = {}
        # The calls of infra's helpers from whose result `handle` is taken.
        self.like_lambda: set[Node] = set()
        self.frames: list[Frame] = []
        self.is_making = False

        # What the whole process shares.
        self.globals = Obj(Kind.PLAIN, None)
        self.variables = Obj(Kind.PLAIN, None)
        self.variables.computed.values[Atom.PRIMITIVE] = None
        self.variables.whole.values[Atom.PRIMITIVE] = None
        # What the app has put on built-in objects, and on their prototypes, by name.
        self.patches = Obj(Kind.PLAIN, None)
        self.prototypes = Obj(Kind.PLAIN, None)
        self.files = Cell(None)
        # What a package that is there for its effects sets up: variables, globals and polyfills.
        self.ambient = Cell(None)
        # What any other package might set up. Only a name that nothing else explains needs it.
        self.hidden = Cell(None)
        # The same, by a call that is there for its effect. That may change a given variable too.
        self.overrides = Cell(None)
        self.hidden.implies[self.overrides] = None
        self.infra = Cell(None)
        self.thrown = Cell(None)
        self.variables.computed.implies = {self.ambient: None, self.overrides: None}

        self._queue: deque[Task] = deque()
        self._task = Task(lambda: None)

    def patches_of(self, builtin: Builtin) -> Obj:
        return self.prototypes if builtin.on_prototype else self.patches

    def start(self, run: Callable[[], None]) -> None:
        """Runs a new task now, if the stack has room."""
        task = Task(run)
        if self.depth >= MAX_DEPTH:
            self.enqueue(task)
            return
        outer = self._task, self.is_making
        self._task, self.is_making = task, False
        self.depth += 3
        run()
        self.depth -= 3
        self._task, self.is_making = outer

    def enqueue(self, task: Task) -> None:
        if not task.is_queued:
            task.is_queued = True
            self._queue.append(task)

    def settle(self) -> None:
        while self._queue:
            self._task = self._queue.popleft()
            self._task.is_queued = False
            self.is_making = False
            self._task.run()

    def spend(self, steps: int) -> None:
        self.budget -= steps
        if self.budget < 0:
            raise OutOfBudget

    def watch(self, cell: Cell) -> None:
        cell.readers[self._task] = None

    def peek(self, cell: Cell) -> Values:
        """The cell's values, without a read on record."""
        cell.readers[self._task] = None
        self.spend(_cost(len(cell.values)))
        return tuple(cell.values)

    def add(self, cell: Cell, values: Values) -> None:
        """Gives the cell values, without a write on record."""
        before = len(cell.values)
        for value in values:
            is_full = len(cell.values) >= _COARSE_CELL and value not in cell.values
            if self._overflow and is_full and _can_overflow(value):
                value = self._overflow(value)
            cell.values[value] = None
        self.spend(_cost(len(values)))
        if len(cell.values) > before:
            self.wake(cell)

    def wake(self, cell: Cell) -> None:
        for task in cell.readers:
            self.enqueue(task)
        cell.readers = {}  # Each signs up again when it runs.

    def depend(self, at: Place, cell: Cell) -> None:
        """Records a read whose values do not matter to the analysis."""
        at.frame.reads[at.node, cell] = None

    def read(self, at: Place, cell: Cell) -> Values:
        at.frame.reads[at.node, cell] = None
        return self.peek(cell)

    def write(
        self, at: Place, cell: Cell, values: Values = (), certainty: Certainty = Certainty.EXACT
    ) -> None:
        at.frame.writes[at.node, cell] = None
        cell.writes[at] = min(certainty, cell.writes.get(at, certainty))
        self.add(cell, values)

    def store(
        self,
        at: Place,
        target: Obj,
        name: str | None,
        values: Values,
        certainty: Certainty = Certainty.EXACT,
    ) -> None:
        """Writes a member, with no regard for setters. `name` is None if it is computed."""
        if name is None:
            self.write(at, target.computed, values, min(certainty, Certainty.ALIASED))
        else:
            self.write(at, target.slot(name), values, certainty)
            if name not in target.names:
                target.names[name] = None
                self.wake(target.whole)
        self.add(target.whole, values)

    def store_items(
        self, at: Place, target: Obj, values: Values, certainty: Certainty = Certainty.EXACT
    ) -> None:
        self.write(at, target.items, values, certainty)
        self.add(target.whole, values)

    def make(self, at: Place, kind: Kind, items: Values = (), tag: str = "") -> Obj:
        """The object that `at` makes. `tag` tells apart several of one kind."""
        key = at.node, kind.name + tag
        made = at.frame.objects.get(key)
        if made is None:
            made = at.frame.objects[key] = Obj(kind, at.frame, at.node)
            if kind is Kind.DATA:
                items = (made, *PRIMITIVE, *items)
        if items:
            self.add(made.items, items)
            self.add(made.whole, items)
        return made

    def effect(self, at: Place, *effects: Effect) -> None:
        for effect in effects:
            self.effects[effect][at] = None

    def link(self, at: Place, callee: Frame, timing: Timing = Timing.NOW) -> None:
        """Records that running `at` runs `callee`."""
        known = at.frame.calls.get((at.node, callee))
        if known is None:
            callee.callers.append(at)
        if known is not Timing.LATER:
            at.frame.calls[at.node, callee] = timing

    def note_callee(self, call: Call, callee: Value) -> None:
        self.callees.setdefault(call.at.node, {})[callee] = None

    def synthetic_frame(self, near: Frame) -> Frame:
        frame = Frame(near.module, None, None)
        frame.is_synthetic = True
        self.frames.append(frame)
        return frame


def _cost(count: int) -> int:
    """Large sets of values are what makes the analysis slow, and they seldom come alone."""
    return 1 if count <= _SMALL else 4 * count


def _can_overflow(value: Value) -> bool:
    """What leads to a declaration is never let go of."""
    if isinstance(value, Obj):
        return value.kind not in (Kind.DECLARED, Kind.FROM_INFRA, Kind.HANDLER)
    if isinstance(value, Builtin):
        return bool(value.name) or not value.on_prototype
    return isinstance(value, (Accessor, Bound, Foreign, Method, Settle))
