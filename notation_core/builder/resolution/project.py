"""The project that an app belongs to: its root, its workspaces and its lockfile."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from notation_core.builder.resolution.addresses import is_archive, path_in
from notation_core.builder.resolution.config import Config, decode, parse_yaml, strings, table
from notation_core.builder.resolution.globs import expand, matches, without_braces
from notation_core.builder.resolution.lock import Importer, Link, Lock, Lockfile
from notation_core.builder.resolution.lockfiles import (
    BINARY_BUN_LOCK,
    LOCKFILES,
    PNPM_LOCK,
    USUAL_LOCKFILES,
    read_lock,
)
from notation_core.builder.resolution.manifest import Manifest, manifest_in
from notation_core.builder.resolution.pnpm_lock import PnpmLock
from notation_core.builder.resolution.settings import npmrc_settings
from notation_core.builder.resolution.tree import Tree, ancestors, is_outside, join, relative
from notation_core.shared.diagnostics import AppError

PNPM_WORKSPACE = "pnpm-workspace.yaml"
_FIRST_PNPM_WITH_SETTINGS_FILE = 10
_LAST_PNPM_WITH_SETTINGS_FIELD = 10


@dataclass
class Project:
    tree: Tree
    root: str
    _workspaces: dict[str, str] = field(default_factory=dict, init=False)
    _has_all_workspaces: bool = field(default=False, init=False)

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
        manager, version = self._named_manager
        major = re.match(r"\D*(\d+)", version) if manager == "pnpm" else None
        in_file = table(self.pnpm_settings.get(name))
        in_field = table(table(self.settings.get("pnpm")).get(name))
        resolutions = table(self.settings.get("resolutions")) if name == "overrides" else {}
        if major and int(major[1]) > _LAST_PNPM_WITH_SETTINGS_FIELD:
            return in_file
        if major and int(major[1]) < _FIRST_PNPM_WITH_SETTINGS_FILE:
            return {**resolutions, **in_field}
        return {**resolutions, **(in_file or in_field)}

    @cached_property
    def lockfiles(self) -> list[str]:
        return [name for name in LOCKFILES if name in self.tree.entries(self.root)]

    @cached_property
    def managers(self) -> list[str]:
        """Those that have a lockfile here. `packageManager` decides between several."""
        present = list(dict.fromkeys(LOCKFILES[name] for name in self.lockfiles))
        if self._named_manager[0] in present:
            return [self._named_manager[0]]
        return [manager for manager in present if manager in USUAL_LOCKFILES] or present

    @cached_property
    def manager(self) -> str:
        if self.managers:
            return self.managers[0]
        has_pnpm_settings = PNPM_WORKSPACE in self.tree.entries(self.root)
        return self._named_manager[0] or ("pnpm" if has_pnpm_settings else "npm")

    @cached_property
    def has_lockfile_per_package(self) -> bool:
        if self.manager != "pnpm" or not self.tree.is_file(join(self.root, PNPM_WORKSPACE)):
            return False
        shared = self.pnpm_settings.get("sharedWorkspaceLockfile")
        npmrc = join(self.root, ".npmrc")
        if shared is None and self.tree.is_file(npmrc):
            shared = npmrc_settings(self.tree.read(npmrc)).get("shared-workspace-lockfile")
        return shared in (False, "false")

    @cached_property
    def lock_path(self) -> str | None:
        names = [name for name in self.lockfiles if LOCKFILES[name] == self.manager]
        if names:
            return join(self.root, names[0])
        return join(self.root, PNPM_LOCK) if self.has_lockfile_per_package else None

    @cached_property
    def lock(self) -> Lock | None:
        """None unless there is just one lockfile, of a kind that can be read."""
        if self.lock_path is None or self.manager not in USUAL_LOCKFILES:
            return None
        if len(self.managers) > 1 or self.lock_path == join(self.root, BINARY_BUN_LOCK):
            return None
        return self._read_lock(self.lock_path, "")

    def lock_path_of(self, manifest: Manifest) -> str:
        home = self._lock_folder(manifest.folder)
        return (self.lock_path or "") if home == self.root else join(home, PNPM_LOCK)

    def lock_of(self, manifest: Manifest) -> Lock | None:
        """Whichever lockfile it is, its folders are relative to the project's root."""
        return self._lock_in(self._lock_folder(manifest.folder))

    def locks_of(self, manifests: Iterable[Manifest]) -> list[Lock]:
        """Each once, though most manifests share theirs."""
        return list(dict.fromkeys(filter(None, map(self.lock_of, manifests))))

    def importer(self, manifest: Manifest) -> Importer | None:
        lock, folder = self.lock_of(manifest), relative(manifest.folder, self.root)
        return lock.importer(folder, manifest, self.find_workspace) if lock else None

    def advice(self, arguments: str, folder: str | None = None) -> str:
        place = self.root if folder is None else folder
        where = shlex.quote(place) if place else "the repository's root"
        command = self.manager if self.manager in USUAL_LOCKFILES else "npm"
        return f"Run `{command} {arguments}` in {where}."

    def is_workspace(self, folder: str) -> bool:
        path = relative(folder, self.root)
        included = False
        for pattern in self._patterns:
            if matches(join(pattern.removeprefix("!")).split("/"), path.split("/")):
                included = not pattern.startswith("!")
        return included and not is_outside(path)

    def governs(self, folder: str) -> bool:
        """Whether this project's lockfile is the one for the package.json in `folder`."""
        if folder == self.root or self.is_workspace(folder):
            return True
        return self._is_locked_in(self._lock_folder(folder), folder)

    def linked(self, owner: Manifest, name: str) -> Manifest | None:
        """The package in the repository that one of `owner`'s dependencies means, if any."""
        wanted = owner.declared[name]
        path = path_in(wanted)
        if path is not None and not is_archive(path):
            return manifest_in(self.tree, join(owner.folder, path))
        # The lockfile knows whether a range meant the workspace or the registry.
        lock, folder = self.lock_of(owner), relative(owner.folder, self.root)
        locked = lock.target(folder, owner, name) if lock else None
        if isinstance(locked, Link):
            if found := manifest_in(self.tree, join(self.root, locked.folder)):
                return found
        elif locked and not wanted.startswith("workspace:"):
            return None
        alias = re.fullmatch("workspace:(.+)@.*", wanted)
        return self.workspace(alias[1] if alias else name)

    def workspace(self, name: str) -> Manifest | None:
        if name not in self._workspaces and not self._search(name):
            return None
        return manifest_in(self.tree, self._workspaces[name])

    def find_workspace(self, name: str) -> tuple[str, str] | None:
        """Its folder, from the project's root, and its version."""
        found = self.workspace(name)
        if found is None:
            return None
        return relative(found.folder, self.root), str(found.data.get("version", ""))

    def _search(self, name: str) -> bool:
        """Notes the workspaces up to the one with this name, or all of them if none has it."""
        if self._has_all_workspaces:
            return False
        for manifest in self._workspace_manifests():
            self._workspaces.setdefault(str(_name(manifest)), manifest.folder)
            if name in self._workspaces:
                return True
        self._has_all_workspaces = True
        return False

    def _workspace_manifests(self) -> Iterator[Manifest]:
        search = self.tree.unrecorded()
        for pattern in self._patterns:
            for folder in expand(search, self.root, join(pattern).split("/")):
                manifest = manifest_in(search, folder)
                if manifest and self.is_workspace(folder):
                    yield manifest

    def _lock_folder(self, folder: str) -> str:
        """Where the lockfile for the package.json in `folder` would be."""
        if not self.has_lockfile_per_package or folder == self.root:
            return self.root
        if self.is_workspace(folder):
            return folder
        # A `file:` folder is in the lockfile of whatever depends on it.
        for home in (self.root, *(each.folder for each in self._workspace_manifests())):
            with suppress(AppError):
                if self._is_locked_in(home, folder):
                    return home
        return self.root

    def _is_locked_in(self, home: str, folder: str) -> bool:
        lock = self._lock_in(home)
        return lock is not None and relative(folder, self.root) in lock.importers

    def _lock_in(self, home: str) -> Lock | None:
        if home == self.root:
            return self.lock
        return self._read_lock(join(home, PNPM_LOCK), relative(home, self.root))

    def _read_lock(self, path: str, folder: str) -> Lock:
        if not self.tree.is_file(path):
            return PnpmLock({}, {}, "pnpm")
        file = Lockfile(path, self.tree.read(path), self.advice("install"), folder=folder)
        names = {
            "yarn": [join(above, ".yarnrc.yml") for above in ancestors(self.root)],
            "bun": [join(self.root, name) for name in ("bunfig.toml", ".npmrc")],
        }
        if self.manager in names:
            paths = filter(self.tree.is_file, names[self.manager])
            settings = tuple((each, self.tree.read(each)) for each in paths)
            file = file._replace(manifest=manifest_in(self.tree, self.root), settings=settings)
        return read_lock(self.manager, file)

    @cached_property
    def _named_manager(self) -> tuple[str, str]:
        """The name and the version that package.json gives, if any."""
        if "packageManager" in self.settings:
            name, _, version = str(self.settings["packageManager"]).partition("@")
            return name, version
        engine = table(table(self.settings.get("devEngines")).get("packageManager"))
        return str(engine.get("name", "")), str(engine.get("version", ""))

    @cached_property
    def _patterns(self) -> list[str]:
        written = self.settings.get("workspaces")
        if self.manager == "pnpm" or not written:
            written = self.pnpm_settings.get("packages") or written
        patterns = strings(table(written).get("packages", written))
        return [choice for pattern in patterns for choice in without_braces(pattern)]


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
            return _pnpm_workspace_of(project, roots) or project
        manifest = manifest_in(tree, project.root)
        if project._patterns or (manifest and manifest.declared):
            return _outermost(project, roots)
        bare = bare or project
    return bare


def _outermost(project: Project, above: Iterator[Project]) -> Project:
    """Under Yarn Berry a workspace may have workspaces of its own."""
    for outer in above:
        if outer.is_workspace(project.root):
            project = outer
            if outer.lockfiles:
                break
    return project


def _pnpm_workspace_of(project: Project, above: Iterator[Project]) -> Project | None:
    """The workspace, if the project is only one of its packages, each with its own lockfile."""
    entries = project.tree.entries
    if PNPM_LOCK not in project.lockfiles or PNPM_WORKSPACE in entries(project.root):
        return None
    outer = next((each for each in above if PNPM_WORKSPACE in entries(each.root)), None)
    if outer and outer.has_lockfile_per_package and outer.is_workspace(project.root):
        return outer
    return None


@lru_cache(maxsize=64)
def _pnpm_settings(path: str, content: bytes) -> Config:
    return parse_yaml(path, decode(content), "Correct the file.")


def _name(manifest: Manifest) -> object:
    """A package.json that is broken must not break apps that have no use for it."""
    try:
        return manifest.data.get("name")
    except AppError:
        return None
