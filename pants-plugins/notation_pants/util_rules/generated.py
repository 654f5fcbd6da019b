"""Files that an app's `dependencies` generate. They lie over those of the repository."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Optional

from pants.engine.addresses import Address
from pants.engine.fs import EMPTY_DIGEST, Digest, DigestSubset, MergeDigests, PathGlobs
from pants.engine.rules import Rule
from pants.engine.target import (
    GenerateSourcesRequest,
    HydrateSourcesRequest,
    SourcesField,
    Target,
    WrappedTargetRequest,
)
from pants.engine.unions import UnionMembership

from notation_core.builder.compiler.parse.module import IMPORTABLE
from notation_pants.compat import (
    collect_rules,
    concurrently,
    digest_subset_to_digest,
    digest_to_snapshot,
    hydrate_sources,
    implicitly,
    merge_digests,
    path_globs_to_digest,
    path_globs_to_paths,
    resolve_target,
    rule,
)
from notation_pants.util_rules.globs import literal_glob


@dataclass(frozen=True)
class Generators:
    """Targets that generate sources. As a key, it stays the same when their output changes."""

    addresses: tuple[Address, ...] = ()


NO_GENERATORS = Generators()


def generated_kind(target: Target, unions: UnionMembership) -> Optional[type[SourcesField]]:
    """What the target generates that an app could use. A schema may also give Python or Go."""
    field = target.get(SourcesField)
    for request in unions.get(GenerateSourcesRequest):
        # A `file` target counts as a generator too, for the sake of `http_source`.
        is_on_disk = request.input is request.output and isinstance(field.value, str)
        extensions = request.output.expected_file_extensions or IMPORTABLE
        is_usable = not set(extensions).isdisjoint(IMPORTABLE)
        if isinstance(field, request.input) and is_usable and not is_on_disk:
            return request.output
    return None


async def sources_of(targets: Iterable[Target], unions: UnionMembership) -> Digest:
    """Each target's own files, or those that it generates."""
    requests = []
    for target in targets:
        field, kind = target.get(SourcesField), generated_kind(target, unions)
        requests.append(
            HydrateSourcesRequest(
                field, for_sources_types=[kind or SourcesField], enable_codegen=bool(kind)
            )
        )
    hydrated = await concurrently(hydrate_sources(each, **implicitly()) for each in requests)
    return await merge_digests(MergeDigests(each.snapshot.digest for each in hydrated))


@dataclass(frozen=True)
class GeneratedFiles:
    digest: Digest = EMPTY_DIGEST
    paths: frozenset[str] = frozenset()

    @cached_property
    def folders(self) -> Mapping[str, Mapping[str, bool]]:
        """The names in each folder, and whether each is a folder."""
        found: dict[str, dict[str, bool]] = {}
        for file in self.paths:
            path = file
            while path:
                parent, name = posixpath.split(path)
                found.setdefault(parent, {})[name] = path != file
                path = parent
        return found


@rule
async def generate_files(generators: Generators, unions: UnionMembership) -> GeneratedFiles:
    wanted = (
        WrappedTargetRequest(each, description_of_origin="an app's `dependencies`")
        for each in generators.addresses
    )
    found = await concurrently(resolve_target(each, **implicitly()) for each in wanted)
    digest = await sources_of((each.target for each in found), unions)
    return GeneratedFiles(digest, frozenset((await digest_to_snapshot(digest)).files))


NOTHING_GENERATED = GeneratedFiles()


async def generated_by(generators: Generators) -> GeneratedFiles:
    """Most apps have none, and then no rule is asked."""
    if not generators.addresses:
        return NOTHING_GENERATED
    return await generate_files(generators, **implicitly())


async def paths_matching(globs: PathGlobs, generated: GeneratedFiles) -> tuple[str, ...]:
    on_disk = (await path_globs_to_paths(globs)).files
    if not generated.paths:
        return on_disk
    made = await digest_subset_to_digest(DigestSubset(generated.digest, globs))
    return tuple(sorted({*on_disk, *(await digest_to_snapshot(made)).files}))


async def digest_matching(globs: PathGlobs, generated: GeneratedFiles) -> Digest:
    """A generated file hides one on disk, which may be an old copy of it."""
    on_disk = await path_globs_to_digest(globs)
    if not generated.paths:
        return on_disk
    kept = [
        path for path in (await digest_to_snapshot(on_disk)).files if path not in generated.paths
    ]
    parts = await concurrently(
        digest_subset_to_digest(DigestSubset(on_disk, PathGlobs(map(literal_glob, kept)))),
        digest_subset_to_digest(DigestSubset(generated.digest, globs)),
    )
    return await merge_digests(MergeDigests(parts))


def rules() -> Iterable[Rule]:
    return collect_rules()
