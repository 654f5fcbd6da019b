"""Analyses one file. The result depends on nothing else, so it lasts until the file changes."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from notation_core.builder.compiler.parse.access import Chain, chain_from
from notation_core.builder.compiler.parse.directives import Directive, directive_comments
from notation_core.builder.compiler.parse.formatting import Edit, formatting_edits
from notation_core.builder.compiler.parse.imports import Interface, read_interface
from notation_core.builder.compiler.parse.masks import Masked, misreads_type_arguments, parse_masked
from notation_core.builder.compiler.parse.positions import (
    Insertion,
    Lines,
    Shifts,
    SourceMap,
    inserted,
)
from notation_core.builder.compiler.parse.scopes import Names, bind_names
from notation_core.builder.compiler.parse.sloppy import Sloppiness, find_sloppiness
from notation_core.builder.compiler.parse.syntax import (
    CLASSES,
    FUNCTIONS,
    MAX_NESTING,
    Node,
    Syntax,
    TooDeep,
    copy_tree,
    parse_raw,
)
from notation_core.builder.compiler.parse.text import file_of, is_text_module, text_as_code
from notation_core.builder.compiler.parse.updates import written_by
from notation_core.shared.diagnostics import Diagnostic, Site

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
    # Set if decorators for its metadata were added to the user's text.
    shifts: Shifts | None = None
    # Why the file could not be analysed. It then counts as empty.
    problems: tuple[Diagnostic, ...] = ()
    # What the comments above top-level statements say, and what is wrong with such comments.
    directives: dict[Node, Directive] = field(default_factory=dict)
    directive_problems: list[Diagnostic] = field(default_factory=list)
    # The last unit that had this module as its root, and what that compiled to.
    last_compiled: tuple[object, object] | None = None
    _writes_outside: dict[Node, bool] = field(default_factory=dict)
    _chains: dict[Node, Chain] = field(default_factory=dict)

    @property
    def is_opaque(self) -> bool:
        """Whether its exports are unknown, so that it can only be taken whole."""
        return bool(self.problems) or self.extension == ".json" or self.interface.is_commonjs

    @property
    def runs_code(self) -> bool:
        """False if it only imports, exports and declares functions."""
        statements = (
            each for each in self.syntax.root.children if each not in self.interface.statements
        )
        return any((each.get("declaration") or each).kind not in FUNCTIONS for each in statements)

    @cached_property
    def has_typed_classes(self) -> bool:
        """Whether a tsconfig has a say in what its classes do."""
        if self.extension not in TYPESCRIPT or b"class" not in self.syntax.text:
            return False
        return any(node.kind in CLASSES for node in self.syntax.root.walk())

    @cached_property
    def sloppiness(self) -> Sloppiness:
        return find_sloppiness(self.syntax, self.names)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.syntax.text)

    @cached_property
    def formatting(self) -> list[Edit]:
        return formatting_edits(self.syntax)

    def writes_outside(self, function: Node) -> bool:
        """Whether the function's own text writes to something that it does not declare."""
        if function not in self._writes_outside:
            targets = (each for node in function.walk() for each in written_by(self.syntax, node))
            self._writes_outside[function] = any(
                not target.binding or not function.holds(target.binding.declarations[0])
                for target in targets
            )
        return self._writes_outside[function]

    @cached_property
    def pragmas(self) -> dict[str, str]:
        """The comments that choose how JSX compiles, such as `@jsxImportSource preact`."""
        found = {}
        for start, end in self.syntax.comments:
            words = self.syntax.text[start + 2 : end].decode().replace("*/", " ").split()
            found.update({a: b for a, b in zip(words, words[1:]) if a.startswith("@jsx")})
        return found

    def chain(self, name: Node) -> Chain:
        if name not in self._chains:
            self._chains[name] = chain_from(self.syntax, name)
        return self._chains[name]

    def site(self, offset: int) -> Site:
        if is_text_module(self.path):
            return Site(file_of(self.path))
        position = self.lines.position(offset)
        if self.source_map:
            position = self.source_map.original(position)
        line, column = self.shifts.original(position) if self.shifts else position
        return Site(self.path, line + 1, column + 1)


def with_insertions(content: bytes, insertions: Sequence[Insertion]) -> tuple[bytes, Shifts | None]:
    """The text to analyse, and the `shifts` of its module."""
    if not insertions:
        return content, None
    text = normalised(content)
    return inserted(text, insertions), Shifts(text, insertions)


def normalised(content: bytes) -> bytes:
    """The text that offsets count in. Raises UnicodeDecodeError."""
    return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n").encode()


def analyse(path: str, content: bytes) -> Module:
    """Raises NeedsEsbuild. Then call `analyse_erased` or `unreadable` with esbuild's verdict."""
    extension = posixpath.splitext(path)[1]
    if is_text_module(path):
        code = text_as_code(content)
        return _analyse_tree(path, extension, code, Masked(parse_raw(code, jsx=False)), None)
    if extension not in IMPORTABLE:
        return _empty(path, ".json", b"")  # Whatever imports it is told why it cannot.
    try:
        text = normalised(content)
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
    if extension in TYPESCRIPT and misreads_type_arguments(module.syntax):
        raise NeedsEsbuild(text)
    _read_directives(module, text)
    return module


def analyse_erased(path: str, text: bytes, javascript: bytes, source_map: bytes) -> Module:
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
    module = _analyse_tree(path, extension, javascript, masked, SourceMap(source_map))
    _read_directives(module, text)
    return module


def _read_directives(module: Module, text: bytes) -> None:
    """Goes by lines of the user's own text, since erasing types erases comments too."""
    comments = list(directive_comments(text))
    if not comments or module.problems:
        return
    lines = Lines(text)
    statements = {
        module.site(each.start).line: each for each in reversed(module.syntax.root.children)
    }
    starts = {start for start, _ in module.syntax.comments}
    known = {each.value: each for each in Directive}
    for comment in comments:
        if module.source_map is None and comment.offset not in starts:
            continue  # It is in a string.
        line, column = lines.position(comment.offset)
        site = Site(module.path, line + 1, column + 1)
        statement = statements.get(lines.position(comment.subject)[0] + 1)
        if comment.word not in known:
            advice = f"the comments are {', '.join(each.comment for each in Directive)}"
            message = f"`{comment.word}` says nothing about where a statement runs"
            module.directive_problems.append(Diagnostic(message, site, advice))
        elif statement is None:
            message = "this comment is not above a top-level statement"
            advice = "move it above the top-level statement that leads here"
            module.directive_problems.append(Diagnostic(message, site, advice))
        else:
            module.directives[statement] = known[comment.word]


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
