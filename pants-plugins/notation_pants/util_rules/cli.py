"""Builds the `notation` command: a PEX of its locked requirements, with `notation_core` on top."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.core.goals.run import RunRequest
from pants.engine.fs import Digest, FileContent, RemovePrefix
from pants.engine.process import Process, ProcessExecutionEnvironment
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_pants.compat import (
    collect_rules,
    concurrently,
    execute_locally,
    execute_process,
    implicitly,
    remove_prefix,
    rule,
    store_unretained,
)
from notation_pants.util_rules.interpreters import Interpreter, find_local_python, find_python
from notation_pants.util_rules.pex import PEX_CACHES, PEX_ROOT, PexRequest, build_pex
from notation_pants.util_rules.tools import (
    REMOTE_CACHE_WAIT_MS,
    SYSTEM_PATH,
    TOOLS_FOLDER,
    output_of,
    package_files,
)

_PEX = f"{TOOLS_FOLDER}/notation.pex"
_SOURCES = f"{TOOLS_FOLDER}/cli"

_MAIN = b"import sys\nfrom notation_core.cli import main\nsys.exit(main())\n"

# A PEX takes longer to start than a plan takes to print, so remember where it unpacked itself.
_START = f"""
set -e
sandbox=$1 python=$2 note="$1/{PEX_ROOT}/notation-$3"
shift 3
[ -f "$note" ] && read -r venv < "$note"
if [ ! -f "$note" ] || [ ! -x "$venv/bin/python" ]; then
  mkdir -p "$sandbox/{PEX_ROOT}"
  root=$(cd "$sandbox/{PEX_ROOT}" && pwd -P)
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
            append_only_caches=PEX_CACHES,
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
            append_only_caches=PEX_CACHES,
        )

    def _argv(self, sandbox: str, args: Iterable[str]) -> list[str]:
        identity = f"{self.pex.fingerprint} {self.python.path} {self.python.version}"
        key = hashlib.sha256(identity.encode()).hexdigest()[:32]
        return ["/bin/sh", "-c", _START, "notation", sandbox, self.python.path, key, *args]

    @staticmethod
    def _env(sandbox: str) -> dict[str, str]:
        return {"PYTHONPATH": f"{sandbox}/{_SOURCES}", "PYTHONUTF8": "1"}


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
        build_pex(PexRequest(request.dev, worker=None if local else python), **implicitly()),
        _compile_sources(python, local),
    )
    return Cli(python, pex.digest, sources)


def rules() -> Iterable[Rule]:
    return collect_rules()
