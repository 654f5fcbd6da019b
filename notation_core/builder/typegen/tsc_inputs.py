"""Finds what tsc will read when it checks some files, so that a sandbox can hold just that."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping

from notation_core.builder.resolution import LocalFile, Package, Resolver, TypesOnly
from notation_core.builder.resolution.config import strings
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.manifest import manifests_above
from notation_core.builder.resolution.sources import is_declaration
from notation_core.builder.resolution.specifiers import is_relative
from notation_core.builder.resolution.tree import Tree, is_installed, join
from notation_core.builder.typegen.declarations import specifier_from
from notation_core.builder.typegen.mentions import mentions, respelled

# An alias that leads here sends tsc on to look for a package.
_NOWHERE = ".notation/nowhere"
_TYPESCRIPT_EXTENSION = re.compile(r"(?:\.d)?\.([cm]?)tsx?$")


class TscInputs:
    """`explore` may raise `NotLoaded`, and goes on from where it stopped when called again."""

    def __init__(self, files: Files, app_dir: str, roots: Iterable[str]) -> None:
        self.resolver = Resolver(files, app_dir)
        self.roots = sorted(roots)
        self.sources: set[str] = set()
        self.packages: set[Package] = set()
        self._tree = Tree(files)
        self._app_dir = app_dir
        self._pending = list(self.roots)
        self.imports: dict[str, list[str]] = {}
        # For each specifier that tsc cannot be left to resolve, the file that each importer means.
        self._meanings: dict[str, dict[str, str]] = {}

    @property
    def paths(self) -> set[str]:
        """The sources, and the configuration that tsc reads with them."""
        read = self.sources | self._tree.consulted | self.resolver.consulted
        return {path for path in read if not is_installed(path)}

    @property
    def aliases(self) -> dict[str, str]:
        """The file in the repository that each bare specifier names, if there is just one."""
        aliases = {}
        for specifier, meanings in self._meanings.items():
            files = set(meanings.values())
            is_plain = files == {_NOWHERE} and not any(map(self.is_in_library, meanings))
            if not is_relative(specifier) and not is_plain:
                aliases[specifier] = min(files) if len(files) == 1 else _NOWHERE
        return aliases

    def respelled(self, replaced: Mapping[str, bytes]) -> dict[str, bytes]:
        """`replaced`, and the sources that need a path in place of a specifier.

        tsc has one set of aliases, but each library may have its own.
        """
        aliases = self.aliases
        spellings: dict[str, dict[str, str]] = {}
        for specifier, meanings in self._meanings.items():
            for importer, file in meanings.items():
                if importer in self.sources and file not in (_NOWHERE, aliases.get(specifier)):
                    path = specifier_from(posixpath.dirname(importer), file)
                    spelling = _TYPESCRIPT_EXTENSION.sub(r".\1js", path)
                    spellings.setdefault(importer, {})[specifier] = spelling
        files = dict(replaced)
        for path, own in spellings.items():
            files[path] = respelled(files.get(path) or self._tree.read(path), own)
        return files

    def is_in_library(self, path: str) -> bool:
        """Whether a tsconfig other than the app's governs it."""
        return self.resolver.config_of(path).path != self.resolver.tsconfig()

    @property
    def has_commonjs_roots(self) -> bool:
        """Whether Node would take a root for CommonJS because of its package.json."""
        for path in self.roots:
            if path.endswith((".ts", ".tsx")) and not is_declaration(path):
                manifest = next(manifests_above(self._tree, posixpath.dirname(path)), None)
                if manifest is None or manifest.data.get("type") != "module":
                    return True
        return False

    @property
    def declared_types(self) -> list[str]:
        manifests = manifests_above(self._tree, self._app_dir)
        return [name for each in manifests for name in each.declared if name.startswith("@types/")]

    def explore(self) -> None:
        self._add_configured_types()
        while self._pending:
            path = self._pending[-1]
            found = []
            if path not in self.sources:
                found = self.imports[path] = self._visit(path)
            self._pending[-1:] = found
            self.sources.add(path)
        self.packages.update(self.resolver.installed_bases())

    def _add_configured_types(self) -> None:
        config = self.resolver.tsconfig() or join(self._app_dir, "tsconfig.json")
        # Other packages' declarations may import any of those that are declared.
        names = [*strings(self.resolver.compiler_options().get("types")), *self.declared_types]
        for name in names:
            importer = config if is_relative(name) else join(self._app_dir, "package.json")
            found = self._follow(importer, name)
            self._pending[:0] = [p for p in found if p not in (*self.sources, *self._pending)]

    def _visit(self, path: str) -> list[str]:
        if path.endswith(".json"):
            self._tree.read(path)
            return []
        folder = posixpath.dirname(path)
        # The nearest package.json says whether a file is CommonJS.
        next(manifests_above(self._tree, folder), None)
        specifiers, references = mentions(self._tree.read(path))
        options = self.resolver.config_of(path)
        if path.endswith("x"):
            specifiers += (f"{options.get('jsxImportSource') or 'react'}/jsx-runtime",)
        if options.get("importHelpers"):
            specifiers += ("tslib",)
        found = [target for name in specifiers for target in self._follow(path, name)]
        return found + list(filter(self._tree.is_file, (join(folder, name) for name in references)))

    def _follow(self, importer: str, specifier: str) -> list[str]:
        found = self.resolver.resolve_types(importer, specifier)
        if isinstance(found, Package):
            types = self.resolver.types_of(importer, found.name)
            self.packages.update(filter(None, (found, types)))
        file = found.path if isinstance(found, (LocalFile, TypesOnly)) else ""
        if not is_relative(specifier) or self._has_own_lookup(importer):
            self._meanings.setdefault(specifier, {})[importer] = file or _NOWHERE
        return [file] if file else []

    def _has_own_lookup(self, path: str) -> bool:
        config = self.resolver.config_of(path)
        steers = config.get("rootDirs") or config.get("moduleSuffixes")
        return bool(steers) and self.is_in_library(path)
