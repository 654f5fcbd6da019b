"""Compiles one app: each unit by itself, and then what evaluation runs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from notation_core.builder.compiler.batch import ENTRY
from notation_core.builder.compiler.emit.bundle import (
    BundleInputs,
    Handler,
    entry_of,
    print_function,
)
from notation_core.builder.compiler.emit.copies import Copies
from notation_core.builder.compiler.emit.evaluation import Evaluated, evaluated_files
from notation_core.builder.compiler.emit.infra import missing_members
from notation_core.builder.compiler.emit.stripped import Run, strip, unloadable
from notation_core.builder.compiler.link.boundary import (
    import_errors,
    migration_errors,
    missing_attribute,
)
from notation_core.builder.compiler.link.function_slice import FunctionSlices, Span
from notation_core.builder.compiler.link.keys import ExportKey
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Program, is_external
from notation_core.builder.compiler.link.recent import linked
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.unit import Unit
from notation_core.builder.compiler.parse.imports import Request
from notation_core.shared.diagnostics import AppError, Diagnostic, Site, has_errors


@dataclass(eq=False)
class CompiledUnit:
    """What is kept of a link. The analysis itself is large, and is dropped."""

    diagnostics: tuple[Diagnostic, ...] = ()
    unmarked_infra: tuple[tuple[Source, Request], ...] = ()
    stripped: tuple[Copies, Run] | None = None
    loaded: frozenset[str] = frozenset()
    # The root's first call that declares something, and whether it exports a handler.
    declares_at: Site | None = None
    makes_handlers: bool = False
    package_calls_left_out: tuple[Span, ...] = ()
    # Most modules make one function of all their handlers. Its code waits here until it is
    # bundled, which saves a second link.
    foreseen: dict[tuple[ExportKey, ...], BundleInputs] = field(default_factory=dict)


def unit_roots(program: Program) -> list[str]:
    """The runtime modules that may declare something: a barrel calls nothing."""

    def may_declare(source: Source) -> bool:
        for_effects = {to for request, to in source.plain_edges if request.is_bare}
        return source.module.runs_code or not for_effects <= program.crossing

    paths = sorted(program.runtime.union(program.declared))
    return [path for path in paths if may_declare(program.sources[path])]


def compile_unit(unit: Unit, lock_root: str) -> CompiledUnit:
    """Pants may ask again for an equal unit, as it does after an edit in the same folder."""
    root = unit.sources[unit.roots[0]].module
    last_asked, compiled = root.last_compiled or (None, None)
    if last_asked == (unit, lock_root) and isinstance(compiled, CompiledUnit):
        return compiled
    try:
        with linked(unit) as slices:
            compiled = _compiled(unit, slices)
            if compiled.makes_handlers and not has_errors(compiled.diagnostics):
                compiled.foreseen = _foreseen(slices, lock_root)
    except AppError as error:
        compiled = CompiledUnit(error.diagnostics)
    root.last_compiled = (unit, lock_root), compiled
    return compiled


def _compiled(unit: Unit, slices: FunctionSlices) -> CompiledUnit:
    link, plan = slices.link, slices.plan
    [root] = unit.roots
    module = unit.sources[root].module
    declaring = link.findings.facts[module].declaring
    own = [call for call in module.names.calls.get(None, ()) if call in declaring]
    makes_handlers = link.makes_handlers(root)
    if not link.declaring:
        return CompiledUnit()
    return CompiledUnit(
        (
            *plan.problems(),
            *unloadable(plan),
            *slices.problems(slices.together),
        ),
        tuple(slices.unmarked_infra(slices.together.marks)),
        strip(plan),
        unit.loaded,
        module.site(own[0].start) if own else None,
        makes_handlers,
        tuple(slices.package_calls_left_out()),
    )


def _foreseen(slices: FunctionSlices, lock_root: str) -> dict[tuple[ExportKey, ...], BundleInputs]:
    exports = sorted(slices.all_handlers, key=lambda each: (each.name, each.path))
    try:
        return {tuple(exports): print_function(exports, slices, lock_root)}
    except AppError:
        return {}  # It is a mistake only if they do make one function.


def bundle_inputs(
    handlers: Iterable[Handler], unit: Unit, lock_root: str, externals: Collection[str] = ()
) -> BundleInputs:
    """`unit` has the roots that `roots_of` gives. Raises AppError."""
    handlers, inputs = sorted(handlers), None
    exports = [ExportKey(each.module, each.name) for each in handlers]
    if len(unit.roots) == 1:
        inputs = compile_unit(unit, lock_root).foreseen.get(tuple(exports))
    if inputs is None:
        with linked(unit) as slices:
            inputs = print_function(exports, slices, lock_root)
    files = {**inputs.files, ENTRY: entry_of(handlers, inputs.file_names)}
    imports = [i for i in inputs.imports if not is_external(i.use.package.specifier, externals)]
    return replace(inputs, files=files, imports=imports)


def forget_foreseen(unit: Unit, lock_root: str) -> None:
    """For when its code is stored. Otherwise each function would keep a copy of what it uses."""
    if len(unit.roots) == 1:
        compile_unit(unit, lock_root).foreseen.clear()


@dataclass(eq=False)
class CompiledApp:
    diagnostics: tuple[Diagnostic, ...]
    # None if the app's mistakes leave nothing to evaluate.
    evaluated: Evaluated | None = None
    package_calls_left_out: tuple[Span, ...] = ()

    def at_users_lines(self, diagnostic: Diagnostic) -> Diagnostic:
        return diagnostic.relocated(self.users_site)

    def users_site(self, site: Site) -> Site:
        """Moves a site in a file that was evaluated back to the user's own."""
        copy = self.evaluated.printed.get(site.path) if self.evaluated else None
        return copy.site(site.line - 1, site.column - 1) if copy else site


