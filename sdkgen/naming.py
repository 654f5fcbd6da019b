"""Writers that give each model an interface of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from notation_core.cloud.typescript import Member, TypeWriter, comment, members_of
from sdkgen.wording import text_of


@dataclass(frozen=True)
class NamingWriter(TypeWriter):
    declared: dict[str, list[str]] = field(default_factory=dict)
    """The lines of each type that has been named so far."""
    models: dict[str, type] = field(default_factory=dict)

    def model(self, model: Any) -> str:
        name: str = model.__name__
        if name not in self.models:
            self.models[name] = model
            self.interface(name, members_of(model), text_of(model))
        elif self.models[name] is not model:
            raise TypeError(f"two models of one TypeScript module are named {name}")
        return name

    def interface(self, name: str, members: Iterable[Member], help: str, base: str = "") -> None:
        body = indented(self.lines(members))
        heading = f"{name} extends {base}" if base else name
        self.declared[name] = [*comment(help), f"export interface {heading} {{", *body, "}"]

    def blocks(self) -> Iterator[str]:
        for lines in self.declared.values():
            yield from ("", *lines)


@dataclass(frozen=True)
class DataWriter(NamingWriter):
    """For data that code is given, as against settings that it gives."""

    def optional(self, kind: str) -> str:
        return kind

    def array(self, item: str) -> str:
        return f"{self.grouped(item)}[]"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}".rstrip() for line in lines]
