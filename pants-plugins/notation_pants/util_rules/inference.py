"""Infers dependencies, from the same resolution that builds use."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.internals.graph import OwnersRequest
from pants.engine.rules import Rule
from pants.engine.target import (
    FieldSet,
    InferDependenciesRequest,
    InferredDependencies,
    WrappedTargetRequest,
)
from pants.engine.unions import UnionRule

from notation_core.builder.compiler.link.program import Program, is_code, reach
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.resolution import Unresolved
from notation_core.shared.diagnostics import Diagnostic
from notation_pants import target_types as types
from notation_pants.compat import (
    collect_rules,
    concurrently,
    find_owners,
    implicitly,
    resolve_target,
    rule,
)
from notation_pants.util_rules.app import AppTarget, declared_addresses, planned_app
from notation_pants.util_rules.functions import find_functions
from notation_pants.util_rules.generated import generated_by
from notation_pants.util_rules.matching import files_matching
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.prebuilt import find_code_targets
from notation_pants.util_rules.programs import crawl, load_program, to_build, written_app_of
from notation_pants.util_rules.targets import file_address, find_owned_files, select_members


def _inputs_of(program: Program, path: str) -> list[str]:
    source = program.sources.get(path)
    if source is None:
        return []
    return [*(file_of(to) for _, to in source.local_edges), *source.other_inputs]


async def _owners(app: AppTarget, paths: Iterable[str]) -> dict[str, tuple[Address, ...]]:
    owned = (await find_owned_files(app, **implicitly())).paths
    paths = sorted(set(paths))
    outside = [path for path in paths if path not in owned and "node_modules/" not in path]
    found = await concurrently(find_owners(OwnersRequest((p,)), **implicitly()) for p in outside)
    return {
        **{path: (file_address(app, path),) for path in paths if path in owned},
        **{path: tuple(owners) for path, owners in zip(outside, found)},
    }


@dataclass(frozen=True, eq=False)
class _AllCode:
    program: Program


@rule
async def load_all_code(app: AppTarget) -> _AllCode:
    """Unlike a build, this takes in tests, and files that nothing imports yet."""
    owned = await find_owned_files(app, **implicitly())
    return _AllCode((await crawl(app, filter(is_code, owned.paths))).program)


async def _file_inputs(app: AppTarget, path: str) -> list[str]:
    """A file outside the app may have an owner that infers nothing, so look through those."""
    program = (await load_all_code(app, **implicitly())).program
    owned = (await find_owned_files(app, **implicitly())).paths
    inputs = reach(
        _inputs_of(program, path), lambda p: () if p in owned else _inputs_of(program, p)
    )
    if path in program.sources:
        inputs += (await read_configuration(AppFolder(app.folder), **implicitly())).inputs
    return [each for each in inputs if each != path]


async def _targets_in_other_apps(app: AppTarget, paths: Iterable[str]) -> list[Address]:
    """This app may own another's infra too, but only that app's target knows what it imports."""
    owners = (await load_all_code(app, **implicitly())).program.owners
    theirs = [path for path in paths if path in owners]
    return list(await find_owners(OwnersRequest(tuple(theirs)), **implicitly())) if theirs else []


async def _generators_needed(app: AppTarget, paths: Iterable[str]) -> tuple[Address, ...]:
    """An import that no file on disk answers may be of one that is generated."""
    sources = (await load_all_code(app, **implicitly())).program.sources
    targets = (each for path in paths if path in sources for each in sources[path].targets)
    if not any(isinstance(each, Unresolved) for each in targets):
        return ()
    return (await to_build(app)).generators.addresses


async def _function_inputs(app: AppTarget, function_id: str) -> list[str]:
    functions, assets = await concurrently(
        find_functions(app, **implicitly()),
        files_matching(app.bundling_of(function_id).assets),
    )
    handlers = (each for f in functions.all if f.id == function_id for each in f.handlers)
    return [*(handler.module for handler in handlers), *assets]


@dataclass(frozen=True)
class _Inputs:
    paths: frozenset[str]


@rule
async def select_inputs(app: AppTarget) -> _Inputs:
    program = await load_program(app)
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    paths = (each for path in program.sources for each in _inputs_of(program, path))
    generated = await generated_by(app.generators)
    return _Inputs(frozenset([*paths, *configuration.inputs]) - generated.paths)


async def _other_assembly_inputs(app: AppTarget) -> list[str]:
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    paths = [*configuration.inputs, *await files_matching(app.extension_files)]
    if app.sees_generated:
        # Some of its functions and modules may have no target to bring these in.
        assets = await concurrently(files_matching(each.assets) for each in app.bundlings)
        paths += (path for each in assets for path in each)
        paths += [*(await select_inputs(app, **implicitly())).paths]
    return paths


@dataclass(frozen=True)
class MemberFieldSet(FieldSet):
    required_fields = (types.MemberDependenciesField,)


class InferMemberDependencies(InferDependenciesRequest):  # type: ignore[type-arg]
    infer_from = MemberFieldSet


@rule(desc="Infer the dependencies of an app's targets")
async def infer_dependencies(request: InferMemberDependencies) -> InferredDependencies:
    address = request.field_set.address
    wanted = WrappedTargetRequest(address, description_of_origin="dependency inference")
    target = (await resolve_target(wanted, **implicitly())).target
    if target.has_field(types.PlanAppField):
        planned = await planned_app(address, target[types.PlanAppField])
        return InferredDependencies([planned.create_generated(types.ASSEMBLY_NAME)])
    if not address.is_generated_target:
        return InferredDependencies([])
    app = await written_app_of(address)
    direct: list[Address] = []
    if address.is_file_target:
        paths = await _file_inputs(app, address.filename)
        direct += await _targets_in_other_apps(app, paths)
        direct += await _generators_needed(app, [address.filename, *paths])
    elif target.has_field(types.FunctionIdField):
        paths = await _function_inputs(await to_build(app), target[types.FunctionIdField].value)
        direct += await declared_addresses(app)
    else:
        members, built = await select_members(app, **implicitly()), await to_build(app)
        paths = [*members.infra, *await _other_assembly_inputs(built)]
        direct += [*map(app.address.create_generated, members.functions)]
        direct += await declared_addresses(app)
        direct += (await find_code_targets(built, **implicitly())).addresses
    owners = await _owners(app, paths)
    return InferredDependencies([*direct, *(each for own in owners.values() for each in own)])


@dataclass(frozen=True)
class UnownedInputs:
    warnings: tuple[Diagnostic, ...]


@rule
async def find_unowned_inputs(app: AppTarget) -> UnownedInputs:
    inputs = await select_inputs(app, **implicitly())
    owners = await _owners(await written_app_of(app.address), inputs.paths)
    unowned = "".join(f"\n    {path}" for path, own in owners.items() if not own)
    warning = Diagnostic(
        f"no target owns these inputs of {app.address}, so `--changed-since` cannot see them:"
        + unowned,
        help="run `pants tailor ::` to add their owners",
        severity="warning",
    )
    return UnownedInputs((warning,) if unowned else ())


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(InferDependenciesRequest, InferMemberDependencies)]
