"""All of an app's modules, and which side of the boundary each is on."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.module import JAVASCRIPT, TYPESCRIPT
from notation_core.builder.resolution.sources import is_declaration
from notation_core.builder.resolution.tree import relative


@dataclass(frozen=True)
class Layout:
    """The files that an app's globs match, sorted, as paths from the repository's root."""

    folder: str
    infra: tuple[str, ...]
    runtime: tuple[str, ...]
    tests: tuple[str, ...]
    # Packages, or patterns of them, that bundles leave for Lambda to supply.
    externals: tuple[str, ...] = ()
    # The names in the app's `env`.
    variables: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        folder: str,
        infra: Iterable[str],
        runtime: Iterable[str],
        tests: Iterable[str],
        externals: Iterable[str] = (),
        variables: Iterable[str] = (),
    ) -> Layout:
        test_files = set(filter(is_code, tests))
        infra_files, runtime_files = (
            tuple(sorted(set(filter(is_code, paths)) - test_files)) for paths in (infra, runtime)
        )
        names = tuple(sorted({each.partition("=")[0] for each in variables}))
        tests = tuple(sorted(test_files))
        return cls(folder, infra_files, runtime_files, tests, tuple(externals), names)


def output_key(infra_module: str, app_dir: str) -> str:
    return relative(posixpath.splitext(infra_module)[0], app_dir)


def is_code(path: str) -> bool:
    is_installed = "node_modules" in path.split("/")
    return path.endswith((*TYPESCRIPT, *JAVASCRIPT)) and not (is_declaration(path) or is_installed)


def is_external(specifier: str, externals: Iterable[str]) -> bool:
    """As esbuild matches them: a package's name covers its subpaths, and `*` anything."""
    return any(fnmatchcase(specifier, form) for name in externals for form in (name, f"{name}/*"))


def reach(roots: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> list[str]:
    """Everything reachable from `roots`, each after what it leads to, as modules are evaluated."""
    order, seen = [], set()
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
    while stack:
        path, remaining = stack[-1]
        following = next((each for each in remaining if each not in seen), None)
        if following is not None:
            seen.add(following)
            stack.append((following, iter(neighbours(following))))
        else:
            stack.pop()
            if path is not None:
                order.append(path)
    return order


@dataclass(eq=False)
class Program:
    layout: Layout
    sources: Mapping[str, Source]
    # Other apps' infra modules, each with its app's address. Their sources are facades.
    owners: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def runtime_globs(self) -> frozenset[str]:
        return frozenset(self.layout.runtime)

    @cached_property
    def infra(self) -> frozenset[str]:
        """A file under both globs is infra, unless its own imports say that it is not."""
        own = (
            path
            for path in self.layout.infra
            if path not in self.runtime_globs or not self._imports_infra(path)
        )
        return frozenset([*own, *self.owners])

    @cached_property
    def crossing(self) -> frozenset[str]:
        """The modules that have a `type: "infra"` import, or reach one."""
        others = [path for path in self.sources if path not in self.infra]
        return self.with_importers(filter(self._imports_infra, others), among=others)

    @cached_property
    def runtime(self) -> frozenset[str]:
        return self.crossing & self.runtime_globs

    @cached_property
    def infra_side(self) -> list[str]:
        """Infra modules and the shared code that they import."""

        def imports(path: str) -> list[str]:
            return [to for _, to in self.sources[path].plain_edges if to not in self.runtime]

        return reach(sorted(self.infra), imports)

    @cached_property
    def wired(self) -> list[str]:
        """The targets of infra's `type: "runtime"` imports."""
        edges = (edge for path in self.infra_side for edge in self.sources[path].local_edges)
        targets = {target for request, target in edges if request.attribute == "runtime"}
        return sorted(targets - self.infra)

    @cached_property
    def declared(self) -> list[str]:
        """The modules whose `lambda()` calls count, in the order of evaluation."""
        order = reach(self.wired, lambda path: self.runtime_imports(path, static_only=True))
        return [path for path in order if path in self.crossing]

    @cached_property
    def runtime_side(self) -> list[str]:
        """Every module that a bundle might hold."""
        return reach(self.wired, self.runtime_imports)

    def runtime_imports(self, path: str, static_only: bool = False) -> list[str]:
        return [
            target
            for request, target in self.sources[path].plain_edges
            if target not in self.infra and (request.is_static or not static_only)
        ]

    def with_importers(self, paths: Iterable[str], among: Iterable[str]) -> frozenset[str]:
        """`paths`, and the modules of `among` that reach one by imports with no attribute."""
        importers: dict[str, list[str]] = {}
        for path in among:
            for _, target in self.sources[path].plain_edges:
                importers.setdefault(target, []).append(path)
        return frozenset(reach(paths, lambda path: importers.get(path, ())))

    def key_of(self, infra_module: str) -> str:
        """What comes before the `#` in the keys of its outputs."""
        return output_key(infra_module, self.layout.folder)

    def _imports_infra(self, path: str) -> bool:
        return any(request.attribute == "infra" for request in self.sources[path].edges)
