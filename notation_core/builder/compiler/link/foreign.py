"""What code may do that the analysis cannot read: a package's, or most of Node's own.

It may keep what it is given, read all of it, call the functions in it, and give any of it back.
Unless its traits say otherwise, it may change all of it too.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Accessor,
    Arguments,
    Atom,
    Bound,
    Builtin,
    Call,
    Certainty,
    Effect,
    Foreign,
    Frame,
    Infra,
    Kind,
    Namespace,
    Obj,
    Place,
    Region,
    Settle,
    Task,
    Timing,
    Value,
    Values,
    Wrapped,
    join,
)
from notation_core.builder.compiler.link.known_packages import BLUR, Traits, loads_variables
from notation_core.builder.compiler.parse.syntax import Node

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

_CALLABLE_KINDS = (Kind.FUNCTION, Kind.CLASS)
_READING_TRAPS = ("get", "getOwnPropertyDescriptor", "getPrototypeOf", "has", "ownKeys")


class ForeignCode:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine
        self.packages: dict[str, Region] = {}
        # The functions that are taken for handlers' bodies, by the statement that has them.
        self._bodies: dict[Node, dict[Obj, None]] = {}
        self._names: dict[Region, str] = {}
        self._results: dict[tuple[Place, Traits], Region] = {}

    def package(self, at: Place, name: str, traits: Traits) -> Region:
        if name not in self.packages:
            region = self.packages[name] = self._region(at, traits, None)
            self._names[region] = name
            # It may read variables and globals, when it loads or later.
            looking = Place(region.looks, at.node)
            self.machine.depend(looking, self.machine.ambient)
            if traits.keeps_state or traits.is_loud:
                self.machine.depend(looking, self.machine.variables.whole)
            if traits.keeps_state:
                self.machine.depend(looking, self.machine.globals.whole)
                self.machine.depend(looking, self.machine.files)
        return self.packages[name]

    def blur(self, value: Value) -> Value:
        """Treats an object as if an unknown package had it, and gives what stands for it then."""
        frame = next(iter(self.world.modules.frames.values()))
        region = self.region_at(Place(frame, frame.module.syntax.root), BLUR)
        region.awaited.values[Atom.PRIMITIVE] = None
        self.hand_over(region, (value,))
        return Foreign(region)

    def region_at(self, at: Place, traits: Traits) -> Region:
        if (at, traits) not in self._results:
            self._results[at, traits] = self._region(at, traits, at.frame)
        return self._results[at, traits]

    def _region(self, at: Place, traits: Traits, home: Frame | None) -> Region:
        machine = self.machine
        looks, calls = machine.synthetic_frame(at.frame), machine.synthetic_frame(at.frame)
        region = Region(traits, home, looks, calls, at.node)
        looks.region = calls.region = region
        machine.depend(Place(looks, at.node), region.state)
        return region

    def load(self, at: Place, region: Region, is_bare: bool) -> None:
        """Importing a package runs it."""
        machine = self.machine
        if is_bare:
            machine.link(at, region.looks)
            machine.write(at, machine.ambient, NOTHING, Certainty.GUESSED)
        elif region.traits.keeps_state:
            machine.write(at, machine.hidden, NOTHING, Certainty.GUESSED)

    def proxy(self, call: Call, traits: Traits) -> Foreign:
        region = self.region_at(call.at, traits)
        self.hand_over(region, call.arguments.all)
        self.machine.add(region.awaited, PRIMITIVE)
        self.machine.add(region.traps, call.arguments.at(1))
        return Foreign(region, is_proxy=True)

    def look_at(self, at: Place, value: Foreign, timing: Timing = Timing.NOW) -> None:
        region = value.region
        self.machine.link(at, region.looks, timing)
        if region.traits.is_blur:
            self.machine.link(at, region.calls, timing)  # It may have getters.
        if not value.is_proxy:
            return
        handlers, anything = self.machine.peek(region.traps), (Foreign(region),)
        for name in _READING_TRAPS:
            traps = self.world.members.get(at, handlers, name)
            call = Call(at, handlers, Arguments([anything, PRIMITIVE, anything]))
            self.hand_over(region, self.world.calls.call(traps, call))

    def get(self, at: Place, holder: Foreign, name: str | None) -> Values:
        region = holder.region
        self.look_at(at, holder)
        export = None if holder.export is None else name or ""
        if region.traits.is_blur:
            return (holder,)
        return (Foreign(region, export, name or "", holder.is_proxy),)

    def set(self, at: Place, holder: Foreign, values: Values) -> None:
        machine, region = self.machine, holder.region
        self.hand_over(region, values)
        machine.link(at, region.looks)
        machine.add(region.injected, (Foreign(region),))
        machine.write(at, region.state, NOTHING, Certainty.ALIASED)
        machine.write(at, region.reach, NOTHING, Certainty.ALIASED)
        if holder.is_proxy or region.traits.is_blur:
            machine.link(at, region.calls)
        if region.traits.keeps_state:
            machine.effect(at, Effect.LOUD)

    def wait_for(self, at: Place, region: Region) -> None:
        self.machine.add(region.awaited, PRIMITIVE)
        self.machine.link(at, region.looks)
        self.machine.link(at, region.calls, Timing.LATER)

    def call(self, callee: Foreign, call: Call) -> Values:
        machine, at, traits = self.machine, call.at, callee.region.traits
        if traits.is_loud:
            machine.effect(at, Effect.LOUD)
        is_logging = callee.member in standard.LOGGING and call.is_discarded
        if is_logging and traits.keeps_state:
            machine.link(at, callee.region.looks)
            self.world.members.observe(at, call.arguments.all)
            return NOTHING

        region = self._region_of_result(callee, call)
        given, bodies = self._without_handler_bodies(call)
        receivers = tuple(each for each in call.this if not isinstance(each, Builtin))
        self.hand_over(region, join(given, receivers))
        machine.link(at, region.looks)
        machine.link(at, region.calls, Timing.LATER)
        if not traits.keeps_state:
            machine.add(region.awaited, PRIMITIVE)
        self._change_state(callee, region, call)
        self._change_held(callee, region, call)
        return (Foreign(region), *bodies)

    def _region_of_result(self, callee: Foreign, call: Call) -> Region:
        """A package that keeps no state cannot pass anything from one call to another."""
        own = callee.region
        if own.traits.keeps_state or callee.export is None:
            return own
        region = self.region_at(call.at, own.traits)
        self.machine.link(Place(region.looks, region.node), own.looks)
        self.machine.link(Place(region.calls, region.node), own.calls)
        return region

    def _without_handler_bodies(self, call: Call) -> tuple[Values, Values]:
        """An async function that a package gets on its way to `handle` is the handler's body."""
        given = call.arguments.all
        is_making = self.machine.is_making or call.at.frame.is_making
        statement = _statement_of(call.at) if is_making else None
        if statement is None or self.machine.is_coarse or call.is_awaited or call.is_discarded:
            return given, NOTHING
        others: list[Value] = []
        bodies: list[Value] = []
        for value in given:
            if isinstance(value, Wrapped):
                bodies.append(value)
            elif isinstance(value, Obj) and value.is_async and self._only_wraps(call):
                bodies.append(Wrapped(value))
                self._bodies.setdefault(statement, {})[value] = None
            else:
                others.append(value)
        return tuple(others), tuple(bodies)

    @property
    def handler_bodies(self) -> list[Obj]:
        return [body for bodies in self._bodies.values() for body in bodies]

    def bodies_made_with(self, handler: Place) -> list[Obj]:
        statement = _statement_of(handler)
        return list(self._bodies.get(statement, ())) if statement else self.handler_bodies

    def _only_wraps(self, call: Call) -> bool:
        """False for a method of an object that was there before, such as an app's router."""
        callee = call.at.node.get("function")
        is_on_name = callee is not None and (callee.get("object") or callee).binding is not None
        instances = [
            each for each in call.this if isinstance(each, Foreign) and each.export is None
        ]
        return not (is_on_name and instances)

    def _change_state(self, callee: Foreign, region: Region, call: Call) -> None:
        machine, at, traits = self.machine, call.at, region.traits
        if traits.is_builtin:
            if callee.member not in standard.ONLY_READING:
                machine.write(at, region.state, NOTHING, Certainty.ALIASED)
        elif traits.is_shared or call.is_discarded:
            machine.write(at, callee.region.state, NOTHING, Certainty.GUESSED)
        if traits.keeps_state:
            self._change_process(callee, call)
        elif call.is_discarded and callee.export is not None:
            # Such as `z.config(...)`: it can only be there to set the package up.
            self.hand_over(callee.region, self._functions_in(call))

    def _change_process(self, callee: Foreign, call: Call) -> None:
        """A client, and what is done with one, is taken to set no variable and no global."""
        machine = self.machine
        if loads_variables(self._names.get(callee.region, ""), callee.member):
            machine.write(call.at, machine.ambient, NOTHING, Certainty.GUESSED)
        elif callee.export is not None and callee.member not in standard.CONNECTING:
            if call.is_discarded:
                machine.write(call.at, machine.overrides, NOTHING, Certainty.GUESSED)
            elif not call.is_new:
                machine.write(call.at, machine.hidden, NOTHING, Certainty.GUESSED)

    def _functions_in(self, call: Call) -> Values:
        if call.at.frame.is_synthetic:
            return NOTHING
        return tuple(each for each in call.arguments.all if isinstance(each, Obj) and each.code)

    def _change_held(self, callee: Foreign, region: Region, call: Call) -> None:
        """The callee may also be a built-in method of something that the region gave back."""
        machine, traits = self.machine, region.traits
        is_mutator = callee.export is None and callee.member in standard.MUTATORS
        if traits.changes_arguments or is_mutator:
            machine.write(call.at, region.reach, NOTHING, Certainty.GUESSED)
            machine.add(region.injected, (Foreign(region),))
        elif traits.is_builtin and call.is_discarded:
            # As `randomFillSync(buffer)` does.
            for value in call.arguments.all:
                if isinstance(value, Foreign) and value.region.traits.is_builtin:
                    machine.write(call.at, value.region.state, NOTHING, Certainty.GUESSED)

    def hand_over(self, region: Region, values: Values) -> None:
        for value in values:
            if value is Atom.PRIMITIVE or value in region.held.values:
                continue
            if not isinstance(value, Foreign) or value.region is not region:
                self._start_holding(region, value)

    def _start_holding(self, region: Region, value: Value) -> None:
        region.held.values[value] = None
        self.machine.enqueue(Task(lambda: self._hold(region, value)))

    def _hold(self, region: Region, value: Value) -> None:
        machine, members = self.machine, self.world.members
        looking, calling = Place(region.looks, region.node), Place(region.calls, region.node)
        if isinstance(value, Obj):
            self._hold_object(region, value)
        elif isinstance(value, Foreign):
            other = value.region
            self.look_at(looking, value)
            machine.link(calling, other.calls)
            if other.traits.is_loud and value.export is not None:
                machine.effect(calling, Effect.LOUD)
            other.state.implies[region.reach] = None
            other.reach.implies[region.reach] = None
            machine.add(other.awaited, machine.peek(region.awaited))
        elif isinstance(value, Namespace) or value is Atom.HANDLE or value == Builtin("process"):
            name = "env" if isinstance(value, Builtin) else None
            self.hand_over(region, members.get(looking, (value,), name))
        elif isinstance(value, Accessor):
            self.hand_over(region, (value.function,))
        elif isinstance(value, Wrapped):
            self.hand_over(region, (value.body,))
        elif isinstance(value, (Bound, Builtin, Settle)) or value in (Atom.LAMBDA, Atom.MAKER):
            self._call_back(region, value)
        elif isinstance(value, Infra):
            machine.depend(looking, machine.infra)

    def _hold_object(self, region: Region, held: Obj) -> None:
        machine, looking = self.machine, Place(region.looks, region.node)
        if held.kind is Kind.HANDLER:
            return  # At plan it has no body, and in a function all that is held stays.
        injected = machine.peek(region.injected)
        for cell in (held.computed, held.items):
            cell.implies[region.reach] = None
        machine.add(held.items if held.kind in (Kind.LIST, Kind.MAP) else held.computed, injected)
        machine.add(held.whole, injected)
        self.hand_over(region, machine.read(looking, held.whole))
        parents = machine.peek(held.prototype)
        self.hand_over(region, tuple(each for each in parents if not isinstance(each, Builtin)))
        if held.kind is Kind.GENERATOR:
            self.world.members.items(Place(region.calls, region.node), held)
        if held.kind in _CALLABLE_KINDS and self._may_run_while_loading(region, held):
            self._call_back(region, held)

    def _may_run_while_loading(self, region: Region, function: Obj) -> bool:
        """An async callback, such as a route's, has no time to act unless loading waits for it."""
        if not function.is_async or self.machine.peek(region.awaited):
            return True
        assert function.code
        return function.code.frame.module.writes_outside(function.code.node)

    def _call_back(self, region: Region, function: Value) -> None:
        anything = (Foreign(region),)
        call = Call(Place(region.calls, region.node), anything, Arguments((), anything))
        if isinstance(function, Obj) and function.kind is Kind.CLASS:
            call = replace(call, is_new=True)
        elif isinstance(function, Builtin):
            if function.owner in standard.GLOBALS - {"console", "fetch"}:
                return  # Such as `String` in a schema: it only makes a value.
            call = replace(call, this=NOTHING)
        self.hand_over(region, self.world.calls.call((function,), call))


def _statement_of(place: Place) -> Node | None:
    """The top-level statement or declarator that it runs under, if there is only one."""
    node = place.node if place.frame.is_module else place.frame.root
    while node and node.parent.kind != "program" and node.kind != "variable_declarator":
        node = node.parent
    return node
