"""Keeps sensitive values out of everything that is shown."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

from notation_core.cloud.model.values import is_known, leaves
from notation_core.cloud.state.model import FieldPath

REDACTED = "(sensitive)"

# Anything shorter would turn up by chance inside other words.
_DISTINCTIVE_LENGTH = 4
# A piece of a secret that is this long is hidden wherever it stands.
_PIECE_LENGTH = 8
_ESCAPINGS = 3
_CUT = re.compile(r"\.\.\.|…|\Z")


def overlaps(path: FieldPath, others: Iterable[FieldPath]) -> bool:
    """Whether `path` is at, inside or around one of `others`."""
    return any(path[: len(other)] == other[: len(path)] for other in others)


def is_inside(path: FieldPath, others: Iterable[FieldPath]) -> bool:
    return any(path[: len(other)] == other for other in others)


def branches(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each value in nested records and lists that has no members of its own."""
    if isinstance(value, Mapping) and (value or not path):
        for name, member in value.items():
            yield from branches(member, (*path, name))
    elif isinstance(value, list | tuple) and value:
        for index, member in enumerate(value):
            yield from branches(member, (*path, str(index)))
    else:
        yield path, value


def secret_leaves(values: Mapping[str, Any], paths: Collection[FieldPath]) -> list[Any]:
    if not paths:
        return []
    return [leaf for path, leaf in branches(values) if overlaps(path, paths)]


def public_leaves(values: Mapping[str, Any], paths: Collection[FieldPath]) -> list[Any]:
    return [leaf for path, leaf in branches(values) if not overlaps(path, paths)]


def redacted(value: Any, paths: Collection[FieldPath], path: FieldPath = ()) -> Any:
    if value is None or not overlaps(path, paths):
        return value
    if isinstance(value, Mapping) and path not in paths:
        return {name: redacted(member, paths, (*path, name)) for name, member in value.items()}
    if isinstance(value, list) and path not in paths:
        return [redacted(member, paths, (*path, str(at))) for at, member in enumerate(value)]
    return REDACTED


class Secrets:
    """The text of every secret that a run has met, old or new."""

    def __init__(self, public: Iterable[str] = ()) -> None:
        """`public` has what every message shows anyway, such as the environment's name."""
        self._public = frozenset(public)
        self._texts: set[str] = set()

    def add(self, value: Any) -> None:
        for leaf in leaves(value):
            is_text = is_known(leaf) and leaf is not None and not isinstance(leaf, bool)
            if is_text and str(leaf) not in ("", *self._public):
                self._texts.add(str(leaf))

    def add_at(self, values: Mapping[str, Any], paths: Collection[FieldPath]) -> None:
        self.add(secret_leaves(values, paths))

    def found_in(self, values: Mapping[str, Any], public: Iterable[Any]) -> set[FieldPath]:
        """The paths at which a secret turns up, as when a provider builds an ARN from one.

        Text that is also in one of the `public` values, which these were made from, is no sign.
        """
        texts = [text for text in tuple(self._texts) if len(text) >= _DISTINCTIVE_LENGTH]
        if not texts:
            return set()
        shown = "\0".join(each for each in (*self._public, *public) if type(each) is str)
        forms = {form for text in texts if text not in shown for form in _forms(text)}
        return {
            path
            for path, leaf in branches(values)
            if type(leaf) is str and any(form in leaf for form in forms)
        }

    def scrub(self, message: str) -> str:
        """Also of a secret that is escaped, split into its lines, or cut short."""
        texts = tuple(self._texts)
        lines = {line.strip() for text in texts for line in text.splitlines()}
        pieces = {*texts, *(line for line in lines if len(line) >= _DISTINCTIVE_LENGTH)}
        forms = {form for piece in pieces for form in _forms(piece)}
        is_hidden = bytearray(len(message))
        for start, end in _spans(message, forms):
            is_hidden[start:end] = b"\1" * (end - start)
        for run in reversed(list(re.finditer(b"\1+", is_hidden))):
            message = message[: run.start()] + REDACTED + message[run.end() :]
        return message


def _forms(text: str) -> set[str]:
    forms = {text, quote_plus(text, errors="replace")}
    for _ in range(_ESCAPINGS):
        forms |= {quoted[1:-1] for form in forms for quoted in (json.dumps(form), repr(form))}
    return forms


def _spans(message: str, forms: Collection[str]) -> Iterator[tuple[int, int]]:
    for form in forms:
        if len(form) < _PIECE_LENGTH:
            edge = "" if len(form) >= _DISTINCTIVE_LENGTH else r"\b"
            yield from (each.span() for each in re.finditer(edge + re.escape(form) + edge, message))
    joined = "".join(f"\0{form}" for form in forms)
    for start in range(len(message) - _PIECE_LENGTH + 1):
        if message[start : start + _PIECE_LENGTH] in joined:
            yield start, start + _PIECE_LENGTH
    for cut in (each.start() for each in _CUT.finditer(message)):
        for start in range(max(0, cut - _PIECE_LENGTH), cut - _DISTINCTIVE_LENGTH + 1):
            if f"\0{message[start:cut]}" in joined:
                yield start, cut
