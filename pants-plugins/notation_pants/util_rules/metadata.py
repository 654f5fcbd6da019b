"""Asks tsc for decorator metadata, once for each folder that needs any."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.parse.metadata_marks import Metadata
from notation_core.builder.resolution import Resolver
from notation_core.builder.typegen.metadata_job import MetadataJob, typescript_in
from notation_core.builder.typegen.tsc_output import CHECK_ROOT
from notation_core.builder.typegen.tsconfig import ambient_globs
from notation_core.shared.diagnostics import AppError
from notation_pants.compat import collect_rules, execute_process, implicitly, read_unretained, rule
from notation_pants.util_rules.generated import Generators, generated_by
from notation_pants.util_rules.repository import RepositoryFiles
from notation_pants.util_rules.resolving import with_files
from notation_pants.util_rules.tools import load_sdk
from notation_pants.util_rules.typescript import find_ambient, load_together, tsc_sandbox


@dataclass(frozen=True)
class FolderRequest:
    app: str
    generators: Generators
    lock_root: str
    folder: str


@dataclass(frozen=True)
class FolderMetadata:
    by_path: Mapping[str, Metadata] = field(default_factory=dict, hash=False)
    otherwise: Metadata = Metadata()  # noqa: RUF009

    def of(self, path: str) -> Metadata:
        return self.by_path.get(path, self.otherwise)


async def _job(request: FolderRequest, files: RepositoryFiles) -> MetadataJob:
    paths = await with_files(files, lambda: typescript_in(files, request.folder))
    await load_together(files, paths)
    resolver, ambient = Resolver(files, request.app), set()
    any_file = posixpath.join(request.folder, "any.ts")
    for globs in await with_files(files, lambda: ambient_globs(files, resolver, any_file)):
        ambient.update(await find_ambient(globs, files))
    texts = {path: files.contents[path] for path in paths if path in files.contents}
    return MetadataJob(files, request.app, texts, ambient)


async def _ask_tsc(request: FolderRequest) -> dict[str, Metadata]:
    files = RepositoryFiles(generated=await generated_by(request.generators))
    job = await _job(request, files)
    if not job.outputs:
        return {}
    sdk = await load_sdk(**implicitly())
    generated = await with_files(files, lambda: job.generated(sdk.files))
    sandbox = await tsc_sandbox(request.app, request.lock_root, files, job.inputs, generated)
    description = f"Find the decorator metadata of {request.folder or '.'}"
    process = sandbox.process(description, job.tsconfig, job.outputs.values())
    result = await execute_process(process, **implicitly())
    made = await read_unretained(result.output_digest)
    written = {file.path.removeprefix(f"{CHECK_ROOT}/"): file.content for file in made}
    return job.results(written, result.stdout + result.stderr)


@rule(desc="Find decorator metadata", level=LogLevel.DEBUG)
async def find_metadata(request: FolderRequest) -> FolderMetadata:
    try:
        return FolderMetadata(await _ask_tsc(request))
    except AppError as error:
        return FolderMetadata(otherwise=Metadata(problems=error.diagnostics))


def rules() -> Iterable[Rule]:
    return collect_rules()
