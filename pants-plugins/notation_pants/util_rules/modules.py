"""Analyses each file once, and follows imports to find an app's modules."""

from __future__ import annotations

import posixpath
from collections.abc import Container, Iterable
from dataclasses import dataclass

from pants.engine.fs import FileContent, PathGlobs
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.compiler.esbuild import OUTPUT_FOLDER, erase_arguments, erased_module
from notation_core.compiler.link.program import Layout, Program
from notation_core.compiler.link.source import Jsx, Source, emit_options, resolve_source
from notation_core.compiler.parse.module import Module, NeedsEsbuild, analyse, unreadable
from notation_core.diagnostics import AppError, Diagnostic
from notation_core.packages import package_inputs
from notation_core.resolution import Resolver
from notation_core.resolution.files import LoadedFiles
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
from notation_pants.util_rules.app import App, find_layout
from notation_pants.util_rules.files import literal_glob, with_files
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, install_esbuild


@dataclass(frozen=True)
class AppFolder:
    path: str


@dataclass(frozen=True)
class Configuration:
    """What an app's tsconfig and lockfile mean for a build."""

    # For esbuild's `--tsconfig-raw`.
    options: str = '{"compilerOptions": {}}'
    lock_root: str = ""
    # The tsconfig's `customConditions`.
    conditions: tuple[str, ...] = ()
    inputs: frozenset[str] = frozenset()
    diagnostics: tuple[Diagnostic, ...] = ()


@rule
async def read_configuration(folder: AppFolder) -> Configuration:
    files = LoadedFiles()
    resolver = Resolver(files, folder.path)

    def read() -> Configuration:
        options, lock_root = emit_options(resolver), resolver.lock_root()
        inputs = frozenset({*package_inputs(files, folder.path), *resolver.consulted})
        root = folder.path if lock_root is None else lock_root
        return Configuration(options, root, resolver.custom_conditions(), inputs)

    try:
        return await with_files(files, read)
    except AppError as error:
        return Configuration(inputs=frozenset(resolver.consulted), diagnostics=error.diagnostics)


@dataclass(frozen=True)
class ModuleRequest:
    path: str
    options: str


@rule
async def analyse_module(request: ModuleRequest) -> Module:
    path = request.path
    found = await read_unretained(await path_globs_to_digest(PathGlobs([literal_glob(path)])))
    try:
        # A file that was deleted since it was listed: Pants notices too, and starts again.
        return analyse(path, found[0].content if found else b"")
    except NeedsEsbuild as unparsed:
        text = unparsed.text
    name, arguments = erase_arguments(path, request.options)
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
class SourceRequest:
    folder: str
    module: ModuleRequest


@rule
async def resolve_module(request: SourceRequest) -> Source:
    module, files = await analyse_module(request.module, **implicitly()), LoadedFiles()
    try:
        return await with_files(files, lambda: resolve_source(module, files, request.folder))
    except AppError as error:
        broken = unreadable(module.path, *error.diagnostics)
        return Source(broken, (), Jsx(), False, frozenset())


async def follow_imports(
    folder: str, seeds: Iterable[str], but: Container[str] = ()
) -> dict[str, Source]:
    """`seeds`, and all that they import."""
    configuration = await read_configuration(AppFolder(folder), **implicitly())
    sources: dict[str, Source] = {}
    wave = sorted(set(seeds))
    while wave:
        found = await concurrently(
            resolve_module(
                SourceRequest(folder, ModuleRequest(path, configuration.options)),
                **implicitly(),
            )
            for path in wave
        )
        sources.update(zip(wave, found))
        imported = {to for each in found for _, to in each.local_edges}
        wave = sorted(path for path in imported if path not in sources and path not in but)
    return sources


async def crawl(layout: Layout, seeds: Iterable[str]) -> Program:
    """A program of tests has no need of the other modules."""
    return Program(layout, await follow_imports(layout.folder, seeds))


@rule(desc="Find an app's modules", level=LogLevel.DEBUG)
async def load_program(app: App) -> Program:
    layout = await find_layout(app, **implicitly())
    return await crawl(layout, [*layout.infra, *layout.runtime])


def rules() -> Iterable[Rule]:
    return collect_rules()
