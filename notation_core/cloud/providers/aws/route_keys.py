"""Which of two routes of an HTTP API takes a request that both match."""

from __future__ import annotations

import re
from functools import cache

PARAMETER = re.compile(r"\{([A-Za-z0-9._-]+)(\+?)\}")
FALLBACK = "$default"
_GREEDY = 2


def shape(key: str) -> str:
    """The key without its parameters' names. Two routes of one shape take the same requests."""
    return PARAMETER.sub(r"{\2}", key)


def looseness(key: str) -> tuple[bool, list[int], bool]:
    """The lowest wins: text beats `{name}`, which beats `{name+}`, and a method beats ANY."""
    if key == FALLBACK:
        return True, [_GREEDY + 1], True
    method, segments = _parts(key)
    kinds = [each.startswith("{") + each.endswith("+}") for each in segments]
    return _GREEDY in kinds, kinds, method == "ANY"


def shadows(key: str, other: str) -> bool:
    """Whether the route `key` takes some request that `other` would otherwise get."""
    is_loose = other == FALLBACK or "{" in other or other.startswith("ANY ")
    return is_loose and _overlap(key, other) and looseness(key) < looseness(other)


def covers(key: str, other: str) -> bool:
    """Whether the path of `key` matches all that the path of `other` does."""
    own, others = _parts(key)[1], _parts(other)[1]
    for segment, theirs in zip(own, others):
        if segment.endswith("+}"):
            return True
        if theirs.endswith("+}") or (segment != theirs and not segment.startswith("{")):
            return False
    return len(own) == len(others)


def _overlap(key: str, other: str) -> bool:
    (method, own), (other_method, others) = _parts(key), _parts(other)
    if method != other_method and "ANY" not in (method, other_method):
        return False
    for pair in zip(own, others):
        if any(segment.endswith("+}") for segment in pair):
            return True
        if pair[0] != pair[1] and not any(segment.startswith("{") for segment in pair):
            return False
    return len(own) == len(others)


@cache
def _parts(key: str) -> tuple[str, list[str]]:
    if key == FALLBACK:
        return "ANY", ["{rest+}"]
    method, _, path = key.partition(" ")
    return method, path.split("/")[1:]
