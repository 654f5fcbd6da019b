"""A package.json, and its `exports` and `imports` maps."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from notation_core.builder.resolution.config import Config, key_site, parse_config, table
from notation_core.builder.resolution.specifiers import best_pattern
from notation_core.builder.resolution.tree import Tree, ancestors, join
from notation_core.shared.diagnostics import Site

# Later sections win when a name is in several, as in npm.
PRODUCTION_SECTIONS = ("peerDependencies", "dependencies", "optionalDependencies")
SECTIONS = (*PRODUCTION_SECTIONS, "devDependencies")


@dataclass(frozen=True, eq=False)
class Manifest:
    folder: str
    content: bytes

    @property
    def path(self) -> str:
        return join(self.folder, "package.json")

    @cached_property
    def data(self) -> Config:
        return parse_config(self.path, self.content)

    @cached_property
    def declared(self) -> dict[str, str]:
        return declared_ranges(self.data)

    def site(self, key: str) -> Site:
        return key_site(self.path, self.content, key)

    def exported(self, subpath: str, conditions: Collection[str]) -> Iterator[str]:
        exports = self.data["exports"]
        has_subpaths = any(key.startswith(".") for key in table(exports))
        targets = _targets(exports if has_subpaths else {".": exports}, subpath, conditions)
        return (target for target in targets if target.startswith("./"))

    def imported(self, specifier: str, conditions: Collection[str]) -> Iterator[str]:
        return _targets(table(self.data.get("imports")), specifier, conditions)


def declared_ranges(data: Config) -> dict[str, str]:
    sections = (table(data.get(section)) for section in SECTIONS)
    return {name: str(wanted) for section in sections for name, wanted in section.items()}


def optional_peers(data: Config) -> list[str]:
    """Some packages, such as knex, list these only in `peerDependenciesMeta`."""
    return [
        name
        for name, about in table(data.get("peerDependenciesMeta")).items()
        if table(about).get("optional") and name not in table(data.get("dependencies"))
    ]


def manifest_in(tree: Tree, folder: str) -> Manifest | None:
    path = join(folder, "package.json")
    return _shared_manifest(folder, tree.read(path)) if tree.is_file(path) else None


def installed_manifest(tree: Tree, folder: str, name: str) -> Manifest | None:
    """The package that Node would find from `folder`."""
    for place in ancestors(folder):
        path = join(place, "node_modules", name, "package.json")
        holds_packages = re.search(r"(^|/)node_modules(/@[^/]+)?$", place)
        if not holds_packages and tree.is_config(path):
            return _shared_manifest(posixpath.dirname(path), tree.read(path))
    return None


def manifests_above(tree: Tree, folder: str) -> Iterator[Manifest]:
    """Those of the folder and the folders above it, nearest first."""
    return filter(None, (manifest_in(tree, place) for place in ancestors(folder)))


_shared_manifest = lru_cache(maxsize=2048)(Manifest)


def _targets(entries: Config, request: str, conditions: Collection[str]) -> Iterator[str]:
    """Every target that applies, best first: like tsc, callers go on if a file is missing."""
    match = best_pattern(sorted(entries, key=len, reverse=True), request)
    if match is None:
        return
    key, star = match
    for leaf in _leaves(entries[key], conditions):
        if not isinstance(leaf, str):
            return
        target = leaf.replace("*", star) if "*" in key else leaf
        if not {"..", "node_modules"}.intersection(target.split("/")):
            yield target


def _leaves(value: object, conditions: Collection[str]) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, conditions)
    elif isinstance(value, dict):
        for condition, item in value.items():
            if condition == "default" or condition in conditions:
                yield from _leaves(item, conditions)
    else:
        yield value
