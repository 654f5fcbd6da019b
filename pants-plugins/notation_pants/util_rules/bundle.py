"""Bundles and zips one function."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Optional

from pants.engine.fs import EMPTY_DIGEST, CreateDigest, Digest, FileContent, FileEntry, MergeDigests
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.compiler.archive import Code, describe_zip, make_zip, source_mapped
from notation_core.compiler.emit.bundle import BundleInputs, bundle_inputs
from notation_core.compiler.esbuild import (
    METAFILE,
    OUTPUT_FOLDER,
    SDK_FOLDER,
    Metafile,
    bundle_arguments,
    printed_locator,
    read_errors,
)
from notation_core.compiler.link.program import is_external
from notation_core.compiler.link.uses import Read
from notation_core.diagnostics import AppError, Diagnostic, Site
from notation_core.packages.blame import Blame
from notation_pants.compat import (
    collect_rules,
    create_digest,
    execute_process,
    get_digest_entries,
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
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.packages import (
    PackagesRequest,
    StagedPackages,
    merge_folders,
    stage_packages,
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
    diagnostics: tuple[Diagnostic, ...] = ()


async def _native_files(
    request: FunctionRequest, inputs: BundleInputs, wanted: PackagesRequest, names: tuple[str, ...]
) -> list[FileContent]:
    """esbuild cannot bundle a binary, so its package goes into the zip as it is."""
    chosen = await find_architecture(request, **implicitly())
    architecture = chosen.name or _DEFAULT_ARCHITECTURE
    native = tuple(each for each in wanted.packages if each.name in names)
    staged = await stage_packages(
        replace(wanted, packages=native, architecture=architecture), **implicitly()
    )
    refusals = [
        Diagnostic(
            f"{name} needs a native binary, and has none for Linux on {architecture}",
            inputs.package_sites.get(name),
            "if its install script builds one, add it to the app's `install_scripts`; or add it "
            "to `externals` and supply it in a layer",
        )
        for name in staged.foreign
    ]
    mounts = staged.immutable_input_digests
    # The bundle is at the zip's root, and can find only one version of each from there.
    for folder in sorted(path for path in mounts if not path.startswith("node_modules")):
        message = f"{request.id} uses two versions of a native package, among {', '.join(names)}"
        remedy = f"in {folder.partition('node_modules')[0]}package.json, use the others' version"
        refusals.append(Diagnostic(message, inputs.package_sites.get(names[0]), remedy))
    if staged.diagnostics or refusals:
        raise AppError(*staged.diagnostics, *refusals)
    return list(await read_unretained(await merge_folders(mounts)))


async def _assets(globs: Globs) -> list[FileContent]:
    if not globs.patterns:
        return []
    files = await read_unretained(await path_globs_to_digest(await surveyed(globs)))
    return [replace(f, path=posixpath.relpath(f.path, globs.folder or ".")) for f in files]


def _reads_left(
    function_id: str, inputs: BundleInputs, metafile: Metafile, absent: list[str], blame: Blame
) -> _Reads:
    """Raises if the metafile shows that the bundle would not start."""
    for name in metafile.needed_at_start(absent):
        message = f"a package of {function_id} imports {name}, which is not installed"
        problem = Diagnostic(message, help="add it to package.json, or to `externals`")
        raise AppError(blame.at_import(problem, metafile.importer_of(name)))
    for path in metafile.strays():
        name = path.rpartition("node_modules/")[2]
        message = f"{function_id} needs {name}, which is not in the lockfile"
        problem = Diagnostic(message, help="add its package to package.json or `externals`")
        raise AppError(blame.at_import(problem, metafile.importer_of(path)))
    left = metafile.left()
    reads = sorted(read for read, file in inputs.reads.items() if file in left)
    return tuple((read, tuple(inputs.read_sites[read])) for read in reads)


async def _store_zip(function_id: str, files: list[FileContent]) -> tuple[Digest, Code]:
    seen: set[str] = set()
    for file in files:
        if file.path in seen:
            message = f"the asset {file.path} has the name of another file of {function_id}"
            raise AppError(Diagnostic(message, help="rename it, or leave it out of `assets`"))
        seen.add(file.path)
    archive = make_zip((file.path, file.content, file.is_executable) for file in files)
    code = describe_zip(function_id, archive)
    return await store_unretained([FileContent(code.path, archive)]), code


async def _store_folder(function_id: str, files: list[FileContent], made: Digest) -> Digest:
    """Older Pants copies content byte by byte, so esbuild's own code goes by its digest."""
    folder = f"functions/{function_id}"
    [script] = (each for each in await get_digest_entries(made) if each.path.endswith(".mjs"))
    assert isinstance(script, FileEntry)
    name = posixpath.basename(script.path)
    placed = await create_digest(CreateDigest([FileEntry(f"{folder}/{name}", script.file_digest)]))
    others = [replace(file, path=f"{folder}/{file.path}") for file in files if file.path != name]
    if not others:
        return placed
    return await merge_digests(MergeDigests([placed, await store_unretained(others)]))


async def _bundle(request: FunctionRequest, esbuild: Esbuild, sdk: Sdk, timeout: int) -> Bundle:
    app, bundling = request.app, request.app.bundling_of(request.id)
    handlers = await select_handlers(request, **implicitly())
    if handlers.unit is None:
        return Bundle()
    unit = await select_unit(handlers.unit, **implicitly())
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    options = bundling.options
    inputs = bundle_inputs(handlers.all, unit, configuration.lock_root, options.externals)
    wanted = PackagesRequest(
        app.folder,
        tuple(sorted(inputs.packages)),
        "",
        app.install_scripts,
        _DEFAULT_ARCHITECTURE,
        options.externals,
    )
    packages = await stage_packages(wanted, **implicitly()) if inputs.packages else StagedPackages()
    if packages.diagnostics:
        return Bundle(diagnostics=packages.diagnostics)
    shipped = await _assets(bundling.assets)
    if packages.native:
        shipped += await _native_files(request, inputs, wanted, packages.native)
        options = options._replace(externals=(*options.externals, *packages.native))

    # A package such as knex names drivers that it loads only if they are used.
    absent = [name for name in packages.absent if not is_external(name, options.externals)]
    options = options._replace(externals=(*options.externals, *absent))

    files = inputs.with_source_maps() if options.source_map else inputs.files
    process = Process(
        [esbuild.path, *bundle_arguments(configuration.options, options)],
        description=f"Bundle {app.address}#{request.id}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await store_unretained(FileContent(*file) for file in files.items()),
        immutable_input_digests={
            **esbuild.immutable_input_digests,
            **packages.immutable_input_digests,
            SDK_FOLDER: sdk.digest,
        },
        output_files=[METAFILE],
        output_directories=[OUTPUT_FOLDER],
        timeout_seconds=timeout,
    )
    result = await execute_process(process, **implicitly())
    release_freed_memory()
    blame = Blame(packages.importers, inputs.package_sites)
    if result.exit_code != 0:
        raise AppError(*read_errors(result.stderr, printed_locator(inputs.printed), None, blame))

    written = await read_unretained(result.output_digest)
    outputs = {posixpath.basename(file.path): file.content for file in written}
    reads = _reads_left(request.id, inputs, Metafile(outputs.pop(METAFILE)), absent, blame)
    if options.source_map:
        outputs = source_mapped(outputs)
    contents = [*(FileContent(*file) for file in outputs.items()), *shipped]
    zipped, code = await _store_zip(request.id, contents)
    folder = await _store_folder(request.id, contents, result.output_digest)
    return Bundle(folder, zipped, code, reads, tuple(inputs.variables.items()))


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
