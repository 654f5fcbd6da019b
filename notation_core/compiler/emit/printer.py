"""Writes the live parts of a module, and remembers where each piece came from."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from typing import Protocol

from notation_core.compiler.link.marking import Marks
from notation_core.compiler.link.outline import Outline, Part, Role
from notation_core.compiler.link.uses import Replacement, Use
from notation_core.compiler.parse.access import parameters_of
from notation_core.compiler.parse.formatting import Edit, edit_order, removals, statements_of
from notation_core.compiler.parse.imports import Imported, Request
from notation_core.compiler.parse.module import Module
from notation_core.compiler.parse.positions import Lines, encode_source_map
from notation_core.compiler.parse.syntax import VARIABLES, Node
from notation_core.diagnostics import Site

_TOKEN = re.compile(rb"[\w$\x80-\xff]+|\S")


class Linker(Protocol):
    """What differs between outputs: where imports lead, and what becomes of infra."""

    def specifier(self, request: Request, has_names: bool) -> str | None:
        """None leaves the import out."""

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str | None:
        """None leaves the code as it is."""


@dataclass
class Printed:
    module: Module
    text: bytes = b""
    # Where each piece starts in `text` and in the module, and whether it was copied.
    pieces: list[tuple[int, int, bool]] = field(default_factory=list)

    def site(self, line: int, column: int, counts_bytes: bool = False) -> Site:
        """Where a position in `text` came from. It starts at 0."""
        return self._site_at(Lines(self.text).offset(line, column, counts_bytes))

    def source_map(self, name: str) -> str:
        lines = Lines(self.text)
        sites = ((m.start(), self._site_at(m.start())) for m in _TOKEN.finditer(self.text))
        pairs = ((lines.position(at), (site.line - 1, site.column - 1)) for at, site in sites)
        return encode_source_map(name, pairs)

    def _site_at(self, offset: int) -> Site:
        after = bisect_right(self.pieces, (offset, 1 << 62, True))
        start, origin, is_copied = self.pieces[after - 1] if after else (0, 0, False)
        return self.module.site(origin + (offset - start if is_copied else 0))


def quote(text: str) -> str:
    return json.dumps(text)


class Printer:
    def __init__(self, outline: Outline, marks: Marks, linker: Linker) -> None:
        self.source, self.module = outline.source, outline.source.module
        self.outline, self.marks, self.linker = outline, marks, linker
        self._added: dict[tuple[str, str], str] = {}
        self._chunks: list[bytes] = []
        self._length = 0
        self._printed = Printed(self.module)
        self._prefix = "$notation"
        while self._prefix.encode() in self.module.syntax.text:
            self._prefix += "$"

    def imported(self, specifier: str, name: str) -> str:
        """Imports `name` under a local name that the module cannot be using."""
        return self._added.setdefault((specifier, name), f"{self._prefix}{len(self._added)}")

    def run(self) -> Printed:
        module = self.module
        if module.extension == ".json":
            return Printed(module, module.syntax.text, [(0, 0, True)])
        live = [part for part in self.outline.parts if part in self.marks.live]
        dead = [child for part in live for child in part.children if child not in self.marks.live]
        dropped = {part.node for part in dead if part.node.parent.kind == "program"}
        edits = sorted(
            (*self._removals(dead), *self._rewrites(live), *self._lazy_imports()), key=edit_order
        )
        for pragma in self.source.jsx.pragmas if self.source.jsx in self.marks.needed else ():
            self._write(f"// {pragma}\n".encode(), 0)
        for (specifier, name), local in self._added.items():
            self._write(f"import {{ {name} as {local} }} from {quote(specifier)};\n".encode(), 0)
        exported = self._listed_exports()
        for statement in statements_of(module.syntax.root):
            if statement in module.interface.statements:
                for line in self._interface(statement, exported.get(statement, [])):
                    self._write(f"{line};\n".encode(), statement.start)
            elif statement not in dropped:
                self._copy(statement, edits)
                self._write(b"\n", statement.end)
        if not module.is_opaque and module.extension != ".cts" and module.interface.exports:
            self._write(b"export {};\n", 0)  # It stays an ES module, whatever was dropped.
        self._printed.text = b"".join(self._chunks)
        return self._printed

    def _write(self, text: bytes, origin: int, is_copied: bool = False) -> None:
        if text:
            self._printed.pieces.append((self._length, origin, is_copied))
            self._chunks.append(text)
            self._length += len(text)

    def _copy(self, node: Node, edits: list[Edit]) -> None:
        def within(some: list[Edit]) -> list[Edit]:
            return some[bisect_left(some, (node.start,)) : bisect_left(some, (node.end + 1,))]

        text, position, closed = self.module.syntax.text, node.start, -1
        for edit in merge(within(edits), within(self.module.layout), key=edit_order):
            if edit.start < position or edit.end > node.end or edit.start == edit.end == closed:
                continue
            self._write(text[position : edit.start], position, True)
            self._write(edit.text, edit.start)
            position, closed = edit.end, edit.end if edit.ends_statement else -1
        self._write(text[position : node.end], position, True)

    def _removals(self, dead: list[Part]) -> Iterator[Edit]:
        lists: dict[Node, set[Node]] = {}
        for part in dead:
            node = part.node
            if part.role is Role.HANDLER:
                yield Edit(part.start, part.end, b"()")
            elif part.role is Role.SETTINGS:
                text = b"()" if node.kind == "arguments" else b""
                ends = node.kind.endswith("_statement") and part.start >= node.end
                yield Edit(part.start, part.end, text, ends)
            elif node.parent.kind != "program":
                lists.setdefault(node.parent, set()).add(node)
        for holder, removed in lists.items():
            yield from self._without(holder, removed)

    def _without(self, holder: Node, removed: set[Node]) -> Iterable[Edit]:
        items, kind = holder.children, holder.kind
        if kind == "statement_block":
            return removals(statements_of(holder), removed)
        if kind == "arguments":
            return _keeping_positions(items, removed, lambda _: "void 0")
        if kind == "formal_parameters":
            items = parameters_of(holder.parent)
            return _keeping_positions(items, removed, lambda at: f"{self._prefix}Unused{at}")
        if kind == "arrow_function":
            return [Edit(each.start, each.end, b"()") for each in removed]
        if (
            kind == "object_pattern"
            and items[-1].kind == "rest_pattern"
            and items[-1] not in removed
        ):
            return [self._left_out_of_rest(entry, items.index(entry)) for entry in removed]
        if kind in ("object", "object_pattern") or kind in VARIABLES:
            return removals(items, removed)
        return [Edit(each.start, each.end, b"{}", ends_statement=True) for each in removed]

    def _left_out_of_rest(self, entry: Node, at: int) -> Edit:
        key = self.module.syntax.of(entry.get("key") or entry.get("left") or entry)
        depth = sum(each.start < entry.start for each in self.module.names.declarations)
        return Edit(entry.start, entry.end, f"{key}: {self._prefix}Unused{depth}_{at}".encode())

    def _rewrites(self, live: list[Part]) -> Iterator[Edit]:
        objects: dict[Node, list[str]] = {}
        uses = sorted((use for part in live for use in part.uses if use.rewrite), key=_offset)
        for use in uses if self.marks.cut is Role.SETTINGS else ():
            assert use.rewrite
            node, value, member = use.rewrite
            text = None if value is None else self.linker.replacement(value, use, self)
            if member is not None or value is None:
                objects.setdefault(node, []).extend(
                    [f"[{quote(member)}]: {text}"] if member else []
                )
                continue
            if node.kind == "shorthand_property_identifier":
                text = f"{self.module.syntax.of(node)}: {text}"
            yield Edit(node.start, node.end, str(text).encode())
        for node, members in objects.items():
            yield Edit(node.start, node.end, f"{{ {', '.join(members)} }}".encode())

    def _lazy_imports(self) -> Iterator[Edit]:
        for request in self.source.edges:
            if not request.is_static and request in self.marks.needed:
                specifier = self.linker.specifier(request, has_names=True)
                # Any options go too, since every local module is JavaScript by then.
                end = request.holder.end - 1 if request.form == "dynamic" else request.node.end
                yield Edit(request.node.start, end, quote(specifier or request.specifier).encode())

    def _listed_exports(self) -> dict[Node, list[tuple[str, str | None]]]:
        """For each statement that lists exports, those needed: the outer name and the inner."""
        found: dict[Node, list[tuple[str, str | None]]] = {}
        for name, (node, value) in self.module.interface.exports.items():
            statement = node
            while statement.parent.kind != "program":
                statement = statement.parent
            if (self.module.path, name) not in self.marks.needed:
                continue
            inner = quote(value.name) if isinstance(value, Imported) and value.name else value.name
            found.setdefault(statement, []).append((quote(name), inner))
        return found

    def _interface(self, statement: Node, exported: list[tuple[str, str | None]]) -> Iterator[str]:
        request, interface = self.module.interface.statements[statement], self.module.interface
        listed = ", ".join(f"{inner} as {outer}" for outer, inner in exported)
        if request is None:
            yield from [f"export {{ {listed} }}"] if exported else []
            return
        if request not in self.source.edges:
            return
        bindings = [each for each in request.bindings if each in self.marks.needed]
        is_star = request in self.marks.needed
        specifier = self.linker.specifier(request, bool(bindings or exported or is_star))
        if specifier is None:
            return
        target = quote(specifier)
        names = {each.name: interface.imports[each].name for each in bindings}
        named = ", ".join(f"{quote(name)} as {own}" for own, name in names.items() if name)
        yield from (f"import * as {own} from {target}" for own in names if names[own] is None)
        if named:
            yield f"import {{ {named} }} from {target}"
        elif is_star:
            yield f"export * from {target}"
        elif exported and exported[0][1] is None:
            yield f"export * as {exported[0][0]} from {target}"
        elif exported:
            yield f"export {{ {listed} }} from {target}"
        elif not names:
            yield f"import {target}"


def _offset(use: Use) -> int:
    return use.offset


def _keeping_positions(
    items: list[Node], removed: set[Node], filler: Callable[[int], str]
) -> Iterator[Edit]:
    last_kept = max((at for at, item in enumerate(items) if item not in removed), default=-1)
    for at, item in enumerate(items[: last_kept + 1]):
        if item in removed:
            yield Edit(item.start, item.end, filler(at).encode())
    yield from removals(items, set(items[last_kept + 1 :]))
