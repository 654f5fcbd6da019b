"""What calling a value does."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Arguments,
    Atom,
    Bound,
    Builtin,
    Call,
    Cell,
    Effect,
    Foreign,
    Frame,
    Infra,
    Kind,
    Method,
    Obj,
    Place,
    Settle,
    Timing,
    Value,
    Values,
    Wrapped,
    join,
)
from notation_core.builder.compiler.link.known_packages import PURE
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.builder.compiler.provider import AWS

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World


class _Context(NamedTuple):
    """Calls that agree in these share a frame, so a helper's callers do not blur together."""

    function: Obj
    root: Node | None = None
    site: Node | None = None
    is_making: bool = False


class Calls:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine
        self._frames: dict[_Context, Frame] = {}
        self.entered: set[Node] = set()
        self._bound: dict[Place, Bound] = {}
        # The calls in progress of values that only lead to others, which may form a cycle.
        self._forwarding: set[tuple[Value, Place]] = set()

    def call(self, callees: Values, call: Call) -> Values:
        return join(*[self._call_one(callee, call) for callee in callees])

    def _call_one(self, callee: Value, call: Call) -> Values:
        self.machine.note_callee(call, callee)
        self.machine.spend(1)
        if isinstance(callee, Obj) and callee.kind is Kind.FUNCTION and not call.is_new:
            return self.enter(callee, call)
        if (callee, call.at) in self._forwarding:
            return NOTHING
        self._forwarding.add((callee, call.at))
        self.machine.depth += 2
        result = self._call_other(callee, call)
        self.machine.depth -= 2
        self._forwarding.discard((callee, call.at))
        return result

    def _call_other(self, callee: Value, call: Call) -> Values:
        world, machine, at = self.world, self.machine, call.at
        if isinstance(callee, Obj):
            return self._call_object(callee, call)
        if isinstance(callee, Method):
            return world.methods.call(callee.name, call)
        if isinstance(callee, Builtin):
            return world.builtins.call(callee, call)
        if isinstance(callee, Foreign):
            return world.foreign.call(callee, call)
        if isinstance(callee, Infra):
            return self._call_infra(callee, call)
        if isinstance(callee, Bound):
            return self._call_bound(callee, call)
        if isinstance(callee, Wrapped):
            return self._call_wrapped(callee, call)
        if isinstance(callee, Settle):
            machine.store_items(at, callee.promise, call.arguments.at(0))
            return NOTHING
        if callee is Atom.LAMBDA:
            return self._declare(call)
        if callee is Atom.MAKER:
            return (self.make_handler(at, call.arguments.at(0)),)
        return self._call_unknown(call)

    def _call_object(self, callee: Obj, call: Call) -> Values:
        if callee.kind in (Kind.FUNCTION, Kind.CLASS):
            return self.world.classes.construct(callee, call)
        if callee.kind is Kind.HANDLER:
            return self.call(self.machine.read(call.at, callee.items), call)
        if callee.kind is Kind.FROM_INFRA:
            return self._call_infra(Infra(), call)
        return NOTHING

    def _call_unknown(self, call: Call) -> Values:
        """A method that is not known to be standard, so a package may have added it."""
        self.machine.depend(call.at, self.machine.ambient)
        return self.world.builtins.call_opaquely(call, PURE)

    def enter(self, function: Obj, call: Call) -> Values:
        """Runs the app's own function."""
        machine, at = self.machine, call.at
        frame, is_first_call = self._frame_for(function, at)
        self._pass_arguments(frame, call)
        if not function.is_arrow:
            machine.add(frame.this, call.this)
        sloppy = self.world.unit.sources[frame.module.path].sloppiness.functions
        if not call.this and frame.function in sloppy:
            machine.add(frame.this, (machine.globals,))
        is_generator = frame.function is not None and "*" in frame.function.words
        is_late = call.is_deferred or is_generator or (function.is_async and not call.is_awaited)
        machine.link(at, frame, Timing.LATER if is_late else Timing.NOW)
        if is_first_call:
            machine.start(lambda: self.world.statements.run_function(frame))
        return machine.peek(frame.result)

    def _frame_for(self, function: Obj, at: Place) -> tuple[Frame, bool]:
        caller = at.frame
        root = at.node if caller.is_module else caller.root
        is_making = self.machine.is_making or caller.is_making
        if self.machine.is_coarse:
            context = _Context(function)
        else:
            context = _Context(function, root, at.node, is_making)
        if context in self._frames:
            return self._frames[context], False
        assert function.code
        outer = function.code.frame
        frame = self._frames[context] = Frame(outer.module, function.code.node, outer)
        frame.callee, frame.root, frame.is_making = function, context.root, context.is_making
        frame.origin = caller.origin if context.root else None
        self.machine.frames.append(frame)
        self.entered.add(function.code.node)
        self.machine.spend(10)
        return frame, True

    def _pass_arguments(self, frame: Frame, call: Call) -> None:
        machine, given = self.machine, call.arguments
        while len(frame.arguments) < len(given.listed):
            frame.arguments.append(Cell(frame))
            machine.wake(frame.rest)
        for position, values in enumerate(given.listed):
            if position < len(given.nodes):
                # The expression is needed only if this write is.
                at = Place(call.at.frame, given.nodes[position])
                machine.write(at, frame.arguments[position], values)
            else:
                machine.add(frame.arguments[position], values)
        machine.add(frame.rest, given.rest)

    def bind(self, targets: Values, call: Call) -> Values:
        machine, home, given = self.machine, call.at.frame, call.arguments.after(1)
        if call.at not in self._bound:
            listed = [Cell(home) for _ in given.listed]
            self._bound[call.at] = Bound(Cell(home), Cell(home), listed, Cell(home))
        bound = self._bound[call.at]
        machine.add(bound.target, targets)
        machine.add(bound.this, call.arguments.at(0))
        for position, cell in enumerate(bound.arguments):
            machine.add(cell, given.at(position))
        machine.add(bound.rest, given.after(len(bound.arguments)).all)
        return (bound,)

    def _call_bound(self, bound: Bound, call: Call) -> Values:
        machine, given = self.machine, call.arguments
        listed = [machine.peek(cell) for cell in bound.arguments]
        if rest := machine.peek(bound.rest):
            arguments = Arguments(listed, join(rest, given.all))
        else:
            arguments = Arguments([*listed, *given.listed], given.rest)
        inner = replace(call, this=machine.peek(bound.this), arguments=arguments)
        return self.call(machine.peek(bound.target), inner)

    def _call_wrapped(self, wrapped: Wrapped, call: Call) -> Values:
        if wrapped in call.this:
            return (wrapped,)  # A method of the middleware, such as `use`.
        return self.call(
            (wrapped.body,), replace(call, arguments=Arguments((), call.arguments.all))
        )

    def _declare(self, call: Call) -> Values:
        self.machine.effect(call.at, Effect.DECLARES)
        self.world.members.observe(call.at, call.arguments.all, Timing.AT_PLAN)
        declared = self.machine.make(call.at, Kind.DECLARED)
        self.machine.store(call.at, declared, "handle", (Atom.HANDLE,))
        return (declared,)

    def make_handler(self, at: Place, bodies: Values) -> Obj:
        self.machine.effect(at, Effect.DECLARES)
        handler = self.machine.make(at, Kind.HANDLER)
        # The write is the arguments' own, so they are needed only if the handler's body is.
        self.machine.store_items(
            Place(at.frame, at.node.get("arguments") or at.node), handler, bodies
        )
        return handler

    def _call_infra(self, callee: Infra, call: Call) -> Values:
        machine, at, given = self.machine, call.at, call.arguments.all
        if callee.member in standard.DATA_METHODS:
            return self._call_method_of_infra(callee.member, call)
        machine.effect(at, Effect.CALLS_INFRA)
        self.world.members.observe(at, given, Timing.AT_PLAN)
        if callee.member in AWS.grant_methods:
            return PRIMITIVE
        machine.effect(at, Effect.DECLARES)
        region = self.world.foreign.region_at(at, PURE)
        self.world.foreign.hand_over(region, given)
        machine.link(at, region.calls, Timing.AT_PLAN)
        machine.add(region.awaited, PRIMITIVE)
        return (machine.make(at, Kind.FROM_INFRA),)

    def _call_method_of_infra(self, name: str, call: Call) -> Values:
        """Such as `queue.url.split("/")` or `queues.map(...)`, which are ordinary code."""
        machine, at = self.machine, call.at
        if name in standard.ADDING | standard.REMOVING:
            machine.write(at, machine.infra)
        view = machine.make(at, Kind.DATA, (Infra(),), "infra")
        return self.world.methods.call(name, replace(call, this=(view,)))
