"""What esbuild gets for one function: its handlers, what they need, and nothing else.

Files are numbered in the order in which the function reaches them, so neither moving a module nor
editing another function changes them.
"""

from __future__ import annotations

import base64
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from notation_core.compiler.emit.printer import Printed, Printer, quote
from notation_core.compiler.esbuild import BUNDLE_ENTRY, SDK_FOLDER
from notation_core.compiler.link.link import Link, export_keys
from notation_core.compiler.link.marking import mark, optional_parts
from notation_core.compiler.link.outline import Outline, Part, Role
from notation_core.compiler.link.program import is_external, reach
from notation_core.compiler.link.source import BOUNDARIES
from notation_core.compiler.link.uses import Read, Replacement, Use
from notation_core.compiler.parse.imports import Request
from notation_core.diagnostics import Site
from notation_core.resolution import LocalFile, Package, Sdk

_READS = ".notation-reads"


class Handler(NamedTuple):
    name: str
    kind: str
    module: str


@dataclass(eq=False)
class RuntimeModule:
    """Equal to the one from before an edit if that edit changed nothing about it."""

    outline: Outline
    optional: frozenset[Part]

    @cached_property
    def _signature(self) -> tuple[object, ...]:
        parts = self.outline.parts
        return self.outline.source, [
            (p.role, p.start, p.end, p.keys, p.uses, p in self.optional) for p in parts
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuntimeModule) and self._signature == other._signature

    def __hash__(self) -> int:
        return hash(self.outline.source.path)


def runtime_modules(link: Link) -> dict[str, RuntimeModule]:
    used = link.all_functions.live

    def can_go(part: Part) -> bool:
        # An effect stays in every function if any of them shows it to be more than a setting.
        is_effect = part.owner is None and part.role in (Role.DECLARATION, Role.UPDATE)
        is_shared_effect = is_effect and part in used and not part.is_plain
        return link.is_dispensable(part) or (link.feeds_settings(part) and not is_shared_effect)

    return {
        path: RuntimeModule(outline, frozenset(optional_parts(outline, can_go)))
        for path, outline in link.runtime_outlines.items()
    }


def modules_for(
    handlers: Iterable[Handler], modules: Mapping[str, RuntimeModule]
) -> tuple[RuntimeModule, ...]:
    def imports(path: str) -> list[str]:
        return [to for _, to in modules[path].outline.source.plain_edges if to in modules]

    return tuple(modules[path] for path in reach((each.module for each in handlers), imports))


@dataclass
class BundleInputs:
    files: dict[str, bytes] = field(default_factory=dict)
    packages: set[Package] = field(default_factory=set)
    # Each read is a file of its own, so esbuild's metafile tells which ones are left.
    reads: dict[Read, str] = field(default_factory=dict)
    read_sites: dict[Read, list[Site]] = field(default_factory=dict)
    package_sites: dict[str, Site] = field(default_factory=dict)
    printed: dict[str, Printed] = field(default_factory=dict)

    def with_source_maps(self) -> dict[str, bytes]:
        files = dict(self.files)
        for name, printed in self.printed.items():
            if not name.endswith(".json"):
                source = posixpath.relpath(f"/{printed.module.path}", f"/{posixpath.dirname(name)}")
                encoded = base64.b64encode(printed.source_map(source).encode())
                files[name] += b"//# sourceMappingURL=data:application/json;base64," + encoded
        return files


def bundle_inputs(
    handlers: Iterable[Handler],
    modules: Iterable[RuntimeModule],
    lock_root: str,
    externals: Iterable[str] = (),
) -> BundleInputs:
    return _Bundler(sorted(handlers), list(modules), lock_root, tuple(externals)).run()


