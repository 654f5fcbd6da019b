"""`define_lookup`: something that others own, which each plan reads and no deploy changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.schema import SchemaItem
from notation_core.cloud.model.types import (
    DEFAULT_MAX_ATTEMPTS,
    Fields,
    ResourceType,
    define_resource,
)

LookUp = Callable[[Fields, Context], Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class LookupType(ResourceType):
    look_up: LookUp
    """From its params to its computed fields."""


@dataclass(frozen=True)
class Sensitive:
    """Around a field that `look_up` returns, if only then is it known to be a secret."""

    value: Any


def define_lookup(
    type: str,
    *,
    schema: Mapping[str, SchemaItem],
    look_up: LookUp,
    max_attempts: int = DEFAULT_MAX_ATTEMPTS,
) -> LookupType:
    def refuse(*_: object) -> NoReturn:
        raise TypeError(f"{type} is only looked up")

    plain = define_resource(
        type, schema=schema, create=refuse, delete=refuse, max_attempts=max_attempts
    )
    return LookupType(**vars(plain), look_up=look_up)
