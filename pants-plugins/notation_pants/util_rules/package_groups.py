"""Packs one group of packages with esbuild."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from pants.engine.fs import CreateDigest, Digest, FileContent, SymlinkEntry
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.packages.uses import Use
from notation_core.builder.packing.function import LISTED
from notation_core.builder.packing.groups import Group
from notation_core.builder.packing.output import METAFILE, OUTPUT
from notation_core.builder.packing.packer import PackedGroup, pack_group, trial_run
from notation_core.builder.packing.steps import EsbuildResult, ReadContents, ReadFiles, RunEsbuild
from notation_pants.compat import (
    collect_rules,
    concurrently,
    create_digest,
    execute_process,
    implicitly,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.downloads import folder_of
from notation_pants.util_rules.heap import release_freed_memory
from notation_pants.util_rules.package_files import (
    Conditioned,
    Matching,
    PackageFiles,
    Shipped,
    apply_conditions,
    read_package,
    read_some_files,
    redirected,
    select_shipped_files,
)
from notation_pants.util_rules.packages import merge_folders, mounts_of
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, Esbuild

_SCRIPT, _LOG = "trials.sh", "log.txt"


@dataclass(frozen=True)
class GroupRequest:
    group: Group
    # One for each member.
    digests: tuple[Digest, ...]
    # The outputs and the log of its `trial_run`, if that has been made with others.
    trial: Optional[Digest] = None

    def packages(self) -> dict[str, PackageFiles]:
        return {
            member.key: PackageFiles(digest, tuple(name for name, _ in member.peers))
            for member, digest in zip(self.group.members, self.digests)
        }


@dataclass(frozen=True)
class PlacedGroup:
    result: PackedGroup = field(hash=False)
    # What goes in each folder of a zip.
    folders: tuple[tuple[str, Digest], ...] = ()


async def _inputs_and_mounts(
    run: RunEsbuild, request: GroupRequest
) -> tuple[Digest, dict[str, Digest]]:
    digests = {key: package.digest for key, package in request.packages().items()}
    keys = sorted(run.as_es_modules)
    changed = await concurrently(
        apply_conditions(Conditioned(digests[key], ("module",))) for key in keys
    )
    digests.update({key: each.digest for key, each in zip(keys, changed)})
    folders = {folder: digests[key] for folder, key in run.mounts.items()}
    inputs = await store_unretained(FileContent(*file) for file in run.files.items())
    if not run.links:
        return inputs, await mounts_of(folders)
    links = await create_digest(CreateDigest(SymlinkEntry(*each) for each in run.links.items()))
    return await merge_folders([("", inputs), ("", links), *folders.items()]), {}


async def _run_esbuild(
    run: RunEsbuild, request: GroupRequest, esbuild: Esbuild, timeout: int
) -> EsbuildResult:
    inputs, mounts = await _inputs_and_mounts(run, request)
    process = Process(
        [esbuild.path, *run.arguments],
        description=f"Pack {request.group.title}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=inputs,
        immutable_input_digests={**esbuild.immutable_input_digests, **mounts},
        output_files=[OUTPUT, METAFILE],
        timeout_seconds=timeout,
    )
    result = await execute_process(process, **implicitly())
    release_freed_memory()
    written = await read_unretained(result.output_digest) if result.exit_code == 0 else ()
    return EsbuildResult(result.stderr, {file.path: file.content for file in written})


async def _read(step: ReadFiles | ReadContents, request: GroupRequest) -> object:
    packages = request.packages()
    if isinstance(step, ReadFiles):
        return (await read_some_files(Matching(packages[step.key].digest, step.glob))).by_path
    return await concurrently(read_package(packages[key]) for key in step.keys)


@rule(desc="Pack packages", level=LogLevel.DEBUG)
async def pack_one_group(
    request: GroupRequest, esbuild: Esbuild, notation: NotationSubsystem
) -> PlacedGroup:
    group, packages = request.group, request.packages()
    steps, trial = pack_group(group), request.trial
    answer: Any = None
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as finished:
            result: PackedGroup = finished.value
            break
        if not isinstance(step, RunEsbuild):
            answer = await _read(step, request)
        elif trial:
            outputs = {file.path: file.content for file in await read_unretained(trial)}
            answer, trial = EsbuildResult(outputs.pop(_LOG), outputs), None
        else:
            answer = await _run_esbuild(step, request, esbuild, notation.bundle_timeout)

    folders = [(folder, key) for folder, key in group.folders if key in result.shipped]
    files = await concurrently(
        select_shipped_files(
            Shipped(packages[key], group.options.conditions, (key, LISTED) in group.unbundled)
        )
        for _, key in folders
    )
    placed = [(folder, each.digest) for (folder, _), each in zip(folders, files)]
    homes = dict(placed)
    for folder, home in group.links:
        if home in homes:
            contents = await read_package(packages[group.key_in[home]])
            placed.append((folder, await redirected(homes[home], contents, folder, home)))
    if result.bundle:
        placed.append(
            ("", await store_unretained([FileContent(result.bundle_path, result.bundle)]))
        )
    return PlacedGroup(replace(result, bundle=b""), tuple(placed))


@dataclass(frozen=True)
class _TrialsRequest:
    requests: tuple[GroupRequest, ...]


@dataclass(frozen=True)
class _Trials:
    by_group: Mapping[Group, Digest] = field(hash=False)


async def _trial_of(request: GroupRequest) -> RunEsbuild | None:
    steps = trial_run(request.group)
    answer: Any = None
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as finished:
            run: RunEsbuild | None = finished.value
            return run
        assert not isinstance(step, RunEsbuild)
        answer = await _read(step, request)


@rule
async def run_trials(
    asked: _TrialsRequest, esbuild: Esbuild, notation: NotationSubsystem
) -> _Trials:
    """A trial takes less time than a process. Each runs as it would alone, in its own folder."""
    found = await concurrently(_trial_of(each) for each in asked.requests)
    runs = [(each, run) for each, run in zip(asked.requests, found) if run]
    if len(runs) < 2:
        return _Trials({})
    folders = [f"trial{number}" for number in range(len(runs))]
    sandboxes = await concurrently(_inputs_and_mounts(run, each) for each, run in runs)
    commands, mounts = [], dict(esbuild.immutable_input_digests)
    for folder, (_, run), (_, own) in zip(folders, runs, sandboxes):
        command = shlex.join([f"../{esbuild.path}", *run.arguments])
        commands.append(f"(cd {folder} && exec {command} 2> {_LOG})")
        mounts.update({f"{folder}/{place}": digest for place, digest in own.items()})
    script = await store_unretained([FileContent(_SCRIPT, "\n".join(commands).encode())])
    placed = [("", script), *zip(folders, (inputs for inputs, _ in sandboxes))]
    process = Process(
        ["/bin/sh", "-e", _SCRIPT],
        description=f"Pack {runs[0][0].group.title} for {len(runs)} sets of names",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await merge_folders(placed),
        immutable_input_digests=mounts,
        output_files=[f"{each}/{name}" for each in folders for name in (OUTPUT, METAFILE, _LOG)],
        timeout_seconds=notation.bundle_timeout,
    )
    result = await execute_process(process, **implicitly())
    if result.exit_code != 0:
        return _Trials({})  # Each is run alone, and then learns what went wrong.
    outputs = await concurrently(folder_of(result.output_digest, each) for each in folders)
    return _Trials({each.group: digest for (each, _), digest in zip(runs, outputs)})


async def pack_among(request: GroupRequest, companions: Iterable[Use]) -> PlacedGroup:
    """`companions` are the uses of functions that are bundled together, and change no result."""
    if variants := request.group.variants(companions):
        together = _TrialsRequest(tuple(replace(request, group=each) for each in variants))
        trials = await run_trials(together, **implicitly())
        request = replace(request, trial=trials.by_group.get(request.group))
    return await pack_one_group(request, **implicitly())


def rules() -> Iterable[Rule]:
    return collect_rules()
