"""Edits that let sloppy CommonJS mean in a strict bundle what it means under Node."""

from __future__ import annotations

import json
from collections.abc import Iterator

from notation_core.builder.compiler.parse.access import unwrap, wrapped
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.builder.compiler.parse.sloppy import Sloppiness
from notation_core.builder.compiler.parse.syntax import CLASSES, FUNCTIONS, Node, Syntax

# What `Function` compiles is sloppy, wherever it is called.
_HELPERS = (
    "function Place(holder, key) { this.holder = holder; this.key = key; } "
    "Place.prototype = { "
    "get value() { return this.holder[this.key]; }, "
    "set value(value) { this.holder[this.key] = value; }, "
    "remove() { return delete this.holder[this.key]; } }; "
    "return { "
    "at: (holder, key) => new Place(holder, key), "
    "global: (key) => new Place(globalThis, key), "
    "receiver: (value) => Object(value ?? globalThis) };"
)


def helpers(name: str) -> str:
    return f"var {name} = globalThis.Function({json.dumps(_HELPERS)})();\n"


def sloppy_edits(syntax: Syntax, found: Sloppiness, name: str) -> Iterator[tuple[Node, list[Edit]]]:
    """Each node with its edits. `name` is that of the helpers."""
    for node in found.receivers:
        yield node, [Edit(node.start, node.end, f"({name}.receiver(this))".encode())]
    for node in found.new_globals:
        yield node, list(_new_global(syntax.of(node), node, name))
    for node in found.members:
        yield node, list(_member(syntax, node, name))


def _new_global(text: str, node: Node, name: str) -> Iterator[Edit]:
    key = f"{text}: " if node.kind.startswith("shorthand") else ""
    yield Edit(node.start, node.end, f"{key}{name}.global({json.dumps(text)}).value".encode())
    value = node.parent.get("right")
    if value and unwrap(value).kind in FUNCTIONS | CLASSES and not unwrap(value).get("name"):
        # It takes its name from what it is assigned to.
        yield Edit(value.start, value.start, f"{{ {text}: ".encode(), is_prefix=True)
        yield Edit(value.end, value.end, f" }}.{text}".encode())


def _member(syntax: Syntax, member: Node, name: str) -> Iterator[Edit]:
    holder, outer, ending = member["object"], wrapped(member), ".value"
    if outer.parent.words == ("delete",):
        ending = ".remove()"
        yield Edit(outer.parent.start, outer.start, b"!!")
    yield Edit(member.start, member.start, f" {name}.at(".encode(), is_prefix=True)
    if index := member.get("index"):
        yield Edit(holder.end, index.start, b", (")
        yield Edit(index.end, member.end, f")){ending}".encode())
    else:
        key = json.dumps(syntax.of(member["property"]))
        yield Edit(holder.end, member.end, f", {key}){ending}".encode())
