"""Finds what tsc will read when it checks some files, so that a sandbox can hold just that."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from notation_core.resolution import LocalFile, Package, Resolver, TypesOnly
from notation_core.resolution.config import decode, strings
from notation_core.resolution.files import Files
from notation_core.resolution.manifest import manifests_above
from notation_core.resolution.sources import is_declaration
from notation_core.resolution.specifiers import is_relative
from notation_core.resolution.tree import Tree, is_installed, join

# tsc also follows imports in types, in JSDoc and in files that do not parse, all of which the
# compiler's analysis leaves out. Finding too much here only puts a spare file in the sandbox.
_GAP = r"(?:\s|/\*(?:[^*]|\*(?!/)){0,500}\*/|//[^\n]{0,500}\n){0,200}"
_SPECIFIER = re.compile(
    rf"""\b(?:(?:from|import|module){_GAP}|(?:import|require)\s*\({_GAP}|reference\s+types\s*=\s*)
    (?=(["'`])([^\n]{{1,1000}}?)\1)""",
    re.VERBOSE,
)
_REFERENCE_PATH = re.compile(r"""<reference\s+path\s*=\s*["']([^"'\n]+)["']""")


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
        self._bare: dict[str, set[str]] = {}

    @property
    def paths(self) -> set[str]:
        """The sources, and the configuration that tsc reads with them."""
        read = self.sources | self._tree.consulted | self.resolver.consulted
        return {path for path in read if not is_installed(path)}

    @property
    def aliases(self) -> dict[str, str]:
        """The file in the repository that each bare specifier names, where there is just one."""
        return {name: min(found) for name, found in self._bare.items() if len(found) == 1}

    @property
    def has_commonjs_roots(self) -> bool:
        """Whether Node would take a root for CommonJS because of its package.json."""
        for path in self.roots:
            if path.endswith((".ts", ".tsx")) and not is_declaration(path):
                manifest = next(manifests_above(self._tree, posixpath.dirname(path)), None)
                if manifest is None or manifest.data.get("type") != "module":
                    return True
        return False

    def explore(self) -> None:
        self._add_configured_types()
        while self._pending:
            path = self._pending[-1]
            found = [] if path in self.sources else self._visit(path)
            self._pending[-1:] = found
            self.sources.add(path)

    def _add_configured_types(self) -> None:
        config = self.resolver.tsconfig() or join(self._app_dir, "tsconfig.json")
        self.packages.update(self.resolver.installed_bases())
        names = strings(self.resolver.compiler_options().get("types"))
        # Other packages' declarations may import any of these.
        for manifest in manifests_above(self._tree, self._app_dir):
            names += [name for name in manifest.declared if name.startswith("@types/")]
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
        specifiers, references = _mentions(self._tree.read(path))
        options = self.resolver.compiler_options()
        if path.endswith("x"):
            specifiers += (f"{options.get('jsxImportSource', 'react')}/jsx-runtime",)
        if options.get("importHelpers"):
            specifiers += ("tslib",)
        found = [target for name in specifiers for target in self._follow(path, name)]
        return found + list(filter(self._tree.is_file, (join(folder, name) for name in references)))

    def _follow(self, importer: str, specifier: str) -> list[str]:
        found = self.resolver.resolve_types(importer, specifier)
        if isinstance(found, Package):
            types = self.resolver.types_of(importer, found.name)
            self.packages.update(filter(None, (found, types)))
        if not isinstance(found, (LocalFile, TypesOnly)):
            return []
        if not is_relative(specifier):
            self._bare.setdefault(specifier, set()).add(found.path)
        return [found.path]


@lru_cache(maxsize=4096)
def _mentions(content: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    text = decode(content)
    specifiers = {specifier for _, specifier in _SPECIFIER.findall(text)}
    return tuple(sorted(specifiers)), tuple(_REFERENCE_PATH.findall(text))
