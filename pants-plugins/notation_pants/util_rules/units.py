"""Links each runtime module with its own imports, and compiles the app from those units."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.app import (
    CompiledApp,
    CompiledUnit,
    compile_app,
    compile_unit,
    unit_roots,
)
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.unit import InfraSummary, Unit, make_unit, summarise_infra
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.app_graph import problems_between_apps
from notation_pants.util_rules.generated import Generators
from notation_pants.util_rules.modules import AppFolder, follow_imports, read_configuration
from notation_pants.util_rules.programs import load_program


@dataclass(frozen=True)
class UnitRequest:
    """It carries its own view of infra, so that a link depends on no rule of the whole app.

    Any edit makes such a rule dirty, and Pants often runs what depends on it again.
    """

    folder: str
    generators: Generators
    roots: tuple[str, ...]
    infra: InfraSummary

    @classmethod
    def of(
        cls, app: AppTarget, program: Program, infra: InfraSummary, roots: tuple[str, ...]
    ) -> UnitRequest:
        unit = make_unit(roots, program.sources, infra)
        return cls(app.folder, app.generators, roots, unit.infra)


@rule
async def find_infra_summary(app: AppTarget) -> InfraSummary:
    return summarise_infra(await load_program(app))


@rule
async def select_unit(request: UnitRequest) -> Unit:
    sources = await follow_imports(
        request.folder, request.generators, request.roots, request.infra.modules
    )
    return make_unit(request.roots, sources, request.infra)


@rule(desc="Link a module", level=LogLevel.DEBUG)
async def link_unit(request: UnitRequest) -> CompiledUnit:
    configuration = await read_configuration(AppFolder(request.folder), **implicitly())
    return compile_unit(await select_unit(request, **implicitly()), configuration.lock_root)


@rule(desc="Compile an app", level=LogLevel.DEBUG)
async def compile_program(app: AppTarget) -> CompiledApp:
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    if configuration.diagnostics:
        return CompiledApp(configuration.diagnostics)
    program = await load_program(app)
    if program.owners and (problems := await problems_between_apps(app)):
        return CompiledApp(problems)
    roots, infra = unit_roots(program), await find_infra_summary(app, **implicitly())
    requests = [UnitRequest.of(app, program, infra, (root,)) for root in roots]
    units = await concurrently(link_unit(request, **implicitly()) for request in requests)
    return compile_app(program, dict(zip(roots, units)))


def rules() -> Iterable[Rule]:
    return collect_rules()
