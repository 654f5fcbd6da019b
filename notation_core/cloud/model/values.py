"""What a definition's configuration holds: frozen data, and values that come later."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NoReturn, TypeAlias

Value: TypeAlias = Any
"""JSON data that may hold a `Deferred` at any depth."""


class Deferred:
    """A value that is not known when an app is built."""


OR_NULL = "?"
"""Ends the path of a `Ref` to a member that may be missing."""


@dataclass(frozen=True, init=False)
class Ref(Deferred):
    """A field of another resource. It makes that resource a dependency."""

    target: str
    path: tuple[str, ...]

    def __init__(self, target: str, *path: str) -> None:
        object.__setattr__(self, "target", target)
        object.__setattr__(self, "path", path)

    @property
    def steps(self) -> tuple[str, ...]:
        return self.path[:-1] if self.path[-1:] == (OR_NULL,) else self.path

    def __str__(self) -> str:
        return ".".join((self.target, *self.steps))


@dataclass(frozen=True)
class Output(Deferred):
    """An output of a construct. Assembly replaces it with what the construct expands to."""

    construct: str
    name: str


@dataclass(frozen=True, init=False)
class Concat(Deferred):
    """A string joined from text and deferred values."""

    parts: tuple[Value, ...]

    def __init__(self, *parts: Value) -> None:
        object.__setattr__(self, "parts", parts)


@dataclass(frozen=True)
class EnvRef(Deferred):
    """A variable from outside the app. Only a deploy resolves it."""

    name: str
    # Some resources' IDs hold a digest of a repr.
    sensitive: bool = field(default=True, repr=False)


@dataclass(frozen=True)
class DeploymentValue(Deferred):
    """The `environment`, the `stage`, or a part of a provider's identity, as in `aws.region`."""

    name: str


@dataclass(frozen=True)
class FunctionCode(Deferred):
    """A function's zip. It resolves to the zip's `path`, `sha256` and `size`."""

    function: str


class NotKnownYetError(Exception):
    """Code looked into a value that exists only after a deploy."""


class Unknown:
    """Stands for a value in a plan. It can be passed on, but not looked into."""

    def __repr__(self) -> str:
        return "UNKNOWN"

    def __deepcopy__(self, _: object) -> Unknown:
        return self

    def _refuse(self, *_: object) -> NoReturn:
        raise NotKnownYetError

    __str__ = __format__ = __bool__ = __iter__ = __len__ = __getitem__ = _refuse
    __add__ = __radd__ = __mul__ = __int__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotKnownYetError


UNKNOWN = Unknown()


def freeze(value: Value) -> Value:
    """A deep, read-only copy. Deferred values keep their identity."""
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("the keys of a record in a configuration must be strings")
        return MappingProxyType({key: freeze(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return tuple(freeze(item) for item in value)
    if isinstance(value, float) and not math.isfinite(value):
        raise TypeError(f"a configuration cannot hold the number {value}")
    if value is None or isinstance(value, str | int | float | Deferred):
        return value
    raise TypeError(
        f"an assembly cannot hold a {type(value).__name__}: "
        "a configuration takes primitives, lists, records and refs"
    )


def map_leaves(value: Value, change: Callable[[Any], Value]) -> Value:
    """A copy as plain lists and dictionaries, with `change` applied to everything else."""
    if isinstance(value, Mapping):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def thaw(value: Value) -> Value:
    return map_leaves(value, lambda leaf: leaf)


def leaves(value: Value) -> Iterator[Any]:
    """Everything in `value` that is not a container, the parts of a `Concat` included."""
    if isinstance(value, Mapping):
        value = tuple(value.values())
    elif isinstance(value, Concat):
        value = value.parts
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def refs_in(value: Value) -> Iterator[Ref]:
    return (leaf for leaf in leaves(value) if isinstance(leaf, Ref))


def is_known(value: Value) -> bool:
    """Whether nothing in `value` waits for a deploy."""
    if isinstance(value, Mapping):
        return all(map(is_known, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_known, value))
    return not isinstance(value, Deferred | Unknown)
