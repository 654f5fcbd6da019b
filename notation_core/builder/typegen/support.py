"""The files that let an editor, plain tsc and a test runner work on an app without Pants."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path

from notation_core.builder.typegen.declarations import TYPES_FOLDER, Declarations
from notation_core.builder.typegen.tsconfig import default_tsconfig
from notation_core.shared.diagnostics import AppError

LOADER_FOLDER = ".notation/loader"
# TypeScript looks for Node's types in the project first, and beside index.d.ts only after that.
NODE_TYPES_FOLDER = f"{TYPES_FOLDER}/node_modules"

_IGNORE_ALL = b"*\n"


def sdk_types(sdk: Mapping[str, bytes]) -> dict[str, bytes]:
    """The declarations among the SDK's files, and the index that notation-env.d.ts refers to."""
    types = {
        posixpath.basename(path): content
        for path, content in sorted(sdk.items())
        if path.startswith("types/")
    }
    lines = ['types="node"', *(f'path="./{name}"' for name in types)]
    index = "".join(f"/// <reference {line} />\n" for line in lines).encode()
    return _in_folder(TYPES_FOLDER, {**types, "index.d.ts": index})


def support_files(sdk: Mapping[str, bytes]) -> dict[str, bytes]:
    """What is written once for the whole repository."""
    return {**sdk_types(sdk), **loader_hooks(sdk)}


def loader_hooks(sdk: Mapping[str, bytes]) -> dict[str, bytes]:
    hooks = {posixpath.basename(p): text for p, text in sdk.items() if p.startswith("loader/")}
    return _in_folder(LOADER_FOLDER, hooks)


def app_files(declarations: Declarations, tsconfig: str | None) -> dict[str, bytes]:
    """What is written in an app's folder. Raises `AppError` rather than give wrong types."""
    if declarations.diagnostics:
        raise AppError(*declarations.diagnostics)
    files = {declarations.path: declarations.text.encode()}
    if tsconfig is None:
        # An editor reads notation-env.d.ts only as part of a project.
        folder = posixpath.dirname(declarations.path)
        files[posixpath.join(folder, "tsconfig.json")] = default_tsconfig()
    return files


def write_files(root: Path, files: Mapping[str, bytes]) -> None:
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)


def out_of_date(root: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those of `files` that differ from the disk by more than a checkout's line endings."""

    def is_current(path: Path, content: bytes) -> bool:
        return path.is_file() and path.read_bytes().splitlines() == content.splitlines()

    return {path: text for path, text in files.items() if not is_current(root / path, text)}


def summary_of(written: Iterable[str]) -> list[str]:
    """The paths to tell the user of, with each of the repository's shared folders as one."""
    folders = (f"{TYPES_FOLDER}/", f"{LOADER_FOLDER}/")
    return sorted({next(filter(path.startswith, folders), path) for path in written})


def _in_folder(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": text for name, text in {**files, ".gitignore": _IGNORE_ALL}.items()}
