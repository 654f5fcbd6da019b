"""The module `@notation/custom`: a typed factory for each construct that an extension defines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

from notation_core.cloud.model.infra import DeferredAnywhere, Infra
from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef
from notation_core.cloud.model.values import Deferred
from notation_core.shared.errors import NotationError

_SIMPLE: Mapping[Any, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    None: "null",
    NoneType: "null",
    Deferred: "core.OutputValue<string>",
    Grant: "core.Grant",
    ConstructRef: "{ readonly id: core.OutputValue<string> }",
    HandlerRef: "core.RuntimeRef<never, unknown, unknown>",
}


def factories_module(constructs: Sequence[Infra[Any]]) -> str:
    # Exported under another name, since a factory's own may be a reserved word.
    lines = ['import { defineConstruct } from "@notation/aws/core";']
    for index, (name, infra) in enumerate(_named(constructs)):
        arguments = f"{json.dumps(infra.type)}, {json.dumps(list(infra.outputs))}"
        lines.append(f"const factory{index} = /* @__PURE__ */ defineConstruct({arguments});")
        lines.append(f"export {{ factory{index} as {name} }};")
    return "\n".join(lines) + "\n"


def declarations(constructs: Sequence[Infra[Any]]) -> str:
    lines = [
        'declare module "@notation/custom" {',
        '  import type * as core from "@notation/aws/core";',
    ]
    for index, (name, infra) in enumerate(_named(constructs)):
        lines += [
            "",
            f"  const factory{index}: core.Factory & (<const Id extends string>(",
            "    settings: core.CommonSettings & {",
            "      id: core.ConstructId<Id>;",
            *(f"      {line}" for line in _model_members(infra.settings, False, ())),
            "    },",
            "  ) => {",
            *(
                f"    readonly {json.dumps(output)}: core.OutputValue<{_type(kind, False, ())}>;"
                for output, kind in infra.outputs.items()
            ),
            "  });",
            f"  export {{ factory{index} as {name} }};",
        ]
    return "\n".join([*lines, "}\n"])


def _named(constructs: Iterable[Infra[Any]]) -> list[tuple[str, Infra[Any]]]:
    named: dict[str, Infra[Any]] = {}
    for infra in constructs:
        words = "".join(w[:1].upper() + w[1:] for w in re.findall(r"[A-Za-z0-9]+", infra.label))
        name = words[:1].lower() + words[1:]
        if not name[:1].isalpha():
            raise NotationError(f"the label of {infra.type} names its factory: start with a letter")
        if named.setdefault(name, infra) is not infra:
            raise NotationError(
                f"the factories of {named[name].type} and {infra.type} would both be {name}: "
                "give define_infra another label for one"
            )
    return sorted(named.items())


def _model_members(model: type[BaseModel], deferred: bool, open: tuple[Any, ...]) -> list[str]:
    lines = []
    for name, field in model.model_fields.items():
        marks = [mark for mark in field.metadata if isinstance(mark, DeferredAnywhere)]
        annotation = marks[0].value_type if marks else field.annotation
        if field.description:
            lines.append(f"/** {' '.join(field.description.split()).replace('*/', '* /')} */")
        kind = _type(annotation, deferred or bool(marks), (*open, model))
        lines.append(_member(field.alias or name, kind, field.is_required()))
    return lines


def _member(name: str, kind: str, required: bool) -> str:
    return (
        f"{json.dumps(name)}: {kind};" if required else f"{json.dumps(name)}?: {kind} | undefined;"
    )


def _type(annotation: Any, deferred: bool, open: tuple[Any, ...]) -> str:
    """With `deferred`, an output may stand for the value or for any part of it."""
    if get_origin(annotation) is Annotated:
        return _type(get_args(annotation)[0], deferred, open)
    if get_origin(annotation) in (Union, UnionType):
        return " | ".join(dict.fromkeys(_type(a, deferred, open) for a in get_args(annotation)))
    own = _structure(annotation, deferred, open)
    if not deferred or own in ("unknown", "null"):
        return own
    return f"{own} | core.OutputValue<{_structure(annotation, False, open)}>"


def _structure(annotation: Any, deferred: bool, open: tuple[Any, ...]) -> str:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Literal:
        return " | ".join(json.dumps(getattr(item, "value", item)) for item in arguments)
    if origin in _SIMPLE:
        return _SIMPLE[origin]
    if not isinstance(origin, type) or origin in open:
        return "unknown"
    if issubclass(origin, Enum):
        return " | ".join(json.dumps(item.value) for item in origin)
    if issubclass(origin, BaseModel):
        return f"{{ {' '.join(_model_members(origin, deferred, open))} }}"
    if is_typeddict(origin):
        required = vars(origin)["__required_keys__"]
        members = (
            _member(name, _type(kind, deferred, (*open, origin)), name in required)
            for name, kind in get_type_hints(origin).items()
        )
        return f"{{ {' '.join(members)} }}"
    items = [_type(item, deferred, open) for item in arguments if item is not Ellipsis]
    if issubclass(origin, Mapping):
        return f"Record<string, {items[-1] if items else 'unknown'}>"
    if origin is tuple and items and Ellipsis not in arguments:
        return f"readonly [{', '.join(items)}]"
    if origin in (list, tuple, set, frozenset, Sequence):
        return f"readonly ({items[0] if items else 'unknown'})[]"
    return "unknown"
