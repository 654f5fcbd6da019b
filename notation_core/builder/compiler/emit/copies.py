"""Writes modules as evaluation loads them.

Each module is compiled to a file of its own, so that Node loads them in its usual order. What
esbuild must bundle, such as a package, gets a small file of its own too: its gate.
"""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote as quote_url

from notation_core.builder.compiler.emit.decisions import checked_decisions
from notation_core.builder.compiler.emit.package_uses import jsx_imports, package_import
from notation_core.builder.compiler.emit.printer import (
    Additions,
    Printed,
    Printer,
    Route,
    Taken,
    quote,
    specifier_of,
)
from notation_core.builder.compiler.esbuild import CHUNKS, EXTERNAL_SUFFIX, SDK_FOLDER
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.parts import Outline
from notation_core.builder.compiler.link.program import reach
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.uses import Replacement, Use
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.provider import sdk_file
from notation_core.builder.packages.uses import PackageImport
from notation_core.builder.resolution import Builtin, LocalFile, Package, Sdk, TypesOnly
from notation_core.shared.diagnostics import Site

# The harness's object of this name is told what the copies are doing.
PLAN = "$notationPlan"
STAND_IN = ".stand-in"
_NAMESPACE = "*"


class Gate(NamedTuple):
    file: str
    # What it is compiled to.
    stem: str


@dataclass
class Copies:
    """Files for esbuild, by name."""

    printed: dict[str, Printed] = field(default_factory=dict)
    tsconfigs: dict[str, bytes] = field(default_factory=dict)
    # As esbuild's command line takes them.
    entries: set[str] = field(default_factory=set)
    # Each has a gate's file as its site, since a position would change with every edit.
    imports: set[PackageImport] = field(default_factory=set)

    def include(self, other: Copies) -> None:
        self.printed.update(other.printed)
        self.tsconfigs.update(other.tsconfigs)
        self.entries |= other.entries
        self.imports |= other.imports


def stem_of(path: str, variant: str = "") -> str:
    """A copy's name before its extension. esbuild would split a name at `=`."""
    return path.replace("=", "%3D") + (f".{variant}" if variant else "")


def digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:12]


def import_path(importer: str, path: str) -> str:
    return _from_folder(posixpath.dirname(importer), path)


@lru_cache(maxsize=8192)
def _from_folder(folder: str, path: str) -> str:
    return "./" + posixpath.relpath(f"/{path}", f"/{folder}")


def required_modules(
    sources: Mapping[str, Source], is_needed: Callable[[Request], bool]
) -> set[str]:
    """What Node cannot load as an ES module: CommonJS, JSON, and whatever those require."""
    roots = [path for path, source in sources.items() if source.module.is_opaque]
    for source in sources.values():
        roots += [
            to for each, to in source.local_edges if each.form == "require" and is_needed(each)
        ]

    def imports(path: str) -> Iterable[str]:
        return [to for _, to in sources[path].plain_edges if to in sources]

    return set(reach((path for path in roots if path in sources), imports))


@dataclass
class Copier:
    """Writes one set of copies: those of infra, or those of one unit."""

    origins: Origins
    # The stem of each module that is there to be imported, and those that must be for effects.
    stems: dict[str, str]
    with_effects: Container[str]
    required: Container[str]
    # Imports of packages that run only because they may matter.
    trials: Container[Request] = ()
    copies: Copies = field(default_factory=Copies)

    def is_bundled(self, path: str) -> bool:
        """Node cannot load a name that only esbuild finds, as it does behind `export *`."""
        if path in self.origins.infra:
            return self.origins.infra[path].has_unlisted
        return path in self.required or bool(self.origins.unlisted(path))

    def file_of(self, path: str) -> str:
        module = self.origins.infra.get(path) or self.origins.sources[path]
        return self.stems.get(path, stem_of(path)) + module.extension

    def print(self, outline: Outline, marks: Marks, additions: Additions) -> Printed:
        source = outline.source
        if isinstance(source.jsx.runtime, Package) and source.jsx in marks.needed:
            site = self.site_of(source, source.module.names.jsx[0].start, source.jsx.runtime)
            self.copies.imports.update(jsx_imports(source, site))
        if self.is_bundled(source.path):
            additions.edits += _own_places(source)
        additions.edits += checked_decisions(source.module, PLAN)
        linker = _Linker(self, outline, marks)
        return Printer(outline, marks, linker, rewrites_infra=False).run(additions)

    def site_of(
        self, importer: Source, offset: int, package: Package, form: str = "import"
    ) -> Site:
        """A gate that nothing imports. As a second importer, it sends the package to a chunk."""
        name = quote(package.specifier)
        statement = f"require({name});" if form == "require" else f"import {name};"
        lines = [statement, f"// {digest(importer.path.encode())}"]
        return Site(self.gate(importer, offset, lines).file)

    def add(self, source: Source, printed: Printed, is_entry: bool) -> None:
        name = self.file_of(source.path)
        self.copies.printed[name] = printed
        self.copies.tsconfigs.update(source.tsconfig_in(posixpath.dirname(name)))
        if is_entry:
            self.copies.entries.add(f"./{name}")
        if is_entry and self.is_bundled(source.path):
            # With a second importer, its code goes to a chunk, where its own imports expect it.
            self.gate(source, 0, [f"export * from {quote(import_path(name, name))};"])

    def gate(self, importer: Source, offset: int, lines: list[str]) -> Gate:
        """It is written beside its importer, to find the same packages, and compiled to a chunk."""
        text, folder = "\n".join(lines).encode(), posixpath.dirname(stem_of(importer.path))
        # The kind of module decides what the default export of CommonJS is.
        extension = ".mts" if importer.extension.startswith(".m") else ".ts"
        name = f"gate-{digest(text + f'{folder}{extension}'.encode())}"
        gate = Gate(posixpath.join(folder, f".notation-{name}{extension}"), f"{CHUNKS}/{name}")
        self.copies.printed.setdefault(
            gate.file, Printed(importer.module, text, [(0, offset, False)])
        )
        self.copies.entries.add(f"{gate.stem}=./{gate.file}")
        return gate


