"""Analyses one file. The result depends on nothing else, so it lasts until the file changes."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from functools import cached_property

from notation_core.compiler.parse.access import Chain, chain_from
from notation_core.compiler.parse.formatting import Edit, layout_edits
from notation_core.compiler.parse.imports import Interface, read_interface
from notation_core.compiler.parse.masks import Masked, parse_masked
from notation_core.compiler.parse.positions import Lines, SourceMap
from notation_core.compiler.parse.scopes import Binding, Names, bind_names
from notation_core.compiler.parse.syntax import MAX_NESTING, Node, Syntax, TooDeep, copy_tree
from notation_core.compiler.parse.updates import Write, find_writes
from notation_core.diagnostics import Diagnostic, Site

MAX_BYTES = 4 << 20
TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx")
IMPORTABLE = (*TYPESCRIPT, *JAVASCRIPT, ".json")


class NeedsEsbuild(Exception):
    """The grammar cannot read this text. esbuild must judge it, and erase its types."""

    def __init__(self, text: bytes) -> None:
        self.text = text


@dataclass(eq=False)
class Module:
    path: str
    # Says how to read `syntax.text`, which is JavaScript once esbuild has erased its types.
    extension: str
    syntax: Syntax
    names: Names
    interface: Interface
    source_map: SourceMap | None = None
    # Why the file could not be analysed. It then counts as empty.
    problems: tuple[Diagnostic, ...] = ()
    _chains: dict[Node, Chain] = field(default_factory=dict)

    @property
    def is_opaque(self) -> bool:
        """Whether its exports are unknown, so that it can only be taken whole."""
        return bool(self.problems) or self.extension == ".json" or self.interface.is_commonjs

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.syntax.text)

    @cached_property
    def layout(self) -> list[Edit]:
        return layout_edits(self.syntax)

    @cached_property
    def writes(self) -> list[Write]:
        return find_writes(self.syntax)

    @cached_property
    def writes_to(self) -> dict[Binding, list[Write]]:
        grouped: dict[Binding, list[Write]] = {}
        for write in self.writes:
            if write.target.binding:
                grouped.setdefault(write.target.binding, []).append(write)
        return grouped

    @cached_property
    def pragmas(self) -> dict[str, str]:
        """The comments that choose how JSX compiles, such as `@jsxImportSource preact`."""
        found = {}
        for start, end in self.syntax.comments if self.names.jsx else ():
            words = self.syntax.text[start + 2 : end].decode().replace("*/", " ").split()
            found.update({a: b for a, b in zip(words, words[1:]) if a.startswith("@jsx")})
        return found

    def chain(self, name: Node) -> Chain:
        if name not in self._chains:
            self._chains[name] = chain_from(self.syntax, name)
        return self._chains[name]

    def site(self, offset: int) -> Site:
        position = self.lines.position(offset)
        line, column = self.source_map.original(position) if self.source_map else position
        return Site(self.path, line + 1, column + 1)


def analyse(path: str, content: bytes) -> Module:
    """Raises NeedsEsbuild. Then call `analyse_erased` or `unreadable` with esbuild's verdict."""
    extension = posixpath.splitext(path)[1]
    if extension not in IMPORTABLE:
        return _empty(path, ".json", b"")  # Whatever imports it is told why it cannot.
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n").encode()
    except UnicodeDecodeError as error:
        line, column = Lines(error.object).position(error.start)
        site = Site(path, line + 1, column + 1)
        return unreadable(path, Diagnostic("this file is not UTF-8", site, "save it as UTF-8"))
    if extension == ".json":
        return _empty(path, extension, text)
    if len(text) > MAX_BYTES:
        return _too_large(path)
    masked = parse_masked(text, jsx=extension == ".tsx" or extension in JAVASCRIPT)
    if masked.tree.root_node.has_error:
        raise NeedsEsbuild(text)
    module = _analyse_tree(path, extension, text, masked, None)
    names = (*module.names.declarations, *module.names.references, *module.names.globals)
    if b"\\u" in text and any(b"\\" in text[name.start : name.end] for name in names):
        raise NeedsEsbuild(text)  # An escape gives one name two spellings.
    return module


def analyse_erased(path: str, javascript: bytes, source_map: bytes) -> Module:
    original = posixpath.splitext(path)[1]
    extension = original.replace("ts", "js")
    masked = parse_masked(javascript, jsx=True)
    if masked.tree.root_node.has_error:
        node = masked.tree.root_node
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        line, column = SourceMap(source_map).original(Lines(javascript).position(node.start_byte))
        message = "esbuild accepts this syntax, but Notation cannot analyse it"
        site = Site(path, line + 1, column + 1)
        return unreadable(path, Diagnostic(message, site, "write it another way"))
    return _analyse_tree(path, extension, javascript, masked, SourceMap(source_map))


def unreadable(path: str, *problems: Diagnostic) -> Module:
    module = _empty(path, ".ts", b"")
    module.problems = problems
    return module


def _empty(path: str, extension: str, text: bytes) -> Module:
    root = Node("program", 0, len(text), "", None)
    return Module(path, extension, Syntax(text, root), Names({}), Interface())


def _too_large(path: str) -> Module:
    message = f"this file is larger than {MAX_BYTES >> 20} MiB, the limit for a source file"
    advice = "split it, or move its data to a JSON file, which has no limit"
    return unreadable(path, Diagnostic(message, Site(path), advice))


def _analyse_tree(
    path: str, extension: str, text: bytes, masked: Masked, source_map: SourceMap | None
) -> Module:
    try:
        syntax = copy_tree(masked.tree, text, typed=extension in TYPESCRIPT)
    except TooDeep as error:
        located = _empty(path, extension, text)
        located.source_map = source_map
        message = f"this code is nested more than {MAX_NESTING} levels deep, which is the limit"
        advice = "split the expression into several statements"
        return unreadable(path, Diagnostic(message, located.site(error.offset), advice))
    names = bind_names(syntax)
    interface = read_interface(syntax, names, masked.attributes)
    interface.is_commonjs |= extension == ".cjs"
    return Module(path, extension, syntax, names, interface, source_map)
