"""`pants tailor`: a target for each new app, and owners for the files that apps import."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pants.core.goals.tailor import (
    AllOwnedSources,
    PutativeTarget,
    PutativeTargets,
    PutativeTargetsRequest,
)
from pants.core.target_types import FilesGeneratorTarget
from pants.engine.addresses import Address
from pants.engine.fs import PathGlobs
from pants.engine.rules import Rule
from pants.engine.target import AllUnexpandedTargets
from pants.engine.unions import UnionRule
from pants.util.dirutil import group_by_dir
from pants.util.logging import LogLevel

from notation_core.builder.compiler.link.program import is_code
from notation_core.builder.compiler.parse.module import JAVASCRIPT, TYPESCRIPT
from notation_pants.compat import (
    collect_rules,
    concurrently,
    implicitly,
    path_globs_to_digest,
    read_unretained,
    rule,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.target_types import NotationApp
from notation_pants.util_rules.app import AppTarget, find_layout
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.inference import select_inputs
from notation_pants.util_rules.programs import load_program
from notation_pants.util_rules.targets import find_owned_files

# Many folders named `infra` belong to other tools.
_USES_NOTATION = re.compile(rb"""["']@notation/|\bwith\s*\{\s*["']?type["']?\s*:\s*["']runtime""")


@dataclass(frozen=True)
class PutativeNotationTargetsRequest(PutativeTargetsRequest):
    pass


def _app_folder(folder: str) -> str | None:
    """The parent of the nearest `infra` folder at or above this one."""
    parent, found, _ = f"/{folder}/".rpartition("/infra/")
    return parent.removeprefix("/") if found else None


async def _files_of(apps: Iterable[AppTarget]) -> tuple[set[str], set[str]]:
    """The files that these apps own, and those that they read."""
    apps = list(apps)
    owned, read = await concurrently(
        concurrently(find_owned_files(app, **implicitly()) for app in apps),
        concurrently(select_inputs(app, **implicitly()) for app in apps),
    )
    return {p for each in owned for p in each.paths}, {p for each in read for p in each.paths}


async def _find_new_apps(folders: Iterable[str], known: list[AppTarget]) -> list[AppTarget]:
    taken = {app.folder for app in known}
    searched = [folder for folder in folders if _app_folder(folder) not in (None, *taken)]
    globs = PathGlobs(
        f"{literal_glob(folder)}/*{extension}"
        for folder in searched
        for extension in (*TYPESCRIPT, *JAVASCRIPT)
    )
    owned, read = await _files_of(known)
    found = {
        _app_folder(posixpath.dirname(file.path)) or ""
        for file in await read_unretained(await path_globs_to_digest(globs))
        if is_code(file.path) and file.path not in owned and file.path not in read
        if _USES_NOTATION.search(file.content)
    }
    apps = [
        AppTarget.of(NotationApp({}, Address(folder, target_name="app")))
        for folder in sorted(found)
    ]
    layouts, inputs = await concurrently(
        concurrently(find_layout(app, **implicitly()) for app in apps),
        concurrently(select_inputs(app, **implicitly()) for app in apps),
    )
    programs = await concurrently(load_program(app) for app in apps)
    # A library of constructs looks like an app, but has no functions and another app imports it.
    return [
        app
        for app, layout, program in zip(apps, layouts, programs)
        if program.wired
        or not any(
            other is not app and not used.paths.isdisjoint(layout.infra)
            for other, used in zip(apps, inputs)
        )
    ]


def _owner(folder: str, names: Iterable[str]) -> PutativeTarget:
    # Pants writes these between quotes without escaping them.
    literal = {name: re.sub(r'["\\]', "?", glob.escape(name)) for name in sorted(names)}
    sources = {
        f"*{posixpath.splitext(name)[1]}" if is_code(name) else pattern
        for name, pattern in literal.items()
    }
    return PutativeTarget.for_target_type(
        FilesGeneratorTarget,
        folder,
        "notation-inputs",
        triggering_sources=literal.values(),
        kwargs={"sources": tuple(sorted(sources))},
    )


@rule(desc="Find Notation apps and their unowned inputs", level=LogLevel.DEBUG)
async def find_putative_targets(
    request: PutativeNotationTargetsRequest,
    targets: AllUnexpandedTargets,
    owned_by_targets: AllOwnedSources,
    notation: NotationSubsystem,
) -> PutativeTargets:
    if not notation.tailor:
        return PutativeTargets()
    known = [AppTarget.of(target) for target in targets if isinstance(target, NotationApp)]
    new = await _find_new_apps(request.dirs, known)
    owned, read = await _files_of([*known, *new])
    unowned = group_by_dir(read - owned - set(owned_by_targets))
    return PutativeTargets(
        [
            # With no sources here, Pants does not narrow an app that overlaps other targets.
            *(PutativeTarget(app.folder, "app", NotationApp.alias, (), ()) for app in new),
            *(_owner(folder, unowned[folder]) for folder in request.dirs if folder in unowned),
        ]
    )


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(PutativeTargetsRequest, PutativeNotationTargetsRequest)]
