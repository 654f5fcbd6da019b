"""Runs Pants-free code over the repository, so that each file it looks at is a cache input."""

from __future__ import annotations

import glob
import itertools
import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pants.base.build_environment import get_buildroot
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import Digest, DigestContents, DigestSubset, PathGlobs
from pants.engine.rules import Rule

from notation_core.builder.resolution.files import LoadedFiles, NotLoaded
from notation_core.builder.resolution.links import AbsoluteLink, absolute_links
from notation_core.builder.resolution.tree import is_installed, join
from notation_pants.compat import (
    collect_rules,
    concurrently,
    digest_subset_to_digest,
    get_digest_contents,
    implicitly,
    path_globs_to_paths,
    read_unretained,
    rule,
)
from notation_pants.util_rules.freshness import keep_fresh
from notation_pants.util_rules.generated import NOTHING_GENERATED, GeneratedFiles, digest_matching
from notation_pants.util_rules.globs import excluding, literal_glob

T = TypeVar("T")


@dataclass
class RepositoryFiles(LoadedFiles):
    generated: GeneratedFiles = NOTHING_GENERATED


async def read_matching(digest: Digest, globs: Iterable[str]) -> DigestContents:
    subset = await digest_subset_to_digest(DigestSubset(digest, PathGlobs(globs)))
    return await read_unretained(subset)


@dataclass(frozen=True)
class _Folder:
    path: str


@dataclass(frozen=True)
class _Listing(EngineAwareReturnType):
    entries: Mapping[str, bool] = field(hash=False)
    left_out: tuple[AbsoluteLink, ...]

    def cacheable(self) -> bool:
        """Pants would not notice if a link that it was told to skip became a file."""
        return not self.left_out


@rule
async def list_folder(folder: _Folder) -> _Listing:
    """A rule, so that all the modules of a large folder share one listing."""
    keep_fresh(folder.path)
    links = absolute_links(get_buildroot(), folder.path)
    everything = literal_glob(posixpath.join(folder.path, "")) + "*"
    found = await path_globs_to_paths(PathGlobs([everything, *excluding(links)]))
    # Pants also lists the folders that lead to a match.
    folders = [name for name in found.dirs if posixpath.dirname(name) == folder.path]
    return _Listing(
        {
            **{posixpath.basename(name): False for name in found.files},
            **{posixpath.basename(name): True for name in folders},
        },
        links,
    )


@dataclass(frozen=True)
class _Reach:
    """The folders that a glob may look in."""

    folder: str
    is_recursive: bool

    @classmethod
    def of(cls, pattern: str) -> _Reach:
        *folders, name = join(pattern).split("/")
        literal = list(itertools.takewhile(lambda step: not glob.has_magic(step), folders))
        return cls("/".join(literal), literal != folders or name == "**")


@dataclass(frozen=True)
class _Survey:
    links: tuple[AbsoluteLink, ...]


@rule
async def survey_folders(reach: _Reach) -> _Survey:
    wave = [reach.folder]
    links: list[AbsoluteLink] = []
    while wave:
        listings = await concurrently(list_folder(_Folder(path), **implicitly()) for path in wave)
        links += (link for listing in listings for link in listing.left_out)
        if not reach.is_recursive:
            break
        wave = [
            posixpath.join(parent, name)
            for parent, listing in zip(wave, listings)
            for name, is_folder in listing.entries.items()
            if is_folder and not is_installed(name)
        ]
    return _Survey(tuple(links))


async def survey(patterns: Iterable[str]) -> list[AbsoluteLink]:
    """Keeps fresh what these globs may match, and gives the links that would stop them.

    Files that the resolver found need no survey.
    """
    reaches = dict.fromkeys(_Reach.of(each) for each in patterns if not each.startswith("!"))
    found = await concurrently(survey_folders(reach, **implicitly()) for reach in reaches)
    return sorted({link for each in found for link in each.links})


async def load_missing(files: RepositoryFiles, missing: NotLoaded) -> None:
    path = missing.path
    if missing.is_folder:
        files.folders[path] = (await list_folder(_Folder(path), **implicitly())).entries
        if made := files.generated.folders.get(path):
            files.folders[path] = {**files.folders[path], **made}
    else:
        digest = await digest_matching(PathGlobs([literal_glob(path)]), files.generated)
        contents = await get_digest_contents(digest)
        # A file deleted since it was listed: Pants notices too, and runs the rule again.
        files.contents[path] = contents[0].content if contents else b""


async def with_repository_files(files: RepositoryFiles, work: Callable[[], T]) -> T:
    """`with_files` for the rules that install packages, which that one itself calls."""
    while True:
        try:
            return work()
        except NotLoaded as error:
            missing = error
        await load_missing(files, missing)


def rules() -> Iterable[Rule]:
    return collect_rules()
