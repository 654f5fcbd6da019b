"""The parts of the benchmark. Each measures something and returns a section of the report."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import report, servers
from benchmarks.checkout import Checkout, checkout
from benchmarks.generator import App
from benchmarks.measure import Sample, Series, run
from benchmarks.rivals import Rivals

SCALE = 10
# Short commands are cheap to repeat. A multiple of four edits each kind of function equally often.
QUICK_RUNS = 12


@dataclass(frozen=True)
class Settings:
    folder: Path
    size: int
    runs: int
    cdk_runs: int
    edits: int

    @property
    def caches(self) -> Path:
        """Shared by the parts, so that tools are installed once. No two parts share an app."""
        return self.folder / "caches"


@dataclass(frozen=True)
class Section:
    text: str
    chart: str | None = None


def series(label: str, samples: Iterable[Sample]) -> Series:
    taken = []
    for sample in samples:
        print(
            f"{label}: {sample.seconds:.2f} s, {report.memory(sample.peak_bytes)}", file=sys.stderr
        )
        taken.append(sample)
    return Series(tuple(taken))


def apps(settings: Settings, name: str, count: int) -> list[App]:
    return [App(settings.size, f"{name}{number}") for number in range(count)]


def compare(settings: Settings) -> Section:
    cases = {**_with_daemon(settings), "fresh_ci": _fresh_ci(settings), **_rivals(settings)}
    return Section(report.comparison(settings.size, cases), report.chart(settings.size, cases))


def _rivals(settings: Settings) -> dict[str, Series]:
    rivals = Rivals(settings.folder / "rivals")
    cases = {"floor": series("esbuild", map(rivals.floor, apps(settings, "floor", settings.runs)))}
    if settings.cdk_runs:
        cases["cdk"] = series("CDK", map(rivals.cdk, apps(settings, "cdk", settings.cdk_runs)))
        tuned = map(rivals.cdk_without_npx, apps(settings, "tuned", settings.cdk_runs))
        cases["cdk_without_npx"] = series("CDK, esbuild on PATH", tuned)
    return cases


def _with_daemon(settings: Settings) -> dict[str, Series]:
    with checkout(settings.folder / "compare", settings.caches) as repo:
        repo.warm_up()
        unseen = apps(settings, "cold", settings.runs)
        cold = series("cold", map(repo.build, unseen))
        app = unseen[-1]
        unchanged = series("nothing changed", (repo.package(app) for _ in range(QUICK_RUNS)))
        edited = series("one edit", (repo.edit(app, number) for number in range(QUICK_RUNS)))
    return {"cold": cold, "unchanged": unchanged, "edited": edited}


def _fresh_ci(settings: Settings) -> Series:
    run([servers.INSTALL], settings.folder)
    with servers.buildgrid(settings.folder / "buildgrid") as port:

        def build_on_new_machine() -> Sample:
            machine = settings.folder / "machine"
            with checkout(machine / "repo", machine / "caches", servers.cache_flags(port)) as repo:
                sample = repo.build(App(settings.size, "ci"))
            shutil.rmtree(machine)
            return sample

        series("filling the remote cache", [build_on_new_machine()])
        return series("fresh CI machine", (build_on_new_machine() for _ in range(settings.runs)))


def scale(settings: Settings) -> Section:
    builds = []
    for size in (settings.size, settings.size * SCALE):
        with checkout(settings.folder / f"scale{size}", settings.caches) as repo:
            repo.warm_up()
            cold = series(f"cold, {size} functions", [repo.build(App(size, f"scale{size}"))])
            builds.append(report.ColdBuild(size, cold.median, repo.daemon_bytes()))
    return Section(report.scaling(*builds))


def memory(settings: Settings) -> Section:
    app = App(settings.size, "memory")

    def readings(label: str, command: Callable[[Checkout, int], Sample]) -> Iterator[int]:
        with checkout(settings.folder / label, settings.caches) as repo:
            repo.build(app)
            for number in range(settings.edits):
                series(f"{label} {number + 1}", [command(repo, number)])
                yield repo.daemon_bytes()

    edited = list(readings("edit", lambda repo, number: repo.edit(app, number)))
    unedited = list(readings("repeat", lambda repo, _: repo.package(app)))
    return Section(report.memory_over_edits(app.size, edited, unedited))


def plan(settings: Settings) -> Section:
    with checkout(settings.folder / "plan", settings.caches) as repo:
        repo.repo.copy("examples/orders")
        repo.repo.write({"BUILD": 'notation_plan(name="plan", app="examples/orders:app")\n'})
        repo.pants("run", ":plan")
        version = series("pants --version", (repo.pants("--version") for _ in range(QUICK_RUNS)))
        planning = series(
            "pants run :plan", (repo.pants("run", ":plan") for _ in range(QUICK_RUNS))
        )
    return Section(report.plan(version, planning))


PARTS = {"compare": compare, "scale": scale, "memory": memory, "plan": plan}
