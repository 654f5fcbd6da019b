"""What code can need by name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

from notation_core.builder.compiler.link.source import Jsx
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.scopes import Binding


@dataclass(frozen=True)
class ModuleKey:
    path: str


@dataclass(frozen=True)
class ExportKey:
    path: str
    name: str


# A Request is an `export *`, an `import()` or a `require()`. Jsx is what an element compiles to.
Key = Union[ModuleKey, ExportKey, Binding, Request, Jsx]
