"""How a project differs from its lockfile, by the rules of each manager's own frozen install."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from notation_core.builder.packages.graph import only_peers
from notation_core.builder.resolution.berry_lock import plain_range
from notation_core.builder.resolution.bun_lock import BunLock, flat_overrides
from notation_core.builder.resolution.config import decode, key_site, strings, table
from notation_core.builder.resolution.lock import Importer, Link, Lock
from notation_core.builder.resolution.manifest import (
    PRODUCTION_SECTIONS,
    SECTIONS,
    Manifest,
    declared_ranges,
    manifest_in,
)
from notation_core.builder.resolution.pnpm_lock import RUNTIME, PnpmLock
from notation_core.builder.resolution.project import Project
from notation_core.builder.resolution.ranges import intersect, is_range, satisfies, split_request
from notation_core.builder.resolution.settings import Catalogs, catalog_range, catalogs_in
from notation_core.builder.resolution.tree import join
from notation_core.builder.resolution.yarn_lock import YarnLock, workspace_for
from notation_core.shared.diagnostics import Note, Site


def changes(project: Project, lock: Lock, manifest: Manifest) -> Iterator[Note]:
    return _comparison(project, lock).of_manifest(manifest)


def changed_settings(project: Project, lock: Lock) -> Iterator[Note]:
    return _comparison(project, lock).of_settings()


def _comparison(project: Project, lock: Lock) -> _Comparison:
    kinds = {"pnpm": _Pnpm, "yarn": _Yarn, "berry": _Berry, "bun": _Bun}
    return kinds.get(lock.tool, _Comparison)(project, lock)


class _Comparison:
    """As it stands, this is npm's."""

    def __init__(self, project: Project, lock: Lock) -> None:
        self.project, self.lock = project, lock

    def of_manifest(self, manifest: Manifest) -> Iterator[Note]:
        importer = self.project.importer(manifest) or Importer({}, {})
        if importer.ranges is None:
            return
        sections = SECTIONS if importer.is_workspace else PRODUCTION_SECTIONS
        peers = only_peers(manifest, importer.is_workspace)
        for name in manifest.declared:
            tables = (table(manifest.data.get(section)) for section in sections)
            asked = [str(ranges[name]) for ranges in tables if name in ranges]
            # Not every manager installs these, and pnpm can be told to leave them out.
            may_be_absent = name in peers or manifest.declared[name].startswith("link:")
            if not asked or (may_be_absent and name not in importer.ranges):
                continue
            if problem := self.difference(manifest, importer, name, asked):
                yield Note(f'"{name}" {problem}.', manifest.site(name))
        for name in sorted(importer.ranges.keys() - manifest.declared.keys()):
            if not self.may_remain(manifest, importer, name):
                yield Note(f'"{name}" is no longer a dependency.', Site(manifest.path))

    def of_settings(self) -> Iterator[Note]:
        return iter(())

    def difference(
        self, manifest: Manifest, importer: Importer, name: str, asked: list[str]
    ) -> str | None:
        """`asked` has its range in each section that names it."""
        locked = (importer.ranges or {}).get(name)
        if locked is None:
            return "is not in it"
        return None if locked in asked else _now(asked[-1], locked)

    def may_remain(self, manifest: Manifest, importer: Importer, name: str) -> bool:
        return False

    def _catalog_difference(self, catalogs: Catalogs, name: str, wanted: str) -> str | None:
        now, locked = (catalog_range(each, name, wanted) for each in (catalogs, self.lock.catalogs))
        if now is None and wanted.startswith("catalog:"):
            return "is no longer in its catalog"
        return None if now == locked else _now(str(now), str(locked))

    def _workspace_difference(self, importer: Importer, name: str, wanted: str) -> str | None:
        """A range that a workspace no longer suits would mean the registry's package."""
        target = importer.dependencies.get(name)
        if not isinstance(target, Link) or not is_range(wanted) or wanted in ("", "*"):
            return None
        overrides = {**table(self.project.settings.get("resolutions")), **self.lock.overrides}
        linked = manifest_in(self.project.tree, join(self.project.root, target.folder))
        if linked is None or any(name in key for key in overrides):
            return None
        version = str(linked.data.get("version"))
        if satisfies(version, wanted):
            return None
        return f'is asked for as "{wanted}", but its workspace now has the version {version}'

    def _changed_override(self, key: str) -> Note:
        return Note(f'the override of "{key}" has changed.', self._setting_site(key))

    def _setting_site(self, key: str) -> Site:
        manifest = manifest_in(self.project.tree, self.project.root)
        site = manifest and key_site(manifest.path, manifest.content, key)
        is_found = site and site != Site(site.path)
        return site if site and is_found else Site(self.project.lock_path or "")


