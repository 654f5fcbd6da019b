"""Which functions an app has, and what each of them is made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.rules import Rule

from notation_core.compiler.emit.bundle import Handler, roots_of
from notation_core.compiler.evaluated import Function, declared_functions
from notation_core.diagnostics import has_errors
from notation_pants.compat import collect_rules, implicitly, rule
from notation_pants.util_rules.app import App
from notation_pants.util_rules.evaluation import evaluate
from notation_pants.util_rules.modules import load_program
from notation_pants.util_rules.units import UnitRequest, compile_program, find_infra_summary


@dataclass(frozen=True)
class Functions:
    all: tuple[Function, ...] = ()
    # Whether evaluation met no mistake.
    are_sound: bool = False


@rule
async def find_functions(app: App) -> Functions:
    evaluation = await evaluate(app, **implicitly())
    if evaluation.record is None:
        return Functions()
    return Functions(declared_functions(evaluation.record), not has_errors(evaluation.diagnostics))


@dataclass(frozen=True)
class FunctionRequest:
    app: App
    id: str


@dataclass(frozen=True)
class FunctionHandlers:
    all: tuple[Handler, ...] = ()
    # None if the app has a mistake that a bundle would only repeat.
    unit: Optional[UnitRequest] = None


@dataclass(frozen=True)
class _AllHandlers:
    by_id: dict[str, FunctionHandlers] = field(hash=False)


@rule
async def gather_handlers(app: App) -> _AllHandlers:
    compiled = await compile_program(app, **implicitly())
    if has_errors(compiled.diagnostics):
        return _AllHandlers({})
    functions = await find_functions(app, **implicitly())
    program = await load_program(app, **implicitly())
    infra = await find_infra_summary(app, **implicitly())
    by_id = {}
    for name, handlers in functions.all:
        by_id[name] = FunctionHandlers(handlers, UnitRequest.of(program, infra, roots_of(handlers)))
    return _AllHandlers(by_id)


@rule
async def select_handlers(request: FunctionRequest) -> FunctionHandlers:
    """Where an edit to another function stops, since this is then equal to what it was."""
    gathered = await gather_handlers(request.app, **implicitly())
    return gathered.by_id.get(request.id, FunctionHandlers())


@dataclass(frozen=True)
class Architecture:
    name: Optional[str]


@rule
async def find_architecture(request: FunctionRequest) -> Architecture:
    """The one setting that a zip can depend on, and only if it holds a native package."""
    record = (await evaluate(request.app, **implicitly())).record or {"constructs": []}
    settings = (each["settings"] for each in record["constructs"] if each["id"] == request.id)
    name = next((each.get("architecture") for each in settings), None)
    return Architecture(name if name in ("arm64", "x86_64") else None)


def rules() -> Iterable[Rule]:
    return collect_rules()
