"""Reads the yarn.lock of Yarn 1.

It only maps each request, such as `ms@^2`, to a version. The rest is in package.json files: the
repository's for workspaces and resolutions, and each package's own for peers and machines.
"""

from __future__ import annotations

import base64
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from notation_core.builder.resolution.addresses import (
    git_source,
    is_archive,
    is_git,
    path_in,
    registry_source,
)
from notation_core.builder.resolution.config import Config, table
from notation_core.builder.resolution.globs import matches
from notation_core.builder.resolution.lock import (
    Archive,
    FindWorkspace,
    Importer,
    Link,
    Lock,
    Locked,
    Lockfile,
    Peers,
    Published,
    Target,
)
from notation_core.builder.resolution.manifest import Manifest
from notation_core.builder.resolution.ranges import is_range, satisfies, split_request
from notation_core.builder.resolution.tree import join
from notation_core.builder.resolution.yarn_syntax import parse_yarn_syntax

_LAST_NAME = re.compile(r"(?:@[^/]+/)?[^/]+$")
_SHA1 = re.compile("[0-9a-f]{40}")
# Yarn makes up a package that depends on every workspace, so their paths start with its name.
_ALL_WORKSPACES = "workspace-aggregator"


@dataclass(frozen=True)
class Resolution:
    """An entry of `resolutions`."""

    written: str
    # A glob over the names of the packages that lead to the request, and its own.
    path: str
    request: str


@dataclass(frozen=True, eq=False)
class YarnLock(Lock):
    requests: Mapping[str, Target] = field(default_factory=dict)
    # For each package, the range of each of its dependencies.
    ranges: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    resolutions: Mapping[str, list[Resolution]] = field(default_factory=dict)
    has_workspaces: bool = False

    def importer(self, folder: str, manifest: Manifest, find: FindWorkspace) -> Importer:
        is_workspace = folder not in self.importers or _is_found(folder, manifest, find)
        ranges, targets = {}, {}
        for name, wanted in _installed_ranges(manifest.data, is_workspace).items():
            target = self.requests.get(_request(folder, name, wanted))
            if target is None:
                target = workspace_for(name, wanted, find)
            if target is not None:
                ranges[name], targets[name] = wanted, target
        return Importer(ranges, targets, is_workspace)

    def lacks_manifests(self) -> bool:
        return True

    def completed(
        self,
        importers: Mapping[str, Importer],
        find: FindWorkspace,
        published: Mapping[Archive, Published],
    ) -> tuple[Mapping[str, Importer], Mapping[str, Locked]]:
        redirected = self._redirected(importers)
        for request in self._unlocked():
            if link := workspace_for(*split_request(request), find):
                redirected.setdefault(request, link)

        def targets(folder: str, ranges: Mapping[str, str]) -> Iterator[tuple[str, Target]]:
            for name, wanted in ranges.items():
                if (request := _request(folder, name, wanted)) in redirected:
                    yield name, redirected[request]

        packages = dict(self.packages)
        for key, package in self.packages.items():
            if redirected and (changed := dict(targets("", self.ranges[key]))):
                package = replace(package, dependencies={**package.dependencies, **changed})
            if package.archive in published:
                package = _with_published(package, published[package.archive])
            packages[key] = package
        settled = {}
        for folder, importer in importers.items():
            changed = dict(targets(folder, importer.ranges or {}))
            settled[folder] = replace(importer, dependencies={**importer.dependencies, **changed})
        return settled, packages

    def _unlocked(self) -> list[str]:
        """The requests of packages that have no entry, as when they mean a workspace."""
        return [key for _, key in self.dependents if key not in self.packages]

    def _redirected(self, importers: Mapping[str, Importer]) -> dict[str, Target]:
        """Yarn visits a package once, and a resolution then holds wherever the request is made."""
        redirected: dict[str, Target] = {}
        if not self.resolutions:
            return redirected
        pending: deque[tuple[list[str], str, Mapping[str, str]]] = deque()
        names = {
            target.folder: name
            for importer in importers.values()
            for name, target in importer.dependencies.items()
            if isinstance(target, Link)
        }
        for folder, importer in sorted(importers.items()):
            if not folder:
                pending.append(([], folder, importer.ranges or {}))
            if folder or self.has_workspaces:
                above = [_ALL_WORKSPACES] if self.has_workspaces else []
                above += names.get(folder, folder).split("/") if folder else []
                pending.append((above, folder, importer.ranges or {}))
        visited = set()
        while pending:
            above, folder, ranges = pending.popleft()
            for name, wanted in ranges.items():
                request, path = _request(folder, name, wanted), [*above, *name.split("/")]
                for each in self.resolutions.get(name, ()):
                    # The root's own dependencies are exempt.
                    applies = above and matches(each.path.split("/"), path)
                    if applies and each.request in self.requests:
                        redirected[request] = self.requests[each.request]
                        break
                key = redirected.get(request, self.requests.get(request))
                if isinstance(key, str) and key not in visited:
                    visited.add(key)
                    pending.append((path, "", self.ranges[key]))
        return redirected


def workspace_for(name: str, wanted: str, find: FindWorkspace) -> Link | None:
    """Yarn takes a workspace in place of the registry's package whenever its version will do."""
    found = find(name) if is_range(wanted) else None
    return Link(found[0]) if found and satisfies(found[1], wanted) else None


