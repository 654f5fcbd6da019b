"""Turns measurements into the tables of docs/performance.md, with a verdict on each target."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.chart import Bar, draw, duration
from benchmarks.measure import BenchmarkError, Series

MIB = 1 << 20

LABELS = {
    "cdk": "CDK",
    "cdk_without_npx": "CDK, esbuild on PATH",
    "floor": "One esbuild call, no zips",
    "cold": "Notation, cold",
    "fresh_ci": "Notation, fresh CI machine",
    "edited": "Notation, one handler edited",
    "unchanged": "Notation, nothing changed",
}
# How many times faster than CDK each of our cases has to be.
SPEED_UPS = {"cold": 4, "fresh_ci": 4, "edited": 60, "unchanged": 120}
FLOOR_AIM = 1.5
# Ten times the functions may cost twelve times as much.
SCALING_ALLOWANCE = 1.2
# The default of [GLOBAL].pantsd_max_memory_usage.
DAEMON_LIMIT_BYTES = 4096 * MIB
MEMORY_GROWTH_LIMIT = 0.05
PLAN_LIMIT = 5


@dataclass(frozen=True)
class ColdBuild:
    """The first build of an app in a new daemon."""

    size: int
    seconds: float
    daemon_bytes: int


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def memory(size: float) -> str:
    return f"{size / MIB:,.0f} MiB"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def comparison(size: int, cases: dict[str, Series]) -> str:
    rows = []
    for name, label in LABELS.items():
        if name in cases:
            series = cases[name]
            spread = " to ".join(duration(seconds) for seconds in series.extremes)
            runs = f"{len(series.samples)}, from {spread}" if len(series.samples) > 1 else "1"
            rows.append([label, duration(series.median), runs, memory(series.peak_bytes)])
    times = table([f"{size:,} functions", "Median", "Runs", "Peak memory"], rows)
    floor = cases["cold"].median / cases["floor"].median
    parts = [times, _speed_ups(cases)] if "cdk" in cases else [times]
    aim = f"The aim of at most {FLOOR_AIM}x is {verdict(floor <= FLOOR_AIM)}."
    return "\n\n".join([*parts, f"A cold build takes {floor:.1f}x the one esbuild call. {aim}"])


def _speed_ups(cases: dict[str, Series]) -> str:
    rows = []
    for name, target in SPEED_UPS.items():
        usual, tuned = (
            cases[cdk].median / cases[name].median for cdk in ("cdk", "cdk_without_npx")
        )
        result = f"{target}x, {verdict(usual >= target)}"
        rows.append([LABELS[name], f"{usual:.1f}x", result, f"{tuned:.1f}x"])
    return table(["Speed-up", "Over CDK", "Target", "Over CDK with esbuild on PATH"], rows)


def chart(size: int, cases: dict[str, Series]) -> str:
    bars = [
        Bar(label, cases[name].median, ours=name in SPEED_UPS)
        for name, label in LABELS.items()
        if name in cases
    ]
    return draw(f"Building {size:,} Lambda functions (shorter is better)", bars)


def scaling(small: ColdBuild, large: ColdBuild) -> str:
    limit = SCALING_ALLOWANCE * large.size / small.size

    def growth(before: float, after: float) -> list[str]:
        ratio = after / before
        return [f"{ratio:.1f}x", f"at most {limit:g}x, {verdict(ratio <= limit)}"]

    seconds = small.seconds, large.seconds
    sizes = small.daemon_bytes, large.daemon_bytes
    rows = [
        ["Cold build", *map(duration, seconds), *growth(*seconds)],
        ["Daemon's memory afterwards", *map(memory, sizes), *growth(*sizes)],
    ]
    header = ["One run each", f"{small.size:,} functions", f"{large.size:,}", "Ratio", "Target"]
    under = verdict(large.daemon_bytes < DAEMON_LIMIT_BYTES)
    limit_line = f"Staying under Pants's default limit of {memory(DAEMON_LIMIT_BYTES)}: {under}."
    return f"{table(header, rows)}\n\n{limit_line}"


def memory_over_edits(size: int, edited: Sequence[int], unedited: Sequence[int]) -> str:
    """Compare the first fifth of the commands with the last, since single readings jump about."""
    count, window = len(edited), max(len(edited) // 5, 1)

    def change(readings: Sequence[int]) -> tuple[list[str], float]:
        first, last = statistics.median(readings[:window]), statistics.median(readings[-window:])
        growth = last / first - 1
        return [memory(first), memory(last), f"{growth:+.1%}"], growth

    cells, growth = change(edited)
    target = f"at most {MEMORY_GROWTH_LIMIT:.0%}, {verdict(growth <= MEMORY_GROWTH_LIMIT)}"
    header = [
        f"Daemon's median memory, {size:,} functions",
        f"Commands 1 to {window}",
        f"{count - window + 1} to {count}",
    ]
    rows = [["An edit before each", *cells, target], ["No edits", *change(unedited)[0], ""]]
    return table([*header, "Change", "Target"], rows)


def plan(version: Series, planning: Series) -> str:
    ratio = planning.median / version.median
    header = ["Runs", "`pants --version`", "`pants run :plan`", "Ratio", "Target"]
    times = [duration(version.median), duration(planning.median)]
    target = f"at most {PLAN_LIMIT}x, {verdict(ratio <= PLAN_LIMIT)}"
    return table(header, [[str(len(planning.samples)), *times, f"{ratio:.1f}x", target]])


def replace_section(page: str, part: str, text: str) -> str:
    start, end = f"<!-- {part}:start -->", f"<!-- {part}:end -->"
    found = re.search(f"{re.escape(start)}.*?{re.escape(end)}", page, flags=re.DOTALL)
    if not found:
        raise BenchmarkError(f"the page has no {start} followed by {end}")
    return f"{page[: found.start()]}{start}\n{text}\n{end}{page[found.end() :]}"
