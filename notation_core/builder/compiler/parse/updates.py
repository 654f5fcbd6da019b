"""What a statement's syntax says that it is for. Linking finds what it really does."""

from __future__ import annotations

from collections.abc import Container

from notation_core.builder.compiler.parse.access import (
    MEMBERS,
    callee_of,
    member_name,
    root_of,
    unwrap,
)
from notation_core.builder.compiler.parse.scopes import is_deferred, pattern_names
from notation_core.builder.compiler.parse.syntax import FUNCTIONS, Node, Syntax

_MUTATORS = frozenset(
    {"add", "clear", "copyWithin", "delete", "fill", "pop", "push", "reverse", "set", "shift"}
    | {"sort", "splice", "unshift"}
    | {"assign", "defineProperties", "defineProperty", "deleteProperty", "freeze", "seal"}
)
_ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression"})
_EFFECTS = (
    _ASSIGNMENTS
    | MEMBERS  # The object may be missing.
    | {"array_pattern", "await_expression", "call_expression", "class_static_block", "decorator"}
    | {"jsx_element", "jsx_self_closing_element", "new_expression", "object_pattern"}
    | {"spread_element", "throw_statement", "update_expression"}
)


def is_loop_body(syntax: Syntax, function: Node) -> bool:
    """Whether `function` is written inside a call of `forEach`, which is a loop in all but name."""
    if function.kind not in FUNCTIONS or function.parent.kind != "arguments":
        return False
    callee = callee_of(function.parent.parent)
    return callee.kind in MEMBERS and member_name(syntax, callee) == "forEach"


def written_by(syntax: Syntax, node: Node) -> list[Node]:
    """The start of each thing that `node` itself may write to: `a` in `a.b = 1`."""
    if node.kind in _ASSIGNMENTS:
        return [root_of(target) for target in pattern_names(node["left"])]
    if node.kind == "update_expression" or node.words == ("delete",):
        return [root_of(node["argument"])]
    if node.kind == "call_expression":
        callee = callee_of(node)
        if callee.kind in MEMBERS and member_name(syntax, callee) in _MUTATORS:
            return [root_of(callee)]
    return []


def is_only_update(syntax: Syntax, expression: Node, builtin_calls: Container[Node]) -> bool:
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
        elif (node.kind == "call_expression" and node not in builtin_calls) or not written_by(
            syntax, node
        ):
            return False
    return True


def is_pure(node: Node) -> bool:
    """Whether running `node` can be seen only through what it declares."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.kind in _EFFECTS or node.words == ("delete",):
            return False
        if not is_deferred(node):
            pending.extend(node.children)
        elif any(each.kind == "decorator" for each in node.walk(frozenset({"statement_block"}))):
            return False
        elif (name := node.get("name")) is not None:
            pending.append(name)
    return True
