"""Lexical scopes: which declaration each name in a file refers to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from notation_core.builder.compiler.parse.syntax import (
    CALLS,
    CLASSES,
    FUNCTIONS,
    NAMESPACES,
    VARIABLES,
    Node,
    Syntax,
)

Kind = Literal["import", "parameter", "local"]

_NAMES = frozenset(
    {
        "identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
        "type_identifier",
    }
)
_BLOCKS = frozenset(
    {"catch_clause", "for_in_statement", "for_statement", "statement_block", "switch_body"}
)
_JSX_TAGS = frozenset({"jsx_opening_element", "jsx_self_closing_element"})


@dataclass(eq=False)
class Binding:
    name: str
    kind: Kind
    # The function that declares it. None for code that runs as the module loads.
    owner: Node | None
    is_module_level: bool
    declarations: list[Node] = field(default_factory=list)
    references: list[Node] = field(default_factory=list)


@dataclass
class Names:
    module: dict[str, Binding]
    # Each list is in source order.
    declarations: list[Node] = field(default_factory=list)
    references: list[Node] = field(default_factory=list)
    globals: list[Node] = field(default_factory=list)
    jsx: list[Node] = field(default_factory=list)
    # Each `this` and `super`, and each function or field with code that runs later.
    receivers: list[Node] = field(default_factory=list)
    functions: list[Node] = field(default_factory=list)
    calls: dict[Node | None, list[Node]] = field(default_factory=dict)
    has_namespaces: bool = False


class _Scope:
    __slots__ = ("bindings", "hoists_to", "owner", "parent")

    def __init__(self, parent: _Scope | None, owner: Node | None, holds_vars: bool) -> None:
        self.parent = parent
        self.owner = owner
        self.hoists_to: _Scope = self if holds_vars or parent is None else parent.hoists_to
        self.bindings: dict[str, Binding] = {}


def _around(holder: Node, scope: _Scope) -> _Scope:
    """A parameter's decorator runs with its class, and cannot see the parameters."""
    if holder.parent.kind == "formal_parameters" and scope.parent:
        return scope.parent
    return scope


def is_deferred(node: Node) -> bool:
    """Whether the code in `node` runs later than the code around it."""
    is_field = node.kind == "public_field_definition" and "static" not in node.words
    return is_field or node.kind in FUNCTIONS


def owner_of(node: Node) -> Node | None:
    while node.kind != "program":
        node = node.parent
        if is_deferred(node):
            return node
    return None


def pattern_names(pattern: Node) -> Iterator[Node]:
    """What a pattern assigns to: names and, in an assignment, members."""
    pending = [pattern]
    while pending:
        node = pending.pop()
        if node.kind in ("object_pattern", "array_pattern", "rest_pattern"):
            pending.extend(reversed(node.children))
        elif node.kind in ("assignment_pattern", "object_assignment_pattern"):
            pending.append(node["left"])
        elif node.kind == "pair_pattern":
            pending.append(node["value"])
        elif node.kind in ("required_parameter", "optional_parameter"):
            pending.append(node.get("pattern") or node["name"])
        elif node.kind != "this":
            yield node


def bindings_in(pattern: Node) -> list[Binding]:
    return [name.binding for name in pattern_names(pattern) if name.binding]


def declared_by(statement: Node) -> list[Binding]:
    """What the statement itself declares, with nothing of the blocks in it."""
    if statement.binding:
        return [statement.binding]
    node = statement.get("declaration") or statement
    if node.kind in VARIABLES:
        return [binding for each in node.children for binding in bindings_in(each["name"])]
    name = node.children[0] if node.kind == "import_alias" else node.get("name")
    while name and name.kind == "nested_identifier":
        name = name["object"]
    return bindings_in(name) if name else []


def bind_names(syntax: Syntax) -> Names:
    """Sets `binding` on each name in the tree."""
    return _Binder(syntax).run()


