"""Bundles an app's functions in batches, since a process costs far more than esbuild's work."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pants.engine.fs import FileContent, FileEntry, MergeDigests
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.batch import (
    METAFILE,
    bundle_arguments,
    folder_of,
    inputs_left,
    output_folder_of,
)
from notation_core.builder.compiler.emit.printer import printed_locator
from notation_core.builder.compiler.esbuild import (
    OUTPUT_FOLDER,
    ROOT_FILES,
    SDK_FOLDER,
    read_errors,
)
from notation_pants.compat import (
    collect_rules,
    concurrently,
    execute_process,
    get_digest_entries,
    implicitly,
    merge_digests,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.bundle_inputs import (
    Prepared,
    inputs_of,
    prepare_function,
    with_packages,
)
from notation_pants.util_rules.functions import (
    Batch,
    FunctionRequest,
    find_batches,
    select_handlers,
)
from notation_pants.util_rules.heap import release_freed_memory
from notation_pants.util_rules.repository import read_matching
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, Esbuild, Sdk
from notation_pants.util_rules.zips import Bundle, ZipRequest, zip_function

_Ready = Mapping[FunctionRequest, Prepared]


@dataclass(frozen=True)
class Bundles:
    by_id: dict[str, Bundle] = field(hash=False)


async def _run_esbuild(
    ready: _Ready, esbuild: Esbuild, sdk: Sdk, timeout: int
) -> FallibleProcessResult:
    first, ids = next(iter(ready)), [each.id for each in ready]
    root = await store_unretained(FileContent(*file) for file in ROOT_FILES.items())
    folders = (each.files for each in ready.values())
    mounts = {place: digest for each in ready.values() for place, digest in each.forwarders}
    process = Process(
        [esbuild.path, *bundle_arguments(ids, first.bundling.options)],
        description=f"Bundle {first.app.address}#{', #'.join(ids)}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await merge_digests(MergeDigests([root, *folders])),
        immutable_input_digests={
            **esbuild.immutable_input_digests,
            SDK_FOLDER: sdk.digest,
            **mounts,
        },
        output_files=[METAFILE],
        output_directories=[OUTPUT_FOLDER],
        timeout_seconds=timeout,
    )
    result = await execute_process(process, **implicitly())
    release_freed_memory()
    return result


async def _mistakes(function: FunctionRequest, log: bytes) -> Bundle:
    inputs, _, _ = await inputs_of(function)
    printed = {f"{folder_of(function.id)}/{name}": each for name, each in inputs.printed.items()}
    return Bundle(diagnostics=tuple(read_errors(log, printed_locator(printed), None)))


async def _zipped(ready: _Ready, result: FallibleProcessResult) -> dict[str, Bundle]:
    outputs: dict[str, list[FileEntry]] = {}
    for entry in await get_digest_entries(result.output_digest):
        if isinstance(entry, FileEntry):
            folder, name = posixpath.split(entry.path)
            outputs.setdefault(folder, []).append(replace(entry, path=name))
    left: set[str] = set()
    if any(each.reads for each in ready.values()):
        [metafile] = await read_matching(result.output_digest, [METAFILE])
        left = inputs_left(metafile.content)
    requests = [
        ZipRequest(each.id, each.bundling, tuple(outputs[output_folder_of(each.id)]), own.packages)
        for each, own in ready.items()
    ]
    zips = await concurrently(zip_function(each, **implicitly()) for each in requests)
    bundles = {}
    for (function, own), bundle in zip(ready.items(), zips):
        reads = tuple((read, sites) for read, file, sites in own.reads if file in left)
        bundles[function.id] = replace(bundle, reads=reads, variables=own.variables)
    return bundles


@rule(desc="Bundle functions", level=LogLevel.DEBUG)
async def bundle_batch(
    batch: Batch, esbuild: Esbuild, sdk: Sdk, notation: NotationSubsystem
) -> Bundles:
    functions = (await select_handlers(batch, **implicitly())).by_id.values()
    found = await concurrently(prepare_function(each, **implicitly()) for each in functions)
    packed = await concurrently(with_packages(*pair, found) for pair in zip(functions, found))
    prepared = dict(zip(functions, packed))
    bundles = {each.id: Bundle(diagnostics=own.diagnostics) for each, own in prepared.items()}
    ready = {each: own for each, own in prepared.items() if not own.diagnostics}
    if not ready:
        return Bundles(bundles)
    result = await _run_esbuild(ready, esbuild, sdk, notation.bundle_timeout)
    if result.exit_code == 0:
        return Bundles({**bundles, **await _zipped(ready, result)})
    # esbuild stops at the first stage that meets a mistake, which would hide those of others.
    for function, own in ready.items():
        result = await _run_esbuild({function: own}, esbuild, sdk, notation.bundle_timeout)
        if result.exit_code == 0:
            bundles.update(await _zipped({function: own}, result))
        else:
            bundles[function.id] = await _mistakes(function, result.stderr)
    return Bundles(bundles)


@rule
async def bundle_functions(app: AppTarget) -> Bundles:
    batches = await find_batches(app, **implicitly())
    found = await concurrently(bundle_batch(each, **implicitly()) for each in batches.all)
    return Bundles(dict(sorted(pair for each in found for pair in each.by_id.items())))


async def bundle_of(app: AppTarget, function_id: str) -> Bundle:
    """It has no code if the app has a mistake."""
    batch = (await find_batches(app, **implicitly())).by_id.get(function_id)
    if batch is None:
        return Bundle()
    return (await bundle_batch(batch, **implicitly())).by_id.get(function_id, Bundle())


def rules() -> Iterable[Rule]:
    return collect_rules()
