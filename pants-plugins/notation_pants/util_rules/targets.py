"""Generates an app's targets: one for each file, one for each function, and the assembly."""

from __future__ import annotations

import difflib
import glob
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.rules import Rule
from pants.engine.target import (
    GeneratedTargets,
    GenerateTargetsRequest,
    InvalidFieldException,
    Target,
)
from pants.engine.unions import UnionMembership, UnionRule

from notation_core.builder.app_fields import names_a_file
from notation_core.builder.compiler.link.written_ids import written_function_ids
from notation_core.builder.compiler.parse.text import file_of, is_text_module
from notation_core.builder.resolution.tree import is_outside, relative
from notation_core.shared.diagnostics import has_errors
from notation_pants import target_types as types
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import AppTarget, find_layout, function_target
from notation_pants.util_rules.functions import find_functions
from notation_pants.util_rules.matching import files_matching
from notation_pants.util_rules.modules import follow_imports
from notation_pants.util_rules.programs import load_program, to_build
from notation_pants.util_rules.tools import ToolError
from notation_pants.util_rules.units import compile_program


@dataclass(frozen=True)
class OwnedFiles:
    paths: frozenset[str]


@dataclass(frozen=True)
class _TextFiles:
    paths: tuple[str, ...]


@rule
async def select_text_files(app: AppTarget) -> _TextFiles:
    """Those in the app's folder that it imports as text, which no glob could foresee."""
    layout = await find_layout(app, **implicitly())
    program = await load_program(app)
    tests = await follow_imports(app.folder, app.generators, layout.tests, but=program.sources)
    files = {file_of(path) for path in (*program.sources, *tests) if is_text_module(path)}
    return _TextFiles(tuple(sorted(p for p in files if not is_outside(relative(p, app.folder)))))


@rule
async def find_owned_files(app: AppTarget) -> OwnedFiles:
    layout = await find_layout(app, **implicitly())
    globs = [app.owned, app.extension_files, *(each.assets for each in app.bundlings)]
    # A build that needs a file behind an absolute link says so itself.
    matched = await concurrently(files_matching(each, lambda _: False) for each in globs)
    texts = await select_text_files(app, **implicitly())
    others = (path for each in (*matched, texts.paths) for path in each)
    return OwnedFiles(frozenset([*layout.infra, *layout.runtime, *layout.tests, *others]))


def file_address(app: AppTarget, path: str) -> Address:
    return app.address.create_file(relative(path, app.folder))


@dataclass(frozen=True)
class _Members(EngineAwareReturnType):
    infra: frozenset[str]
    runtime: frozenset[str]
    functions: tuple[str, ...] = ()
    lacks_tools: bool = False

    def cacheable(self) -> bool:
        """Pants sees no change when a rule that failed goes back to its last good value."""
        return not self.lacks_tools


@dataclass(frozen=True)
class _Sides:
    infra: frozenset[str]
    runtime: frozenset[str]
    are_sound: bool


@rule
async def select_sides(app: AppTarget) -> _Sides:
    """If `select_members` saw each edit, Pants would drop its check of evaluation and run that."""
    program = await load_program(app)
    compiled = await compile_program(app, **implicitly())
    return _Sides(
        program.infra.difference(program.owners),
        program.runtime,
        not has_errors(compiled.diagnostics),
    )


@rule
async def select_members(app: AppTarget) -> _Members:
    """All that targets need from the app's code, so most edits do not generate them again."""
    sides = await select_sides(app, **implicitly())
    if (await to_build(app)).sees_generated:
        # Evaluating it would run generators, which may in turn wait for these targets.
        return _Members(sides.infra, sides.runtime, written_function_ids(await load_program(app)))
    if not sides.are_sound:
        return _Members(sides.infra, sides.runtime)
    try:
        functions = await find_functions(app, **implicitly())
    except ToolError:
        # Building the app reports it. Listing the repository needs no Node.
        return _Members(sides.infra, sides.runtime, lacks_tools=True)
    ids = tuple(each.id for each in functions.all if functions.are_sound)
    return _Members(sides.infra, sides.runtime, ids)


def _refuse_unknown_files(
    app: AppTarget, override_keys: Iterable[str], paths: Iterable[str]
) -> None:
    files = {posixpath.relpath(path, app.folder or ".") for path in paths}
    problems = []
    for key in override_keys:
        if not names_a_file(key) or key in files:
            continue
        problem = f"The `overrides` of {app.address} name {key}, which is not one of its files."
        if close := difflib.get_close_matches(key, files, 1):
            problems.append(f"{problem} Did you mean {close[0]}?")
        else:
            problems.append(f"{problem} Give a path from the app's folder, with no wildcard.")
    if problems:
        raise InvalidFieldException("\n".join(problems))


class GenerateAppTargets(GenerateTargetsRequest):  # type: ignore[type-arg]
    generate_from = types.NotationApp


@rule(desc="Generate an app's targets")
async def generate_app_targets(
    request: GenerateAppTargets, unions: UnionMembership
) -> GeneratedTargets:
    generator = request.generator
    app = AppTarget.of(generator)
    layout, owned, members = await concurrently(
        find_layout(app, **implicitly()),
        find_owned_files(app, **implicitly()),
        select_members(app, **implicitly()),
    )
    common = {
        key: value for key, value in request.template.items() if key in ("description", "tags")
    }
    overrides = generator[types.AppOverridesField].flatten()
    kinds: dict[str, type[Target]] = {
        **dict.fromkeys(sorted(owned.paths), types.NotationSharedFile),
        **dict.fromkeys(members.infra, types.NotationInfraModule),
        **dict.fromkeys(members.runtime, types.NotationRuntimeModule),
        **dict.fromkeys(layout.tests, types.NotationTest),
    }
    _refuse_unknown_files(app, overrides, kinds)
    targets = []
    for path, kind in kinds.items():
        source = posixpath.relpath(path, app.folder or ".")
        values = {**common, **overrides.get(source, {}), "source": glob.escape(source)}
        address = file_address(app, path)
        targets.append(kind(values, address, unions, residence_dir=posixpath.dirname(path)))
    for name in members.functions:
        targets.append(function_target(generator, name, {**common, **overrides.get(name, {})}))
    address = app.address.create_generated(types.ASSEMBLY_NAME)
    targets.append(
        types.NotationAssembly({**common, "output_path": app.output_path}, address, unions)
    )
    return GeneratedTargets(generator, targets)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(GenerateTargetsRequest, GenerateAppTargets)]
