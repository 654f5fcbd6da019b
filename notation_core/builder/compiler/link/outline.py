"""Divides a module into parts."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.builder.compiler.link.choices import Choice
from notation_core.builder.compiler.link.facts import Facts
from notation_core.builder.compiler.link.parts import Outline, Part, Role
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.uses import Use
from notation_core.builder.compiler.parse.access import (
    arguments_of,
    callee_of,
    is_parameter_property,
    parameters_of,
    pattern_entries,
    property_name,
    root_of,
    unwrap,
)
from notation_core.builder.compiler.parse.formatting import statements_of
from notation_core.builder.compiler.parse.scopes import is_deferred, owner_of
from notation_core.builder.compiler.parse.syntax import (
    CLASSES,
    FUNCTIONS,
    NAMESPACES,
    VARIABLES,
    Node,
)
from notation_core.builder.compiler.parse.updates import is_only_update, is_pure
from notation_core.builder.resolution import LocalFile

_DECLARATIONS = (FUNCTIONS | CLASSES | NAMESPACES) | {
    "enum_declaration",
    "export_statement",
    "import_alias",
    "import_statement",
}
_LOOPS = frozenset({"do_statement", "for_in_statement", "for_statement", "while_statement"})
_CONTAINERS = _LOOPS | {
    "if_statement",
    "labeled_statement",
    "statement_block",
    "switch_statement",
    "try_statement",
}
_CLAUSES = frozenset(
    {"catch_clause", "else_clause", "finally_clause", "switch_body", "switch_case"}
    | {"switch_default"}
)
# Of parts with equal extent, the one whose role comes first here is outside.
_NESTING = {role: at for at, role in enumerate(Role)}


def outline_module(source: Source, facts: Facts, choices: list[Choice], uses: list[Use]) -> Outline:
    outliner = _Outliner(source, facts, choices)
    outliner.divide()
    outline = Outline(source, _nested(outliner.parts))
    for use in uses:
        next(outline.around(use.offset, use.offset + 1)).uses.append(use)
    for name in source.module.names.declarations:
        binding = name.binding
        if binding is None or binding.kind == "import":
            continue
        if binding.owner is None or binding.owner in facts.helpers:
            outline.part_of(name, binding.owner).bindings.append(binding)
    for part in outline.parts:
        if part.role in (Role.JUMP, Role.FIXED):
            _mark_escapes(part)
    return outline


class _Outliner:
    def __init__(self, source: Source, facts: Facts, choices: list[Choice]) -> None:
        self.source, self.module, self.facts, self.choices = source, source.module, facts, choices
        self.parts: list[Part] = []
        self.chosen = {c.start: c for c in choices if c.kept.kind.endswith("_statement")}

    def divide(self) -> None:
        module, root = self.module, self.module.syntax.root
        self._add(Role.MODULE, root, None)
        for request, target in self.source.edges.items():
            if request.is_static and not isinstance(target, LocalFile):
                self._add(Role.IMPORT, request.holder, None)
        written = module.interface.statements
        self._statements([each for each in statements_of(root) if each not in written], None)
        self._pieces(root, None)
        for function in module.names.functions:
            self._function(function)
        self._cuts()

    def _add(self, role: Role, node: Node, owner: Node | None) -> Part:
        self.parts.append(Part(role, node, node.start, node.end, owner))
        return self.parts[-1]

    def _statements(self, statements: list[Node], owner: Node | None) -> None:
        pending: list[tuple[Node, Part | None]] = [(each, None) for each in reversed(statements)]
        chosen_until = -1
        while pending:
            node, holder = pending.pop()
            if node.start < chosen_until:
                continue
            part = self._add(Role.EFFECT, node, owner)
            if holder:
                holder.members.append(part)
            if choice := self.chosen.get(node.start):
                part.end = chosen_until = choice.end
                if choice.kept.kind == "return_statement":
                    part.role = Role.FIXED
            else:
                pending += [(member, part) for member in reversed(self._classify(part))]

    def _classify(self, part: Part) -> list[Node]:
        """Gives the statement its role. Returns the statements inside it."""
        syntax, node = self.module.syntax, part.node
        inner = node.get("declaration") or node
        is_expression = inner.kind == "expression_statement"
        if is_expression:
            inner = unwrap(inner.children[0])
        if inner.kind in VARIABLES and not syntax.is_using(inner):
            part.role = Role.CONTAINER
            return inner.children
        if inner.kind in _CONTAINERS:
            part.role = Role.CONTAINER
            return list(_inner_statements(inner))
        if inner.kind == "variable_declarator" or inner.kind in _DECLARATIONS:
            part.role, part.is_pure = Role.DECLARATION, is_pure(node)
            if node.binding:
                part.bindings.append(node.binding)
        elif inner.kind in ("break_statement", "continue_statement"):
            part.role = Role.JUMP
        elif inner.kind in ("return_statement", "string", "throw_statement"):
            part.role = Role.FIXED
        elif is_expression and is_only_update(syntax, inner, self.facts.of_builtins):
            part.role = Role.UPDATE
        return []

    def _function(self, function: Node) -> None:
        body = function.get("body") or function.get("value")
        if body is None:
            return
        first = function.get("parameters") or function.get("parameter") or body
        self.parts.append(Part(Role.BODY, function, first.start, body.end, function))
        if function not in self.facts.helpers:
            return
        if function.kind in FUNCTIONS:
            for parameter in parameters_of(function):
                if not is_parameter_property(parameter) and parameter.get("decorator") is None:
                    self._add(Role.PARAMETER, parameter, function)
        if body.kind == "statement_block":
            self._statements(statements_of(body), function)
        self._pieces(function, function)

    def _pieces(self, code: Node, owner: Node | None) -> None:
        """The entries of objects and of patterns, and the arguments that helpers get."""
        syntax = self.module.syntax
        pending = [each for each in code.children if each.field not in ("decorator", "name")]
        while pending:
            node = pending.pop()
            if is_deferred(node) or node.kind == "decorator":
                continue
            pending += node.children
            if node.kind == "object":
                for entry in node.children:
                    if property_name(syntax, entry) not in (None, "__proto__"):
                        self._add(Role.PROPERTY, entry, owner)
            elif node.kind == "object_pattern" and _declares_names(node):
                for entry, _ in pattern_entries(syntax, node) or ():
                    self._add(Role.PROPERTY, entry, owner)
            elif node in self.facts.of_helpers:
                for argument in arguments_of(node):
                    if argument.kind == "spread_element":
                        break  # What follows it has no known position.
                    self._add(Role.ARGUMENT, argument, owner)

    def _cuts(self) -> None:
        for call in self.facts.lambdas:
            if given := call.get("arguments"):
                part = self._add(Role.SETTINGS, given, owner_of(call))
                callee = root_of(callee_of(call)).binding
                part.is_certain = callee is not None and callee.owner is None
        for call in self.facts.makers:
            if (given := call.get("arguments")) and given.kind == "arguments":
                self._add(Role.HANDLER, given, owner_of(call))
        for call in self.facts.grants:
            part = self._add(Role.GRANT, call, owner_of(call))
            part.is_certain = part.owner is None or part.owner in self.facts.helpers
        for start, end, kept in self.choices:
            for span in ((start, kept.start), (kept.end, end)):
                if span[0] < span[1]:
                    self.parts.append(Part(Role.SETTINGS, kept, *span, owner_of(kept)))


def _nested(parts: list[Part]) -> list[Part]:
    """Puts each part in the one that holds it."""

    def order(part: Part) -> tuple[int, int, int, int]:
        # An arrow function's body has the extent of the function, which may be a piece itself.
        depth = part.owner.start if part.owner else -1
        rank = -1 if part.role is Role.BODY else _NESTING[part.role]
        return part.start, -part.end, depth, rank

    parts.sort(key=order)
    stack: list[Part] = []
    for part in parts:
        while stack and stack[-1].end < part.end:
            stack.pop()
        if stack:
            stack[-1].children.append(part)
            part.parent = stack[-1]
        stack.append(part)
    return parts


def _mark_escapes(jump: Part) -> None:
    """Marks the containers between the jump and where it leads."""
    node = jump.node
    is_labelled = jump.role is Role.JUMP and bool(node.children)
    holder = jump.parent
    while holder and holder.role is Role.CONTAINER:
        if jump.role is Role.JUMP and not is_labelled:
            is_switch = holder.node.kind == "switch_statement" and node.kind == "break_statement"
            if is_switch or holder.node.kind in _LOOPS:
                return
        if holder.escapes and jump.role is Role.FIXED and holder.leaves_function:
            return
        holder.escapes = True
        holder.leaves_function |= jump.role is Role.FIXED
        holder = holder.parent


def _declares_names(pattern: Node) -> bool:
    """False for the pattern of an assignment, of a loop and of a `catch`."""
    while pattern.parent.kind.endswith("pattern"):
        pattern = pattern.parent
    return pattern.parent.kind in (
        "optional_parameter",
        "required_parameter",
        "variable_declarator",
    )


def _inner_statements(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.kind in _CLAUSES:
            yield from _inner_statements(child)
        elif child.field in ("body", "consequence", "") and child.kind != "empty_statement":
            yield child
