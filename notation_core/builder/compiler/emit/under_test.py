"""Modules as the test loader serves them: no settings, and reads that come from `setOutputs`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from notation_core.builder.compiler.emit.printer import Printed, Printer, Route, Taken, quote
from notation_core.builder.compiler.link.boundary import import_errors, is_infra, missing_attribute
from notation_core.builder.compiler.link.function_slice import FunctionSlices, calls_infra
from notation_core.builder.compiler.link.keys import Key, ModuleKey
from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.marking import Marker, Marks
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.parts import Part, Role
from notation_core.builder.compiler.link.plan_slice import PlanSlice
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.source import BOUNDARIES, Source
from notation_core.builder.compiler.link.unit import make_unit, summarise_infra
from notation_core.builder.compiler.link.uses import Read, Replacement, Use
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.resolution import LocalFile, Package, Resolution, Sdk, TypesOnly
from notation_core.shared.diagnostics import AppError

# The rewritten modules import these, which are files of the SDK.
TEST_READ = Sdk("@notation/runtime/test-read")
RUNTIME_LAMBDA = Sdk("@notation/runtime/test-lambda")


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
    unit = make_unit(tuple(entries), program.sources, summarise_infra(program))
    if problems := list(import_errors(program, Origins(program.sources), unit.sources)):
        raise AppError(*problems)
    # A test may load any of them at any time, so each counts as loaded.
    link = Link(replace(unit, loaded=frozenset(unit.sources)))
    slices = FunctionSlices(PlanSlice(link))
    shaken = slices.under_test()
    # A test may call a helper that declares a function at any time.
    problems = list(slices.problems(shaken, allow_late_declarations=True))
    problems += [missing_attribute(program, *each) for each in slices.unmarked_infra(shaken.marks)]
    if problems:
        raise AppError(*problems)
    marks = _with_the_rest(link, slices, shaken.marks)
    modules = {}
    for path, outline in link.outlines.items():
        if ModuleKey(path) in marks.needed:
            linker = _Linker(program, outline.source, rename)
            is_main = f"!!globalThis.process.argv[1]?.endsWith({quote(f'/{path}')})"
            printed = Printer(outline, marks, linker, is_main=is_main).run()
            if isinstance(runtime := outline.source.jsx.runtime, Package):
                linker.imports[runtime.specifier] = runtime
            modules[path] = LoaderModule(outline.source, printed, linker.imports)
    return modules


def _with_the_rest(link: Link, slices: FunctionSlices, shaken: Marks) -> Marks:
    """Of what a bundle would drop, only settings go, and whatever would need them or misuse infra.

    The rest stays for what a test runner loads behind the import graph's back, such as mocks.
    """
    users: dict[Key, list[Part]] = {}
    pending: list[Part] = []
    for piece in _dropped(link, slices, shaken):
        inside = list(piece.walk(but=slices.cut))
        uses = [use for part in inside for use in part.uses]
        for key in (key for use in uses for key in use.needs):
            users.setdefault(key, []).append(piece)
        is_for_plan = piece in slices.plan.marks.live and piece.role not in (
            Role.BODY,
            Role.HANDLER,
        )
        if is_for_plan or any(use.problem or calls_infra(use) for use in uses):
            pending.append(piece)
    left_out: set[Part] = set()
    while pending:
        piece = pending.pop()
        if piece not in left_out:
            left_out.add(piece)
            bindings = (binding for part in piece.walk() for binding in part.bindings)
            pending += [user for binding in bindings for user in users.pop(binding, ())]
    for part in link.parts:
        if part.members and left_out.issuperset(part.members):
            left_out.add(part)
    marker = Marker(link.trace, (), (slices.cut | left_out) - shaken.live, at_plan=False)
    marker.need(shaken.needed)
    marker.run()
    return marker.marks


def _dropped(link: Link, slices: FunctionSlices, shaken: Marks) -> Iterator[Part]:
    for part in link.parts:
        if part in shaken.live or part in slices.cut or part.parent not in shaken.live:
            continue
        is_declaration = part.members and part.members[0].node.kind == "variable_declarator"
        if is_declaration:
            yield from part.members
        else:
            yield part


@dataclass
class _Linker:
    program: Program
    source: Source
    rename: Callable[[str, Resolution], str] | None
    imports: dict[str, Resolution] = field(default_factory=dict)
    stub: str = 'throw new Error("This code uses infra, so it runs only at plan.");'

    def _name(self, specifier: str, target: Resolution) -> str:
        specifier = self.rename(self.source.path, target) if self.rename else specifier
        self.imports[specifier] = target
        return specifier

    def route(self, request: Request, taken: Taken) -> Route | None:
        target = self.source.edges[request]
        if request.attribute in BOUNDARIES or is_infra(self.program, target):
            return None
        is_package = not isinstance(target, (LocalFile, Sdk, TypesOnly))
        if taken.has_names or isinstance(target, LocalFile) or (is_package and taken.is_kept):
            return Route(self._name(request.specifier, target))
        return None

    def replacement(self, value: Replacement, use: Use, printer: Printer) -> str:
        if not isinstance(value, Read):
            return printer.imported(self._name(RUNTIME_LAMBDA.specifier, RUNTIME_LAMBDA), "lambda")
        read = printer.imported(self._name(TEST_READ.specifier, TEST_READ), "read")
        return f"{read}({quote(value.key)}, [{', '.join(map(quote, value.fetched))}])"
