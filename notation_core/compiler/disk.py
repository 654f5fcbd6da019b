"""Loads an app straight from the disk, for the commands that run without Pants."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from notation_core.compiler.esbuild import OUTPUT_FOLDER, erase_arguments, erased_module
from notation_core.compiler.link.program import Layout, Program
from notation_core.compiler.link.source import Source, emit_options, resolve_source
from notation_core.compiler.parse.module import Module, NeedsEsbuild, analyse
from notation_core.resolution import Resolver
from notation_core.resolution.files import DiskFiles


def load_module(path: str, content: bytes, options: str, esbuild: str) -> Module:
    try:
        return analyse(path, content)
    except NeedsEsbuild as unparsed:
        name, arguments = erase_arguments(path, options)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(unparsed.text)
            done = subprocess.run([esbuild, *arguments], cwd=folder, capture_output=True)
            outputs = {f.name: f.read_bytes() for f in Path(folder, OUTPUT_FOLDER).glob("*")}
        return erased_module(path, unparsed.text, outputs, done.stderr)


def load_program(root: Path, layout: Layout, esbuild: str, extra: Iterable[str] = ()) -> Program:
    """Infra, the runtime globs and `extra`, such as tests, with all that they import."""
    files = DiskFiles(root)
    options = emit_options(Resolver(files, layout.folder))
    sources: dict[str, Source] = {}
    pending = [*layout.infra, *layout.runtime, *extra]
    while pending:
        path = pending.pop()
        if path not in sources:
            module = load_module(path, files.read(path), options, esbuild)
            sources[path] = resolve_source(module, files, layout.folder)
            pending += [target for _, target in sources[path].local_edges]
    return Program(layout, sources)
