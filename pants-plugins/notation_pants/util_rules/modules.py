"""Analyses each file once, and resolves its imports."""

from __future__ import annotations

import posixpath
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from pants.engine.fs import Digest, FileContent, PathGlobs
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.class_options import ClassOptions
from notation_core.builder.compiler.esbuild import OUTPUT_FOLDER, erase_arguments, erased_module
from notation_core.builder.compiler.link.source import Jsx, Source, governing_config, resolve_source
from notation_core.builder.compiler.parse.metadata_marks import Metadata
from notation_core.builder.compiler.parse.module import (
    Module,
    NeedsEsbuild,
    analyse,
    unreadable,
    with_insertions,
)
from notation_core.builder.compiler.parse.positions import Insertion
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.packages import package_inputs
from notation_core.builder.resolution import Resolver
from notation_core.builder.typegen.metadata_job import needs_metadata
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_pants.compat import (
    collect_rules,
    concurrently,
    execute_process,
    implicitly,
    path_globs_to_digest,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.util_rules.generated import (
    NO_GENERATORS,
    Generators,
    digest_matching,
    generated_by,
)
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.metadata import FolderRequest, find_metadata
from notation_pants.util_rules.repository import RepositoryFiles
from notation_pants.util_rules.resolving import with_files
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, install_esbuild


@dataclass(frozen=True)
class AppFolder:
    path: str


@dataclass(frozen=True)
class Configuration:
    """What an app's tsconfig and lockfile mean for a build."""

    lock_root: str = ""
    # The tsconfig's `customConditions`.
    conditions: tuple[str, ...] = ()
    inputs: frozenset[str] = frozenset()
    diagnostics: tuple[Diagnostic, ...] = ()


@rule
async def read_configuration(folder: AppFolder) -> Configuration:
    files = RepositoryFiles()
    resolver = Resolver(files, folder.path)

    def read() -> Configuration:
        conditions, lock_root = resolver.custom_conditions(), resolver.lock_root()
        inputs = frozenset({*package_inputs(files, folder.path), *resolver.consulted})
        root = folder.path if lock_root is None else lock_root
        return Configuration(root, conditions, inputs)

    try:
        return await with_files(files, read)
    except AppError as error:
        return Configuration(inputs=frozenset(resolver.consulted), diagnostics=error.diagnostics)


@dataclass(frozen=True)
class ModuleRequest:
    path: str
    options: ClassOptions
    # Set only if they make this file.
    generators: Generators = NO_GENERATORS
    insertions: tuple[Insertion, ...] = ()


async def _analysed(path: str, content: bytes, options: ClassOptions) -> Module:
    try:
        return analyse(path, content)
    except NeedsEsbuild as unparsed:
        text = unparsed.text
    name, arguments = erase_arguments(path, text, options)
    esbuild = await install_esbuild(**implicitly())
    process = Process(
        [esbuild.path, *arguments],
        description=f"Parse {path} with esbuild",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await store_unretained([FileContent(name, text)]),
        immutable_input_digests=esbuild.immutable_input_digests,
        output_directories=[OUTPUT_FOLDER],
    )
    result = await execute_process(process, **implicitly())
    files = await read_unretained(result.output_digest)
    outputs = {posixpath.basename(file.path): file.content for file in files}
    return erased_module(path, text, outputs, result.stderr)


@dataclass(frozen=True)
class _File:
    digest: Digest


@rule
async def select_generated_file(request: ModuleRequest) -> _File:
    """Where a change to another generated file stops."""
    file = PathGlobs([literal_glob(file_of(request.path))])
    return _File(await digest_matching(file, await generated_by(request.generators)))


@rule
async def analyse_module(request: ModuleRequest) -> Module:
    if request.generators.addresses:
        digest = (await select_generated_file(request, **implicitly())).digest
    else:
        digest = await path_globs_to_digest(PathGlobs([literal_glob(file_of(request.path))]))
    found = await read_unretained(digest)
    # A file that was deleted since it was listed: Pants notices too, and starts again.
    content, shifts = with_insertions(found[0].content if found else b"", request.insertions)
    module = await _analysed(request.path, content, request.options)
    module.shifts = shifts
    return module


@dataclass(frozen=True)
class SourceRequest:
    folder: str
    generators: Generators
    path: str


async def _metadata(request: SourceRequest) -> Metadata:
    configuration = await read_configuration(AppFolder(request.folder), **implicitly())
    folder = FolderRequest(
        request.folder, request.generators, configuration.lock_root, posixpath.dirname(request.path)
    )
    return (await find_metadata(folder, **implicitly())).of(request.path)


async def _resolved(request: SourceRequest, resolver: Resolver, files: RepositoryFiles) -> Source:
    config = await with_files(files, lambda: governing_config(resolver, request.path))
    plain = ModuleRequest(request.path, ClassOptions.of(config))
    if file_of(request.path) in files.generated.paths:
        plain = replace(plain, generators=request.generators)
    module, metadata = await analyse_module(plain, **implicitly()), Metadata()
    if needs_metadata(module, config):
        metadata = await _metadata(request)
    if metadata.problems:
        module = unreadable(request.path, *metadata.problems)
    elif metadata.insertions:
        decorated = replace(plain, insertions=metadata.insertions)
        module = await analyse_module(decorated, **implicitly())
    return await with_files(files, lambda: resolve_source(module, files, request.folder, metadata))


@rule
async def resolve_module(request: SourceRequest) -> Source:
    files = RepositoryFiles(generated=await generated_by(request.generators))
    resolver = Resolver(files, request.folder)
    try:
        return await _resolved(request, resolver, files)
    except AppError as error:
        broken = unreadable(request.path, *error.diagnostics)
        return Source(broken, (), Jsx(), False, frozenset(resolver.consulted))


async def follow_imports(
    folder: str, generators: Generators, seeds: Iterable[str], but: Container[str] = ()
) -> dict[str, Source]:
    """`seeds`, and all that they import."""
    sources: dict[str, Source] = {}
    wave = sorted(set(seeds))
    while wave:
        found = await concurrently(
            resolve_module(SourceRequest(folder, generators, path), **implicitly()) for path in wave
        )
        sources.update(zip(wave, found))
        imported = {to for each in found for _, to in each.local_edges}
        wave = sorted(path for path in imported if path not in sources and path not in but)
    return sources


def rules() -> Iterable[Rule]:
    return collect_rules()
