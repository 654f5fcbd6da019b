"""What the methods of strings, collections, promises and functions do."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Arguments,
    Atom,
    Call,
    Certainty,
    Foreign,
    Kind,
    Obj,
    Place,
    Values,
    join,
)
from notation_core.builder.compiler.link.members import COLLECTIONS, certainty_among

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

_GIVING_THEIR_OBJECT = frozenset({"add", "fill", "set"}) | standard.REORDERING


class Methods:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine

    def call(self, name: str, call: Call) -> Values:
        if name in ("apply", "bind", "call"):
            return self._of_function(name, call)
        certainty = certainty_among(call.this)
        results = []
        for receiver in call.this:
            own = replace(call, this=(receiver,))
            if isinstance(receiver, Foreign):
                results.append(self.world.foreign.call(Foreign(receiver.region, None, name), own))
            elif name in standard.OBJECT_METHODS:
                results.append(self._of_object(name, own))
            elif not isinstance(receiver, Obj):
                results.append(self._of_string(name, own))
            elif name in standard.PROMISE_METHODS:
                results.append(self._of_promise(name, own))
            else:
                if name in standard.COLLECTION_METHODS:
                    results.append(self._of_collection(name, receiver, own, certainty))
                if receiver.kind is Kind.DATA and name in standard.STRING_METHODS:
                    self.machine.depend(call.at, receiver.items)
                    results.append(self._of_string(name, own))
        return join(*results)

    def _of_function(self, name: str, call: Call) -> Values:
        if name == "bind":
            return self.world.calls.bind(call.this, call)
        arguments = call.arguments.after(1)
        if name == "apply":
            arguments = Arguments((), self.world.members.get(call.at, arguments.at(0), None))
        inner = replace(call, this=call.arguments.at(0), arguments=arguments)
        return self.world.calls.call(call.this, inner)

    def _of_object(self, name: str, call: Call) -> Values:
        if name == "valueOf":
            return call.this
        self.world.members.observe(call.at, join(call.this, call.arguments.all))
        return PRIMITIVE

    def _of_string(self, name: str, call: Call) -> Values:
        members, at = self.world.members, call.at
        members.convert(at, call.arguments.all)
        if name in ("replace", "replaceAll"):
            pieces = Arguments((), (self.machine.make(at, Kind.DATA),))
            replacers = tuple(each for each in call.arguments.at(1) if each is not Atom.PRIMITIVE)
            members.convert(at, self.world.calls.call(replacers, Call(at, NOTHING, pieces)))
        if name in ("match", "matchAll", "split"):
            return (self.machine.make(at, Kind.DATA),)
        return PRIMITIVE

    def _of_promise(self, name: str, call: Call) -> Values:
        machine, at = self.machine, call.at
        settled = self.world.members.awaited(at, call.this)
        failures = self.world.statements.caught(at)
        first = failures if name == "catch" else settled
        is_late = not call.is_awaited

        def react(callbacks: Values, given: Values) -> Values:
            reaction = Call(at, NOTHING, Arguments([given]), is_awaited=True, is_deferred=is_late)
            return self.world.calls.call(callbacks, reaction)

        results = join(react(call.arguments.at(0), first), react(call.arguments.at(1), failures))
        if name != "then" or not call.arguments.at(0):
            results = join(results, settled)
        return (machine.make(at, Kind.PROMISE, results),)

    def _of_collection(self, name: str, receiver: Obj, call: Call, certainty: Certainty) -> Values:
        machine, at = self.machine, call.at
        if name in standard.MUTATORS:
            added = call.arguments.all if name in standard.ADDING else NOTHING
            machine.store_items(at, receiver, added, certainty)
        if name in standard.CALLING_BACK:
            return self._with_callback(name, receiver, call)
        if name in _GIVING_THEIR_OBJECT:
            return (receiver,)
        if name in standard.PICKING:
            return self._items(at, receiver)
        if name in standard.STEPPING:
            return self._step(receiver, call)
        if name in standard.COPYING:
            return self._copy(name, receiver, call)
        if name == "flat":
            return (machine.make(at, Kind.LIST, self._flattened(at, self._items(at, receiver))),)
        if name == "entries":
            entry = machine.make(at, Kind.LIST, join(self._items(at, receiver), PRIMITIVE), "entry")
            return (machine.make(at, Kind.LIST, (entry,)),)
        if name.startswith("@@"):
            return (machine.make(at, Kind.LIST, self.world.members.iterate(at, (receiver,))),)
        if name == "join" or name.startswith("is"):
            self.world.members.observe(at, join((receiver,), call.arguments.all))
        elif not call.is_discarded:
            machine.depend(at, receiver.whole)
        return PRIMITIVE

    def _items(self, at: Place, receiver: Obj) -> Values:
        if receiver.kind in COLLECTIONS:
            return self.world.members.items(at, receiver)
        return self.world.members.get(at, (receiver,), None)

    def _step(self, iterator: Obj, call: Call) -> Values:
        machine, at = self.machine, call.at
        machine.store_items(at, iterator, call.arguments.all)
        step = machine.make(at, Kind.PLAIN)
        machine.store(at, step, "value", self._items(at, iterator))
        machine.store(at, step, "done", PRIMITIVE)
        # An asynchronous iterator gives a promise of it.
        return step, machine.make(at, Kind.PROMISE, (step,))

    def _copy(self, name: str, receiver: Obj, call: Call) -> Values:
        at, given = call.at, call.arguments.all
        items = join(self._items(at, receiver), given, self._one_level(at, given), PRIMITIVE)
        return (self.machine.make(at, Kind.LIST, items),)

    def _one_level(self, at: Place, values: Values) -> Values:
        """The items of those of `values` that are collections."""
        inner = [each for each in values if isinstance(each, Obj) and each.kind in COLLECTIONS]
        return join(*[self.world.members.items(at, each) for each in inner])

    def _flattened(self, at: Place, values: Values) -> Values:
        while (more := join(values, self._one_level(at, values))) != values:
            values = more
        return values

    def _with_callback(self, name: str, receiver: Obj, call: Call) -> Values:
        machine, at, given = self.machine, call.at, call.arguments
        items = self._items(at, receiver)
        if name in ("reduce", "reduceRight"):
            return self._reduce(receiver, items, call)
        # The second is an index for an array, and a key for a set or a map.
        has_keys = name in ("forEach", "sort", "toSorted")
        second = join(items, PRIMITIVE) if has_keys else PRIMITIVE
        callback = Call(at, given.at(1), Arguments([items, second, (receiver,)]))
        results = self.world.calls.call(given.at(0), callback)
        if name in ("sort", "toSorted") and not given.all:
            self.world.members.convert(at, items)
        if name == "sort":
            return (receiver,)
        if name in standard.PICKING:
            return items
        if name == "flatMap":
            results = join(results, self._one_level(at, results))
        if name in ("flatMap", "map"):
            return (machine.make(at, Kind.LIST, results),)
        if name in standard.COPYING:
            return (machine.make(at, Kind.LIST, items),)
        return PRIMITIVE

    def _reduce(self, receiver: Obj, items: Values, call: Call) -> Values:
        machine, given = self.machine, call.arguments
        first = given.at(1) if len(given.listed) > 1 else join(items, given.rest)
        total = machine.make(call.at, Kind.LIST, first, "total").items
        arguments = Arguments([machine.peek(total), items, PRIMITIVE, (receiver,)])
        machine.add(total, self.world.calls.call(given.at(0), Call(call.at, NOTHING, arguments)))
        return machine.peek(total)
