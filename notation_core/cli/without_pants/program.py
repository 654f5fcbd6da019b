"""Loads an app straight from the disk, for the commands that run without Pants."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from notation_core.builder.compiler.class_options import ClassOptions
from notation_core.builder.compiler.esbuild import OUTPUT_FOLDER, erase_arguments, erased_module
from notation_core.builder.compiler.link.program import Layout, Program
from notation_core.builder.compiler.link.source import Source, governing_config, resolve_source
from notation_core.builder.compiler.parse.metadata_marks import Metadata
from notation_core.builder.compiler.parse.module import (
    Module,
    NeedsEsbuild,
    analyse,
    unreadable,
    with_insertions,
)
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.typegen.metadata_job import needs_metadata


def load_module(path: str, content: bytes, options: ClassOptions, esbuild: str) -> Module:
    try:
        return analyse(path, content)
    except NeedsEsbuild as unparsed:
        name, arguments = erase_arguments(path, unparsed.text, options)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(unparsed.text)
            done = subprocess.run([esbuild, *arguments], cwd=folder, capture_output=True)
            outputs = {f.name: f.read_bytes() for f in Path(folder, OUTPUT_FOLDER).glob("*")}
        return erased_module(path, unparsed.text, outputs, done.stderr)


def load_program(
    root: Path,
    layout: Layout,
    esbuild: str,
    extra: Iterable[str] = (),
    find_metadata: Callable[[str], Metadata] = lambda _: Metadata(),
) -> Program:
    """Infra, the runtime globs and `extra`, such as tests, with all that they import.

    Only a program that is never run can do without `find_metadata`.
    """
    files = DiskFiles(root)
    resolver = Resolver(files, layout.folder)

    def load(path: str) -> Source:
        config, content = governing_config(resolver, path), files.read(file_of(path))
        module = load_module(path, content, ClassOptions.of(config), esbuild)
        metadata = find_metadata(path) if needs_metadata(module, config) else Metadata()
        if metadata.problems:
            module = unreadable(path, *metadata.problems)
        elif metadata.insertions:
            text, shifts = with_insertions(content, metadata.insertions)
            module = load_module(path, text, ClassOptions.of(config), esbuild)
            module.shifts = shifts
        return resolve_source(module, files, layout.folder, metadata)

    sources: dict[str, Source] = {}
    pending = [*layout.infra, *layout.runtime, *extra]
    while pending:
        path = pending.pop()
        if path not in sources:
            sources[path] = load(path)
            pending += [target for _, target in sources[path].local_edges]
    return Program(layout, sources)
