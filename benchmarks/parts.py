"""The parts of the benchmark. Each adds what it measures to the results of one Pants."""

from __future__ import annotations

import shutil
import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import report, servers
from benchmarks.checkout import Checkout, checkout
from benchmarks.dev import time_dev
from benchmarks.generator import App
from benchmarks.measure import Sample, Series, run
from benchmarks.results import Results
from benchmarks.rivals import Rivals

# Short commands are cheap to repeat. A multiple of four edits each kind of function equally often.
QUICK_RUNS = 12
EDITS_FOR_MEMORY = 50


@dataclass(frozen=True)
class Settings:
    folder: Path
    size: int
    runs: int
    # What tells the launcher which Pants to run.
    env: Mapping[str, str]

    def checkout(self, name: str) -> AbstractContextManager[Checkout]:
        """The parts share caches, so that tools are installed once. No two parts share an app."""
        return checkout(self.folder / name, self.folder / "caches", self.env)

    def apps(self, name: str, is_varied: bool = False) -> list[App]:
        return [App(self.size, f"{name}{number}", is_varied) for number in range(self.runs)]


def series(label: str, samples: Iterable[Sample]) -> Series:
    taken = []
    for sample in samples:
        print(f"{label}: {sample.seconds:.2f} s", file=sys.stderr)
        taken.append(sample)
    return Series(tuple(taken))


def _record(results: Results, name: str, samples: Iterable[Sample]) -> None:
    results.times[name] = series(f"Pants {results.version}, {name}", samples)


def time_rivals(settings: Settings) -> dict[str, Series]:
    rivals = Rivals(settings.folder / "rivals")
    times = {}
    for name, build in (
        ("floor", rivals.floor),
        ("cdk", rivals.cdk),
        ("serverless", rivals.serverless),
    ):
        for case, is_varied in ((name, False), (f"{name}_varied", True)):
            times[case] = series(case, map(build, settings.apps(name, is_varied)))
    return times


def builds(settings: Settings, results: Results) -> None:
    with settings.checkout("builds") as repo:
        repo.warm_up()
        unseen = settings.apps("cold")
        _record(results, "cold", map(repo.build, unseen))
        app = unseen[-1]
        results.sizes["zips"] = repo.zip_bytes(app)
        _record(results, "unchanged", (repo.package(app) for _ in range(QUICK_RUNS)))
        _record(results, "edited", (repo.edit(app, number) for number in range(QUICK_RUNS)))
        _record(results, "shared", (repo.edit_shared(app, n) for n in range(settings.runs)))


def varied(settings: Settings, results: Results) -> None:
    with settings.checkout("varied") as repo:
        repo.warm_up()
        _record(results, "varied", map(repo.build, settings.apps("varied", is_varied=True)))


def fresh_ci(settings: Settings, results: Results) -> None:
    run([servers.INSTALL], settings.folder)
    machine = settings.folder / "machine"
    with servers.buildgrid(settings.folder / "buildgrid") as port:

        def on_new_machine(command: Callable[[Checkout], Sample], *more: str) -> Sample:
            flags = [*servers.cache_flags(port), *more]
            with checkout(machine / "repo", machine / "caches", settings.env, flags) as repo:
                sample = command(repo)
            shutil.rmtree(machine)
            return sample

        def build(*flags: str) -> Sample:
            return on_new_machine(lambda repo: repo.build(App(settings.size, "ci")), *flags)

        def start() -> Sample:
            return on_new_machine(lambda repo: repo.pants("--version"))

        series("filling the remote cache", [build()])
        _record(results, "start", (start() for _ in range(settings.runs)))
        _record(results, "fresh_ci", (build() for _ in range(settings.runs)))
        defer = "--cache-content-behavior=defer"
        _record(results, "deferred", (build(defer) for _ in range(settings.runs)))


def scale(settings: Settings, results: Results) -> None:
    with settings.checkout("scale") as repo:
        repo.warm_up()
        app = App(settings.size * report.SCALE, "scale")
        _record(results, "large_cold", [repo.build(app)])
        results.sizes["large_daemon"] = repo.daemon_bytes()
        _record(results, "large_unchanged", (repo.package(app) for _ in range(QUICK_RUNS)))
        _record(results, "large_edited", (repo.edit(app, number) for number in range(QUICK_RUNS)))


def memory(settings: Settings, results: Results) -> None:
    """Compares the first fifth of the commands with the last, since single readings jump about."""
    app, readings, window = App(settings.size, "memory"), [], EDITS_FOR_MEMORY // 5
    with settings.checkout("memory") as repo:
        repo.build(app)
        for number in range(EDITS_FOR_MEMORY):
            repo.edit(app, number)
            readings.append(repo.daemon_bytes())
    results.sizes["daemon_before"] = statistics.median(readings[:window])
    results.sizes["daemon_after"] = statistics.median(readings[-window:])


def example(settings: Settings, results: Results) -> None:
    with settings.checkout("example") as repo:
        repo.repo.copy("examples/orders")
        repo.repo.write({"BUILD": 'notation_plan(name="plan", app="examples/orders:app")\n'})
        repo.pants("run", ":plan")
        _record(results, "version", (repo.pants("--version") for _ in range(QUICK_RUNS)))
        _record(results, "plan", (repo.pants("run", ":plan") for _ in range(QUICK_RUNS)))
        # The first builds the command with moto.
        time_dev(repo, edits=0)
        sessions = [time_dev(repo, QUICK_RUNS // settings.runs + 1) for _ in range(settings.runs)]
    _record(results, "dev_start", (each.start for each in sessions))
    _record(results, "dev_first", (each.edits[0] for each in sessions))
    _record(results, "dev_later", (edit for each in sessions for edit in each.edits[1:]))


PARTS = {each.__name__: each for each in (builds, varied, fresh_ci, scale, memory, example)}
