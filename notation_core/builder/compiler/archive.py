"""Zips that are the same bytes on every machine, from entries that are compressed only once."""

from __future__ import annotations

import hashlib
import io
import posixpath
import struct
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

# Builds of zlib differ in their output. One version of libdeflate does not.
import deflate

from notation_core.shared.assembly_file import CodeJson

_LEVEL = 6
_UTF8_NAMES = 0x800
_MADE_ON_UNIX = 3 << 8
_VERSION, _VERSION_OF_ZIP64 = 20, 45
_FIRST_OF_JANUARY_1980 = 0x21
_MOST_ENTRIES_WITHOUT_ZIP64 = 0xFFFF


class Code(NamedTuple):
    """A function's zip, as the assembly describes it."""

    path: str
    sha256: str
    size: int
    unzipped_size: int

    def to_json(self) -> CodeJson:
        return {
            "path": self.path,
            "sha256": self.sha256,
            "size": self.size,
            "unzipped_size": self.unzipped_size,
        }


class Entry(NamedTuple):
    name: str
    deflated: bytes
    checksum: int
    size: int
    is_executable: bool

    @classmethod
    def of(cls, name: str, content: bytes, is_executable: bool = False) -> Entry:
        deflated = bytes(deflate.deflate_compress(content, _LEVEL))
        return cls(name, deflated, deflate.crc32(content), len(content), is_executable)

    def under(self, folder: str) -> Entry:
        return self._replace(name=posixpath.join(folder, self.name))


def make_zip(entries: Iterable[Entry]) -> bytes:
    """`zipfile` cannot take what is compressed already."""
    body, directory, count = io.BytesIO(), io.BytesIO(), 0
    for entry in sorted(entries):
        name = entry.name.encode()
        header = struct.pack(
            "<5H3L2H",
            *(_VERSION, _UTF8_NAMES, zipfile.ZIP_DEFLATED, 0, _FIRST_OF_JANUARY_1980),
            *(entry.checksum, len(entry.deflated), entry.size, len(name), 0),
        )
        mode = 0o100755 if entry.is_executable else 0o100644
        directory.write(b"PK\1\2" + struct.pack("<H", _MADE_ON_UNIX | _VERSION) + header)
        directory.write(struct.pack("<3H2L", 0, 0, 0, mode << 16, body.tell()) + name)
        body.write(b"PK\3\4" + header + name)
        body.write(entry.deflated)
        count += 1
    start, size = body.tell(), directory.tell()
    body.write(directory.getvalue())
    if count > _MOST_ENTRIES_WITHOUT_ZIP64:
        versions = (_VERSION_OF_ZIP64, _VERSION_OF_ZIP64)
        body.write(
            struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, *versions, 0, 0, count, count, size, start)
        )
        body.write(struct.pack("<4sLQL", b"PK\6\7", 0, start + size, 1))
        count = _MOST_ENTRIES_WITHOUT_ZIP64
    body.write(struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, count, count, size, start, 0))
    return body.getvalue()


def describe_zip(function_id: str, content: bytes) -> Code:
    """Raises zipfile.BadZipFile."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unzipped = sum(entry.file_size for entry in archive.infolist())
    path = f"functions/{function_id}.zip"
    return Code(path, hashlib.sha256(content).hexdigest(), len(content), unzipped)
