"""Pants 2.17 has only `Get`, so this builds today's calls by name on top of it."""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import itertools
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar, cast, overload

from pants.core.goals.package import BuiltPackage, EnvironmentAwarePackageRequest
from pants.core.util_rules.external_tool import DownloadedExternalTool, ExternalToolRequest
from pants.core.util_rules.source_files import SourceFiles, SourceFilesRequest
from pants.engine import fs, rules, target
from pants.engine.addresses import Addresses, UnparsedAddressInputs
from pants.engine.env_vars import EnvironmentVars
from pants.engine.fs import CreateDigest, Digest, DigestContents, FileContent
from pants.engine.internals import graph, parametrize, rule_visitor, selectors
from pants.engine.internals.build_files import OptionalAddressFamily
from pants.engine.process import (
    FallibleProcessResult,
    InteractiveProcess,
    InteractiveProcessResult,
    Process,
    ProcessExecutionEnvironment,
)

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
        # A rule may call itself.
        function.__globals__[function.__name__] = named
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
        gets: list[Any] = []
        for each in asked.values():
            if isinstance(each, tuple):
                gets.extend(each)
            else:
                gets.append(each)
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
environment_aware_package = _NamedRule(BuiltPackage, EnvironmentAwarePackageRequest)
filter_targets = _NamedRule(target.FilteredTargets)
parse_address_family = _NamedRule(OptionalAddressFamily)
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
environment_vars_rule = _NamedRule(EnvironmentVars)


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
