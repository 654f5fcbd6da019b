"""Builds the `notation` command: a PEX of its locked requirements, with `notation_core` on top."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.backend.python.subsystems.repos import PythonRepos
from pants.backend.python.util_rules.pex_cli import PexCli
from pants.core.goals.run import RunRequest
from pants.engine.fs import Digest, FileContent, MergeDigests, RemovePrefix
from pants.engine.platform import Platform
from pants.engine.process import Process, ProcessExecutionEnvironment
from pants.engine.rules import Rule
from pants.option.global_options import GlobalOptions
from pants.util.frozendict import FrozenDict
from pants.util.logging import LogLevel

from notation_pants.compat import (
    collect_rules,
    concurrently,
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
    find_local_python,
    find_python,
    local_variables,
)
from notation_pants.util_rules.tools import (
    REMOTE_CACHE_WAIT_MS,
    SYSTEM_PATH,
    TOOLS_FOLDER,
    files_named_by_option,
    output_of,
    package_files,
)

_PEX = f"{TOOLS_FOLDER}/notation.pex"
_SOURCES = f"{TOOLS_FOLDER}/cli"
_PEX_ROOT = ".notation-caches/pex"
_CACHES = FrozenDict({"notation_pex_root": _PEX_ROOT})

_MAIN = b"import sys\nfrom notation_core.cli import main\nsys.exit(main())\n"

# A PEX takes longer to start than a plan takes to print, so remember where it unpacked itself.
_START = f"""
set -e
sandbox=$1 python=$2 note="$1/{_PEX_ROOT}/notation-$3"
shift 3
[ -f "$note" ] && read -r venv < "$note"
if [ ! -f "$note" ] || [ ! -x "$venv/bin/python" ]; then
  mkdir -p "$sandbox/{_PEX_ROOT}"
  root=$(cd "$sandbox/{_PEX_ROOT}" && pwd -P)
  venv=$(env -i PATH={SYSTEM_PATH} PEX_ROOT="$root" PEX_IGNORE_RCFILES=1 \\
    "$python" "$sandbox/{_PEX}" -c 'import sys; print(sys.prefix)' < /dev/null)
  echo "$venv" > "$note.$$"
  mv "$note.$$" "$note"
fi
unset PYTHONHOME
exec "$venv/bin/python" "$sandbox/{_SOURCES}/notation" "$@"
"""


@dataclass(frozen=True)
class CliRequest:
    interactive: bool = False
    """For `pants run`, which stays on this machine even under remote execution."""
    dev: bool = False
    """With moto, for `notation dev`."""


@dataclass(frozen=True)
class Cli:
    python: Interpreter
    pex: Digest
    sources: Digest

    def process(
        self,
        args: Iterable[str],
        *,
        description: str,
        input_digest: Digest,
        output_files: Iterable[str],
    ) -> Process:
        return Process(
            self._argv(".", args),
            description=description,
            level=LogLevel.DEBUG,
            input_digest=input_digest,
            output_files=output_files,
            env={"PATH": SYSTEM_PATH, **self._env(".")},
            immutable_input_digests={_PEX: self.pex, _SOURCES: self.sources},
            append_only_caches=_CACHES,
            remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        )

    def run_request(
        self, args: Iterable[str], digest: Digest, env: Mapping[str, str]
    ) -> RunRequest:
        return RunRequest(
            args=self._argv("{chroot}", args),
            digest=digest,
            extra_env={**self._env("{chroot}"), **env},
            immutable_input_digests={_PEX: self.pex, _SOURCES: self.sources},
            append_only_caches=_CACHES,
        )

    def _argv(self, sandbox: str, args: Iterable[str]) -> list[str]:
        identity = f"{self.pex.fingerprint} {self.python.path} {self.python.version}"
        key = hashlib.sha256(identity.encode()).hexdigest()[:32]
        return ["/bin/sh", "-c", _START, "notation", sandbox, self.python.path, key, *args]

    @staticmethod
    def _env(sandbox: str) -> dict[str, str]:
        return {"PYTHONPATH": f"{sandbox}/{_SOURCES}", "PYTHONUTF8": "1"}


@dataclass(frozen=True)
class _PexRequest:
    dev: bool
    worker: Interpreter | None
    """The Python that will run the PEX, when that is not this machine's."""


