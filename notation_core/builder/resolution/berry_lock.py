"""Reads the yarn.lock of Yarn 2 and later, which is called Berry.

It records what each package asks for, and what each request gave. Between the two, Yarn applies
`packageExtensions`, `resolutions` and catalogs without recording them, so this does the same.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from notation_core.builder.resolution.addresses import (
    git_source,
    is_archive,
    is_git,
    registry_source,
)
from notation_core.builder.resolution.config import Config, decode, parse_yaml, table
from notation_core.builder.resolution.lock import (
    Archive,
    Importer,
    Link,
    Lock,
    Locked,
    Lockfile,
    Peers,
    Target,
)
from notation_core.builder.resolution.ranges import satisfies, split_request
from notation_core.builder.resolution.settings import catalog_range, catalogs_in
from notation_core.builder.resolution.tree import join

_NAME = r"((?:@[^/@]+/)?[^/@]+)(?:@([^/]+))?"
_RESOLUTION = re.compile(rf"(?:{_NAME}/)?{_NAME}")
_CONDITION = re.compile(r"(!?)(os|cpu|libc)=([\w-]+)")
_FOLDERS = ("workspace", "portal", "link", "file")
_EXTENDED = ("dependencies", "peerDependencies", "peerDependenciesMeta")


class _Locator(NamedTuple):
    """`name@protocol:body#selector::parameters`"""

    name: str
    protocol: str
    body: str
    selector: str
    parameters: Mapping[str, str]

    @classmethod
    def of(cls, text: str) -> _Locator:
        name, reference = split_request(text)
        reference, _, parameters = reference.partition("::")
        address, _, selector = reference.partition("#")
        protocol, _, body = address.partition(":")
        return cls(name, protocol, body, unquote(selector), _parameters(parameters))

    @property
    def path(self) -> str | None:
        """From the lockfile's folder, if it is a file or a folder of the repository."""
        if self.protocol == "patch":
            return _Locator.of(unquote(self.body)).path
        return self.beside_parent(unquote(self.body)) if self.protocol in _FOLDERS else None

    def beside_parent(self, path: str) -> str | None:
        """None if the package that names `path` is not in the repository."""
        parent = self.parameters.get("locator")
        folder = _Locator.of(parent).path if parent else ""
        return None if folder is None or is_archive(folder) else join(folder, path)


class _Resolution(NamedTuple):
    """An entry of `resolutions`. What it leaves out matches anything."""

    parent: str | None
    parent_reference: str | None
    wanted: str | None
    replacement: str

    def applies(self, parent: str, wanted: str) -> bool:
        name, reference = split_request(parent)
        return (
            self.parent in (None, name)
            and self.parent_reference in (None, plain_range(reference))
            and self.wanted in (None, plain_range(wanted))
        )


def plain_range(wanted: str) -> str:
    """One spelling, since Yarn's versions differ on writing `npm:` and on what they escape."""
    return unquote(wanted).removeprefix("npm:")


def parse_berry_lock(file: Lockfile) -> Lock:
    return _Reader(file).lock()


class _Reader:
    def __init__(self, file: Lockfile) -> None:
        self.settings: dict[str, object] = {}
        for path, content in reversed(file.settings):
            self.settings.update(parse_yaml(path, decode(content), "Correct the file.", True))
        self.catalogs = catalogs_in(self.settings)
        self.resolutions = _resolutions(file.manifest_data)
        self.extensions: dict[str, list[tuple[str, Config]]] = {}
        for request, extension in table(self.settings.get("packageExtensions")).items():
            name, wanted = split_request(request)
            self.extensions.setdefault(name, []).append((wanted, table(extension)))
        self.entries: dict[str, Config] = {}
        # From a name, a range and the package that a path starts from, to a key of `entries`.
        self.requests: dict[tuple[str, str, str], str] = {}
        for requests, entry in parse_yaml(file.path, file.text, file.remedy, True).items():
            if requests == "__metadata":
                continue
            key = table(entry).get("resolution")
            if not isinstance(key, str) or "version" not in entry:
                raise file.error(f'The entry of "{requests}" has no resolution or no version.')
            self.entries[key] = entry
            for request in requests.split(", "):
                name, wanted = split_request(request.partition("::")[0])
                parent = _Locator.of(request).parameters.get("locator", "")
                self.requests[name, plain_range(wanted), parent] = key
        self.folders = {key: folder for key in self.entries if (folder := _folder(key)) is not None}
        self.root = next((key for key in self.entries if key.endswith("@workspace:.")), "")

    def lock(self) -> Lock:
        importers, packages = {}, {}
        for key, entry in self.entries.items():
            locator = _Locator.of(key)
            extended = self._extended(locator.name, entry)
            dependencies = dict(self._dependencies(key, extended))
            if key not in self.folders:
                packages[key] = _package(locator, extended, dependencies)
            elif locator.protocol == "workspace":
                importers[self.folders[key]] = Importer(_recorded(entry), dependencies)
            elif locator.protocol != "link":
                importer = Importer(_recorded(entry), dependencies, False)
                importers.setdefault(self.folders[key], importer)
        hoists = self.settings.get("nodeLinker", "pnp") != "pnp"
        peers = Peers.IN_PARENT_OR_HOISTED if hoists else Peers.IN_PARENT
        lock = Lock(importers, packages, "berry", peers=peers)
        # Yarn has extensions of its own, for packages that are known to omit a dependency.
        needed = {name for name, _ in lock.dependents} | {"node-gyp"}
        implied = {
            key
            for key, package in packages.items()
            if package.archive.name not in needed and "@npm:" in key
        }
        return replace(lock, implied=frozenset(implied - {key for _, key in lock.dependents}))

    def _extended(self, name: str, entry: Config) -> Config:
        for wanted, extension in self.extensions.get(name, ()):
            if satisfies(str(entry["version"]), wanted, with_prereleases=True):
                more = {k: {**table(extension.get(k)), **table(entry.get(k))} for k in _EXTENDED}
                entry = {**entry, **more}
        return entry

    def _dependencies(self, key: str, entry: Config) -> Iterator[tuple[str, Target]]:
        for name, wanted in table(entry.get("dependencies")).items():
            # Yarn adds this for a package's install script, which npm runs with its own copy.
            if (name, plain_range(str(wanted))) != ("node-gyp", "latest") or key in self.folders:
                yield name, self._target(key, name, str(wanted))

    def _target(self, parent: str, name: str, wanted: str) -> Target:
        for resolution in self.resolutions.get(name, ()):
            if resolution.applies(parent, wanted):
                parent, wanted = self.root, resolution.replacement
                break
        if (listed := catalog_range(self.catalogs, name, wanted)) is not None:
            parent, wanted = self.root, listed
        if wanted.startswith("jsr:"):
            wanted = _from_jsr(name, wanted.removeprefix("jsr:"))
        wanted = plain_range(wanted.partition("::")[0])
        key = self.requests.get((name, wanted, parent)) or self.requests.get((name, wanted, ""))
        if key is None:
            return f"{name}@{wanted} is missing"
        return Link(self.folders[key]) if key in self.folders else key


