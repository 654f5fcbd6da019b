"""Finds the patches that a project applies to its packages, with pnpm or with patch-package."""

from __future__ import annotations

from dataclasses import dataclass

from notation_core.diagnostics import AppError, Diagnostic, Site
from notation_core.resolution.config import strings
from notation_core.resolution.lock import Locked
from notation_core.resolution.manifest import declared_ranges
from notation_core.resolution.project import Project
from notation_core.resolution.tree import join


@dataclass(frozen=True)
class Patch:
    """A git diff, and how many leading parts of its paths lie outside the package."""

    path: str
    strip: int


def patch_files(project: Project) -> list[str]:
    by_pnpm = strings(list(project.pnpm_setting("patchedDependencies").values()))
    paths = [*by_pnpm, *(f"patches/{name}" for name in _patch_package_files(project))]
    return [join(project.root, path) for path in paths]


def patches_of(project: Project, package: Locked) -> tuple[Patch, ...]:
    name, version = package.archive.name, package.archive.version
    if package.is_patched:
        listed = project.pnpm_setting("patchedDependencies")
        ranges = [key for key in listed if key.startswith(f"{name}@")]
        keys = [f"{name}@{version}", *(ranges if len(ranges) == 1 else ()), name]
        path = next((join(project.root, str(listed[key])) for key in keys if key in listed), "")
        if not project.tree.is_file(path):
            message = f"Cannot find the patch of {name}@{version}."
            remedy = f'List it in "patchedDependencies" as "{name}@{version}".'
            raise AppError(Diagnostic(message, Site(project.lock_path or ""), remedy))
        return (Patch(path, 1),)
    stem = f"{name.replace('/', '+')}+{version}"
    return tuple(
        Patch(join(project.root, "patches", file), 3 + name.count("/"))
        for file in _patch_package_files(project)
        if file.startswith(f"{stem}+") or file in (f"{stem}.patch", f"{stem}.dev.patch")
    )


def _patch_package_files(project: Project) -> list[str]:
    if "patch-package" not in declared_ranges(project.settings):
        return []
    names = project.tree.entries(join(project.root, "patches"))
    return sorted(name for name in names if name.endswith(".patch"))