@dataclass(frozen=True)
class _Pex:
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
async def build_pex(
    request: _PexRequest,
    python: LocalPython,
    notation: NotationSubsystem,
    pex_cli: PexCli,
    repos: PythonRepos,
    global_options: GlobalOptions,
) -> _Pex:
    tool, variables = await concurrently(
        download_external_tool(pex_cli.get_request(Platform.create_for_localhost())),
        local_variables(LocalVariablesRequest(tuple(notation.install_env_vars)), **implicitly()),
    )
    if notation.cli_lockfile is None:
        lockfile = "dev.lock" if request.dev else "cli.lock"
        lock = await store_unretained(f for f in package_files("tools") if f.path == lockfile)
    else:
        lockfile = notation.cli_lockfile
        lock = await files_named_by_option("cli_lockfile", [lockfile])
    inputs = [tool.digest, lock]
    options = ["--no-pypi", *(f"--index={index}" for index in repos.indexes)]
    options += [f"--find-links={link}" for link in repos.find_links]
    if certificates := global_options.ca_certs_path or variables.get("SSL_CERT_FILE"):
        options.append(f"--cert={certificates}")
    if request.worker is not None:
        inputs.append(await _describe_platform(request.worker, tool.digest, tool.exe))
        options.append("--complete-platform=platform.json")
    process = Process(
        [
            *(python.path, tool.exe, f"--requirement={lockfile}", "--no-transitive", *options),
            *("--venv", "--layout=packed", "--no-compress", "--no-emit-warnings"),
            *("--python-shebang=/usr/bin/env python3", "--output-file=notation.pex"),
        ],
        description="Build the notation command" + (" with moto" if request.dev else ""),
        input_digest=await merge_digests(MergeDigests(inputs)),
        env={**python.env, "PATH": SYSTEM_PATH, "PEX_ROOT": _PEX_ROOT, **variables},
        append_only_caches=_CACHES,
        output_directories=["notation.pex"],
        timeout_seconds=notation.install_timeout,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    result = await execute_locally(process)
    built = output_of(result, f"pex could not install the packages in {lockfile}.")
    return _Pex(await remove_prefix(RemovePrefix(built, "notation.pex")))


async def _compile_sources(python: Interpreter, local: bool) -> Digest:
    """Sandboxes hold these files read-only, so Python could never cache their bytecode itself."""
    files = [FileContent(f"cli/notation_core/{f.path}", f.content) for f in package_files("")]
    process = Process(
        [python.path, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash", "cli"],
        description="Compile the notation command",
        level=LogLevel.DEBUG,
        input_digest=await store_unretained([*files, FileContent("cli/notation", _MAIN)]),
        env={**python.env, "PYTHONHASHSEED": "0"},
        output_directories=["cli"],
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
    )
    if local:
        result = await execute_locally(process)
    else:
        result = await execute_process(process, **implicitly())
    compiled = output_of(result, f"{python.path} could not compile the notation command.")
    return await remove_prefix(RemovePrefix(compiled, "cli"))


@rule
async def build_cli(request: CliRequest, environment: ProcessExecutionEnvironment) -> Cli:
    local = request.interactive or not (environment.remote_execution or environment.docker_image)
    python: Interpreter
    if local:
        python = await find_local_python(**implicitly())
    else:
        python = await find_python(**implicitly())
    pex, sources = await concurrently(
        build_pex(_PexRequest(request.dev, worker=None if local else python), **implicitly()),
        _compile_sources(python, local),
    )
    return Cli(python, pex.digest, sources)


def rules() -> Iterable[Rule]:
    return collect_rules()
