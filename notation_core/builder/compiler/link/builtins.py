"""What JavaScript's globals and Node's modules do."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Arguments,
    Builtin,
    Call,
    Certainty,
    Effect,
    Foreign,
    Kind,
    Method,
    Obj,
    Place,
    Region,
    Settle,
    Values,
    join,
)
from notation_core.builder.compiler.link.known_packages import QUIET, UNKNOWN, Traits

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

_LOUD = QUIET._replace(is_loud=True)
_MUTATING = QUIET._replace(changes_arguments=True)

_COLLECTIONS = {
    "Array": Kind.LIST,
    "Map": Kind.MAP,
    "Set": Kind.LIST,
    "WeakMap": Kind.MAP,
    "WeakSet": Kind.LIST,
}
_WITH_METHODS = frozenset({*_COLLECTIONS, "Function", "Number", "Object", "Promise", "String"})
_METHODS = standard.DATA_METHODS | standard.FUNCTION_METHODS | standard.PROMISE_METHODS
# What Reflect shares with Object, under the same name and with the same arguments.
_LIKE_OBJECT = ("defineProperty", "getPrototypeOf", "preventExtensions", "setPrototypeOf")
_VARIABLE_OF_FUNCTIONS = "NOTATION_RUNTIME"


def node_module(specifier: str) -> Builtin:
    name = specifier.removeprefix("node:").partition("/")[0]
    return Builtin(name if name in ("console", "process") else f"node:{name}")


class Builtins:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine

    def global_named(self, at: Place, name: str) -> Values:
        if name in ("global", "globalThis"):
            return (self.machine.globals,)
        if name in standard.CONSTANTS:
            return PRIMITIVE
        found = self.world.members.own(at, self.machine.globals, name)
        return self.world.members.resolved(at, found, self.machine.globals)

    def unexplained(self, at: Place, holder: Obj, name: str) -> Values:
        """What a global or a variable may be, beyond what the app's own code has made it."""
        machine = self.machine
        machine.depend(at, machine.ambient)
        is_given = name in self.world.unit.infra.variables or name == _VARIABLE_OF_FUNCTIONS
        if name in holder.names or (holder is machine.variables and is_given):
            return NOTHING
        machine.depend(at, machine.hidden)
        if holder is machine.variables:
            return NOTHING
        return (Foreign(self._unknown_globals(at)),)

    def _unknown_globals(self, at: Place) -> Region:
        return self.world.foreign.package(at, "globalThis", UNKNOWN)

    def get(self, at: Place, holder: Builtin, name: str | None) -> Values:
        machine = self.machine
        patches = machine.patches_of(holder)
        patched = self.world.members.resolved(at, self.world.members.own(at, patches, name), holder)
        if holder == Builtin("process") and name == "env":
            return join((machine.variables,), patched)
        if name is None:
            return join((replace(holder, name=""),), patched)
        if name == "prototype":
            return (Builtin(holder.owner, "", on_prototype=True),)
        if name == "default" and not holder.name:
            return (holder,)
        is_of_function = name in ("apply", "bind", "call") and holder != Builtin("Reflect")
        is_inherited = holder.on_prototype and holder.owner in _WITH_METHODS and name in _METHODS
        if is_of_function or is_inherited:
            return join((Method(name),), patched)
        if holder.on_prototype and name in ("length", "size"):
            return PRIMITIVE
        if holder.owner == "Reflect" and name not in standard.REFLECT_METHODS:
            machine.depend(at, machine.ambient)
            return join((Foreign(self._unknown_globals(at)),), patched)
        return join((replace(holder, name=name),), patched)

    def call(self, callee: Builtin, call: Call) -> Values:
        owner, name, at = callee.owner, callee.name, call.at
        if owner == "console":
            self.machine.effect(at, Effect.LOUD)
            self.world.members.observe(at, call.arguments.all)
            return NOTHING
        if callee.on_prototype:
            return self.call_opaquely(call, QUIET if name in standard.ONLY_READING else _MUTATING)
        if owner in standard.CONVERTING:
            self.world.members.convert(at, call.arguments.all)
            return PRIMITIVE
        if owner in standard.ERRORS:
            return self._error(call)
        if owner in _COLLECTIONS:
            return self._collection(callee, call)
        if owner == "Object" or (owner == "Reflect" and name in _LIKE_OBJECT):
            return self._of_object(name, call)
        if owner == "Reflect":
            return self._of_reflect(name, call)
        if owner == "Promise":
            return self._of_promise(name, call)
        if owner in ("JSON", "structuredClone"):
            return self._serialising(callee, call)
        if owner in standard.TIMERS or (owner, name) == ("process", "nextTick"):
            return self._timer(call)
        if owner == "process":
            return self._of_process(name, call)
        if owner == "Proxy":
            return (self.world.foreign.proxy(call, QUIET),)
        if owner in ("Function", "eval", "node:vm", "require"):
            # Code that is made or found while the program runs is one more unknown package.
            unknown = self._unknown_globals(at)
            return self.world.foreign.call(Foreign(unknown, ""), call)
        return self._of_node(callee, call)

    def call_opaquely(self, call: Call, traits: Traits) -> Values:
        region = self.world.foreign.region_at(call.at, traits)
        return self.world.foreign.call(Foreign(region), call)

    def _of_node(self, callee: Builtin, call: Call) -> Values:
        machine, at = self.machine, call.at
        module = callee.owner.removeprefix("node:")
        if callee.owner in standard.NETWORK_GLOBALS or module in standard.OUTSIDE_MODULES:
            machine.effect(at, Effect.OUTSIDE)
        if module in ("child_process", "fs"):
            machine.depend(at, machine.files)
        if module == "fs" and not callee.name.startswith(standard.FILE_READING):
            machine.write(at, machine.files, NOTHING, Certainty.ALIASED)
        if module == "child_process":
            machine.depend(at, machine.variables.whole)
        if (module, callee.name) == ("util", "inherits"):
            return self.call_opaquely(call, _MUTATING)
        if module == "path" and callee.name not in ("parse", "format"):
            machine.depend(at, machine.files)
            self.world.members.convert(at, call.arguments.all)
            return PRIMITIVE
        is_module = callee.owner.startswith("node:")
        is_loud = callee.owner in standard.NETWORK_GLOBALS or (
            is_module and module not in standard.QUIET_MODULES
        )
        return self.call_opaquely(call, _LOUD if is_loud else QUIET)

    def _of_process(self, name: str, call: Call) -> Values:
        machine, at = self.machine, call.at
        if name in ("chdir", "umask"):
            machine.write(at, machine.files)
        elif name == "loadEnvFile":
            machine.store(at, machine.variables, None, PRIMITIVE)
        machine.depend(at, machine.files)
        if name in standard.QUIET_PROCESS_METHODS or name in standard.ONLY_READING:
            return self.call_opaquely(call, QUIET)
        return self.call_opaquely(call, _LOUD)

    def _timer(self, call: Call) -> Values:
        self.machine.effect(call.at, Effect.LOUD)
        later = Call(call.at, NOTHING, Arguments((), call.arguments.after(1).all), is_deferred=True)
        self.world.calls.call(call.arguments.at(0), later)
        return (self.machine.make(call.at, Kind.DATA),)

    def _error(self, call: Call) -> Values:
        at, given = call.at, call.arguments.all
        self.world.members.convert(at, call.arguments.at(0))
        causes = self.world.members.get(at, given, "cause")
        return (self.machine.make(at, Kind.DATA, join(causes, given)),)

    def _collection(self, callee: Builtin, call: Call) -> Values:
        members, at, given = self.world.members, call.at, call.arguments
        kind = _COLLECTIONS[callee.owner]
        if callee.name == "isArray":
            return PRIMITIVE
        if callee.name in ("from", "fromAsync"):
            members.get(at, given.at(0), "length")
            items = join(members.iterate(at, given.at(0)), members.get(at, given.at(0), None))
            mapping = Call(at, given.at(2), Arguments([items, PRIMITIVE]))
            items = join(items, self.world.calls.call(given.at(1), mapping))
            made = (self.machine.make(at, kind, join(items, members.awaited(at, items))),)
            return made if callee.name == "from" else (self.machine.make(at, Kind.PROMISE, made),)
        if callee.name not in ("", "of"):
            return self.call_opaquely(call, QUIET)
        items = given.all if callee.owner == "Array" else members.iterate(at, given.all)
        if kind is Kind.MAP:
            items = members.iterate(at, items)
        return (self.machine.make(at, kind, items),)

    def _of_object(self, name: str, call: Call) -> Values:
        machine, members, at = self.machine, self.world.members, call.at
        first, second = call.arguments.at(0), call.arguments.at(1)
        objects = [each for each in first if isinstance(each, Obj)]
        if name == "assign":
            members.copy(at, call.arguments.after(1).all, first)
            return first
        if name in ("defineProperties", "defineProperty", "preventExtensions", "seal"):
            # What these allow afterwards depends on which members there are.
            members.list_keys(at, tuple(objects))
        if name in ("freeze", "preventExtensions", "seal"):
            members.set(at, first, None, NOTHING)
            return first
        if name in ("entries", "values"):
            items = members.get(at, first, None)
            if name == "entries":
                items = (machine.make(at, Kind.LIST, join(items, PRIMITIVE), "entry"),)
            return (machine.make(at, Kind.LIST, items),)
        if name in ("getOwnPropertyNames", "getOwnPropertySymbols", "hasOwn", "is", "keys"):
            members.list_keys(at, first)
            return (machine.make(at, Kind.DATA),)
        if name == "fromEntries":
            made = machine.make(at, Kind.PLAIN)
            machine.store(at, made, None, members.iterate(at, members.iterate(at, first)))
            return (made,)
        if name == "create":
            made = machine.make(at, Kind.PLAIN)
            machine.add(made.prototype, first)
            self._define(at, (made,), members.get(at, second, None))
            return (made,)
        if name == "defineProperty":
            self._define(at, first, call.arguments.at(2))
            return first
        if name == "defineProperties":
            self._define(at, first, members.get(at, second, None))
            return first
        if name == "getPrototypeOf":
            inherent = (Builtin("Object", "", on_prototype=True),)
            parents = [machine.read(at, each.prototype) or inherent for each in objects]
            return join(*parents, tuple(each for each in first if isinstance(each, Foreign)))
        if name == "setPrototypeOf":
            for target in objects:
                members.set_prototype(at, target, second)
            members.set(at, tuple(each for each in first if each not in objects), None, second)
            return first
        return join(self.call_opaquely(call, QUIET), first if not name else NOTHING)

    def _define(self, at: Place, targets: Values, descriptors: Values) -> None:
        members = self.world.members
        for flag in ("configurable", "enumerable", "writable"):
            members.get(at, descriptors, flag)
        if descriptors:
            members.set(at, targets, None, members.get(at, descriptors, "value"))
        for kind in ("get", "set"):
            for function in members.get(at, descriptors, kind):
                for target in targets:
                    if isinstance(target, Builtin):
                        target = self.machine.patches_of(target)
                    if isinstance(target, Obj) and isinstance(function, Obj):
                        members.define_accessor(at, target, None, function, kind == "get")
                    else:
                        members.set(at, (target,), None, (function,))

    def _of_reflect(self, name: str, call: Call) -> Values:
        members, at, given = self.world.members, call.at, call.arguments
        if name == "get":
            return members.get(at, given.at(0), None)
        if name in ("set", "deleteProperty"):
            members.set(at, given.at(0), None, given.at(2))
            return PRIMITIVE
        if name == "apply":
            arguments = Arguments((), members.get(at, given.at(2), None))
            inner = replace(call, this=given.at(1), arguments=arguments)
            return self.world.calls.call(given.at(0), inner)
        if name == "construct":
            arguments = Arguments((), members.get(at, given.at(1), None))
            return self.world.calls.call(given.at(0), Call(at, NOTHING, arguments, is_new=True))
        return self.call_opaquely(call, QUIET)

    def _of_promise(self, name: str, call: Call) -> Values:
        machine, members, at = self.machine, self.world.members, call.at
        promise, first = machine.make(at, Kind.PROMISE), call.arguments.at(0)
        settlers: Values = (Settle(promise),)
        if not name:
            self.world.calls.call(first, Call(at, NOTHING, Arguments([settlers, settlers])))
            # What is rejected comes out of a `catch`.
            machine.add(machine.thrown, machine.peek(promise.items))
        elif name == "resolve":
            machine.store_items(at, promise, first)
        elif name == "reject":
            machine.add(machine.thrown, first)
        elif name in ("all", "any", "race"):
            settled = members.awaited(at, members.iterate(at, first))
            if name == "all":
                settled = (machine.make(at, Kind.LIST, settled),)
            machine.store_items(at, promise, settled)
        elif name == "withResolvers":
            made = machine.make(at, Kind.PLAIN)
            machine.store(at, made, "promise", (promise,))
            machine.store(at, made, "resolve", settlers)
            machine.store(at, made, "reject", settlers)
            return (made,)
        else:
            return self.call_opaquely(call, QUIET)
        return (promise,)

    def _serialising(self, callee: Builtin, call: Call) -> Values:
        """The result shares nothing with what it was made from, unless a callback says so."""
        at, given = call.at, call.arguments
        self.world.members.observe(at, given.all)
        functions = [each for each in given.at(1) if isinstance(each, Obj) and each.code]
        if functions:
            return self.call_opaquely(call, QUIET)
        if callee.name == "stringify":
            return PRIMITIVE
        if callee.owner == "structuredClone":
            # A copy may hold dates and the like, whose methods change them.
            return self.machine.make(at, Kind.DATA), Foreign(
                self.world.foreign.region_at(at, QUIET)
            )
        return (self.machine.make(at, Kind.DATA),)