class _Pnpm(_Comparison):
    lock: PnpmLock

    def difference(
        self, manifest: Manifest, importer: Importer, name: str, asked: list[str]
    ) -> str | None:
        locked = (importer.ranges or {}).get(name)
        if asked[-1].startswith(RUNTIME):
            return None
        is_optional = name in table(manifest.data.get("optionalDependencies"))
        if locked is None and is_optional and self._is_ignored(name):
            return None
        catalogs = catalogs_in(self.project.pnpm_settings)
        overridden = list(self._overridden(manifest, name, asked, catalogs))
        if locked is None and "-" in overridden:
            return None
        if locked in asked and not overridden:
            return self._catalog_difference(catalogs, name, locked)
        # pnpm rewrites a path so that it starts at the package.json.
        has_path = any(each.startswith(("link:", "file:")) for each in overridden)
        if locked in overridden or (locked and has_path) or self._is_hooked(name):
            return None
        return super().difference(manifest, importer, name, asked)

    def may_remain(self, manifest: Manifest, importer: Importer, name: str) -> bool:
        for request, extension in self.project.pnpm_setting("packageExtensions").items():
            is_own = split_request(request)[0] == manifest.data.get("name")
            if is_own and name in declared_ranges(table(extension)):
                return True
        return self._is_hooked(name)

    def of_settings(self) -> Iterator[Note]:
        # Of several lockfiles, pnpm 9 records the settings only in the root's.
        at_root = self.project.lock
        if not self.lock.importers or (at_root and at_root.importers and at_root is not self.lock):
            return
        wanted = self.project.pnpm_setting("overrides")
        catalogs = catalogs_in(self.project.pnpm_settings)
        for key in sorted(wanted.keys() | self.lock.overrides.keys()):
            now, locked = str(wanted.get(key)), self.lock.overrides.get(key)
            is_path = now.startswith(("link:", "file:")) and locked is not None
            name = split_request(_parent_and_child(key)[1])[0]
            meant = _referred_to(self.project, catalogs, name, now)
            if not (is_path or locked in (now, meant) or (locked and self._is_hooked(name))):
                yield self._changed_override(key)
        for key in sorted(
            self.lock.patched ^ self.project.pnpm_setting("patchedDependencies").keys()
        ):
            yield Note(f'the patch of "{key}" was added or removed.', self._setting_site(key))

    def _overridden(
        self, manifest: Manifest, name: str, asked: list[str], catalogs: Catalogs
    ) -> Iterator[str]:
        """What the overrides that apply put in place of the range."""
        ranges = [catalog_range(catalogs, name, wanted) or wanted for wanted in asked]
        for key, replacement in self.lock.overrides.items():
            parent, child = _parent_and_child(key)
            child_name, selector = split_request(child)
            if child_name != name or split_request(parent)[0] not in (
                "",
                manifest.data.get("name"),
            ):
                continue
            if not selector or any(intersect(selector, wanted) for wanted in ranges):
                yield replacement

    def _is_ignored(self, name: str) -> bool:
        is_ignored = False
        for pattern in self.lock.ignored:
            if fnmatchcase(name, pattern.removeprefix("!")):
                is_ignored = not pattern.startswith("!")
        return is_ignored

    def _is_hooked(self, name: str) -> bool:
        """A pnpmfile is a program, so all that can be told is whether it names the package."""
        if not self.lock.has_hooks:
            return False
        names = strings(self.project.pnpm_settings.get("pnpmfile"))
        paths = (join(self.project.root, n) for n in (*names, ".pnpmfile.cjs", ".pnpmfile.mjs"))
        word = re.compile(rf"(?<![\w@/-]){re.escape(name)}(?![\w/-])")
        tree = self.project.tree
        return any(word.search(decode(tree.read(path))) for path in paths if tree.is_file(path))