def _parameters(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split("&"))
    return {name: unquote(value) for name, _, value in pairs}


def _resolutions(data: Config) -> dict[str, list[_Resolution]]:
    found: dict[str, list[_Resolution]] = {}
    for written, replacement in table(data.get("resolutions")).items():
        if parts := _RESOLUTION.fullmatch(written):
            parent, reference, name, wanted = parts.groups()
            ranges = (each and plain_range(each) for each in (reference, wanted))
            found.setdefault(name, []).append(
                _Resolution(parent, next(ranges), next(ranges), str(replacement))
            )
    return found


def _from_jsr(name: str, wanted: str) -> str:
    """JSR serves its packages to npm's clients under one scope."""
    if wanted.startswith("@"):
        name, wanted = split_request(wanted)
    return f"npm:@jsr/{name.removeprefix('@').replace('/', '__')}@{wanted}"


def _folder(key: str) -> str | None:
    locator = _Locator.of(key)
    path = locator.path
    return None if path is None or is_archive(path) or locator.protocol == "patch" else path


def _recorded(entry: Config) -> dict[str, str]:
    ranges = {**table(entry.get("peerDependencies")), **table(entry.get("dependencies"))}
    return {name: plain_range(str(wanted)) for name, wanted in ranges.items()}


def _marked_optional(entry: Config, section: str) -> set[str]:
    marks = table(entry.get(section)).items()
    return {split_request(name)[0] for name, mark in marks if table(mark).get("optional") == "true"}


def _package(locator: _Locator, entry: Config, dependencies: Mapping[str, Target]) -> Locked:
    limits: dict[str, tuple[str, ...]] = {"os": (), "cpu": (), "libc": ()}
    for negation, kind, value in _CONDITION.findall(str(entry.get("conditions", ""))):
        limits[kind] += (negation + value,)
    optional_peers = _marked_optional(entry, "peerDependenciesMeta") - dependencies.keys()
    patches: list[str | None] = []
    while locator.protocol == "patch":
        patches[:0] = _patches(locator)
        locator = _Locator.of(unquote(locator.body))
    source = _source(locator)
    obstacle = ""
    if source is None:
        obstacle = f"is made by Yarn, from {locator.protocol}:{locator.body}"
    elif None in patches:
        obstacle = "has a patch that is inside another package"
    checksum = str(entry.get("checksum", "")).rpartition("/")[2]
    return Locked(
        Archive(locator.name, str(entry["version"]), "", source or "", checksum, False),
        dependencies,
        frozenset(_marked_optional(entry, "dependenciesMeta") | optional_peers),
        frozenset((*table(entry.get("peerDependencies")), *optional_peers)),
        limits["os"],
        limits["cpu"],
        limits["libc"],
        tuple(filter(None, patches)),
        obstacle=obstacle,
    )


def _patches(locator: _Locator) -> Iterator[str | None]:
    for written in locator.selector.split("&"):
        path = written.rpartition("!")[2]
        if path.startswith("~/"):
            yield join(path.removeprefix("~/"))
        # Yarn's own patches only teach a package to work without node_modules.
        elif not path.removeprefix("~").startswith("builtin<"):
            yield locator.beside_parent(path.removeprefix("~"))


def _source(locator: _Locator) -> str | None:
    """None if npm cannot get the same files."""
    if locator.protocol == "npm":
        return registry_source(locator.parameters.get("__archiveUrl", ""))
    if locator.protocol == "file":
        path = locator.path
        return f"file:{path}" if path and is_archive(path) else None
    address = f"{locator.protocol}:{locator.body}"
    selected = _parameters(locator.selector)
    if "commit" in selected or is_git(address):
        commit = selected.get("commit", locator.selector.removeprefix("commit:"))
        return None if "workspace" in selected else git_source(address, commit)
    return address if locator.protocol in ("http", "https") else None
