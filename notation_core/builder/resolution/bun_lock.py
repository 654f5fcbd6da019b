"""Reads bun.lock, which lists packages by their places in a hoisted node_modules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from notation_core.builder.resolution.addresses import git_source, is_git, registry_source
from notation_core.builder.resolution.config import (
    Config,
    decode,
    parse_jsonc,
    parse_toml,
    strings,
    table,
)
from notation_core.builder.resolution.lock import (
    Archive,
    FindWorkspace,
    Importer,
    Link,
    Lock,
    Locked,
    Lockfile,
    Peers,
    Target,
)
from notation_core.builder.resolution.manifest import Manifest, declared_ranges
from notation_core.builder.resolution.ranges import newest, split_request
from notation_core.builder.resolution.settings import catalogs_in, npmrc_settings
from notation_core.builder.resolution.tree import join

_VERSIONS = (0, 1, 2, 3)
_LAST_NAME = re.compile(r"/?(?:(?<![^/])@[^/]+/)?[^/]+$")
_VERSION = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]*)?")
_FOLDERS = ("workspace:", "file:", "link:", "root:")
_NPMRC_LINKERS = {"linked": "isolated", "isolated": "isolated", "pnpm": "isolated"}


@dataclass(frozen=True, eq=False)
class BunLock(Lock):
    # Earlier versions of Bun ignore an override that names a parent.
    knows_nested_overrides: bool = True

    def importer(self, folder: str, manifest: Manifest, find: FindWorkspace) -> Importer | None:
        """Bun lets a new dependency take a package that is already hoisted."""
        recorded = self.importers.get(folder)
        if recorded is None or not recorded.is_workspace:
            return recorded
        hoisted = {name: self.hoisted[name] for name in manifest.declared if name in self.hoisted}
        return replace(recorded, dependencies={**hoisted, **recorded.dependencies})


class _Entry(NamedTuple):
    name: str
    # A version, an address, or a path with its kind.
    reference: str
    about: Config
    address: str
    integrity: str

    @property
    def folder(self) -> str | None:
        if not self.reference.startswith(_FOLDERS):
            return None
        return join(self.reference.partition(":")[2])


def flat_overrides(written: Config, above: str = "") -> Iterator[tuple[str, str]]:
    """Each with the path to it, as in `parent/child`, however it is spelt."""
    for key, value in written.items():
        path = re.sub(r"(?<=[^ |@])>", "/", key.removeprefix("**/")).replace("/**/", "/")
        if key == ".":
            yield above, str(value)
        elif isinstance(value, dict):
            yield from flat_overrides(value, f"{above}/{path}".lstrip("/"))
        else:
            yield f"{above}/{path}".lstrip("/"), str(value)


def parse_bun_lock(file: Lockfile) -> Lock:
    data = parse_jsonc(file.path, file.text, file.remedy)
    if data.get("lockfileVersion") not in _VERSIONS:
        raise file.error(
            f"Notation reads Bun's lockfile versions 0 to {_VERSIONS[-1]}, "
            f"not {data.get('lockfileVersion')}."
        )
    return _Reader(file, data).lock()


class _Reader:
    def __init__(self, file: Lockfile, data: Config) -> None:
        self.data = data
        written = table(data.get("packages")).items()
        self.entries = {place: _entry(file, place, items) for place, items in written}
        self.workspaces = {join(k): table(v) for k, v in table(data.get("workspaces")).items()}
        self.patches = table(file.manifest_data.get("patchedDependencies"))
        is_new_monorepo = bool(data.get("configVersion")) and len(self.workspaces) > 1
        linker = _linker(file)
        self.is_isolated = linker == "isolated" if linker else is_new_monorepo
        self.versions: dict[str, set[str]] = {}
        for entry in self.entries.values():
            if not entry.about.get("bundled"):
                self.versions.setdefault(entry.name, set()).add(entry.reference)
        # An archive's path starts at the folder of the package.json that names it.
        self.owners: dict[str, str] = {}

    def lock(self) -> Lock:
        importers = {}
        for folder, about in self.workspaces.items():
            place = str(about.get("name", "")) if folder else ""
            importers[folder] = self._importer(folder, place, about, True)
        for place, entry in self.entries.items():
            folder = entry.folder or ""
            if entry.reference.startswith("file:") and folder not in importers:
                about = {**entry.about, "devDependencies": {}}
                importers[folder] = self._importer(folder, place, about, False)
        packages: dict[str, Locked] = {}
        for place, entry in self.entries.items():
            if entry.folder is None and self._key(place) not in packages:
                packages[self._key(place)] = self._package(place, entry)
        on_top = (place for place in self.entries if not _above(place))
        return BunLock(
            importers,
            packages,
            "bun",
            dict(flat_overrides(table(self.data.get("overrides")))),
            catalogs_in(self.data),
            Peers.IN_ANCESTORS if self.is_isolated else Peers.LOCKED,
            {place: self._key(place) for place in on_top if self.entries[place].folder is None},
            knows_nested_overrides=self.data["lockfileVersion"] >= 2,
        )

    def _key(self, place: str) -> str:
        """Each place is a copy of its own, unless Bun links them all to one."""
        entry = self.entries[place]
        if self.is_isolated and not entry.about.get("bundled"):
            return f"{entry.name}@{entry.reference}"
        return place

    def _places(self, place: str, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Where Node would find each name, leaving out what comes inside another's archive."""
        chain = [place]
        while chain[-1]:
            chain.append(_above(chain[-1]))
        for name in names:
            candidates = (f"{above}/{name}" if above else name for above in chain)
            found = next((each for each in candidates if each in self.entries), None)
            if found and not self.entries[found].about.get("bundled"):
                yield name, found
            elif found is None:
                yield name, ""

    def _targets(self, place: str, about: Config) -> dict[str, Target]:
        targets: dict[str, Target] = {}
        may_lack = {
            *table(about.get("peerDependencies")),
            *table(about.get("optionalDependencies")),
        }
        for name, found in self._places(place, declared_ranges(about)):
            if found:
                folder = self.entries[found].folder
                targets[name] = self._key(found) if folder is None else Link(folder)
            elif name not in may_lack:
                targets[name] = f"{name} is missing"
        return targets

    def _importer(self, folder: str, place: str, about: Config, is_workspace: bool) -> Importer:
        ranges = declared_ranges(about)
        for name, found in self._places(place, ranges):
            reference = self.entries[found].reference if found else None
            if reference and join(ranges[name].removeprefix("file:")) == join(reference):
                self.owners.setdefault(reference, folder)
        return Importer(ranges, self._targets(place, about), is_workspace)

    def _package(self, place: str, entry: _Entry) -> Locked:
        about = {**entry.about, "devDependencies": {}}
        own = {*table(about.get("dependencies")), *table(about.get("optionalDependencies"))}
        optional_peers = set(strings(about.get("optionalPeers"))) - own
        peers = table(about.get("peerDependencies")).keys() - own
        targets = self._targets(place, about)
        if self.is_isolated:
            for name in peers - optional_peers:
                if key := self._newest(name, str(about["peerDependencies"][name])):
                    targets[name] = key
        return Locked(
            self._archive(entry),
            targets,
            frozenset((*table(about.get("optionalDependencies")), *optional_peers)),
            frozenset(peers),
            tuple(strings(about.get("os"))),
            tuple(strings(about.get("cpu"))),
            tuple(strings(about.get("libc"))),
            tuple(map(join, strings(self.patches.get(f"{entry.name}@{entry.reference}")))),
        )

    def _newest(self, name: str, wanted: str) -> str | None:
        """What Bun links for a peer that nothing above a package has."""
        version = newest(self.versions.get(name, ()), wanted)
        return version and f"{name}@{version}"

    def _archive(self, entry: _Entry) -> Archive:
        name, reference = entry.name, entry.reference
        if _VERSION.fullmatch(reference):
            return Archive(name, reference, entry.integrity, registry_source(entry.address))
        # Bun records no version for the rest.
        if reference.startswith("github:") or is_git(reference):
            repository, _, commit = reference.partition("#")
            return Archive(name, "0.0.0", source=git_source(repository, commit))
        if "://" not in reference:
            reference = f"file:{join(self.owners.get(reference, ''), reference)}"
        return Archive(name, "0.0.0", entry.integrity, reference)


def _above(place: str) -> str:
    return _LAST_NAME.sub("", place, 1) if place.strip("/") == place else ""


def _entry(file: Lockfile, place: str, items: object) -> _Entry:
    if not (isinstance(items, list) and items and isinstance(items[0], str) and "@" in items[0]):
        raise file.error(f'The entry of "{place}" does not start with a name and a version.')
    texts = strings(items[1:])
    about = next((item for item in items if isinstance(item, dict)), {})
    address = texts[0] if texts and items[1] == texts[0] else ""
    integrity = next((text for text in texts if re.match(r"sha\d+-", text)), "")
    return _Entry(*split_request(items[0]), about, address, integrity)


def _linker(file: Lockfile) -> str | None:
    for path, content in file.settings:
        if path.endswith(".toml"):
            install = table(parse_toml(path, decode(content), "Correct the file.").get("install"))
            if "linker" in install:
                return str(install["linker"])
            continue
        npmrc = npmrc_settings(content)
        if written := npmrc.get("node-linker") or npmrc.get("install-strategy"):
            return _NPMRC_LINKERS.get(written, "hoisted")
    return None
