"""Has evaluation check each value that decides something.

An output is an object at plan, so `stage === "prod"` would be false in every environment, and
JavaScript gives that object no way to notice.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from notation_core.builder.compiler.parse.access import unwrap, wrapped
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.syntax import Node

_LITERALS = frozenset({"string", "template_string", "number", "true", "false"})
_EQUALITY = frozenset({"===", "!==", "==", "!="})
# No other edit can lie within these.
_SIMPLE = re.compile(r"""[\w$?.]+|env\([\w\s"',:{}]*\)""")


def checked_decisions(module: Module, plan: str) -> Iterator[Edit]:
    """`plan` names the harness's object."""
    for name in module.names.references:
        chain = module.chain(name)
        value = chain.call or chain.nodes[-1]
        check = _check_for(wrapped(value))
        if check and _SIMPLE.fullmatch(text := module.syntax.of(value)):
            yield Edit(value.start, value.end, f"{plan}.{check}({text})".encode())


def _check_for(value: Node) -> str | None:
    holder = value.parent
    if holder.kind == "switch_statement":
        return "compared"
    if holder.kind == "binary_expression" and not _EQUALITY.isdisjoint(holder.words):
        has_literal = any(unwrap(side).kind in _LITERALS for side in holder.children)
        return "compared" if has_literal else None
    if holder.kind == "binary_expression" and not {"&&", "||"}.isdisjoint(holder.words):
        return "tested" if value.field == "left" or _check_for(wrapped(holder)) else None
    is_negated = holder.kind == "unary_expression" and "!" in holder.words
    is_condition = value.field == "condition" and holder.kind != "conditional_type"
    return "tested" if is_negated or is_condition else None
