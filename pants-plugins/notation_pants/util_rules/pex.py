"""Takes locked Python packages from PyPI with pex: those of the command, and AWS's schemas."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.backend.python.subsystems.repos import PythonRepos
from pants.backend.python.util_rules.pex_cli import PexCli
from pants.engine.fs import Digest, MergeDigests, RemovePrefix
from pants.engine.platform import Platform
from pants.engine.process import Process
from pants.engine.rules import Rule
from pants.option.global_options import GlobalOptions
from pants.util.frozendict import FrozenDict
from pants.util.logging import LogLevel

from notation_pants.compat import (
    collect_rules,
    concurrently,
    digest_to_snapshot,
    download_external_tool,
    execute_locally,
    execute_process,
    implicitly,
    merge_digests,
    remove_prefix,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.interpreters import (
    Interpreter,
    LocalPython,
    LocalVariablesRequest,
    local_variables,
)
from notation_pants.util_rules.tools import (
    REMOTE_CACHE_WAIT_MS,
    SYSTEM_PATH,
    ToolError,
    files_named_by_option,
    output_of,
    package_files,
)

PEX_ROOT = ".notation-caches/pex"
PEX_CACHES = FrozenDict({"notation_pex_root": PEX_ROOT})
_OUTPUT = "notation.pex"
# Only the wheel's data is read, so it need not suit the Python that is here.
_ANY_PLATFORM = "linux_x86_64-cp-3.13.0-cp313"


@dataclass(frozen=True)
class _Install:
    description: str
    lockfile: str
    # Holds the lockfile.
    lock: Digest
    options: tuple[str, ...]
    worker: Interpreter | None = None
    """The Python that will run the PEX, when that is not this machine's."""


@dataclass(frozen=True)
class Pex:
    digest: Digest


async def _describe_platform(python: Interpreter, pex_tool: Digest, exe: str) -> Digest:
    """Ask a worker which wheels it can run, since the PEX is built here, where the network is."""
    process = Process(
        [python.path, exe, "interpreter", "inspect", "--markers", "--tags", "-o", "platform.json"],
        description="Inspect the worker's Python",
        level=LogLevel.DEBUG,
        input_digest=pex_tool,
        env={**python.env, "PATH": SYSTEM_PATH, "PEX_ROOT": ".pex", "PEX_SCRIPT": "pex3"},
        output_files=["platform.json"],
    )
    result = await execute_process(process, **implicitly())
    return output_of(result, f"pex could not inspect {python.path}.")


@rule
async def install_with_pex(
    request: _Install,
    python: LocalPython,
    notation: NotationSubsystem,
    pex_cli: PexCli,
    repos: PythonRepos,
    global_options: GlobalOptions,
) -> Pex:
    tool, variables = await concurrently(
        download_external_tool(pex_cli.get_request(Platform.create_for_localhost())),
        local_variables(LocalVariablesRequest(tuple(notation.install_env_vars)), **implicitly()),
    )
    inputs = [tool.digest, request.lock]
    options = ["--no-pypi", *(f"--index={index}" for index in repos.indexes)]
    options += [f"--find-links={link}" for link in repos.find_links]
    if certificates := global_options.ca_certs_path or variables.get("SSL_CERT_FILE"):
        options.append(f"--cert={certificates}")
    if request.worker is not None:
        inputs.append(await _describe_platform(request.worker, tool.digest, tool.exe))
        options.append("--complete-platform=platform.json")
    process = Process(
        [
            *(python.path, tool.exe, f"--requirement={request.lockfile}", "--no-transitive"),
            *(*options, *request.options, "--layout=packed", "--no-emit-warnings"),
            *("--python-shebang=/usr/bin/env python3", f"--output-file={_OUTPUT}"),
        ],
        description=request.description,
        input_digest=await merge_digests(MergeDigests(inputs)),
        env={**python.env, "PATH": SYSTEM_PATH, "PEX_ROOT": PEX_ROOT, **variables},
        append_only_caches=PEX_CACHES,
        output_directories=[_OUTPUT],
        timeout_seconds=notation.install_timeout,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_locally(process)
    built = output_of(result, f"pex could not install the packages in {request.lockfile}.")
    return Pex(await remove_prefix(RemovePrefix(built, _OUTPUT)))


async def _lock(option: str, given: str | None, default: str) -> tuple[str, Digest]:
    if given is not None:
        return given, await files_named_by_option(option, [given])
    return default, await store_unretained(f for f in package_files("tools") if f.path == default)


@dataclass(frozen=True)
class PexRequest:
    dev: bool
    worker: Interpreter | None


@dataclass(frozen=True)
class CommandPex:
    digest: Digest


@rule
async def build_pex(request: PexRequest, notation: NotationSubsystem) -> CommandPex:
    default = "dev.lock" if request.dev else "cli.lock"
    lockfile, lock = await _lock("cli_lockfile", notation.cli_lockfile, default)
    description = "Build the notation command" + (" with moto" if request.dev else "")
    install = _Install(description, lockfile, lock, ("--venv", "--no-compress"), request.worker)
    return CommandPex((await install_with_pex(install, **implicitly())).digest)


@dataclass(frozen=True)
class Schemas:
    digest: Digest
    wheel: str


@rule
async def fetch_schemas(notation: NotationSubsystem) -> Schemas:
    lockfile, lock = await _lock("schemas_lockfile", notation.schemas_lockfile, "schemas.lock")
    options = (f"--platform={_ANY_PLATFORM}",)
    install = _Install("Download AWS's resource schemas", lockfile, lock, options)
    pex = await install_with_pex(install, **implicitly())
    paths = (await digest_to_snapshot(pex.digest)).files
    wheel = next((path for path in paths if path.startswith(".deps/cfn_lint-")), None)
    if wheel is None:
        raise ToolError(f"{lockfile} does not pin cfn-lint.")
    return Schemas(pex.digest, wheel)


def rules() -> Iterable[Rule]:
    return collect_rules()
