"""Code that asks how its module was loaded, as in `require.main === module`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from notation_core.builder.compiler.parse.access import chain_from, unwrap, wrapped
from notation_core.builder.compiler.parse.scopes import Names
from notation_core.builder.compiler.parse.syntax import Node, Syntax

_MAIN_MODULE = {"require": ("main",), "process": ("mainModule",)}
# A bundle's `module` has only `exports`.
_ONLY_IN_NODE = ("children", "filename", "id", "loaded", "parent", "path", "paths", "require")


class MainCheck(NamedTuple):
    """An expression that says whether its module is the one that Node was started with."""

    node: Node
    is_negated: bool = False


def main_checks(syntax: Syntax, names: Names) -> list[MainCheck]:
    checks = list(_comparisons(syntax, names))
    if b"main" in syntax.text and b"meta" in syntax.text:
        for node in syntax.root.walk():
            if node.kind == "meta_property" and syntax.of(node).startswith("import"):
                chain = chain_from(syntax, node)
                if chain.names[:1] == ("main",):
                    checks.append(MainCheck(chain.nodes[1]))
    return checks


def _comparisons(syntax: Syntax, names: Names) -> Iterator[MainCheck]:
    for name in _modules(syntax, names):
        test = wrapped(name).parent
        if test.kind != "binary_expression" or test.words[0] not in ("==", "===", "!=", "!=="):
            continue
        if any(_is_main_module(syntax, unwrap(side)) for side in test.children):
            yield MainCheck(test, test.words[0].startswith("!"))


def _is_main_module(syntax: Syntax, node: Node) -> bool:
    """`require` may be the user's own, from `createRequire`."""
    holder = node.get("object")
    if holder is None or unwrap(holder).kind != "identifier":
        return False
    name = unwrap(holder)
    return chain_from(syntax, name).names == _MAIN_MODULE.get(syntax.of(name))


def missing_members(syntax: Syntax, names: Names) -> Iterator[tuple[Node, str]]:
    """The uses of `module` that no bundle can answer as Node does."""
    for name in _modules(syntax, names):
        for member in chain_from(syntax, name).names[:1]:
            if member in _ONLY_IN_NODE:
                yield name, member


def _modules(syntax: Syntax, names: Names) -> Iterator[Node]:
    if b"module" in syntax.text:
        yield from (name for name in names.globals if syntax.of(name) == "module")
