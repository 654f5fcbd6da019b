"""Measure how fast Pants packages a generated app, against aws-cdk-lib and esbuild."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.measure import BenchmarkError
from benchmarks.parts import PARTS, SCALE, Section, Settings
from benchmarks.publishing import DOCS, conditions
from benchmarks.report import replace_section


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add(
        "--functions", type=positive, default=200, help=f"`scale` also builds {SCALE} times as many"
    )
    add("--runs", type=positive, default=3, help="of a cold build, a fresh CI machine and esbuild")
    add("--cdk-runs", type=int, default=1, help="of each CDK set-up; 0 leaves CDK out")
    add("--edits", type=positive, default=50, help="for `memory`")
    add("--publish", action="store_true", help="write the results into docs/performance.md")
    options = parser.parse_args()
    for part in set(options.parts) - set(PARTS):
        parser.error(f"no part is called {part!r}; choose from {', '.join(PARTS)}")
    if options.cdk_runs < 0:
        parser.error("--cdk-runs must be 0 or more")
    return options


def publish(part: str, section: Section) -> None:
    page = DOCS / "performance.md"
    text = replace_section(page.read_text(encoding="utf-8"), part, section.text)
    page.write_text(text, encoding="utf-8")
    if section.chart:
        (DOCS / "performance.svg").write_text(section.chart, encoding="utf-8")


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="notation-benchmark-") as folder:
        settings = Settings(
            Path(folder), options.functions, options.runs, options.cdk_runs, options.edits
        )
        for part in dict.fromkeys(options.parts or PARTS):
            footnote = conditions(busy=psutil.cpu_percent(interval=1))
            try:
                measured = PARTS[part](settings)
                section = Section(f"{measured.text}\n\n{footnote}", measured.chart)
                print(f"\n{section.text}\n", flush=True)
                if options.publish:
                    publish(part, section)
            except BenchmarkError as error:
                print(f"{part}: {error}", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
