"""Python's annotations as TypeScript's types, for the SDK and for `@notation/custom`."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typing_extensions import NotRequired, get_type_hints, is_typeddict

from notation_core.cloud.model.infra import DeferredAnywhere
from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef, Spelt
from notation_core.cloud.model.values import Deferred

T = TypeVar("T")

_COMMENT_WIDTH = 90
# `core` is the module `@notation/aws/core`.
_SIMPLE: Mapping[Any, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    Deferred: "core.OutputValue<string>",
    Grant: "core.Grant",
    ConstructRef: "{ readonly id: core.OutputValue<string> }",
    HandlerRef: "core.RuntimeRef<never, unknown, unknown>",
}


class Member(NamedTuple):
    name: str
    annotation: Any
    is_required: bool
    field: FieldInfo | None

    @property
    def description(self) -> str:
        return (self.field and self.field.description) or ""


def members_of(model: type) -> list[Member]:
    """Of a pydantic model or a TypedDict."""
    if issubclass(model, BaseModel):
        return [
            Member(field.alias or name, field.rebuild_annotation(), field.is_required(), field)
            for name, field in model.model_fields.items()
        ]
    members = []
    for name, annotation in get_type_hints(model, include_extras=True).items():
        is_required = name in vars(model)["__required_keys__"]
        origin: object = get_origin(annotation)
        if origin is NotRequired:
            [annotation], is_required = get_args(annotation), False
        members.append(Member(name, annotation, is_required, mark_of(annotation, FieldInfo)))
    return members


def mark_of(annotation: Any, kind: type[T]) -> T | None:
    if get_origin(annotation) is not Annotated:
        return None
    return next((mark for mark in get_args(annotation)[1:] if isinstance(mark, kind)), None)


def is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType)


def property_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name)


def comment(text: str) -> list[str]:
    """The lines that an editor shows as help."""
    text = text.replace("*/", "* /")
    lines = text.splitlines()
    if len(lines) == 1:
        lines = textwrap.wrap(text, _COMMENT_WIDTH, break_on_hyphens=False)
    if len(lines) <= 1:
        return [f"/** {line} */" for line in lines]
    return ["/**", *(f" * {line}".rstrip() for line in lines), " */"]


@dataclass(frozen=True)
class TypeWriter:
    """Writes what a setting accepts, with each model in place. A subclass may name them."""

    takes_outputs: bool = False
    """Whether an output may stand for the value, or for any part of it."""
    open_models: tuple[type, ...] = ()

    def lines(self, members: Iterable[Member]) -> Iterator[str]:
        for member in members:
            name, kind = property_name(member.name), self.spell(member.annotation)
            yield from comment(self.help(member))
            yield f"{name}: {kind};" if member.is_required else f"{name}?: {self.optional(kind)};"

    def spell(self, annotation: Any) -> str:
        if get_origin(annotation) is Annotated:
            return self.marked(annotation)
        if is_union(annotation):
            return " | ".join(dict.fromkeys(filter(None, map(self.spell, get_args(annotation)))))
        if annotation in (None, NoneType):
            return self.none()
        own = self._structure(annotation)
        if not self.takes_outputs or own == "unknown":
            return own
        plain = replace(self, takes_outputs=False).spell(annotation)
        return f"{own} | core.OutputValue<{plain}>"

    def marked(self, annotation: Any) -> str:
        if spelt := mark_of(annotation, Spelt):
            return spelt.text
        if anywhere := mark_of(annotation, DeferredAnywhere):
            return replace(self, takes_outputs=True).spell(anywhere.value_type)
        return self.spell(get_args(annotation)[0])

    def help(self, member: Member) -> str:
        return " ".join(member.description.split())

    def none(self) -> str:
        return "null"

    def optional(self, kind: str) -> str:
        return f"{kind} | undefined"

    def array(self, item: str) -> str:
        return f"readonly {self.grouped(item)}[]"

    def record(self, item: str) -> str:
        return f"Record<string, {item}>"

    def model(self, model: Any) -> str:
        if model in self.open_models:
            return "unknown"
        inner = replace(self, open_models=(*self.open_models, model))
        return f"{{ {' '.join(inner.lines(members_of(model)))} }}"

    def grouped(self, kind: str) -> str:
        return f"({kind})" if " " in kind else kind

    def _structure(self, annotation: Any) -> str:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Literal:
            return " | ".join(json.dumps(getattr(item, "value", item)) for item in arguments)
        if origin in _SIMPLE:
            return _SIMPLE[origin]
        if not isinstance(origin, type):
            return "unknown"
        if issubclass(origin, Enum):
            return " | ".join(json.dumps(item.value) for item in origin)
        if issubclass(origin, BaseModel) or is_typeddict(origin):
            return self.model(origin)
        items = [self.spell(item) for item in arguments if item is not Ellipsis]
        if issubclass(origin, Mapping):
            return self.record(items[-1] if items else "unknown")
        if origin is tuple and items and Ellipsis not in arguments:
            return f"readonly [{', '.join(items)}]"
        if origin in (list, tuple, set, frozenset, Sequence):
            return self.array(items[0] if items else "unknown")
        return "unknown"
