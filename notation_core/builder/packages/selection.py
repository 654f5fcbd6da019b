"""From the packages that some code imports to the files that it needs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from notation_core.builder.packages.freshness import lock_problems, manifests_in_use, stale
from notation_core.builder.packages.graph import installed_graph
from notation_core.builder.packages.machines import Machine
from notation_core.builder.packages.patches import Patch, Patches
from notation_core.builder.packages.placement import EndlessNesting, Needs, lay_out, reachable
from notation_core.builder.packages.production import Production
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.lock import Archive, Lock, Published
from notation_core.builder.resolution.manifest import manifest_in
from notation_core.builder.resolution.project import Project, find_project
from notation_core.builder.resolution.specifiers import is_package_name
from notation_core.builder.resolution.tree import Tree, join, relative
from notation_core.shared.diagnostics import AppError, Diagnostic, Note, Site


@dataclass(frozen=True)
class Instance:
    archive: Archive
    patches: tuple[Patch, ...]
    # If the package comes prebuilt for each machine: whether there is one for this machine.
    has_prebuilt: bool | None
    needs: Needs
    # Its optional dependencies and peers that are not installed for it.
    absent: frozenset[str]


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
    diagnostics: tuple[Diagnostic, ...] = ()
    # What else could be selected: the app's own dependencies, and those that are not dev ones.
    declared: Mapping[str, Package] = field(default_factory=dict)
    in_production: frozenset[str] = frozenset()
    # The names that a package finds even if it does not declare them.
    hoisted: frozenset[str] = frozenset()
    # Every name in the lockfile.
    locked: frozenset[str] = frozenset()
    # The package manager whose registries the download uses, as in `Lock.tool`.
    tool: str = "npm"
    # The instances whose package.json has facts that the lockfile lacks. Until there are none,
    # the selection is only a draft: download these, and select again with what they say.
    unread: frozenset[str] = frozenset()


class Purpose(NamedTuple):
    machine: Machine
    # Whether the packages are for a function, where dev dependencies are not to be found.
    is_production: bool = False
    install_scripts: tuple[str, ...] = ()
    # Patterns of names to leave out, whatever depends on them.
    externals: tuple[str, ...] = ()
    # The keys of instances, each with a name that it imports and does not declare.
    undeclared: tuple[tuple[str, str], ...] = ()


def select_packages(
    files: Files,
    app_dir: str,
    packages: Collection[Package],
    purpose: Purpose,
    published: Mapping[Archive, Published] | None = None,
) -> Selection:
    """`published` has what was read from the archives of earlier drafts."""
    try:
        project = find_project(Tree(files), app_dir)
        if project is None:
            return Selection()
        owners = {package.owner for package in packages}
        manifests = manifests_in_use(project, app_dir, owners)
        problems = lock_problems(project, manifests)
        if problems or project.lock is None:
            return Selection(diagnostics=tuple(problems))
        lock, known = project.lock, _from_lock_root(project, published or {})
        graph = installed_graph(project, lock, manifests, known)
        selection = _select(project, Production(graph, project.root, manifests), packages, purpose)
        drafted = selection.instances if lock.lacks_manifests() else ()
        unread = frozenset(key for key in drafted if graph.packages[key].archive not in known)
        return replace(selection, locked=lock.names | graph.names, tool=lock.tool, unread=unread)
    except AppError as error:
        return Selection(diagnostics=error.diagnostics)


def _from_lock_root(
    project: Project, published: Mapping[Archive, Published]
) -> dict[Archive, Published]:
    """An instance has its archive's path from the repository's root, unlike the lockfile."""
    known = {}
    for archive, facts in published.items():
        if archive.source.startswith("file:"):
            path = relative(archive.source.removeprefix("file:"), project.root)
            archive = replace(archive, source=f"file:{path}")
        known[archive] = facts
    return known


def _select(
    project: Project, production: Production, packages: Collection[Package], purpose: Purpose
) -> Selection:
    lock, lock_site = production.lock, Site(project.lock_path or "")
    roots: dict[str, dict[str, str]] = {}
    for package in sorted(packages):
        key = _locked_key(project, lock, package)
        roots.setdefault(relative(package.owner, project.root), {})[package.name] = key
    imported = sorted({pair for names in roots.values() for pair in names.items()})
    anyway = production.keys | production.installed_with(key for _, key in imported)

    def is_installed(key: str, name: str, target: str) -> bool:
        package = lock.packages[key]
        if name in package.dependencies and name not in package.optional:
            return True
        is_dev_peer = name in package.peers and key in production.keys and target not in anyway
        if purpose.is_production and is_dev_peer:
            return False
        return purpose.machine.accepts(lock.packages[target])

    @cache
    def needs(key: str) -> Needs:
        package = lock.packages[key]
        borrowed = {name: production.hoisted[name] for by, name in purpose.undeclared if by == key}
        dependencies = {}
        for name, target in {**borrowed, **package.dependencies}.items():
            is_external = any(fnmatchcase(name, each) for each in purpose.externals)
            if not isinstance(target, str) or is_external:
                continue
            if target not in lock.packages or not is_package_name(name):
                note = Note(
                    f'"{name}", which {package.archive.name} needs, is not in it.', lock_site
                )
                raise AppError(stale(project, [note]))
            if is_installed(key, name, target):
                dependencies[name] = target
        return Needs(dependencies, package.peers)

    def required(key: str) -> Needs:
        optional, dependencies = lock.packages[key].optional, needs(key).dependencies
        return Needs({name: to for name, to in dependencies.items() if name not in optional})

    imports = tuple(
        Import(name, frozenset(reachable([key], needs)), frozenset(reachable([key], required)))
        for name, key in imported
    )
    reached = sorted({key for each in imports for key in each.reached})
    names = {to: name for key in reached for name, to in needs(key).dependencies.items()}
    names.update((key, name) for name, key in imported)
    patches = Patches(project, project.lock or lock, production.manifests)
    instances = {}
    for key in reached:
        own = patches.of(lock.packages[key], names[key])
        instances[key] = _instance(project, lock, key, purpose.machine, needs(key), own)
    try:
        builds = {
            key: lay_out({"": {instance.archive.name: key}}, needs)
            for key, instance in instances.items()
            if instance.archive.name in purpose.install_scripts
        }
        folders = lay_out(roots, needs)
    except EndlessNesting as error:
        message = f'Several versions of "{error}" depend on each other in a circle.'
        raise AppError(Diagnostic(message, lock_site, project.advice("dedupe"))) from None
    return Selection(
        project.root,
        instances,
        folders,
        imports,
        builds,
        declared=production.declared,
        in_production=frozenset(production.direct),
        hoisted=frozenset(production.hoisted),
    )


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


def _instance(
    project: Project,
    lock: Lock,
    key: str,
    machine: Machine,
    needs: Needs,
    patches: tuple[Patch, ...],
) -> Instance:
    package = lock.packages[key]
    archive = package.archive
    if package.obstacle:
        message = f'Notation cannot install "{archive.name}", which {package.obstacle}.'
        remedy = "Pack it, keep the archive in the repository, and depend on that with `file:`."
        raise AppError(Diagnostic(message, Site(project.lock_path or ""), remedy))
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
    absent = frozenset(filter(is_package_name, package.optional - needs.dependencies.keys()))
    return Instance(archive, patches, has_prebuilt, needs, absent)
