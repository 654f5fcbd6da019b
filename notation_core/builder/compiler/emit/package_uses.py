"""What the live code of a module takes from packages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from notation_core.builder.compiler.emit.printer import Taken
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.parts import Outline
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.packages.uses import PackageImport, Use
from notation_core.builder.resolution import Package
from notation_core.shared.diagnostics import Site

# As the printer writes them.
_FOLLOWED = re.compile(rb'\b(?:(?:from|import) "[^"]*"|(?:import|require)\("[^"]*"\))')
_COMPUTES = re.compile(rb"\b(?:import|require)\(|\b(?:require|meta)\.resolve\b|Require\b")
_NAME_IN_STRING = re.compile(rb"""["'`]((?:@[\w.-]+/)?[\w.-]+)(?=["'`/])""")


def package_import(
    outline: Outline, marks: Marks, request: Request, taken: Taken, site: Site
) -> PackageImport:
    package = outline.source.edges[request]
    assert isinstance(package, Package)
    if request.form == "require":
        return PackageImport(Use(package, is_require=True), site)
    listed = tuple(sorted({name for name in taken.names if name is not None}))
    members = _members_read(outline, marks, request) if None in taken.names else set()
    is_whole = taken.is_star or members is None
    names = tuple(sorted({*listed, *(members or ())}))
    return PackageImport(Use(package, False, names, is_whole, request.is_bare), site, listed)


def _members_read(outline: Outline, marks: Marks, request: Request) -> set[str] | None:
    """Of `import * as all`, if it is used only as in `all.name`."""
    source = outline.source
    module, interface = source.module, source.module.interface
    namespaces = [each for each in request.bindings if interface.imports[each].name is None]
    if not namespaces or namespaces[0].name in source.jsx.factories:
        return None
    if any(export.value is namespaces[0] for export in interface.exports.values()):
        return None
    names = set()
    for reference in namespaces[0].references:
        if next(outline.around(reference.start, reference.end)) in marks.live:
            chain = module.chain(reference)
            if not chain.names:
                return None
            names.add(chain.names[0])
    return names


def jsx_imports(source: Source, site: Site) -> Iterator[PackageImport]:
    """What esbuild's own translation of JSX imports."""
    runtime = source.jsx.runtime
    if not isinstance(runtime, Package):
        return
    yield PackageImport(Use(runtime, names=("Fragment", "jsx", "jsxs")), site)
    # It has no other way to keep the order of a `key` that follows a spread.
    if re.search(rb"\{\s*\.\.\.[\s\S]*\skey\b", source.module.syntax.text):
        main = Package(runtime.name, runtime.specifier.removesuffix("/jsx-runtime"), runtime.owner)
        yield PackageImport(Use(main, names=("createElement",)), site)


def names_in_strings(texts: Iterable[bytes]) -> tuple[set[str], bool]:
    """The strings that may name packages, and whether the code may load a module by such a name."""
    code = _FOLLOWED.sub(b"", b"\n".join(texts))
    return {name.decode() for name in _NAME_IN_STRING.findall(code)}, bool(_COMPUTES.search(code))
