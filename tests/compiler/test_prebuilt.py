"""What another target packages becomes a zip that Lambda can start, or is refused."""

import io
import platform
import sys
import zipfile
from pathlib import Path

import pytest

from notation_core.builder.compiler.prebuilt import Expected, mismatch, zip_of_file
from support.aws_apps import zipped


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a program for Linux")
def test_a_program_becomes_the_bootstrap_of_its_own_architecture():
    here = "x86_64" if platform.machine() == "x86_64" else "arm64"
    expected = Expected("provided.al2023", here, "index.handler")
    content = zip_of_file("bin", Path("/bin/sh").read_bytes(), expected)

    [entry] = zipfile.ZipFile(io.BytesIO(content)).infolist()
    assert (entry.filename, entry.external_attr >> 16) == ("bootstrap", 0o100755)
    assert mismatch(content, expected, {}) is None
    [other] = {"x86_64", "arm64"} - {here}
    assert f"is built for {here}" in mismatch(content, expected._replace(architecture=other), {})


@pytest.mark.parametrize(
    ("files", "runtime", "handler", "problem"),
    [
        ({"bootstrap": b"\xcf\xfa\xed\xfe"}, "provided.al2023", "x", "is not built for Linux"),
        ({"bootstrap": "#!/bin/sh"}, "provided.al2023", "x", None),
        ({"main": ""}, "provided.al2023", "x", "has no bootstrap"),
        ({"src/app.mjs": ""}, "nodejs24.x", "src/app.handler", None),
        ({"src/app.mjs": ""}, "nodejs24.x", "index.handler", "has no index"),
        ({"src/app.mjs": ""}, "nodejs24.x", None, None),
        ({"__pex__/__init__.py": ""}, "python3.13", "__pex__.main.handle", None),
    ],
)
def test_a_zip_must_have_its_entry_point(files, runtime, handler, problem):
    expected = Expected(runtime, "x86_64", handler)
    content = zipped(files)
    assert zip_of_file("code.zip", content, expected) == content
    found = mismatch(content, expected, {})
    assert found is None if problem is None else problem in found
