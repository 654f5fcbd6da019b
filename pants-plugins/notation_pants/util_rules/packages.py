"""Gives a process the locked packages that its imports reach, and no others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.fs import AddPrefix, Digest, MergeDigests
from pants.engine.platform import Platform
from pants.engine.rules import Rule
from pants.util.frozendict import FrozenDict

from notation_core.builder.packages import (
    LAMBDA_MACHINES,
    Machine,
    Purpose,
    Selection,
    select_packages,
)
from notation_core.builder.packages import package_inputs as package_inputs
from notation_core.builder.packages.native import Addons, is_addon, marks_native, native_keys
from notation_core.builder.packages.placement import top_folder
from notation_core.builder.packages.registries import SETTINGS_FILES
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.lock import Archive, Published
from notation_core.builder.resolution.tree import join
from notation_core.shared.diagnostics import Diagnostic
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    digest_to_snapshot,
    implicitly,
    merge_digests,
    rule,
)
from notation_pants.util_rules import downloads, preparation
from notation_pants.util_rules.downloads import DownloadRequest, download_packages
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.preparation import (
    PatchRequest,
    ScriptsRequest,
    patch_package,
    run_install_scripts,
)
from notation_pants.util_rules.repository import (
    RepositoryFiles,
    read_matching,
    with_repository_files,
)

_HOSTS = {
    Platform.linux_arm64: Machine("linux", "arm64"),
    Platform.linux_x86_64: Machine("linux", "x64"),
    Platform.macos_arm64: Machine("darwin", "arm64"),
    Platform.macos_x86_64: Machine("darwin", "x64"),
}


@dataclass(frozen=True)
class PackagesRequest:
    app_dir: str
    packages: tuple[Package, ...]
    install_scripts: tuple[str, ...] = ()
    architecture: Optional[str] = None
    """Lambda's `x86_64` or `arm64`. By default, packages suit the machine that runs processes."""
    externals: tuple[str, ...] = ()
    undeclared: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class InstalledPackages:
    """The mappings are by the keys of the selection, which also has any mistakes."""

    selection: Selection = field(default_factory=Selection, hash=False)
    digests: Mapping[str, Digest] = field(default_factory=dict, hash=False)
    addons: Mapping[str, Addons] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class StagingRequest:
    packages: PackagesRequest
    # The folder that stands for the lockfile's.
    prefix: str


@dataclass(frozen=True)
class StagedPackages:
    """Node and esbuild must preserve symbolic links, since Pants mounts the folders with them."""

    immutable_input_digests: FrozenDict[str, Digest] = field(default_factory=FrozenDict)
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class _App:
    folder: str


@dataclass(frozen=True)
class _ProjectFiles:
    folders: FrozenDict[str, FrozenDict[str, bool]]
    contents: FrozenDict[str, bytes]


@rule
async def load_project(app: _App) -> _ProjectFiles:
    """Finding an app's workspaces takes a step for each, so do it once for all of its requests."""
    files = RepositoryFiles()
    await with_repository_files(files, lambda: package_inputs(files, app.folder))
    folders = {path: FrozenDict(entries) for path, entries in files.folders.items()}
    return _ProjectFiles(FrozenDict(folders), FrozenDict(files.contents))


@dataclass(frozen=True)
class _Contents:
    digest: Digest
    machine: Optional[Machine]


@rule
async def find_addons(package: _Contents) -> Addons:
    paths = (await digest_to_snapshot(package.digest)).files
    exist = any(map(marks_native, paths))
    if not exist or package.machine is None:
        return Addons(exist)
    globs = [literal_glob(path) for path in paths if is_addon(path)]
    addons = await read_matching(package.digest, globs)
    return Addons(exist, any(package.machine.can_load(addon.content) for addon in addons))


async def merge_folders(folders: Iterable[tuple[str, Digest]]) -> Digest:
    """One digest with each of `folders` in its place."""
    pairs = list(folders)
    placed = await concurrently(
        add_prefix(AddPrefix(digest, folder)) for folder, digest in pairs if folder
    )
    return await merge_digests(MergeDigests([*placed, *(d for folder, d in pairs if not folder)]))


@dataclass(frozen=True)
class _Unpacked:
    digest: Digest


@rule
async def read_published(package: _Unpacked) -> Published:
    files = await read_matching(package.digest, ["package.json"])
    return Published.of(files[0].content if files else b"")


