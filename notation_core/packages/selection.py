"""From the packages that some code imports to the files that it needs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache

from notation_core.diagnostics import AppError, Diagnostic, Note, Site
from notation_core.packages.freshness import lock_problems, stale
from notation_core.packages.layout import EndlessNesting, Needs, lay_out, reachable
from notation_core.packages.machines import Machine
from notation_core.packages.patches import Patch, patches_of
from notation_core.resolution import Package
from notation_core.resolution.files import Files
from notation_core.resolution.lock import Archive, Lock
from notation_core.resolution.manifest import manifest_in
from notation_core.resolution.project import Project, find_project
from notation_core.resolution.specifiers import is_package_name
from notation_core.resolution.tree import Tree, join, relative


@dataclass(frozen=True)
class Instance:
    archive: Archive
    patches: tuple[Patch, ...]
    # If the package comes prebuilt for each machine: whether there is one for this machine.
    has_prebuilt: bool | None


@dataclass(frozen=True)
class Import:
    name: str
    reached: frozenset[str]
    # What is reached without going through an optional dependency.
    required: frozenset[str]


@dataclass(frozen=True)
class Selection:
    """Instances are named by their keys in the lockfile. Folders are relative to `root`."""

    root: str = ""
    instances: Mapping[str, Instance] = field(default_factory=dict)
    folders: Mapping[str, str] = field(default_factory=dict)
    imports: tuple[Import, ...] = ()
    # For each instance whose scripts may run, a layout with that instance at the top.
    builds: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Optional dependencies and peers that are not among the instances.
    absent: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


def select_packages(
    files: Files,
    app_dir: str,
    packages: Collection[Package],
    machine: Machine,
    install_scripts: Collection[str] = (),
    externals: Collection[str] = (),
) -> Selection:
    try:
        project = find_project(Tree(files), app_dir)
        if project is None:
            return Selection()
        problems = lock_problems(project, app_dir, {package.owner for package in packages})
        if problems or project.lock is None:
            return Selection(diagnostics=tuple(problems))
        return _select(project, project.lock, packages, machine, install_scripts, externals)
    except AppError as error:
        return Selection(diagnostics=error.diagnostics)


def _select(
    project: Project,
    lock: Lock,
    packages: Collection[Package],
    machine: Machine,
    install_scripts: Collection[str],
    externals: Collection[str],
) -> Selection:
    lock_site = Site(project.lock_path or "")

    @cache
    def needs(key: str) -> Needs:
        package = lock.packages[key]
        dependencies = {}
        for name, target in package.dependencies.items():
            if not isinstance(target, str) or any(fnmatchcase(name, each) for each in externals):
                continue
            if target not in lock.packages or not is_package_name(name):
                note = Note(
                    f'"{name}", which {package.archive.name} needs, is not in it.', lock_site
                )
                raise AppError(stale(project, [note]))
            if name not in package.optional or machine.accepts(lock.packages[target]):
                dependencies[name] = target
        return Needs(dependencies, package.peers)

    def required(key: str) -> Needs:
        optional, dependencies = lock.packages[key].optional, needs(key).dependencies
        return Needs({name: to for name, to in dependencies.items() if name not in optional})

    roots: dict[str, dict[str, str]] = {}
    for package in sorted(packages):
        key = _locked_key(project, lock, package)
        roots.setdefault(relative(package.owner, project.root), {})[package.name] = key
    imported = sorted({pair for names in roots.values() for pair in names.items()})
    imports = tuple(
        Import(name, frozenset(reachable([key], needs)), frozenset(reachable([key], required)))
        for name, key in imported
    )
    reached = sorted({key for each in imports for key in each.reached})
    instances = {key: _instance(project, lock, key, machine) for key in reached}
    optional = {name for key in reached for name in lock.packages[key].optional}
    present = {name for key in reached for name in needs(key).dependencies}
    absent = optional - present - {name for name, _ in imported}
    try:
        builds = {
            key: lay_out({"": {instance.archive.name: key}}, needs)
            for key, instance in instances.items()
            if instance.archive.name in install_scripts
        }
        folders = lay_out(roots, needs)
    except EndlessNesting as error:
        message = f'Several versions of "{error}" depend on each other in a circle.'
        raise AppError(Diagnostic(message, lock_site, project.advice("dedupe"))) from None
    names = tuple(sorted(filter(is_package_name, absent)))
    return Selection(project.root, instances, folders, imports, builds, names)


def _locked_key(project: Project, lock: Lock, package: Package) -> str:
    importer = lock.importers.get(relative(package.owner, project.root))
    key = importer.dependencies.get(package.name) if importer else None
    if isinstance(key, str) and key in lock.packages:
        return key
    owner = manifest_in(project.tree, package.owner)
    raise AppError(
        Diagnostic(
            f'{project.lock_path} has no package for "{package.name}".',
            owner.site(package.name) if owner else None,
            f"{project.advice('install')} An optional peer must also be a dependency, and a "
            "`file:` folder must be inside the repository.",
        )
    )


def _instance(project: Project, lock: Lock, key: str, machine: Machine) -> Instance:
    package = lock.packages[key]
    archive = package.archive
    if archive.source.startswith("file:"):
        path = join(project.root, archive.source.removeprefix("file:"))
        if not project.tree.is_file(path):
            message = f'Cannot find {path}, the archive of "{archive.name}".'
            remedy = "Keep it in the repository, and check that Pants does not ignore it."
            raise AppError(Diagnostic(message, Site(project.lock_path or ""), remedy))
        archive = replace(archive, source=f"file:{path}")
    optional = (str(package.dependencies.get(name)) for name in package.optional)
    variants = [package, *(lock.packages[to] for to in optional if to in lock.packages)]
    prebuilt = [each for each in variants if each.cpu in (("x64",), ("arm64",))]
    has_prebuilt = any(map(machine.accepts, prebuilt)) if prebuilt else None
    return Instance(archive, patches_of(project, package), has_prebuilt)
