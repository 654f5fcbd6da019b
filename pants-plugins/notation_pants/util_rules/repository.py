"""Runs Pants-free code over the repository, so that each file it looks at is a cache input."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pants.engine.fs import PathGlobs
from pants.engine.rules import Rule

from notation_core.resolution.files import LoadedFiles, NotLoaded
from notation_pants.compat import (
    collect_rules,
    get_digest_contents,
    implicitly,
    path_globs_to_digest,
    path_globs_to_paths,
    rule,
)

T = TypeVar("T")


def literal_glob(path: str) -> str:
    """A glob for exactly this path, even if it is `[id].ts` or starts with `!`."""
    return f"./{glob.escape(path)}"


@dataclass(frozen=True)
class _Folder:
    path: str


@dataclass(frozen=True)
class _Listing:
    entries: Mapping[str, bool] = field(hash=False)


@rule
async def list_folder(folder: _Folder) -> _Listing:
    """A rule, so that all the modules of a large folder share one listing."""
    everything = literal_glob(posixpath.join(folder.path, "")) + "*"
    found = await path_globs_to_paths(PathGlobs([everything]))
    # Pants also lists the folders that lead to a match.
    folders = [name for name in found.dirs if posixpath.dirname(name) == folder.path]
    return _Listing(
        {
            **{posixpath.basename(name): False for name in found.files},
            **{posixpath.basename(name): True for name in folders},
        }
    )


async def load_missing(files: LoadedFiles, missing: NotLoaded) -> None:
    path = missing.path
    if missing.is_folder:
        files.folders[path] = (await list_folder(_Folder(path), **implicitly())).entries
    else:
        digest = await path_globs_to_digest(PathGlobs([literal_glob(path)]))
        contents = await get_digest_contents(digest)
        # A file deleted since it was listed: Pants notices too, and runs the rule again.
        files.contents[path] = contents[0].content if contents else b""


async def with_repository_files(files: LoadedFiles, work: Callable[[], T]) -> T:
    """`with_files` for the rules that install packages, which that one itself calls."""
    while True:
        try:
            return work()
        except NotLoaded as error:
            missing = error
        await load_missing(files, missing)


def rules() -> Iterable[Rule]:
    return collect_rules()
