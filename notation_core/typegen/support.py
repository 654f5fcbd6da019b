"""The files that let an editor, plain tsc and a test runner work on an app without Pants."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from pathlib import Path

from notation_core.typegen.declarations import TYPES_FOLDER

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


def out_of_date(root: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those of `files` that differ from the disk by more than a checkout's line endings."""

    def is_current(path: Path, content: bytes) -> bool:
        return path.is_file() and path.read_bytes().splitlines() == content.splitlines()

    return {path: text for path, text in files.items() if not is_current(root / path, text)}


def _in_folder(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": text for name, text in {**files, ".gitignore": _IGNORE_ALL}.items()}
