"""`notation test-modules`: what the loader hook asks for when a test runs outside Pants."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from notation_core.builder.compiler.esbuild import OUTPUT_FOLDER
from notation_core.builder.compiler.link.program import is_code
from notation_core.builder.loader.table import Compilation, encode_table
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.typegen.support import write_files
from notation_core.cli.without_pants.app import AppOnDisk, sdk_files
from notation_core.shared.diagnostics import AppError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--with-all-tests", action="store_true")


def run(args: argparse.Namespace) -> int:
    file = args.file.resolve()
    app = AppOnDisk.around(file if file.is_dir() else file.parent)
    if app is None:
        print(encode_table("/", {}, ()).decode())
        return 0
    try:
        conditions = Resolver(DiskFiles(app.root), app.folder).custom_conditions()
        if file.is_file() and is_code(file.name):
            entry = file.relative_to(app.root).as_posix()
            table = _table(app, entry, args.with_all_tests, conditions)
        else:
            table = encode_table("/", {}, conditions)
    except AppError as error:
        print(app.rendered(error.diagnostics), file=sys.stderr)
        return 1
    print(table.decode())
    return 0


def _table(app: AppOnDisk, entry: str, with_all_tests: bool, conditions: tuple[str, ...]) -> bytes:
    layout = app.layout()
    tests = sorted({entry, *(layout.tests if with_all_tests else ())})
    # Whatever is run directly, such as a script or a set-up file, has a test's rights.
    layout = replace(layout, tests=tuple(sorted({*layout.tests, entry})))
    compilation = Compilation(app.load(layout, tests, will_run=True), tests, sdk_files())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, compilation.inputs())
        command = [app.esbuild(), *compilation.arguments()]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != 0:
            raise AppError(*compilation.errors(done.stderr))
        made = folder / OUTPUT_FOLDER
        files = (path for path in made.rglob("*") if path.is_file())
        outputs = {path.relative_to(made).as_posix(): path.read_bytes() for path in files}
    return compilation.table(outputs, str(app.root), conditions)
