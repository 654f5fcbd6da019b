"""Fetches and unpacks locked npm packages. No registry setting or credential is in a cache key."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

from pants.base.build_root import BuildRoot
from pants.engine.env_vars import CompleteEnvironmentVars
from pants.engine.fs import (
    AddPrefix,
    CreateDigest,
    Digest,
    DigestSubset,
    FileContent,
    MergeDigests,
    PathGlobs,
    RemovePrefix,
)
from pants.engine.internals.session import SessionValues
from pants.engine.process import Process
from pants.engine.rules import Rule

from notation_core.builder.packages import download
from notation_core.builder.packages.registries import npm_settings
from notation_core.builder.resolution.lock import Archive
from notation_core.shared.diagnostics import AppError
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    create_digest,
    digest_subset_to_digest,
    execute_locally,
    implicitly,
    merge_digests,
    path_globs_to_digest,
    remove_prefix,
    rule,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.repository import survey
from notation_pants.util_rules.tools import REMOTE_CACHE_WAIT_MS, LocalNode, Npm

_MOST_ATTEMPTS = 100


@dataclass(frozen=True)
class DownloadRequest:
    name: str
    archives: tuple[Archive, ...]
    project_root: str
    tool: str


@dataclass(frozen=True)
class _Fetched:
    digest: Digest | None
    complaint: str = ""


@dataclass(frozen=True)
class Downloaded:
    digests: tuple[Digest, ...]
    """The files of each archive, in the request's order. Empty if npm failed."""
    complaint: str = ""


async def folder_of(digest: Digest, folder: str, keeps_bundled: bool = True) -> Digest:
    excluded = [] if keeps_bundled else [f"!/{folder}/node_modules"]
    globs = PathGlobs([f"{literal_glob(folder)}/**", *excluded])
    subset = await digest_subset_to_digest(DigestSubset(digest, globs))
    return await remove_prefix(RemovePrefix(subset, folder))


async def _inputs(archives: tuple[Archive, ...]) -> Digest:
    files = download.download_project(archives)
    project = await create_digest(CreateDigest(FileContent(*file) for file in files.items()))
    paths = [a.source.removeprefix("file:") for a in archives if a.source.startswith("file:")]
    await survey(map(literal_glob, paths))
    local = await path_globs_to_digest(PathGlobs(map(literal_glob, paths)))
    local = await add_prefix(AddPrefix(local, download.LOCAL_ARCHIVES))
    return await merge_digests(MergeDigests([project, local]))


@rule
async def fetch_archives(
    request: DownloadRequest,
    node: LocalNode,
    npm: Npm,
    notation: NotationSubsystem,
    build_root: BuildRoot,
    session: SessionValues,
) -> _Fetched:
    inputs = await _inputs(request.archives)
    ticket = hashlib.sha256(f"{inputs.fingerprint}{request.project_root}".encode()).hexdigest()
    env = dict(session[CompleteEnvironmentVars])
    env["PATH"] = os.pathsep.join([os.path.dirname(node.path), env.get("PATH", os.defpath)])
    folder = os.path.join(build_root.path, request.project_root)
    try:
        added = npm_settings(request.tool, folder, env)
    except AppError as error:
        return _Fetched(None, f"  {error}")
    with download.private_settings(ticket, npm.argv[0], folder, env, added):
        # Pants retries the last command's failed processes before it runs this rule again, so
        # they find no settings. Only a process that differs from them runs a second time.
        for attempt in range(_MOST_ATTEMPTS):
            process = Process(
                [node.path, "-e", download.LAUNCHER, ticket, str(attempt)],
                description=f"Install {request.name}",
                input_digest=inputs,
                output_directories=["node_modules"],
                timeout_seconds=notation.install_timeout,
                remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
            )
            result = await execute_locally(process)
            if result.exit_code == 0:
                return _Fetched(result.output_digest)
            if result.exit_code != download.NO_SETTINGS_EXIT_CODE:
                return _Fetched(None, download.npm_complaint(result.stdout + result.stderr))
    return _Fetched(None, "  It has failed many times. Try again with --no-pantsd.")


@rule
async def download_packages(request: DownloadRequest) -> Downloaded:
    """Apart from `fetch_archives`, which runs again whenever the user's variables change."""
    fetched = await fetch_archives(request, **implicitly())
    if fetched.digest is None:
        return Downloaded((), fetched.complaint)
    digests = await concurrently(
        folder_of(fetched.digest, download.unpacked_folder(index), archive.keeps_bundled)
        for index, archive in enumerate(request.archives)
    )
    return Downloaded(digests)


def rules() -> Iterable[Rule]:
    return collect_rules()
