"""Measure how fast Pants packages a generated app, against CDK, Serverless and esbuild."""

from __future__ import annotations

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks import report
from benchmarks.measure import BenchmarkError, run
from benchmarks.parts import PARTS, Settings, time_rivals
from benchmarks.publishing import DOCS, conditions
from benchmarks.results import Results

NAMES = ("rivals", *PARTS)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(NAMES)} (default: all)")
    add("--functions", type=positive, default=200, help=f"`scale` has {report.SCALE} times as many")
    add("--runs", type=positive, default=3, help="of each case that takes seconds")
    add(
        "--pants",
        action="append",
        metavar="PATH",
        help="a Pants executable to time, or '' for the launcher's own; may be repeated",
    )
    add("--publish", action="store_true", help="write the results into docs/performance.md")
    options = parser.parse_args()
    for part in set(options.parts) - set(NAMES):
        parser.error(f"no part is called {part!r}; choose from {', '.join(NAMES)}")
    if options.publish and options.parts:
        parser.error("--publish runs every part, since the ratios must come from one run")
    return options


def time_pants(settings: Settings, parts: list[str]) -> Results:
    with settings.checkout("version") as repo:
        version = run(repo.repo.command("--version"), repo.root, repo.env)
    results = Results(version.strip())
    for name, part in PARTS.items():
        if name in parts:
            part(settings, results)
    return results


def publish(text: str, chart: str) -> None:
    page = DOCS / "performance.md"
    replaced = report.replace_section(page.read_text(encoding="utf-8"), "results", text)
    page.write_text(replaced, encoding="utf-8")
    (DOCS / "performance.svg").write_text(chart, encoding="utf-8")


def benchmark(options: argparse.Namespace, folder: Path) -> None:
    footnote = conditions(busy=psutil.cpu_percent(interval=1))
    parts, size = options.parts or list(NAMES), options.functions
    settings = Settings(folder, size, options.runs, {})
    rivals = time_rivals(settings) if "rivals" in parts else {}
    tables = [report.rivals(size, rivals)] if rivals else []
    for number, pants in enumerate(options.pants or [""]):
        own = replace(settings, folder=folder / f"pants{number}", env={"PANTS_BIN": pants})
        results = time_pants(own, parts)
        tables.append(report.version(size, results, rivals))
    text = "\n\n".join([*tables, footnote])
    print(text)
    if options.publish:
        publish(text, report.chart(size, results, rivals))


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="notation-benchmark-") as folder:
        try:
            benchmark(options, Path(folder))
        except BenchmarkError as error:
            print(error, file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
