"""Finds where CommonJS with no "use strict" would change its meaning in a bundle, which is strict.

emit/sloppy.py keeps the meaning of `Sloppiness`. The rest is refused.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from notation_core.builder.compiler.parse.access import (
    MEMBERS,
    callee_of,
    chain_from,
    member_name,
    parameters_of,
    unwrap,
    wrapped,
)
from notation_core.builder.compiler.parse.scopes import Names, owner_of, pattern_names
from notation_core.builder.compiler.parse.syntax import CLASSES, FUNCTIONS, Node, Syntax

_OF_COMMONJS = ("__dirname", "__filename", "exports", "module", "require")
_ONLY_READ_ARGUMENTS = ("apply", "from", "concat", "forEach", "join", "map", "slice")


@dataclass
class Sloppiness:
    # Members that are written or deleted, which fails in silence.
    members: list[Node] = field(default_factory=list)
    # Names that are assigned and never declared.
    new_globals: list[Node] = field(default_factory=list)
    # Each `this` that is never undefined or a primitive, and the functions that have one.
    receivers: list[Node] = field(default_factory=list)
    functions: set[Node] = field(default_factory=set)
    # What no edit can keep, each with what it does.
    refused: list[tuple[Node, str]] = field(default_factory=list)


def find_sloppiness(syntax: Syntax, names: Names) -> Sloppiness:
    return _Finder(syntax, names).run()


class _Finder:
    def __init__(self, syntax: Syntax, names: Names) -> None:
        self.syntax, self.names = syntax, names
        self.found = Sloppiness()
        self.written: set[Node] = set()

    def run(self) -> Sloppiness:
        nodes = list(self._sloppy_nodes())
        for node in nodes:
            for target in _targets(node):
                self._write(node, unwrap(target))
        for node in nodes:
            if node.kind == "this" and (function := _function_around(node)):
                self.found.receivers.append(node)
                self.found.functions.add(function)
            elif node.kind == "identifier":
                self._name(node)
            elif node.kind in FUNCTIONS:
                self._function(node)
        return self.found

    def _sloppy_nodes(self) -> Iterator[Node]:
        pending = [self.syntax.root]
        while pending:
            node = pending.pop()
            body = node.get("body") if node.kind in FUNCTIONS else node
            if node.kind not in CLASSES and not (body and self._is_strict(body)):
                yield node
                pending.extend(reversed(node.children))

    def _is_strict(self, body: Node) -> bool:
        if body.kind != "program" and body.parent.kind not in FUNCTIONS:
            return False
        for statement in body.children:
            if statement.kind != "expression_statement" or statement.children[0].kind != "string":
                break
            if self.syntax.of(statement.children[0])[1:-1] == "use strict":
                return True
        return False

    def _refuse(self, node: Node, what: str) -> None:
        self.found.refused.append((node, what))

    def _write(self, writer: Node, target: Node) -> None:
        self.written.add(target)
        text = self.syntax.of(target)
        if target.kind in MEMBERS:
            is_optional = _is_optional(target)
            if text != "module.exports" and target["object"].kind != "super" and not is_optional:
                self.found.members.append(target)
        elif writer.kind == "unary_expression":
            return  # esbuild refuses `delete name`.
        elif text in ("arguments", "eval"):
            self._refuse(target, f"assigns to `{text}`")
        elif target.binding:
            if target.binding.declarations[0].parent.kind == "function_expression":
                self._refuse(target, "assigns to a function expression's own name")
        elif text not in _OF_COMMONJS and writer.kind in (
            "assignment_expression",
            "for_in_statement",
        ):
            self.found.new_globals.append(target)

    def _name(self, name: Node) -> None:
        text, chain = self.syntax.of(name), chain_from(self.syntax, name)
        first = chain.names[0] if chain.names else None
        if name.binding:
            is_function = name.binding.declarations[0].parent.kind in FUNCTIONS
            if is_function and name.binding.kind == "local" and first in ("arguments", "caller"):
                self._refuse(name, f"reads a function's `{first}`")
        elif text == "eval" and chain.call and not chain.names:
            self._refuse(name, "calls eval(), whose code would be strict too")
        elif text == "arguments" and first == "callee":
            self._refuse(name, "uses `arguments.callee`")
        elif text == "arguments" and first != "length" and self._shares_with_parameters(name):
            self._refuse(name, "may change a parameter through `arguments`, or the reverse")

    def _shares_with_parameters(self, arguments: Node) -> bool:
        function = _function_around(arguments)
        listed = parameters_of(function) if function else []
        names = [each.get("pattern") or each for each in listed if not each.get("value")]
        bindings = [name.binding for name in names if name.binding]
        if len(bindings) < len(listed):
            return False  # Only plain parameters are tied to `arguments`.
        uses = [use for binding in bindings for use in binding.references]
        is_declared_again = any(len(binding.declarations) > 1 for binding in bindings)
        if is_declared_again or not self.written.isdisjoint(uses):
            return True
        return bool(uses) and not self._is_only_read(wrapped(arguments))

    def _is_only_read(self, arguments: Node) -> bool:
        holder = arguments.parent
        if holder.kind in MEMBERS:
            return holder not in self.written
        if holder.kind != "arguments":
            return holder.kind in ("for_in_statement", "spread_element")
        callee = callee_of(holder.parent)
        if callee.kind in MEMBERS and member_name(self.syntax, callee) == "call":
            callee = unwrap(callee["object"])
        is_member = callee.kind in MEMBERS
        name = member_name(self.syntax, callee) if is_member else self.syntax.of(callee)
        return name in _ONLY_READ_ARGUMENTS

    def _function(self, function: Node) -> None:
        parameters = [name for each in parameters_of(function) for name in pattern_names(each)]
        if len({name.binding for name in parameters}) < len(parameters):
            self._refuse(function, "has two parameters with one name")
        block = function.parent
        is_nested = block.kind != "program" and block.parent.kind not in FUNCTIONS
        if function.kind != "function_declaration" or not is_nested:
            return
        own, scope = function["name"], owner_of(function) or self.syntax.root
        for use in (*self.names.globals, *self.names.references):
            is_other = use.binding is not own.binding and scope.holds(use)
            if is_other and self.syntax.of(use) == self.syntax.of(own) and not _is_inner(use):
                self._refuse(use, "may use a function outside the block that declares it")
                return


def _is_inner(use: Node) -> bool:
    """Whether it names a parameter or a function, which no block's function replaces."""
    if use.binding is None:
        return False
    holder = use.binding.declarations[0].parent
    is_in_block = holder.parent.kind != "program" and holder.parent.parent.kind not in FUNCTIONS
    return use.binding.kind == "parameter" or (holder.kind in FUNCTIONS and is_in_block)


def _is_optional(node: Node) -> bool:
    """Whether a `?.` may cut it short, which only `delete` allows."""
    while node.kind in MEMBERS or node.kind == "call_expression":
        if any(child.kind == "optional_chain" for child in node.children):
            return True
        node = node.children[0]
    return False


def _targets(node: Node) -> list[Node]:
    if node.kind == "update_expression" or node.words == ("delete",):
        return [node["argument"]]
    is_assignment = node.kind in ("assignment_expression", "augmented_assignment_expression")
    is_loop = node.kind == "for_in_statement" and not {"const", "let", "var"} & set(node.words)
    return list(pattern_names(node["left"])) if is_assignment or is_loop else []


def _function_around(node: Node) -> Node | None:
    """The one that gives it `this` and `arguments`."""
    function = owner_of(node)
    while function and function.kind == "arrow_function":
        function = owner_of(function)
    return function