async def _download(selection: Selection, unpacked: dict[Archive, Digest]) -> list[Diagnostic]:
    """Adds to `unpacked`, with one process for each imported package, which its users share."""
    requests = []
    for each in selection.imports:
        archives = {selection.instances[key].archive for key in each.reached}
        if not archives <= unpacked.keys():
            ordered = tuple(sorted(archives))
            requests.append(DownloadRequest(each.name, ordered, selection.root, selection.tool))
    results = await concurrently(download_packages(request, **implicitly()) for request in requests)
    failures = []
    for request, result in zip(requests, results):
        unpacked.update(zip(request.archives, result.digests))
        if not result.digests:
            message = f'npm could not install "{request.name}":\n{result.complaint}'
            settings = SETTINGS_FILES.get(selection.tool, ".npmrc")
            remedy = f"Check the network, and the registry and credentials in {settings}."
            failures.append(Diagnostic(message, help=remedy))
    return failures


async def _prepare(
    selection: Selection, digests: dict[str, Digest], machine: Machine
) -> list[Diagnostic]:
    """Replace the digests of packages that have patches, or scripts that may run."""
    for key, instance in selection.instances.items():
        for patch in instance.patches:
            result = await patch_package(PatchRequest(digests[key], patch), **implicitly())
            if result.problem:
                return [result.problem]
            digests[key] = result.digest
    # A package's dependencies have smaller layouts than it has, so they are built first.
    for key, folders in sorted(selection.builds.items(), key=lambda build: len(build[1])):
        tree = await merge_folders((folder, digests[item]) for folder, item in folders.items())
        request = ScriptsRequest(tree, selection.instances[key].archive.name, machine)
        result = await run_install_scripts(request, **implicitly())
        if result.problem:
            return [result.problem]
        digests[key] = result.digest
    return []


async def mounts_of(folders: Mapping[str, Digest], together: bool = False) -> dict[str, Digest]:
    """A mount for each package, so that Pants writes it to disk once for all sets that have it."""
    groups: dict[str, list[tuple[str, Digest]]] = {}
    for folder, digest in sorted(folders.items()):
        top = top_folder(folder)
        if together:
            top = top[: top.rindex("node_modules/")] + "node_modules"
        groups.setdefault(top, []).append((folder[len(top) + 1 :], digest))
    return dict(zip(groups, await concurrently(merge_folders(each) for each in groups.values())))


@rule
async def install_packages(request: PackagesRequest, platform: Platform) -> InstalledPackages:
    target = LAMBDA_MACHINES[request.architecture] if request.architecture else None
    machine = target or _HOSTS[platform]
    purpose = Purpose(
        machine, target is not None, request.install_scripts, request.externals, request.undeclared
    )
    project = await load_project(_App(request.app_dir))
    files = RepositoryFiles(dict(project.folders), dict(project.contents))
    unpacked: dict[Archive, Digest] = {}
    published: dict[Archive, Published] = {}
    while True:
        selection = await with_repository_files(
            files,
            lambda: select_packages(files, request.app_dir, request.packages, purpose, published),
        )
        if problems := await _download(selection, unpacked):
            return InstalledPackages(Selection(diagnostics=tuple(problems)))
        if not selection.unread:
            break
        unread = sorted({selection.instances[key].archive for key in selection.unread})
        facts = await concurrently(read_published(_Unpacked(unpacked[each])) for each in unread)
        published.update(zip(unread, facts))
    digests = {key: unpacked[item.archive] for key, item in selection.instances.items()}
    if problems := await _prepare(selection, digests, machine):
        return InstalledPackages(Selection(diagnostics=tuple(problems)))
    found = await concurrently(find_addons(_Contents(item, target)) for item in digests.values())
    return InstalledPackages(selection, digests, dict(zip(digests, found)))


@rule
async def stage_packages(request: StagingRequest) -> StagedPackages:
    installed = await install_packages(request.packages, **implicitly())
    selection, digests = installed.selection, installed.digests
    folders = {
        join(request.prefix, place): digests[key] for place, key in selection.folders.items()
    }
    # The system's loader follows links, so a binary needs its libraries really beside it.
    mounts = await mounts_of(folders, together=bool(native_keys(selection, installed.addons)))
    return StagedPackages(FrozenDict(mounts), selection.diagnostics)


def rules() -> Iterable[Rule]:
    return [*collect_rules(), *downloads.rules(), *preparation.rules()]
