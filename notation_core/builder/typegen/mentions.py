"""Finds the specifiers that tsc follows in a file, and respells them.

tsc also follows imports in types, in JSDoc and in files that do not parse, all of which the
compiler's analysis leaves out. Finding too much here only puts a spare file in a sandbox.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from notation_core.builder.resolution.config import decode

_GAP = r"(?:\s|/\*(?:[^*]|\*(?!/)){0,500}\*/|//[^\n]{0,500}\n){0,200}"
_SPECIFIER = re.compile(
    rf"""\b(?:(?:from|import|module){_GAP}|(?:import|require)\s*\({_GAP}|reference\s+types\s*=\s*)
    (?=(?P<quote>["'`])(?P<specifier>[^\n]{{1,1000}}?)(?P=quote)
    (?:[\s,{{]*with[\s:]*\{{\s*["']?type["']?\s*:\s*["'](?P<type>text|infra|runtime)["'])?)""",
    re.VERBOSE,
)
_REFERENCE_PATH = re.compile(r"""<reference\s+path\s*=\s*["']([^"'\n]+)["']""")


class Mentions(NamedTuple):
    specifiers: tuple[str, ...]
    references: tuple[str, ...]


@lru_cache(maxsize=4096)
def mentions(content: bytes) -> Mentions:
    text = decode(content)
    found = {each["specifier"] for each in _SPECIFIER.finditer(text) if each["type"] != "text"}
    return Mentions(tuple(sorted(found)), tuple(_REFERENCE_PATH.findall(text)))


def respelled(content: bytes, spellings: Mapping[str, str]) -> bytes:
    """An import with one of our attributes is typed by its spelling, and so keeps it."""
    text, pieces, position = decode(content), [], 0
    for found in _SPECIFIER.finditer(text):
        start, end = found.span("specifier")
        if found["specifier"] in spellings and not found["type"] and start >= position:
            spelling = re.sub(r"""["'`\\]""", r"\\\g<0>", spellings[found["specifier"]])
            pieces += [text[position:start], spelling]
            position = end
    return "".join([*pieces, text[position:]]).encode()
