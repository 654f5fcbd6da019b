"""Variables as text: dotenv files, and lines for a shell."""

from __future__ import annotations

import io
import os
import re
import shlex
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from notation_core.shared.errors import NotationError

_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]*", re.ASCII)
# Readers agree on what is between single quotes, except for these.
_NEEDS_ESCAPES = re.compile(r"'|\r|\\\\|\\\Z")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def dotenv_line(key: str, value: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return f"{key}={value}\n"
    if _NEEDS_ESCAPES.search(value):
        return f'{key}="{value.translate(_ESCAPES)}"\n'
    return f"{key}='{value}'\n"


def shell_line(key: str, value: str) -> str:
    return f"export {key}={shlex.quote(value)}\n"


def read_dotenv(path: Path) -> dict[str, str]:
    """Values are taken as written: `$NAME` in one is not expanded."""
    return {item.key: item.value for item in _parse(path) if item.key and item.value is not None}


def update_dotenv(path: Path, entries: Mapping[str, str], remove: Collection[str] = ()) -> None:
    """Set `entries` and take out `remove`, leaving the file's other lines as they are."""
    text = ""
    unwritten = dict(entries)
    existing = _parse(path) if path.is_file() else []
    for item in existing:
        original = item.original.string
        if item.key in entries or item.key in remove:
            text += original[: len(original) - len(original.lstrip())]
            if item.key in unwritten:
                text += "export " if original.split()[0] == "export" else ""
                text += dotenv_line(item.key, unwritten.pop(item.key))
        else:
            text += original
    if text and not text.endswith("\n"):
        text += "\n"
    write_private(path, text + "".join(dotenv_line(*entry) for entry in unwritten.items()))


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, with one that only its owner can read."""
    path = path.resolve()
    try:
        if path.exists() and not path.is_file():
            raise NotationError(f"cannot write {path}: it is not a regular file")
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        with open(descriptor, "wb") as file:
            file.write(text.encode())
        os.replace(temporary, path)
    except OSError as error:
        raise NotationError(f"cannot write {path}: {error.strerror}") from None


def _parse(path: Path) -> list[Binding]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise NotationError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NotationError(f"cannot read {path}: it is not UTF-8") from None
    items = list(parse_stream(io.StringIO(text)))
    for item in items:
        if item.error:
            # The line is not quoted, since it may hold a secret.
            original = item.original.string
            line = item.original.line + original[: -len(original.lstrip())].count("\n")
            raise NotationError(f"{path}:{line}: this line is not NAME=value")
    return items
