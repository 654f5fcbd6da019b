"""Which functions an app has, and what each of them is made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.rules import Rule

from notation_core.compiler.emit.bundle import Handler
from notation_core.compiler.evaluated import Function, declared_functions
from notation_core.diagnostics import has_errors
from notation_pants.compat import collect_rules, implicitly, rule
from notation_pants.util_rules.app import App
from notation_pants.util_rules.evaluation import evaluate
from notation_pants.util_rules.units import compile_program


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
class _Bundlable:
    by_id: dict[str, tuple[Handler, ...]] = field(hash=False)


@rule
async def find_bundlable(app: App) -> _Bundlable:
    """None, if the app has a mistake that a bundle would only repeat."""
    compiled = await compile_program(app, **implicitly())
    if has_errors(compiled.diagnostics):
        return _Bundlable({})
    functions = await find_functions(app, **implicitly())
    return _Bundlable({each.id: each.handlers for each in functions.all})


@dataclass(frozen=True)
class FunctionHandlers:
    # None if the function cannot be bundled.
    all: Optional[tuple[Handler, ...]]


@rule
async def select_handlers(request: FunctionRequest) -> FunctionHandlers:
    """Where an edit to another function stops, since this is then equal to what it was."""
    bundlable = await find_bundlable(request.app, **implicitly())
    return FunctionHandlers(bundlable.by_id.get(request.id))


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
