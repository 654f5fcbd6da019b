"""Tells what has changed in some folders from `stat` alone, with no file watcher."""

from __future__ import annotations

import os
import posixpath
import stat
import time
from typing import NamedTuple

from notation_core.builder.resolution.tree import ancestors, is_outside, join

_SECOND_NS = 10**9
# Two writes in one tick of the file system's clock get the same time.
_TICK_NS = _SECOND_NS // 50
_TICK_OF_WHOLE_SECONDS_NS = 2 * _SECOND_NS


class _Stamp(NamedTuple):
    mode: int
    inode: int
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0


class Changes(NamedTuple):
    # Files that may have changed, and folders whose listing may have.
    paths: set[str]
    # Whether a folder is now another folder, so that anything under it may differ.
    has_replaced_folder: bool


class FolderStamps:
    """Paths are relative to `root`, which is ""."""

    def __init__(self, root: str) -> None:
        self._root = os.path.realpath(root)
        self._entries: dict[str, dict[str, _Stamp]] = {}
        self._inodes: dict[str, int | None] = {}
        # Paths whose stamp may be newer than what was read from them.
        self._doubted: set[str] = set()
        self._reads_began_ns = time.time_ns()

    def add(self, folder: str) -> None:
        """Follow the entries of this folder, and of those above it, from now on."""
        for each in ancestors(folder):
            if each in self._entries:
                return
            self._stamp(each, self._reads_began_ns)

    def forget_earlier_reads(self) -> None:
        """Call this on dropping all that was read, so that older changes raise no doubt."""
        self._reads_began_ns = time.time_ns()

    def has_replaced_folder(self) -> bool:
        """Unlike `take_changes`, this looks at no file and uses nothing up."""
        return any(self._is_replaced(folder) for folder in list(self._inodes))

    def take_changes(self) -> Changes:
        """What has changed since the last call, or since its folder was added."""
        now, replaced = time.time_ns(), self.has_replaced_folder()
        paths, self._doubted = self._doubted, set()
        for folder, before in list(self._entries.items()):
            after = self._stamp(folder, now)
            for name in {name for name, _ in before.items() ^ after.items()}:
                paths.add(posixpath.join(folder, name))
                old, new = before.get(name), after.get(name)
                if old is None or new is None or old.mode != new.mode:
                    paths.add(folder)
                elif stat.S_ISDIR(new.mode) and old.inode != new.inode:
                    replaced = True
        return Changes(paths | self._behind_links(paths), replaced)

    def _is_replaced(self, folder: str) -> bool:
        found = _status(os.path.join(self._root, folder))
        return found is not None and found.st_ino != self._inodes[folder]

    def _stamp(self, folder: str, doubt_from_ns: int) -> dict[str, _Stamp]:
        place = os.path.join(self._root, folder, "")
        own = _status(place)
        if own and _may_be_after(own.st_ctime_ns, doubt_from_ns):
            self._doubted.add(folder)
        entries = {}
        for name in _names_in(place):
            found = _status(place + name)
            if found is None:
                continue
            if stat.S_ISDIR(found.st_mode):
                entries[name] = _Stamp(found.st_mode, found.st_ino)
                continue
            entries[name] = _Stamp(
                found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            )
            if _may_be_after(found.st_ctime_ns, doubt_from_ns):
                self._doubted.add(posixpath.join(folder, name))
        self._inodes[folder] = own.st_ino if own else None
        self._entries[folder] = entries
        return entries

    def _behind_links(self, paths: set[str]) -> set[str]:
        real = (os.path.realpath(os.path.join(self._root, path)) for path in paths)
        relative = (join(os.path.relpath(path, self._root)) for path in real)
        return {path for path in relative if not is_outside(path)}


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _may_be_after(changed_ns: int, moment_ns: int) -> bool:
    tick = _TICK_NS if changed_ns % _SECOND_NS else _TICK_OF_WHOLE_SECONDS_NS
    return changed_ns + tick >= moment_ns
