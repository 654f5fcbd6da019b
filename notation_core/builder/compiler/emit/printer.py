"""Writes the live parts of a module, and remembers where each piece came from."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import merge
from typing import NamedTuple, Protocol

from notation_core.builder.compiler.emit.sloppy import helpers, sloppy_edits
from notation_core.builder.compiler.link.keys import ExportKey
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.parts import Outline, Part, Role
from notation_core.builder.compiler.link.uses import Replacement, Use
from notation_core.builder.compiler.parse.access import callee_of, parameters_of
from notation_core.builder.compiler.parse.formatting import (
    Edit,
    edit_order,
    removals,
    statements_of,
)
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.positions import Lines, encode_source_map
from notation_core.builder.compiler.parse.syntax import FUNCTIONS, VARIABLES, Node
from notation_core.builder.resolution import Builtin, Package, Resolution, Sdk
from notation_core.shared.diagnostics import AppError, Diagnostic, Site

_TOKEN = re.compile(rb"[\w$\x80-\xff]+|\S")


class Taken(NamedTuple):
    """What an output takes from one import or re-export."""

    # None stands for the whole namespace.
    names: tuple[str | None, ...] = ()
    is_star: bool = False
    # Whether it is a package that must be loaded, with or without names.
    is_kept: bool = False

    @property
    def has_names(self) -> bool:
        return bool(self.names) or self.is_star


class Route(NamedTuple):
    """Where an import leads."""

    specifier: str
    # Set if the namespace is an export of that module, under this name.
    namespace: str | None = None
    # A module to import just before it.
    preceded_by: str | None = None


class Linker(Protocol):
    """What differs between outputs: where imports lead, and what becomes of infra."""

    # What a function does whose body is left out.
    stub: str

    def route(self, request: Request, taken: Taken) -> Route | None:
        """None leaves the import out."""

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str | None:
        """None leaves the code as it is."""


@dataclass
class Additions:
    """Text to write around some top-level statements, and some edits within them."""

    before: dict[Node, str] = field(default_factory=dict)
    # This is written even if the statement is not.
    after: dict[Node, str] = field(default_factory=dict)
    last: str = ""
    edits: list[Edit] = field(default_factory=list)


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


def specifier_of(request: Request, target: Resolution) -> str:
    """For what is not the app's own. An alias of the tsconfig's is resolved in it."""
    return target.specifier if isinstance(target, (Builtin, Package, Sdk)) else request.specifier


def around(node: Node, before: str, after: str) -> list[Edit]:
    return [Edit(node.start, node.start, before.encode()), Edit(node.end, node.end, after.encode())]


def quote(text: str) -> str:
    return json.dumps(text)


class Printer:
    def __init__(
        self,
        outline: Outline,
        marks: Marks,
        linker: Linker,
        rewrites_infra: bool = True,
        is_main: str = "false",
    ) -> None:
        """`is_main` is an expression for whether Node was started with this module."""
        self.is_main = is_main
        self.rewrites_infra = rewrites_infra
        self._unused = 0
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

    def run(self, additions: Additions | None = None) -> Printed:
        module, additions = self.module, additions or Additions()
        if module.extension == ".json":
            return Printed(module, module.syntax.text, [(0, 0, True)])
        live = [part for part in self.outline.parts if part in self.marks.live]
        dead = [child for part in live for child in part.children if child not in self.marks.live]
        dropped = {part.node for part in dead if part is part.statement}
        inner = [part for part in dead if part is not part.statement]
        changes = (*self._removals(inner), *self._rewrites(live), *self._lazy_imports())
        sloppy = list(self._sloppy_edits())
        edits = sorted((*changes, *self._main_checks(), *sloppy, *additions.edits), key=edit_order)
        if sloppy:
            self._write(helpers(f"{self._prefix}Sloppy").encode(), 0)
        if self.source.jsx in self.marks.needed:
            for pragma in self.source.jsx.pragmas:
                self._write(f"// {pragma}\n".encode(), 0)
        for (specifier, name), local in self._added.items():
            self._write(f"import {{ {name} as {local} }} from {quote(specifier)};\n".encode(), 0)
        exported = self._listed_exports()
        for statement in statements_of(module.syntax.root):
            if statement in module.interface.statements:
                listed, is_kept = exported.get(statement, []), statement not in dropped
                for line in self._interface(statement, listed, is_kept):
                    self._write(f"{line};\n".encode(), statement.start)
            elif statement not in dropped:
                self._write(additions.before.get(statement, "").encode(), statement.start)
                self._copy(statement, edits)
                self._write(b"\n", statement.end)
            self._write(additions.after.get(statement, "").encode(), statement.end)
        self._write(additions.last.encode(), 0)
        # It stays the kind of module that it was, whatever was dropped.
        if module.interface.is_commonjs and dropped:
            self._write(b"module.exports;\n", 0)
        elif not module.is_opaque and module.extension != ".cts" and module.interface.exports:
            self._write(b"export {};\n", 0)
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
        for edit in merge(within(edits), within(self.module.formatting), key=edit_order):
            is_spare_semicolon = edit == Edit(closed, closed, b";")
            is_beyond = edit.end > node.end or (edit.is_prefix and edit.start == node.end)
            if edit.start < position < edit.end or node.start < edit.start < node.end < edit.end:
                message = "the compiler made two edits here that overlap, so it cannot go on"
                site = self.module.site(edit.start)
                raise AppError(
                    Diagnostic(message, site, "this is a fault in Notation: please report it")
                )
            # What starts before `position` is within code that an earlier edit has replaced.
            if edit.start < position or is_beyond or is_spare_semicolon:
                continue
            self._write(text[position : edit.start], position, True)
            self._write(edit.text, edit.start)
            position, closed = edit.end, edit.end if edit.ends_statement else -1
        self._write(text[position : node.end], position, True)

    def _removals(self, dead: list[Part]) -> Iterator[Edit]:
        lists: dict[Node, set[Node]] = {}
        for part in dead:
            node = part.node
            if part.role is Role.BODY:
                yield Edit(part.start, part.end, self._stub(node).encode())
            elif part.role is Role.GRANT:
                yield Edit(part.start, part.end, b"({})")
            elif part.role is Role.HANDLER:
                yield Edit(part.start, part.end, b"()")
            elif part.role is Role.SETTINGS:
                text = b"()" if node.kind == "arguments" else b""
                ends = node.kind.endswith("_statement") and part.start >= node.end
                yield Edit(part.start, part.end, text, ends)
            elif part.end > node.end:
                # A choice is one part, though it may be several statements.
                yield Edit(part.start, part.end, b"{}", ends_statement=True)
            else:
                lists.setdefault(node.parent, set()).add(node)
        for holder, removed in lists.items():
            yield from self._without(holder, removed)

    def _stub(self, function: Node) -> str:
        if function.kind not in FUNCTIONS:
            return f"(() => {{ {self.linker.stub} }})()"
        # Its `length` stays the same.
        names: list[str] = []
        for parameter in parameters_of(function):
            is_rest = (parameter.get("pattern") or parameter).kind == "rest_pattern"
            if is_rest or (parameter.get("value") and "set" not in function.words):
                break
            names.append(f"_{len(names)}")
        arrow = " =>" if function.kind == "arrow_function" else ""
        return f"({', '.join(names)}){arrow} {{ {self.linker.stub} }}"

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
        has_rest = kind == "object_pattern" and items[-1].kind == "rest_pattern"
        if has_rest and items[-1] not in removed:
            return [self._left_out_of_rest(entry) for entry in items if entry in removed]
        if kind in ("object", "object_pattern") or kind in VARIABLES:
            return removals(items, removed)
        return [Edit(each.start, each.end, b"{}", ends_statement=True) for each in removed]

    def _left_out_of_rest(self, entry: Node) -> Edit:
        key = self.module.syntax.of(entry.get("key") or entry.get("left") or entry)
        self._unused += 1
        return Edit(entry.start, entry.end, f"{key}: {self._prefix}Rest{self._unused}".encode())

    def _rewrites(self, live: list[Part]) -> Iterator[Edit]:
        if not self.rewrites_infra:
            return
        objects: dict[Node, list[str]] = {}
        uses = sorted((use for part in live for use in part.uses if use.rewrite), key=_offset)
        for use in uses:
            assert use.rewrite
            node, value, member = use.rewrite
            if value is None:
                objects.setdefault(node, [])
                continue
            text = self.linker.replacement(value, use, self)
            if member is not None:
                objects.setdefault(node, []).append(f"[{quote(member)}]: {text}")
            else:
                yield self._renamed(node, str(text))
        for node, members in objects.items():
            yield Edit(node.start, node.end, f"{{ {', '.join(members)} }}".encode())

    def _renamed(self, node: Node, text: str) -> Edit:
        if node.kind.startswith("shorthand"):
            text = f"{self.module.syntax.of(node)}: {text}"
        return Edit(node.start, node.end, text.encode())

    def _main_checks(self) -> Iterator[Edit]:
        for node, is_negated in self.module.interface.main_checks:
            text = f"!{self.is_main}" if is_negated else self.is_main
            yield Edit(node.start, node.end, f"({text})".encode())

    def _sloppy_edits(self) -> Iterator[Edit]:
        found = sloppy_edits(self.module.syntax, self.source.sloppiness, f"{self._prefix}Sloppy")
        for node, edits in found:
            if next(self.outline.around(node.start, node.end)) in self.marks.live:
                yield from edits

    def _lazy_imports(self) -> Iterator[Edit]:
        has_own_require = False
        for request in self.source.edges:
            if request.is_static or request not in self.marks.needed:
                continue
            route = self.linker.route(request, Taken((None,), is_kept=True))
            target = quote(route.specifier if route else request.specifier)
            call = request.holder
            if call.kind == "import_require_clause":
                yield Edit(request.node.start, request.node.end, target.encode())
                continue
            # Any options go, since every local module is JavaScript by then. And esbuild follows
            # only the global `require`, not one that `createRequire` made.
            callee = "import" if request.form == "dynamic" else "require"
            text = f"{callee}({target})"
            if route and route.namespace:
                text += f".then((gate) => gate[{quote(route.namespace)}])"
            yield Edit(call.start, call.end, text.encode())
            has_own_require |= callee == "require" and callee_of(call).binding is not None
        if not has_own_require:
            return
        for name in (*self.module.names.declarations, *self.module.names.references):
            if name.binding and name.binding.name == "require":
                yield self._renamed(name, f"{self._prefix}Require")

    def _listed_exports(self) -> dict[Node, list[_Listed]]:
        """For each statement that lists exports, those that are needed."""
        found: dict[Node, list[_Listed]] = {}
        for name, (node, value) in self.module.interface.exports.items():
            if ExportKey(self.module.path, name) in self.marks.needed:
                statement = node
                while statement.parent.kind != "program":
                    statement = statement.parent
                found.setdefault(statement, []).append(_Listed(value.name, name))
        return found

    def _interface(self, statement: Node, exported: list[_Listed], is_kept: bool) -> list[str]:
        """The lines that take the place of an import, a re-export or a list of exports."""
        interface = self.module.interface
        request = interface.statements[statement]
        if request is None:
            listed = ", ".join(f"{inner} as {quote(outer)}" for inner, outer in exported)
            return [f"export {{ {listed} }}"] if exported else []
        if request not in self.source.edges:
            return []
        bindings = [each for each in request.bindings if each in self.marks.needed]
        imported = [_Listed(interface.imports[each].name, each.name) for each in bindings]
        names = tuple(each.inner for each in (*imported, *exported))
        taken = Taken(names, request in self.marks.needed, is_kept)
        route = self.linker.route(request, taken)
        if route is None:
            return []
        lines = [f"import {quote(route.preceded_by)}"] if route.preceded_by else []
        lines += _clauses("import", imported, route)
        lines += _clauses(
            "export", [_Listed(inner, quote(outer)) for inner, outer in exported], route
        )
        if taken.is_star:
            lines.append(f"export * from {quote(route.specifier)}")
        elif not names:
            lines.append(f"import {quote(route.specifier)}")
        return lines


class _Listed(NamedTuple):
    # None for a whole namespace.
    inner: str | None
    outer: str


def _clauses(keyword: str, listed: list[_Listed], route: Route) -> list[str]:
    lines, named = [], []
    for inner, outer in listed:
        name = route.namespace if inner is None else inner
        if name is None:
            lines.append(f"{keyword} * as {outer} from {quote(route.specifier)}")
        else:
            named.append(f"{quote(name)} as {outer}")
    if named:
        lines.append(f"{keyword} {{ {', '.join(named)} }} from {quote(route.specifier)}")
    return lines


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


def printed_locator(printed: Mapping[str, Printed]) -> Callable[[str, int, int], Site | None]:
    def locate(file: str, line: int, column: int) -> Site | None:
        return printed[file].site(line, column, counts_bytes=True) if file in printed else None

    return locate
