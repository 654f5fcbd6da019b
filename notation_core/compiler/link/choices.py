"""Conditions that only choose between `lambda()` calls.

With their settings gone those calls are all alike, so a bundle keeps the first and no condition.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from notation_core.compiler.link.declarations import Facts
from notation_core.compiler.parse.access import unwrap
from notation_core.compiler.parse.formatting import statements_of
from notation_core.compiler.parse.scopes import is_deferred, owner_of, pattern_names
from notation_core.compiler.parse.syntax import VARIABLES, Node

_BRANCHING = ("if_statement", "switch_statement")
_GROUPING = ("else_clause", "statement_block", "switch_body")


class Choice(NamedTuple):
    start: int
    end: int
    kept: Node


def find_choices(facts: Facts) -> list[Choice]:
    found = {
        choice
        for call in facts.plain | facts.makers
        for choice in (_in_expression(facts, call), _in_statements(facts, call))
        if choice
    }
    return sorted(found, key=lambda choice: (choice.start, -choice.end))


def declaration_in(facts: Facts, expression: Node) -> Node | None:
    """The first plain declaration, if the expression always gives one or nothing."""
    outcomes = list(_outcomes(expression))
    return outcomes[0] if outcomes and all(each in facts.plain for each in outcomes) else None


def _outcomes(expression: Node) -> Iterator[Node]:
    pending = [expression]
    while pending:
        node = unwrap(pending.pop())
        if node.kind == "ternary_expression":
            pending += [node["alternative"], node["consequence"]]
        elif node.kind == "binary_expression" and node.words[0] == "&&":
            pending.append(node["right"])
        elif node.kind not in ("null", "undefined"):
            yield node


def _in_expression(facts: Facts, call: Node) -> Choice | None:
    choice, node = None, call
    while node.field != "condition" and node.parent.kind.endswith("_expression"):
        node = node.parent
        if node.kind in ("ternary_expression", "binary_expression"):
            # A handler that is made or not made is a choice too: if it is deployed, it was made.
            kept = call if list(_outcomes(node)) == [call] else declaration_in(facts, node)
            if kept is None:
                break
            choice = Choice(node.start, node.end, kept)
        elif unwrap(node) is node:
            break
    return choice if choice and choice.kept is call else None


def _in_statements(facts: Facts, call: Node) -> Choice | None:
    statement = call
    while not statement.kind.endswith("_statement"):
        if statement.kind == "program" or is_deferred(statement):
            return None
        statement = statement.parent
    if statement.kind == "return_statement":
        function = owner_of(statement)
        body = statements_of(function["body"]) if function else []
        spans = (body[at:] for at, each in enumerate(body) if each.kind in _BRANCHING)
        candidates = [span for span in spans if span[0].start < statement.start]
    else:
        candidates, node = [], statement.parent
        while node.kind in (*_BRANCHING, *_GROUPING, "switch_case", "switch_default"):
            candidates[:0] = [[node]] if node.kind in _BRANCHING else []
            node = node.parent
    for span in candidates:
        kept = _only_chooses(facts, span, _shape(facts, statement))
        if kept:
            return Choice(span[0].start, span[-1].end, kept) if kept is statement else None
    return None


def _shape(facts: Facts, statement: Node) -> object:
    """What the statement does with a declaration: returns it, or assigns it to a binding."""
    value = unwrap(statement.children[0]) if statement.children else statement
    if statement.kind == "return_statement":
        return declaration_in(facts, value) and "return"
    if statement.kind == "expression_statement" and value.kind == "assignment_expression":
        return declaration_in(facts, value["right"]) and value["left"].binding
    return None


def _only_chooses(facts: Facts, span: list[Node], shape: object) -> Node | None:
    kept, has_locals = None, False
    pending = span[::-1]
    while pending and shape:
        node = pending.pop()
        if node.kind in _GROUPING:
            pending += node.children[::-1]
        elif node.kind in (*_BRANCHING, "switch_case", "switch_default"):
            pending += [c for c in node.children[::-1] if c.field not in ("condition", "value")]
        elif node.kind in VARIABLES:
            has_locals = True
            names = (name for each in node.children for name in pattern_names(each["name"]))
            if not all(name.binding and name.binding.references for name in names):
                return None
        elif _shape(facts, node) == shape:
            kept = kept or node
        elif node.kind not in ("break_statement", "empty_statement", "throw_statement"):
            return None
    # A helper's arguments might still name those locals.
    if kept and has_locals and not any(kept.holds(call) for call in facts.lambdas):
        return None
    return kept
