"""A file's syntax tree, without its types. Offsets count bytes.

tree-sitter's tree is copied once and dropped: its nodes are slow to revisit and take no notes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import tree_sitter
import tree_sitter_typescript

if TYPE_CHECKING:
    from notation_core.builder.compiler.parse.scopes import Binding

MAX_NESTING = 2000

FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)
CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
VARIABLES = frozenset({"lexical_declaration", "variable_declaration"})
NAMESPACES = frozenset({"internal_module", "module"})
CALLS = frozenset({"call_expression", "new_expression"})
WRAPPERS = frozenset(
    {
        "as_expression",
        "instantiation_expression",
        "non_null_expression",
        "parenthesized_expression",
        "satisfies_expression",
        "type_assertion",
    }
)

_TYPE_DECLARATIONS = frozenset(
    {"ambient_declaration", "function_signature", "interface_declaration", "type_alias_declaration"}
)
_TYPES = _TYPE_DECLARATIONS | {
    "abstract_method_signature",
    "asserts_annotation",
    "implements_clause",
    "index_signature",
    "method_signature",
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_predicate_annotation",
}
_LEAVES = frozenset({"string", "regex", "meta_property", "jsx_closing_element"})
_KEEPS_WORDS = frozenset(
    {
        "arrow_function",
        "assignment_expression",
        "augmented_assignment_expression",
        "binary_expression",
        "export_specifier",
        "export_statement",
        "for_in_statement",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "import_specifier",
        "import_statement",
        "method_definition",
        "optional_parameter",
        "public_field_definition",
        "required_parameter",
        "unary_expression",
        "yield_expression",
    }
)
_TYPESCRIPT = tree_sitter.Language(tree_sitter_typescript.language_typescript())
_TSX = tree_sitter.Language(tree_sitter_typescript.language_tsx())


class Node:
    __slots__ = ("binding", "children", "end", "field", "kind", "parent", "start", "words")

    def __init__(self, kind: str, start: int, end: int, field: str, parent: Node | None) -> None:
        self.kind = kind
        self.start = start
        self.end = end
        self.field = field
        # The root is its own parent, which spares every climb a test for None.
        self.parent: Node = parent or self
        self.children: list[Node] = []
        # Keywords and operators, for the kinds whose meaning depends on them.
        self.words: tuple[str, ...] = ()
        self.binding: Binding | None = None

    def get(self, field: str) -> Node | None:
        for child in self.children:
            if child.field == field:
                return child
        return None

    def __getitem__(self, field: str) -> Node:
        child = self.get(field)
        assert child, f"the grammar gives every {self.kind} a {field}"
        return child

    def holds(self, other: Node) -> bool:
        return self.start <= other.start and other.end <= self.end

    def walk(self, stop_at: frozenset[str] = frozenset()) -> Iterator[Node]:
        """This node and those below it, in source order, but nothing inside a `stop_at` kind."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node is self or node.kind not in stop_at:
                pending.extend(reversed(node.children))


@dataclass
class Syntax:
    text: bytes
    root: Node
    comments: list[tuple[int, int]] = field(default_factory=list)
    type_names: set[str] = field(default_factory=set)
    # Of `import type` and `export type` statements.
    type_specifiers: set[str] = field(default_factory=set)

    def of(self, node: Node) -> str:
        return self.text[node.start : node.end].decode()

    def is_using(self, declaration: Node) -> bool:
        """The grammar was shown `const` in place of `using` and `await using`."""
        return self.text.startswith((b"using", b"await"), declaration.start)


class TooDeep(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


def parse_raw(text: bytes, jsx: bool) -> tree_sitter.Tree:
    return tree_sitter.Parser(_TSX if jsx else _TYPESCRIPT).parse(text)


def copy_tree(tree: tree_sitter.Tree, text: bytes, typed: bool) -> Syntax:
    """In JavaScript nothing is a type, though the grammar may take `a < b > (c)` for one."""
    syntax = Syntax(text, Node("program", 0, len(text), "", None))
    cursor = tree.walk()
    current, depth, previous = syntax.root, 0, ""
    more = cursor.goto_first_child()
    while more:
        raw = cursor.node
        assert raw
        kind = raw.type
        if kind == "comment":
            syntax.comments.append((raw.start_byte, raw.end_byte))
        else:
            # Set from the children, since the grammar's own end may include a trailing comment.
            current.end = raw.end_byte
            if not raw.is_named:
                if current.kind in _KEEPS_WORDS:
                    current.words += (kind,)
                elif kind == "," and previous in ("[", ","):
                    current.words = ("hole",)
            elif typed and (kind in _TYPES or _is_asserted_type(current)):
                if kind in _TYPE_DECLARATIONS:
                    syntax.type_names.update(_declared_names(raw))
            elif kind != "hash_bang_line":
                node = Node(kind, raw.start_byte, raw.end_byte, cursor.field_name or "", current)
                current.children.append(node)
                if kind not in _LEAVES and cursor.goto_first_child():
                    current, depth = node, depth + 1
                    if depth > MAX_NESTING:
                        raise TooDeep(node.start)
                    continue
            previous = kind
        while not (more := cursor.goto_next_sibling()) and depth:
            cursor.goto_parent()
            done, current, depth = current, current.parent, depth - 1
            current.end, previous = done.end, done.kind
            if _holds_only_types(done):
                if done.kind in NAMESPACES:
                    syntax.type_names.add(syntax.of(done["name"]).partition(".")[0])
                elif source := done.get("source"):
                    syntax.type_specifiers.add(syntax.of(source)[1:-1])
                current.children.pop()
    syntax.root.end = len(text)
    return syntax


def _is_asserted_type(parent: Node) -> bool:
    return parent.kind in ("as_expression", "satisfies_expression") and bool(parent.children)


def _holds_only_types(node: Node) -> bool:
    if node.kind in NAMESPACES:
        body = node.get("body")
        return not body or all(child.kind == "empty_statement" for child in body.children)
    if node.kind == "export_statement":
        return not node.children or "type" in node.words or "namespace" in node.words
    if node.kind == "import_statement":
        return "type" in node.words
    return node.kind == "expression_statement" and not node.children


def _declared_names(declaration: tree_sitter.Node) -> Iterator[str]:
    pending = [declaration]
    while pending:
        node = pending.pop()
        name = node.child_by_field_name("name")
        if name and name.text:
            yield name.text.decode()
        elif node.type == "ambient_declaration" or node.type in VARIABLES:
            pending.extend(node.named_children)
