"""Everything that differs between versions of Pants.

Rules call each other by name, as Pants 2.25 and later expect. Pants 2.17 has only `Get`, so the
first half of this module builds the same names on top of it. Dropping 2.17 deletes that half.
"""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, cast, overload

from pants.version import PANTS_SEMVER

_VERSION = (PANTS_SEMVER.major, PANTS_SEMVER.minor)
_SUPPORTED = "Notation supports Pants 2.17 and 2.25 to 2.33"
if _VERSION != (2, 17) and _VERSION < (2, 25):
    raise RuntimeError(f"{_SUPPORTED}, not {PANTS_SEMVER}: change pants_version in pants.toml.")
if _VERSION > (2, 33):
    logging.getLogger(__name__).warning(f"{_SUPPORTED}; it may not work on {PANTS_SEMVER}.")

from pants.base.specs import Specs
from pants.core.goals.deploy import DeploySubsystem
from pants.core.goals.test import ShowOutput, TestResult
from pants.engine.addresses import Address
from pants.engine.env_vars import EnvironmentVars, EnvironmentVarsRequest
from pants.engine.fs import CreateDigest, Digest, DigestContents, FileContent, Snapshot
from pants.engine.internals.scheduler import Scheduler, SchedulerSession
from pants.engine.platform import Platform
from pants.engine.process import FallibleProcessResult, Process, ProcessExecutionEnvironment
from pants.engine.rules import collect_rules
from pants.init.engine_initializer import GraphScheduler, GraphSession

