"""Builds and calls a small use of each of many popular packages, beside plain Node and esbuild."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
import tomllib

from benchmarks.generator import write
from benchmarks.measure import BenchmarkError, run
from benchmarks.publishing import DOCS, conditions
from benchmarks.report import replace_section, table
from notation_core.builder.compiler.archive import Entry, make_zip
from tests.support.pants_repo import CHECKOUT, PantsRepo
from tests.support.zips import LAMBDA_FLAGS, lambda_flags

POPULAR = Path(__file__).parent / "popular"
ESBUILD = CHECKOUT / "notation_core/tools/node_modules/.bin/esbuild"
LOADS = 5

_PLAIN_ENTRY = """
import {{ serve }} from "../serve.mjs";
import {{ use }} from "../uses/{id}.mjs";
export const handler = () => use(serve);
"""
_FUNCTION = """
import {{ lambda }} from "@notation/aws/lambda" with {{ type: "infra" }};
import {{ serve }} from "../serve.mjs";
import {{ use }} from "../uses/{id}.mjs";
export const run = lambda({{ id: "{id}" }}).handle.apiRequest(() => use(serve));
"""
# What most teams add, since without it no CommonJS package can load Node's own modules.
_BANNER = 'import { createRequire as c$ } from "node:module"; const require = c$(import.meta.url);'
_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "METADATA_SERVER_DETECTION": "none",
    "TZ": "UTC",
}


class Outcome(NamedTuple):
    # JSON, or None if it threw.
    reply: str | None
    thrown: str = ""
    load_ms: float = 0
    zip_bytes: int = 0
    has_files: bool = False


class Row(NamedTuple):
    name: str
    node: Outcome
    # None if it did not build.
    ours: Outcome | None
    esbuild: Outcome | None

    def verdict(self, outcome: Outcome | None) -> str:
        if outcome is None:
            return "does not build"
        return "agrees" if outcome.reply == self.node.reply else "builds and differs"


def function_id(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name).strip("-")


def call(module: Path, flags: Sequence[str] = ()) -> Outcome:
    command = ["node", *flags, str(POPULAR / "call.mjs"), str(module)]
    env = {"PATH": os.environ["PATH"], **_VARIABLES}
    loads = []
    for _ in range(LOADS):
        done = subprocess.run(
            command, cwd=module.parent, env=env, capture_output=True, text=True, timeout=120
        )
        last = done.stdout.splitlines()[-1] if done.stdout.strip() else ""
        outcome = json.loads(last) if last.startswith('{"') else {}
        if "reply" not in outcome:
            return Outcome(None, outcome.get("thrown", done.stderr[-300:]))
        loads.append(outcome["load_ms"])
    return Outcome(outcome["reply"], load_ms=statistics.median(loads))


def call_zip(archive: Path, flags: Sequence[str]) -> Outcome:
    """With nothing installed."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive) as files:
        for entry in files.infolist():
            os.chmod(files.extract(entry, folder), entry.external_attr >> 16)
        outcome = call(Path(folder, "index.mjs"), flags)
        has_files = any("node_modules/" in name for name in files.namelist())
    return outcome._replace(zip_bytes=archive.stat().st_size, has_files=has_files)


def with_esbuild(installed: Path, name: str) -> Outcome | None:
    options = ["--bundle", "--platform=node", "--format=esm", f"--banner:js={_BANNER}"]
    done = subprocess.run(
        [ESBUILD, f"plain/{name}.mjs", *options], cwd=installed, capture_output=True
    )
    if done.returncode:
        return None
    archive = installed / f"{name}.zip"
    archive.write_bytes(make_zip([Entry.of("index.mjs", done.stdout)]))
    return call_zip(archive, LAMBDA_FLAGS)


