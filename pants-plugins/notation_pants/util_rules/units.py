"""Links each runtime module with its own imports, and compiles the app from those units."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.compiler.app import (
    CompiledApp,
    CompiledUnit,
    compile_app,
    compile_unit,
    unit_roots,
)
from notation_core.compiler.link.unit import InfraSummary, Unit, make_unit, summarise_infra
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import App
from notation_pants.util_rules.modules import (
    AppFolder,
    follow_imports,
    load_program,
    read_configuration,
)


@rule
async def select_infra(app: App) -> InfraSummary:
    """Where an edit stops on its way to other units, unless it changes what infra exports."""
    return summarise_infra(await load_program(app, **implicitly()))


@dataclass(frozen=True)
class UnitRequest:
    app: App
    roots: tuple[str, ...]


@rule
async def select_unit(request: UnitRequest) -> Unit:
    infra = await select_infra(request.app, **implicitly())
    sources = await follow_imports(request.app.folder, request.roots, infra.modules)
    return make_unit(request.roots, sources, infra)


@rule(desc="Link a module", level=LogLevel.DEBUG)
async def link_unit(request: UnitRequest) -> CompiledUnit:
    return compile_unit(await select_unit(request, **implicitly()))


@rule(desc="Compile an app", level=LogLevel.DEBUG)
async def compile_program(app: App) -> CompiledApp:
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    if configuration.diagnostics:
        return CompiledApp(configuration.diagnostics)
    program = await load_program(app, **implicitly())
    roots = unit_roots(program)
    units = await concurrently(
        link_unit(UnitRequest(app, (root,)), **implicitly()) for root in roots
    )
    return compile_app(program, dict(zip(roots, units)))


def rules() -> Iterable[Rule]:
    return collect_rules()
