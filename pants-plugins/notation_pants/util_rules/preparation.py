"""What happens to a package after it is unpacked: patches, and install scripts that are allowed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from pants.base.build_environment import get_buildroot
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import (
    AddPrefix,
    CreateDigest,
    Digest,
    FileContent,
    MergeDigests,
    PathGlobs,
    RemovePrefix,
)
from pants.engine.process import Process
from pants.engine.rules import Rule

from notation_core.builder.packages import Machine
from notation_core.builder.packages.download import npm_complaint
from notation_core.builder.packages.patches import Patch, for_git
from notation_core.builder.resolution.tree import is_outside
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    create_digest,
    execute_locally,
    get_digest_contents,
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

# The first rebuild only links the commands that the scripts may call. The second one runs them.
_RUN_SCRIPTS = """
printf '{"allowScripts": {"%s": true}}' "$2" > package.json
"$1" rebuild --ignore-scripts --bin-links && "$1" rebuild --no-ignore-scripts --no-bin-links "$2"
"""


@dataclass(frozen=True)
class Prepared:
    digest: Digest
    problem: Optional[Diagnostic] = None


@dataclass(frozen=True)
class PatchRequest:
    package: Digest
    patch: Patch


@dataclass(frozen=True)
class _IgnoredFile:
    path: str


@dataclass(frozen=True)
class _ReadFromDisk(EngineAwareReturnType):
    content: Optional[bytes]

    def cacheable(self) -> bool:
        """Pants does not watch what it ignores."""
        return False


@rule
async def read_ignored_file(file: _IgnoredFile) -> _ReadFromDisk:
    path = Path(get_buildroot(), file.path)
    return _ReadFromDisk(path.read_bytes() if path.is_file() else None)


async def _read_patch(path: str) -> bytes | None:
    """Yarn keeps patches in .yarn, and by default Pants ignores every such hidden folder."""
    if is_outside(path):
        return None
    await survey([literal_glob(path)])
    seen = await get_digest_contents(await path_globs_to_digest(PathGlobs([literal_glob(path)])))
    if seen:
        return seen[0].content
    return (await read_ignored_file(_IgnoredFile(path), **implicitly())).content


@rule
async def patch_package(request: PatchRequest, npm: Npm) -> Prepared:
    patch = request.patch
    written = await _read_patch(patch.path)
    if written is None:
        remedy = "Put it back, inside the repository, or install again without it."
        missing = Diagnostic(f"Cannot find the patch {patch.path}.", help=remedy)
        return Prepared(request.package, missing)
    diff = await create_digest(CreateDigest([FileContent(f"patch/{patch.path}", for_git(written))]))
    package = await add_prefix(AddPrefix(request.package, "package"))
    options = (f"-p{patch.strip}", "--directory=package", "--ignore-whitespace")
    process = Process(
        ["/usr/bin/env", "git", "apply", *options, f"patch/{patch.path}"],
        description=f"Apply {patch.path}",
        input_digest=await merge_digests(MergeDigests([package, diff])),
        # Inside a repository, as a sandbox may be, git would take paths from that one's root.
        env={"PATH": npm.env["PATH"], "GIT_DIR": "/dev/null"},
        output_directories=["package"],
    )
    result = await execute_locally(process)
    if result.exit_code != 0:
        message = f"git could not apply this patch:\n{npm_complaint(result.stderr)}"
        problem = Diagnostic(message, Site(patch.path), "Make it again for the locked version.")
        return Prepared(request.package, problem)
    return Prepared(await remove_prefix(RemovePrefix(result.output_digest, "package")))


@dataclass(frozen=True)
class ScriptsRequest:
    tree: Digest
    """A node_modules folder with the package and all that it depends on."""
    name: str
    machine: Machine


@rule
async def run_install_scripts(
    request: ScriptsRequest, node: LocalNode, npm: Npm, notation: NotationSubsystem
) -> Prepared:
    folder, machine = f"node_modules/{request.name}", request.machine
    process = Process(
        ["/bin/sh", "-c", _RUN_SCRIPTS, "sh", npm.argv[0], request.name],
        description=f"Run the install scripts of {request.name}",
        input_digest=request.tree,
        # Scripts that download a prebuilt binary choose it by these two.
        env={
            **npm.env,
            **node.env,
            "npm_config_platform": machine.os,
            "npm_config_arch": machine.cpu,
        },
        append_only_caches=npm.append_only_caches,
        output_directories=[folder],
        timeout_seconds=notation.install_timeout,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_locally(process)
    if result.exit_code != 0:
        message = f'The install scripts of "{request.name}" failed:\n{npm_complaint(result.stderr)}'
        remedy = "Install what they need, or remove the package from `install_scripts`."
        return Prepared(request.tree, Diagnostic(message, help=remedy))
    return Prepared(await remove_prefix(RemovePrefix(result.output_digest, folder)))


def rules() -> Iterable[Rule]:
    return collect_rules()
