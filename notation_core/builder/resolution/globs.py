"""The globs of workspaces and resolutions, as lists of a path's parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from notation_core.builder.resolution.tree import Tree, join


def without_braces(pattern: str) -> list[str]:
    found = re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", pattern)
    if not found:
        return [pattern]
    choices = (found[1] + choice + found[3] for choice in found[2].split(","))
    return [plain for choice in choices for plain in without_braces(choice)]


def matches(pattern: list[str], path: list[str]) -> bool:
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(matches(pattern[1:], path[start:]) for start in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and matches(pattern[1:], path[1:])


def expand(tree: Tree, folder: str, pattern: list[str]) -> Iterator[str]:
    if not pattern:
        yield folder
        return
    is_deep = pattern[0] == "**"
    if is_deep:
        yield from expand(tree, folder, pattern[1:])
    for name, is_folder in sorted(tree.entries(folder).items()):
        if is_folder and fnmatchcase(name, pattern[0]):
            yield from expand(tree, join(folder, name), pattern if is_deep else pattern[1:])
