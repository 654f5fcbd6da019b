"""A module together with what each of its imports names."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from notation_core.compiler.parse.imports import Imported, Request
from notation_core.compiler.parse.module import TYPESCRIPT, Module
from notation_core.resolution import LocalFile, Package, Resolution, Resolver, TypesOnly
from notation_core.resolution.files import Files
from notation_core.resolution.manifest import manifests_above
from notation_core.resolution.tree import Tree

BOUNDARIES = ("infra", "runtime")
_EMIT_OPTIONS = ("experimentalDecorators", "target", "useDefineForClassFields")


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

    @property
    def extension(self) -> str:
        """The one that makes esbuild read this module as Node would, wherever it is put."""
        own = self.module.extension
        is_plain_esm = own in (".ts", ".js") and not self.module.interface.is_commonjs
        return f".m{own[1:]}" if self.is_node_module and is_plain_esm else own


def emit_options(resolver: Resolver) -> str:
    """The tsconfig options that change what code does, as esbuild's `--tsconfig-raw`."""
    options = resolver.compiler_options()
    chosen = {name: options[name] for name in _EMIT_OPTIONS if name in options}
    return json.dumps({"compilerOptions": chosen})


def resolve_source(module: Module, files: Files, app_dir: str) -> Source:
    resolver = Resolver(files, app_dir)
    options = resolver.compiler_options()
    jsx = _jsx(module, resolver, options)
    erases = module.path.endswith(TYPESCRIPT) and not options.get("verbatimModuleSyntax")
    values = [export.value for export in module.interface.exports.values()]
    in_use = {*(value.request if isinstance(value, Imported) else value for value in values)}
    in_use.update(module.interface.stars)

    def counts(request: Request) -> bool:
        if not request.is_static or request.is_bare or request.attribute in BOUNDARIES:
            return True
        if not erases or request in in_use:
            return True
        return any(
            each.references or each in in_use or each.name in jsx.factories
            for each in request.bindings
        )

    targets: list[Resolution | None] = []
    for_types = set(module.syntax.type_specifiers)
    for request in module.interface.requests:
        if counts(request):
            is_require = request.form == "require"
            targets.append(resolver.resolve(module.path, request.specifier, is_require))
        else:
            targets.append(None)
            for_types.add(request.specifier)
    typed = [*targets, *(resolver.resolve_types(module.path, each) for each in for_types)]
    declarations = {each.path for each in typed if isinstance(each, TypesOnly)}
    declarations.update(each.path for each in typed[len(targets) :] if isinstance(each, LocalFile))
    tree = Tree(files)
    scope = next(manifests_above(tree, posixpath.dirname(module.path)), None)
    is_node_module = scope is not None and scope.data.get("type") == "module"
    inputs = frozenset({*resolver.consulted, *tree.consulted, *declarations})
    return Source(module, tuple(targets), jsx, is_node_module, inputs)


def _jsx(module: Module, resolver: Resolver, options: Mapping[str, object]) -> Jsx:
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
