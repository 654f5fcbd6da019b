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

from notation_core.builder.compiler.emit.copies import import_path
from notation_core.builder.compiler.emit.package_uses import (
    jsx_imports,
    names_in_strings,
    package_import,
)
from notation_core.builder.compiler.emit.printer import (
    Additions,
    Printed,
    Printer,
    Route,
    Taken,
    around,
    quote,
    specifier_of,
)
from notation_core.builder.compiler.esbuild import SDK_FOLDER
from notation_core.builder.compiler.link.function_slice import FunctionSlices
from notation_core.builder.compiler.link.keys import ExportKey
from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.overlap import Wait, race_errors
from notation_core.builder.compiler.link.parts import Part
from notation_core.builder.compiler.link.source import BOUNDARIES
from notation_core.builder.compiler.link.uses import Read, Replacement, Use
from notation_core.builder.compiler.link.variables import mentions_variables, variables_read
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.packages.uses import PackageImport
from notation_core.builder.resolution import LocalFile, Package
from notation_core.shared.diagnostics import AppError, Site

_READS = ".notation-reads"
# From the function's folder, since a batch has one SDK.
_RUNTIME = f"../{SDK_FOLDER}/runtime"


class Handler(NamedTuple):
    name: str
    kind: str
    module: str


def roots_of(handlers: Iterable[Handler]) -> tuple[str, ...]:
    """A function's own modules, in the order in which it loads them."""
    return tuple(dict.fromkeys(each.module for each in sorted(handlers)))


@dataclass
class BundleInputs:
    files: dict[str, bytes] = field(default_factory=dict)
    # The file of each module, by its path.
    file_names: dict[str, str] = field(default_factory=dict)
    imports: list[PackageImport] = field(default_factory=list)
    # Each read is a file of its own, so esbuild's metafile tells which ones are left.
    reads: dict[Read, str] = field(default_factory=dict)
    read_sites: dict[Read, list[Site]] = field(default_factory=dict)
    printed: dict[str, Printed] = field(default_factory=dict)
    # Where it reads each of the variables that the build is given.
    variables: dict[str, Site] = field(default_factory=dict)

    def names_in_strings(self) -> tuple[set[str], bool]:
        return names_in_strings(each.text for each in self.printed.values())

    def with_source_maps(self) -> dict[str, bytes]:
        files = dict(self.files)
        for name, printed in self.printed.items():
            if not name.endswith(".json"):
                path = file_of(printed.module.path)
                source = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(name)}")
                encoded = base64.b64encode(printed.source_map(source).encode())
                files[name] += b"//# sourceMappingURL=data:application/json;base64," + encoded
        return files


def print_function(
    exports: list[ExportKey], slices: FunctionSlices, lock_root: str
) -> BundleInputs:
    """All but the entry, which needs what evaluation finds. Raises AppError."""
    link, marker = slices.link, slices.of(exports)
    # Each module has been checked by itself, but not together with the others.
    if problems := [*slices.problems(marker), *race_errors(link, slices.plan.waits)]:
        raise AppError(*problems)
    inputs = _Bundler(link, marker.marks, slices.plan.waits, lock_root).run(exports)
    if mentions_variables(link):
        inputs.variables = variables_read(link, slices.least(exports))
    return inputs


def entry_of(handlers: Iterable[Handler], file_names: Mapping[str, str]) -> bytes:
    lines = [f'import {{ dispatcher }} from "{_RUNTIME}/dispatch.ts";']
    rows = []
    for at, (name, kind, path) in enumerate(handlers):
        target = quote(f"./{file_names[path]}")
        lines.append(f"import {{ {quote(name)} as handler{at} }} from {target};")
        rows.append(f"  [{quote(name)}, {quote(kind)}, handler{at}],")
    return "\n".join([*lines, "export const handler = dispatcher([", *rows, "]);"]).encode()


