"""Which functions an app has, and what each of them is made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from pants.engine.rules import Rule

from notation_core.compiler.emit.bundle import Handler, RuntimeModule, modules_for
from notation_core.compiler.evaluated import Function, declared_functions
from notation_core.diagnostics import has_errors
from notation_pants.compat import collect_rules, implicitly, rule
from notation_pants.util_rules.app import App
from notation_pants.util_rules.evaluation import evaluate
from notation_pants.util_rules.modules import compile_program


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
class FunctionSources:
    handlers: tuple[Handler, ...] = ()
    modules: tuple[RuntimeModule, ...] = ()
    # False if the app has a mistake that a bundle would only repeat.
    can_bundle: bool = False


@dataclass(frozen=True, eq=False)
class _AllSources:
    by_id: dict[str, FunctionSources]


@rule
async def gather_sources(app: App) -> _AllSources:
    compiled = await compile_program(app, **implicitly())
    if has_errors(compiled.diagnostics):
        return _AllSources({})
    functions = await find_functions(app, **implicitly())
    return _AllSources(
        {
            each.id: FunctionSources(
                each.handlers, modules_for(each.handlers, compiled.runtime), True
            )
            for each in functions.all
        }
    )


@rule
async def select_sources(request: FunctionRequest) -> FunctionSources:
    """Where an edit to another function stops, since this is then equal to what it was."""
    gathered = await gather_sources(request.app, **implicitly())
    return gathered.by_id.get(request.id, FunctionSources())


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
