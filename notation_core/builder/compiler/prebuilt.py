"""From what another target packages to a function's zip, if Lambda could start it."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from typing import NamedTuple

from notation_core.builder.compiler.archive import Entry, make_zip

_BOOTSTRAP = "bootstrap"
_ELF = b"\x7fELF"
_ELF_MACHINES = {b"\x3e\x00": "x86_64", b"\xb7\x00": "arm64"}
# macOS's two forms, and Windows's.
_OTHER_PROGRAMS = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")


class Expected(NamedTuple):
    """The function's settings. With no `handler`, a layer may supply the entry point."""

    runtime: str
    architecture: str
    handler: str | None


def zip_of_file(name: str, content: bytes, expected: Expected) -> bytes:
    if not content.startswith(_ELF) and zipfile.is_zipfile(io.BytesIO(content)):
        return content
    is_program = expected.runtime.startswith("provided")
    return make_zip([Entry.of(_BOOTSTRAP if is_program else name, content, is_program)])


def mismatch(content: bytes, expected: Expected, fields: Mapping[str, object]) -> str | None:
    """Why the zip would not run. `fields` are those of the target that made it."""
    for name, wanted in (("runtime", expected.runtime), ("architecture", expected.architecture)):
        built_for = fields.get(name)
        if isinstance(built_for, str) and built_for != wanted:
            return f"is built for the {name} {built_for}, and the function's is {wanted}"
    if expected.handler is None:
        return None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if expected.runtime.startswith("provided"):
            return _unfit_bootstrap(archive, expected.architecture)
        return _missing_entry_point(archive.namelist(), expected.runtime, expected.handler)


def _unfit_bootstrap(archive: zipfile.ZipFile, architecture: str) -> str | None:
    if _BOOTSTRAP not in archive.namelist():
        return f"has no {_BOOTSTRAP}, which a custom runtime starts"
    with archive.open(_BOOTSTRAP) as file:
        header = file.read(20)
    if header.startswith(_OTHER_PROGRAMS):
        return "is not built for Linux"
    built_for = _ELF_MACHINES.get(header[18:20], "another processor")
    if header.startswith(_ELF) and built_for != architecture:
        return f"is built for {built_for}, and the function's architecture is {architecture}"
    return None


def _missing_entry_point(names: list[str], runtime: str, handler: str) -> str | None:
    if runtime.startswith("python"):
        # A package's `__init__` may supply the rest, as a PEX's does.
        stem = re.split(r"[./]", handler)[0]
    elif runtime.startswith(("nodejs", "ruby")):
        folder, name = posixpath.split(handler)
        stem = posixpath.normpath(posixpath.join(folder, name.partition(".")[0]))
    else:
        return None
    if any(name.startswith((f"{stem}.", f"{stem}/")) for name in names):
        return None
    top = sorted({name.partition("/")[0] for name in names})
    listed = ", ".join(top[:10]) + (" and more" if len(top) > 10 else "")
    return f"has no {stem}, where {runtime} looks for the handler {handler}. It has {listed}"
