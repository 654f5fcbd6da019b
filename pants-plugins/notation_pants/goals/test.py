"""`pants test`: runs each test file in its own Node process, under the loader hook."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Optional

from pants.core.goals.test import (
    TestDebugRequest,
    TestExtraEnv,
    TestFieldSet,
    TestRequest,
    TestResult,
    TestSubsystem,
)
from pants.engine.addresses import Addresses
from pants.engine.fs import Digest, FileContent, MergeDigests, PathGlobs, RemovePrefix
from pants.engine.process import InteractiveProcess, Process, ProcessCacheScope
from pants.engine.rules import Rule
from pants.engine.unions import UnionMembership, UnionRule
from pants.option.option_types import ArgsListOption, SkipOption
from pants.option.subsystem import Subsystem
from pants.util.frozendict import FrozenDict
from pants.util.logging import LogLevel

from notation_core.builder.compiler.esbuild import OUTPUT_FOLDER
from notation_core.builder.loader.table import Compilation
from notation_core.builder.typegen.declarations import specifier_from
from notation_core.builder.typegen.support import LOADER_FOLDER, loader_hooks
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_core.shared.errors import NotationError
from notation_pants import target_types as fields
from notation_pants.compat import (
    collect_rules,
    concurrently,
    digest_to_snapshot,
    execute_process,
    implicitly,
    merge_digests,
    read_unretained,
    remove_prefix,
    resolve_targets,
    result_of_test,
    result_of_unrun_test,
    rule,
    store_unretained,
)
from notation_pants.util_rules.app import AppTarget, dependency_addresses, find_layout
from notation_pants.util_rules.declared import find_declared_files
from notation_pants.util_rules.generated import digest_matching, generated_by, sources_of
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.interpreters import LocalVariablesRequest, local_variables
from notation_pants.util_rules.matching import contents_matching
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.mounts import mount_packages
from notation_pants.util_rules.programs import app_of, crawl
from notation_pants.util_rules.report import rendered
from notation_pants.util_rules.tools import (
    REMOTE_CACHE_WAIT_MS,
    SYSTEM_PATH,
    Esbuild,
    Node,
    Sdk,
    find_local_node,
)

_TABLE = ".notation-test-modules.json"
_SANDBOX = re.compile(rb"(?:file://)?/[^\s(\"']*/pants-sandbox-\w+/")


class NotationTestOptions(Subsystem):
    options_scope = "notation-tests"
    name = "Node's test runner for Notation apps"
    help = "Runs the tests of Notation apps in Node, under the loader hook."

    skip = SkipOption("test")
    args = ArgsListOption(example="--test-name-pattern=refund", tool_name="Node", passthrough=True)


@dataclass(frozen=True)
class NotationTestFieldSet(TestFieldSet):
    required_fields = (fields.TestSourceField,)

    sources: fields.TestSourceField
    dependencies: fields.MemberDependenciesField
    timeout: fields.NotationTestTimeoutField
    env: fields.NotationTestEnvField


class NotationTestRequest(TestRequest):
    tool_subsystem = NotationTestOptions  # type: ignore[assignment]
    field_set_type = NotationTestFieldSet
    supports_debug = True


@dataclass(frozen=True)
class _TestFile:
    app: AppTarget
    path: str


@dataclass(frozen=True)
class _CompiledTest:
    digest: Optional[Digest] = None
    packages: FrozenDict[str, Digest] = FrozenDict()  # noqa: RUF009
    conditions: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


@rule
async def compile_test(test: _TestFile, esbuild: Esbuild, sdk: Sdk) -> _CompiledTest:
    app = test.app
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    if configuration.diagnostics:
        return _CompiledTest(diagnostics=configuration.diagnostics)
    layout = await find_layout(app, **implicitly())
    program = (await crawl(app, [*layout.infra, test.path])).program
    try:
        compilation = Compilation(program, [test.path], sdk.files)
        packages = await mount_packages(
            app.folder, compilation.packages, [configuration.lock_root], app.install_scripts
        )
    except AppError as error:
        return _CompiledTest(diagnostics=error.diagnostics)
    inputs = compilation.inputs()
    process = Process(
        [esbuild.path, *compilation.arguments()],
        description=f"Compile {test.path}",
        level=LogLevel.DEBUG,
        input_digest=await store_unretained(FileContent(*entry) for entry in inputs.items()),
        immutable_input_digests=esbuild.immutable_input_digests,
        output_directories=[OUTPUT_FOLDER],
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_process(process, **implicitly())
    if result.exit_code != 0:
        return _CompiledTest(diagnostics=tuple(compilation.errors(result.stderr)))
    made = await remove_prefix(RemovePrefix(result.output_digest, OUTPUT_FOLDER))
    outputs = {file.path: file.content for file in await read_unretained(made)}
    files = {_TABLE: compilation.table(outputs, "."), **loader_hooks(sdk.files)}
    generated = await generated_by(app.generators)
    parts = await concurrently(
        store_unretained(FileContent(*entry) for entry in files.items()),
        # Node quotes the user's own lines from these.
        digest_matching(PathGlobs(map(literal_glob, compilation.paths)), generated),
    )
    digest = await merge_digests(MergeDigests(parts))
    return _CompiledTest(digest, FrozenDict(packages), configuration.conditions)


async def _data_files(
    app: AppTarget, test: NotationTestFieldSet, unions: UnionMembership
) -> list[Digest]:
    """What a test may read: the app's assets and `dependencies`, and its own `dependencies`."""
    addresses = await dependency_addresses(app, test.address, test.dependencies.value or ())
    own = await sources_of(await resolve_targets(**implicitly({addresses: Addresses})), unions)
    assets = await concurrently(contents_matching(each.assets) for each in app.bundlings)
    declared = await find_declared_files(app, **implicitly())
    return [declared.digest, *assets, own]


