"""A module together with what each of its imports names."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from functools import cached_property

from notation_core.builder.compiler.class_options import TSCONFIG, ClassOptions
from notation_core.builder.compiler.parse.imports import Imported, Request
from notation_core.builder.compiler.parse.metadata_marks import Metadata
from notation_core.builder.compiler.parse.module import JAVASCRIPT, TYPESCRIPT, Module
from notation_core.builder.compiler.parse.sloppy import Sloppiness
from notation_core.builder.compiler.parse.text import is_text_module, text_module_of
from notation_core.builder.resolution import (
    LocalFile,
    Package,
    Resolution,
    Resolver,
    TypesOnly,
    Unresolved,
)
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.manifest import manifests_above
from notation_core.builder.resolution.tree import Tree
from notation_core.builder.resolution.tsconfig import TsConfig

BOUNDARIES = ("infra", "runtime")


@dataclass(frozen=True)
class Jsx:
    pragmas: tuple[str, ...] = ()
    # What classic JSX calls, and its fragment, such as React.createElement and React.Fragment.
    dotted_names: tuple[str, ...] = ()
    # What automatic JSX imports.
    runtime: Resolution | None = None

    @property
    def factories(self) -> list[str]:
        return [name.partition(".")[0] for name in self.dotted_names]


@dataclass(frozen=True)
class Source:
    module: Module
    # One for each of the module's requests. None for one that TypeScript would erase.
    targets: tuple[Resolution | None, ...]
    jsx: Jsx
    # Whether its package.json says "type": "module", which changes what a default import gives.
    is_node_module: bool
    # Configuration that steered resolution, and files imported only for their types.
    other_inputs: frozenset[str]
    # None if the module has nothing that they could change.
    class_options: ClassOptions | None = None

    @property
    def path(self) -> str:
        return self.module.path

    @cached_property
    def edges(self) -> dict[Request, Resolution]:
        pairs = zip(self.module.interface.requests, self.targets)
        return {request: target for request, target in pairs if target}

    @cached_property
    def local_edges(self) -> list[tuple[Request, str]]:
        return [(each, to.path) for each, to in self.edges.items() if isinstance(to, LocalFile)]

    @cached_property
    def plain_edges(self) -> list[tuple[Request, str]]:
        """The local imports that stay on one side of the boundary."""
        return [edge for edge in self.local_edges if edge[0].attribute not in BOUNDARIES]

    @property
    def packages(self) -> set[Package]:
        return {to for to in (*self.targets, self.jsx.runtime) if isinstance(to, Package)}

    @cached_property
    def sloppiness(self) -> Sloppiness:
        """Empty unless Node runs it as CommonJS. tsc's output is always strict."""
        statements = (each.kind for each in self.module.syntax.root.children)
        is_script = {"export_statement", "import_statement"}.isdisjoint(statements)
        is_plain = self.path.endswith((".js", ".jsx")) and not self.is_node_module
        if is_script and (is_plain or self.path.endswith(".cjs")):
            return self.module.sloppiness
        return Sloppiness()

    def tsconfig_in(self, folder: str) -> dict[str, bytes]:
        """What esbuild needs to read a copy of this module in that folder."""
        if self.class_options is None:
            return {}
        return {posixpath.join(folder, TSCONFIG): self.class_options.tsconfig()}

    @property
    def extension(self) -> str:
        """The one that makes esbuild read this module as Node would, wherever it is put."""
        own = self.module.extension
        is_plain_esm = own in (".ts", ".js") and not self.module.interface.is_commonjs
        return f".m{own[1:]}" if self.is_node_module and is_plain_esm else own


def governing_config(resolver: Resolver, path: str) -> TsConfig:
    """Data has none, so a tsconfig beside it is never read for its sake."""
    is_code = path.endswith((*TYPESCRIPT, *JAVASCRIPT)) and not is_text_module(path)
    return resolver.config_of(path) if is_code else TsConfig("")


def resolve_source(module: Module, files: Files, app_dir: str, metadata: Metadata) -> Source:
    resolver = Resolver(files, app_dir)
    options = governing_config(resolver, module.path)
    jsx = _jsx(module, resolver, options)
    erases = module.path.endswith(TYPESCRIPT) and not options.get("verbatimModuleSyntax")
    values = [export.value for export in module.interface.exports.values()]
    in_use = {*(value.request if isinstance(value, Imported) else value for value in values)}
    in_use.update(module.interface.stars)
    kept = {*jsx.factories, *metadata.imported_names}

    def counts(request: Request) -> bool:
        if not request.is_static or request.is_bare or request.attribute in BOUNDARIES:
            return True
        if not erases or request in in_use:
            return True
        return any(
            each.references or each in in_use or each.name in kept for each in request.bindings
        )

    targets: list[Resolution | None] = []
    for_types = set(module.syntax.type_specifiers)
    for request in module.interface.requests:
        if counts(request):
            targets.append(_target(resolver, module.path, request))
        else:
            targets.append(None)
            if request.attribute != "text":
                for_types.add(request.specifier)
    typed = [*targets, *(resolver.resolve_types(module.path, each) for each in for_types)]
    declarations = {each.path for each in typed if isinstance(each, TypesOnly)}
    declarations.update(each.path for each in typed[len(targets) :] if isinstance(each, LocalFile))
    tree = Tree(files)
    scope = next(manifests_above(tree, posixpath.dirname(module.path)), None)
    is_node_module = scope is not None and scope.data.get("type") == "module"
    inputs = frozenset({*resolver.consulted, *tree.consulted, *declarations, *metadata.inputs})
    class_options = ClassOptions.of(options) if module.has_typed_classes else None
    return Source(module, tuple(targets), jsx, is_node_module, inputs, class_options)


def _target(resolver: Resolver, importer: str, request: Request) -> Resolution:
    if request.attribute != "text":
        return resolver.resolve(importer, request.specifier, request.form == "require")
    found = resolver.resolve_text(importer, request.specifier)
    if isinstance(found, LocalFile):
        return LocalFile(text_module_of(found.path))
    if isinstance(found, Unresolved):
        return found
    return Unresolved(
        f'"{request.specifier}" is not a file of the repository, so it cannot be imported as text',
        "copy the file into the repository, or list its package in `unbundled` and read it with "
        "node:fs",
    )


def _jsx(module: Module, resolver: Resolver, options: TsConfig) -> Jsx:
    if not module.names.jsx:
        return Jsx()

    def choice(pragma: str, option: str, default: str) -> str:
        given = str(module.pragmas.get(pragma) or options.get(option) or default)
        return "".join(given.split())  # It goes into a line comment.

    is_classic = options.get("jsx") == "react" or "@jsx" in module.pragmas
    if choice("@jsxRuntime", "", "classic" if is_classic else "automatic") == "classic":
        factory = choice("@jsx", "jsxFactory", "React.createElement")
        fragment = choice("@jsxFrag", "jsxFragmentFactory", "React.Fragment")
        pragmas = ("@jsxRuntime classic", f"@jsx {factory}", f"@jsxFrag {fragment}")
        return Jsx(pragmas, (factory, fragment))
    package = choice("@jsxImportSource", "jsxImportSource", "react")
    runtime = resolver.resolve(module.path, f"{package}/jsx-runtime")
    return Jsx(("@jsxRuntime automatic", f"@jsxImportSource {package}"), (), runtime)
