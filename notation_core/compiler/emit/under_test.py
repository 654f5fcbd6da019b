"""Modules as the test loader serves them: no settings, and reads that come from `setOutputs`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from notation_core.compiler.emit.printer import Printed, Printer, quote
from notation_core.compiler.link.boundary import import_errors
from notation_core.compiler.link.link import Link
from notation_core.compiler.link.marking import Marks, optional_parts
from notation_core.compiler.link.origins import Key
from notation_core.compiler.link.outline import Part, Role
from notation_core.compiler.link.program import Program, reach
from notation_core.compiler.link.source import BOUNDARIES, Source
from notation_core.compiler.link.uses import Read, Replacement, Use
from notation_core.compiler.parse.imports import Request
from notation_core.diagnostics import AppError, has_errors
from notation_core.resolution import LocalFile, Package, Resolution, Sdk

# The rewritten modules import these, which are files of the SDK.
TEST_READ = Sdk("@notation/runtime/test-read")
RUNTIME_LAMBDA = Sdk("@notation/runtime/lambda")


@dataclass
class LoaderModule:
    source: Source
    printed: Printed
    # What each specifier in the printed text names.
    imports: dict[str, Resolution]


def loader_modules(
    program: Program, entries: Iterable[str], rename: Callable[[str, Resolution], str] | None = None
) -> dict[str, LoaderModule]:
    """Everything that `entries` load, by path. Raises AppError.

    `rename` may give the specifier to write, from the importer's path and the import's target.
    """
    entries = list(entries)
    link = Link(program, reach(entries, program.runtime_imports))
    exported = (link.origins.everything(path, with_infra=False)[0] for path in entries)
    roots: list[Key] = [key for keys in exported for key in keys]
    shaken = link.shaken(roots)
    marks = link.mark_runtime(roots, _left_out(link, shaken))
    # A test may call a helper that declares a function at any time.
    misuses = link.runtime_errors(shaken, allow_late_declarations=True)
    problems = [*import_errors(link.origins, link.runtime_side), *misuses]
    if has_errors(problems):
        raise AppError(*problems)
    modules = {}
    for path, outline in link.runtime_outlines.items():
        if path in marks.needed:
            linker = _Linker(program, outline.source, rename)
            printed = Printer(outline, marks, linker).run()
            if isinstance(runtime := outline.source.jsx.runtime, Package):
                linker.imports[runtime.specifier] = runtime
            modules[path] = LoaderModule(outline.source, printed, linker.imports)
    return modules


def _left_out(link: Link, shaken: Marks) -> set[Part]:
    """Of what a bundle would drop, only settings, and whatever would need them or misuse infra.

    The rest stays for what a test runner loads behind the import graph's back, such as mocks.
    """
    users: dict[Key, list[Part]] = {}
    pending: list[Part] = []
    for outline in link.runtime_outlines.values():
        live = filter(shaken.live.__contains__, outline.parts)
        for dropped in (child for part in live for child in part.children):
            if dropped in shaken.live:
                continue
            for piece in dropped.members or [dropped]:
                inside = [piece]
                for part in inside:
                    inside += [child for child in part.children if child.role is not Role.SETTINGS]
                uses = [use for part in inside for use in part.uses]
                for key in (key for use in uses for key in use.needs):
                    users.setdefault(key, []).append(piece)
                if any(map(link.feeds_settings, inside)) or any(use.problem for use in uses):
                    pending.append(piece)
    left_out: set[Part] = set()
    while pending:
        if (part := pending.pop()) not in left_out:
            left_out.add(part)
            pending += [user for key in part.keys for user in users.pop(key, ())]
    optional: set[Part] = set()
    for outline in link.runtime_outlines.values():
        optional |= optional_parts(outline, lambda p: p in left_out or link.feeds_settings(p))
    return optional


@dataclass
class _Linker:
    program: Program
    source: Source
    rename: Callable[[str, Resolution], str] | None
    imports: dict[str, Resolution] = field(default_factory=dict)

    def _name(self, specifier: str, target: Resolution) -> str:
        specifier = self.rename(self.source.path, target) if self.rename else specifier
        self.imports[specifier] = target
        return specifier

    def specifier(self, request: Request, has_names: bool) -> str | None:
        target = self.source.edges[request]
        is_local = isinstance(target, LocalFile) and target.path not in self.program.infra
        if request.attribute in BOUNDARIES or not (has_names or request.is_bare or is_local):
            return None
        return self._name(request.specifier, target)

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str:
        if not isinstance(value, Read):
            return printer.imported(self._name(RUNTIME_LAMBDA.specifier, RUNTIME_LAMBDA), "lambda")
        read = printer.imported(self._name(TEST_READ.specifier, TEST_READ), "read")
        return f"{read}({quote(value.key)}, [{', '.join(map(quote, value.fetched))}])"
