"""Offsets, lines and columns, and source maps. Lines and columns start at 0 here."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

Position = tuple[int, int]

_LINE_BREAK = re.compile("\n|\u2028|\u2029".encode())
_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class Lines:
    """Converts between byte offsets and positions, whose columns count UTF-16 units."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @cached_property
    def starts(self) -> list[int]:
        return [0, *(found.end() for found in _LINE_BREAK.finditer(self.text))]

    @cached_property
    def _is_ascii(self) -> bool:
        return self.text.isascii()

    def position(self, offset: int) -> Position:
        line = bisect_right(self.starts, offset) - 1
        if self._is_ascii:
            return line, offset - self.starts[line]
        before = self.text[self.starts[line] : offset].decode(errors="ignore")
        return line, len(before.encode("utf-16-le")) // 2

    def offset(self, line: int, column: int, counts_bytes: bool = False) -> int:
        start = self.starts[min(line, len(self.starts) - 1)]
        if counts_bytes:
            return start + column
        units = self.text[start : start + 4 * column].decode(errors="ignore").encode("utf-16-le")
        return start + len(units[: 2 * column].decode("utf-16-le", "ignore").encode())


class Insertion(NamedTuple):
    """Text for one line, which the user did not write."""

    offset: int
    text: str


def inserted(text: bytes, insertions: Sequence[Insertion]) -> bytes:
    """`insertions` are in order."""
    pieces, position = [], 0
    for offset, added in insertions:
        pieces += [text[position:offset], added.encode()]
        position = offset
    return b"".join([*pieces, text[position:]])


class Shifts:
    """Leads from positions in a text with insertions back to those in the text without."""

    def __init__(self, text: bytes, insertions: Sequence[Insertion]) -> None:
        self._by_line: dict[int, list[tuple[int, int]]] = {}
        lines = Lines(text)
        for offset, added in insertions:
            line, column = lines.position(offset)
            self._by_line.setdefault(line, []).append((column, len(added.encode("utf-16-le")) // 2))

    def original(self, position: Position) -> Position:
        line, column = position
        for start, width in self._by_line.get(line, ()):
            if column > start:
                column = max(start, column - width)
        return line, column


class SourceMap:
    """A map of one source file."""

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    @cached_property
    def _pairs(self) -> list[tuple[Position, Position]]:
        pairs = []
        source_line = source_column = 0
        for line, segments in enumerate(json.loads(self._encoded)["mappings"].split(";")):
            column = 0
            for steps in (list(_decode(segment)) for segment in segments.split(",") if segment):
                column += steps[0]
                if len(steps) >= 4:
                    source_line, source_column = source_line + steps[2], source_column + steps[3]
                    pairs.append(((line, column), (source_line, source_column)))
        return pairs

    def original(self, generated: Position) -> Position:
        after = bisect_right(self._pairs, (generated, (1 << 62, 0)))
        return self._pairs[after - 1][1] if after else (0, 0)


def encode_source_map(source: str, pairs: Iterable[tuple[Position, Position]]) -> str:
    """`pairs` lead from generated positions, in order, to positions in `source`."""
    lines: list[list[str]] = []
    column = source_line = source_column = 0
    for generated, original in pairs:
        while len(lines) <= generated[0]:
            lines.append([])
            column = 0
        steps = (generated[1] - column, 0, original[0] - source_line, original[1] - source_column)
        lines[-1].append("".join(map(_encode, steps)))
        column, (source_line, source_column) = generated[1], original
    mappings = ";".join(map(",".join, lines))
    return json.dumps({"version": 3, "sources": [source], "names": [], "mappings": mappings})


def _decode(segment: str) -> Iterator[int]:
    value = shift = 0
    for digit in map(_DIGITS.index, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0


def _encode(number: int) -> str:
    value, text = abs(number) << 1 | (number < 0), ""
    while value >= 32:
        text, value = text + _DIGITS[value & 31 | 32], value >> 5
    return text + _DIGITS[value]
