"""Everything that differs between versions of Pants.

Rules call each other by name, as Pants 2.25 and later expect. Dropping 2.17 deletes `pants_2_17`.
"""

from __future__ import annotations

from notation_pants.compat.version import IS_2_17, VERSION

# isort: split

import dataclasses
from typing import Any, cast

from pants.core.goals.deploy import DeploySubsystem
from pants.core.goals.test import ShowOutput, TestResult
from pants.engine.addresses import Address
from pants.engine.env_vars import EnvironmentVars, EnvironmentVarsRequest
from pants.engine.fs import Snapshot
from pants.engine.platform import Platform
from pants.engine.process import FallibleProcessResult, Process, ProcessExecutionEnvironment
from pants.engine.rules import collect_rules

if IS_2_17:
    from notation_pants.compat.pants_2_17 import *
else:
    from notation_pants.compat.current import *

__all__ = [
    "add_prefix",
    "collect_rules",
    "concurrently",
    "create_digest",
    "determine_source_files",
    "digest_subset_to_digest",
    "digest_to_snapshot",
    "download_external_tool",
    "environment_aware_package",
    "environment_vars_subset",
    "execute_locally",
    "execute_process",
    "filter_targets",
    "find_all_targets",
    "find_all_unexpanded_targets",
    "find_owners",
    "get_digest_contents",
    "get_digest_entries",
    "goal_rule",
    "hydrate_sources",
    "implicitly",
    "is_dry_run",
    "merge_digests",
    "parse_address_family",
    "path_globs_to_digest",
    "path_globs_to_paths",
    "read_unretained",
    "remove_prefix",
    "resolve_dependencies",
    "resolve_source_paths",
    "resolve_target",
    "resolve_target_parametrizations",
    "resolve_targets",
    "resolve_unexpanded_targets",
    "resolve_unparsed_address_inputs",
    "result_of_test",
    "result_of_unrun_test",
    "rule",
    "run_interactive_process",
    "store_unretained",
    "transitive_targets",
]


async def environment_vars_subset(request: EnvironmentVarsRequest, **_: object) -> EnvironmentVars:
    """The order of this rule's parameters changed in 2.29, so the request goes implicitly."""
    return await environment_vars_rule(**implicitly({request: EnvironmentVarsRequest}))


def is_dry_run(deploy: DeploySubsystem) -> bool:
    """Pants 2.17 has no `experimental-deploy --dry-run`."""
    return VERSION >= (2, 25) and cast(Any, deploy).dry_run is True


def result_of_test(
    result: FallibleProcessResult, address: Address, shown: ShowOutput, reports: Snapshot
) -> TestResult:
    """Since Pants can retry tests, it takes every attempt."""
    attempts: Any = result if IS_2_17 else (result,)
    return TestResult.from_fallible_process_result(attempts, address, shown, xml_results=reports)


def result_of_unrun_test(mistakes: str, address: Address, shown: ShowOutput) -> TestResult:
    output: dict[str, Any] = {"stderr_bytes": mistakes.encode()}
    if IS_2_17:
        output = {"stderr": mistakes}
    return dataclasses.replace(TestResult.no_tests_found(address, shown), exit_code=1, **output)


async def execute_locally(process: Process) -> FallibleProcessResult:
    """Run on this machine even under remote execution, whose workers may have no network."""
    newer_settings: dict[str, Any] = {}
    if VERSION >= (2, 25):
        newer_settings["execute_in_workspace"] = False
    if VERSION >= (2, 27):
        newer_settings["keep_sandboxes"] = "never"
    this_machine = ProcessExecutionEnvironment(
        environment_name=None,
        platform=Platform.create_for_localhost().value,
        docker_image=None,
        remote_execution=False,
        remote_execution_extra_platform_properties=(),
        **newer_settings,
    )
    return await execute_process(process, this_machine)