class _Binder:
    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.module = _Scope(None, None, holds_vars=True)
        self.names = Names(self.module.bindings)

    def run(self) -> Names:
        unresolved = []
        pending = [(child, self.module) for child in reversed(self.syntax.root.children)]
        while pending:
            node, scope = pending.pop()
            if node.kind in _NAMES:
                if node.binding is None and not self._is_html_tag(node):
                    unresolved.append((node, scope))
            elif node.kind in ("super", "this"):
                self.names.receivers.append(node)
            elif node.children or node.kind in _JSX_TAGS:
                inner = self._enter(node, scope)
                if inner is None:
                    continue
                for child in reversed(node.children):
                    is_outside = child.kind in ("computed_property_name", "decorator")
                    pending.append((child, _around(node, scope) if is_outside else inner))
        for node, scope in unresolved:
            self._resolve(node, scope)
        self.names.declarations.sort(key=lambda node: node.start)
        return self.names

    def _is_html_tag(self, name: Node) -> bool:
        if name.parent.kind not in _JSX_TAGS:
            return False
        text = self.syntax.of(name)
        return "a" <= text[0] <= "z" or "-" in text

    def _resolve(self, node: Node, scope: _Scope | None) -> None:
        name = self.syntax.of(node)
        while scope and name not in scope.bindings:
            scope = scope.parent
        if scope is None:
            self.names.globals.append(node)
            return
        node.binding = scope.bindings[name]
        node.binding.references.append(node)
        self.names.references.append(node)

    def _declare(self, pattern: Node | None, scope: _Scope, kind: Kind = "local") -> None:
        if pattern is None:
            return
        for node in pattern_names(pattern):
            name = self.syntax.of(node)
            if name not in scope.bindings:
                scope.bindings[name] = Binding(name, kind, scope.owner, scope is self.module)
            node.binding = scope.bindings[name]
            node.binding.declarations.append(node)
            self.names.declarations.append(node)

    def _declare_variable(self, pattern: Node, scope: _Scope, is_var: bool) -> None:
        if not is_var:
            self._declare(pattern, scope)
            return
        for node in pattern_names(pattern):
            home = scope.hoists_to
            # `var a` in a function with a parameter `a` is that parameter.
            known = home.parent and home.parent.bindings.get(self.syntax.of(node))
            if known and known.kind == "parameter" and known.owner is home.owner:
                home.bindings[known.name] = known
            self._declare(node, home)

    def _enter(self, node: Node, scope: _Scope) -> _Scope | None:
        """Declares what `node` declares. Gives its children's scope, or None to skip them."""
        kind = node.kind
        if kind in CALLS:
            self.names.calls.setdefault(scope.owner, []).append(node)
        elif kind in VARIABLES:
            for declarator in node.children:
                self._declare_variable(declarator["name"], scope, kind == "variable_declaration")
        elif is_deferred(node):
            return self._enter_function(node, scope)
        elif kind in _BLOCKS:
            return self._enter_block(node, scope)
        elif kind in CLASSES:
            scope = _Scope(scope, scope.owner, False) if kind == "class" else scope
            self._declare(node.get("name"), scope)
        elif kind in NAMESPACES or kind == "enum_declaration":
            return self._enter_namespace(node, scope)
        elif kind == "import_statement":
            self._declare_imports(node, scope)
            return None
        elif kind == "import_alias":
            self._declare(node.children[0], scope)
        elif kind in _JSX_TAGS:
            self.names.jsx.append(node)
        elif kind in ("export_clause", "namespace_export", "jsx_namespace_name"):
            return None
        return scope

    def _enter_function(self, node: Node, scope: _Scope) -> _Scope:
        self.names.functions.append(node)
        if node.kind in ("function_expression", "generator_function"):
            scope = _Scope(scope, scope.owner, False)
        if node.kind not in ("method_definition", "public_field_definition"):
            self._declare(node.get("name"), scope)
        inner = _Scope(scope, node, holds_vars=True)
        if listed := node.get("parameters"):
            for parameter in listed.children:
                self._declare(parameter, inner, "parameter")
        else:
            self._declare(node.get("parameter"), inner, "parameter")
        return inner

    def _enter_block(self, node: Node, scope: _Scope) -> _Scope:
        parent = node.parent.kind
        holds_vars = parent in FUNCTIONS or parent in NAMESPACES or parent == "class_static_block"
        inner = _Scope(scope, scope.owner, holds_vars)
        if node.kind == "catch_clause":
            self._declare(node.get("parameter"), inner)
        elif node.kind == "for_in_statement" and {"const", "let", "var"} & set(node.words):
            self._declare_variable(node["left"], inner, "var" in node.words)
        return inner

    def _enter_namespace(self, node: Node, scope: _Scope) -> _Scope:
        self.names.has_namespaces = True
        name = node["name"]
        while name.children:
            name = name.children[0]
        self._declare(name, scope)
        inner = _Scope(scope, scope.owner, False)
        if node.kind == "enum_declaration":
            for member in node["body"].children:
                self._declare(member.get("name") or member, inner)
        return inner

    def _declare_imports(self, statement: Node, scope: _Scope) -> None:
        for node in statement.walk(stop_at=frozenset({"import_specifier", "import_attribute"})):
            if node.kind == "import_specifier" and "type" in node.words:
                self.syntax.type_names.add(self.syntax.of(node.children[-1]))
            elif node.kind == "import_specifier":
                self._declare(node.children[-1], scope, "import")
            elif node.kind == "identifier":
                is_require = node.parent.kind == "import_require_clause"
                self._declare(node, scope, "local" if is_require else "import")
