"""The fields of a resource type."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypedDict

from pydantic import TypeAdapter, ValidationError
from typing_extensions import Unpack

from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.values import Value, freeze, thaw

Comparison = Callable[[Any, Any], bool]
Widening = Callable[[Any, Any], Any]


class Flags(TypedDict, total=False):
    optional: bool
    sensitive: bool
    """Redacted wherever it would be shown."""
    hidden: bool
    """Left out wherever it would be shown."""
    sensitive_if_drifted: bool
    """What someone else has put in it may be a secret."""
    volatile: bool
    """Expected to change by itself, so never compared."""
    primary_key: bool
    secondary_key: bool
    description: str


@dataclass(frozen=True)
class SchemaItem:
    role: Literal["param", "computed", "derived"]
    value_type: Any
    optional: bool = False
    sensitive: bool = False
    hidden: bool = False
    sensitive_if_drifted: bool = False
    volatile: bool = False
    primary_key: bool = False
    secondary_key: bool = False
    description: str = ""
    immutable: bool = False
    default: Value = None
    equal: Comparison = operator.eq
    replace_if: Comparison | None = None
    widen: Widening | None = None
    set_last: bool = False
    changes_on_update: bool = False

    @property
    def is_key(self) -> bool:
        return self.primary_key or self.secondary_key

    @property
    def is_input(self) -> bool:
        return self.role != "computed"

    @property
    def required(self) -> bool:
        return not self.optional and self.default is None

    @property
    def adapter(self) -> TypeAdapter[Any]:
        return _adapter(self.value_type)

    def validate(self, name: str, value: Value) -> Any:
        """`value` as plain JSON data. An error never quotes it, since it may be a secret."""
        try:
            checked = self.adapter.validate_python(thaw(value))
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(map(str, (name, *first["loc"])))
            raise ResourceError(f"{path} is not valid: {first['msg']}") from None
        return self.adapter.dump_python(checked, mode="json", by_alias=True)


@cache
def _adapter(value_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(value_type)


def param(
    value_type: Any,
    *,
    default: Value = None,
    immutable: bool = False,
    equal: Comparison = operator.eq,
    replace_if: Comparison | None = None,
    widen: Widening | None = None,
    set_last: bool = False,
    **flags: Unpack[Flags],
) -> SchemaItem:
    """An input. docs/custom-resources.md describes each option."""
    return SchemaItem(
        "param",
        value_type,
        default=freeze(default),
        immutable=immutable,
        equal=equal,
        replace_if=replace_if,
        widen=widen,
        set_last=set_last,
        **flags,
    )


def derived(
    value_type: Any,
    *,
    immutable: bool = False,
    equal: Comparison = operator.eq,
    replace_if: Comparison | None = None,
    **flags: Unpack[Flags],
) -> SchemaItem:
    """An input that the type's `derive_params` works out at deploy."""
    return SchemaItem(
        "derived", value_type, immutable=immutable, equal=equal, replace_if=replace_if, **flags
    )


def computed(
    value_type: Any, *, changes_on_update: bool = False, **flags: Unpack[Flags]
) -> SchemaItem:
    """An output, set by the provider. A plan expects an update to keep it, unless told not to."""
    return SchemaItem("computed", value_type, changes_on_update=changes_on_update, **flags)
