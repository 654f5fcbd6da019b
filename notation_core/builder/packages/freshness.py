"""Checks an app's lockfile against the package.json files that the app uses, and no others."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from notation_core.builder.packages.changes import changed_settings, changes
from notation_core.builder.packages.patches import patch_files
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.lock import Link
from notation_core.builder.resolution.lockfiles import BINARY_BUN_LOCK, USUAL_LOCKFILES
from notation_core.builder.resolution.manifest import Manifest, manifest_in, manifests_above
from notation_core.builder.resolution.project import Project, find_project
from notation_core.builder.resolution.tree import Tree, join
from notation_core.shared.diagnostics import AppError, Diagnostic, Note, Site

_REGISTRY_SETTINGS = (".npmrc", ".yarnrc")


def package_inputs(files: Files, app_dir: str) -> set[str]:
    """The files that decide which packages the app gets."""
    tree = Tree(files)
    others: list[str] = []
    # What has been read by then includes the broken file, which is an input like any other.
    with suppress(AppError):
        if project := find_project(tree, app_dir):
            names = (*_REGISTRY_SETTINGS, *project.lockfiles)
            others += [join(project.root, name) for name in names]
            manifests = manifests_in_use(project, app_dir, ())
            lock_problems(project, manifests)
            others += patch_files(project, manifests)
            for lock in project.locks_of(manifests):
                for package in lock.packages.values():
                    others += [join(project.root, path) for path in package.patches]
                    if package.archive.source.startswith("file:"):
                        others.append(join(project.root, package.archive.source[5:]))
    return tree.consulted | set(filter(tree.is_file, others))


def lock_problems(project: Project, manifests: list[Manifest]) -> list[Diagnostic]:
    dependent = next((manifest for manifest in manifests if manifest.declared), None)
    if dependent is None:
        return []
    if problem := _unusable(project, dependent.site(next(iter(dependent.declared)))):
        return [problem]
    by_path: dict[str, list[Note]] = {}
    for manifest in manifests:
        lock, path = project.lock_of(manifest), project.lock_path_of(manifest)
        if lock is None:
            continue
        if path not in by_path:
            by_path[path] = list(changed_settings(project, lock))
        by_path[path] += changes(project, lock, manifest)
    return [stale(project, notes, path) for path, notes in by_path.items() if notes]


def stale(project: Project, notes: list[Note], path: str | None = None) -> Diagnostic:
    first, *others = notes
    message = f"The lockfile {path or project.lock_path} is out of date: {first.message}"
    return Diagnostic(message, first.site, project.advice("install"), tuple(others[:5]))


def manifests_in_use(project: Project, app_dir: str, owners: Iterable[str]) -> list[Manifest]:
    found: dict[str, Manifest] = {}
    for manifest in manifests_above(project.tree, app_dir):
        if project.governs(manifest.folder):
            found[manifest.folder] = manifest
        if manifest.folder == project.root:
            break
    for owner in filter(None, (manifest_in(project.tree, folder) for folder in sorted(owners))):
        found.setdefault(owner.folder, owner)
    manifests = list(found.values())
    for manifest in manifests:
        importer = project.importer(manifest)
        for name in manifest.declared:
            locked = importer.dependencies.get(name) if importer else None
            if (
                not isinstance(locked, Link)
                or (place := join(project.root, locked.folder)) in found
            ):
                continue
            linked = manifest_in(project.tree, place)
            if linked and project.governs(place):
                found[place] = linked
                manifests.append(linked)
    return manifests


def _unusable(project: Project, site: Site) -> Diagnostic | None:
    """Why there is no one lockfile to read, if so."""
    if project.manager not in USUAL_LOCKFILES:
        message = f"This project uses {project.manager}, but Notation needs npm, pnpm, Yarn or Bun."
        return Diagnostic(message, site, project.advice("install --package-lock-only"))
    if len(project.managers) > 1:
        first, second = sorted(project.managers)[:2]
        message = (
            f"There are lockfiles of both {first} and {second} in {project.root or 'the root'}."
        )
        return Diagnostic(message, site, 'Delete one, or set "packageManager" in package.json.')
    if project.lock_path == join(project.root, BINARY_BUN_LOCK):
        message = f"Notation reads bun.lock, and not the binary {project.lock_path}."
        command = "install --save-text-lockfile --frozen-lockfile --lockfile-only"
        return Diagnostic(message, site, f"{project.advice(command)} Then delete bun.lockb.")
    if project.lock is None:
        path = join(project.root, USUAL_LOCKFILES[project.manager])
        message = f"There are dependencies but no lockfile, {path}."
        remedy = "Commit the lockfile, and check that git does not ignore it."
        return Diagnostic(message, site, f"{project.advice('install')} {remedy}")
    return None
