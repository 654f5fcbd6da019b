"""Resolves specifiers as tsc does, but from package.json files and never from node_modules."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

from notation_core.builder.resolution.config import strings, table
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.manifest import Manifest, installed_manifest, manifests_above
from notation_core.builder.resolution.project import Project, find_project
from notation_core.builder.resolution.results import (
    Builtin,
    LocalFile,
    Package,
    Resolution,
    Sdk,
    TypesOnly,
    Unresolved,
)
from notation_core.builder.resolution.sources import (
    CODE_FIELDS,
    TYPE_FIELDS,
    ExactFiles,
    Sources,
    is_declaration,
    split_extension,
)
from notation_core.builder.resolution.specifiers import (
    is_builtin,
    is_package_name,
    is_relative,
    split_package,
    types_package,
)
from notation_core.builder.resolution.tree import (
    Tree,
    ancestors,
    is_installed,
    is_outside,
    join,
    relative,
)
from notation_core.builder.resolution.tsconfig import (
    TsConfig,
    config_file,
    config_for_folder,
    load_tsconfig,
)
from notation_core.builder.resolution.workspace import LocalPackages


@dataclass(frozen=True)
class _Request:
    folder: str
    require: bool
    wants: Literal["code", "types", "text"]

    @property
    def wants_types(self) -> bool:
        return self.wants == "types"


class Resolver:
    """Any method may raise `NotLoaded`, and can then be called again; or `AppError`."""

    def __init__(self, files: Files, app_dir: str) -> None:
        self._tree = Tree(files)
        self._app_dir = app_dir
        self._installed_bases: dict[Package, None] = {}
        self._configs: dict[str, TsConfig] = {}
        self.consulted = self._tree.consulted

    def resolve(self, importer: str, specifier: str, require: bool = False) -> Resolution:
        """The code that an import runs."""
        request = _Request(posixpath.dirname(importer), require, "code")
        found = self._resolve(specifier, request)
        if isinstance(found, Unresolved):
            # A package may have nothing but declarations, which only `types` leads to.
            typed = self._resolve(specifier, replace(request, wants="types"))
            if isinstance(typed, TypesOnly):
                return typed
        return found

    def resolve_types(self, importer: str, specifier: str, require: bool = False) -> Resolution:
        """What tsc reads for it: a `.d.ts` before the `.js` beside it, and `@types` packages."""
        return self._resolve(specifier, _Request(posixpath.dirname(importer), require, "types"))

    def resolve_text(self, importer: str, specifier: str) -> Resolution:
        """The file that an import with `type: "text"` reads."""
        return self._resolve(specifier, _Request(posixpath.dirname(importer), False, "text"))

    def types_of(self, importer: str, name: str) -> Package | None:
        """The declared `@types` package for the package `name`."""
        found = self._dependency(posixpath.dirname(importer), types_package(name))
        return found if isinstance(found, Package) else None

    def tsconfig(self) -> str | None:
        """The app's. It also governs the shared code that has none of its own."""
        paths = (join(folder, "tsconfig.json") for folder in ancestors(self._app_dir))
        return next(filter(self._tree.is_file, paths), None)

    def compiler_options(self) -> Mapping[str, object]:
        """Paths in these are relative to the folder of `tsconfig()`."""
        return self._config.options()

    def config_of(self, path: str) -> TsConfig:
        """The tsconfig that governs a file."""
        return self._config_in(posixpath.dirname(path))

    def custom_conditions(self) -> tuple[str, ...]:
        """Those that may choose code, which `types` never does."""
        return tuple(sorted(set(strings(self._config.get("customConditions"))) - {"types"}))

    def installed_bases(self) -> tuple[Package, ...]:
        """The packages from a registry that the app's tsconfig extends, or a library's."""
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

    def _config_in(self, folder: str) -> TsConfig:
        """One in a folder that also holds the app is the repository's, and no library's own."""
        if folder not in self._configs:
            around_app = set(ancestors(self._app_dir))
            places = (place for place in ancestors(folder) if place not in around_app)
            paths = (join(place, "tsconfig.json") for place in places)
            own = next(filter(self._tree.is_file, paths), None)
            config = load_tsconfig(self._tree, own, self._find_base) if own else self._config
            self._configs[folder] = config_for_folder(self._tree, config, folder, self._find_base)
        return self._configs[folder]

    def _config_with(self, option: str, folder: str) -> TsConfig:
        own = self._config_in(folder)
        return self._config if own.get(option) is None else own

    def _alias_config(self, specifier: str, request: _Request) -> TsConfig:
        """A library may use the app's aliases for the names to which it gives no meaning."""
        own = self._config_in(request.folder)
        if own is self._config or own.has_alias(specifier) or self._alias(own, specifier, request):
            return own
        scope = next(manifests_above(self._tree, request.folder), None)
        if scope is None or scope.folder in ancestors(self._app_dir):
            return self._config
        if any(scope.imported(specifier, self._conditions(request))):
            return own
        name = split_package(specifier)[0]
        if name not in scope.declared:
            return self._config
        # An app's alias is a common way to point a workspace package's name at its source.
        is_workspace = isinstance(self._dependency(scope.folder, name), Manifest)
        return self._config if is_workspace and self._config.has_alias(specifier) else own

    def _alias(
        self, config: TsConfig, specifier: str, request: _Request
    ) -> LocalFile | TypesOnly | None:
        find = self._sources(request).file_or_folder
        return _choose((file for path in config.aliased(specifier) for file in find(path)), request)

    def _sources(self, request: _Request) -> Sources:
        if request.wants == "text":
            return ExactFiles(self._tree)
        suffixes = self._config_with("moduleSuffixes", request.folder).get("moduleSuffixes")
        fields = TYPE_FIELDS if request.wants_types else CODE_FIELDS
        return Sources(self._tree, strings(suffixes), fields)

    def _local_packages(self, request: _Request) -> LocalPackages:
        return LocalPackages(self._tree, self._sources(request), self._find_local_base)

    def _resolve(self, specifier: str, request: _Request) -> Resolution:
        if is_builtin(specifier):
            return Builtin(specifier)
        if specifier.startswith("@notation/"):
            return Sdk(specifier)
        if is_relative(specifier):
            found = _choose(self._relative(specifier, request), request)
            return found or self._missing_file(specifier, join(request.folder, specifier))
        config = self._alias_config(specifier, request)
        aliased, alias = config.aliased(specifier), self._alias(config, specifier, request)
        if isinstance(alias, LocalFile) or (alias and request.wants_types):
            return alias
        resolve = self._subpath_import if specifier.startswith("#") else self._package
        result = resolve(specifier, request)
        if isinstance(result, Unresolved) and aliased:
            if alias or not is_package_name(split_package(specifier)[0]):
                return alias or self._missing_file(specifier, aliased[0])
            tried = f"{config.path} maps it to {aliased[0]}, which does not exist."
            return Unresolved(f"{result.message} {tried}", result.help)
        return result

    def _relative(self, specifier: str, request: _Request) -> Iterator[str]:
        path, sources = join(request.folder, specifier), self._sources(request)
        names_folder = specifier.rpartition("/")[2] in ("", ".", "..")
        find = sources.folder if names_folder else sources.file_or_folder
        yield from find(path)
        roots = self._config_with("rootDirs", request.folder).places("rootDirs")
        inside = [rest for root in roots if not is_outside(rest := relative(path, root))]
        if not inside:
            return
        for root in roots:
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
                found = _choose(self._local_packages(request).target(scope, target), request)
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
                f"{self._config_in(request.folder).path or 'a tsconfig.json'}.",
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
        candidates = self._local_packages(request).entry(found, subpath, self._conditions(request))
        exported = [key for key in table(found.data.get("exports")) if key.startswith(".")]
        return _choose(candidates, request) or Unresolved(
            f'The package in {found.folder or "the root"} has no source file for "{specifier}".',
            f'Point "{subpath}" in "exports" of {found.path} at a source file.'
            + (' "types" does not count.' if b'"types"' in found.content else "")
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
        """To learn only where a library's output goes is not worth an install."""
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
        """The app's, in libraries too: as under Node, one set holds for the whole program."""
        conditions = {"node", "require" if request.require else "import", *self.custom_conditions()}
        return {"types", *conditions} if request.wants_types else conditions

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
        if request.wants == "text" or not is_declaration(path):
            return LocalFile(path)
        if request.wants_types:
            return TypesOnly(path)
        declaration = declaration or TypesOnly(path)
    return declaration
