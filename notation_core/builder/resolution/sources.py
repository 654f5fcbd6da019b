"""The files that a path can name, in the order that tsc tries them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from notation_core.builder.resolution.config import strings
from notation_core.builder.resolution.manifest import manifest_in
from notation_core.builder.resolution.tree import Tree, join

_PLAIN = (".ts", ".tsx", ".d.ts", ".js", ".jsx")
_JSX = (".tsx", ".ts", ".d.ts", ".jsx", ".js")
_MODULE = (".mts", ".d.mts", ".mjs")
_COMMONJS = (".cts", ".d.cts", ".cjs")
_STANDS_FOR = {
    **dict.fromkeys(_MODULE, _MODULE),
    **dict.fromkeys(_COMMONJS, _COMMONJS),
    **dict.fromkeys((".ts", ".d.ts", ".js"), _PLAIN),
    **dict.fromkeys((".tsx", ".jsx"), _JSX),
}
_EXTENSION = re.compile(r"(\.d\.[cm]?ts|\.[^./]+)$")
_DECLARATION = re.compile(r"\.d\.([cm]?ts|[^./]+\.ts)$")

CODE_FIELDS = ("main", "module")
TYPE_FIELDS = ("typings", "types", *CODE_FIELDS)


def is_declaration(path: str) -> bool:
    return bool(_DECLARATION.search(path))


def split_extension(path: str) -> tuple[str, str]:
    found = _EXTENSION.search(path)
    return (path[: found.start()], found[0]) if found else (path, "")


class Sources:
    """Each method yields only files that exist, and looks no further than its caller reads."""

    def __init__(
        self, tree: Tree, module_suffixes: Sequence[str] = (), entry_fields: Sequence[str] = ()
    ) -> None:
        self.entry_fields = entry_fields
        self._tree = tree
        self._suffixes = module_suffixes or [""]

    def with_extension(self, path: str) -> Iterator[str]:
        """`a.js` may be `a.ts`, but `a` is nothing. Targets of `exports` work this way."""
        stem, extension = split_extension(path)
        if extension:
            yield from self._existing(
                stem, _STANDS_FOR.get(extension, (f".d{extension}.ts", extension))
            )

    def file(self, path: str) -> Iterator[str]:
        if split_extension(path)[1] in (*_STANDS_FOR, ".json"):
            yield from self.with_extension(path)
        yield from self._existing(path, _PLAIN)
        yield from self.with_extension(path)

    def index(self, folder: str) -> Iterator[str]:
        return self._existing(join(folder, "index"), _PLAIN)

    def folder(self, folder: str) -> Iterator[str]:
        if manifest := manifest_in(self._tree, folder):
            for entry in strings([manifest.data.get(name) for name in self.entry_fields]):
                yield from self.file(join(folder, entry))
                yield from self.index(join(folder, entry))
        yield from self.index(folder)

    def file_or_folder(self, path: str) -> Iterator[str]:
        if path:
            yield from self.file(path)
        parent, name = posixpath.split(path)
        if not path or self._tree.entries(parent).get(name):
            yield from self.folder(path)

    def _existing(self, stem: str, extensions: Sequence[str]) -> Iterator[str]:
        paths = (stem + suffix + extension for extension in extensions for suffix in self._suffixes)
        return filter(self._tree.is_file, paths)


class ExactFiles(Sources):
    """For a file that is imported as text, where `a.js` never means `a.ts`."""

    def with_extension(self, path: str) -> Iterator[str]:
        return self._existing(path, [""])

    def file_or_folder(self, path: str) -> Iterator[str]:
        return self.with_extension(path)
