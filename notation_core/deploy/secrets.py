"""Keeps sensitive values out of everything that is shown."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from notation_core.graph.values import is_known, leaves
from notation_core.state.model import FieldPath

REDACTED = "(sensitive)"

# Anything shorter would turn up by chance inside other words.
_DISTINCTIVE_LENGTH = 4


def overlaps(path: FieldPath, others: Iterable[FieldPath]) -> bool:
    """Whether `path` is at, inside or around one of `others`."""
    return any(path[: len(other)] == other[: len(path)] for other in others)


def branches(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each value in nested records that is not itself a record with members."""
    if isinstance(value, Mapping) and (value or not path):
        for name, member in value.items():
            yield from branches(member, (*path, name))
    else:
        yield path, value


def redacted(value: Any, paths: Collection[FieldPath], path: FieldPath = ()) -> Any:
    if value is None or not overlaps(path, paths):
        return value
    if path in paths or not isinstance(value, Mapping):
        return REDACTED
    return {name: redacted(member, paths, (*path, name)) for name, member in value.items()}


class Secrets:
    """The text of every secret that a run has met, old or new."""

    def __init__(self) -> None:
        self._texts: set[str] = set()

    def add(self, value: Any) -> None:
        for leaf in leaves(value):
            if is_known(leaf) and leaf is not None and leaf != "" and not isinstance(leaf, bool):
                text = str(leaf)
                self._texts.update((text, json.dumps(text)[1:-1], repr(text)[1:-1]))

    def add_at(self, values: Mapping[str, Any], paths: Iterable[FieldPath]) -> None:
        if paths := tuple(paths):
            self.add([value for path, value in branches(values) if overlaps(path, paths)])

    def found_in(self, values: Mapping[str, Any]) -> set[FieldPath]:
        """The paths at which a secret turns up, as when a provider builds an ARN from one."""
        texts = [text for text in tuple(self._texts) if len(text) >= _DISTINCTIVE_LENGTH]
        return {
            path
            for path, value in (branches(values) if texts else ())
            if any(text in leaf for leaf in leaves(value) if type(leaf) is str for text in texts)
        }

    def scrub(self, message: str) -> str:
        patterns = [
            re.escape(text) if len(text) >= _DISTINCTIVE_LENGTH else rf"\b{re.escape(text)}\b"
            for text in sorted(self._texts, key=len, reverse=True)
        ]
        return re.sub("|".join(patterns), REDACTED, message) if patterns else message
