"""Packs packages in steps of their own, which functions share and no edit to an app runs again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from pants.engine.fs import (
    EMPTY_DIGEST,
    CreateDigest,
    Digest,
    DigestSubset,
    FileContent,
    FileEntry,
    MergeDigests,
    PathGlobs,
    SymlinkEntry,
)
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.compiler.archive import Entry
from notation_core.packages.native import foreign_names, native_keys
from notation_core.packing.contents import CODE_GLOBS, Contents, read_contents, with_conditions
from notation_core.packing.function import LISTED, Packed, Wanted, pack
from notation_core.packing.groups import Group, Reason
from notation_core.packing.output import METAFILE, OUTPUT
from notation_core.packing.packer import PackedGroup, pack_group
from notation_core.packing.report import Share, package_shares, reasons_of
from notation_core.packing.steps import EsbuildResult, Install, Installed, ReadFiles, RunEsbuild
from notation_pants.compat import (
    collect_rules,
    concurrently,
    create_digest,
    digest_subset_to_digest,
    execute_process,
    get_digest_entries,
    implicitly,
    merge_digests,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.heap import release_freed_memory
from notation_pants.util_rules.packages import (
    InstalledPackages,
    PackagesRequest,
    install_packages,
    merge_folders,
    mounts_of,
)
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, Esbuild


@dataclass(frozen=True)
class _Package:
    digest: Digest
    peers: tuple[str, ...]


@rule
async def read_package(package: _Package) -> Contents:
    code = await digest_subset_to_digest(DigestSubset(package.digest, PathGlobs(CODE_GLOBS)))
    files = {file.path: file.content for file in await read_unretained(code)}
    return read_contents(files, package.peers)


@dataclass(frozen=True)
class _Matching:
    digest: Digest
    glob: str


@dataclass(frozen=True)
class _Texts:
    by_path: Mapping[str, bytes] = field(hash=False)


@rule
async def read_some_files(files: _Matching) -> _Texts:
    globs = PathGlobs([f"./{files.glob}"])
    found = await read_unretained(await digest_subset_to_digest(DigestSubset(files.digest, globs)))
    return _Texts({file.path: file.content for file in found})


@dataclass(frozen=True)
class _Conditioned:
    digest: Digest
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class _Files:
    digest: Digest


@rule
async def apply_conditions(package: _Conditioned) -> _Files:
    own = await digest_subset_to_digest(DigestSubset(package.digest, PathGlobs(["package.json"])))
    manifests = [
        replace(file, content=with_conditions(file.content, package.conditions))
        for file in await read_unretained(own)
    ]
    others = DigestSubset(package.digest, PathGlobs(["**", "!/package.json"]))
    parts = await concurrently(store_unretained(manifests), digest_subset_to_digest(others))
    return _Files(await merge_digests(MergeDigests(parts)))


@dataclass(frozen=True)
class _Shipped:
    package: _Package
    conditions: tuple[str, ...]
    is_whole: bool


@rule
async def select_shipped_files(shipped: _Shipped) -> _Files:
    digest = shipped.package.digest
    if shipped.conditions:
        # Lambda's Node is given no conditions.
        digest = (await apply_conditions(_Conditioned(digest, shipped.conditions))).digest
    if shipped.is_whole:
        return _Files(digest)
    contents = await read_package(shipped.package)
    files = (each for each in await get_digest_entries(digest) if isinstance(each, FileEntry))
    needed = (file for file in files if not contents.is_idle(file.path))
    return _Files(await create_digest(CreateDigest(needed)))


@dataclass(frozen=True)
class _GroupRequest:
    group: Group
    # One for each member.
    digests: tuple[Digest, ...]

    def packages(self) -> dict[str, _Package]:
        return {
            member.key: _Package(digest, tuple(name for name, _ in member.peers))
            for member, digest in zip(self.group.members, self.digests)
        }


@dataclass(frozen=True)
class _PackedGroup:
    result: PackedGroup = field(hash=False)
    # What goes in each folder of a zip.
    folders: tuple[tuple[str, Digest], ...] = ()


async def _run_esbuild(
    run: RunEsbuild, title: str, digests: Mapping[str, Digest], esbuild: Esbuild, timeout: int
) -> EsbuildResult:
    keys = sorted(run.as_es_modules)
    changed = await concurrently(
        apply_conditions(_Conditioned(digests[key], ("module",))) for key in keys
    )
    digests = {**digests, **{key: each.digest for key, each in zip(keys, changed)}}
    folders = {folder: digests[key] for folder, key in run.mounts.items()}
    inputs = await store_unretained(FileContent(*file) for file in run.files.items())
    mounts = dict(esbuild.immutable_input_digests)
    if run.links:
        links = await create_digest(CreateDigest(SymlinkEntry(*each) for each in run.links.items()))
        inputs = await merge_folders([("", inputs), ("", links), *folders.items()])
    else:
        mounts.update(await mounts_of(folders))
    process = Process(
        [esbuild.path, *run.arguments],
        description=f"Pack {title}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=inputs,
        immutable_input_digests=mounts,
        output_files=[OUTPUT, METAFILE],
        timeout_seconds=timeout,
    )
    result = await execute_process(process, **implicitly())
    release_freed_memory()
    written = await read_unretained(result.output_digest) if result.exit_code == 0 else ()
    return EsbuildResult(result.stderr, {file.path: file.content for file in written})


async def _redirected(files: Digest, contents: Contents, folder: str, home: str) -> Digest:
    entries = [each for each in await get_digest_entries(files) if isinstance(each, FileEntry)]
    modules = contents.redirects((each.path for each in entries), folder, home)
    others = (each for each in entries if each.path not in modules)
    return await create_digest(CreateDigest([*others, *(FileContent(*m) for m in modules.items())]))


@rule(desc="Pack packages", level=LogLevel.DEBUG)
async def pack_one_group(
    request: _GroupRequest, esbuild: Esbuild, notation: NotationSubsystem
) -> _PackedGroup:
    group, packages = request.group, request.packages()
    digests = {key: package.digest for key, package in packages.items()}
    steps = pack_group(group)
    answer: Any = None
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as finished:
            result: PackedGroup = finished.value
            break
        if isinstance(step, RunEsbuild):
            answer = await _run_esbuild(
                step, group.title, digests, esbuild, notation.bundle_timeout
            )
        elif isinstance(step, ReadFiles):
            answer = (await read_some_files(_Matching(digests[step.key], step.glob))).by_path
        else:
            answer = await concurrently(read_package(packages[key]) for key in step.keys)

    folders = [(folder, key) for folder, key in group.folders if key in result.shipped]
    files = await concurrently(
        select_shipped_files(
            _Shipped(packages[key], group.options.conditions, (key, LISTED) in group.unbundled)
        )
        for _, key in folders
    )
    placed = [(folder, each.digest) for (folder, _), each in zip(folders, files)]
    homes = dict(placed)
    for folder, home in group.links:
        if home in homes:
            contents = await read_package(packages[group.key_in[home]])
            placed.append((folder, await _redirected(homes[home], contents, folder, home)))
    if result.bundle:
        placed.append(
            ("", await store_unretained([FileContent(result.bundle_path, result.bundle)]))
        )
    return _PackedGroup(replace(result, bundle=b""), tuple(placed))


@dataclass(frozen=True)
class PackRequest:
    app_dir: str
    wanted: Wanted
    install_scripts: tuple[str, ...]
    # Lambda's. None is for evaluation, on the machine that runs processes.
    architecture: Optional[str] = None


@dataclass(frozen=True)
class PackedPackages:
    packed: Packed = field(default_factory=Packed, hash=False)
    folders: tuple[tuple[str, Digest], ...] = ()
    # All of `folders`, each in its place.
    digest: Digest = EMPTY_DIGEST
    has_native: bool = False
    # The imported packages that lack a binary for the architecture.
    foreign: tuple[str, ...] = ()


@rule
async def pack_packages(request: PackRequest) -> PackedPackages:
    steps = pack(request.wanted)
    answer: Any = None
    installed = InstalledPackages()
    results: tuple[_PackedGroup, ...] = ()
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as finished:
            packed: Packed = finished.value
            break
        if isinstance(step, Install):
            installed = await install_packages(_installation(request, step), **implicitly())
            answer = Installed(
                installed.selection, native_keys(installed.selection, installed.addons)
            )
        else:
            requests = (
                _GroupRequest(each, tuple(installed.digests[m.key] for m in each.members))
                for each in step.groups
            )
            results = await concurrently(pack_one_group(each, **implicitly()) for each in requests)
            answer = [each.result for each in results]
    if packed.diagnostics:
        return PackedPackages(packed)
    folders = tuple(pair for each in results for pair in each.folders)
    selection, shipped = installed.selection, packed.shipped
    return PackedPackages(
        packed,
        folders,
        await merge_folders(folders),
        not native_keys(selection, installed.addons).isdisjoint(shipped),
        foreign_names(selection, installed.addons, shipped) if request.architecture else (),
    )


def _installation(request: PackRequest, step: Install) -> PackagesRequest:
    return PackagesRequest(
        request.app_dir,
        step.packages,
        request.install_scripts,
        request.architecture,
        request.wanted.options.externals,
        step.undeclared,
    )


@dataclass(frozen=True, eq=False)
class _Compressed:
    entries: tuple[Entry, ...]


@rule
async def compress_files(files: _Files) -> _Compressed:
    contents = await read_unretained(files.digest)
    return _Compressed(tuple(Entry.of(f.path, f.content, f.is_executable) for f in contents))


@dataclass(frozen=True)
class CompressedPackages:
    entries: tuple[Entry, ...] = ()
    # All of their files, not compressed.
    digest: Digest = EMPTY_DIGEST
    shares: tuple[Share, ...] = ()
    reasons: tuple[tuple[str, Reason], ...] = ()
    ships_es_modules: bool = False


@rule
async def compress_packages(request: PackRequest) -> CompressedPackages:
    packages = await pack_packages(request, **implicitly())
    parts = await concurrently(compress_files(_Files(digest)) for _, digest in packages.folders)
    entries = tuple(
        entry.under(folder)
        for (folder, _), part in zip(packages.folders, parts)
        for entry in part.entries
    )
    packed = packages.packed
    shares = tuple(package_shares(packed, entries))
    return CompressedPackages(
        entries, packages.digest, shares, reasons_of(packed), packed.ships_es_modules
    )


@dataclass(frozen=True)
class DependenciesRequest:
    app_dir: str


@dataclass(frozen=True)
class DependencyNames:
    in_production: frozenset[str]


@rule
async def find_dependency_names(request: DependenciesRequest) -> DependencyNames:
    installed = await install_packages(PackagesRequest(request.app_dir, ()), **implicitly())
    return DependencyNames(installed.selection.in_production)


def rules() -> Iterable[Rule]:
    return collect_rules()
