"""Which functions an app has, and what each of them is made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Optional

from pants.engine.rules import Rule

from notation_core.builder.compiler.batch import partition
from notation_core.builder.compiler.emit.bundle import Handler, roots_of
from notation_core.builder.compiler.esbuild import BundleOptions
from notation_core.builder.compiler.evaluated import Function, declared_functions, setting_of
from notation_core.builder.compiler.provider import AWS
from notation_core.shared.diagnostics import has_errors
from notation_pants.compat import collect_rules, implicitly, rule
from notation_pants.util_rules.app import AppTarget, Bundling
from notation_pants.util_rules.evaluation import evaluate
from notation_pants.util_rules.programs import load_program
from notation_pants.util_rules.units import UnitRequest, compile_program, find_infra_summary


@dataclass(frozen=True)
class Functions:
    all: tuple[Function, ...] = ()
    # Whether evaluation met no mistake.
    are_sound: bool = False


@rule
async def find_functions(app: AppTarget) -> Functions:
    evaluation = await evaluate(app, **implicitly())
    if evaluation.record is None:
        return Functions()
    return Functions(declared_functions(evaluation.record), not has_errors(evaluation.diagnostics))


@dataclass(frozen=True)
class Batch:
    """Functions with the same options, which one process bundles."""

    app: AppTarget
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Batches:
    all: tuple[Batch, ...]

    @cached_property
    def by_id(self) -> dict[str, Batch]:
        return {name: batch for batch in self.all for name in batch.ids}


@rule
async def find_batches(app: AppTarget) -> Batches:
    alike: dict[BundleOptions, list[str]] = {}
    for function in (await find_functions(app, **implicitly())).all:
        alike.setdefault(app.bundling_of(function.id).options, []).append(function.id)
    return Batches(tuple(Batch(app, ids) for each in alike.values() for ids in partition(each)))


@dataclass(frozen=True)
class FunctionRequest:
    """All that bundling needs from the rest of the app, so that no other edit makes it dirty."""

    app: AppTarget
    id: str
    handlers: tuple[Handler, ...]
    unit: UnitRequest

    @property
    def bundling(self) -> Bundling:
        return self.app.bundling_of(self.id)


@dataclass(frozen=True)
class FunctionRequests:
    by_id: dict[str, FunctionRequest] = field(hash=False)


@rule
async def gather_handlers(app: AppTarget) -> FunctionRequests:
    """Empty if the app has a mistake that a bundle would only repeat."""
    compiled = await compile_program(app, **implicitly())
    if has_errors(compiled.diagnostics):
        return FunctionRequests({})
    functions = await find_functions(app, **implicitly())
    program = await load_program(app)
    infra = await find_infra_summary(app, **implicitly())
    by_id = {}
    for name, handlers in functions.all:
        unit = UnitRequest.of(app, program, infra, roots_of(handlers))
        by_id[name] = FunctionRequest(app, name, handlers, unit)
    return FunctionRequests(by_id)


@rule
async def select_handlers(batch: Batch) -> FunctionRequests:
    """Where an edit to another batch stops, since this is then equal to what it was."""
    gathered = (await gather_handlers(batch.app, **implicitly())).by_id
    return FunctionRequests({name: gathered[name] for name in batch.ids if name in gathered})


@dataclass(frozen=True)
class Architecture:
    name: Optional[str]


@rule
async def find_architecture(request: FunctionRequest) -> Architecture:
    """The one setting that a zip can depend on, and only if it holds a native package."""
    record = (await evaluate(request.app, **implicitly())).record
    name = record and setting_of(record, request.id, "architecture")
    return Architecture(str(name) if name in AWS.architectures else None)


def rules() -> Iterable[Rule]:
    return collect_rules()
