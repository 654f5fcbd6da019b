"""Marks each decorator of a file for tsc, and reads the metadata that tsc writes after the marks.

tsc applies metadata before the decorators of the same class or member, and of its parameters. So
does a decorator that is put after the last of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from notation_core.builder.compiler.parse.masks import may_have_decorators, parse_masked, tokens_of
from notation_core.builder.compiler.parse.positions import Insertion, Lines, inserted
from notation_core.shared.diagnostics import Diagnostic, Site

_MARK = "$notationMark"
_BRACKETS = {"(": {"(": 1, ")": -1}, "<": {"<": 1, ">": -1, ">>": -2, ">>>": -3}}
# tsc writes each entry of a list of decorators on a line of its own.
_ENTRY = r"""^ +__metadata\(("design:\w+", .*)\),?$"""
_ENTRIES = re.compile(rf"{re.escape(_MARK)}(\d+)\)?,((?:\n{_ENTRY})+)", re.MULTILINE)
_IMPORT_CLAUSE = re.compile(r"^(?:import (.+) from |const (\S+) = require\()", re.MULTILINE)
_CLASS_ALIAS = re.compile(r"(\S+) = (\S+_\d+) = __decorate\(")
_NAME = re.compile(r"(?<![\w$.])[\w$]+")
# What tsc writes for a type that it cannot find.
_LOOKED_UP = re.compile(r"""typeof ([\w$]+) !== "undefined\"""")
_TEMPORARY = re.compile(r"\((_\w+) = ")


@dataclass(frozen=True)
class Metadata:
    insertions: tuple[Insertion, ...] = ()
    # The imports that tsc keeps. It keeps an enum's, though its metadata is `Number` or `String`.
    imported_names: frozenset[str] = frozenset()
    # The files whose types may have had a say.
    inputs: frozenset[str] = frozenset()
    problems: tuple[Diagnostic, ...] = ()


def marked(path: str, text: bytes) -> bytes | None:
    """None if it has no decorator."""
    marks = [Insertion(end, f" @{_MARK}{end} ") for end in sorted(_decorator_ends(path, text))]
    return inserted(text, marks) if marks else None


def _decorator_ends(path: str, text: bytes) -> Iterator[int]:
    if not may_have_decorators(text):
        return
    # It goes by tokens, since the grammar knows only the simpler kinds of decorator.
    tokens = list(tokens_of(parse_masked(text, jsx=path.endswith("x")).tree.root_node))
    words = [token.type for token in tokens]
    for at, word in enumerate(words):
        if word == "@" and at + 1 < len(words):
            yield tokens[_last_of_decorator(words, at + 1)].end_byte


def _last_of_decorator(words: list[str], first: int) -> int:
    last = _closing(words, first)
    while last + 2 < len(words):
        if words[last + 1] in (".", "?.", "optional_chain"):
            last = _closing(words, last + 2)
        elif words[last + 1] in ("!", "(", "<"):
            last = _closing(words, last + 1)
        else:
            break
    return last


def _closing(words: list[str], first: int) -> int:
    """The bracket that matches the word at `first`, or that word itself if it opens nothing."""
    steps, depth = _BRACKETS.get(words[first], {}), 0
    for at in range(first, len(words)):
        depth += steps.get(words[at], 0)
        if depth <= 0:
            return at
    return first


def read_metadata(path: str, text: bytes, emitted: str, inputs: frozenset[str]) -> Metadata:
    """`emitted` is what tsc made of the marked text."""
    clauses = " ".join(map("".join, _IMPORT_CLAUSE.findall(emitted)))
    imported = frozenset(_NAME.findall(re.sub(r"[\w$]+ as ", "", clauses)))
    classes = {alias: name for name, alias in _CLASS_ALIAS.findall(emitted)}
    insertions, problems, lines = [], [], Lines(text)
    for found in _ENTRIES.finditer(emitted):
        offset, entries = int(found[1]), re.findall(_ENTRY, found[2], re.MULTILINE)
        insertions += [Insertion(offset, _decorator(entry, classes)) for entry in entries]
        line, column = lines.position(offset)
        for name in sorted(set(_LOOKED_UP.findall(found[2])) - imported):
            problems.append(_unknown_type(name, Site(path, line + 1, column + 1)))
    if len(insertions) != len(re.findall(_ENTRY, emitted, re.MULTILINE)):
        problems.append(misread(Site(path)))
    insertions.sort(key=lambda each: each.offset)
    return Metadata(tuple(insertions), imported, inputs, tuple(problems))


def _decorator(entry: str, classes: dict[str, str]) -> str:
    """As in tsc's output, it does nothing unless something has defined `Reflect.metadata`."""
    arguments = _NAME.sub(lambda name: classes.get(name[0], name[0]), entry)
    call = f"Reflect.metadata?.({arguments})"
    # They are numbered, since tsc's own names for them depend on the rest of the file.
    temporaries = {name: f"${at}" for at, name in enumerate(_TEMPORARY.findall(call))}
    if temporaries:
        call = _NAME.sub(lambda name: temporaries.get(name[0], name[0]), call)
        call = f"(({', '.join(temporaries.values())}) => {call})()"
    # `Object` gives a function back. The grammar cannot read this in plain parentheses.
    return f" @Object({call} ?? (() => {{}})) "


def misread(site: Site) -> Diagnostic:
    return Diagnostic(
        "Notation cannot tell where a decorator ends, and so cannot add its metadata",
        site,
        "write each decorator as a name or a call, such as @Column() or @orm.column",
    )


def _unknown_type(name: str, site: Site) -> Diagnostic:
    return Diagnostic(
        f"TypeScript cannot find the type {name}, so the metadata for this decorator is unknown",
        site,
        "import the type from a module that has it, declare its `@types` package, or declare it "
        "in a .d.ts file that the tsconfig includes",
    )