@dataclass(frozen=True)
class _Prepared:
    process: Optional[Process] = None
    mistakes: str = ""


@rule
async def prepare_test(
    test: NotationTestFieldSet,
    node: Node,
    options: NotationTestOptions,
    goal: TestSubsystem,
    extra_env: TestExtraEnv,
    unions: UnionMembership,
) -> _Prepared:
    app, path = await app_of(test.address), test.address.filename
    compiled = await compile_test(_TestFile(app, path), **implicitly())
    if compiled.digest is None:
        return _Prepared(mistakes=await rendered(compiled.diagnostics))
    data, variables = await concurrently(
        _data_files(app, test, unions),
        local_variables(LocalVariablesRequest(test.env.sorted()), **implicitly()),
    )
    report = f"{test.address.path_safe_spec}.xml"
    reporters = {"spec": "stdout", **({"junit": report} if goal.report else {})}
    process = Process(
        [
            *(node.path, "--enable-source-maps", "--preserve-symlinks"),
            *(f"--conditions={name}" for name in compiled.conditions),
            f"--import={specifier_from(app.folder, LOADER_FOLDER)}/register.mjs",
            *(f"--test-reporter={name}" for name in reporters),
            *(f"--test-reporter-destination={place}" for place in reporters.values()),
            *options.args,
            specifier_from(app.folder, path),
        ],
        description=f"Test {path}",
        level=LogLevel.DEBUG,
        input_digest=await merge_digests(MergeDigests([compiled.digest, *data])),
        immutable_input_digests=compiled.packages,
        working_directory=app.folder or None,
        env={
            "PATH": f"{posixpath.dirname(node.path)}:{SYSTEM_PATH}",
            "TZ": "UTC",
            **node.env,
            **extra_env.env,
            **variables,
            "NOTATION_TEST_MODULES": specifier_from(app.folder, _TABLE),
        },
        output_files=[report] if goal.report else [],
        timeout_seconds=test.timeout.calculate_from_global_options(goal),
        cache_scope=ProcessCacheScope.PER_SESSION if goal.force else ProcessCacheScope.SUCCESSFUL,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    return _Prepared(process)


@rule(desc="Run a Notation test", level=LogLevel.DEBUG)
async def run_test(
    batch: NotationTestRequest.Batch[NotationTestFieldSet, Any], goal: TestSubsystem
) -> TestResult:
    test = batch.single_element
    prepared = await prepare_test(test, **implicitly())
    if prepared.process is None:
        return result_of_unrun_test(prepared.mistakes, test.address, goal.output)
    result = await execute_process(prepared.process, **implicitly())
    shown = replace(
        result, stdout=_SANDBOX.sub(b"", result.stdout), stderr=_SANDBOX.sub(b"", result.stderr)
    )
    reports = await digest_to_snapshot(result.output_digest)
    return result_of_test(shown, test.address, goal.output, reports)


@rule
async def debug_test(
    batch: NotationTestRequest.Batch[NotationTestFieldSet, Any],
) -> TestDebugRequest:
    test = batch.single_element
    prepared = await prepare_test(test, **implicitly())
    if prepared.process is None:
        raise NotationError(f"{test.address} has mistakes.\n\n{prepared.mistakes}")
    # An interactive process runs on this machine, and on Pants 2.17 always at its sandbox's root.
    node = await find_local_node(**implicitly())
    enter = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', f"./{test.address.spec_path}")
    process = InteractiveProcess(
        [*enter, node.path, *prepared.process.argv[1:]],
        env=prepared.process.env,
        input_digest=prepared.process.input_digest,
        immutable_input_digests=prepared.process.immutable_input_digests,
        restartable=True,
    )
    return TestDebugRequest(process)


def rules() -> Iterable[Rule | UnionRule]:
    return [*collect_rules(), *NotationTestRequest.rules()]
