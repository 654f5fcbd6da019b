"""A file that is imported with `type: "text"` is a module of its own, beside any that it holds."""

from __future__ import annotations

import json

_SUFFIX = ".notation-text.mjs"


def text_module_of(file: str) -> str:
    return file + _SUFFIX


def is_text_module(path: str) -> bool:
    return path.endswith(_SUFFIX)


def file_of(path: str) -> str:
    """The file of the repository that a module is made from."""
    return path.removesuffix(_SUFFIX)


def text_as_code(content: bytes) -> bytes:
    """As JavaScript decodes it: a byte-order mark goes, and what is not UTF-8 becomes U+FFFD."""
    return f"export default {json.dumps(content.decode('utf-8-sig', 'replace'))};".encode()
