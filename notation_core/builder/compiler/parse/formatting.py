"""Edits that give code one format, so that comments and formatting change no cache key or zip.

esbuild alone would not do: it keeps comments and line breaks inside literals and argument lists.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import NamedTuple

from notation_core.builder.compiler.parse.syntax import VARIABLES, Node, Syntax

_COMMA_LISTS = frozenset(
    {"arguments", "array", "array_pattern", "formal_parameters", "object", "object_pattern"}
)
_END_IN_SEMICOLON = VARIABLES | {
    "break_statement",
    "continue_statement",
    "debugger_statement",
    "do_statement",
    "expression_statement",
    "import_alias",
    "import_statement",
    "return_statement",
    "throw_statement",
}


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes = b""
    # Whether it also removes the semicolon that would have been added at its end.
    ends_statement: bool = False
    # Whether it belongs to the code that starts here, and not to any that ends here.
    is_prefix: bool = False


def formatting_edits(syntax: Syntax) -> list[Edit]:
    """In source order. They may nest, and then the outer one counts."""
    text = syntax.text
    edits = [Edit(start, end, _in_place_of(text[start:end])) for start, end in syntax.comments]
    for node in syntax.root.walk():
        if node.kind in _COMMA_LISTS and not node.words:
            edits.extend(_gaps(node, node.children, b"", b", "))
        elif node.kind == "statement_block":
            edits.extend(_gaps(node, statements_of(node), b"\n", b"\n"))
        elif _needs_semicolon(node) and text[node.end - 1 : node.end] != b";":
            edits.append(Edit(node.end, node.end, b";"))
    changes = (edit for edit in edits if text[edit.start : edit.end] != edit.text)
    return sorted(changes, key=edit_order)


def edit_order(edit: Edit) -> tuple[int, bool, bool, int]:
    return edit.start, edit.end > edit.start, edit.is_prefix, -edit.end


def statements_of(block: Node) -> list[Node]:
    return [child for child in block.children if child.kind != "empty_statement"]


def _needs_semicolon(node: Node) -> bool:
    if node.kind == "export_statement":
        value = node.get("value")
        return "=" in node.words or (value is not None and not _is_declaration(value))
    is_namespace = node.kind == "expression_statement" and node.children[0].kind.endswith("module")
    return node.kind in _END_IN_SEMICOLON and not is_namespace


def _is_declaration(exported: Node) -> bool:
    return exported.kind in ("class", "function_expression", "generator_function")


def _in_place_of(comment: bytes) -> bytes:
    if comment.startswith(b"//"):
        return b""
    if b"\n" in comment:
        return b"\n"  # It may be what ends a statement.
    return b"/* @__PURE__ */" if b"__PURE__" in comment else b" "


def _gaps(node: Node, items: list[Node], edge: bytes, between: bytes) -> Iterator[Edit]:
    position, filler = node.start + 1, edge
    for item in items:
        yield Edit(position, item.start, filler)
        position, filler = item.end, between
    yield Edit(position, node.end - 1, edge)


def removals(items: list[Node], removed: Container[Node]) -> Iterator[Edit]:
    """Edits that take some items out of a list as if they had never been written."""
    kept_one = False
    for at, item in enumerate(items):
        if item not in removed:
            kept_one = True
            continue
        start, end = (items[at - 1].end if kept_one else item.start), item.end
        if not kept_one and at + 1 < len(items):
            end = items[at + 1].start
        yield Edit(start, end, ends_statement=item.parent.kind == "statement_block")
