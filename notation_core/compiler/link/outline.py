"""Divides a module into the parts that an output can keep or drop."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from notation_core.compiler.link.choices import declaration_in, find_choices
from notation_core.compiler.link.declarations import Facts
from notation_core.compiler.link.interpreter import is_parameter_property
from notation_core.compiler.link.origins import Key
from notation_core.compiler.link.source import Source
from notation_core.compiler.link.uses import Use, member_keys
from notation_core.compiler.parse.access import (
    arguments_of,
    parameters_of,
    pattern_entries,
    property_name,
    root_of,
    unwrap,
)
from notation_core.compiler.parse.formatting import statements_of
from notation_core.compiler.parse.module import Module
from notation_core.compiler.parse.scopes import Binding, owner_of, pattern_names
from notation_core.compiler.parse.syntax import CLASSES, FUNCTIONS, NAMESPACES, VARIABLES, Node
from notation_core.compiler.parse.updates import (
    is_only_update,
    is_pure,
    loop_body,
    written_bindings,
)

_DECLARATIONS = FUNCTIONS | CLASSES | NAMESPACES | {"enum_declaration", "import_alias"}
_CONTAINERS = frozenset(
    {"do_statement", "for_in_statement", "for_statement", "if_statement", "labeled_statement"}
    | {"statement_block", "switch_statement", "try_statement", "while_statement"}
)
_CLAUSES = frozenset(
    {"catch_clause", "else_clause", "finally_clause", "switch_body", "switch_case"}
    | {"switch_default"}
)


class Role(Enum):
    MODULE = auto()
    # Statements.
    DECLARATION = auto()
    UPDATE = auto()
    EFFECT = auto()
    JUMP = auto()
    CONTAINER = auto()
    # Pieces of a statement that can go if nothing uses them.
    ARGUMENT = auto()
    PARAMETER = auto()
    PROPERTY = auto()
    # What only the stripped copy holds, and what only the bundle does.
    SETTINGS = auto()
    HANDLER = auto()


@dataclass(eq=False)
class Part:
    role: Role
    node: Node
    start: int
    end: int
    owner: Node | None = None
    # It is needed if any of these is.
    keys: list[Key] = field(default_factory=list)
    # What it updates. None stands for anything that its module, or its helper, does not declare.
    writes: list[Binding | None] = field(default_factory=list)
    # The container that it is a statement of, and a container's statements.
    holder: Part | None = None
    members: list[Part] = field(default_factory=list)
    # Whether running it does nothing but give a value to what it declares.
    is_pure: bool = False
    # Whether it is a call of a factory, and nothing more.
    is_plain: bool = False
    declares: bool = False
    makes_handler: bool = False
    children: list[Part] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)


@dataclass(eq=False)
class Outline:
    source: Source
    # The module first, and each part before those inside it.
    parts: list[Part]


def outline_module(source: Source, facts: Facts, uses: list[Use]) -> Outline:
    return Outline(source, _Outliner(source.module, facts).run(uses))


class _Outliner:
    def __init__(self, module: Module, facts: Facts) -> None:
        self.module, self.facts = module, facts
        self.parts: list[Part] = []
        self.choices = find_choices(facts)
        self.chosen = {c.start: c for c in self.choices if c.kept.kind.endswith("_statement")}

    def run(self, uses: list[Use]) -> list[Part]:
        module, facts = self.module, self.facts
        self._add(Role.MODULE, module.syntax.root, None)
        if not module.is_opaque:
            written = module.interface.statements
            self._statements(
                [s for s in statements_of(module.syntax.root) if s not in written], None
            )
        for helper in sorted(facts.helpers, key=lambda node: node.start):
            self._helper(helper)
        for call, callees in facts.callees.items():
            self._arguments(call, callees)
        self._cuts()
        # Parts of equal extent were added from the outside in, and the sort keeps that order.
        self.parts.sort(key=lambda part: (part.start, -part.end))
        self._nest(uses)
        return self.parts

    def _add(self, role: Role, node: Node, owner: Node | None, keys: Iterable[Key] = ()) -> Part:
        self.parts.append(Part(role, node, node.start, node.end, owner, list(keys)))
        return self.parts[-1]

    def _statements(self, statements: list[Node], owner: Node | None) -> None:
        pending: list[tuple[Node, Part | None]] = [(each, None) for each in reversed(statements)]
        chosen_until = -1
        while pending:
            node, holder = pending.pop()
            if node.start < chosen_until:
                continue
            part, members = self._statement(node, owner)
            part.holder = holder
            if holder:
                holder.members.append(part)
            if choice := self.chosen.get(node.start):
                part.role, part.end, chosen_until = Role.EFFECT, choice.end, choice.end
            else:
                pending += [(member, part) for member in reversed(members)]

    def _statement(self, node: Node, owner: Node | None) -> tuple[Part, list[Node]]:
        syntax, part = self.module.syntax, self._add(Role.EFFECT, node, owner)
        inner = node.get("declaration") or node
        if inner.kind == "expression_statement":
            inner = unwrap(inner.children[0])
        body = loop_body(syntax, inner)
        if inner.kind == "variable_declarator":
            self._declarator(part, inner)
        elif inner.kind in VARIABLES and not syntax.of(inner).startswith(("using", "await")):
            part.role = Role.CONTAINER
            return part, inner.children
        elif inner.kind in _CONTAINERS or (body and body.kind == "statement_block"):
            part.role = Role.CONTAINER
            return part, list(_inner_statements(body or inner))
        elif inner.kind in _DECLARATIONS or inner.kind in ("export_statement", "import_statement"):
            part.role, part.is_pure = Role.DECLARATION, is_pure(inner)
            part.keys += [node.binding] if node.binding else []
            part.is_plain = bool(node.binding and declaration_in(self.facts, node["value"]))
        elif inner.kind in ("break_statement", "continue_statement"):
            part.role = Role.JUMP
        elif node.kind == "expression_statement" and declaration_in(self.facts, inner):
            part.role, part.is_plain = Role.DECLARATION, True
        elif node.kind == "expression_statement" and is_only_update(syntax, inner):
            part.role = Role.UPDATE
        return part, []

    def _declarator(self, part: Part, declarator: Node) -> None:
        name, value = declarator["name"], declarator.get("value")
        part.role, part.is_pure = Role.DECLARATION, is_pure(declarator)
        if value is None:
            return
        part.is_plain = declaration_in(self.facts, value) is not None
        is_alias = root_of(value).kind == "identifier" and self.facts.derived
        if is_alias and all(each in self.facts.derived for each in _bindings(name)):
            part.is_pure = True
        for piece in self._pattern(name, part.owner):
            piece.is_pure = part.is_pure
        if name.binding and not self.module.is_opaque:
            for entry, key in _literal_entries(self.module, value):
                keys = _member_keys(self.module, name.binding, key)
                self._add(Role.PROPERTY, entry, part.owner, keys)

    def _pattern(self, pattern: Node, owner: Node | None) -> list[Part]:
        entries = pattern_entries(self.module.syntax, pattern) or ()
        return [self._add(Role.PROPERTY, entry, owner, _bindings(entry)) for entry, _ in entries]

    def _helper(self, function: Node) -> None:
        body = function.get("body")
        if body is None:
            return
        for parameter in _parameters(self.module, function):
            if not _is_property(parameter):
                self._add(Role.PARAMETER, parameter, function, _bindings(parameter))
                self._pattern(parameter.get("pattern") or parameter, function)
        is_outlined = any(part.node.parent is body for part in self.parts if part.holder)
        if body.kind == "statement_block" and not is_outlined:
            self._statements(statements_of(body), function)

    def _arguments(self, call: Node, callees: list[tuple[Module, Node]]) -> None:
        owner = owner_of(call)
        for at, argument in enumerate(arguments_of(call)):
            is_spread = argument.kind == "spread_element"
            receivers = [
                (module, _receivers(_parameters(module, function), at, is_spread))
                for module, function in callees
            ]
            if not all(each and not any(map(_is_property, each)) for _, each in receivers):
                if is_spread:
                    return
                continue
            pairs = [(module, parameter) for module, each in receivers for parameter in each]
            self._add(Role.ARGUMENT, argument, owner, (b for _, p in pairs for b in _bindings(p)))
            if is_spread:
                return  # What follows it has no known position.
            for entry, name in _literal_entries(self.module, argument):
                keys = (key for pair in pairs for key in _received_as(*pair, name))
                self._add(Role.PROPERTY, entry, owner, keys)

    def _cuts(self) -> None:
        def cut(role: Role, node: Node, start: int, end: int) -> None:
            if start < end:
                self.parts.append(Part(role, node, start, end))

        for role, calls in ((Role.SETTINGS, self.facts.lambdas), (Role.HANDLER, self.facts.makers)):
            for given in filter(None, (call.get("arguments") for call in calls)):
                cut(role, given, given.start, given.end)
        for choice in self.choices:
            cut(Role.SETTINGS, choice.kept, choice.start, choice.kept.start)
            cut(Role.SETTINGS, choice.kept, choice.kept.end, choice.end)

    def _nest(self, uses: list[Use]) -> None:
        """Puts each part, use, declaration, write and declaring call in the part that holds it."""
        module, parents = self.module, {}
        stack: list[Part] = []
        for part in self.parts:
            while stack and stack[-1].end < part.end:
                stack.pop()
            if stack:
                stack[-1].children.append(part)
                parents[part] = stack[-1]
            stack.append(part)
        starts = [part.start for part in self.parts]

        def around(offset: int) -> Iterator[Part]:
            part: Part | None = self.parts[bisect_left(starts, offset + 1) - 1]
            while part:
                if offset < part.end:
                    yield part
                part = parents.get(part)

        for use in uses:
            next(around(use.offset)).uses.append(use)
        for name in module.names.declarations:
            binding = name.binding
            is_outlined = binding and (binding.owner is None or binding.owner in self.facts.helpers)
            if binding and binding.kind == "local" and is_outlined:
                for part in around(name.start):
                    if _is_in(part, binding) and part.role in _STATEMENTS:
                        part.keys.append(binding)
        for write in module.writes:
            if write.owner is None or write.owner in self.facts.helpers:
                holders = [part for part in around(write.node.start) if part.owner is write.owner]
                _record_write(holders, written_bindings(write))
        for call in self.facts.declaring:
            owner = owner_of(call)
            for part in around(call.start):
                if part.end >= call.end and (owner is None or owner.start <= part.start):
                    is_own = owner is None or part.owner is owner or part.holder
                    part.declares |= bool(is_own)
                    part.makes_handler |= bool(is_own) and call in self.facts.making


_STATEMENTS = (Role.DECLARATION, Role.UPDATE, Role.EFFECT, Role.CONTAINER)


def _is_in(part: Part, binding: Binding) -> bool:
    """Whether the binding belongs to the code that the part is in, or to a `forEach` there."""
    if part.owner is binding.owner:
        return True
    return bool(part.holder and binding.owner and binding.owner.holds(part.node))


def _record_write(holders: list[Part], bindings: list[Binding | None]) -> None:
    for part in holders:
        if part.role not in _STATEMENTS:
            continue
        for binding in bindings:
            is_own = binding and binding.kind != "import" and _is_in(part, binding)
            if binding and part.node.holds(binding.declarations[0]):
                continue
            part.writes.append(binding if is_own else None)
            part.keys += [binding] if is_own else []


def _inner_statements(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.kind in _CLAUSES:
            yield from _inner_statements(child)
        elif child.field in ("body", "consequence", "") and child.kind != "empty_statement":
            yield child


def _bindings(pattern: Node) -> list[Binding]:
    return [name.binding for name in pattern_names(pattern) if name.binding]


def _parameters(module: Module, function: Node) -> list[Node]:
    """None of them can go if the function looks at `arguments`."""
    inside = (name for name in module.names.globals if function.holds(name))
    if any(module.syntax.of(name) == "arguments" for name in inside):
        return []
    return parameters_of(function)


def _is_property(parameter: Node) -> bool:
    return is_parameter_property(parameter) or parameter.get("decorator") is not None


def _receivers(parameters: list[Node], at: int, is_spread: bool) -> list[Node]:
    has_rest = (
        parameters and (parameters[-1].get("pattern") or parameters[-1]).kind == "rest_pattern"
    )
    at = min(at, len(parameters) - 1) if has_rest else at
    return parameters[at:] if is_spread else parameters[at : at + 1]


def _literal_entries(module: Module, value: Node) -> list[tuple[Node, str]]:
    """The entries of an object literal that nothing can reach but by their names."""
    value = unwrap(value)
    if value.kind != "object" or any(node.kind in ("this", "super") for node in value.walk()):
        return []
    entries = ((entry, property_name(module.syntax, entry)) for entry in value.children)
    return [(entry, name) for entry, name in entries if name not in (None, "__proto__") and name]


def _member_keys(module: Module, binding: Binding, name: str) -> list[Key]:
    return member_keys(module.syntax, map(module.chain, binding.references), binding, name)


def _received_as(module: Module, parameter: Node, name: str) -> list[Key]:
    """The keys that show a helper to use the member `name` of what it gets as `parameter`."""
    pattern = parameter.get("pattern") or parameter
    entries = pattern_entries(module.syntax, pattern)
    if pattern.binding:
        return _member_keys(module, pattern.binding, name)
    if entries is None:
        return list(_bindings(pattern))
    named = [binding for entry, key in entries if key == name for binding in _bindings(entry)]
    rest = [binding for entry, key in entries if key is None for binding in _bindings(entry)]
    return [*named] or [key for binding in rest for key in _member_keys(module, binding, name)]
