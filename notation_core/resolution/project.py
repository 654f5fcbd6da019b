"""The npm or pnpm project that an app belongs to: its root, its workspaces and its lockfile."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from notation_core.diagnostics import AppError
from notation_core.resolution.config import Config, decode, parse_yaml, strings, table
from notation_core.resolution.lock import Link, Lock
from notation_core.resolution.manifest import Manifest, manifest_in
from notation_core.resolution.npm_lock import parse_npm_lock
from notation_core.resolution.pnpm_lock import parse_pnpm_lock
from notation_core.resolution.tree import Tree, ancestors, is_outside, join, relative

PNPM_WORKSPACE = "pnpm-workspace.yaml"
LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "deno.lock": "deno",
}
PARSERS = {"npm": parse_npm_lock, "pnpm": parse_pnpm_lock}
_FOLDER_RANGE = re.compile(r"(?:file:|link:|(?:workspace:)?(?=\.\.?/))(.*)")
_ARCHIVE_ENDINGS = (".tgz", ".tar.gz", ".tar")


@dataclass
class Project:
    tree: Tree
    root: str

    @cached_property
    def settings(self) -> Config:
        """The root package.json, if there is one."""
        manifest = manifest_in(self.tree, self.root)
        return manifest.data if manifest else {}

    @cached_property
    def pnpm_settings(self) -> Config:
        path = join(self.root, PNPM_WORKSPACE)
        return _pnpm_settings(path, self.tree.read(path)) if self.tree.is_file(path) else {}

    def pnpm_setting(self, name: str) -> Config:
        """A table that pnpm reads from pnpm-workspace.yaml, or else from package.json."""
        return table(self.pnpm_settings.get(name) or table(self.settings.get("pnpm")).get(name))

    @cached_property
    def lockfiles(self) -> list[str]:
        return [name for name in LOCKFILES if name in self.tree.entries(self.root)]

    @cached_property
    def manager(self) -> str:
        """`packageManager` decides between several lockfiles."""
        named = str(self.settings.get("packageManager", "")).partition("@")[0]
        present = [LOCKFILES[name] for name in self.lockfiles]
        if present:
            return named if named in present and named in PARSERS else present[0]
        return named or ("pnpm" if PNPM_WORKSPACE in self.tree.entries(self.root) else "npm")

    @cached_property
    def lock_path(self) -> str | None:
        names = [name for name in self.lockfiles if LOCKFILES[name] == self.manager]
        return join(self.root, names[0]) if names else None

    @cached_property
    def lock(self) -> Lock | None:
        if self.lock_path is None or self.manager not in PARSERS:
            return None
        remedy = self.advice("install")
        return _lock(self.manager, self.lock_path, self.tree.read(self.lock_path), remedy)

    def advice(self, arguments: str, folder: str | None = None) -> str:
        place = self.root if folder is None else folder
        where = shlex.quote(place) if place else "the repository's root"
        return f"Run `{'pnpm' if self.manager == 'pnpm' else 'npm'} {arguments}` in {where}."

    def is_workspace(self, folder: str) -> bool:
        path = relative(folder, self.root)
        included = False
        for pattern in self._patterns:
            if _matches(join(pattern.removeprefix("!")).split("/"), path.split("/")):
                included = not pattern.startswith("!")
        return included and not is_outside(path)

    def governs(self, folder: str) -> bool:
        """Whether this project's lockfile is the one for the package.json in `folder`."""
        if folder == self.root or self.is_workspace(folder):
            return True
        return self.lock is not None and relative(folder, self.root) in self.lock.importers

    def linked(self, owner: Manifest, name: str) -> Manifest | None:
        """The package in the repository that one of `owner`'s dependencies means, if any."""
        wanted = owner.declared[name]
        if (path := _FOLDER_RANGE.fullmatch(wanted)) and not wanted.endswith(_ARCHIVE_ENDINGS):
            return manifest_in(self.tree, join(owner.folder, path[1]))
        # The lockfile knows whether a range meant the workspace or the registry.
        importer = self.lock and self.lock.importers.get(relative(owner.folder, self.root))
        locked = importer.dependencies.get(name) if importer else None
        if isinstance(locked, Link):
            if found := manifest_in(self.tree, join(self.root, locked.folder)):
                return found
        elif locked and not wanted.startswith("workspace:"):
            return None
        alias = re.fullmatch("workspace:(.+)@.*", wanted)
        return self.workspace(alias[1] if alias else name)

    def workspace(self, name: str) -> Manifest | None:
        search = self.tree.unrecorded()
        for pattern in self._patterns:
            for folder in _expand(search, self.root, join(pattern).split("/")):
                manifest = manifest_in(search, folder)
                if manifest and _name(manifest) == name and self.is_workspace(folder):
                    return manifest_in(self.tree, folder)
        return None

    @cached_property
    def _patterns(self) -> list[str]:
        written = self.pnpm_settings.get("packages") or self.settings.get("workspaces")
        patterns = strings(table(written).get("packages", written))
        return [choice for pattern in patterns for choice in _without_braces(pattern)]


def find_project(tree: Tree, app_dir: str) -> Project | None:
    """The workspace that includes the app, or else the nearest package with dependencies."""
    roots = (
        Project(tree, folder)
        for folder in ancestors(app_dir)
        if tree.entries(folder).keys() & {"package.json", PNPM_WORKSPACE}
    )
    bare = None
    for project in roots:
        if project.lockfiles:
            return project
        manifest = manifest_in(tree, project.root)
        if project._patterns or (manifest and manifest.declared):
            return next((outer for outer in roots if outer.is_workspace(project.root)), project)
        bare = bare or project
    return bare


@lru_cache(maxsize=8)
def _lock(manager: str, path: str, content: bytes, remedy: str) -> Lock:
    return PARSERS[manager](path, decode(content), remedy)


@lru_cache(maxsize=64)
def _pnpm_settings(path: str, content: bytes) -> Config:
    return parse_yaml(path, decode(content), "Correct the file.")


def _name(manifest: Manifest) -> object:
    """A package.json that is broken must not break apps that have no use for it."""
    try:
        return manifest.data.get("name")
    except AppError:
        return None


def _without_braces(pattern: str) -> list[str]:
    found = re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", pattern)
    if not found:
        return [pattern]
    choices = (found[1] + choice + found[3] for choice in found[2].split(","))
    return [plain for choice in choices for plain in _without_braces(choice)]


def _matches(pattern: list[str], path: list[str]) -> bool:
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(_matches(pattern[1:], path[start:]) for start in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and _matches(pattern[1:], path[1:])


def _expand(tree: Tree, folder: str, pattern: list[str]) -> Iterator[str]:
    if not pattern:
        yield folder
        return
    is_deep = pattern[0] == "**"
    if is_deep:
        yield from _expand(tree, folder, pattern[1:])
    for name, is_folder in sorted(tree.entries(folder).items()):
        if is_folder and fnmatchcase(name, pattern[0]):
            yield from _expand(tree, join(folder, name), pattern if is_deep else pattern[1:])
