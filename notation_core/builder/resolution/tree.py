"""Paths in the repository, and a view of its files that remembers which ones steered an answer."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from notation_core.builder.resolution.files import Files


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def relative(path: str, start: str) -> str:
    """Like `relpath`, but never looks at the working directory, and "" is the same folder."""
    target, origin = (place.split("/") if place else [] for place in (path, start))
    shared = len(posixpath.commonprefix([target, origin]))
    return "/".join([".."] * (len(origin) - shared) + target[shared:])


def is_outside(path: str) -> bool:
    return path.startswith("/") or path.partition("/")[0] == ".."


def is_installed(path: str) -> bool:
    return "node_modules" in path.split("/")


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself, then each one above it, ending with the root."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


class Tree:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._listed: dict[str, Mapping[str, bool]] = {}
        self.consulted: set[str] = set()

    def entries(self, folder: str) -> Mapping[str, bool]:
        # An installed node_modules may be stale or absent, so no import resolves into one.
        if is_outside(folder) or is_installed(folder) or "\0" in folder:
            return {}
        if folder not in self._listed:
            self._listed[folder] = self._files.entries(folder)
        return self._listed[folder]

    def is_file(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return self.entries(folder).get(name) is False

    def is_config(self, path: str) -> bool:
        """Like `is_file`, but sees into installed packages too, since a tsconfig may extend one."""
        folder, name = posixpath.split(path)
        if is_installed(folder) and not is_outside(folder):
            return self._files.entries(folder).get(name) is False
        return self.is_file(path)

    def read(self, path: str) -> bytes:
        content = self._files.read(path)
        if not is_installed(path):
            self.consulted.add(path)
        return content

    def unrecorded(self) -> Tree:
        """A view for searches, where only the file that is found steers the answer."""
        return Tree(self._files)
