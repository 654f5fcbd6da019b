"""Mistakes in an app as data, and the one renderer that shows them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

Severity = Literal["error", "warning"]

_LINE_BREAK = re.compile("\r\n|[\n\r\u2028\u2029]")
_EXCERPT_WIDTH = 160


class SiteJson(TypedDict):
    path: str
    line: int
    column: int


class NoteJson(TypedDict):
    message: str
    site: SiteJson | None


class DiagnosticJson(NoteJson):
    help: str
    notes: list[NoteJson]
    severity: Severity


@dataclass(frozen=True, order=True)
class Site:
    """A place in a file. Both numbers start at 1, and columns count UTF-16 units, as editors do."""

    path: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"

    def to_json(self) -> SiteJson:
        return {"path": self.path, "line": self.line, "column": self.column}


def site_from_json(data: SiteJson | None) -> Site | None:
    return Site(**data) if data else None


def site_to_json(site: Site | None) -> SiteJson | None:
    return site.to_json() if site else None


@dataclass(frozen=True)
class Note:
    """A second place that a diagnostic concerns, such as the other side of a conflict."""

    message: str
    site: Site | None = None


@dataclass(frozen=True)
class Diagnostic:
    message: str
    site: Site | None = None
    help: str = ""
    notes: tuple[Note, ...] = ()
    severity: Severity = "error"

    def to_json(self) -> DiagnosticJson:
        return {
            "message": self.message,
            "site": site_to_json(self.site),
            "help": self.help,
            "notes": [{"message": n.message, "site": site_to_json(n.site)} for n in self.notes],
            "severity": self.severity,
        }

    @classmethod
    def from_json(cls, data: DiagnosticJson) -> Diagnostic:
        notes = tuple(Note(note["message"], site_from_json(note["site"])) for note in data["notes"])
        site = site_from_json(data["site"])
        return cls(data["message"], site, data["help"], notes, data["severity"])

    def relocated(self, move: Callable[[Site], Site | None]) -> Diagnostic:
        """The same diagnostic with each site moved, as from generated code back to its source."""
        notes = tuple(replace(note, site=note.site and move(note.site)) for note in self.notes)
        return replace(self, site=self.site and move(self.site), notes=notes)

    @property
    def paths(self) -> set[str]:
        return {site.path for site in (self.site, *(note.site for note in self.notes)) if site}


class AppError(Exception):
    """Carries diagnostics out of code that cannot go on."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(render(diagnostics, {}))
        self.diagnostics = diagnostics


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def render(diagnostics: Iterable[Diagnostic], sources: Mapping[str, bytes]) -> str:
    """Show each distinct diagnostic once, in source order, quoting lines from `sources`."""
    lines = {
        path: _LINE_BREAK.split(content.decode("utf-8-sig", "replace"))
        for path, content in sources.items()
    }

    def place(label: str, message: str, site: Site | None) -> list[str]:
        if site is None:
            return [f"{label}: {message}"]
        text = lines.get(site.path, [])[site.line - 1 : site.line]
        return [f"{site}: {label}: {message}", *(_excerpt(text[0], site) if text else [])]

    blocks = []
    for item in sorted(set(diagnostics), key=lambda d: (d.site or Site(""), d.message, repr(d))):
        block = place(item.severity, item.message, item.site)
        for note in item.notes:
            block += place("note", note.message, note.site)
        if item.help:
            block.append(f"  help: {item.help}")
        blocks.append("\n".join(block))
    return "\n\n".join(blocks)


def _excerpt(line: str, site: Site) -> list[str]:
    before = line.encode("utf-16-le")[: 2 * (site.column - 1)].decode("utf-16-le", "ignore")
    skipped = max(0, len(before) - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0
    shown = "".join(
        " " if unicodedata.category(character) == "Cc" else character
        for character in line[skipped : skipped + _EXCERPT_WIDTH]
    )
    indent = sum(_width(character) for character in shown[: len(before) - skipped])
    return [f"{site.line:>5} | {shown.rstrip()}", f"{'':>5} | {' ' * indent}^"]


def _width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
