"""`pants check`: runs TypeScript on each app. It needs no evaluation, and writes nothing."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from pants.core.goals.check import CheckRequest, CheckResult, CheckResults
from pants.engine.fs import AddPrefix, Digest, FileContent, MergeDigests, PathGlobs
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.engine.target import FieldSet
from pants.engine.unions import UnionRule
from pants.option.option_types import SkipOption
from pants.option.subsystem import Subsystem
from pants.util.logging import LogLevel

from notation_core.diagnostics import AppError, Diagnostic, has_errors
from notation_core.resolution import Resolver
from notation_core.resolution.config import parse_config
from notation_core.resolution.files import LoadedFiles
from notation_core.resolution.sources import is_declaration
from notation_core.resolution.tree import is_outside, join, relative
from notation_core.typegen.declarations import ENV_FILE
from notation_core.typegen.project import project_for
from notation_core.typegen.support import NODE_TYPES_FOLDER
from notation_core.typegen.tsc_inputs import TscInputs
from notation_core.typegen.tsc_output import CHECK_ROOT, parse_tsc_output
from notation_core.typegen.tsconfig import declaration_globs
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    execute_process,
    implicitly,
    merge_digests,
    path_globs_to_digest,
    path_globs_to_paths,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.target_types import NOT_SOURCES, MemberSourceField
from notation_pants.util_rules.app import find_layout
from notation_pants.util_rules.declarations import (
    AppsInFolder,
    apps_by_folder,
    generate_declarations,
)
from notation_pants.util_rules.files import literal_glob, with_files
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.mounts import mount_packages
from notation_pants.util_rules.report import rendered
from notation_pants.util_rules.repository import excluding, survey
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, NodeTypes, Sdk, Tsc


class NotationCheck(Subsystem):
    options_scope = "notation-check"
    name = "TypeScript for Notation apps"
    help = "Checks the types of Notation apps with TypeScript."

    skip = SkipOption("check")


@dataclass(frozen=True)
class CheckFieldSet(FieldSet):
    required_fields = (MemberSourceField,)


class CheckAppsRequest(CheckRequest[CheckFieldSet]):
    field_set_type = CheckFieldSet
    tool_name = NotationCheck.options_scope


@dataclass(frozen=True)
class TypeErrors:
    diagnostics: tuple[Diagnostic, ...]


async def _find_roots(group: AppsInFolder, files: LoadedFiles) -> set[str]:
    """The apps' modules and tests, and the declaration files that their tsconfig takes in."""
    tsconfig = await with_files(files, Resolver(files, group.folder).tsconfig)
    if tsconfig is None:
        globs = declaration_globs(group.folder, {})
    else:
        content = await with_files(files, lambda: files.read(tsconfig))
        globs = declaration_globs(posixpath.dirname(tsconfig), parse_config(tsconfig, content))
    globs = (*globs, *NOT_SOURCES)
    links = await survey(globs)
    found = await path_globs_to_paths(PathGlobs([*globs, *excluding(links)]))
    roots = {p for p in found.files if is_declaration(p) and posixpath.basename(p) != ENV_FILE}
    for app in group.apps:
        layout = await find_layout(app, **implicitly())
        roots.update(layout.infra, layout.runtime, layout.tests)
    return roots


async def _digest_of(paths: Iterable[str]) -> Digest:
    return await path_globs_to_digest(PathGlobs(sorted(map(literal_glob, paths))))


@rule
async def find_type_errors(
    group: AppsInFolder, tsc: Tsc, sdk: Sdk, node_types: NodeTypes
) -> TypeErrors:
    configuration = await read_configuration(AppFolder(group.folder), **implicitly())
    if configuration.diagnostics:
        return TypeErrors(configuration.diagnostics)
    files = LoadedFiles()
    declarations, roots = await concurrently(
        generate_declarations(group, **implicitly()), _find_roots(group, files)
    )
    files.contents.update(
        (f.path, f.content) for f in await read_unretained(await _digest_of(roots))
    )
    inputs = TscInputs(files, group.folder, roots)
    try:
        project = await with_files(files, lambda: project_for(inputs, declarations, sdk.files))
        prefixes = [join(CHECK_ROOT, configuration.lock_root)]
        # Shared code outside the app's project uses the app's packages.
        if any(is_outside(relative(path, configuration.lock_root)) for path in inputs.sources):
            prefixes.append(CHECK_ROOT)
        packages = await mount_packages(group.folder, inputs.packages, prefixes)
    except AppError as error:
        return TypeErrors((*declarations.diagnostics, *error.diagnostics))

    parts = await concurrently(
        _digest_of(project.copied),
        store_unretained(FileContent(*entry) for entry in project.generated.items()),
    )
    sources = await merge_digests(MergeDigests(parts))
    process = Process(
        [tsc.path, "--pretty", "false", "--project", join(CHECK_ROOT, project.derived)],
        description=f"Check the types of {group.apps[0].address}",
        level=LogLevel.DEBUG,
        input_digest=await add_prefix(AddPrefix(sources, CHECK_ROOT)),
        immutable_input_digests={
            **tsc.immutable_input_digests,
            **packages,
            join(CHECK_ROOT, NODE_TYPES_FOLDER): node_types.digest,
        },
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_process(process, **implicitly())
    printed = (result.stdout + result.stderr).decode(errors="replace")
    found = parse_tsc_output(printed, project.tsconfig)
    if result.exit_code != 0 and not found:
        found = [Diagnostic(f"tsc ended with status {result.exit_code}\n{printed[-2000:]}".strip())]
    # The analysis and tsc both report a syntax error.
    lines = {(each.site.path, each.site.line) for each in declarations.diagnostics if each.site}
    new = (each for each in found if not each.site or (each.site.path, each.site.line) not in lines)
    return TypeErrors((*declarations.diagnostics, *new))


@rule(desc="Check types with TypeScript", level=LogLevel.DEBUG)
async def check_apps(request: CheckAppsRequest, options: NotationCheck) -> CheckResults:
    members = [] if options.skip else [each.address for each in request.field_sets]
    groups = await apps_by_folder(members)
    errors = await concurrently(find_type_errors(group, **implicitly()) for group in groups)
    # One result, so that a mistake in code that several apps share is shown once.
    found = [each for of_app in errors for each in of_app.diagnostics]
    result = CheckResult(int(has_errors(found)), await rendered(found), "")
    return CheckResults([result] if groups else [], checker_name=request.tool_name)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), UnionRule(CheckRequest, CheckAppsRequest)]
