"""What each expression may give, and what it does on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Arguments,
    Atom,
    Call,
    Cell,
    Effect,
    Foreign,
    Frame,
    Kind,
    Obj,
    Place,
    Value,
    Values,
    join,
)
from notation_core.builder.compiler.link.known_packages import QUIET, UNKNOWN
from notation_core.builder.compiler.link.machine import MAX_DEPTH
from notation_core.builder.compiler.parse.access import (
    MEMBERS,
    arguments_of,
    callee_of,
    member_name,
    property_name,
    unwrap,
    wrapped,
)
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import CLASSES, FUNCTIONS, NAMESPACES, Node

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

Rule = Callable[[Frame, Node], Values]

_CONSTANTS = ("false", "number", "private_property_identifier", "string", "true")
_NAMES = ("identifier", "shorthand_property_identifier", "type_identifier")
_LOGICAL = ("&&", "||", "??")


class Expressions:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine
        self._postponed: dict[Place, Cell] = {}
        self._rules: dict[str, Rule] = {
            **dict.fromkeys(_CONSTANTS, lambda frame, node: PRIMITIVE),
            **dict.fromkeys(("null", "undefined"), lambda frame, node: NOTHING),
            **dict.fromkeys(_NAMES, self._name),
            **dict.fromkeys((*MEMBERS, "nested_identifier"), self._member),
            **dict.fromkeys(FUNCTIONS, self._function),
            **dict.fromkeys(CLASSES, lambda frame, node: world.classes.define(frame, node)),
            **dict.fromkeys(
                NAMESPACES, lambda frame, node: world.statements.namespace(frame, node)
            ),
            **dict.fromkeys(("call_expression", "new_expression"), self._call),
            **dict.fromkeys(("jsx_element", "jsx_self_closing_element"), self._element),
            "array": self._array,
            "assignment_expression": self._assignment,
            "augmented_assignment_expression": self._update,
            "await_expression": self._await,
            "binary_expression": self._binary,
            "meta_property": self._meta_property,
            "object": self._object,
            "regex": self._regex,
            "sequence_expression": self._sequence,
            "super": self._super,
            "template_string": self._template,
            "ternary_expression": self._ternary,
            "this": lambda frame, node: self._this(frame),
            "unary_expression": self._unary,
            "update_expression": self._update,
            "yield_expression": self._yield,
        }

    def evaluate(self, frame: Frame, node: Node) -> Values:
        machine, node = self.machine, unwrap(node)
        machine.spend(1)
        if machine.depth >= MAX_DEPTH and node.children:
            return self._postpone(Place(frame, node))
        machine.depth += 1
        values = self._rules.get(node.kind, self._unknown)(frame, node)
        machine.depth -= 1
        return values

    def _postpone(self, at: Place) -> Values:
        if at not in self._postponed:
            cell = self._postponed[at] = Cell(at.frame)
            self.machine.start(lambda: self.machine.add(cell, self.evaluate(*at)))
        return self.machine.peek(self._postponed[at])

    def _unknown(self, frame: Frame, node: Node) -> Values:
        """Syntax that has no rule may do anything with what is in it."""
        given = Arguments((), join(*[self.evaluate(frame, child) for child in node.children]))
        return self.world.builtins.call_opaquely(Call(Place(frame, node), NOTHING, given), UNKNOWN)

    def key(self, frame: Frame, entry: Node) -> str | None:
        """The key of an entry in an object, a pattern or a class. None if it is computed."""
        name = property_name(frame.module.syntax, entry)
        computed = entry.get("key") or entry.get("name")
        if name is None and computed and computed.kind == "computed_property_name":
            values = self.evaluate(frame, computed.children[0])
            self.world.members.convert(Place(frame, computed), values)
        return name

    def _name(self, frame: Frame, node: Node) -> Values:
        at = Place(frame, node)
        if node.binding:
            return self.binding(at, node.binding)
        name = frame.module.syntax.of(node)
        if name == "arguments" and (owner := frame.with_this()).callee:
            given = self.world.statements.arguments_from(at, owner, 0)
            return (self.machine.make(at, Kind.LIST, given),)
        if name in ("exports", "module") and frame.module.interface.is_commonjs:
            return self.world.modules.commonjs_name(at, name)
        found = self.world.builtins.global_named(at, name)
        # Blocks of one namespace, or of one enum, see each other's members.
        for namespace in self.world.statements.namespaces_around(frame, node):
            found = join(found, self.world.members.get(at, namespace, name))
        return found

    def binding(self, at: Place, binding: Binding) -> Values:
        if binding.kind == "import":
            return self.world.modules.imported(at, binding)
        return self.machine.read(at, at.frame.variable(binding))

    def _member_name(self, frame: Frame, node: Node) -> str | None:
        name = member_name(frame.module.syntax, node)
        if name is None:
            self.world.members.convert(Place(frame, node), self.evaluate(frame, node["index"]))
        return name

    def _member(self, frame: Frame, node: Node) -> Values:
        holders = self.evaluate(frame, node["object"])
        at, name = Place(frame, node), self._member_name(frame, node)
        if node["object"].kind != "super":
            return self.world.members.get(at, holders, name)
        pairs = [(holder, this) for holder in holders for this in self._this(frame)]
        return join(
            *[self.world.members.get_from(at, holder, name, this) for holder, this in pairs]
        )

    def _this(self, frame: Frame) -> Values:
        return self.machine.peek(frame.with_this().this)

    def _super(self, frame: Frame, node: Node) -> Values:
        method = frame.with_this().callee
        holders = (method.holder,) if method and method.holder else self._this(frame)
        return self._parents_of(holders)

    def _parents_of(self, values: Values) -> Values:
        return join(
            *[self.machine.peek(each.prototype) for each in values if isinstance(each, Obj)]
        )

    def _meta_property(self, frame: Frame, node: Node) -> Values:
        at = Place(frame, node)
        if frame.module.syntax.of(node).startswith("new"):
            return self.world.members.get(at, self._this(frame), "constructor")
        return (self.machine.make(at, Kind.DATA),)

    def _regex(self, frame: Frame, node: Node) -> Values:
        # Matching moves its `lastIndex`, so it is an object like any other built-in one.
        return (Foreign(self.world.foreign.region_at(Place(frame, node), QUIET)),)

    def _function(self, frame: Frame, node: Node) -> Values:
        made = (self.world.classes.function(frame, node),)
        name = node.get("name")
        if name and name.binding:
            self.machine.write(Place(frame, name), frame.variable(name.binding), made)
        return made

    def _array(self, frame: Frame, node: Node) -> Values:
        items = join(*[self._item(frame, child) for child in node.children])
        return (self.machine.make(Place(frame, node), Kind.LIST, items),)

    def _item(self, frame: Frame, node: Node) -> Values:
        if node.kind != "spread_element":
            return self.evaluate(frame, node)
        spread = self.evaluate(frame, node.children[0])
        return self.world.members.iterate(Place(frame, node), spread)

    def _object(self, frame: Frame, node: Node) -> Values:
        made = self.machine.make(Place(frame, node), Kind.PLAIN)
        for entry in node.children:
            at = Place(frame, entry)
            if entry.kind == "spread_element":
                self.world.members.copy(at, self.evaluate(frame, entry.children[0]), (made,))
            elif entry.kind == "method_definition":
                self.world.classes.add_method(frame, entry, made)
            else:
                name = self.key(frame, entry)
                values = self.evaluate(frame, entry.get("value") or entry)
                if name == "__proto__":
                    self.machine.add(made.prototype, values)
                    continue
                self.machine.store(at, made, name, values)
                if name is not None:
                    made.fixed.add(name)
        return (made,)

    def _template(self, frame: Frame, node: Node) -> Values:
        for values in self._substitutions(frame, node):
            self.world.members.convert(Place(frame, node), values)
        return PRIMITIVE

    def _substitutions(self, frame: Frame, template: Node) -> list[Values]:
        holes = [each for each in template.children if each.kind == "template_substitution"]
        return [self.evaluate(frame, hole.children[0]) for hole in holes]

    def _sequence(self, frame: Frame, node: Node) -> Values:
        return [self.evaluate(frame, child) for child in node.children][-1]

    def _ternary(self, frame: Frame, node: Node) -> Values:
        self.evaluate(frame, node["condition"])
        outcomes = node["consequence"], node["alternative"]
        return join(*[self.evaluate(frame, each) for each in outcomes])

    def _binary(self, frame: Frame, node: Node) -> Values:
        members, at, operator = self.world.members, Place(frame, node), node.words[0]
        left, right = self.evaluate(frame, node["left"]), self.evaluate(frame, node["right"])
        if operator in _LOGICAL:
            return join(left, right)
        if operator == "in":
            members.list_keys(at, right)
        elif operator == "instanceof":
            members.list_keys(at, left)
            members.get(at, right, "prototype")
            for cls in right:
                members.call_method(at, cls, "@@hasInstance", left)
        elif operator not in ("===", "!=="):
            members.convert(at, join(left, right))
        return PRIMITIVE

    def _unary(self, frame: Frame, node: Node) -> Values:
        operator, argument = node.words[0], node["argument"]
        if operator == "delete" and unwrap(argument).kind in MEMBERS:
            self.assign(frame, argument, NOTHING)
            return PRIMITIVE
        values = self.evaluate(frame, argument)
        if operator in ("+", "-", "~"):
            self.world.members.convert(Place(frame, node), values)
        return NOTHING if operator == "void" else PRIMITIVE

    def _await(self, frame: Frame, node: Node) -> Values:
        at = Place(frame, node)
        self.machine.effect(at, Effect.AWAITS)
        return self.world.members.awaited(at, self.evaluate(frame, node.children[0]))

    def _yield(self, frame: Frame, node: Node) -> Values:
        at, generator = Place(frame, node), self.world.statements.product_of(frame)
        values = self.evaluate(frame, node.children[0]) if node.children else NOTHING
        if "*" in node.words:
            values = self.world.members.iterate(at, values)
        if "async" in (frame.function or node).words:
            values = self.world.members.awaited(at, values)
        self.machine.store_items(at, generator, values)
        # What `next` was given is among the items too.
        return self.machine.peek(generator.items)

    def _assignment(self, frame: Frame, node: Node) -> Values:
        values = self.evaluate(frame, node["right"])
        self.assign(frame, node["left"], values)
        return values

    def _update(self, frame: Frame, node: Node) -> Values:
        target, source = node.get("left") or node["argument"], node.get("right")
        values = self.evaluate(frame, target)
        added = self.evaluate(frame, source) if source else NOTHING
        if node.words and node.words[0][:-1] in _LOGICAL:
            self.assign(frame, target, added)
            return join(values, added)
        self.world.members.convert(Place(frame, node), join(values, added))
        self.assign(frame, target, PRIMITIVE)
        return PRIMITIVE

    def assign(self, frame: Frame, target: Node, values: Values) -> None:
        """`target` is a name, a member or a pattern."""
        members = self.world.members
        pending = [(target, values)]
        while pending:
            node, values = pending.pop()
            node = unwrap(node)
            at = Place(frame, node)
            if node.binding:
                self.machine.write(at, frame.variable(node.binding), values)
            elif node.kind in MEMBERS:
                is_super = node["object"].kind == "super"
                holders = self._this(frame) if is_super else self.evaluate(frame, node["object"])
                members.set(at, holders, self._member_name(frame, node), values)
            elif node.kind in ("assignment_pattern", "object_assignment_pattern"):
                pending.append((node["left"], join(values, self.evaluate(frame, node["right"]))))
            elif node.kind == "object_pattern":
                pending += [self._entry(frame, entry, values) for entry in node.children]
            elif node.kind == "array_pattern":
                items = members.iterate(at, values)
                pending += [(entry, items) for entry in node.children]
            elif node.kind == "rest_pattern":
                pending.append((node.children[0], (self.machine.make(at, Kind.LIST, values),)))
            else:
                members.set(at, (self.machine.globals,), frame.module.syntax.of(node), values)

    def _entry(self, frame: Frame, entry: Node, holders: Values) -> tuple[Node, Values]:
        """What an entry of an object pattern assigns to, and the values."""
        members, at = self.world.members, Place(frame, entry)
        if entry.kind != "rest_pattern":
            return entry.get("value") or entry, members.get(at, holders, self.key(frame, entry))
        rest = (self.machine.make(at, Kind.PLAIN),)
        taken = [property_name(frame.module.syntax, each) for each in entry.parent.children]
        members.copy(at, holders, rest, frozenset(name for name in taken if name is not None))
        return entry.children[0], rest

    def _call(self, frame: Frame, node: Node) -> Values:
        at, callee = Place(frame, node), callee_of(node)
        loaded = self.world.modules.load_lazily(at)
        if loaded is not None:
            return loaded
        # The grammar takes `await f<T>()` for a call of `await f`.
        is_misread = callee.kind == "await_expression" and callee.parent is node
        if is_misread:
            callee = unwrap(callee.children[0])
        receivers = self._callees(frame, callee)
        if len(receivers) > 1:
            receivers.pop(Atom.PRIMITIVE, None)
        if compared := node.get("type_arguments"):
            # In JavaScript, `a < b > (c)` is two comparisons.
            for name in (each for each in compared.walk() if each.binding):
                self.world.members.observe(at, self._name(frame, name))
        if list(receivers) == [Atom.MAKER]:
            return self._make_handler(at)

        outer = wrapped(node).parent
        is_awaited = is_misread or outer.kind == "await_expression"
        while outer.kind == "await_expression" or outer.words == ("void",):
            outer = wrapped(outer).parent
        is_new, is_discarded = node.kind == "new_expression", outer.kind == "expression_statement"
        call = Call(at, NOTHING, self._arguments(frame, node), is_new, is_awaited, is_discarded)
        if callee.kind == "super":
            return self._call_super(frame, call)
        results = []
        for function, this in receivers.items():
            results.append(self.world.calls.call((function,), replace(call, this=tuple(this))))
        if is_misread:
            self.machine.effect(at, Effect.AWAITS)
            return self.world.members.awaited(at, join(*results))
        return join(*results)

    def _callees(self, frame: Frame, callee: Node) -> dict[Value, list[Value]]:
        """Each function that may be called, with what its `this` may be."""
        if callee.kind in ("import", "super"):
            return {}
        if callee.kind not in MEMBERS:
            return {function: [] for function in self.evaluate(frame, callee)}
        if callee["object"].kind == "super":
            return {function: list(self._this(frame)) for function in self._member(frame, callee)}
        found: dict[Value, list[Value]] = {}
        holders = self.evaluate(frame, callee["object"])
        at, name = Place(frame, callee), self._member_name(frame, callee)
        for holder in self.world.members.having(at, holders, name):
            for function in self.world.members.method(at, holder, name):
                found.setdefault(function, []).append(holder)
        return found

    def _call_super(self, frame: Frame, call: Call) -> Values:
        constructor = frame.with_this().callee
        assert constructor
        assert constructor.holder
        classes = self.machine.peek(constructor.holder.slot("constructor"))
        inner = replace(call, this=self._this(frame))
        return self.world.classes.initialise(self._parents_of(classes), inner)

    def _arguments(self, frame: Frame, call: Node) -> Arguments:
        template = call.get("arguments")
        if template and template.kind == "template_string":
            strings = (self.machine.make(Place(frame, template), Kind.DATA),)
            return Arguments([strings, *self._substitutions(frame, template)])
        nodes = arguments_of(call)
        spreads = [at for at, node in enumerate(nodes) if node.kind == "spread_element"]
        count = spreads[0] if spreads else len(nodes)
        values = [self._item(frame, node) for node in nodes]
        return Arguments(values[:count], join(NOTHING, *values[count:]), nodes[:count])

    def _make_handler(self, at: Place) -> Values:
        machine, (frame, node) = self.machine, at
        machine.note_callee(Call(at), Atom.MAKER)
        given = arguments_of(node)
        passed_on = unwrap(given[0]).binding if len(given) == 1 else None
        if passed_on and passed_on.kind != "import":
            # A wrapper's argument is needed only by the function whose handler it becomes.
            cell = frame.variable(passed_on)
            handler = self.world.calls.make_handler(at, machine.peek(cell))
            handler.items.implies[cell] = None
            return (handler,)
        was_making, machine.is_making = machine.is_making, True
        bodies = self._arguments(frame, node).at(0)
        machine.is_making = was_making
        return (self.world.calls.make_handler(at, bodies),)

    def _element(self, frame: Frame, node: Node) -> Values:
        """JSX is a call of its factory, with the tag, the attributes and the children."""
        at, tag = Place(frame, node), node.get("open_tag") or node
        name, attributes = tag.get("name"), self.machine.make(at, Kind.PLAIN)
        is_component = name and (name.binding or name.children)
        components = self.evaluate(frame, name) if name and is_component else PRIMITIVE
        inside = [each for each in tag.children if each.field == "attribute"]
        if tag is not node:
            inside += [each for each in node.children if not each.field]
        contents = join(PRIMITIVE, *[self._inside_element(frame, each) for each in inside])
        contents = join(contents, (self.machine.make(at, Kind.LIST, contents),))
        self.machine.store(at, attributes, None, contents)
        factories, fragments = self.world.modules.jsx_factory(at)
        given = Arguments([join(components, fragments), (attributes,)], contents)
        return self.world.calls.call(factories, Call(at, NOTHING, given))

    def _inside_element(self, frame: Frame, node: Node) -> Values:
        if node.kind == "jsx_attribute":
            node = node.children[-1]
        if node.kind in ("jsx_element", "jsx_self_closing_element"):
            return self.evaluate(frame, node)
        if node.kind != "jsx_expression" or not node.children:
            return PRIMITIVE
        inner = node.children[0]
        if inner.kind != "spread_element":
            return self.evaluate(frame, inner)
        spread = self.evaluate(frame, inner.children[0])
        return self.world.members.get(Place(frame, inner), spread, None)
