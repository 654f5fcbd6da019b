"""Finds Node and Python, both where processes execute and on this machine."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.engine.env_vars import CompleteEnvironmentVars, EnvironmentVarsRequest
from pants.engine.internals.session import SessionValues
from pants.engine.process import Process, ProcessCacheScope
from pants.engine.rules import Rule
from pants.util.frozendict import FrozenDict
from pants.util.logging import LogLevel

from notation_pants.compat import (
    collect_rules,
    environment_vars_subset,
    execute_locally,
    execute_process,
    implicitly,
    rule,
)
from notation_pants.subsystem import NotationSubsystem


class ToolError(Exception):
    """A tool is missing or could not be installed. The message tells the user what to do."""


@dataclass(frozen=True)
class LocalVariablesRequest:
    names: tuple[str, ...]
    """Each is `NAME` or `NAME=value`."""


class LocalVariables(FrozenDict[str, str]):
    """Variables of the user's own shell. Pants's `EnvironmentVars` may be a remote worker's."""


@rule
async def local_variables(request: LocalVariablesRequest, session: SessionValues) -> LocalVariables:
    return LocalVariables(session[CompleteEnvironmentVars].get_subset(request.names))


@dataclass(frozen=True)
class Interpreter:
    path: str
    version: str

    @property
    def env(self) -> Mapping[str, str]:
        """Puts the version in a process's cache key, since an upgrade may keep the path."""
        return {"NOTATION_INTERPRETER_VERSION": self.version}


class Node(Interpreter):
    """Node where processes execute, which may be a remote worker."""


class LocalNode(Interpreter):
    """Node on this machine."""


class Python(Interpreter):
    """Python where processes execute, which may be a remote worker."""


class LocalPython(Interpreter):
    """Python on this machine."""


@dataclass(frozen=True)
class _Wanted:
    title: str
    commands: tuple[str, ...]
    probe: tuple[str, str]
    """Arguments that print the version and real path, and fail if the version is too old."""
    option: str
    advice: str


# Compiled code uses `import.meta.dirname`, which 21.0 and 21.1 lack too.
_NODE = _Wanted(
    title="Node.js 20.11 or later (but not 21.0 or 21.1)",
    commands=("node",),
    probe=(
        "-e",
        "console.log(process.versions.node, process.execPath);"
        "const [major, minor] = process.versions.node.split('.').map(Number);"
        "const tooOld = major < 20 || (major === 20 && minor < 11) || (major === 21 && minor < 2);"
        "process.exitCode = tooOld ? 1 : 0",
    ),
    option="node_search_path",
    advice="Install it from https://nodejs.org",
)
_PYTHON = _Wanted(
    title="Python 3.10 or later",
    commands=("python3", *(f"python3.{minor}" for minor in range(14, 9, -1))),
    probe=(
        "-c",
        "import os, platform, sys;"
        "print(platform.python_version(), os.path.realpath(sys.executable));"
        "sys.exit(sys.version_info < (3, 10))",
    ),
    option="python_search_path",
    advice="Install it from https://www.python.org",
)

_TRY_EACH = """
flag=$1 code=$2
shift 2
for candidate; do
  [ -x "$candidate" ] && "$candidate" "$flag" "$code" && exit 0
done
exit 1
"""
# Version managers put shims on the path, and the shims need these to find the real program.
_SHIM_VARIABLES = ("PATH", "HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "PYENV_VERSION", "VOLTA_HOME")


def _folders(search_path: Iterable[str], variables: Mapping[str, str]) -> list[str]:
    special = {
        "<PATH>": variables.get("PATH", os.defpath).split(os.pathsep),
        "<PANTS>": [os.path.dirname(os.path.realpath(sys.executable))],
    }
    expanded = (folder for entry in search_path for folder in special.get(entry, [entry]))
    return list(dict.fromkeys(filter(None, expanded)))


async def _search(wanted: _Wanted, search_path: Iterable[str], local: bool) -> tuple[str, str]:
    variables: Mapping[str, str]
    if local:
        variables = await local_variables(LocalVariablesRequest(_SHIM_VARIABLES), **implicitly())
    else:
        variables = await environment_vars_subset(EnvironmentVarsRequest(_SHIM_VARIABLES))
    folders = _folders(search_path, variables)
    candidates = [f"{folder}/{command}" for folder in folders for command in wanted.commands]
    process = Process(
        ["/bin/sh", "-c", _TRY_EACH, "sh", *wanted.probe, *candidates],
        description=f"Find {wanted.title}",
        level=LogLevel.DEBUG,
        env=variables,
        cache_scope=ProcessCacheScope.PER_RESTART_SUCCESSFUL,
    )
    if local:
        result = await execute_locally(process)
    else:
        result = await execute_process(process, **implicitly())
    seen = [line.partition(" ") for line in result.stdout.decode().splitlines()]
    if result.exit_code == 0:
        version, _, path = seen[-1]
        return path, version
    too_old = ", ".join(dict.fromkeys(f"{version} at {path}" for version, _, path in seen))
    found = f"only {too_old}" if seen else f"none in {os.pathsep.join(folders) or 'no folders'}"
    raise ToolError(
        f"Notation needs {wanted.title}, but found {found}. {wanted.advice} or with your package "
        f"manager, or add its folder to `[notation].{wanted.option}` in pants.toml."
    )


@rule
async def find_node(notation: NotationSubsystem) -> Node:
    return Node(*await _search(_NODE, notation.node_search_path, local=False))


@rule
async def find_local_node(notation: NotationSubsystem) -> LocalNode:
    return LocalNode(*await _search(_NODE, notation.node_search_path, local=True))


@rule
async def find_python(notation: NotationSubsystem) -> Python:
    return Python(*await _search(_PYTHON, notation.python_search_path, local=False))


@rule
async def find_local_python(notation: NotationSubsystem) -> LocalPython:
    return LocalPython(*await _search(_PYTHON, notation.python_search_path, local=True))


def rules() -> Iterable[Rule]:
    return collect_rules()