def _own_places(source: Source) -> Iterator[Edit]:
    """Bundled code runs from another folder, and must still find the files beside it."""
    places = {"__dirname": posixpath.dirname(source.path), "__filename": source.path}
    for name in source.module.names.globals:
        place = places.get(source.module.syntax.of(name))
        if place is not None and name.kind == "identifier":
            yield Edit(name.start, name.end, f"{PLAN}.place({quote(place)})".encode())


@dataclass
class _Linker:
    copier: Copier
    outline: Outline
    marks: Marks
    stub: str = f"throw {PLAN}.unforeseen();"

    @property
    def source(self) -> Source:
        return self.outline.source

    def route(self, request: Request, taken: Taken) -> Route | None:
        target = self.source.edges[request]
        if isinstance(target, LocalFile):
            return self._to_local(request, target.path, taken)
        if isinstance(target, (Builtin, Sdk, TypesOnly)) and not taken.has_names:
            return None
        if isinstance(target, Builtin):
            return Route(target.specifier)
        if isinstance(target, Sdk):
            return self._to_sdk(request, target, taken)
        if not taken.has_names and not taken.is_kept:
            return None
        if isinstance(target, Package):
            site = self.copier.site_of(self.source, request.node.start, target, request.form)
            found = package_import(self.outline, self.marks, request, taken, site)
            self.copier.copies.imports.add(found)
        return self._through_gate(request, specifier_of(request, target), taken)

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str | None:
        return None

    def _external(self, stem: str) -> str:
        is_bundled = self.copier.is_bundled(self.source.path)
        place = f"{CHUNKS}/any" if is_bundled else stem_of(self.source.path)
        return quote_url(import_path(place, stem)) + EXTERNAL_SUFFIX

    def _to_sdk(self, request: Request, target: Sdk, taken: Taken) -> Route:
        if request.form == "require" or taken.is_star:
            return Route(target.specifier)
        file = f"{SDK_FOLDER}/{sdk_file(target.specifier)}"
        self.copier.copies.entries.add(f"./{file}")
        return Route(self._external(file.removesuffix(".ts")))

    def _to_local(self, request: Request, path: str, taken: Taken) -> Route | None:
        copier = self.copier
        if request.attribute == "runtime":
            return Route(self._external(stem_of(path) + STAND_IN))
        if path not in copier.origins.sources and path not in copier.origins.infra:
            return None  # Its attribute is wrong, which is reported at the import.
        if not taken.has_names and path not in copier.with_effects:
            return None
        if not copier.is_bundled(path):
            return Route(self._external(copier.stems.get(path, stem_of(path))))
        file = import_path(stem_of(self.source.path), copier.file_of(path))
        return self._through_gate(request, file, taken)

    def _through_gate(self, request: Request, specifier: str, taken: Taken) -> Route:
        """esbuild would run bundled code after every other import, or before them all."""
        if request.form == "require" or self.source.path in self.copier.required:
            return Route(specifier)
        lines = [f"import {quote(specifier)};"]
        if taken.is_star:
            return Route(specifier, None, self._gate(request, lines))
        if names := sorted({name for name in taken.names if name is not None}):
            lines.append(f"export {{ {', '.join(map(quote, names))} }} from {quote(specifier)};")
        if None in taken.names:
            lines.append(f"export * as {quote(_NAMESPACE)} from {quote(specifier)};")
        if request not in self.copier.trials or taken.has_names:
            return Route(self._gate(request, lines), _NAMESPACE)
        # Each module that has this import must begin a trial of its own.
        mark = f"// {digest(f'{self.source.path} {specifier}'.encode())}"
        begin = self._gate(request, [f"{PLAN}.beginTrial();", mark])
        return Route(self._gate(request, [*lines, f"{PLAN}.endTrial();", mark]), None, begin)

    def _gate(self, request: Request, lines: list[str]) -> str:
        return self._external(self.copier.gate(self.source, request.node.start, lines).stem)