class _Bundler:
    def __init__(
        self,
        handlers: list[Handler],
        modules: list[RuntimeModule],
        lock_root: str,
        externals: tuple[str, ...],
    ) -> None:
        self.handlers, self.lock_root, self.externals = handlers, lock_root, externals
        self.outlines = {each.outline.source.path: each.outline for each in modules}
        roots = [
            key
            for name, _, path in handlers
            for key in export_keys(
                path, name, self.outlines[path].source.module.interface.exports[name]
            )
        ]
        optional = frozenset[Part]().union(*(each.optional for each in modules))
        self.marks = mark(self.outlines, roots, Role.SETTINGS, optional, lambda _: True)
        self.with_effects = self._with_effects()
        self.inputs = BundleInputs(
            {"package.json": b"{}"}
        )  # It hides any that is above the sandbox.
        self.files: dict[str, str] = {}
        self.queue: list[str] = []
        self.current = ""

    def run(self) -> BundleInputs:
        lines = [f'import {{ dispatcher }} from "./{SDK_FOLDER}/runtime/dispatch.ts";']
        rows = []
        for at, (name, kind, path) in enumerate(self.handlers):
            target = quote(f"./{self._file(path)}")
            lines.append(f"import {{ {quote(name)} as handler{at} }} from {target};")
            rows.append(f"  [{quote(name)}, {quote(kind)}, handler{at}],")
        lines += ["export const handler = dispatcher([", *rows, "]);"]
        self.inputs.files[BUNDLE_ENTRY] = "\n".join(lines).encode()
        for path in self.queue:
            self.current = path
            source = self.outlines[self.current].source
            printed = Printer(self.outlines[self.current], self.marks, self).run()
            self.inputs.printed[self.files[self.current]] = printed
            self.inputs.files[self.files[self.current]] = printed.text
            if isinstance(source.jsx.runtime, Package) and source.jsx in self.marks.needed:
                self._use_package(source.jsx.runtime, source.module.names.jsx[0].start)
        if self.inputs.reads:
            self.inputs.files[f"{_READS}/package.json"] = b'{ "sideEffects": false }'
        return self.inputs

    def _with_effects(self) -> set[str]:
        """The modules that are worth importing even when none of their names is used."""
        importers: dict[str, list[str]] = {}
        roots = []
        for path, outline in self.outlines.items():
            source = outline.source
            for request, target in source.plain_edges:
                importers.setdefault(target, []).extend([path] if request.is_static else [])
            statements = (part for part in outline.parts[0].children if part in self.marks.live)
            leaves = (leaf for each in statements for leaf in each.members or [each])
            if (
                source.module.interface.is_commonjs
                or any(leaf in self.marks.live and not leaf.is_pure for leaf in leaves)
                or any(r.is_bare and isinstance(to, Package) for r, to in source.edges.items())
            ):
                roots.append(path)
        return set(reach(roots, lambda path: importers.get(path, ())))

    def _file(self, path: str) -> str:
        if path not in self.files:
            source = self.outlines[path].source
            # It goes where its package.json is, so that it finds the versions that it asked for.
            owners = [each.owner for each in source.packages if each.owner != self.lock_root]
            folder = (
                posixpath.relpath(f"/{max(owners, key=len)}", f"/{self.lock_root}")
                if owners
                else ""
            )
            self.files[path] = posixpath.join(
                folder, f"module{len(self.files) + 1}{source.extension}"
            )
            self.queue.append(path)
        return self.files[path]

    def _from_here(self, file: str) -> str:
        return "./" + posixpath.relpath(
            f"/{file}", f"/{posixpath.dirname(self.files[self.current])}"
        )

    def _use_package(self, package: Package, offset: int) -> None:
        if not is_external(package.specifier, self.externals):
            self.inputs.packages.add(package)
            site = self.outlines[self.current].source.module.site(offset)
            self.inputs.package_sites.setdefault(package.name, site)

    def specifier(self, request: Request, has_names: bool) -> str | None:
        target = self.outlines[self.current].source.edges[request]
        if request.attribute in BOUNDARIES:
            return None
        if isinstance(target, LocalFile):
            is_wanted = target.path in self.outlines and (
                has_names or target.path in self.with_effects
            )
            return self._from_here(self._file(target.path)) if is_wanted else None
        if not has_names and (isinstance(target, Sdk) or not request.is_bare):
            return None
        if isinstance(target, Package):
            self._use_package(target, request.node.start)
        return getattr(target, "specifier", request.specifier)

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str:
        if not isinstance(value, Read):
            return printer.imported(self._from_here(f"{SDK_FOLDER}/runtime/lambda.ts"), "lambda")
        name = "read_" + re.sub(
            r"\W", "_", "_".join((value.key.rpartition("#")[2], *value.fetched)), flags=re.A
        )
        if value not in self.inputs.reads:
            file = self.inputs.reads[value] = f"{_READS}/{len(self.inputs.reads) + 1}.ts"
            path = ", ".join(map(quote, value.fetched))
            self.inputs.files[file] = (
                f'import {{ read }} from "../{SDK_FOLDER}/runtime/read.ts";\n'
                f"export const {name} = () => read({quote(value.key)}, [{path}]);\n"
            ).encode()
        self.inputs.read_sites.setdefault(value, []).append(printer.module.site(use.offset))
        local = printer.imported(self._from_here(self.inputs.reads[value]), name)
        return f"/* @__PURE__ */ {local}()"
