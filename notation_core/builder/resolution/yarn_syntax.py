"""The syntax of Yarn 1's lockfile: tables by indentation, with several keys to an entry."""

from __future__ import annotations

import json
import re
from typing import Any

from notation_core.builder.resolution.lock import Lockfile

_WORD = r'"(?:[^"\\]|\\.)*"|[^\s":,]+'
_WORDS = re.compile(_WORD)
_HEADING = re.compile(rf"(?:{_WORD})(?:, *(?:{_WORD}))*:")
_PAIR = re.compile(rf"({_WORD}):? +({_WORD})")
_INDENT = 2


def parse_yarn_syntax(file: Lockfile) -> dict[str, Any]:
    """The keys of one heading share one table."""
    open_tables: list[dict[str, Any]] = [{}]
    for number, line in enumerate(file.text.split("\n"), 1):
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        depth, is_odd = divmod(len(line) - len(line.lstrip(" ")), _INDENT)
        try:
            if is_odd or depth >= len(open_tables):
                raise ValueError
            del open_tables[depth + 1 :]
            _add_line(open_tables, text)
        except ValueError:
            raise file.error("This is not a line of a Yarn lockfile.", number) from None
    return open_tables[0]


def _add_line(open_tables: list[dict[str, Any]], text: str) -> None:
    holder = open_tables[-1]
    if _HEADING.fullmatch(text):
        open_tables.append({})
        holder.update(dict.fromkeys(map(_unquoted, _WORDS.findall(text)), open_tables[-1]))
    elif len(open_tables) > 1 and (pair := _PAIR.fullmatch(text)):
        holder[_unquoted(pair[1])] = _unquoted(pair[2])
    else:
        raise ValueError


def _unquoted(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word
