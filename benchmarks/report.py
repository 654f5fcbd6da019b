"""Turns measurements into the tables of docs/performance.md, with a verdict on each target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.chart import Bar, draw, duration
from benchmarks.measure import BenchmarkError, Series
from benchmarks.results import Results

MIB, MB = 1 << 20, 10**6
# The large app has so many times the functions.
SCALE = 10
# The default of [GLOBAL].pantsd_max_memory_usage.
DAEMON_LIMIT_MIB = 4096

RIVALS = {"cdk": "CDK", "serverless": "Serverless", "floor": "One esbuild call"}
# Each case, with the CDK build that it stands against and how many times as fast it has to be.
AGAINST_CDK = {
    "cold": ("Cold", "cdk", 2.5),
    "shared": ("Shared module edited", "cdk", 5),
    "edited": ("One handler edited", "cdk", 33),
    "unchanged": ("Nothing changed", "cdk", 55),
    "varied": ("Varied app, cold", "cdk_varied", 1.5),
}

_Row = list[str]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _time(series: Series) -> str:
    if len(series.samples) == 1:
        return duration(series.median)
    return f"{duration(series.median)} ({' to '.join(map(duration, series.extremes))})"


def _memory(size: float) -> str:
    return f"{size / MIB:,.0f} MiB"


def _target(text: str, is_met: bool) -> str:
    return f"{text}, met" if is_met else f"{text}, **missed**"


def rivals(size: int, times: Mapping[str, Series]) -> str:
    rows = [
        [label, _time(times[name]), _time(times[f"{name}_varied"]), _memory(times[name].peak_bytes)]
        for name, label in RIVALS.items()
    ]
    return table([f"{size:,} functions", "The app", "The varied app", "Peak memory"], rows)


def version(size: int, results: Results, rival_times: Mapping[str, Series]) -> str:
    rows = [
        *_against_cdk(results, rival_times),
        *_sizes(results),
        *_fresh_ci(results),
        *_large_app(size * SCALE, results),
        *_example(results),
    ]
    return table([f"Pants {results.version}", "Measured", "That is", "Target"], rows)


def _against_cdk(results: Results, rival_times: Mapping[str, Series]) -> Iterator[_Row]:
    for name, (label, rival, target) in AGAINST_CDK.items():
        if name not in results.times:
            continue
        own, comparison = results.times[name], ["", ""]
        if rival in rival_times:
            ratio = rival_times[rival].median / own.median
            comparison = [f"{ratio:.1f}x CDK's speed", _target(f"{target}x", ratio >= target)]
        yield [label, _time(own), *comparison]


def _sizes(results: Results) -> Iterator[_Row]:
    sizes = results.sizes
    if "zips" in sizes:
        megabytes = sizes["zips"] / MB
        yield ["All zips together", f"{megabytes:.1f} MB", "", _target("25 MB", megabytes <= 25)]
    if "cold" in results.times:
        yield ["Peak memory, cold", _memory(results.times["cold"].peak_bytes), "", ""]
    if "daemon_after" in sizes:
        growth = sizes["daemon_after"] / sizes["daemon_before"] - 1
        both = f"{_memory(sizes['daemon_before'])} to {_memory(sizes['daemon_after'])}"
        yield ["Daemon, over 50 edits", both, f"{growth:+.0%}", _target("+5%", growth <= 0.05)]


def _fresh_ci(results: Results) -> Iterator[_Row]:
    times = results.times
    if "fresh_ci" not in times:
        return
    yield ["Pants's start-up", _time(times["start"]), "", ""]
    for name, label in (("fresh_ci", "Fresh CI machine"), ("deferred", "The same, with `defer`")):
        extra, target = times[name].median - times["start"].median, ""
        if name == "fresh_ci" and "cold" in times:
            limit = times["cold"].median / 2
            target = _target(f"start-up + {duration(limit)}", extra <= limit)
        yield [label, _time(times[name]), f"start-up + {duration(extra)}", target]


def _multiple(label: str, own: Series, base: Series | None, of: str, limit: int) -> _Row:
    if base is None:
        return [label, _time(own), "", ""]
    ratio = own.median / base.median
    return [label, _time(own), f"{ratio:.1f}x {of}", _target(f"{limit}x", ratio <= limit)]


def _large_app(size: int, results: Results) -> Iterator[_Row]:
    times, app = results.times, f"{size:,} functions"
    if "large_cold" not in times:
        return
    unchanged, edited = times["large_unchanged"], times["large_edited"]
    yield _multiple(f"{app}, cold", times["large_cold"], times.get("cold"), "cold", 11)
    yield [f"{app}, nothing changed", _time(unchanged), "", ""]
    yield _multiple(f"{app}, one handler edited", edited, unchanged, "nothing changed", 2)
    daemon = results.sizes["large_daemon"]
    limit = _target(f"{DAEMON_LIMIT_MIB:,} MiB", daemon < DAEMON_LIMIT_MIB * MIB)
    yield [f"{app}, daemon after cold", _memory(daemon), "", limit]


def _example(results: Results) -> Iterator[_Row]:
    times = results.times
    if "plan" not in times:
        return
    yield _multiple("`pants run :plan`", times["plan"], times["version"], "`pants --version`", 5)
    yield ["`dev`, until ready", _time(times["dev_start"]), "", ""]
    for name, label in (("dev_first", "first edit"), ("dev_later", "later edits")):
        yield [f"`dev`, {label}", _time(times[name]), "", _target("1 s", times[name].median < 1)]


def chart(size: int, results: Results, rival_times: Mapping[str, Series]) -> str:
    bars = [Bar(label, rival_times[name].median, ours=False) for name, label in RIVALS.items()]
    for name, (label, rival, _) in AGAINST_CDK.items():
        if rival == "cdk":
            bars.append(Bar(f"Notation, {label.lower()}", results.times[name].median, ours=True))
    title = f"Building {size:,} Lambda functions, on Pants {results.version} (shorter is better)"
    return draw(title, bars)


def replace_section(page: str, part: str, text: str) -> str:
    start, end = f"<!-- {part}:start -->", f"<!-- {part}:end -->"
    found = re.search(f"{re.escape(start)}.*?{re.escape(end)}", page, flags=re.DOTALL)
    if not found:
        raise BenchmarkError(f"the page has no {start} followed by {end}")
    return f"{page[: found.start()]}{start}\n{text}\n{end}{page[found.end() :]}"
