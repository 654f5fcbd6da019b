"""Runs the resolver, and code that uses it, in a rule. Needs the rules of `packages`."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from pants.engine.fs import DigestSubset, PathGlobs

from notation_core.builder.packages.placement import top_folder
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.files import NotLoaded
from notation_core.builder.resolution.tree import ancestors, is_installed
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_pants.compat import digest_subset_to_digest, get_digest_contents, implicitly
from notation_pants.util_rules.packages import (
    PackagesRequest,
    StagingRequest,
    merge_folders,
    stage_packages,
)
from notation_pants.util_rules.repository import RepositoryFiles, load_missing

T = TypeVar("T")


class _FailedInstall(Mapping[str, bool]):
    """A folder that raises when it is used, which is where callers handle an app's mistakes."""

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        self._diagnostics = diagnostics

    def __getitem__(self, name: str) -> bool:
        raise AppError(*self._diagnostics)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


async def _load_installed(files: RepositoryFiles, folder: str) -> None:
    """A tsconfig may extend a package. Show the locked one's JSON files as if it were installed."""
    top = top_folder(folder)
    if top not in files.folders:
        owner, _, name = f"/{top}".partition("/node_modules/")
        owner = owner.removeprefix("/")
        request = StagingRequest(PackagesRequest(owner, (Package(name, name, owner),)), owner)
        staged = await stage_packages(request, **implicitly())
        if staged.diagnostics:
            files.folders[folder] = _FailedInstall(staged.diagnostics)
            return
        tree = await merge_folders(staged.immutable_input_digests.items())
        configs = await digest_subset_to_digest(DigestSubset(tree, PathGlobs(["**/*.json"])))
        listings: dict[str, dict[str, bool]] = {}
        for file in await get_digest_contents(configs):
            files.contents[file.path] = file.content
            for path in filter(is_installed, ancestors(file.path)):
                parent, entry = posixpath.split(path)
                listings.setdefault(parent, {})[entry] = path != file.path
        files.folders.update({path: item for path, item in listings.items() if is_installed(path)})
    files.folders.setdefault(folder, {})


async def with_files(files: RepositoryFiles, work: Callable[[], T]) -> T:
    """Call `work` until it no longer stops at something that is missing from `files`."""
    while True:
        try:
            return work()
        except NotLoaded as error:
            missing = error
        if missing.is_folder and is_installed(posixpath.dirname(missing.path)):
            await _load_installed(files, missing.path)
        else:
            await load_missing(files, missing)
