"""Times a command and samples the memory of the processes that work for it."""

from __future__ import annotations

import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_INTERVAL_S = 0.25
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "benchmark",
    "AWS_SECRET_ACCESS_KEY": "benchmark",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CDK_DISABLE_CLI_TELEMETRY": "true",
    "SLS_TELEMETRY_DISABLED": "1",
}


class BenchmarkError(Exception):
    """A contender failed, or did not build what it was asked to."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Series:
    samples: tuple[Sample, ...]

    @property
    def median(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def extremes(self) -> tuple[float, float]:
        seconds = [sample.seconds for sample in self.samples]
        return min(seconds), max(seconds)

    @property
    def peak_bytes(self) -> int:
        return max(sample.peak_bytes for sample in self.samples)


def run(command: Sequence[str | Path], folder: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **OFFLINE, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise BenchmarkError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def handler_mark(mark: str) -> str:
    return f'mark: "{mark}"'


def require_bundles(bundles: Iterable[Path], text: str, expected: int) -> None:
    """Refuse the time of a build whose bundles do not hold the code just written."""
    found = sum(text.encode() in bundle.read_bytes() for bundle in bundles)
    if found != expected:
        raise BenchmarkError(f"expected {expected} bundles with {text}, found {found}")


def resident_bytes(roots: Iterable[int], excluded: Iterable[int] = ()) -> int:
    """Add up the resident memory of some processes and all of their descendants."""
    processes: set[psutil.Process] = set()
    for pid in roots:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            processes.update([root, *root.children(recursive=True)])
    total = 0
    for process in processes:
        if process.pid not in excluded:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total


def measure(work: Callable[[], object], daemons: Callable[[], Iterable[int]] = tuple) -> Sample:
    """Time `work`. Memory is that of the processes that it starts, and of the given daemons."""
    us = psutil.Process()
    bystanders = {us.pid, *(child.pid for child in us.children(recursive=True))} - set(daemons())
    finished = threading.Event()
    readings = []

    def watch() -> None:
        while True:
            last = finished.wait(SAMPLE_INTERVAL_S)
            readings.append(resident_bytes([us.pid, *daemons()], bystanders))
            if last:
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
        seconds = time.perf_counter() - start
    finally:
        finished.set()
        watcher.join()
    return Sample(seconds, max(readings))
