"""Zips that are the same bytes on every machine."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_UNIX = 3
# Node reads a source map only if it was told to before it loaded the code.
_SOURCE_MAP_LOADER = b"""\
process.setSourceMapsEnabled(true);
export const { handler } = await import("./bundle.mjs");
"""


class Code(NamedTuple):
    """A function's zip, as the assembly describes it."""

    path: str
    sha256: str
    size: int
    unzipped_size: int


def source_mapped(outputs: Mapping[str, bytes]) -> dict[str, bytes]:
    """A function's files, from esbuild's bundle and its map."""
    source_map = json.loads(outputs["bundle.mjs.map"])
    # esbuild names sources from its output folder, which is not part of the zip.
    source_map["sources"] = [name.removeprefix("../") for name in source_map["sources"]]
    encoded = json.dumps(source_map).encode()
    return {**outputs, "index.mjs": _SOURCE_MAP_LOADER, "bundle.mjs.map": encoded}


def make_zip(files: Iterable[tuple[str, bytes, bool]]) -> bytes:
    """Takes each file's name, content and whether it is executable.

    Nothing is compressed, since builds of zlib differ in their output.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content, is_executable in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX
            entry.external_attr = (0o100755 if is_executable else 0o100644) << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


def describe_zip(function_id: str, content: bytes) -> Code:
    """Raises zipfile.BadZipFile."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unzipped = sum(entry.file_size for entry in archive.infolist())
    path = f"functions/{function_id}.zip"
    return Code(path, hashlib.sha256(content).hexdigest(), len(content), unzipped)
