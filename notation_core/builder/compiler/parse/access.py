"""Reads small shapes out of expressions: literals, property names and chains of members."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import NamedTuple

from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import CALLS, WRAPPERS, Node, Syntax

MEMBERS = frozenset({"member_expression", "subscript_expression"})


class Chain(NamedTuple):
    """The static members taken from a name: `a.b["c"]` has the names b and c."""

    names: tuple[str, ...]
    # The name itself, then the expression that ends at each member.
    nodes: tuple[Node, ...]
    # The call whose callee is the whole chain.
    call: Node | None


def unwrap(node: Node) -> Node:
    """The expression inside any parentheses and type assertions."""
    while node.kind in WRAPPERS and node.children:
        node = node.children[0]
    return node


def wrapped(node: Node) -> Node:
    while node.parent.kind in WRAPPERS and node.parent.children[0] is node:
        node = node.parent
    return node


def literal(syntax: Syntax, node: Node) -> str | None:
    """The text of a string that has no substitutions."""
    node = unwrap(node)
    if node.kind not in ("string", "template_string"):
        return None
    if any(child.kind == "template_substitution" for child in node.children):
        return None
    body = syntax.of(node)[1:-1]
    if "\\" not in body:
        return body
    with suppress(ValueError):
        return str(json.loads('"' + body.replace("\\'", "'") + '"'))
    return None


def member_name(syntax: Syntax, member: Node) -> str | None:
    if member.kind != "subscript_expression":
        return syntax.of(member["property"])
    return _key(syntax, unwrap(member["index"]))


def property_name(syntax: Syntax, entry: Node) -> str | None:
    """The key of an entry in an object, a pattern or a class. None if computed, or a spread."""
    if entry.kind == "object_assignment_pattern":
        entry = entry["left"]
    key = entry if entry.kind.startswith("shorthand") else entry.get("key") or entry.get("name")
    if key is None:
        return None
    if key.kind == "computed_property_name":
        return _key(syntax, key.children[0])
    return syntax.of(key) if "identifier" in key.kind else _key(syntax, key)


def _key(syntax: Syntax, node: Node) -> str | None:
    if node.kind == "number":
        return syntax.of(node) if syntax.of(node).isdigit() else None
    holder = node.get("object") if node.kind == "member_expression" else None
    if (
        holder
        and holder.kind == "identifier"
        and not holder.binding
        and syntax.of(holder) == "Symbol"
    ):
        return f"@@{syntax.of(node['property'])}"
    return literal(syntax, node)


def chain_from(syntax: Syntax, name: Node) -> Chain:
    names, nodes = [], [name]
    outer = wrapped(name)
    while outer.field == "object" and outer.parent.kind in MEMBERS:
        member = member_name(syntax, outer.parent)
        if member is None or member.startswith("@@"):
            break
        names.append(member)
        nodes.append(outer.parent)
        outer = wrapped(outer.parent)
    if outer.parent.kind == "await_expression":
        outer = outer.parent  # The grammar takes `await f<T>()` for a call of `await f`.
    is_called = outer.parent.kind in CALLS and outer.field in ("function", "constructor")
    return Chain(tuple(names), tuple(nodes), outer.parent if is_called else None)


def destructured(syntax: Syntax, chain: Chain) -> list[tuple[Node, str | None]] | None:
    """For `const { a, ...rest } = chain`, each entry with its key. The rest has none."""
    value = wrapped(chain.nodes[-1])
    if value.field != "value" or value.parent.kind != "variable_declarator":
        return None
    return pattern_entries(syntax, value.parent["name"])


def pattern_entries(syntax: Syntax, pattern: Node) -> list[tuple[Node, str | None]] | None:
    """None unless `pattern` is an object pattern whose keys are all static."""
    if pattern.kind != "object_pattern":
        return None
    entries = [(entry, property_name(syntax, entry)) for entry in pattern.children]
    is_static = all(name is not None or entry.kind == "rest_pattern" for entry, name in entries)
    return entries if is_static else None


def root_of(node: Node) -> Node:
    """The expression at the start of a chain of members, static or not."""
    node = unwrap(node)
    while node.kind in MEMBERS:
        node = unwrap(node["object"])
    return node


def callee_of(call: Node) -> Node:
    return unwrap(call.get("function") or call["constructor"])


def arguments_of(call: Node) -> list[Node]:
    given = call.get("arguments")
    return given.children if given and given.kind == "arguments" else []


def parameters_of(function: Node) -> list[Node]:
    listed = function.get("parameters")
    if listed is None:
        return [function["parameter"]]
    return [each for each in listed.children if (each.get("pattern") or each).kind != "this"]


def is_parameter_property(parameter: Node) -> bool:
    modifiers = ("accessibility_modifier", "override_modifier")
    return "readonly" in parameter.words or any(c.kind in modifiers for c in parameter.children)


def initial_value(binding: Binding) -> Node | None:
    holder = binding.declarations[0].parent
    value = holder.get("value") if holder.kind == "variable_declarator" else None
    return value and unwrap(value)
