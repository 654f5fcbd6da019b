"""Tells whether a package would fail as it loads, for want of a module."""

from __future__ import annotations

import json
from collections.abc import Container, Iterator
from functools import lru_cache

import tree_sitter

from notation_core.builder.compiler.parse.syntax import CLASSES, FUNCTIONS, parse_raw
from notation_core.builder.packing.output import Input, Output

_MAY_NOT_RUN = (
    FUNCTIONS
    | CLASSES
    | {
        "augmented_assignment_expression",
        "binary_expression",
        "for_in_statement",
        "for_statement",
        "if_statement",
        "switch_statement",
        "ternary_expression",
        "try_statement",
        "while_statement",
    }
)


def users_that_fail(
    output: Output, module: Input, specifier: str, uses: Container[str]
) -> set[str]:
    """The files of `uses` that cannot load unless `module` finds `specifier`."""
    if f"__require({json.dumps(specifier, ensure_ascii=False)})" not in _calls_at_load(module.text):
        return set()
    failing = [module]
    for failed in failing:
        for importer in output.kept:
            imports_it = any(edge.target == failed.path for edge in importer.edges)
            if not imports_it or importer in failing:
                continue
            if f"{failed.wrapper}()" in _calls_at_load(importer.text):
                failing.append(importer)
    return {each.path for each in failing if each.path in uses}


@lru_cache(maxsize=16)
def _calls_at_load(text: str) -> frozenset[str]:
    """The calls that a module's wrapper is sure to make."""
    root = parse_raw(text.encode(errors="replace"), jsx=True).root_node
    found: set[str] = set()
    for wrapper in _outside_branches(root):
        body = wrapper.child_by_field_name("body")
        if wrapper.type == "method_definition" and body:
            calls = (each for each in _outside_branches(body) if each.type == "call_expression")
            found.update((call.text or b"").decode() for call in calls)
    return frozenset(found)


def _outside_branches(root: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    pending = list(root.named_children)
    while pending:
        node = pending.pop()
        yield node
        if node.type not in _MAY_NOT_RUN:
            pending += node.named_children
