"""Zips one function, from its bundle, its assets and its packages."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Optional

from pants.engine.fs import (
    EMPTY_DIGEST,
    AddPrefix,
    CreateDigest,
    Digest,
    FileContent,
    FileEntry,
    MergeDigests,
)
from pants.engine.rules import Rule

from notation_core.builder.compiler.archive import Code, Entry, describe_zip, make_zip
from notation_core.builder.compiler.batch import source_mapped
from notation_core.builder.compiler.link.uses import Read
from notation_core.builder.packing.groups import Reason
from notation_core.builder.packing.report import Share
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    create_digest,
    implicitly,
    merge_digests,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.util_rules.app import Bundling
from notation_pants.util_rules.matching import Globs, contents_matching
from notation_pants.util_rules.packing import CompressedPackages, PackRequest, compress_packages


@dataclass(frozen=True)
class Bundle:
    # Both under `functions/`.
    folder: Digest = EMPTY_DIGEST
    zip: Digest = EMPTY_DIGEST
    code: Optional[Code] = None
    # The reads that tree shaking left, and where each was written.
    reads: tuple[tuple[Read, tuple[Site, ...]], ...] = ()
    # Where its code reads each variable of the app's `env`.
    variables: tuple[tuple[str, Site], ...] = ()
    # The packages that ship as files, and what takes the space.
    reasons: tuple[tuple[str, Reason], ...] = ()
    shares: tuple[Share, ...] = ()
    ships_es_modules: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class ZipRequest:
    id: str
    bundling: Bundling
    # What esbuild wrote for this function alone, so an edit to another in its batch stops here.
    outputs: tuple[FileEntry, ...]
    packages: Optional[PackRequest]


async def _assets(globs: Globs) -> list[FileContent]:
    if not globs.patterns:
        return []
    files = await read_unretained(await contents_matching(globs))
    return [replace(f, path=posixpath.relpath(f.path, globs.folder or ".")) for f in files]


def _name_clash(function_id: str, entries: list[Entry]) -> Diagnostic | None:
    seen: set[str] = set()
    for entry in entries:
        if entry.name in seen:
            message = f"the asset {entry.name} has the name of another file of {function_id}"
            return Diagnostic(message, help="rename it, or leave it out of `assets`")
        seen.add(entry.name)
    return None


@rule
async def zip_function(request: ZipRequest) -> Bundle:
    written = await read_unretained(await create_digest(CreateDigest(request.outputs)))
    outputs = {file.path: file.content for file in written}
    if request.bundling.options.source_map:
        outputs = source_mapped(request.id, outputs)
    assets = await _assets(request.bundling.assets)
    packages = CompressedPackages()
    if request.packages:
        packages = await compress_packages(request.packages, **implicitly())
    own = [*(FileContent(*file) for file in outputs.items()), *assets]
    entries = [*(Entry.of(f.path, f.content, f.is_executable) for f in own), *packages.entries]
    if clash := _name_clash(request.id, entries):
        return Bundle(diagnostics=(clash,))
    archive = make_zip(entries)
    code = describe_zip(request.id, archive)
    unzipped = await merge_digests(MergeDigests([await store_unretained(own), packages.digest]))
    return Bundle(
        await add_prefix(AddPrefix(unzipped, f"functions/{request.id}")),
        await store_unretained([FileContent(code.path, archive)]),
        code,
        reasons=packages.reasons,
        shares=(
            *(Share(len(text), name, "own") for name, text in outputs.items()),
            *(Share(len(file.content), file.path, "asset") for file in assets),
            *packages.shares,
        ),
        ships_es_modules=packages.ships_es_modules,
    )


def rules() -> Iterable[Rule]:
    return collect_rules()
