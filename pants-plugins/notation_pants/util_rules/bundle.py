"""Bundles and zips one function."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Optional

from pants.engine.fs import EMPTY_DIGEST, AddPrefix, Digest, FileContent, MergeDigests
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.compiler.archive import Code, Entry, describe_zip, make_zip, source_mapped
from notation_core.compiler.emit.bundle import BundleInputs, bundle_inputs
from notation_core.compiler.esbuild import (
    METAFILE,
    OUTPUT_FOLDER,
    SDK_FOLDER,
    BundleOptions,
    bundle_arguments,
    inputs_left,
    printed_locator,
    read_errors,
)
from notation_core.compiler.link.uses import Read
from notation_core.diagnostics import AppError, Diagnostic, Site
from notation_core.packages.uses import first_sites, merged_uses
from notation_core.packing.forwarders import function_forwarders
from notation_core.packing.function import Wanted
from notation_core.packing.groups import PackOptions, Reason
from notation_core.packing.report import Share, reasons_of
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    execute_process,
    implicitly,
    merge_digests,
    path_globs_to_digest,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.app import Globs, surveyed
from notation_pants.util_rules.functions import FunctionRequest, find_architecture, select_handlers
from notation_pants.util_rules.heap import release_freed_memory
from notation_pants.util_rules.modules import AppFolder, Configuration, read_configuration
from notation_pants.util_rules.packing import (
    CompressedPackages,
    DependenciesRequest,
    PackedPackages,
    PackRequest,
    compress_packages,
    find_dependency_names,
    pack_packages,
)
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, Esbuild, Sdk
from notation_pants.util_rules.units import select_unit

_DEFAULT_ARCHITECTURE = "x86_64"

# The reads that tree shaking left, and where each was written.
_Reads = tuple[tuple[Read, tuple[Site, ...]], ...]


@dataclass(frozen=True)
class Bundle:
    # Both under `functions/`.
    folder: Digest = EMPTY_DIGEST
    zip: Digest = EMPTY_DIGEST
    code: Optional[Code] = None
    reads: _Reads = ()
    # Where its code reads each variable of the app's `env`.
    variables: tuple[tuple[str, Site], ...] = ()
    # The packages that ship as files, and what takes the space.
    reasons: tuple[tuple[str, Reason], ...] = ()
    shares: tuple[Share, ...] = ()
    ships_es_modules: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()


async def _packages(
    request: FunctionRequest, inputs: BundleInputs, options: BundleOptions, config: Configuration
) -> tuple[PackedPackages, CompressedPackages]:
    app = request.app
    declared = await find_dependency_names(DependenciesRequest(app.folder), **implicitly())
    strings, computes_names = inputs.names_in_strings()
    named = tuple(sorted(strings & declared.in_production))
    if not (inputs.imports or options.unbundled or (named and computes_names)):
        return PackedPackages(), CompressedPackages()
    packing = PackOptions(options.externals, config.conditions, options.minify)
    wanted = Wanted(merged_uses(inputs.imports), packing, options.unbundled, named, computes_names)
    asked = PackRequest(app.folder, wanted, app.install_scripts, _DEFAULT_ARCHITECTURE)
    packages = await pack_packages(asked, **implicitly())
    if packages.has_native:
        chosen = await find_architecture(request, **implicitly())
        asked = replace(asked, architecture=chosen.name or _DEFAULT_ARCHITECTURE)
        packages = await pack_packages(asked, **implicitly())
    sites = first_sites(inputs.imports)
    refusals = [
        Diagnostic(
            f"{name} needs a native binary, and has none for Linux on {asked.architecture}",
            sites.get(name),
            "if its install script builds one, add it to the app's `install_scripts`; or add it "
            "to `externals` and supply it in a layer",
        )
        for name in packages.foreign
    ]
    if mistakes := [*refusals, *packages.packed.mistakes(inputs.imports)]:
        raise AppError(*mistakes)
    return packages, await compress_packages(asked, **implicitly())


async def _assets(globs: Globs) -> list[FileContent]:
    if not globs.patterns:
        return []
    files = await read_unretained(await path_globs_to_digest(await surveyed(globs)))
    return [replace(f, path=posixpath.relpath(f.path, globs.folder or ".")) for f in files]


async def _store_zip(function_id: str, entries: list[Entry]) -> tuple[Digest, Code]:
    seen: set[str] = set()
    for entry in entries:
        if entry.name in seen:
            message = f"the asset {entry.name} has the name of another file of {function_id}"
            raise AppError(Diagnostic(message, help="rename it, or leave it out of `assets`"))
        seen.add(entry.name)
    archive = make_zip(entries)
    code = describe_zip(function_id, archive)
    return await store_unretained([FileContent(code.path, archive)]), code


async def _bundle(request: FunctionRequest, esbuild: Esbuild, sdk: Sdk, timeout: int) -> Bundle:
    app, bundling = request.app, request.app.bundling_of(request.id)
    handlers = await select_handlers(request, **implicitly())
    if handlers.unit is None:
        return Bundle()
    unit = await select_unit(handlers.unit, **implicitly())
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    options = bundling.options
    inputs = bundle_inputs(handlers.all, unit, configuration.lock_root, options.externals)
    packages, compressed = await _packages(request, inputs, options, configuration)

    files = {
        **(inputs.with_source_maps() if options.source_map else inputs.files),
        **function_forwarders(packages.packed.loaders, configuration.lock_root),
    }
    process = Process(
        [esbuild.path, *bundle_arguments(options)],
        description=f"Bundle {app.address}#{request.id}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await store_unretained(FileContent(*file) for file in files.items()),
        immutable_input_digests={**esbuild.immutable_input_digests, SDK_FOLDER: sdk.digest},
        output_files=[METAFILE],
        output_directories=[OUTPUT_FOLDER],
        timeout_seconds=timeout,
    )
    result = await execute_process(process, **implicitly())
    release_freed_memory()
    if result.exit_code != 0:
        raise AppError(*read_errors(result.stderr, printed_locator(inputs.printed), None))

    written = await read_unretained(result.output_digest)
    outputs = {posixpath.basename(file.path): file.content for file in written}
    left = inputs_left(outputs.pop(METAFILE))
    reads = sorted(read for read, file in inputs.reads.items() if file in left)
    if options.source_map:
        outputs = source_mapped(outputs)
    assets = await _assets(bundling.assets)
    own = [*(FileContent(*file) for file in outputs.items()), *assets]
    entries = [Entry.of(file.path, file.content, file.is_executable) for file in own]
    zipped, code = await _store_zip(request.id, [*entries, *compressed.entries])
    unzipped = await merge_digests(MergeDigests([await store_unretained(own), packages.digest]))
    return Bundle(
        await add_prefix(AddPrefix(unzipped, f"functions/{request.id}")),
        zipped,
        code,
        tuple((read, tuple(inputs.read_sites[read])) for read in reads),
        tuple(inputs.variables.items()),
        reasons_of(packages.packed),
        (
            *(Share(len(text), name, "own") for name, text in outputs.items()),
            *(Share(len(file.content), file.path, "asset") for file in assets),
            *compressed.shares,
        ),
        packages.packed.ships_es_modules,
    )


@rule(desc="Bundle a function", level=LogLevel.DEBUG)
async def bundle_function(
    request: FunctionRequest, esbuild: Esbuild, sdk: Sdk, notation: NotationSubsystem
) -> Bundle:
    try:
        return await _bundle(request, esbuild, sdk, notation.bundle_timeout)
    except AppError as error:
        return Bundle(diagnostics=error.diagnostics)


def rules() -> Iterable[Rule]:
    return collect_rules()