def compile_app(program: Program, units: Mapping[str, CompiledUnit]) -> CompiledApp:
    """`units` has one for each of `unit_roots`."""
    if migrations := tuple(migration_errors(program)):
        return CompiledApp(migrations)
    origins = Origins(program.sources)
    reached = dict.fromkeys([*program.infra_side, *program.runtime_side])
    found = list(import_errors(program, origins, reached))
    can_evaluate = not has_errors(found)
    deployed = _outermost(program, units)
    for unit in deployed:
        found += unit.diagnostics
        found += [missing_attribute(program, *each) for each in unit.unmarked_infra]
        can_evaluate &= unit.stripped is not None or not unit.diagnostics
    found += _undeployed(program, units)
    if not can_evaluate:
        return CompiledApp(tuple(found))
    stripped = [unit.stripped for unit in deployed if unit.stripped]
    evaluated = evaluated_files(program, origins, stripped)
    left_out = tuple(span for unit in deployed for span in unit.package_calls_left_out)
    return CompiledApp((*found, *missing_members(program, origins)), evaluated, left_out)


def _outermost(program: Program, units: Mapping[str, CompiledUnit]) -> list[CompiledUnit]:
    """A module with no handler of its own runs as a part of those that import it, if any do."""
    chosen: list[CompiledUnit] = []
    covered: set[str] = set()
    for path in reversed(program.declared):
        unit = units.get(path)
        if unit and (unit.makes_handlers or path not in covered):
            chosen.append(unit)
            covered |= unit.loaded
    return chosen[::-1]


def _undeployed(program: Program, units: Mapping[str, CompiledUnit]) -> Iterator[Diagnostic]:
    for path in sorted(units.keys() - program.declared):
        if site := units[path].declares_at:
            yield Diagnostic(
                "infra never reaches this module, so what it declares is not deployed",
                site,
                'import it from an infra module with { type: "runtime" }',
                severity="warning",
            )
