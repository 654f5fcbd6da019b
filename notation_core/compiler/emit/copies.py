"""Writes modules as evaluation loads them.

Each module is compiled to a file of its own, so that Node loads them in its usual order. What
esbuild must bundle, such as a package, gets a small file of its own too: its gate.
"""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote as quote_url

from notation_core.compiler.emit.printer import (
    Additions,
    Printed,
    Printer,
    Route,
    Taken,
    quote,
    specifier_of,
)
from notation_core.compiler.esbuild import EXTERNAL_SUFFIX, SDK_FOLDER
from notation_core.compiler.link.marking import Marks
from notation_core.compiler.link.parts import Outline
from notation_core.compiler.link.program import reach
from notation_core.compiler.link.source import Source
from notation_core.compiler.link.uses import Replacement, Use
from notation_core.compiler.parse.imports import Request
from notation_core.compiler.provider import sdk_file
from notation_core.resolution import Builtin, LocalFile, Package, Sdk, TypesOnly

# The harness's object of this name is told what the copies are doing.
PLAN = "$notationPlan"
STAND_IN = ".stand-in"
_NAMESPACE = "*"


@dataclass
class Copies:
    """Files for esbuild, by name."""

    printed: dict[str, Printed] = field(default_factory=dict)
    entries: set[str] = field(default_factory=set)
    packages: set[Package] = field(default_factory=set)
    # A gate of each package, by the package's name.
    gates: dict[str, str] = field(default_factory=dict)

    def include(self, other: Copies) -> None:
        self.printed.update(other.printed)
        self.entries |= other.entries
        self.packages |= other.packages
        self.gates.update(other.gates)


def stem_of(path: str, variant: str = "") -> str:
    """A copy's name before its extension. esbuild would split a name at `=`."""
    return path.replace("=", "%3D") + (f".{variant}" if variant else "")


def digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:12]


def relative(importer: str, path: str) -> str:
    return "./" + posixpath.relpath(f"/{path}", f"/{posixpath.dirname(importer)}")


def bundled_modules(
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
    """Where one set of copies finds its local modules."""

    sources: Mapping[str, Source]
    # The stem of each module that is there to be imported, and those that must be for effects.
    stems: dict[str, str]
    with_effects: Container[str]
    bundled: Container[str]
    # Imports of packages that run only because they may matter.
    trials: Container[Request] = ()
    copies: Copies = field(default_factory=Copies)

    def print(self, outline: Outline, marks: Marks, additions: Additions | None = None) -> Printed:
        source = outline.source
        if isinstance(source.jsx.runtime, Package) and source.jsx in marks.needed:
            self.copies.packages.add(source.jsx.runtime)
        return Printer(outline, marks, _Linker(self, source), rewrites_infra=False).run(additions)

    def add(self, source: Source, printed: Printed, is_entry: bool) -> None:
        name = self.stems[source.path] + source.extension
        self.copies.printed[name] = printed
        if is_entry:
            self.copies.entries.add(name)


@dataclass
class _Linker:
    copier: Copier
    source: Source
    stub: str = f"throw {PLAN}.unforeseen();"

    def route(self, request: Request, taken: Taken) -> Route | None:
        target = self.source.edges[request]
        if isinstance(target, LocalFile):
            return self._to_local(request, target.path, taken)
        if isinstance(target, (Builtin, Sdk, TypesOnly)) and not taken.has_names:
            return None
        if isinstance(target, Builtin):
            return Route(target.specifier)
        if isinstance(target, Sdk):
            return self._to_sdk(request, target)
        if not taken.has_names and not taken.is_kept:
            return None
        if isinstance(target, Package):
            self.copier.copies.packages.add(target)
        return self._through_gate(request, specifier_of(request, target), taken)

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str | None:
        return None

    def _external(self, stem: str) -> str:
        return quote_url(relative(stem_of(self.source.path), stem)) + EXTERNAL_SUFFIX

    def _to_sdk(self, request: Request, target: Sdk) -> Route:
        if request.form == "require":
            return Route(target.specifier)
        file = f"{SDK_FOLDER}/{sdk_file(target.specifier)}"
        self.copier.copies.entries.add(file)
        return Route(self._external(file.removesuffix(".ts")))

    def _to_local(self, request: Request, path: str, taken: Taken) -> Route | None:
        copier = self.copier
        if request.attribute == "runtime":
            return Route(self._external(stem_of(path) + STAND_IN))
        if not taken.has_names and path not in copier.with_effects:
            return None
        stem = copier.stems.get(path, stem_of(path))
        if path not in copier.bundled:
            return Route(self._external(stem))
        file = relative(stem_of(self.source.path), stem + copier.sources[path].extension)
        return self._through_gate(request, file, taken)

    def _through_gate(self, request: Request, specifier: str, taken: Taken) -> Route:
        """esbuild would run bundled code after every other import, or before them all."""
        if not request.is_static or taken.is_star or self.source.path in self.copier.bundled:
            return Route(specifier)
        names = sorted({name for name in taken.names if name is not None})
        lines = [f"import {quote(specifier)};"]
        if names:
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
        text = "\n".join(lines).encode()
        # The kind of module decides what the default export of CommonJS is.
        extension = ".mts" if self.source.extension.startswith(".m") else ".ts"
        name = f".notation-gate-{digest(text + extension.encode())}"
        stem = posixpath.join(posixpath.dirname(stem_of(self.source.path)), name)
        copies = self.copier.copies
        printed = Printed(self.source.module, text, [(0, request.node.start, False)])
        copies.printed.setdefault(stem + extension, printed)
        copies.entries.add(stem + extension)
        if isinstance(target := self.source.edges[request], Package):
            copies.gates[target.name] = stem + extension
        return self._external(stem)
