"""`pants notation-types`: writes what an editor, plain tsc and other test runners need."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from pants.base.build_root import BuildRoot
from pants.engine.addresses import Address
from pants.engine.console import Console
from pants.engine.fs import FileContent, Workspace
from pants.engine.goal import Goal, GoalSubsystem
from pants.engine.rules import Rule
from pants.engine.target import FilteredTargets

from notation_core.builder.resolution import Resolver
from notation_core.builder.typegen.support import (
    NODE_TYPES_FOLDER,
    app_files,
    out_of_date,
    summary_of,
    support_files,
)
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_pants.compat import (
    collect_rules,
    concurrently,
    goal_rule,
    implicitly,
    read_unretained,
    store_unretained,
)
from notation_pants.target_types import AssemblyFolderField, MemberSourceField
from notation_pants.util_rules.app_types import AppsInFolder, apps_by_folder, generate_declarations
from notation_pants.util_rules.report import rendered
from notation_pants.util_rules.repository import RepositoryFiles
from notation_pants.util_rules.resolving import with_files
from notation_pants.util_rules.tools import install_node_types, load_sdk


async def _files_for(group: AppsInFolder) -> tuple[dict[str, bytes], tuple[Diagnostic, ...]]:
    declarations, files = await generate_declarations(group, **implicitly()), RepositoryFiles()
    tsconfig = await with_files(files, Resolver(files, group.folder).tsconfig)
    try:
        return app_files(declarations, tsconfig), ()
    except AppError as error:
        return {}, error.diagnostics


async def type_files(members: Iterable[Address]) -> tuple[dict[str, bytes], list[Diagnostic]]:
    """For the apps that own `members`, by path, with any mistakes."""
    groups, sdk, node_types = await concurrently(
        apps_by_folder(members), load_sdk(**implicitly()), install_node_types(**implicitly())
    )
    files = support_files(sdk.files)
    for file in await read_unretained(node_types.digest):
        files[posixpath.join(NODE_TYPES_FOLDER, file.path)] = file.content
    problems: list[Diagnostic] = []
    for own, found in await concurrently(_files_for(group) for group in groups):
        files.update(own)
        problems += found
    return files, problems


class NotationTypesSubsystem(GoalSubsystem):
    name = "notation-types"
    help = "Write each Notation app's `notation-env.d.ts`, and the SDK's types, for editors."


class NotationTypes(Goal):
    subsystem_cls = NotationTypesSubsystem
    environment_behavior = Goal.EnvironmentBehavior.LOCAL_ONLY


@goal_rule
async def write_types(
    targets: FilteredTargets, build_root: BuildRoot, workspace: Workspace, console: Console
) -> NotationTypes:
    members = [
        target.address
        for target in targets
        if target.has_field(MemberSourceField) or target.has_field(AssemblyFolderField)
    ]
    if not members:
        console.print_stderr("No Notation app was named. Try `notation-types ::`.")
        return NotationTypes(exit_code=0)
    files, problems = await type_files(members)
    # Writing an equal file would wake editors, and `--loop` itself.
    changed = out_of_date(build_root.pathlib_path, files)
    if changed:
        digest = await store_unretained(FileContent(*entry) for entry in changed.items())
        workspace.write_digest(digest)
    for path in summary_of(changed):
        console.print_stdout(f"Wrote {path}")
    if problems:
        console.print_stderr(await rendered(problems))
    elif not changed:
        console.print_stdout("The types are up to date.")
    return NotationTypes(exit_code=1 if problems else 0)


def rules() -> Iterable[Rule]:
    return collect_rules()
