"""Packs packages in steps of their own, which functions share and no edit to an app runs again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Optional

from pants.engine.fs import EMPTY_DIGEST, Digest
from pants.engine.rules import Rule

from notation_core.builder.compiler.archive import Entry
from notation_core.builder.packages.native import foreign_names, native_keys
from notation_core.builder.packages.uses import Use
from notation_core.builder.packing.function import Packed, Wanted, pack
from notation_core.builder.packing.groups import Reason
from notation_core.builder.packing.report import Share, package_shares, reasons_of
from notation_core.builder.packing.steps import Install, Installed
from notation_pants.compat import collect_rules, concurrently, implicitly, read_unretained, rule
from notation_pants.util_rules.package_files import Files
from notation_pants.util_rules.package_groups import GroupRequest, PlacedGroup, pack_among
from notation_pants.util_rules.packages import (
    InstalledPackages,
    PackagesRequest,
    install_packages,
    merge_folders,
)


@dataclass(frozen=True)
class PackRequest:
    app_dir: str
    wanted: Wanted
    install_scripts: tuple[str, ...]
    # Lambda's. None is for evaluation, on the machine that runs processes.
    architecture: Optional[str] = None
    # The other ways in which the functions of a batch use the same modules, with these.
    companions: tuple[Use, ...] = ()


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
    results: tuple[PlacedGroup, ...] = ()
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
                GroupRequest(each, tuple(installed.digests[m.key] for m in each.members))
                for each in step.groups
            )
            results = await concurrently(pack_among(each, request.companions) for each in requests)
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
async def compress_files(files: Files) -> _Compressed:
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
    parts = await concurrently(compress_files(Files(digest)) for _, digest in packages.folders)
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
