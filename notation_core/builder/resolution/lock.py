"""A lockfile as a graph, whichever package manager wrote it. Folders are relative to the file."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Optional, Union

from notation_core.builder.resolution.config import Config, decode, strings, table
from notation_core.builder.resolution.manifest import Manifest, optional_peers
from notation_core.shared.diagnostics import AppError, Diagnostic, Site


class Lockfile(NamedTuple):
    """All that a parser may read, so that equal values can share one result."""

    path: str
    content: bytes
    remedy: str
    # The package.json beside it.
    manifest: Optional[Manifest] = None
    # The package manager's own files of settings, nearest first, each with its content.
    settings: tuple[tuple[str, bytes], ...] = ()
    # The way from the project's root to a lockfile that is not there.
    folder: str = ""

    @property
    def text(self) -> str:
        return decode(self.content)

    @property
    def manifest_data(self) -> Config:
        return self.manifest.data if self.manifest else {}

    def error(self, message: str, line: int = 1) -> AppError:
        return AppError(Diagnostic(message, Site(self.path, line), self.remedy))


@dataclass(frozen=True, order=True)
class Archive:
    """What to download. `source` is a URL (`git+` and `file:` too), or empty for the registry."""

    name: str
    version: str
    integrity: str = ""
    source: str = ""
    # Yarn Berry's hash of a zip of its own. npm cannot check it, but it tells contents apart.
    checksum: str = ""
    # Yarn Berry installs the locked versions in place of the packages inside an archive.
    keeps_bundled: bool = True


@dataclass(frozen=True)
class Link:
    """A dependency on a folder, such as a workspace package."""

    folder: str
    # If pnpm injects a copy of it: the key of that copy, which has its dependent's peers.
    copy: str = ""


# A key of `Lock.packages`, or a folder.
Target = Union[str, Link]


@dataclass(frozen=True)
class Locked:
    """One installed instance of a package."""

    archive: Archive
    dependencies: Mapping[str, Target] = field(default_factory=dict)
    optional: frozenset[str] = frozenset()
    peers: frozenset[str] = frozenset()
    os: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    libc: tuple[str, ...] = ()
    # The paths of its patches. pnpm says only that there is one, and its settings say which.
    patches: tuple[str, ...] = ()
    is_patched: bool = False
    # Why it cannot be installed, to follow its name.
    obstacle: str = ""


class Published(NamedTuple):
    """What only a package's own package.json says, if the lockfile is Yarn 1's."""

    peers: frozenset[str]
    optional_peers: frozenset[str]
    bundled: frozenset[str]
    os: tuple[str, ...]
    cpu: tuple[str, ...]
    libc: tuple[str, ...]

    @classmethod
    def of(cls, manifest: bytes) -> Published:
        try:
            data = table(json.loads(decode(manifest)))
        except ValueError:
            data = {}  # Node reports this if the package is ever loaded.
        optional = frozenset(optional_peers(data))
        bundled = data.get("bundleDependencies", data.get("bundledDependencies"))
        return cls(
            optional.union(table(data.get("peerDependencies"))),
            optional,
            frozenset(table(data.get("dependencies")) if bundled is True else strings(bundled)),
            tuple(strings(data.get("os"))),
            tuple(strings(data.get("cpu"))),
            tuple(strings(data.get("libc"))),
        )


@dataclass(frozen=True)
class Importer:
    """What the lockfile recorded of one of the repository's package.json files."""

    ranges: Mapping[str, str] | None
    dependencies: Mapping[str, Target]
    # A folder that is only some workspace's dependency gets no dev dependencies.
    is_workspace: bool = True


class Peers(Enum):
    """Where a package finds a peer."""

    LOCKED = auto()
    # In what depends on it, and nowhere else.
    IN_PARENT = auto()
    # In what depends on it, or else at the top of node_modules.
    IN_PARENT_OR_HOISTED = auto()
    # In the nearest of the packages that lead to it, or else at the top of node_modules.
    IN_ANCESTORS = auto()


# From a package's name to the folder and version of the workspace that has it.
FindWorkspace = Callable[[str], Optional[tuple[str, str]]]


@dataclass(frozen=True, eq=False)
class Lock:
    importers: Mapping[str, Importer]
    packages: Mapping[str, Locked]
    # What wrote it: npm, pnpm, yarn, berry or bun.
    tool: str = "npm"
    overrides: Mapping[str, str] = field(default_factory=dict)
    catalogs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    peers: Peers = Peers.LOCKED
    # The key of each package at the top of node_modules, where that is known.
    hoisted: Mapping[str, str] = field(default_factory=dict)
    # Those that the package manager installs for reasons of its own, which it does not record.
    implied: frozenset[str] = frozenset()

    def importer(self, folder: str, manifest: Manifest, find: FindWorkspace) -> Importer | None:
        """What the package.json in `folder` gets."""
        return self.importers.get(folder)

    def target(self, folder: str, manifest: Manifest, name: str) -> Target | None:
        """One of its dependencies, as far as the lockfile tells without looking for workspaces."""
        importer = self.importer(folder, manifest, lambda _: None)
        return importer.dependencies.get(name) if importer else None

    def completed(
        self,
        importers: Mapping[str, Importer],
        find: FindWorkspace,
        published: Mapping[Archive, Published],
    ) -> tuple[Mapping[str, Importer], Mapping[str, Locked]]:
        """The importers and packages, with what the package manager settles as it installs."""
        return importers, self.packages

    def lacks_manifests(self) -> bool:
        """Whether `completed` needs each package's own package.json."""
        return False

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(package.archive.name for package in self.packages.values())

    @cached_property
    def dependents(self) -> Counter[tuple[str, str]]:
        """How many packages and importers depend on each name and key."""
        holders: list[Locked | Importer] = [*self.packages.values(), *self.importers.values()]
        edges = (edge for holder in holders for edge in holder.dependencies.items())
        return Counter((name, key) for name, key in edges if isinstance(key, str))
