"""npm's version ranges."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import nodesemver


def split_request(request: str) -> tuple[str, str]:
    """`@a/b@^1` is the name `@a/b` and the range `^1`."""
    name, _, wanted = request[1:].partition("@")
    return request[:1] + name, wanted


@lru_cache(maxsize=8192)
def is_range(wanted: str) -> bool:
    """Tags, paths and addresses are not."""
    return nodesemver.valid_range(wanted, False) is not None


@lru_cache(maxsize=8192)
def satisfies(version: str, wanted: str, with_prereleases: bool = False) -> bool:
    if not is_range(wanted) or nodesemver.parse(version, False) is None:
        return False
    return bool(nodesemver.satisfies(version, wanted, False, with_prereleases))


def newest(versions: Iterable[str], wanted: str) -> str | None:
    suitable = sorted(version for version in versions if satisfies(version, wanted))
    return str(nodesemver.max_satisfying(suitable, wanted, False)) if suitable else None


def intersect(first: str, second: str) -> bool:
    """If two ranges share a version, the lowest such is at a bound of one, or just above it."""
    if not (is_range(first) and is_range(second)):
        return first == second
    candidates = {"0.0.0"}
    for wanted in (first, second):
        for bound in nodesemver.valid_range(wanted, False).replace("||", " ").split():
            if version := nodesemver.parse(bound.lstrip("<>="), False):
                candidates.add(version.version)
                candidates.add(f"{version.major}.{version.minor}.{version.patch + 1}")
    return any(satisfies(each, first) and satisfies(each, second) for each in candidates)
