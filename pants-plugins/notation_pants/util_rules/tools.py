"""The tools that builds use: npm, esbuild, tsc, Node's types and the SDK."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pants.engine.fs import (
    Digest,
    DigestSubset,
    FileContent,
    GlobExpansionConjunction,
    GlobMatchErrorBehavior,
    PathGlobs,
    RemovePrefix,
)
from pants.engine.platform import Platform
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import Rule
from pants.util.frozendict import FrozenDict

import notation_core
from notation_pants.compat import (
    collect_rules,
    digest_subset_to_digest,
    digest_to_snapshot,
    execute_locally,
    implicitly,
    path_globs_to_digest,
    remove_prefix,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules import interpreters
from notation_pants.util_rules.interpreters import LocalNode as LocalNode
from notation_pants.util_rules.interpreters import LocalVariablesRequest, local_variables
from notation_pants.util_rules.interpreters import Node as Node
from notation_pants.util_rules.interpreters import ToolError as ToolError
from notation_pants.util_rules.interpreters import find_local_node as find_local_node
from notation_pants.util_rules.interpreters import find_node as find_node
from notation_pants.util_rules.repository import survey

TOOLS_FOLDER = ".notation-tools"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# Otherwise Pants starts a process while it still asks the remote cache, and often wastes the work.
REMOTE_CACHE_WAIT_MS = 60_000

_NPM_FILES = ("package.json", "package-lock.json")
_NPM_PLATFORMS = {
    Platform.linux_arm64: ("linux", "arm64"),
    Platform.linux_x86_64: ("linux", "x64"),
    Platform.macos_arm64: ("darwin", "arm64"),
    Platform.macos_x86_64: ("darwin", "x64"),
}


@functools.cache
def package_files(folder: str) -> tuple[FileContent, ...]:
    """The files that ship in one folder of `notation_core`, with paths relative to it."""
    root = Path(notation_core.__file__).parent / folder
    files = []
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in ("__pycache__", "node_modules")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            files.append(FileContent(path.relative_to(root).as_posix(), path.read_bytes()))
    return tuple(sorted(files, key=lambda file: file.path))


def output_of(result: FallibleProcessResult, failure: str) -> Digest:
    """What a set-up process made, or an error that starts with `failure` and says why not."""
    if result.exit_code != 0:
        printed = (result.stdout + result.stderr).decode(errors="replace").strip()
        raise ToolError(f"{failure}\n\n{printed}")
    return result.output_digest


async def files_named_by_option(option: str, paths: Iterable[str]) -> Digest:
    globs = PathGlobs(
        paths,
        glob_match_error_behavior=GlobMatchErrorBehavior.error,
        conjunction=GlobExpansionConjunction.all_match,
        description_of_origin=f"the option `[notation].{option}`",
    )
    await survey(globs.globs)
    return await path_globs_to_digest(globs)


@dataclass(frozen=True)
class Sdk:
    digest: Digest
    files: FrozenDict[str, bytes]


@rule
async def load_sdk() -> Sdk:
    files = package_files("sdk")
    digest = await store_unretained(files)
    return Sdk(digest, FrozenDict({file.path: file.content for file in files}))


@dataclass(frozen=True)
class Npm:
    """npm on this machine. It needs the network, so run it with `execute_locally`."""

    argv: tuple[str, ...]
    env: FrozenDict[str, str]
    append_only_caches: FrozenDict[str, str]


@rule
async def find_npm(node: LocalNode, notation: NotationSubsystem) -> Npm:
    # The user's whole PATH would tie every install's cache key to one shell.
    path = f"{os.path.dirname(node.path)}:{SYSTEM_PATH}"
    npm = shutil.which("npm", path=path)
    if npm is None:
        raise ToolError(f"Notation needs npm, but found none beside {node.path}. Install npm.")
    request = LocalVariablesRequest(tuple(notation.install_env_vars))
    variables = await local_variables(request, **implicitly())
    env = {
        "PATH": path,
        "npm_config_audit": "false",
        "npm_config_cache": "{chroot}/.notation-npm-cache",
        "npm_config_fund": "false",
        "npm_config_update_notifier": "false",
        **variables,
    }
    return Npm((npm,), FrozenDict(env), FrozenDict({"notation_npm": ".notation-npm-cache"}))


@dataclass(frozen=True)
class _InstalledTools:
    node_modules: Digest
    platform: str
    """As npm's packages of native binaries spell it, such as `linux-x64`."""


@rule
async def install_tools(
    npm: Npm, platform: Platform, notation: NotationSubsystem
) -> _InstalledTools:
    if notation.tools_dir is None:
        shipped = package_files("tools")
        lock = await store_unretained(file for file in shipped if file.path in _NPM_FILES)
    else:
        folder = os.path.normpath(notation.tools_dir)
        lock = await files_named_by_option("tools_dir", [f"{folder}/{n}" for n in _NPM_FILES])
        lock = lock if folder == "." else await remove_prefix(RemovePrefix(lock, folder))
    system, cpu = _NPM_PLATFORMS[platform]
    process = Process(
        [*npm.argv, "ci", "--ignore-scripts", "--no-bin-links", f"--os={system}", f"--cpu={cpu}"],
        description="Install esbuild and TypeScript",
        input_digest=lock,
        env=npm.env,
        append_only_caches=npm.append_only_caches,
        output_directories=[
            f"node_modules/{name}" for name in ("@esbuild", "@typescript", "@types", "undici-types")
        ],
        timeout_seconds=notation.install_timeout,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_locally(process)
    installed = output_of(result, "npm could not install esbuild and TypeScript.")
    node_modules = await remove_prefix(RemovePrefix(installed, "node_modules"))
    return _InstalledTools(node_modules, f"{system}-{cpu}")


@dataclass(frozen=True)
class _NativeTool:
    path: str
    immutable_input_digests: FrozenDict[str, Digest]


class Esbuild(_NativeTool):
    pass


class Tsc(_NativeTool):
    pass


async def _mount(
    tools: _InstalledTools, folder: str, program: str
) -> tuple[str, FrozenDict[str, Digest]]:
    subset = await digest_subset_to_digest(
        DigestSubset(tools.node_modules, PathGlobs([f"{folder}/**"]))
    )
    snapshot = await digest_to_snapshot(subset)
    if f"{folder}/{program}" not in snapshot.files:
        raise ToolError(
            f"npm did not install {folder}/{program}. Check that your npm settings do not omit "
            "optional dependencies, and that any `[notation].tools_dir` locks it."
        )
    digest = await remove_prefix(RemovePrefix(subset, folder))
    mount = f"{TOOLS_FOLDER}/{program}"
    return f"{mount}/{program}", FrozenDict({mount: digest})


@rule
async def install_esbuild(tools: _InstalledTools) -> Esbuild:
    return Esbuild(*await _mount(tools, f"@esbuild/{tools.platform}/bin", "esbuild"))


@rule
async def install_tsc(tools: _InstalledTools) -> Tsc:
    return Tsc(*await _mount(tools, f"@typescript/typescript-{tools.platform}/lib", "tsc"))


@dataclass(frozen=True)
class NodeTypes:
    digest: Digest
    """The contents of a `node_modules` folder."""


@rule
async def install_node_types(tools: _InstalledTools) -> NodeTypes:
    globs = PathGlobs(["@types/**", "undici-types/**"])
    return NodeTypes(await digest_subset_to_digest(DigestSubset(tools.node_modules, globs)))


def rules() -> Iterable[Rule]:
    return [*collect_rules(), *interpreters.rules()]