def parse_yarn_lock(file: Lockfile) -> Lock:
    resolutions = _resolutions(file.manifest_data)
    requests: dict[str, Target] = {}
    entries: dict[str, tuple[Archive, Config]] = {}
    importers = {}
    for entry, written in _by_entry(parse_yarn_syntax(file)):
        if "version" not in entry:
            raise file.error(f'The entry of "{written[0]}" has no version.')
        pairs = [split_request(request) for request in written]
        paths = [(wanted, path) for _, wanted in pairs if (path := path_in(wanted)) is not None]
        link = Link(paths[0][1]) if paths and not is_archive(paths[0][1]) else None
        if link and not paths[0][0].startswith("link:"):
            importers[link.folder] = Importer(None, {}, False)
        archive = _archive(entry, pairs)
        for name, wanted in pairs:
            # Yarn would look again for a version that suits the range.
            is_outdated = is_range(wanted) and not satisfies(archive.version, wanted, True)
            if is_outdated and name not in resolutions:
                continue
            key = f"{name}@{archive.version}"
            other = entries[key][0] if key in entries else archive
            if (other.name, other.source) != (archive.name, archive.source):
                key += f" {archive.name} {archive.source}"
            requests[_request("", name, wanted)] = link or key
            if link is None:
                entries.setdefault(key, (archive, entry))

    packages, ranges = {}, {}
    for key, (archive, entry) in entries.items():
        ranges[key] = _installed_ranges(entry, False)
        asked = {name: _request("", name, wanted) for name, wanted in ranges[key].items()}
        packages[key] = Locked(
            archive,
            {name: requests.get(request, request) for name, request in asked.items()},
            frozenset(table(entry.get("optionalDependencies"))),
        )
    return YarnLock(
        importers,
        packages,
        "yarn",
        peers=Peers.IN_ANCESTORS,
        requests=requests,
        ranges=ranges,
        resolutions=resolutions,
        has_workspaces="workspaces" in file.manifest_data,
    )


def _by_entry(data: Config) -> Iterator[tuple[Config, list[str]]]:
    requests: dict[int, list[str]] = {}
    for request, entry in data.items():
        requests.setdefault(id(entry), []).append(request)
    return ((data[written[0]], written) for written in requests.values())


def _is_found(folder: str, manifest: Manifest, find: FindWorkspace) -> bool:
    found = find(str(manifest.data.get("name")))
    return not folder or (found is not None and found[0] == folder)


def _request(folder: str, name: str, wanted: str) -> str:
    """The lockfile has paths from its own folder."""
    path = path_in(wanted)
    if path is None:
        return f"{name}@{wanted}"
    return f"{name}@{'link' if wanted.startswith('link:') else 'file'}:{join(folder, path)}"


def _installed_ranges(data: Config, with_dev: bool) -> dict[str, str]:
    """Where sections repeat a name, the first range that says more than `*` counts."""
    sections = ["optionalDependencies", "dependencies", *(["devDependencies"] if with_dev else [])]
    ranges: dict[str, str] = {}
    for section in sections:
        for name, wanted in table(data.get(section)).items():
            if ranges.get(name, "") in ("", "*"):
                ranges[name] = str(wanted)
    return ranges


def _resolutions(data: Config) -> dict[str, list[Resolution]]:
    found: dict[str, list[Resolution]] = {}
    for written, wanted in table(data.get("resolutions")).items():
        last = _LAST_NAME.search(written)
        # Yarn ignores a tag here, and a name with a range.
        if last is None or "@" in last[0][1:] or not _is_resolvable(str(wanted)):
            continue
        path = f"**/{written}" if last[0] == written else written
        resolution = Resolution(written, path, _request("", last[0], str(wanted)))
        found.setdefault(last[0], []).append(resolution)
    return found


def _is_resolvable(wanted: str) -> bool:
    return is_range(wanted) or ":" in wanted or "/" in wanted


def _archive(entry: Config, requests: list[tuple[str, str]]) -> Archive:
    aliased = [wanted.removeprefix("npm:") for _, wanted in requests if wanted.startswith("npm:")]
    name = split_request(aliased[0])[0] if aliased else requests[0][0]
    version = str(entry["version"])
    address, _, fragment = str(entry.get("resolved", "")).partition("#")
    if is_git(address):
        return Archive(name, version, source=git_source(address, fragment))
    integrity = str(entry.get("integrity", ""))
    if not integrity and _SHA1.fullmatch(fragment):
        integrity = f"sha1-{base64.b64encode(bytes.fromhex(fragment)).decode()}"
    path = path_in(address)
    source = registry_source(address) if path is None else f"file:{path}"
    return Archive(name, version, integrity, source)


def _with_published(package: Locked, published: Published) -> Locked:
    peers = published.peers - package.dependencies.keys()
    return replace(
        package,
        dependencies={
            name: target
            for name, target in package.dependencies.items()
            if name not in published.bundled
        },
        optional=package.optional | (peers & published.optional_peers),
        peers=peers,
        os=published.os,
        cpu=published.cpu,
        libc=published.libc,
    )