__all__ = [
    "add_prefix",
    "around_each_run_of_goals",
    "before_each_command",
    "before_each_loop",
    "before_each_run_of_goals",
    "collect_rules",
    "concurrently",
    "create_digest",
    "determine_source_files",
    "digest_subset_to_digest",
    "digest_to_snapshot",
    "download_external_tool",
    "environment_vars_subset",
    "execute_locally",
    "execute_process",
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
    "path_globs_to_digest",
    "path_globs_to_paths",
    "read_unretained",
    "remove_prefix",
    "resolve_addresses_from_specs",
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

if TYPE_CHECKING or _VERSION == (2, 17):
    from pants.core.util_rules.external_tool import DownloadedExternalTool, ExternalToolRequest
    from pants.core.util_rules.source_files import SourceFiles, SourceFilesRequest
    from pants.engine import fs, rules, target
    from pants.engine.addresses import Addresses, UnparsedAddressInputs
    from pants.engine.internals import graph, parametrize, rule_visitor, selectors
    from pants.engine.process import InteractiveProcess, InteractiveProcessResult

    _A = TypeVar("_A")
    _B = TypeVar("_B")
    _C = TypeVar("_C")
    _D = TypeVar("_D")
    _Function = TypeVar("_Function", bound=Callable[..., Any])

    def implicitly(*inputs: object) -> dict[str, Any]:
        return {"implicit": inputs}

    class _NamedRule(Generic[_A]):
        """Turns a call into the `Get` that selects the rule by its output and input types."""

        rule: rules.TaskRule  # Where `collect_rules` looks. Absent for Pants's own rules.

        def __init__(self, output_type: type[_A], *parameter_types: type) -> None:
            self.output_type = output_type
            self.parameter_types = parameter_types

        def __call__(self, *arguments: object, implicit: Any = ()) -> Awaitable[_A]:
            inputs = dict(zip(arguments, self.parameter_types))
            for value in implicit:
                inputs.update(value if isinstance(value, dict) else {value: type(value)})
            return selectors.Get(self.output_type, inputs)

    class _CallFinder(rule_visitor._AwaitableCollector):
        """Finds the calls by name in a rule's source, which the engine must know in advance."""

        def visit_Call(self, call_node: ast.Call) -> None:
            callee = self._lookup(call_node.func)
            if isinstance(callee, _NamedRule):
                types = callee.parameter_types[: len(call_node.args)]
                for keyword in call_node.keywords:
                    types += self._implicit_types(cast(ast.Call, keyword.value))
                get = selectors.AwaitableConstraints(callee.output_type, types, is_effect=False)
                self.awaitables.append(get)
            elif inspect.iscoroutinefunction(callee):
                self.awaitables.extend(_calls_in(callee))
            else:
                return super().visit_Call(call_node)
            self.generic_visit(call_node)

        def _implicit_types(self, call: ast.Call) -> tuple[type, ...]:
            """The types in `implicitly({value: Type})` or `implicitly(Type(...))`."""
            names: list[ast.expr] = []
            for node in call.args:
                names += node.values if isinstance(node, ast.Dict) else [cast(ast.Call, node).func]
            return tuple(self._check_constraint_arg_type(self._lookup(n), n) for n in names)

    @functools.cache
    def _calls_in(function: Callable[..., Any]) -> tuple[selectors.AwaitableConstraints, ...]:
        return tuple(dict.fromkeys(_CallFinder(function).awaitables))

    class _Decorator(Protocol):
        @overload
        def __call__(self, function: _Function, /) -> _Function: ...
        @overload
        def __call__(self, **options: Any) -> Callable[[_Function], _Function]: ...

    def _callable_by_name(decorator: Callable[..., Any]) -> _Decorator:
        def decorate(function: Any = None, /, **options: Any) -> Any:
            if function is None:
                return functools.partial(decorate, **options)
            task = decorator(function, **options).rule
            named = _NamedRule(task.output_type, *task.input_selectors)
            named.rule = dataclasses.replace(task, input_gets=_calls_in(function))
            return named

        return decorate

    rule = _callable_by_name(rules.rule)
    goal_rule = _callable_by_name(rules.goal_rule)

    @overload
    async def concurrently(calls: Iterable[Awaitable[_A]], /) -> tuple[_A, ...]: ...
    @overload
    async def concurrently(a: Awaitable[_A], b: Awaitable[_B], /) -> tuple[_A, _B]: ...
    @overload
    async def concurrently(
        a: Awaitable[_A], b: Awaitable[_B], c: Awaitable[_C], /
    ) -> tuple[_A, _B, _C]: ...
    @overload
    async def concurrently(
        a: Awaitable[_A], b: Awaitable[_B], c: Awaitable[_C], d: Awaitable[_D], /
    ) -> tuple[_A, _B, _C, _D]: ...
    @overload
    async def concurrently(*calls: Awaitable[Any]) -> tuple[Any, ...]: ...
    async def concurrently(*calls: Any) -> tuple[Any, ...]:
        """`MultiGet` refuses coroutines, so advance them together and batch what they ask for."""
        if len(calls) == 1 and not inspect.isawaitable(calls[0]):
            calls = tuple(calls[0])
        steps = [call.__await__() for call in calls]
        results: list[Any] = [None] * len(steps)
        replies: dict[int, Any] = dict.fromkeys(range(len(steps)))
        while replies:
            asked = {}
            for index, reply in replies.items():
                try:
                    asked[index] = steps[index].send(reply)
                except StopIteration as finished:
                    results[index] = finished.value
            gets = [get for a in asked.values() for get in (a if isinstance(a, tuple) else [a])]
            answers = iter(await rules.MultiGet(gets) if gets else ())
            replies = {
                index: tuple(itertools.islice(answers, len(a)))
                if isinstance(a, tuple)
                else next(answers)
                for index, a in asked.items()
            }
        return tuple(results)

    add_prefix = _NamedRule(Digest, fs.AddPrefix)
    create_digest = _NamedRule(Digest, CreateDigest)
    determine_source_files = _NamedRule(SourceFiles, SourceFilesRequest)
    digest_subset_to_digest = _NamedRule(Digest, fs.DigestSubset)
    digest_to_snapshot = _NamedRule(fs.Snapshot, Digest)
    download_external_tool = _NamedRule(DownloadedExternalTool, ExternalToolRequest)
    execute_process = _NamedRule(FallibleProcessResult, Process, ProcessExecutionEnvironment)
    find_all_targets = _NamedRule(target.AllTargets)
    find_all_unexpanded_targets = _NamedRule(target.AllUnexpandedTargets)
    find_owners = _NamedRule(graph.Owners, graph.OwnersRequest)
    get_digest_contents = _NamedRule(DigestContents, Digest)
    get_digest_entries = _NamedRule(fs.DigestEntries, Digest)
    hydrate_sources = _NamedRule(target.HydratedSources, target.HydrateSourcesRequest)
    merge_digests = _NamedRule(Digest, fs.MergeDigests)
    path_globs_to_digest = _NamedRule(Digest, fs.PathGlobs)
    path_globs_to_paths = _NamedRule(fs.Paths, fs.PathGlobs)
    remove_prefix = _NamedRule(Digest, fs.RemovePrefix)
    resolve_addresses_from_specs = _NamedRule(Addresses, Specs)
    resolve_dependencies = _NamedRule(Addresses, target.DependenciesRequest)
    resolve_source_paths = _NamedRule(target.SourcesPaths, target.SourcesPathsRequest)
    resolve_target = _NamedRule(target.WrappedTarget, target.WrappedTargetRequest)
    resolve_target_parametrizations = _NamedRule(
        parametrize._TargetParametrizations, parametrize._TargetParametrizationsRequest
    )
    resolve_targets = _NamedRule(target.Targets, target.UnexpandedTargets)
    resolve_unexpanded_targets = _NamedRule(target.UnexpandedTargets, Addresses)
    resolve_unparsed_address_inputs = _NamedRule(Addresses, UnparsedAddressInputs)
    transitive_targets = _NamedRule(target.TransitiveTargets, target.TransitiveTargetsRequest)
    _environment_vars_subset = _NamedRule(EnvironmentVars)

    async def run_interactive_process(process: InteractiveProcess) -> InteractiveProcessResult:
        return await rules.Effect(InteractiveProcessResult, InteractiveProcess, process)

    async def read_unretained(digest: Digest) -> DigestContents:
        """Read big files without memoizing them in the daemon."""
        return await get_digest_contents(digest)

    # Pants 2.17 gives all of these one hash, so it compares each with every earlier one.
    CreateDigest.__hash__ = tuple.__hash__  # type: ignore[assignment]

    @dataclasses.dataclass(eq=False)
    class _LentFile:
        path: str
        content: bytes
        is_executable: bool

    async def store_unretained(files: Iterable[FileContent]) -> Digest:
        """Store big files without keeping their bytes in the daemon."""
        lent = [_LentFile(file.path, file.content, file.is_executable) for file in files]
        digest = await create_digest(CreateDigest(cast("list[FileContent]", lent)))
        # The engine keeps every request for ever, so take the bytes back out of this one.
        for file in lent:
            file.content = b""
        return digest

else:
    from pants.core.util_rules.external_tool import download_external_tool
    from pants.core.util_rules.source_files import determine_source_files
    from pants.engine.internals import native_engine
    from pants.engine.internals.graph import (
        find_all_targets,
        find_all_unexpanded_targets,
        find_owners,
        hydrate_sources,
        resolve_dependencies,
        resolve_source_paths,
        resolve_target,
        resolve_target_parametrizations,
        resolve_targets,
        resolve_unexpanded_targets,
        resolve_unparsed_address_inputs,
        transitive_targets,
    )
    from pants.engine.internals.specs_rules import resolve_addresses_from_specs
    from pants.engine.intrinsics import (
        add_prefix,
        create_digest,
        digest_subset_to_digest,
        digest_to_snapshot,
        execute_process,
        get_digest_contents,
        get_digest_entries,
        merge_digests,
        path_globs_to_digest,
        path_globs_to_paths,
        remove_prefix,
        run_interactive_process,
    )
    from pants.engine.rules import concurrently, goal_rule, implicitly, rule

    if _VERSION < (2, 29):
        from pants.engine.internals.platform_rules import (
            environment_vars_subset as _environment_vars_subset,
        )
    else:
        from pants.core.util_rules.env_vars import (
            environment_vars_subset as _environment_vars_subset,
        )

    # Pants's rules of these names are memoized wrappers around the same two calls.
    async def read_unretained(digest: Digest) -> DigestContents:
        return await native_engine.get_digest_contents(digest)

    async def store_unretained(files: Iterable[FileContent]) -> Digest:
        return await native_engine.create_digest(CreateDigest(files))


async def environment_vars_subset(request: EnvironmentVarsRequest, **_: object) -> EnvironmentVars:
    """The order of this rule's parameters changed in 2.29, so the request goes implicitly."""
    return await _environment_vars_subset(**implicitly({request: EnvironmentVarsRequest}))


def is_dry_run(deploy: DeploySubsystem) -> bool:
    """Pants 2.17 has no `experimental-deploy --dry-run`."""
    return _VERSION >= (2, 25) and cast(Any, deploy).dry_run is True


def result_of_test(
    result: FallibleProcessResult, address: Address, shown: ShowOutput, reports: Snapshot
) -> TestResult:
    """Since Pants can retry tests, it takes every attempt."""
    attempts: Any = result if _VERSION == (2, 17) else (result,)
    return TestResult.from_fallible_process_result(attempts, address, shown, xml_results=reports)


def result_of_unrun_test(mistakes: str, address: Address, shown: ShowOutput) -> TestResult:
    output: dict[str, Any] = {"stderr_bytes": mistakes.encode()}
    if _VERSION == (2, 17):
        output = {"stderr": mistakes}
    return dataclasses.replace(TestResult.no_tests_found(address, shown), exit_code=1, **output)


async def execute_locally(process: Process) -> FallibleProcessResult:
    """Run on this machine even under remote execution, whose workers may have no network."""
    newer_settings: dict[str, Any] = {}
    if _VERSION >= (2, 25):
        newer_settings["execute_in_workspace"] = False
    if _VERSION >= (2, 27):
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


def _call_before(owner: type, method: str, action: Callable[..., None]) -> None:
    """No version of Pants has a hook that runs before a command's first rule."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def preceded(self: object, *arguments: object, **keywords: object) -> object:
        action(self, keywords)
        return original(self, *arguments, **keywords)

    setattr(owner, method, preceded)


def before_each_command(action: Callable[[Scheduler], None]) -> None:
    _call_before(GraphScheduler, "new_session", lambda graph, _: action(graph.scheduler))


def before_each_loop(action: Callable[[Scheduler], None]) -> None:
    """Runs `action` each time that `--loop` is about to wait for a change."""
    _call_before(SchedulerSession, "new_run_id", lambda session, _: action(session.scheduler))


def before_each_run_of_goals(action: Callable[[Specs], None]) -> None:
    _call_before(GraphSession, "run_goal_rules", lambda _, keywords: action(keywords["specs"]))


def around_each_run_of_goals(context: Callable[[Scheduler], AbstractContextManager[None]]) -> None:
    original = GraphSession.run_goal_rules

    @functools.wraps(original)
    def surrounded(self: GraphSession, **keywords: Any) -> int:
        with context(self.scheduler_session.scheduler):
            return original(self, **keywords)

    GraphSession.run_goal_rules = surrounded  # type: ignore[method-assign]