class _Yarn(_Comparison):
    """Yarn 1 does not mind entries that nothing asks for."""

    lock: YarnLock

    def difference(
        self, manifest: Manifest, importer: Importer, name: str, asked: list[str]
    ) -> str | None:
        wanted = (importer.ranges or {}).get(name)
        if wanted is None:
            return f'is not in it as "{asked[-1]}"'
        is_downloaded = isinstance(importer.dependencies[name], str)
        if is_downloaded and workspace_for(name, wanted, self.project.find_workspace):
            return "now means a workspace"
        return None

    def of_settings(self) -> Iterator[Note]:
        for resolutions in self.lock.resolutions.values():
            for each in resolutions:
                if each.request in self.lock.requests:
                    continue
                if not workspace_for(*split_request(each.request), self.project.find_workspace):
                    yield self._changed_override(each.written)


class _Berry(_Comparison):
    def difference(
        self, manifest: Manifest, importer: Importer, name: str, asked: list[str]
    ) -> str | None:
        # Yarn records a peer's range only if no other section has the name.
        is_also_peer = len(asked) > 1 and name in table(manifest.data.get("peerDependencies"))
        ranges = [plain_range(wanted) for wanted in asked[is_also_peer:]]
        if problem := super().difference(manifest, importer, name, ranges):
            return problem
        target = importer.dependencies.get(name)
        if isinstance(target, str) and target not in self.lock.packages:
            return "is not in it as its resolution or its catalog now has it"
        return self._workspace_difference(importer, name, ranges[-1])


class _Bun(_Comparison):
    """Bun accepts any change that leaves the same packages in the same places."""

    lock: BunLock

    def difference(
        self, manifest: Manifest, importer: Importer, name: str, asked: list[str]
    ) -> str | None:
        wanted = catalog_range(self._catalogs, name, asked[-1]) or asked[-1]
        problem = super().difference(manifest, importer, name, asked)
        problem = problem or self._catalog_difference(self._catalogs, name, asked[-1])
        target = importer.dependencies.get(name)
        # Early versions of Bun record a workspace's folder in place of the range.
        is_workspace = isinstance(target, Link) and self.project.find_workspace(name) is not None
        may_mean_workspace = is_range(wanted) or wanted.startswith("workspace:")
        if problem is None or (is_workspace and may_mean_workspace):
            return self._workspace_difference(importer, name, wanted)
        if not isinstance(target, str) or target not in self.lock.packages:
            return problem
        archive, meant = self.lock.packages[target].archive, name
        wanted = self.lock.overrides.get(name, wanted)
        if wanted.startswith("npm:"):
            meant, wanted = split_request(wanted.removeprefix("npm:"))
        return None if archive.name == meant and satisfies(archive.version, wanted) else problem

    def may_remain(self, manifest: Manifest, importer: Importer, name: str) -> bool:
        target = importer.dependencies.get(name)
        return isinstance(target, Link) or self.lock.dependents[name, str(target)] > 1

    def of_settings(self) -> Iterator[Note]:
        settings = self.project.settings
        written = table(settings.get("overrides", settings.get("resolutions")))
        wanted, locked = dict(flat_overrides(written)), self.lock.overrides
        for key in sorted(wanted.keys() | locked.keys()):
            is_nested = key.count("/") > key.startswith("@")
            if is_nested and not self.lock.knows_nested_overrides:
                continue
            now = wanted.get(key)
            meant = now and _referred_to(self.project, self._catalogs, key, now)
            if key not in locked or locked[key] not in (now, meant):
                yield self._changed_override(key)

    @property
    def _catalogs(self) -> Catalogs:
        settings = self.project.settings
        return catalogs_in(table(settings.get("workspaces")), settings)


def _now(wanted: str, locked: str) -> str:
    return f'is now "{wanted}", but was locked as "{locked}"'


def _parent_and_child(key: str) -> tuple[str, str]:
    """pnpm's `a>b`. The sign may also be part of a range, as in `a@>=1`."""
    *parent, child = re.split(r"(?<=[^ |@])>", key, maxsplit=1)
    return "".join(parent), child


def _referred_to(project: Project, catalogs: Catalogs, name: str, value: str) -> str | None:
    """The range that an override such as `$name` or `catalog:` stands for."""
    if value.startswith("$"):
        ranges: Mapping[str, str] = declared_ranges(project.settings)
        name = value.removeprefix("$")
        value = ranges.get(name, value)
    return catalog_range(catalogs, name, value) or value
