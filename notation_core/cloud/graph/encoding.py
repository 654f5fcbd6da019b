"""Values as JSON. A record with one `$` key stands for a deferred value."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from notation_core.cloud.model.values import (
    Concat,
    DeploymentValue,
    EnvRef,
    FunctionCode,
    Ref,
    Value,
)

Decoders = Mapping[str, Callable[[Any], Value]]


def encode(value: Value) -> Any:
    if isinstance(value, Mapping):
        record = {key: encode(value[key]) for key in sorted(value)}
        return {"$object": record} if any(key.startswith("$") for key in record) else record
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, Ref):
        return {"$ref": [value.target, *value.path]}
    if isinstance(value, Concat):
        return {"$concat": encode(value.parts)}
    if isinstance(value, EnvRef):
        return {"$env" if value.sensitive else "$plainEnv": value.name}
    if isinstance(value, DeploymentValue):
        return {"$deployment": value.name}
    if isinstance(value, FunctionCode):
        return {"$code": value.function}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"an assembly cannot hold a {type(value).__name__}")


_STORED: Decoders = {"$ref": lambda path: Ref(*path), "$code": FunctionCode}


def decode(data: Any, decoders: Decoders = _STORED) -> Value:
    """The inverse of `encode`. An evaluation has `$` keys of its own, so it passes `decoders`."""
    if isinstance(data, list):
        return [decode(item, decoders) for item in data]
    if not isinstance(data, dict):
        return data
    tag = next(iter(data), "")
    if not tag.startswith("$"):
        return {key: decode(item, decoders) for key, item in data.items()}
    if tag == "$object":
        return {key: decode(item, decoders) for key, item in data[tag].items()}
    if tag == "$concat":
        return Concat(*decode(data[tag], decoders))
    if tag in ("$env", "$plainEnv"):
        return EnvRef(data[tag], sensitive=tag == "$env")
    if tag == "$deployment":
        return DeploymentValue(data[tag])
    return decoders[tag](data[tag])
