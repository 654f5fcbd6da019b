"""Reads, adapts and selects the files of one installed package."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pants.engine.fs import (
    CreateDigest,
    Digest,
    DigestSubset,
    FileContent,
    FileEntry,
    MergeDigests,
    PathGlobs,
)
from pants.engine.rules import Rule

from notation_core.builder.packing.contents import (
    CODE_GLOBS,
    Contents,
    read_contents,
    with_conditions,
)
from notation_pants.compat import (
    collect_rules,
    concurrently,
    create_digest,
    digest_subset_to_digest,
    get_digest_entries,
    merge_digests,
    rule,
    store_unretained,
)
from notation_pants.util_rules.repository import read_matching


@dataclass(frozen=True)
class PackageFiles:
    digest: Digest
    peers: tuple[str, ...]


@rule
async def read_package(package: PackageFiles) -> Contents:
    files = {file.path: file.content for file in await read_matching(package.digest, CODE_GLOBS)}
    return read_contents(files, package.peers)


@dataclass(frozen=True)
class Matching:
    digest: Digest
    glob: str


@dataclass(frozen=True)
class _Texts:
    by_path: Mapping[str, bytes] = field(hash=False)


@rule
async def read_some_files(files: Matching) -> _Texts:
    found = await read_matching(files.digest, [f"./{files.glob}"])
    return _Texts({file.path: file.content for file in found})


@dataclass(frozen=True)
class Conditioned:
    digest: Digest
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class Files:
    digest: Digest


@rule
async def apply_conditions(package: Conditioned) -> Files:
    manifests = [
        replace(file, content=with_conditions(file.content, package.conditions))
        for file in await read_matching(package.digest, ["package.json"])
    ]
    others = DigestSubset(package.digest, PathGlobs(["**", "!/package.json"]))
    parts = await concurrently(store_unretained(manifests), digest_subset_to_digest(others))
    return Files(await merge_digests(MergeDigests(parts)))


@dataclass(frozen=True)
class Shipped:
    package: PackageFiles
    conditions: tuple[str, ...]
    is_whole: bool


@rule
async def select_shipped_files(shipped: Shipped) -> Files:
    digest = shipped.package.digest
    if shipped.conditions:
        # Lambda's Node is given no conditions.
        digest = (await apply_conditions(Conditioned(digest, shipped.conditions))).digest
    if shipped.is_whole:
        return Files(digest)
    contents = await read_package(shipped.package)
    files = (each for each in await get_digest_entries(digest) if isinstance(each, FileEntry))
    needed = (file for file in files if not contents.is_idle(file.path))
    return Files(await create_digest(CreateDigest(needed)))


async def redirected(files: Digest, contents: Contents, folder: str, home: str) -> Digest:
    entries = [each for each in await get_digest_entries(files) if isinstance(each, FileEntry)]
    modules = contents.redirects((each.path for each in entries), folder, home)
    others = (each for each in entries if each.path not in modules)
    return await create_digest(CreateDigest([*others, *(FileContent(*m) for m in modules.items())]))


def rules() -> Iterable[Rule]:
    return collect_rules()
