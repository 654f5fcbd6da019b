"""What the rules that run tsc share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.engine.fs import AddPrefix, Digest, FileContent, MergeDigests, PathGlobs
from pants.engine.process import Process
from pants.util.logging import LogLevel

from notation_core.builder.resolution.tree import is_outside, join, relative
from notation_core.builder.typegen.support import NODE_TYPES_FOLDER
from notation_core.builder.typegen.tsc_inputs import TscInputs
from notation_core.builder.typegen.tsc_output import CHECK_ROOT
from notation_core.builder.typegen.tsconfig import is_ambient
from notation_pants.compat import (
    add_prefix,
    concurrently,
    implicitly,
    merge_digests,
    read_unretained,
    store_unretained,
)
from notation_pants.target_types import NOT_SOURCES
from notation_pants.util_rules.generated import digest_matching, paths_matching
from notation_pants.util_rules.globs import excluding, literal_glob
from notation_pants.util_rules.mounts import mount_packages
from notation_pants.util_rules.repository import RepositoryFiles, survey
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, install_node_types, install_tsc


@dataclass(frozen=True)
class TscSandbox:
    """The repository is in `CHECK_ROOT`."""

    tsc: str
    digest: Digest
    mounts: Mapping[str, Digest]

    def process(self, description: str, tsconfig: str, outputs: Iterable[str] = ()) -> Process:
        # Pants mounts packages as links to folders that are not named node_modules.
        flags = ("--pretty", "false", "--preserveSymlinks")
        return Process(
            [self.tsc, *flags, "--project", join(CHECK_ROOT, tsconfig)],
            description=description,
            level=LogLevel.DEBUG,
            input_digest=self.digest,
            immutable_input_digests=self.mounts,
            output_files=[join(CHECK_ROOT, path) for path in outputs],
            remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        )


async def _digest_of(paths: Iterable[str], files: RepositoryFiles) -> Digest:
    return await digest_matching(PathGlobs(sorted(map(literal_glob, paths))), files.generated)


async def load_together(files: RepositoryFiles, paths: Iterable[str]) -> None:
    """Faster than letting the work stop at each."""
    found = await read_unretained(await _digest_of(paths, files))
    files.contents.update((file.path, file.content) for file in found)


async def find_ambient(globs: Iterable[str], files: RepositoryFiles) -> list[str]:
    globs = (*globs, *NOT_SOURCES)
    links = await survey(globs)
    found = await paths_matching(PathGlobs([*globs, *excluding(links)]), files.generated)
    return list(filter(is_ambient, found))


async def tsc_sandbox(
    folder: str,
    lock_root: str,
    files: RepositoryFiles,
    inputs: TscInputs,
    generated: Mapping[str, bytes],
) -> TscSandbox:
    """For the app in `folder`. Raises `AppError`."""
    prefixes = [join(CHECK_ROOT, lock_root)]
    # Shared code outside the app's project uses the app's packages.
    if any(is_outside(relative(path, lock_root)) for path in inputs.sources):
        prefixes.append(CHECK_ROOT)
    packages = await mount_packages(folder, inputs.packages, prefixes)
    tsc, node_types = await concurrently(
        install_tsc(**implicitly()), install_node_types(**implicitly())
    )
    parts = await concurrently(
        _digest_of(inputs.paths - set(generated), files),
        store_unretained(FileContent(*entry) for entry in generated.items()),
    )
    sources = await merge_digests(MergeDigests(parts))
    mounts = {
        **tsc.immutable_input_digests,
        **packages,
        join(CHECK_ROOT, NODE_TYPES_FOLDER): node_types.digest,
    }
    return TscSandbox(tsc.path, await add_prefix(AddPrefix(sources, CHECK_ROOT)), mounts)
