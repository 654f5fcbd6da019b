"""Marks each decorator of a file for tsc, and reads the metadata that tsc writes after the marks.

tsc applies metadata before the decorators of the same class or member, and of its parameters. So
does a decorator that is put after the last of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from notation_core.compiler.parse.masks import parse_masked
from notation_core.compiler.parse.positions import Insertion, Lines, inserted
from notation_core.diagnostics import Diagnostic, Site

_MARK = "$notationMark"
# Rules out most files without parsing them. Many have `"@scope/name"` or ` * @param`.
_MAYBE_DECORATOR = re.compile(rb"""(?<!["'])(?<!\n \* )@""")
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
    if not _MAYBE_DECORATOR.search(text):
        return
    pending = [parse_masked(text, jsx=path.endswith("x")).tree.root_node]
    while pending:
        node = pending.pop()
        if node.type == "decorator":
            yield node.end_byte
        pending += node.named_children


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
        message = "Notation cannot tell which decorator some of this file's metadata belongs to"
        advice = "move its decorated classes to a file of their own"
        problems.append(Diagnostic(message, Site(path), advice))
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
    return f" @({call} ?? (() => {{}})) "


def _unknown_type(name: str, site: Site) -> Diagnostic:
    return Diagnostic(
        f"TypeScript cannot find the type {name}, so the metadata for this decorator is unknown",
        site,
        "import the type from a module that has it, declare its `@types` package, or declare it "
        "in a .d.ts file that the tsconfig includes",
    )
