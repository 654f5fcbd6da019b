"""Loads an app straight from the disk, for the commands that run without Pants."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from notation_core.builder.compiler.class_options import ClassOptions
from notation_core.builder.compiler.esbuild import OUTPUT_FOLDER, erase_arguments, erased_module
from notation_core.builder.compiler.link.other_apps import facade_of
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
    find_owner: Callable[[str], Layout | None] = lambda _: None,
) -> Program:
    """Infra, the runtime globs and `extra`, such as tests, with all that they import.

    Only a program that is never run can do without `find_metadata`. `find_owner` gives the other
    app, if any, whose `infra` globs match a path.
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

    own = {*layout.infra, *layout.runtime, *layout.tests}
    sources: dict[str, Source] = {}
    owners: dict[str, str] = {}
    pending = [*layout.infra, *layout.runtime, *extra]
    while pending:
        path = pending.pop()
        if path in sources:
            continue
        owner = None if path in own else find_owner(path)
        facade = owner and facade_of(path, owner, load_imports(root, owner.folder, esbuild, path))
        if owner and facade:
            owners[path], sources[path] = owner.folder, facade.source()
        else:
            sources[path] = load(path)
            pending += [target for _, target in sources[path].local_edges]
    return Program(layout, sources, owners)


def load_imports(root: Path, app_dir: str, esbuild: str, path: str) -> Mapping[str, Source]:
    """One module of an app, and all that it imports."""
    return load_program(root, Layout(app_dir, (), (), ()), esbuild, [path]).sources
