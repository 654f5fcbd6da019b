"""`pants check`: runs TypeScript on each app. It needs no evaluation, and writes nothing."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from pants.core.goals.check import CheckRequest, CheckResult, CheckResults
from pants.engine.rules import Rule
from pants.engine.target import FieldSet
from pants.engine.unions import UnionRule
from pants.option.option_types import SkipOption
from pants.option.subsystem import Subsystem
from pants.util.logging import LogLevel

from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.config import parse_config
from notation_core.builder.typegen.project import Check, Project, project_for
from notation_core.builder.typegen.tsc_inputs import TscInputs
from notation_core.builder.typegen.tsc_output import parse_tsc_output
from notation_core.builder.typegen.tsconfig import declaration_globs
from notation_core.shared.diagnostics import AppError, Diagnostic, has_errors
from notation_pants.compat import collect_rules, concurrently, execute_process, implicitly, rule
from notation_pants.target_types import MemberSourceField
from notation_pants.util_rules.app import AppTarget, find_layout
from notation_pants.util_rules.app_types import AppsInFolder, apps_by_folder, generate_declarations
from notation_pants.util_rules.generated import generated_by
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.report import rendered
from notation_pants.util_rules.repository import RepositoryFiles
from notation_pants.util_rules.resolving import with_files
from notation_pants.util_rules.tools import Sdk
from notation_pants.util_rules.typescript import (
    TscSandbox,
    find_ambient,
    load_together,
    tsc_sandbox,
)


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


async def _find_roots(group: AppsInFolder, files: RepositoryFiles) -> set[str]:
    """The apps' modules and tests, and the declaration files that their tsconfig takes in."""
    tsconfig = await with_files(files, Resolver(files, group.folder).tsconfig)
    if tsconfig is None:
        globs = declaration_globs(group.folder, {})
    else:
        content = await with_files(files, lambda: files.read(tsconfig))
        globs = declaration_globs(posixpath.dirname(tsconfig), parse_config(tsconfig, content))
    roots = set(await find_ambient(globs, files))
    for app in group.apps:
        layout = await find_layout(app, **implicitly())
        roots.update(layout.infra, layout.runtime, layout.tests)
    return roots


async def _run(
    sandbox: TscSandbox, project: Project, check: Check, app: AppTarget
) -> list[Diagnostic]:
    subject = app.address if check == project.checks[0] else f"{check.tsconfig} for {app.address}"
    process = sandbox.process(f"Check the types of {subject}", check.derived)
    result = await execute_process(process, **implicitly())
    printed = (result.stdout + result.stderr).decode(errors="replace")
    found = parse_tsc_output(printed, check.tsconfig)
    if result.exit_code != 0 and not found:
        found = [Diagnostic(f"tsc ended with status {result.exit_code}\n{printed[-2000:]}".strip())]
    return found


@rule
async def find_type_errors(group: AppsInFolder, sdk: Sdk) -> TypeErrors:
    configuration = await read_configuration(AppFolder(group.folder), **implicitly())
    if configuration.diagnostics:
        return TypeErrors(configuration.diagnostics)
    files = RepositoryFiles(generated=await generated_by(group.generators))
    declarations, roots = await concurrently(
        generate_declarations(group, **implicitly()), _find_roots(group, files)
    )
    await load_together(files, roots)
    inputs = TscInputs(files, group.folder, roots)
    try:
        project = await with_files(files, lambda: project_for(inputs, declarations, sdk.files))
        sandbox = await tsc_sandbox(
            group.folder, configuration.lock_root, files, inputs, project.generated
        )
    except AppError as error:
        return TypeErrors((*declarations.diagnostics, *error.diagnostics))
    by_check = await concurrently(
        _run(sandbox, project, check, group.apps[0]) for check in project.checks
    )
    found = [each for each in project.judged(by_check) if declarations.is_ours_to_judge(each)]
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
