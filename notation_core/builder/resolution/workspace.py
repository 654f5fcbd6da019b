"""Finds the source behind a package that lives in the repository."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from notation_core.builder.resolution.config import strings
from notation_core.builder.resolution.manifest import Manifest
from notation_core.builder.resolution.sources import Sources, is_declaration, split_extension
from notation_core.builder.resolution.tree import Tree, is_outside, join, relative
from notation_core.builder.resolution.tsconfig import FindBase, load_tsconfig

_USUAL_OUTPUTS = ("dist", "build", "lib", "out")


@dataclass(frozen=True)
class LocalPackages:
    tree: Tree
    sources: Sources
    find_base: FindBase

    def entry(self, package: Manifest, subpath: str, conditions: Collection[str]) -> Iterator[str]:
        if package.data.get("exports") is not None:
            for target in package.exported(subpath, conditions):
                yield from self.target(package, target)
            return
        entries = [subpath]
        if subpath == ".":
            named = [package.data.get(name) for name in self.sources.entry_fields]
            entries = [*strings(named), "index"]
        for entry in entries:
            path = join(package.folder, entry)
            yield from self._source_of_output(package, path)
            yield from self.sources.file_or_folder(path)

    def target(self, package: Manifest, target: str) -> Iterator[str]:
        """The files that a target of `exports` or `imports` can mean."""
        path = join(package.folder, target)
        yield from self._source_of_output(package, path)
        yield from self.sources.with_extension(path)

    def _source_of_output(self, package: Manifest, path: str) -> Iterator[str]:
        """Source comes before build output, which may be stale, or absent from a fresh clone."""
        stem, extension = split_extension(path)
        if extension in (".ts", ".tsx", ".mts", ".cts"):
            return
        tsconfig = join(package.folder, "tsconfig.json")
        outputs, roots = [], []
        if self.tree.is_file(tsconfig):
            config = load_tsconfig(self.tree, tsconfig, self.find_base)
            outputs = config.places("outDir") + config.places("declarationDir")
            roots = config.places("rootDir") or [join(package.folder, "src"), package.folder]
        # Bundlers such as tsup have their own settings, which nearly always say src to dist.
        if not any(self.sources.file_or_folder(path)):
            outputs += [join(package.folder, name) for name in _USUAL_OUTPUTS]
            roots += [join(package.folder, "src"), package.folder]
        for output in outputs:
            if is_outside(relative(path, output)):
                continue
            for root in roots:
                yield from self.sources.with_extension(join(root, relative(path, output)))
                found = self.sources.file_or_folder(join(root, relative(stem, output)))
                yield from (source for source in found if not is_declaration(source))
