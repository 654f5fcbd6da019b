"""Starts a remote cache or a remote executor on loopback, for the benchmark and the tests."""

from __future__ import annotations

import json
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
INSTALL = ROOT / "tests/remote/install"
BUILDGRID = ROOT / ".tools/remote/buildgrid/bin/bgd"
BUILDBOX = ROOT / ".tools/remote/buildstream/buildstream/subprojects/buildbox"
START_LIMIT_S = 120

BUILDGRID_CONFIG = """\
server:
  - !channel
    address: "127.0.0.1:{port}"
    insecure-mode: true
authorization:
  method: none
thread-pool-size: 200
storages:
  - !disk-storage &cas
    path: {storage}
caches:
  - !lru-action-cache &actions
    storage: *cas
    max-cached-refs: 100000
    cache-failed-actions: false
    allow-updates: true
instances:
  - name: ""
    services:
      - !action-cache
        cache: *actions
      - !cas
        storage: *cas
      - !bytestream
        storage: *cas
"""


def cache_flags(port: int) -> list[str]:
    return [
        f"--remote-store-address=grpc://127.0.0.1:{port}",
        "--remote-cache-read",
        "--remote-cache-write",
        # By default a command waits only 3 s for its uploads.
        "--session-end-tasks-timeout=120",
    ]


def execution_flags(port: int) -> list[str]:
    return [
        *cache_flags(port),
        "--remote-execution",
        f"--remote-execution-address=grpc://127.0.0.1:{port}",
        "--remote-execution-append-only-caches-base-path=/pants-caches",
    ]


@contextmanager
def buildgrid(folder: Path) -> Iterator[int]:
    """Run a cache that keeps its data in `folder`, and give its port."""
    port = _free_port()
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "server.yml"
    storage = json.dumps(str(folder / "storage"))
    config.write_text(BUILDGRID_CONFIG.format(port=port, storage=storage), encoding="utf-8")
    with _serving([BUILDGRID, "server", "start", config], port, folder):
        yield port


@contextmanager
def buildbox(folder: Path) -> Iterator[int]:
    """Run an executor whose worker sees this machine's /usr and no network, and give its port."""
    port = _free_port()
    (folder / "caches").mkdir(parents=True, exist_ok=True)
    mounts = ["/usr:/usr", "/usr/bin:/bin", "/usr/lib:/lib", "/usr/lib64:/lib64"]
    command: list[str | Path] = [
        BUILDBOX / "buildbox-casd",
        f"--bind=127.0.0.1:{port}",
        "--quota-high=4G",
        "--jobs=2",
        f"--buildbox-run={BUILDBOX / 'buildbox-run'}",
        *(f"--runner-arg=--ro-bind-mount={mount}" for mount in mounts),
        f"--runner-arg=--bind-mount={folder / 'caches'}:/pants-caches",
        folder / "store",
    ]
    with _serving(command, port, folder):
        yield port


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(command: Sequence[str | Path], port: int, folder: Path) -> Iterator[None]:
    if not Path(command[0]).exists():
        raise RuntimeError(f"{command[0]} is missing: run {INSTALL}")
    log = folder / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_LIMIT_S
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        try:
            server.wait(10)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()
