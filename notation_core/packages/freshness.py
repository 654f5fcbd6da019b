"""Checks an app's lockfile against the package.json files that the app uses, and no others."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from notation_core.diagnostics import AppError, Diagnostic, Note, Site
from notation_core.packages.patches import patch_files
from notation_core.resolution.config import table
from notation_core.resolution.files import Files
from notation_core.resolution.lock import Link, Lock
from notation_core.resolution.manifest import SECTIONS, Manifest, manifest_in, manifests_above
from notation_core.resolution.project import LOCKFILES, PARSERS, Project, find_project
from notation_core.resolution.tree import Tree, join, relative


def package_inputs(files: Files, app_dir: str) -> set[str]:
    """The files that decide which packages the app gets."""
    tree = Tree(files)
    others: list[str] = []
    # What has been read by then includes the broken file, which is an input like any other.
    with suppress(AppError):
        if project := find_project(tree, app_dir):
            others += [join(project.root, name) for name in (".npmrc", *project.lockfiles)]
            lock_problems(project, app_dir, ())
            others += patch_files(project)
            packages = project.lock.packages.values() if project.lock else ()
            sources = (package.archive.source for package in packages)
            others += [join(project.root, s[5:]) for s in sources if s.startswith("file:")]
    return tree.consulted | set(filter(tree.is_file, others))


def lock_problems(project: Project, app_dir: str, owners: Iterable[str]) -> list[Diagnostic]:
    manifests = manifests_in_use(project, app_dir, owners)
    dependent = next((manifest for manifest in manifests if manifest.declared), None)
    if dependent is None:
        return []
    site = dependent.site(next(iter(dependent.declared)))
    if project.manager not in PARSERS:
        message = f"This project uses {project.manager}, but Notation needs npm or pnpm."
        remedy = project.advice("install --package-lock-only")
        return [Diagnostic(message, site, f"{remedy} Or convert it with `pnpm import`.")]
    if project.lock is None:
        name = "pnpm-lock.yaml" if project.manager == "pnpm" else "package-lock.json"
        message = f"There are dependencies but no lockfile, {join(project.root, name)}."
        remedy = "Commit the lockfile, and check that git does not ignore it."
        return [Diagnostic(message, site, f"{project.advice('install')} {remedy}")]
    managers = {LOCKFILES[name] for name in project.lockfiles}
    if managers >= PARSERS.keys() and "packageManager" not in project.settings:
        message = f"There are lockfiles of both npm and pnpm in {project.root or 'the root'}."
        return [Diagnostic(message, site, 'Delete one, or set "packageManager" in package.json.')]
    changes = [note for manifest in manifests for note in _changes(project, project.lock, manifest)]
    if project.manager == "pnpm":
        changes += _changed_overrides(project, project.lock)
    return [stale(project, changes)] if changes else []


def stale(project: Project, changes: list[Note]) -> Diagnostic:
    first, *others = changes
    message = f"The lockfile {project.lock_path} is out of date: {first.message}"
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
    if project.lock is None:
        return manifests
    for manifest in manifests:
        importer = project.lock.importers.get(relative(manifest.folder, project.root))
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


def _changes(project: Project, lock: Lock, manifest: Manifest) -> Iterator[Note]:
    importer = lock.importers.get(relative(manifest.folder, project.root))
    recorded = importer.ranges if importer else {}
    if recorded is None:
        return
    sections = {section: table(manifest.data.get(section)) for section in SECTIONS}
    overridden = {re.sub(r"(?<=.)@.*", "", key.rpartition(">")[2]) for key in lock.overrides}
    for name, wanted in manifest.declared.items():
        asked = {section: str(names[name]) for section, names in sections.items() if name in names}
        locked = recorded.get(name)
        if locked is None:
            # pnpm can be told to leave these out.
            if asked.keys() != {"peerDependencies"} and not wanted.startswith("link:"):
                yield Note(f'"{name}" is not in it.', manifest.site(name))
            continue
        if wanted == locked and wanted.startswith("catalog:"):
            catalog = wanted.removeprefix("catalog:") or "default"
            wanted = _catalog_range(project, catalog, name)
            locked = lock.catalogs.get(catalog, {}).get(name)
        if locked != wanted and locked not in asked.values() and name not in overridden:
            message = f'"{name}" is now "{wanted}", but was locked as "{locked}".'
            yield Note(message, manifest.site(name))
    for name in sorted(recorded.keys() - manifest.declared.keys()):
        yield Note(f'"{name}" is no longer a dependency.', Site(manifest.path))


def _catalog_range(project: Project, catalog: str, name: str) -> str:
    settings = project.pnpm_settings
    catalogs = {"default": settings.get("catalog"), **table(settings.get("catalogs"))}
    return str(table(catalogs.get(catalog)).get(name))


def _changed_overrides(project: Project, lock: Lock) -> Iterator[Note]:
    wanted = {**table(project.settings.get("resolutions")), **project.pnpm_setting("overrides")}
    for key in sorted(wanted.keys() | lock.overrides.keys()):
        now, locked = str(wanted.get(key)), str(lock.overrides.get(key))
        is_reference = now.startswith(("$", "catalog:", "link:", "file:")) and key in lock.overrides
        if now != locked and not is_reference:
            yield Note(f'the override of "{key}" has changed.', Site(project.lock_path or ""))
