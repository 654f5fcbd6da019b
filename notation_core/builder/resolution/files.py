"""The compiler's view of a repository. Paths are relative to its root, which is ""."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


class Files(Protocol):
    def entries(self, folder: str) -> Mapping[str, bool]:
        """Each name in `folder`, and whether it is a folder. Empty if there is no such folder."""

    def read(self, path: str) -> bytes:
        """The content of a file that `entries` listed."""


class NotLoaded(Exception):
    """The caller must load `path` into its `LoadedFiles` and ask again."""

    def __init__(self, path: str, is_folder: bool) -> None:
        super().__init__(path)
        self.path = path
        self.is_folder = is_folder


@dataclass
class LoadedFiles:
    """What a Pants rule has fetched so far. Rules read only by awaiting, and the compiler never
    awaits, so it stops at the first thing missing. That way each file it looks at is a cache input.
    """

    folders: dict[str, Mapping[str, bool]] = field(default_factory=dict)
    contents: dict[str, bytes] = field(default_factory=dict)

    def entries(self, folder: str) -> Mapping[str, bool]:
        if folder not in self.folders:
            raise NotLoaded(folder, is_folder=True)
        return self.folders[folder]

    def read(self, path: str) -> bytes:
        if path not in self.contents:
            raise NotLoaded(path, is_folder=False)
        return self.contents[path]


@dataclass(frozen=True)
class DiskFiles:
    """Lists each folder once, so make a new one to see files that were added since."""

    root: Path
    _listed: dict[str, Mapping[str, bool]] = field(default_factory=dict, compare=False)

    def entries(self, folder: str) -> Mapping[str, bool]:
        if folder not in self._listed:
            place = self.root / folder
            found = place.iterdir() if place.is_dir() else ()
            self._listed[folder] = {entry.name: entry.is_dir() for entry in found}
        return self._listed[folder]

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()
