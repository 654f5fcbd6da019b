"""Finds the patches that a project applies to its packages, itself or with patch-package."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from notation_core.builder.resolution.config import strings, table
from notation_core.builder.resolution.lock import Archive, Lock, Locked
from notation_core.builder.resolution.manifest import Manifest
from notation_core.builder.resolution.project import Project
from notation_core.builder.resolution.ranges import satisfies, split_request
from notation_core.builder.resolution.tree import join
from notation_core.shared.diagnostics import AppError, Diagnostic, Site

# `parent++@scope+name+1.2.3+001+title.dev.patch`
_FILE_NAME = re.compile(r"((?:.+\+\+)?)((?:@[^+]+\+)?[^+]+)\+(\d[^+]*?)(?:\+.*|\.dev)?\.patch")
_PATCH_DIR = re.compile(r"""patch-package\b[^&|;]*--patch-dir[= ]+["']?([^\s"'&|;]+)""")
_BUN_TAG = re.compile(
    rb"^diff --git [^\n]*/\.bun-tag-\w+\r?\n(?:(?:new file|index) [^\n]*(?:\n|$))*", re.MULTILINE
)


@dataclass(frozen=True)
class Patch:
    """A git diff, and how many leading parts of its paths lie outside the package."""

    path: str
    strip: int


class _Made(NamedTuple):
    """A file of patch-package's."""

    patch: Patch
    name: str
    version: str


def for_git(diff: bytes) -> bytes:
    """Bun's patches may add an empty marker file, under a heading that git cannot read."""
    return _BUN_TAG.sub(b"", diff)


def patch_files(project: Project, manifests: Sequence[Manifest]) -> list[str]:
    """Those that no lockfile names."""
    by_pnpm = strings(list(project.pnpm_setting("patchedDependencies").values()))
    paths = [join(project.root, path) for path in by_pnpm]
    return [*paths, *(each.patch.path for each in _by_patch_package(project, manifests))]


class Patches:
    def __init__(self, project: Project, lock: Lock, manifests: Sequence[Manifest]) -> None:
        self._project, self._lock = project, lock
        self._made: dict[str, list[_Made]] = {}
        for each in _by_patch_package(project, manifests):
            self._made.setdefault(each.name, []).append(each)

    def of(self, package: Locked, name: str) -> tuple[Patch, ...]:
        """`name` is the one under which it is installed, which an alias changes."""
        archive = package.archive
        paths = [self._by_pnpm(archive)] if package.is_patched else package.patches
        patches = [Patch(join(self._project.root, path), 1) for path in paths]
        made = self._made.get(name, [])
        exact = [each.patch for each in made if each.version == archive.version]
        if made and not exact:
            return (*patches, *self._after_an_upgrade(archive, made))
        return (*patches, *exact)

    def _by_pnpm(self, archive: Archive) -> str:
        """An exact version comes before a range, and a range before a bare name."""
        choices = []
        for key, path in self._project.pnpm_setting("patchedDependencies").items():
            name, wanted = split_request(key)
            is_any = wanted in ("", "*")
            if name == archive.name and (is_any or satisfies(archive.version, wanted)):
                choices.append((wanted != archive.version, is_any, str(path)))
        if not choices:
            exact = f"{archive.name}@{archive.version}"
            remedy = f'List it in "patchedDependencies" as "{exact}".'
            site = Site(self._project.lock_path or "")
            raise AppError(Diagnostic(f"Cannot find the patch of {exact}.", site, remedy))
        return min(choices)[2]

    def _after_an_upgrade(self, archive: Archive, made: list[_Made]) -> list[Patch]:
        """patch-package applies a patch to whichever version has taken the old one's place."""
        alike = (each.archive for each in self._lock.packages.values())
        versions = {each.version for each in alike if each.name == archive.name}
        outdated = [each for each in made if each.version not in versions]
        if outdated and len(versions) > 1:
            message = (
                f"This patch is for {archive.name}@{outdated[0].version}, "
                f"but the lockfile has {' and '.join(sorted(versions))}."
            )
            remedy = "Run patch-package on the package again, so that the file's name is right."
            raise AppError(Diagnostic(message, Site(outdated[0].patch.path), remedy))
        return [each.patch for each in outdated]


def _by_patch_package(project: Project, manifests: Sequence[Manifest]) -> Iterator[_Made]:
    for manifest in manifests:
        scripts = " ; ".join(strings(list(table(manifest.data.get("scripts")).values())))
        if "patch-package" not in manifest.declared and "patch-package" not in scripts:
            continue
        if manifest.folder != project.root and not project.is_workspace(manifest.folder):
            continue
        chosen = _PATCH_DIR.search(scripts)
        folder = join(manifest.folder, chosen[1] if chosen else "patches")
        for file in sorted(project.tree.entries(folder)):
            if parts := _FILE_NAME.fullmatch(file):
                parents, name, version = parts.groups()
                installed = f"{parents}{name}".replace("++", "/node_modules/").replace("+", "/")
                patch = Patch(join(folder, file), 3 + installed.count("/"))
                yield _Made(patch, name.replace("+", "/"), version)