def compare(folder: Path, names: Sequence[str]) -> list[Row]:
    uses = tomllib.loads((POPULAR / "uses.toml").read_text(encoding="utf-8"))
    ids = {name: function_id(name) for name in names or uses}
    installed, repo = folder / "installed", PantsRepo(folder / "repo")
    for root in (installed, repo.root / "app"):
        shutil.copytree(POPULAR, root)
        write(root, {f"uses/{ids[name]}.mjs": uses[name] for name in ids})
    write(installed, {f"plain/{each}.mjs": _PLAIN_ENTRY.format(id=each) for each in ids.values()})
    run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], installed)

    functions = {f"runtime/{each}.ts": _FUNCTION.format(id=each) for each in ids.values()}
    wiring = (f'import "../{path}" with {{ type: "runtime" }};\n' for path in functions)
    repo.write_app("app", {**functions, "infra/main.ts": "".join(wiring)})
    rows, built = [], repo.root / "dist/app"
    try:
        # One at a time if need be, so that a refusal hides no other function.
        if repo.run("package", "app::", check=False).exit_code:
            for each in ids.values():
                result = repo.run("package", f"app:app#{each}", check=False)
                print(result.stderr if result.exit_code else "", end="", file=sys.stderr)
    finally:
        repo.stop()
    for name, each in ids.items():
        node = call(installed / f"plain/{each}.mjs")
        if node.reply is None:
            raise BenchmarkError(f"the use of {name} fails under plain Node: {node.thrown}")
        archive = built / f"functions/{each}.zip"
        ours = call_zip(archive, lambda_flags(built, each)) if archive.exists() else None
        rows.append(Row(name, node, ours, with_esbuild(installed, each)))
    return rows


def summary(rows: Sequence[Row]) -> str:
    verdicts = ("agrees", "does not build", "builds and differs")
    both = [row for row in rows if row.verdict(row.ours) == row.verdict(row.esbuild) == "agrees"]
    lines = []
    for label, side in (("Notation", "ours"), ("Plain esbuild", "esbuild")):
        counts = Counter(row.verdict(getattr(row, side)) for row in rows)
        sizes = [getattr(row, side).zip_bytes / 1000 for row in both] or [0]
        loads = [getattr(row, side).load_ms for row in both] or [0]
        figures = (statistics.median(sizes), sum(sizes), statistics.median(loads), sum(loads))
        lines.append([label, *(str(counts[v]) for v in verdicts), *(f"{n:,.0f}" for n in figures)])
    header = [f"{len(rows)} packages", "Agree with Node", "Do not build", "Build and differ"]
    header += ["Median zip, kB", "All zips, kB", "Median load, ms", "All loads, ms"]
    return f"{table(header, lines)}\n\nSizes and times are of the {len(both)} on which both agree."


def details(rows: Sequence[Row]) -> str:
    def cell(row: Row, outcome: Outcome | None) -> str:
        if outcome is None or row.verdict(outcome) != "agrees":
            return row.verdict(outcome)
        files = ", with files" if outcome.has_files else ""
        return f"{outcome.zip_bytes / 1000:,.0f} kB, {outcome.load_ms:.0f} ms{files}"

    lines = [
        [row.name, cell(row, row.ours), cell(row, row.esbuild), f"{row.node.load_ms:.0f} ms"]
        for row in rows
    ]
    return table(["Package", "Notation", "Plain esbuild", "Plain Node"], lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.packages", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these, of popular/uses.toml")
    parser.add_argument("--publish", action="store_true", help="write docs/popular-packages.md")
    options = parser.parse_args()
    footnote = conditions(busy=psutil.cpu_percent(interval=1))
    with tempfile.TemporaryDirectory(prefix="notation-packages-") as folder:
        rows = compare(Path(folder), options.names)
    text = f"{summary(rows)}\n\n{details(rows)}\n\n{footnote}"
    print(text)
    if options.publish:
        page = DOCS / "popular-packages.md"
        written = replace_section(page.read_text(encoding="utf-8"), "packages", text)
        page.write_text(written, encoding="utf-8")
    different = [row for row in rows if row.verdict(row.ours) == "builds and differs"]
    for row in different:
        print(f"{row.name}: {row.ours}, but Node gives {row.node.reply}", file=sys.stderr)
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
