"""assembly.json: its shape, and the one function that writes it.

It has a line for each function and resource: that diffs well, and indenting is slow.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, TypedDict

# Format 1 has no `name` or `offers`, and its definitions have not been through providers' `link`.
FORMAT = 2
ASSEMBLY_FILE = "assembly.json"
# Where an app's Python module is packaged, beside it.
EXTENSION_FOLDER = "extension"
# Written beside it only for `pants run`, since a comment would change it.
SITES_FILE = "sites.json"

_encode = json.JSONEncoder(sort_keys=True).encode


class CodeJson(TypedDict):
    path: str
    sha256: str
    size: int
    unzipped_size: int


class FunctionSummary(TypedDict):
    timeout: int
    memory: int
    triggers: dict[str, list[str]]
    grants: list[str]


class _Function(FunctionSummary):
    handlers: list[str]
    reads: list[str]


class FunctionJson(_Function, total=False):
    """One whose code is in S3 has no `code`."""

    code: CodeJson


class _Resource(TypedDict):
    id: str
    type: str
    construct: str
    config: Any


class ResourceJson(_Resource, total=False):
    dependencies: dict[str, str]
    after: list[str]
    renamedFrom: list[str]


class OfferJson(TypedDict):
    """A construct's outputs, for the apps that import it."""

    id: str
    type: str
    outputs: dict[str, Any]


class VariantJson(TypedDict):
    """How the app differs where an environment's name and stage match these `keys`."""

    keys: list[str]
    constructs: dict[str, str]
    functions: dict[str, FunctionJson]
    offers: list[OfferJson]
    outputs: dict[str, Any]
    resources: list[ResourceJson]
    without: list[str]


class _Assembly(TypedDict):
    format: int
    stack: str
    app: str
    name: str
    extension: str | None
    constructs: dict[str, str]
    functions: dict[str, FunctionJson]
    outputs: dict[str, Any]
    resources: list[ResourceJson]


class AssemblyJson(_Assembly, total=False):
    """One that `is_bare` stands in for an app that does not build, and declares nothing."""

    environments: list[VariantJson]
    is_bare: bool
    offers: list[OfferJson]


def sections_of(assembly: AssemblyJson) -> dict[str, str]:
    """The text of all but the functions, so that an edit to a handler encodes only those again."""
    return {name: _section(value) for name, value in assembly.items() if name != "functions"}


def assembly_text(
    sections: Mapping[str, str],
    functions: Mapping[str, FunctionJson],
    zips: Mapping[str, CodeJson] | None = None,
) -> bytes:
    lines = {}
    for name, function in functions.items():
        code = zips and zips.get(name)
        lines[name] = _encode({**function, "code": code} if code else function)
    return (_object({**sections, "functions": _object(lines)}) + "\n").encode()


def _section(value: object) -> str:
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(_encode, value)) + "\n]"
    return _encode(value)


def _object(texts: Mapping[str, str]) -> str:
    return "{\n" + ",\n".join(f"{_encode(key)}: {texts[key]}" for key in sorted(texts)) + "\n}"
