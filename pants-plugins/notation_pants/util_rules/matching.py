"""An app's globs, and the files that they match on disk and among those that are generated."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Optional

from pants.engine.fs import Digest, PathGlobs
from pants.engine.target import StringSequenceField, Target
from pants.source.filespec import FilespecMatcher

from notation_core.builder.resolution.links import AbsoluteLink
from notation_pants import target_types as fields
from notation_pants.util_rules.generated import (
    NO_GENERATORS,
    Generators,
    digest_matching,
    generated_by,
    paths_matching,
)
from notation_pants.util_rules.globs import excluding, literal_glob
from notation_pants.util_rules.repository import survey


@dataclass(frozen=True)
class Globs:
    folder: str
    patterns: tuple[str, ...]
    # Says where they were written, if the user wrote them. Then it is odd for one to match nothing.
    origin: Optional[str] = None
    generators: Generators = NO_GENERATORS

    @classmethod
    def of(cls, target: Target, field: type[StringSequenceField]) -> Globs:
        value, address = target[field].value or (), target.address
        origin = None if value == field.default else f"the `{field.alias}` field of {address}"
        return cls(address.spec_path, value, origin)

    def path_globs(self, skipped: Iterable[AbsoluteLink] = ()) -> PathGlobs:
        included = literal_glob(posixpath.join(self.folder, ""))
        globs = [
            "!" + posixpath.join("/", self.folder, each[1:]) if each[:1] == "!" else included + each
            for each in self.patterns
        ]
        globs += [*fields.NOT_SOURCES, *excluding(skipped)]
        return PathGlobs(globs)

    def asks_for(self, link: AbsoluteLink, is_wanted: Callable[[str], bool]) -> bool:
        """Whether skipping this link would lose files, which a glob from `**` does not imply."""
        included = [each for each in self.patterns if not each.startswith("!")]
        path = posixpath.relpath(link.path, self.folder or ".")
        if not link.is_folder:
            return is_wanted(path) and bool(FilespecMatcher(included, []).matches([path]))
        tops = {each.partition("/")[0] for each in included if "/" in each} - {"**"}
        return any(fnmatchcase(path.partition("/")[0], top) for top in tops)


def _any_file(_: str) -> bool:
    return True


async def _surveyed(globs: Globs, is_wanted: Callable[[str], bool]) -> PathGlobs:
    """Globs that skip unrelated absolute links. Pants still refuses one that they ask for."""
    links = await survey(globs.path_globs().globs)
    return globs.path_globs(link for link in links if not globs.asks_for(link, is_wanted))


async def files_matching(
    globs: Globs, is_wanted: Callable[[str], bool] = _any_file
) -> tuple[str, ...]:
    generated = await generated_by(globs.generators)
    return await paths_matching(await _surveyed(globs, is_wanted), generated)


async def contents_matching(globs: Globs) -> Digest:
    generated = await generated_by(globs.generators)
    return await digest_matching(await _surveyed(globs, _any_file), generated)
