"""Resolves specifiers as tsc does, but from package.json files and never from node_modules."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from notation_core.resolution.config import strings, table
from notation_core.resolution.files import Files
from notation_core.resolution.manifest import Manifest, installed_manifest, manifests_above
from notation_core.resolution.project import Project, find_project
from notation_core.resolution.results import (
    Builtin,
    LocalFile,
    Package,
    Resolution,
    Sdk,
    TypesOnly,
    Unresolved,
)
from notation_core.resolution.sources import Sources, is_declaration, split_extension
from notation_core.resolution.specifiers import (
    is_builtin,
    is_package_name,
    is_relative,
    split_package,
    types_package,
)
from notation_core.resolution.tree import Tree, ancestors, is_installed, is_outside, join, relative
from notation_core.resolution.tsconfig import TsConfig, config_file, load_tsconfig
from notation_core.resolution.workspace import LocalPackages


@dataclass(frozen=True)
class _Request:
    folder: str
    require: bool
    wants_types: bool


class Resolver:
    """Any method may raise `NotLoaded`, and can then be called again; or `AppError`."""

    def __init__(self, files: Files, app_dir: str) -> None:
        self._tree = Tree(files)
        self._app_dir = app_dir
        self._installed_bases: dict[Package, None] = {}
        self.consulted = self._tree.consulted

    def resolve(self, importer: str, specifier: str, require: bool = False) -> Resolution:
        """The code that an import runs."""
        return self._resolve(specifier, _Request(posixpath.dirname(importer), require, False))

    def resolve_types(self, importer: str, specifier: str, require: bool = False) -> Resolution:
        """What tsc reads for it: a `.d.ts` before the `.js` beside it, and `@types` packages."""
        return self._resolve(specifier, _Request(posixpath.dirname(importer), require, True))

    def types_of(self, importer: str, name: str) -> Package | None:
        """The declared `@types` package for the package `name`."""
        found = self._dependency(posixpath.dirname(importer), types_package(name))
        return found if isinstance(found, Package) else None

    def tsconfig(self) -> str | None:
        """As in tsc, this one file governs all of the app's modules, in libraries too."""
        paths = (join(folder, "tsconfig.json") for folder in ancestors(self._app_dir))
        return next(filter(self._tree.is_file, paths), None)

    def compiler_options(self) -> Mapping[str, object]:
        """Paths in these are relative to the folder of `tsconfig()`."""
        return self._config.options()

    def custom_conditions(self) -> tuple[str, ...]:
        """Those that may choose code, which `types` never does."""
        return tuple(sorted(set(strings(self._config.get("customConditions"))) - {"types"}))

    def installed_bases(self) -> tuple[Package, ...]:
        """The packages from a registry that the tsconfig extends."""
        self.compiler_options()
        return tuple(self._installed_bases)

    def lock_root(self) -> str | None:
        return self._project.root if self._project and self._project.lock_path else None

    @cached_property
    def _project(self) -> Project | None:
        return find_project(self._tree, self._app_dir)

    @cached_property
    def _config(self) -> TsConfig:
        path = self.tsconfig()
        return load_tsconfig(self._tree, path, self._find_base) if path else TsConfig(self._app_dir)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._tree, strings(self._config.get("moduleSuffixes")))

    @cached_property
    def _local_packages(self) -> LocalPackages:
        return LocalPackages(self._tree, self._sources, self._find_local_base)

    def _resolve(self, specifier: str, request: _Request) -> Resolution:
        if is_builtin(specifier):
            return Builtin(specifier)
        if specifier.startswith("@notation/"):
            return Sdk(specifier)
        if is_relative(specifier):
            found = _choose(self._relative(specifier, request.folder), request)
            return found or self._missing_file(specifier, join(request.folder, specifier))
        aliased = self._config.aliased(specifier)
        alias = _choose(
            (f for path in aliased for f in self._sources.file_or_folder(path)), request
        )
        if isinstance(alias, LocalFile) or (alias and request.wants_types):
            return alias
        resolve = self._subpath_import if specifier.startswith("#") else self._package
        result = resolve(specifier, request)
        if isinstance(result, Unresolved) and aliased:
            if alias or not is_package_name(split_package(specifier)[0]):
                return alias or self._missing_file(specifier, aliased[0])
            tried = f"{self.tsconfig()} maps it to {aliased[0]}, which does not exist."
            return Unresolved(f"{result.message} {tried}", result.help)
        return result

    def _relative(self, specifier: str, folder: str) -> Iterator[str]:
        path = join(folder, specifier)
        names_folder = specifier.rpartition("/")[2] in ("", ".", "..")
        find = self._sources.folder if names_folder else self._sources.file_or_folder
        yield from find(path)
        roots = self._config.places("rootDirs")
        inside = [rest for root in roots if not is_outside(rest := relative(path, root))]
        for root in roots if inside else ():
            yield from find(join(root, min(inside, key=len)))

    def _subpath_import(self, specifier: str, request: _Request) -> Resolution:
        scope = next(manifests_above(self._tree, request.folder), None)
        path = scope.path if scope else join(self._app_dir, "package.json")
        result: Resolution = Unresolved(
            f'Cannot find "{specifier}".', f'Map it to a file that exists in "imports" of {path}.'
        )
        if scope is None:
            return result
        for target in scope.imported(specifier, self._conditions(request)):
            found: Resolution | None
            if is_relative(target):
                found = _choose(self._local_packages.target(scope, target), request)
            else:
                found = Builtin(target) if is_builtin(target) else self._package(target, request)
            if isinstance(found, TypesOnly) and not request.wants_types:
                result = found
            elif found:
                return found
        return result

    def _package(self, specifier: str, request: _Request) -> Resolution:
        name, subpath = split_package(specifier)
        if not is_package_name(name) or ".." in subpath.split("/"):
            return Unresolved(
                f'Cannot find "{specifier}".',
                "Use a relative path, a package's name, or an alias from `paths` in "
                f"{self.tsconfig() or 'a tsconfig.json'}.",
            )
        found = self._dependency(request.folder, name)
        if found is None and request.wants_types:
            found = self._dependency(request.folder, types_package(name))
        if found is None:
            return self._undeclared(request.folder, name)
        if isinstance(found, Package):
            return Package(found.name, specifier, found.owner)
        if isinstance(found, Unresolved):
            return found
        candidates = self._local_packages.entry(found, subpath, self._conditions(request))
        exported = [key for key in table(found.data.get("exports")) if key.startswith(".")]
        return _choose(candidates, request) or Unresolved(
            f'The package in {found.folder or "the root"} has no source file for "{specifier}".',
            f'Point "{subpath}" in "exports" of {found.path} at a source file.'
            + (f" It now exports: {', '.join(exported)}." if exported else ""),
        )

    def _dependency(self, folder: str, name: str) -> Manifest | Package | Unresolved | None:
        scope = next(manifests_above(self._tree, folder), None)
        if scope and scope.data.get("name") == name and scope.data.get("exports") is not None:
            return scope
        project = self._project
        if project is None:
            return None
        for owner in self._owners(folder):
            wanted = owner.declared.get(name)
            if wanted is None:
                continue
            if linked := project.linked(owner, name):
                return linked
            if wanted.startswith(("workspace:", "link:")):
                message = (
                    f'{owner.path} asks for "{name}" as "{wanted}", but no such package exists.'
                )
                return Unresolved(message, "Correct the name, or add its folder to the workspace.")
            return Package(name, name, owner.folder)
        # npm links every workspace into the root's node_modules, declared or not.
        return project.workspace(name) if project.manager != "pnpm" else None

    def _owners(self, folder: str) -> Iterator[Manifest]:
        """The package.json files whose dependencies a file in `folder` may import, nearest first.

        Shared code that the app's lockfile does not cover uses the app's own dependencies.
        """
        project = self._project
        covered = False
        for start in (folder, self._app_dir):
            for manifest in manifests_above(self._tree, start):
                if project and project.governs(manifest.folder):
                    covered = True
                    yield manifest
                    if manifest.folder == project.root:
                        return
            if covered:
                return

    def _find_local_base(self, extender: str, specifier: str) -> str | Unresolved | None:
        """A library's own tsconfig only says where its output goes: not worth an install."""
        found = self._dependency(posixpath.dirname(extender), split_package(specifier)[0])
        return self._find_base(extender, specifier) if isinstance(found, Manifest) else None

    def _find_base(self, extender: str, specifier: str) -> str | Unresolved:
        name, subpath = split_package(specifier)
        folder = posixpath.dirname(extender)
        found: Manifest | Package | Unresolved | None
        if not is_package_name(name):
            found = Unresolved(f'Cannot find "{specifier}".', "Use a relative path or a package.")
        elif is_installed(folder):
            found = installed_manifest(self._tree, folder, name)
        else:
            found = self._dependency(folder, name) or self._undeclared(folder, name)
        if isinstance(found, Package):
            self._installed_bases[Package(name, specifier, found.owner)] = None
            found = installed_manifest(self._tree, found.owner, name)
        if found is None:
            project = self._project or Project(self._tree, self._app_dir)
            return Unresolved(f'The package "{name}" is not installed.', project.advice("install"))
        if isinstance(found, Unresolved):
            return found
        targets = [subpath, f"{subpath}/tsconfig.json"]
        if found.data.get("exports") is not None:
            targets = list(found.exported(subpath, ("node", "require", "types")))
        elif subpath == ".":
            targets = [*strings(found.data.get("tsconfig")), "tsconfig.json"]
        paths = (config_file(self._tree, join(found.folder, target)) for target in targets)
        return next(filter(None, paths), None) or Unresolved(
            f'Cannot find "{specifier}".', f"Name a file that {found.path} exports."
        )

    def _conditions(self, request: _Request) -> set[str]:
        custom = strings(self._config.get("customConditions"))
        return {"types", "node", "require" if request.require else "import", *custom}

    def _undeclared(self, folder: str, name: str) -> Unresolved:
        owner = next(self._owners(folder), None)
        place = owner.folder if owner else self._app_dir
        project = self._project or Project(self._tree, place)
        command = f"install {name}"
        if project.manager == "pnpm":
            command = f"add {name}" + (" --workspace" if project.workspace(name) else "")
        elif project.manager in ("yarn", "bun"):
            command = f"add {name}"
        elif owner is None:
            command = f"init -y && npm {command}"
        return Unresolved(
            f'The package "{name}" is not a dependency in {join(place, "package.json")}.',
            project.advice(command, place),
        )

    def _missing_file(self, specifier: str, path: str) -> Unresolved:
        message = f'Cannot find "{specifier}".'
        if is_outside(path):
            return Unresolved(message, "It is outside the repository. Move the file inside.")
        if is_installed(path):
            return Unresolved(message, "Import the package by its name, not through node_modules.")
        folder, name = posixpath.split(path)
        stems = {split_extension(entry)[0].lower(): entry for entry in self._tree.entries(folder)}
        for close in get_close_matches(split_extension(name)[0].lower(), stems, 1, 0.75):
            return Unresolved(message, f"Did you mean {join(folder, stems[close])}?")
        return Unresolved(
            message, f"No file matches {path}. If one does, check that Pants does not ignore it."
        )


def _choose(candidates: Iterable[str], request: _Request) -> LocalFile | TypesOnly | None:
    declaration = None
    for path in candidates:
        if not is_declaration(path):
            return LocalFile(path)
        if request.wants_types:
            return TypesOnly(path)
        declaration = declaration or TypesOnly(path)
    return declaration
