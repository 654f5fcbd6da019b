"""The comments with which an author says where a top-level statement runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

_COMMENT = re.compile(rb"^[ \t]*(//[ \t]*notation:[ \t]*(\S+))[ \t]*$", re.M)
_NOT_CODE = re.compile(rb"(?:\s+|//.*|/\*(?s:.*?)\*/)*")


class Directive(Enum):
    BOTH = "both"
    FUNCTION_ONLY = "function-only"
    PLAN_ONLY = "plan-only"

    @property
    def comment(self) -> str:
        return f"`// notation: {self.value}`"


class Comment(NamedTuple):
    offset: int
    word: str
    # Where the next code starts.
    subject: int


def directive_comments(text: bytes) -> Iterator[Comment]:
    for found in _COMMENT.finditer(text):
        skipped = _NOT_CODE.match(text, found.end())
        assert skipped
        yield Comment(found.start(1), found[2].decode(), skipped.end())