class _Bundler:
    stub = 'throw new Error("This code belongs to another function, or runs only at plan.");'

    def __init__(self, link: Link, marks: Marks, waits: list[Wait], lock_root: str) -> None:
        self.lock_root = lock_root
        self.outlines, self.marks, self.active = link.outlines, marks, link.trace.calling
        self.waits = {wait.path: wait for wait in waits}
        # The modules that are worth importing even when none of their names is used.
        roots = [*self._with_own_effects, *filter(self._overtaking, self.waits)]
        self.with_effects = link.unit.with_importers(roots)
        self.inputs = BundleInputs()
        self.files = self.inputs.file_names
        self.queue: list[str] = []
        self.current = ""

    def run(self, exports: Iterable[ExportKey]) -> BundleInputs:
        for export in exports:
            self._file(export.path)
        for path in self.queue:
            self.current = path
            source = self.outlines[self.current].source
            printer = Printer(self.outlines[path], self.marks, self)
            printed = printer.run(self._meanwhile(printer))
            self.inputs.printed[self.files[self.current]] = printed
            self.inputs.files[self.files[self.current]] = printed.text
            if source.jsx in self.marks.needed:
                site = source.module.site(source.module.names.jsx[0].start)
                self.inputs.imports += jsx_imports(source, site)
        if self.inputs.reads:
            self.inputs.files[f"{_READS}/package.json"] = b'{ "sideEffects": false }'
        return self.inputs

    def _meanwhile(self, printer: Printer) -> Additions:
        """Runs the modules that Node would while this one waits, at the moment that it would."""
        additions, outline = Additions(), self.outlines[self.current]
        paths = self._overtaking(self.current)
        if not paths:
            return additions
        # esbuild runs what is required when it is first asked for, and not where it is imported.
        name = f"meanwhile{len(self.inputs.files)}"
        imports = "".join(f"import {quote(f'./{self._file(path)}')};\n" for path in paths)
        self.inputs.files[f"{name}-modules.mts"] = imports.encode()
        self.inputs.files[f"{name}.mts"] = (
            f'export const meanwhile = (value) => (require("./{name}-modules.mts"), value);\n'
        ).encode()
        local = printer.imported(self._from_here(f"{name}.mts"), "meanwhile")
        for node in self.waits[self.current].nodes:
            part = outline.part_of(node, None)
            if part not in self.marks.live:
                additions.after[part.statement.node] = f"{local}();\n"
            elif node.kind == "await_expression":
                additions.edits += around(node.children[0], f" {local}(", ")")
            elif node.kind == "call_expression" and node["function"].kind == "await_expression":
                start = node["function"].children[0].start
                additions.edits.append(Edit(start, start, f" {local}(".encode()))
                additions.edits.append(Edit(node.end, node.end, b")"))
            else:
                additions.edits += around(node, f" {local}(", ")")
        additions.last = f"{local}();\n"
        return additions

    def _overtaking(self, path: str) -> list[str]:
        meanwhile = self.waits[path].meanwhile if path in self.waits else []
        return [each for each in meanwhile if each in self._with_own_effects]

    @cached_property
    def _with_own_effects(self) -> set[str]:
        return {
            path
            for path, outline in self.outlines.items()
            if any(map(self._has_effects, outline.parts[0].children))
        }

    def _has_effects(self, statement: Part) -> bool:
        if statement not in self.marks.live:
            return False
        if statement.members and statement.members[0].node.kind == "variable_declarator":
            return any(map(self._has_effects, statement.members))
        return not statement.is_pure or statement in self.active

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
            if (options := source.class_options) and options.folder:
                folder = posixpath.join(folder, options.folder)
                self.inputs.files.update(source.tsconfig_in(folder))
            self.files[path] = posixpath.join(
                folder, f"module{len(self.files) + 1}{source.extension}"
            )
            self.queue.append(path)
        return self.files[path]

    def _from_here(self, file: str) -> str:
        return import_path(self.files[self.current], file)

    def route(self, request: Request, taken: Taken) -> Route | None:
        target = self.outlines[self.current].source.edges[request]
        if request.attribute in BOUNDARIES:
            return None
        if isinstance(target, LocalFile):
            is_wanted = taken.has_names or target.path in self.with_effects
            if is_wanted and target.path in self.outlines:
                return Route(self._from_here(self._file(target.path)))
            return None
        if not taken.has_names and not taken.is_kept:
            return None
        if isinstance(target, Package):
            outline = self.outlines[self.current]
            site = outline.source.module.site(request.node.start)
            self.inputs.imports.append(package_import(outline, self.marks, request, taken, site))
        return Route(specifier_of(request, target))

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str:
        if not isinstance(value, Read):
            up = "../" * self.files[self.current].count("/")
            return printer.imported(f"{up}{_RUNTIME}/lambda.ts", "lambda")
        name = "read_" + re.sub(
            r"\W", "_", "_".join((value.key.rpartition("#")[2], *value.fetched)), flags=re.A
        )
        if value not in self.inputs.reads:
            file = self.inputs.reads[value] = f"{_READS}/{len(self.inputs.reads) + 1}.ts"
            path = ", ".join(map(quote, value.fetched))
            self.inputs.files[file] = (
                f'import {{ read }} from "../{_RUNTIME}/read.ts";\n'
                f"export const {name} = () => read({quote(value.key)}, [{path}]);\n"
            ).encode()
        self.inputs.read_sites.setdefault(value, []).append(printer.module.site(use.offset))
        local = printer.imported(self._from_here(self.inputs.reads[value]), name)
        return f"/* @__PURE__ */ {local}()"
