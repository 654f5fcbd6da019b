"""Reading and writing members, and the calls that JavaScript makes unasked, such as of getters."""

from __future__ import annotations

from collections.abc import Container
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
    Method,
    Namespace,
    Obj,
    Place,
    Settle,
    Timing,
    Value,
    Values,
    Wrapped,
    join,
)
from notation_core.builder.compiler.provider import AWS

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

COLLECTIONS = frozenset({Kind.LIST, Kind.MAP, Kind.DATA, Kind.GENERATOR})
_ANY_METHOD = (Builtin("Array", "", on_prototype=True),)
_CONVERSIONS = ("@@toPrimitive", "toString", "valueOf")
_WHEN_OBSERVED = (*_CONVERSIONS, "toJSON", "@@iterator")


class Members:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine
        self._observers: dict[Obj, Frame] = {}

    def get(self, at: Place, holders: Values, name: str | None) -> Values:
        """`name` is None if it is computed."""
        holders = self.having(at, holders, name)
        return join(*[self.get_from(at, holder, name, holder) for holder in holders])

    def having(self, at: Place, holders: Values, name: str | None) -> Values:
        """Leaves out the strings and numbers, if they lack that member and others may have it."""
        if name is None or standard.is_primitive_member(name) or Atom.PRIMITIVE not in holders:
            return holders
        self.machine.watch(self.machine.prototypes.whole)
        if holders == PRIMITIVE or self.machine.prototypes.whole.values:
            self.machine.depend(at, self.machine.ambient)
            return holders
        return tuple(each for each in holders if each is not Atom.PRIMITIVE)

    def method(self, at: Place, holder: Value, name: str | None) -> Values:
        """What is called as a member of `holder`."""
        found = self.get_from(at, holder, name, holder)
        if not isinstance(holder, Obj) or holder.kind not in COLLECTIONS:
            return found
        if name is None:
            # It is one of the items, or else any built-in method.
            return found if any(map(_is_function, found)) else join(found, _ANY_METHOD)
        if name in standard.methods_of(holder.kind):
            return tuple(
                each for each in found if each is not holder and each is not Atom.PRIMITIVE
            )
        return found or PRIMITIVE

    def list_keys(self, at: Place, holders: Values) -> None:
        """As `in` and `Object.keys` do: they see which members there are, and run no getter."""
        lineage = list(holders)
        for holder in lineage:
            if isinstance(holder, Obj):
                self.machine.depend(at, holder.whole)
                parents = self.machine.peek(holder.prototype)
                lineage += [each for each in parents if each not in lineage]
            else:
                self.get_from(at, holder, None, holder)

    def get_from(self, at: Place, holder: Value, name: str | None, receiver: Value) -> Values:
        machine = self.machine
        if isinstance(holder, Obj):
            return self._get_from_object(at, holder, name, receiver)
        if isinstance(holder, Foreign):
            return self.world.foreign.get(at, holder, name)
        if isinstance(holder, Builtin):
            return self.world.builtins.get(at, holder, name)
        if isinstance(holder, Namespace):
            return self.world.modules.member(at, holder.path, name)
        if isinstance(holder, Infra):
            machine.depend(at, machine.infra)
            return (
                (Atom.LAMBDA,)
                if holder.has_lambda and name == AWS.function_factory
                else (Infra(name or ""),)
            )
        if isinstance(holder, Wrapped):
            return (holder,)
        if holder is Atom.HANDLE:
            return (Atom.MAKER,)
        known = standard.STRING_METHODS if holder is Atom.PRIMITIVE else standard.FUNCTION_METHODS
        own = (Method(name),) if name and name in known else PRIMITIVE
        return join(own, self._patched(at, name, receiver))

    def _get_from_object(self, at: Place, start: Obj, name: str | None, receiver: Value) -> Values:
        machine = self.machine
        if start.kind in (Kind.DECLARED, Kind.FROM_INFRA):
            return self._get_from_declared(at, start, name)
        if start.kind is Kind.HANDLER:
            return self.get(at, machine.read(at, start.items), name)
        if name == "__proto__":
            return machine.read(at, start.prototype)
        found: list[Values] = []
        lineage = [start]
        for holder in lineage:
            found.append(self.resolved(at, self.own(at, holder, name), receiver))
            if name in holder.fixed:
                continue
            parents = machine.peek(holder.prototype)
            for parent in parents:
                if not isinstance(parent, Obj):
                    machine.depend(at, start.items)
                    found.append(self.get_from(at, parent, name, receiver))
                elif parent not in lineage:
                    lineage.append(parent)
            if not parents and name is not None:
                found.append(self._inherent(at, holder, name, receiver))
        return join(*found)

    def own(self, at: Place, holder: Obj, name: str | None) -> Values:
        """What the object itself has under `name`, with its accessors as they are."""
        machine = self.machine
        if name is None:
            return machine.read(at, holder.whole)
        if holder.kind is Kind.FUNCTION and name == "prototype":
            self.world.classes.prototype_of(holder)
        if holder is machine.globals and name in standard.GLOBALS:
            # What takes a standard global's place under a computed name is taken to act like it.
            machine.depend(at, holder.computed)
            return join(machine.read(at, holder.slot(name)), (Builtin(name),))
        found = join(machine.read(at, holder.slot(name)), machine.read(at, holder.computed))
        if holder is machine.variables or holder is machine.globals:
            return join(found, self.world.builtins.unexplained(at, holder, name))
        if holder.kind is Kind.DATA or (holder.kind in COLLECTIONS and name.isdigit()):
            return join(found, machine.read(at, holder.items))
        return found

    def _inherent(self, at: Place, holder: Obj, name: str, receiver: Value) -> Values:
        """What the object has from a built-in prototype."""
        if name in standard.methods_of(holder.kind):
            found: Values = (Method(name),)
        elif name in ("length", "size", "name"):
            self.machine.depend(at, holder.items)
            found = PRIMITIVE
        elif name == "constructor":
            found = (Builtin("Object"),)
        else:
            found = NOTHING
        return join(found, self._patched(at, name, receiver))

    def _patched(self, at: Place, name: str | None, receiver: Value) -> Values:
        if name is None:
            return NOTHING
        return self.resolved(at, self.own(at, self.machine.prototypes, name), receiver)

    def _get_from_declared(self, at: Place, declared: Obj, name: str | None) -> Values:
        if name == "handle":
            if declared.kind is Kind.FROM_INFRA and declared.node:
                self.machine.like_lambda.add(declared.node)
                self.machine.add(declared.shape, PRIMITIVE)
            return (Atom.HANDLE,)
        added = self.own(at, declared, name)
        if name is None:
            return join(added, (Infra(),))
        if declared.kind is Kind.DECLARED and name not in AWS.function_members:
            return added
        if declared.kind is Kind.DECLARED or self.machine.peek(declared.shape):
            self.machine.effect(at, Effect.PLAN_ONLY)
        return join(added, (Infra(name),))

    def resolved(self, at: Place, found: Values, receiver: Value) -> Values:
        """`found`, with the result of each getter in place of the getter."""
        accessors = [each for each in found if isinstance(each, Accessor)]
        if not accessors:
            return found
        getters = tuple(each.function for each in accessors if each.is_getter)
        results = self.world.calls.call(getters, Call(at, (receiver,)))
        return join(tuple(each for each in found if not isinstance(each, Accessor)), results)

    def set(self, at: Place, holders: Values, name: str | None, values: Values) -> None:
        machine = self.machine
        certainty = certainty_among(holders)
        for holder in holders:
            if isinstance(holder, Obj):
                self._set_on_object(at, holder, name, values, certainty)
            elif isinstance(holder, Foreign):
                self.world.foreign.set(at, holder, values)
            elif isinstance(holder, Builtin):
                machine.store(at, machine.patches_of(holder), name, values)
            elif isinstance(holder, Infra):
                machine.write(at, machine.infra)

    def _set_on_object(
        self, at: Place, target: Obj, name: str | None, values: Values, certainty: Certainty
    ) -> None:
        machine = self.machine
        if target.kind is Kind.HANDLER:
            bodies = machine.read(at, target.items)
            self.set(at, tuple(each for each in bodies if each is not target), name, values)
        elif name == "__proto__":
            self.set_prototype(at, target, values)
        elif target.kind in COLLECTIONS and (name is None or name == "length" or name.isdigit()):
            machine.store_items(at, target, values, certainty)
        else:
            self._call_setters(at, target, name, values)
            machine.store(at, target, name, values, certainty)

    def _call_setters(self, at: Place, target: Obj, name: str | None, values: Values) -> None:
        machine = self.machine
        lineage = [target]
        for holder in lineage:
            machine.watch(holder.shape)
            for own, accessor in holder.setters:
                if name is None or own in (None, name):
                    machine.depend(at, holder.computed if own is None else holder.slot(own))
                    self.world.calls.call((accessor,), Call(at, (target,), Arguments([values])))
            for parent in machine.peek(holder.prototype):
                if isinstance(parent, Obj) and parent not in lineage:
                    lineage.append(parent)

    def define_accessor(
        self, at: Place, target: Obj, name: str | None, function: Obj, is_getter: bool
    ) -> None:
        self.machine.store(at, target, name, (Accessor(function, is_getter),))
        if not is_getter and (name, function) not in target.setters:
            target.setters.append((name, function))
            self.machine.wake(target.shape)

    def set_prototype(self, at: Place, target: Obj, parents: Values) -> None:
        self.machine.write(at, target.prototype, parents)
        self.machine.store(at, target, None, NOTHING)

    def copy(self, at: Place, sources: Values, targets: Values, but: Container[str] = ()) -> None:
        """As a spread does. A member of a source is needed only if the copy of it is."""
        machine = self.machine
        for source in sources:
            is_record = isinstance(source, Obj) and source.kind in (Kind.PLAIN, Kind.DECLARED)
            if not isinstance(source, Obj) or not is_record:
                if source is not Atom.PRIMITIVE:
                    self._copy_unnamed(at, source, targets)
                continue
            machine.watch(source.whole)
            for name in (None, *(each for each in source.names if each not in but)):
                cell = source.computed if name is None else source.slots[name]
                values = machine.peek(cell)
                if any(isinstance(each, Accessor) for each in values):
                    values = self.resolved(at, machine.read(at, cell), source)
                self._copy_member(at, source, name, values, targets)

    def _copy_member(
        self, at: Place, source: Obj, name: str | None, values: Values, targets: Values
    ) -> None:
        cell = source.computed if name is None else source.slot(name)
        for target in targets:
            if not isinstance(target, Obj) or target.kind is not Kind.PLAIN or target.setters:
                self.machine.depend(at, cell)
                continue
            copied = target.computed if name is None else target.slot(name)
            copied.implies[cell] = None
        # With nothing under a computed name there is no such write, unless a package adds one.
        if name is not None or values or cell.writes:
            self.set(at, targets, name, values)

    def _copy_unnamed(self, at: Place, source: Value, targets: Values) -> None:
        self.set(at, targets, None, self.get_from(at, source, None, source))

    def call_method(self, at: Place, receiver: Value, name: str, given: Values = ()) -> Values:
        """Calls what the app's own code has put under `name`, if anything."""
        found = self.get_from(at, receiver, name, receiver)
        own = tuple(each for each in found if _is_function(each))
        return self.world.calls.call(own, Call(at, (receiver,), Arguments([given, given])))

    def convert(self, at: Place, values: Values) -> None:
        """As when a value becomes a string or a number."""
        for value in values:
            if isinstance(value, Obj) and value.kind not in COLLECTIONS:
                for name in _CONVERSIONS:
                    self.call_method(at, value, name)
            elif value is not Atom.PRIMITIVE:
                self.observe(at, (value,))

    def observe(self, at: Place, values: Values, timing: Timing = Timing.NOW) -> None:
        """As when a value is logged: everything in it is read."""
        for value in values:
            if isinstance(value, Obj):
                self.machine.link(at, self._observer(at, value), timing)
            elif isinstance(value, Foreign):
                self.world.foreign.look_at(at, value, timing)
            elif isinstance(value, Namespace):
                exported = self.world.modules.member(at, value.path, None)
                others = (each for each in exported if not isinstance(each, Namespace))
                self.observe(at, tuple(others), timing)
            elif isinstance(value, Infra):
                self.machine.depend(at, self.machine.infra)

    def _observer(self, at: Place, target: Obj) -> Frame:
        if target in self._observers:
            return self._observers[target]
        frame = self._observers[target] = self.machine.synthetic_frame(at.frame)
        inside = Place(frame, at.node)

        def run() -> None:
            if target.kind is Kind.HANDLER:
                return
            self.observe(inside, self.resolved(inside, self.own(inside, target, None), target))
            if target.kind is Kind.PLAIN:
                for name in _WHEN_OBSERVED:
                    self.observe(inside, self.call_method(inside, target, name))

        self.machine.start(run)
        return frame

    def iterate(self, at: Place, iterables: Values) -> Values:
        return join(*[self._items_of(at, each) for each in iterables])

    def _items_of(self, at: Place, iterable: Value) -> Values:
        machine = self.machine
        if not isinstance(iterable, Obj):
            if isinstance(iterable, Foreign):
                return self.world.foreign.call(Foreign(iterable.region), Call(at, (iterable,)))
            return self.get_from(at, iterable, None, iterable)
        if iterable.kind is Kind.FROM_INFRA:
            return (Infra(),)
        if iterable.kind not in COLLECTIONS:
            return self._items_by_protocol(at, iterable)
        items = self.items(at, iterable)
        if iterable.kind is Kind.MAP:
            return (machine.make(at, Kind.LIST, items, "entry"),)
        return items

    def items(self, at: Place, collection: Obj) -> Values:
        machine = self.machine
        if collection.kind is Kind.GENERATOR and collection.home:
            # Taking an item runs more of its body, and uses that item up.
            machine.link(at, collection.home, Timing.LATER)
            machine.write(at, collection.items)
        machine.depend(at, collection.computed)
        return machine.read(at, collection.items)

    def _items_by_protocol(self, at: Place, iterable: Obj) -> Values:
        # An instance of a class that extends a built-in collection has items of its own.
        found = [self.machine.read(at, iterable.items)]
        makers = (
            self.get(at, (iterable,), "@@iterator"),
            self.get(at, (iterable,), "@@asyncIterator"),
        )
        for iterator in self.world.calls.call(join(*makers), Call(at, (iterable,))):
            if isinstance(iterator, Obj) and iterator.kind is Kind.PLAIN:
                steps = self.awaited(at, self.call_method(at, iterator, "next"))
                self.call_method(at, iterator, "return")
                self.get(at, steps, "done")
                found.append(self.get(at, steps, "value"))
            else:
                found.append(self._items_of(at, iterator))
        return join(*found)

    def awaited(self, at: Place, values: Values) -> Values:
        machine = self.machine
        found: list[Value] = []
        pending = list(values)
        seen = set(pending)
        for value in pending:
            inner = NOTHING
            if isinstance(value, Obj) and value.kind is Kind.PROMISE:
                inner = machine.read(at, value.items)
            else:
                found.append(value)
            if isinstance(value, Obj) and value.kind is Kind.PLAIN:
                promise = machine.make(at, Kind.PROMISE, tag="thenable")
                self.call_method(at, value, "then", (Settle(promise),))
                inner = machine.read(at, promise.items)
            elif isinstance(value, Foreign):
                self.world.foreign.wait_for(at, value.region)
            pending += [each for each in inner if each not in seen]
            seen.update(inner)
        return tuple(found)


def certainty_among(targets: Values) -> Certainty:
    objects = [each for each in targets if each is not Atom.PRIMITIVE]
    return Certainty.EXACT if len(objects) == 1 else Certainty.ALIASED


def _is_function(value: Value) -> bool:
    if isinstance(value, Obj):
        return value.kind is Kind.FUNCTION
    return isinstance(value, Bound)
