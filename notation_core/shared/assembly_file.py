"""assembly.json has a line for each function and resource: it diffs well, and indenting is slow.

The assembler writes all but the functions, so that an edit to a handler writes only those again.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

# Where an app's Python module is packaged, beside assembly.json.
EXTENSION_FOLDER = "extension"

_encode = json.JSONEncoder(sort_keys=True).encode


def section_text(value: object) -> str:
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(_encode, value)) + "\n]"
    return _encode(value)


def assembly_text(sections: Mapping[str, str], functions: Mapping[str, Any]) -> bytes:
    lines = {name: _encode(function) for name, function in functions.items()}
    return (_object({**sections, "functions": _object(lines)}) + "\n").encode()


def _object(texts: Mapping[str, str]) -> str:
    return "{\n" + ",\n".join(f"{_encode(key)}: {texts[key]}" for key in sorted(texts)) + "\n}"
