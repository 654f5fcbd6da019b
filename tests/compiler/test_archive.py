"""Zips, as other programs read them."""

import hashlib
import io
import random
import zipfile

from notation_core.builder.compiler.archive import Entry, make_zip

WORDS = random.Random(1).choices([b"order", b"queue", b"const ", b"=> {", b"\n"], k=50_000)
FILES = {"index.mjs": b"".join(WORDS), "bin/café": b"#!/bin/sh\n", "empty": b""}


def zipped(files):
    return make_zip(Entry.of(name, content, "bin/" in name) for name, content in files.items())


def test_python_reads_back_names_contents_and_modes():
    archive = zipfile.ZipFile(io.BytesIO(zipped(FILES)))

    assert {name: archive.read(name) for name in archive.namelist()} == FILES
    assert [each.external_attr >> 16 for each in archive.infolist()] == [
        0o100755,
        0o100644,
        0o100644,
    ]
    assert archive.getinfo("index.mjs").compress_size < len(FILES["index.mjs"]) / 5


def test_the_bytes_are_those_of_every_other_machine():
    """If the compressor's version must change, so does this, and so does every user's zip."""
    backwards = dict(reversed(FILES.items()))

    assert hashlib.sha256(zipped(backwards)).hexdigest()[:16] == "f801cbc0ae7cd624"


def test_more_files_than_a_plain_zip_can_count():
    entry = Entry.of("a", b"text")
    content = make_zip(entry.under(str(number)) for number in range(70_000))

    archive = zipfile.ZipFile(io.BytesIO(content))
    assert (len(archive.namelist()), archive.read("69999/a")) == (70_000, b"text")
    assert b"PK\6\6" in content[-100:]
