"""Finds a type's schema among those that AWS publishes, which the cfn-lint package holds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import Path as ZipPath

Schema = dict[str, Any]

# It has nearly every type. Another region's schema is taken only for one that it lacks.
_FIRST_REGION = "us-east-1.json"
_NOT_A_REGION = "sam.json"
_NEEDED_HANDLERS = ("create", "read", "delete")


class UnusableTypeError(Exception):
    def __init__(self, message: str, help: str) -> None:
        super().__init__(message)
        self.help = help


class PublishedSchemas:
    def __init__(self, package: Path | ZipPath) -> None:
        """`package` is the folder `cfnlint`, installed or in its wheel."""
        self._folder = package / "data" / "schemas"

    def schema_of(self, type: str) -> Schema:
        """Raises `UnusableTypeError` unless Cloud Control can manage it."""
        file = self._files.get(type)
        if file is None:
            close = get_close_matches(type, self._files, 1, cutoff=0.8)
            advice = f"did you mean {close[0]}?" if close else "use CloudFormation's name for it"
            raise UnusableTypeError(f"AWS has no resource type {type}", advice)
        schema: Schema = json.loads((self._folder / "resources" / f"{file}.json").read_bytes())
        if lacking := [each for each in _NEEDED_HANDLERS if each not in schema.get("handlers", {})]:
            raise UnusableTypeError(
                f"Cloud Control cannot manage {type}: it has no way to {' or '.join(lacking)} one",
                "make it in another way, or define it as a custom resource in Python",
            )
        return schema

    @property
    def types(self) -> list[str]:
        return sorted(self._files)

    @cached_property
    def _files(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for region in self._regions():
            found = {**json.loads((self._folder / "providers" / region).read_bytes()), **found}
        return found

    def _regions(self) -> Iterator[str]:
        yield _FIRST_REGION
        names = sorted(each.name for each in (self._folder / "providers").iterdir())
        yield from (name for name in names if name.endswith(".json") and name != _NOT_A_REGION)
