"""A scratch repository in which real Pants runs this checkout's backend. Needs no pytest."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import textwrap
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

CHECKOUT = Path(__file__).resolve().parents[2]
PROBE_PLUGINS = Path(__file__).resolve().parent / "pants_plugins"

_TIME_LIMIT_S = 900
_WATCHER_ATTEMPTS = 100
_OWN_FILES = {"pants.toml", ".gitignore", ".pants.d", ".pids", ".last-write"}
_GITIGNORE = "/.pants.d/\n/.pids/\n/.last-write\n/.processes\n/dist/\nnode_modules/\n.notation/\n"


@dataclass(frozen=True)
class ProcessRecord:
    description: str
    source: str
    """`Ran`, `HitLocally` or `HitRemotely`."""
    environment: str
    """`local` or `remote`."""


@dataclass(frozen=True)
class PantsResult:
    args: tuple[str, ...]
    exit_code: int
    stdout: str
    stderr: str
    processes: tuple[ProcessRecord, ...]
    """Those that the daemon had not memoized."""

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def ran(self, prefix: str = "") -> list[str]:
        """The sorted descriptions of the processes that no cache answered."""
        return sorted(
            process.description
            for process in self.processes
            if process.source == "Ran" and process.description.startswith(prefix)
        )


class PantsRepo:
    """`options` is merged into pants.toml, as `{"GLOBAL": {"name": value}}`."""

    def __init__(
        self,
        root: Path,
        *,
        options: Mapping[str, Mapping[str, Any]] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.root = root.resolve()
        self.env = dict(env or {})
        self._unseen_writes = False
        config: dict[str, dict[str, Any]] = {
            "GLOBAL": {
                "backend_packages": ["notation_pants", "probe"],
                "pythonpath": [str(CHECKOUT / "pants-plugins"), str(CHECKOUT), str(PROBE_PLUGINS)],
                "plugins": [
                    "deflate==0.8.1",
                    "tree-sitter>=0.23.2,<0.26",
                    "tree-sitter-typescript==0.23.2",
                ],
                "colors": False,
                "pantsrc": False,
                "pants_ignore.add": ["!/.last-write"],
                "pants_subprocessdir": str(self.root / ".pids"),
            },
            "anonymous-telemetry": {"enabled": False},
        }
        if certificates := os.environ.get("SSL_CERT_FILE"):
            config["GLOBAL"]["ca_certs_path"] = certificates
        for scope, values in (options or {}).items():
            config.setdefault(scope, {}).update(values)
        self.write({"pants.toml": _toml(config), ".gitignore": _GITIGNORE})

    def write(self, files: Mapping[str, str | bytes | None], under: str = "") -> None:
        """Write text (dedented) or bytes. `None` deletes a file or a folder."""
        for name, content in files.items():
            path = self.root / under / name
            if content is None:
                _delete(path)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).removeprefix("\n").encode()
            path.write_bytes(content)
        self._unseen_writes = True

    def write_app(self, folder: str, files: Mapping[str, str | bytes | None]) -> None:
        """Write an app, with a one-line BUILD file unless `files` has its own."""
        self.write({"BUILD": 'notation_app(name="app")\n', **files}, under=folder)

    def copy(self, source: str) -> None:
        """Copy a folder of this checkout, such as `examples/orders`, to the same path here."""
        ignored = shutil.ignore_patterns("node_modules", ".notation", "__pycache__")
        shutil.copytree(CHECKOUT / source, self.root / source, ignore=ignored, dirs_exist_ok=True)
        self._unseen_writes = True

    def edit(self, path: str, old: str, new: str) -> None:
        text = self.read(path)
        assert old in text, f"{path} does not hold {old!r}"
        self.write({path: text.replace(old, new).encode()})

    def read(self, path: str) -> str:
        return (self.root / path).read_bytes().decode()

    def git(self, *args: str) -> str:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *args]
        self._unseen_writes = True
        return subprocess.check_output(command, cwd=self.root, text=True)

    def clear(self) -> None:
        """Remove everything but the configuration and the daemon's own files."""
        self.write({path.name: None for path in self.root.iterdir() if path.name not in _OWN_FILES})

    def run(
        self,
        *args: str,
        check: bool = True,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        umask: int = -1,
    ) -> PantsResult:
        """Run Pants. Unless `check` is false, it must succeed."""
        self.wait_for_watcher()
        result = self._run(args, env or {}, stdin, umask)
        assert not check or result.exit_code == 0, f"pants {' '.join(args)}:\n{result.output}"
        return result

    def fail(self, *args: str, env: Mapping[str, str] | None = None) -> PantsResult:
        """Run Pants, which must fail, and without a traceback."""
        result = self.run(*args, check=False, env=env)
        assert result.exit_code != 0, f"pants {' '.join(args)} succeeded:\n{result.output}"
        assert "Traceback (most recent call last)" not in result.output, result.output
        return result

    def wait_for_watcher(self) -> None:
        """The daemon hears of writes in order but late, so wait until it has heard of one more."""
        unseen, self._unseen_writes = self._unseen_writes, False
        if not unseen or self.daemon() is None:
            return
        token = uuid.uuid4().hex
        (self.root / ".last-write").write_text(token)
        for _ in range(_WATCHER_ATTEMPTS):
            result = self._run(("last-write",), {}, "", -1)
            assert result.exit_code == 0, result.output
            if result.stdout == token:
                return
        raise TimeoutError(f"the daemon in {self.root} does not notice changes to files")

    def daemon(self) -> psutil.Process | None:
        for pid_file in self.root.glob(".pids/*/pantsd/pid"):
            with contextlib.suppress(psutil.NoSuchProcess):
                process = psutil.Process(int(pid_file.read_text()))
                if process.status() != psutil.STATUS_ZOMBIE and Path(process.cwd()) == self.root:
                    return process
        return None

    def stop(self) -> None:
        """End the daemon. The next command starts another."""
        if daemon := self.daemon():
            daemon.kill()
            psutil.wait_procs([daemon], timeout=2)
        _delete(self.root / ".pids")

    def command(self, *args: str) -> list[str]:
        """For a test that starts Pants itself, in `root`. The launcher honours `PANTS_BIN`."""
        return [str(CHECKOUT / "pants"), *args]

    def _run(
        self, args: tuple[str, ...], env: Mapping[str, str], stdin: str, umask: int
    ) -> PantsResult:
        log = self.root / ".processes"
        log.write_text("")
        done = subprocess.run(
            self.command(*args),
            cwd=self.root,
            env={**os.environ, **self.env, **env},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            umask=umask,
            timeout=_TIME_LIMIT_S,
        )
        processes = [ProcessRecord(**json.loads(line)) for line in log.read_text().splitlines()]
        return PantsResult(args, done.returncode, done.stdout, done.stderr, tuple(processes))


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _toml(config: Mapping[str, Mapping[str, Any]]) -> str:
    """Strings, numbers, booleans and lists of them are spelt the same in JSON and TOML."""
    lines = []
    for scope, values in config.items():
        lines += [f"[{scope}]", *(f"{key} = {json.dumps(value)}" for key, value in values.items())]
    return "\n".join(lines) + "\n"
