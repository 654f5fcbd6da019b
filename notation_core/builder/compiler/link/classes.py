"""What defining a class does, and what `new` does."""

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
    Builtin,
    Call,
    Code,
    Foreign,
    Frame,
    Kind,
    Obj,
    Place,
    Values,
    join,
)
from notation_core.builder.compiler.link.known_packages import QUIET
from notation_core.builder.compiler.parse.access import parameters_of
from notation_core.builder.compiler.parse.syntax import Node

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World


class Classes:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine
        self._static_frames: dict[Obj, Frame] = {}

    def function(self, frame: Frame, node: Node, holder: Obj | None = None) -> Obj:
        made = self.machine.make(Place(frame, node), Kind.FUNCTION)
        made.code, made.holder = Code(node, frame), holder
        return made

    def prototype_of(self, constructor: Obj) -> Obj:
        assert constructor.code
        at = Place(constructor.code.frame, constructor.code.node)
        prototype = self.machine.make(at, Kind.PLAIN, tag="prototype")
        # These are not enumerable, and they come with the function, so no write is on record.
        self.machine.add(constructor.slot("prototype"), (prototype,))
        self.machine.add(prototype.slot("constructor"), (constructor,))
        prototype.fixed.add("constructor")
        return prototype

    def add_method(self, frame: Frame, entry: Node, target: Obj) -> Obj:
        """For a class or an object literal."""
        at, name = Place(frame, entry), self.world.expressions.key(frame, entry)
        method = self.function(frame, entry, target)
        if "get" in entry.words or "set" in entry.words:
            self.world.members.define_accessor(at, target, name, method, "get" in entry.words)
        else:
            self.machine.store(at, target, name, (method,))
        if name is not None:
            target.fixed.add(name)
        return method

    def define(self, frame: Frame, node: Node) -> Values:
        machine, at = self.machine, Place(frame, node)
        cls = machine.make(at, Kind.CLASS)
        cls.code = Code(node, frame)
        prototype = self.prototype_of(cls)
        name = node.get("name")
        if name and name.binding:
            machine.write(Place(frame, name), frame.variable(name.binding), (cls,))
        for parent_node in _heritage(node):
            parents = self.world.expressions.evaluate(frame, parent_node)
            machine.add(cls.prototype, parents)
            machine.add(prototype.prototype, self.world.members.get(at, parents, "prototype"))

        static = self._static_frame(at, cls)
        decorators: list[Node] = []
        fields: list[tuple[str | None, Obj]] = []
        for entry in node["body"].children:
            if entry.kind == "decorator":
                decorators.append(entry)
            elif entry.kind == "class_static_block":
                self.world.statements.run(static, [entry["body"]])
            else:
                target = cls if "static" in entry.words else prototype
                member = self._member(frame, entry, cls, target, fields)
                decorators += _decorators_in(entry)
                self._decorate_member(frame, decorators, entry, target, member)
                decorators = []
        cls.fields = fields

        result: Values = (cls,)
        outer = node.parent.children if node.parent.kind == "export_statement" else []
        for decorator in (each for each in (*outer, *node.children) if each.kind == "decorator"):
            context = self._context(Place(frame, decorator), (cls,))
            result = join(result, self._apply(frame, decorator, [result, context]))
        if name and name.binding:
            machine.add(frame.variable(name.binding), result)
        return result

    def _static_frame(self, at: Place, cls: Obj) -> Frame:
        if cls not in self._static_frames:
            outer = at.frame
            frame = self._static_frames[cls] = Frame(outer.module, outer.function, outer)
            frame.root = at.node if outer.is_module else outer.root
            frame.origin = outer.origin
            self.machine.frames.append(frame)
            self.machine.add(frame.this, (cls,))
            self.machine.link(at, frame)
        return self._static_frames[cls]

    def _member(
        self, frame: Frame, entry: Node, cls: Obj, target: Obj, fields: list[tuple[str | None, Obj]]
    ) -> Values:
        """Defines it. Gives the function, if it is a method."""
        if entry.kind not in ("method_definition", "public_field_definition"):
            return NOTHING
        name = self.world.expressions.key(frame, entry)
        if entry.kind == "method_definition":
            if name == "constructor" and target is not cls:
                cls.constructor = self.function(frame, entry, target)
                return NOTHING
            return (self.add_method(frame, entry, target),)
        value = entry.get("value")
        if value and target is cls:
            static = self._static_frames[cls]
            values = self.world.expressions.evaluate(static, value)
            self.machine.store(Place(static, entry), cls, name, values)
        elif value:
            fields.append((name, self.function(frame, entry, target)))
        return NOTHING

    def _apply(self, frame: Frame, decorator: Node, given: list[Values]) -> Values:
        """Gives what may take the decorated thing's place."""
        callees = self.world.expressions.evaluate(frame, decorator.children[0])
        call = Call(Place(frame, decorator), NOTHING, Arguments(given), is_discarded=True)
        results = self.world.calls.call(callees, call)
        return tuple(each for each in results if each is not Atom.PRIMITIVE)

    def _context(self, at: Place, owners: Values) -> Values:
        """A standard decorator's second argument, whose `addInitializer` runs what it is given."""
        region = self.world.foreign.region_at(at, QUIET)
        self.world.foreign.hand_over(region, owners)
        return (Foreign(region),)

    def _decorate_member(
        self, frame: Frame, decorators: list[Node], entry: Node, target: Obj, member: Values
    ) -> None:
        """Calls each in both ways, since the tsconfig decides which kind of decorator it is."""
        machine, members = self.machine, self.world.members
        for decorator in decorators:
            at, name = Place(frame, decorator), self.world.expressions.key(frame, entry)
            descriptor = machine.make(at, Kind.PLAIN, tag="descriptor")
            for slot in ("get", "set", "value"):
                machine.store(at, descriptor, slot, member)
            context = self._context(at, (target,))
            owners = join((target,), members.get(at, (target,), "constructor"), member)
            results = self._apply(frame, decorator, [owners, context, (descriptor,)])
            descriptors = join((descriptor,), results)
            functions = join(results, *[members.get(at, descriptors, k) for k in ("get", "set")])
            replacements = join(functions, members.get(at, descriptors, "value"))
            if entry.kind == "method_definition":
                machine.store(at, target, name, replacements)
            if entry.kind != "method_definition" or {"get", "set"} & set(entry.words):
                self._replace_accessors(at, target, name, functions)

    def _replace_accessors(
        self, at: Place, target: Obj, name: str | None, functions: Values
    ) -> None:
        for function in functions:
            if isinstance(function, Obj) and function.kind is Kind.FUNCTION:
                self.machine.store(at, target, name, (Accessor(function, is_getter=True),))
                self.world.members.define_accessor(at, target, name, function, is_getter=False)

    def construct(self, constructor: Obj, call: Call) -> Values:
        machine, at = self.machine, call.at
        instance = machine.make(at, Kind.PLAIN, tag="instance")
        machine.add(instance.prototype, self.world.members.get(at, (constructor,), "prototype"))
        results = self.initialise((constructor,), replace(call, this=(instance,), is_new=False))
        return join((instance,), tuple(each for each in results if each is not Atom.PRIMITIVE))

    def initialise(self, constructors: Values, call: Call) -> Values:
        """Runs them on `call.this`, as `super(...)` does. Gives what they return."""
        machine, results = self.machine, []
        lineage = list(constructors)
        for each in lineage:
            if not isinstance(each, Obj):
                results.append(self._initialise_foreign((each,), call))
                continue
            self._set_fields(each, call)
            own = each.constructor if each.kind is Kind.CLASS else each
            if own and own.kind is Kind.FUNCTION:
                machine.note_callee(call, own)
                results.append(self.world.calls.enter(own, call))
            else:
                lineage += [one for one in machine.peek(each.prototype) if one not in lineage]
        return join(*results)

    def _set_fields(self, cls: Obj, call: Call) -> None:
        for name, initialiser in cls.fields:
            values = self.world.calls.enter(initialiser, Call(call.at, call.this))
            self.world.members.set(call.at, call.this, name, values)

    def _initialise_foreign(self, parent: Values, call: Call) -> Values:
        machine, at = self.machine, call.at
        is_error = isinstance(parent[0], Builtin) and parent[0].owner in standard.ERRORS
        inner = replace(call, this=NOTHING if is_error else call.this, is_new=True)
        made = self.world.calls.call(parent, inner)
        for instance in call.this:
            if not isinstance(instance, Obj):
                continue
            # The instance has all that the parent's constructor would have made.
            for each in made:
                if isinstance(each, Obj):
                    machine.store_items(at, instance, machine.read(at, each.items))
                    machine.store(at, instance, None, PRIMITIVE)
                else:
                    machine.add(instance.prototype, (each,))
                    if isinstance(each, Foreign):
                        self.world.foreign.hand_over(each.region, (instance,))
            if is_error:
                machine.store(at, instance, "cause", made)
        return NOTHING


def _heritage(node: Node) -> list[Node]:
    found = []
    for heritage in node.children:
        if heritage.kind == "class_heritage":
            found += [clause["value"] for clause in heritage.children if clause.get("value")]
    return found


def _decorators_in(entry: Node) -> list[Node]:
    """A field's own, and those of a method's parameters."""
    holders = parameters_of(entry) if entry.kind == "method_definition" else [entry]
    return [child for holder in holders for child in holder.children if child.kind == "decorator"]
