"""Which expressions update a binding, and which have any effect at all."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from notation_core.compiler.parse.access import (
    MEMBERS,
    arguments_of,
    callee_of,
    member_name,
    root_of,
    unwrap,
)
from notation_core.compiler.parse.scopes import Binding, is_deferred, owner_of, pattern_names
from notation_core.compiler.parse.syntax import FUNCTIONS, Node, Syntax

_DATE_PARTS = ("Date", "FullYear", "Hours", "Milliseconds", "Minutes", "Month", "Seconds")
_MUTATORS = frozenset(
    {"add", "append", "clear", "copyWithin", "delete", "fill", "pop", "push", "reverse", "set"}
    | {"setTime", "shift", "sort", "splice", "unshift"}
    | {f"set{zone}{part}" for zone in ("", "UTC") for part in _DATE_PARTS}
)
_MUTATING_FUNCTIONS = {
    "Object": {"assign", "defineProperties", "defineProperty", "freeze", "preventExtensions"}
    | {"seal", "setPrototypeOf"},
    "Reflect": {"defineProperty", "deleteProperty", "preventExtensions", "set", "setPrototypeOf"},
}
_ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression"})
_EFFECTS = (
    _ASSIGNMENTS
    | MEMBERS  # A getter may run, or the object may be missing.
    | {"array_pattern", "await_expression", "call_expression", "class_static_block", "decorator"}
    | {"new_expression", "object_pattern", "spread_element", "update_expression"}
)


class Write(NamedTuple):
    node: Node
    # The start of what is written: `a` in `a.b = 1`. Not always a name.
    target: Node
    # False when the binding itself is assigned.
    mutates: bool
    values: tuple[Node, ...]
    owner: Node | None


def find_writes(syntax: Syntax) -> list[Write]:
    """Every write in a file, in source order."""
    writes = []
    for node in syntax.root.walk():
        for target, mutates, values in _writes_of(syntax, node):
            owner = owner_of(node)
            while owner and is_loop_body(syntax, owner):
                owner = owner_of(owner)
            mutates = mutates or unwrap(target).kind in MEMBERS
            writes.append(Write(node, root_of(target), mutates, tuple(values), owner))
    return writes


def _writes_of(syntax: Syntax, node: Node) -> Iterator[tuple[Node, bool, list[Node]]]:
    kind = node.kind
    if kind in _ASSIGNMENTS or kind == "for_in_statement":
        if not {"const", "let", "var"} & set(node.words):
            yield from ((target, False, [node["right"]]) for target in pattern_names(node["left"]))
    elif kind == "update_expression" or (kind == "unary_expression" and "delete" in node.words):
        yield node["argument"], False, []
    elif kind == "call_expression" and (callee := callee_of(node)).kind in MEMBERS:
        receiver, method = unwrap(callee["object"]), member_name(syntax, callee)
        given = arguments_of(node)
        if receiver.kind == "identifier" and receiver.binding is None:
            if given and method in _MUTATING_FUNCTIONS.get(syntax.of(receiver), ()):
                yield given[0], True, given[1:]
        elif method in _MUTATORS and _may_be_built_in(receiver):
            # No built-in mutator is worth awaiting.
            yield from [(receiver, True, given)] if node.parent.kind != "await_expression" else []


def _may_be_built_in(receiver: Node) -> bool:
    """False for an object literal or an instance of the user's class, whose `set` is their own."""
    value = initial_value(receiver.binding) if receiver.binding else None
    if value and value.kind == "new_expression":
        return root_of(callee_of(value)).binding is None
    return value is None or value.kind != "object"


def initial_value(binding: Binding) -> Node | None:
    holder = binding.declarations[0].parent
    value = holder.get("value") if holder.kind == "variable_declarator" else None
    return value and unwrap(value)


def is_loop_body(syntax: Syntax, function: Node) -> bool:
    """Whether `function` is written inside a call of `forEach`, which is a loop in all but name."""
    if function.kind not in FUNCTIONS or function.parent.kind != "arguments":
        return False
    callee = callee_of(function.parent.parent)
    return callee.kind in MEMBERS and member_name(syntax, callee) == "forEach"


def is_only_update(syntax: Syntax, expression: Node) -> bool:
    """Whether the expression is there to write, as `x.push(y)` is and `log(x++)` is not."""
    pending = [expression]
    while pending:
        node = unwrap(pending.pop())
        if node.kind == "sequence_expression":
            pending.extend(node.children)
        elif node.kind == "ternary_expression":
            pending += [node["consequence"], node["alternative"]]
        elif node.kind == "binary_expression" and node.words[0] in ("&&", "||", "??"):
            pending.append(node["right"])
        elif body := loop_body(syntax, node):
            pending.append(body)
        elif not any(_writes_of(syntax, node)) and not _continues_update(syntax, node, pending):
            return False
    return True


def _continues_update(syntax: Syntax, node: Node, pending: list[Node]) -> bool:
    callee = callee_of(node) if node.kind == "call_expression" else node
    if callee is node or callee.kind not in MEMBERS or member_name(syntax, callee) not in _MUTATORS:
        return False
    pending.append(callee["object"])
    return True


def loop_body(syntax: Syntax, expression: Node) -> Node | None:
    given = arguments_of(expression) if expression.kind == "call_expression" else []
    return given[0]["body"] if given and is_loop_body(syntax, given[0]) else None


def written_bindings(write: Write) -> list[Binding | None]:
    """Also what the target is another name for. None stands for anything that is not a binding."""
    found: list[Binding | None] = []
    pending = [write.target]
    while pending:
        node = root_of(pending.pop())
        if node.kind == "array":
            pending.extend(node.children)
        elif node.binding and node.binding not in found:
            found.append(node.binding)
            source = _aliased(node.binding) if write.mutates else None
            if source and root_of(source).kind in ("identifier", "array"):
                pending.append(source)
        elif node.binding is None and (node is write.target or node.kind == "identifier"):
            # In `map.set(a, 1).set(b, 2)`, the inner call is a write of its own.
            if node.kind != "call_expression" or root_of(callee_of(node)).binding is None:
                found.append(None)
            else:
                pending.append(callee_of(node))
    return found


def _aliased(binding: Binding) -> Node | None:
    node = binding.declarations[0]
    while node.parent.kind.endswith("pattern"):
        node = node.parent
    if node.parent.kind == "for_in_statement":
        return node.parent["right"]
    value = node.parent.get("value") if node.parent.kind == "variable_declarator" else None
    return value if value and unwrap(value).kind != "array" else None


def is_pure(node: Node) -> bool:
    """Whether running `node` can be seen only through what it declares."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.kind in _EFFECTS or "delete" in node.words:
            return False
        if not is_deferred(node):
            pending.extend(node.children)
        elif any(each.kind == "decorator" for each in node.walk(frozenset({"statement_block"}))):
            return False
        elif (name := node.get("name")) is not None:
            pending.append(name)
    return True
