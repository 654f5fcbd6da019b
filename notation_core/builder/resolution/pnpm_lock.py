"""Reads pnpm-lock.yaml, version 9, which pnpm has written since its own version 9."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from notation_core.builder.resolution.config import Config, parse_yaml, strings, table
from notation_core.builder.resolution.lock import (
    Archive,
    FindWorkspace,
    Importer,
    Link,
    Lock,
    Locked,
    Lockfile,
    Published,
    Target,
)
from notation_core.builder.resolution.manifest import SECTIONS, optional_peers
from notation_core.builder.resolution.ranges import split_request
from notation_core.builder.resolution.tree import join

# pnpm can lock Node itself, but a function runs on Lambda's.
RUNTIME = "runtime:"


@dataclass(frozen=True, eq=False)
class PnpmLock(Lock):
    # The keys of `patchedDependencies`.
    patched: frozenset[str] = frozenset()
    # Patterns of the optional dependencies that were left out.
    ignored: tuple[str, ...] = ()
    # Whether a pnpmfile may have changed each package.json as pnpm read it.
    has_hooks: bool = False

    def completed(
        self,
        importers: Mapping[str, Importer],
        find: FindWorkspace,
        published: Mapping[Archive, Published],
    ) -> tuple[Mapping[str, Importer], Mapping[str, Locked]]:
        copies: dict[str, Locked] = {}
        settled = {}
        for folder, importer in importers.items():
            own = copies[folder].dependencies if folder in copies else {}
            settled[folder] = replace(importer, dependencies={**importer.dependencies, **own})
            for target in settled[folder].dependencies.values():
                if isinstance(target, Link) and target.copy in self.packages:
                    copies.setdefault(target.folder, self.packages[target.copy])
        return settled, self.packages


def parse_pnpm_lock(file: Lockfile) -> Lock:
    data = parse_yaml(file.path, file.text, file.remedy, only_strings=True)
    version = str(data.get("lockfileVersion"))
    if version.partition(".")[0] != "9":
        advised = file._replace(remedy=f"{file.remedy} Use pnpm 9 or later.")
        raise advised.error(f"Notation reads pnpm's lockfile version 9, not {version}.")
    details, snapshots = table(data.get("packages")), table(data.get("snapshots"))
    # Each lockfile of a workspace has its own copies of the packages.
    prefix = f"{file.folder}:" if file.folder else ""

    def folder_of(key: str) -> str | None:
        resolution = table(table(details.get(_without_peers(key))).get("resolution"))
        if "directory" not in resolution:
            return None
        return join(file.folder, str(resolution["directory"]))

    def target(folder: str, name: str, reference: str) -> Target:
        if reference.startswith("link:"):
            return Link(join(folder, reference.removeprefix("link:")))
        # An alias refers to a whole key; anything else gives only the part after the name.
        key = reference if reference in snapshots else f"{name}@{reference}"
        directory = folder_of(key)
        return prefix + key if directory is None else Link(directory, prefix + key)

    def targets(folder: str, references: Config) -> dict[str, Target]:
        return {
            name: target(folder, name, str(reference))
            for name, reference in references.items()
            if not str(reference).startswith(RUNTIME)
        }

    importers = {}
    for written, sections in table(data.get("importers")).items():
        folder = join(file.folder, written)
        entries = {
            name: table(entry)
            for section in SECTIONS
            for name, entry in table(table(sections).get(section)).items()
        }
        found = targets(folder, {name: entry.get("version") for name, entry in entries.items()})
        ranges = {name: str(entries[name].get("specifier")) for name in found}
        importers[folder] = Importer(ranges, found)

    packages = {}
    for key, snapshot in snapshots.items():
        about = table(details.get(_without_peers(key)))
        optional = table(table(snapshot).get("optionalDependencies"))
        references = {**table(table(snapshot).get("dependencies")), **optional}
        package = packages[prefix + key] = Locked(
            _archive(_without_peers(key), about, file.folder),
            targets(file.folder, references),
            frozenset((*optional, *optional_peers(about))),
            frozenset(table(about.get("peerDependencies"))),
            tuple(strings(about.get("os"))),
            tuple(strings(about.get("cpu"))),
            tuple(strings(about.get("libc"))),
            is_patched=key.partition("(")[2].startswith("patch_hash="),
            obstacle=_obstacle(table(about.get("resolution"))),
        )
        # Of a `file:` folder, pnpm records what it depends on but not what it asked for.
        if (directory := folder_of(key)) is not None:
            importers.setdefault(directory, Importer(None, package.dependencies, False))

    catalogs = {
        catalog: {name: str(table(entry).get("specifier")) for name, entry in table(names).items()}
        for catalog, names in table(data.get("catalogs")).items()
    }
    return PnpmLock(
        importers,
        packages,
        "pnpm",
        {key: str(value) for key, value in table(data.get("overrides")).items()},
        catalogs,
        patched=frozenset(table(data.get("patchedDependencies"))),
        ignored=tuple(strings(data.get("ignoredOptionalDependencies"))),
        has_hooks="pnpmfileChecksum" in data,
    )


def _without_peers(key: str) -> str:
    return key.partition("(")[0]


def _obstacle(resolution: Config) -> str:
    if not resolution:
        return "has no resolution in the lockfile"
    if resolution.get("path"):
        return "is one folder of a git repository"
    if resolution.get("type", "git") not in ("git", "directory"):
        return f"comes from a source of the type {resolution['type']}"
    return ""


def _archive(key: str, about: Config, folder: str) -> Archive:
    name, reference = split_request(key)
    resolution = table(about.get("resolution"))
    source = str(resolution.get("tarball", ""))
    if resolution.get("type") == "git":
        source = (
            f"git+{str(resolution.get('repo')).removeprefix('git+')}#{resolution.get('commit')}"
        )
    elif source.startswith("file:"):
        source = f"file:{join(folder, source.removeprefix('file:'))}"
    version = str(about.get("version", reference))
    return Archive(name, version, str(resolution.get("integrity", "")), source)
