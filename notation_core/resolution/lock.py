"""A lockfile as a graph, whichever package manager wrote it. Folders are relative to the file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, order=True)
class Archive:
    """What to download. `source` is a URL (`git+` and `file:` too), or empty for the registry."""

    name: str
    version: str
    integrity: str = ""
    source: str = ""


@dataclass(frozen=True)
class Link:
    """A dependency on a folder, such as a workspace package."""

    folder: str


@dataclass(frozen=True)
class Locked:
    """One installed instance of a package. `dependencies` gives a key of `Lock.packages`."""

    archive: Archive
    dependencies: Mapping[str, str | Link] = field(default_factory=dict)
    optional: frozenset[str] = frozenset()
    peers: frozenset[str] = frozenset()
    os: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    libc: tuple[str, ...] = ()
    is_patched: bool = False


@dataclass(frozen=True)
class Importer:
    """What the lockfile recorded of one of the repository's package.json files."""

    ranges: Mapping[str, str] | None
    dependencies: Mapping[str, str | Link]


@dataclass(frozen=True, eq=False)
class Lock:
    importers: Mapping[str, Importer]
    packages: Mapping[str, Locked]
    # Only pnpm records these two.
    overrides: Mapping[str, str] = field(default_factory=dict)
    catalogs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
