"""Lets the grammar read the run-time syntax that it lacks, by showing it a text of equal length.

Erasing types with esbuild cures every other misparse, but these forms survive that.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter

from notation_core.builder.compiler.parse.syntax import Node, Syntax, parse_raw

_OPERATORS_AFTER_A_NAME = (b"as", b"in", b"instanceof", b"of", b"satisfies")
_AFTER_A_MEMBER_NAME = (b"(", b"=", b";", b"}", b":", b"?", b"<", b"!")
_END_OF_TYPE_ARGUMENTS = re.compile(rb"(?<!=)>\s*[(`]")
# Many files have `"@scope/name"` or ` * @param`.
_MAYBE_DECORATOR = re.compile(rb"""(?<!["'])(?<!\n \* )@""")
_OPERATIONS = ("binary_expression", "unary_expression", "update_expression", "yield_expression")


@dataclass
class Masked:
    tree: tree_sitter.Tree
    # From a specifier's offset to the `type` in the attributes that were hidden after it.
    attributes: dict[int, str] = field(default_factory=dict)


def parse_masked(text: bytes, jsx: bool) -> Masked:
    masked = Masked(parse_raw(text, jsx))
    shown = bytearray(text)
    # Recovery from one error can hide the tokens of the next, so look again while masks are found.
    for _ in range(8):
        root = masked.tree.root_node
        if not root.has_error and not _has_token(root, bytes(shown), b"using"):
            break
        before = bytes(shown)
        _mask(list(tokens_of(root)), shown, masked.attributes)
        if shown == before:
            break
        masked.tree = parse_raw(bytes(shown), jsx)
    return masked


def may_have_decorators(text: bytes) -> bool:
    return bool(_MAYBE_DECORATOR.search(text))


def misreads_type_arguments(syntax: Syntax) -> bool:
    """Whether the grammar may have taken a call such as `f<T>(x)` for something else."""
    if not _END_OF_TYPE_ARGUMENTS.search(syntax.text):
        return False
    return any(_may_be_misread(syntax, node) for node in syntax.root.walk())


def _may_be_misread(syntax: Syntax, node: Node) -> bool:
    if node.kind == "binary_expression" and node.words[0] in (">", ">>", ">>>"):
        return syntax.text.startswith((b"(", b"`"), node["right"].start)
    if node.field != "function":
        return False
    # `await f<T>()` is read as a call of `await f`, which is understood unless more follows it.
    is_continued = node.parent.field in ("function", "object")
    return node.kind in _OPERATIONS or (node.kind == "await_expression" and is_continued)


def _has_token(root: tree_sitter.Node, text: bytes, word: bytes) -> bool:
    start = text.find(word)
    while start >= 0:
        node = root.descendant_for_byte_range(start, start + len(word))
        if node and node.type == word.decode():
            return True
        start = text.find(word, start + 1)
    return False


def tokens_of(root: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.child_count and node.type != "string":
            pending.extend(reversed(node.children))
        elif node.type not in ("comment", "string_fragment", "jsx_text") and not node.is_missing:
            yield node


def _mask(tokens: list[tree_sitter.Node], shown: bytearray, attributes: dict[int, str]) -> None:
    words = [bytes(shown[token.start_byte : token.end_byte]) for token in tokens] + [b"", b""]

    def replace(first: int, last: int, text: bytes = b"") -> None:
        start, end = tokens[first].start_byte, tokens[last].end_byte
        shown[start:end] = text.ljust(end - start)

    for at, token in enumerate(tokens):
        before, word, after = words[at - 1], words[at], words[at + 1]
        if token.type == "string" and before in (b"from", b"import"):
            if after == b"with" and words[at + 2] == b"{" and b"}" in words[at : at + 64]:
                last = words.index(b"}", at)
                inside = [word.strip(b"\"'") for word in words[at + 3 : last]]
                kinds = dict(zip(inside[0::4], inside[2::4]))
                attributes[token.start_byte] = kinds.get(b"type", b"").decode()
                replace(at + 1, last)
        elif (word == b"defer" and before == b"import" and after == b"*") or (
            word == b"accessor" and before == b"static" and after not in _AFTER_A_MEMBER_NAME
        ):
            replace(at, at)
        elif word == b"using":
            declares = (
                after.decode(errors="replace").replace("$", "_").isidentifier()
                and after not in _OPERATORS_AFTER_A_NAME
                and b"\n" not in shown[token.end_byte : tokens[at + 1].start_byte]
            )
            if declares:
                replace(at - 1 if before == b"await" else at, at, b"const")
            else:
                replace(at, at, b"usinG")
