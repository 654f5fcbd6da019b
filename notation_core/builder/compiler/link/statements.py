"""Runs statements. Every branch is taken, so their order and their conditions do not matter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from notation_core.builder.compiler.link.heap import (
    NOTHING,
    PRIMITIVE,
    Call,
    Effect,
    Foreign,
    Frame,
    Kind,
    Obj,
    Place,
    Values,
    join,
)
from notation_core.builder.compiler.parse.access import (
    is_parameter_property,
    literal,
    parameters_of,
)
from notation_core.builder.compiler.parse.scopes import declared_by
from notation_core.builder.compiler.parse.syntax import NAMESPACES, VARIABLES, Node

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World

# These do nothing but run what is in them.
_GROUPS = frozenset(
    {"do_statement", "else_clause", "expression_statement", "finally_clause", "for_statement"}
    | {"if_statement", "labeled_statement", "statement_block", "switch_body", "switch_case"}
    | {"switch_default", "switch_statement", "try_statement", "while_statement", "with_statement"}
)
_IDLE = frozenset(
    {"break_statement", "continue_statement", "debugger_statement", "empty_statement"}
    | {"statement_identifier"}
)
_HOISTED = ("function_declaration", "generator_function_declaration")


class Statements:
    def __init__(self, world: World) -> None:
        self.world, self.machine = world, world.machine

    def run(self, frame: Frame, statements: Sequence[Node]) -> None:
        pending = list(reversed(statements))
        while pending:
            node = pending.pop()
            if node.kind in _GROUPS:
                pending += reversed(hoisted_first(node.children))
            elif node.kind not in _IDLE:
                pending += reversed(self._run_one(frame, node))

    def _run_one(self, frame: Frame, node: Node) -> list[Node]:
        """Gives the statements inside it, which are still to run."""
        expressions, at = self.world.expressions, Place(frame, node)
        if node.kind in VARIABLES:
            for declarator in node.children:
                self._declare(frame, declarator)
        elif node.kind == "return_statement":
            if node.children:
                self._give(at, expressions.evaluate(frame, node.children[0]))
        elif node.kind == "throw_statement":
            self.machine.effect(at, Effect.THROWS)
            self.machine.add(self.machine.thrown, expressions.evaluate(frame, node.children[0]))
        elif node.kind == "catch_clause":
            if parameter := node.get("parameter"):
                expressions.assign(frame, parameter, self.caught(at))
            return [node["body"]]
        elif node.kind == "for_in_statement":
            self._loop(frame, node)
            return [node["body"]]
        elif node.kind == "export_statement":
            self._export(frame, node)
        elif node.kind == "import_statement":
            self._import_require(frame, node.children[0])
        elif node.kind == "import_alias":
            name, source = node.children
            expressions.assign(frame, name, expressions.evaluate(frame, source))
        elif node.kind == "enum_declaration":
            self._enum(frame, node)
        else:
            expressions.evaluate(frame, node)
        return []

    def _declare(self, frame: Frame, declarator: Node) -> None:
        expressions, value = self.world.expressions, declarator.get("value")
        values = expressions.evaluate(frame, value) if value else NOTHING
        expressions.assign(frame, declarator["name"], values)
        if frame.module.syntax.is_using(declarator.parent):
            at = Place(frame, declarator)
            for name in ("@@dispose", "@@asyncDispose"):
                disposers = self.world.members.get(at, values, name)
                self.world.calls.call(disposers, Call(at, values, is_deferred=True))

    def _loop(self, frame: Frame, node: Node) -> None:
        members, at = self.world.members, Place(frame, node["right"])
        sources = self.world.expressions.evaluate(frame, node["right"])
        if "of" in node.words:
            items = members.iterate(at, sources)
        else:
            members.list_keys(at, sources)
            items = PRIMITIVE
        if "await" in node.words:
            self.machine.effect(at, Effect.AWAITS)
            items = members.awaited(at, items)
        self.world.expressions.assign(frame, node["left"], items)

    def caught(self, at: Place) -> Values:
        """Anything that was thrown anywhere, or an error that JavaScript made."""
        return join(self.machine.peek(self.machine.thrown), (self.machine.make(at, Kind.DATA),))

    def _export(self, frame: Frame, node: Node) -> None:
        at, declaration = Place(frame, node), node.get("declaration")
        if declaration:
            self.run(frame, [declaration])
        elif node.binding:
            values = self.world.expressions.evaluate(frame, node["value"])
            self.machine.write(at, frame.variable(node.binding), values)
        elif "=" in node.words:
            values = self.world.expressions.evaluate(frame, node.children[0])
            self.world.members.set(
                at, self.world.modules.commonjs_name(at, "module"), "exports", values
            )

    def _import_require(self, frame: Frame, clause: Node) -> None:
        if clause.kind == "import_require_clause":
            values = self.world.modules.load_lazily(Place(frame, clause))
            self.world.expressions.assign(frame, clause.children[0], values or NOTHING)

    def _named_object(self, frame: Frame, name: Node) -> Values:
        """The object of a namespace or an enum, which may add to an earlier one of its name."""
        machine, at = self.machine, Place(frame, name)
        if name.kind == "nested_identifier":
            outer, key = self._named_object(frame, name["object"]), name["property"]
            made = (machine.make(at, Kind.PLAIN),)
            self.world.members.set(at, outer, frame.module.syntax.of(key), made)
            return self.world.members.get(at, outer, frame.module.syntax.of(key))
        assert name.binding
        first = Place(frame, name.binding.declarations[0])
        machine.write(at, frame.variable(name.binding), (machine.make(first, Kind.PLAIN),))
        return machine.read(at, frame.variable(name.binding))

    def _enum(self, frame: Frame, node: Node) -> None:
        syntax, objects = frame.module.syntax, self._named_object(frame, node["name"])
        for member in node["body"].children:
            name, value = member.get("name") or member, member.get("value")
            if value:
                self.world.expressions.evaluate(frame, value)
            self.world.expressions.assign(frame, name, PRIMITIVE)
            key = literal(syntax, name) or syntax.of(name)
            self.world.members.set(Place(frame, member), objects, key, PRIMITIVE)
        # The way back from a number to its name.
        self.world.members.set(Place(frame, node), objects, None, PRIMITIVE)

    def namespace(self, frame: Frame, node: Node) -> Values:
        machine, objects = self.machine, self._named_object(frame, node["name"])
        self.run(frame, [node["body"]])
        exports = [each for each in node["body"].children if each.kind == "export_statement"]
        for binding in (binding for each in exports for binding in declared_by(each)):
            # The variable and the member are one.
            variable = frame.variable(binding)
            self.world.members.set(
                Place(frame, node), objects, binding.name, machine.peek(variable)
            )
            for holder in objects:
                if isinstance(holder, Obj):
                    member = holder.slot(binding.name)
                    member.implies[variable] = variable.implies[member] = None
                    machine.add(variable, machine.peek(member))
        return NOTHING

    def namespaces_around(self, frame: Frame, node: Node) -> Iterator[Values]:
        if not frame.module.names.has_namespaces:
            return
        while node.kind != "program":
            node = node.parent
            if node.kind in NAMESPACES or node.kind == "enum_declaration":
                name = node["name"]
                while name.children:
                    yield self.world.expressions.evaluate(frame, name)
                    name = name["object"]
                yield self.world.expressions.evaluate(frame, name)

    def run_function(self, frame: Frame) -> None:
        function = frame.function
        assert function
        if function.kind == "public_field_definition":
            body = function["value"]
        else:
            body = function["body"]
            for position, parameter in enumerate(parameters_of(function)):
                self._receive(frame, position, parameter)
        if "async" in function.words or "*" in function.words:
            self.machine.add(frame.result, (self.product_of(frame),))
        if body.kind == "statement_block":
            self.run(frame, [body])
        else:
            self._give(Place(frame, body), self.world.expressions.evaluate(frame, body))

    def product_of(self, frame: Frame) -> Obj:
        """The promise or the generator that a call gives."""
        assert frame.function
        kind = Kind.GENERATOR if "*" in frame.function.words else Kind.PROMISE
        return self.machine.make(Place(frame, frame.function), kind)

    def _give(self, at: Place, values: Values) -> None:
        function = at.frame.function
        if function and ("async" in function.words or "*" in function.words):
            self.machine.store_items(at, self.product_of(at.frame), values)
            for value in values:
                if isinstance(value, Foreign) and "async" in function.words:
                    self.world.foreign.wait_for(at, value.region)
        else:
            self.machine.add(at.frame.result, values)

    def _receive(self, frame: Frame, position: int, parameter: Node) -> None:
        machine, expressions, at = self.machine, self.world.expressions, Place(frame, parameter)
        pattern, default = parameter.get("pattern") or parameter, parameter.get("value")
        if pattern.kind == "rest_pattern":
            expressions.assign(frame, pattern, self.arguments_from(at, frame, position))
            return
        cells = [*frame.arguments[position : position + 1], frame.rest]
        values = join(*[machine.peek(cell) for cell in cells])
        is_property = is_parameter_property(parameter)
        if pattern.binding and not default and not is_property:
            # The argument is needed only where the parameter is read.
            variable = frame.variable(pattern.binding)
            variable.implies.update(dict.fromkeys(cells))
            machine.add(variable, values)
            return
        for cell in cells:
            machine.depend(at, cell)
        if default:
            values = join(values, expressions.evaluate(frame, default))
        expressions.assign(frame, pattern, values)
        if is_property:
            this = machine.peek(frame.this)
            self.world.members.set(at, this, frame.module.syntax.of(pattern), values)

    def arguments_from(self, at: Place, frame: Frame, position: int) -> Values:
        cells = [*frame.arguments[position:], frame.rest]
        return join(*[self.machine.read(at, cell) for cell in cells])


def hoisted_first(statements: list[Node]) -> list[Node]:
    """Any order gives the same result, but this one saves running their callers twice."""
    return sorted(
        statements, key=lambda node: (node.get("declaration") or node).kind not in _HOISTED
    )
