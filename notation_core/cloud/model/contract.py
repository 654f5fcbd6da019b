"""Environment contracts: the variables through which other programs see a deployment."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal, Protocol, TypeAlias, get_args

from notation_core.cloud.model.values import EnvRef
from notation_core.shared.errors import NotationError

Projection = Literal["string", "integer", "boolean", "json"]
Recovery = Literal["fail", "keep", "omit"]
Ownership = Literal["managed", "user"]
EnvSource: TypeAlias = Mapping[str, str] | Callable[[str], str | None]

ROOT_SCOPE = "root"
_OS_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PROJECTED_TYPES: Mapping[str, type] = {"string": str, "integer": int, "boolean": bool}


class EnvError(NotationError):
    """Lists every variable that is missing or malformed."""


@dataclass(frozen=True)
class EnvField:
    path: str
    """Where `parse_env` puts the value, such as "api.url"."""
    scope: str
    key: str
    """The variable's name. In a resource type's contract, `{id}` stands for each resource's ID."""
    source: str | EnvRef
    """An output key, or in a resource type's contract a field, or a variable from outside."""
    projection: Projection = "string"
    sensitive: bool = False
    recovery: Recovery = "fail"
    """If the source has no value: fail, keep what the file being written has, or omit it."""
    ownership: Ownership = "managed"
    """A value that the user owns is written to a file once, and never overwritten."""


class Scope:
    """A named set of fields. One with the path of an inherited field takes its place."""

    def __init__(self, name: str, inherits: Scope | None) -> None:
        self.name = name
        self._inherits = inherits
        self._own: list[EnvField] = []

    def field(
        self,
        path: str,
        *,
        key: str,
        source: str | EnvRef,
        projection: Projection = "string",
        sensitive: bool = False,
        recovery: Recovery = "fail",
        ownership: Ownership = "managed",
    ) -> None:
        if not all(path.split(".")):
            raise ValueError(f"{path!r} is not a path: write one such as api.url")
        if not _OS_KEY.fullmatch(key.replace("{id}", "ID")):
            raise ValueError(f"{key!r} cannot name a variable: use letters, digits and _")
        for given, kind in (
            (projection, Projection),
            (recovery, Recovery),
            (ownership, Ownership),
        ):
            if given not in get_args(kind):
                raise ValueError(f"{path}: {given!r} is not one of {', '.join(get_args(kind))}")
        sensitive = sensitive or (isinstance(source, EnvRef) and source.sensitive)
        self._own.append(
            EnvField(path, self.name, key, source, projection, sensitive, recovery, ownership)
        )

    @property
    def fields(self) -> tuple[EnvField, ...]:
        inherited = self._inherits.fields if self._inherits else ()
        overridden = {field.path for field in self._own}
        return (*(field for field in inherited if field.path not in overridden), *self._own)


Scopes: TypeAlias = Mapping[str, tuple[EnvField, ...]]


class EnvContract:
    """Collects scopes. Whatever it is given to keeps a frozen copy."""

    def __init__(self) -> None:
        self._scopes: dict[str, Scope] = {}

    def scope(self, name: str, *, inherits: Scope | None = None) -> Scope:
        if name in self._scopes:
            raise ValueError(f"the scope {name} is declared twice")
        self._scopes[name] = Scope(name, inherits)
        return self._scopes[name]

    @property
    def scopes(self) -> Scopes:
        return MappingProxyType({name: scope.fields for name, scope in self._scopes.items()})


class HasScopes(Protocol):
    """A contract, or a definition whose type has one."""

    @property
    def scopes(self) -> Scopes: ...


def variable_name(text: str) -> str:
    """`orderQueue.url` as `ORDER_QUEUE_URL`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text)
    name = re.sub(r"[^A-Za-z0-9]+", "_", words).upper()
    return f"_{name}" if name[:1].isdigit() else name


def bind_scopes(scopes: Scopes, id: str) -> Scopes:
    def bind(field: EnvField) -> EnvField:
        return replace(field, key=field.key.replace("{id}", variable_name(id)))

    return MappingProxyType({name: tuple(map(bind, fields)) for name, fields in scopes.items()})


def fields_in(scopes: Scopes, name: str) -> tuple[EnvField, ...]:
    """What a contract adds to the app's scope `name`: that scope of its own, or else its root."""
    return scopes.get(name, scopes.get(ROOT_SCOPE, ()))


def path_collisions(fields: Iterable[EnvField]) -> Iterator[tuple[EnvField, EnvField]]:
    earlier: list[EnvField] = []
    for field in fields:
        for other in earlier:
            shorter, longer = sorted((f"{field.path}.", f"{other.path}."), key=len)
            if longer.startswith(shorter):
                yield other, field
        earlier.append(field)


def parse_env(definition: HasScopes, scope: Scope | str, source: EnvSource) -> dict[str, Any]:
    """A scope's values by their paths, from a record of variables or a function that gives one."""
    look_up = source if callable(source) else source.get
    values: dict[str, Any] = {}
    problems = []
    for field in _fields(definition, scope):
        text = look_up(field.key)
        if text is None:
            if field.recovery != "omit":
                problems.append(f"{field.key} is missing")
            continue
        *parents, name = field.path.split(".")
        holder = values
        for parent in parents:
            holder = holder.setdefault(parent, {})
        try:
            holder[name] = from_text(field, text)
        except EnvError as error:
            problems.append(str(error))
    raise_together(problems)
    return values


def to_entries(
    definition: HasScopes, scope: Scope | str, values: Mapping[str, Any]
) -> dict[str, str]:
    """The inverse of `parse_env`: the variables that hold `values`."""
    entries = {}
    problems = []
    for field in _fields(definition, scope):
        value: Any = values
        try:
            for name in field.path.split("."):
                value = value[name]
        except (KeyError, TypeError):
            if field.recovery != "omit":
                problems.append(f"{field.path} is missing, so {field.key} has no value")
            continue
        try:
            entries[field.key] = to_text(field, value)
        except EnvError as error:
            problems.append(str(error))
    raise_together(problems)
    return entries


def to_text(field: EnvField, value: Any) -> str:
    _check_type(field, value)
    if field.projection == "string":
        return str(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def from_text(field: EnvField, text: str) -> Any:
    try:
        value = text if field.projection == "string" else json.loads(text)
    except ValueError:
        raise _mismatch(field) from None
    _check_type(field, value)
    return value


def raise_together(problems: list[str]) -> None:
    if problems:
        raise EnvError("\n  ".join(["the environment contract is not met:", *problems]))


def _check_type(field: EnvField, value: Any) -> None:
    if field.projection != "json" and type(value) is not _PROJECTED_TYPES[field.projection]:
        raise _mismatch(field)


def _mismatch(field: EnvField) -> EnvError:
    return EnvError(f"{field.key} does not fit its projection, which is {field.projection}")


def _fields(definition: HasScopes, scope: Scope | str) -> tuple[EnvField, ...]:
    name = scope if isinstance(scope, str) else scope.name
    scopes = definition.scopes
    if name not in scopes:
        raise EnvError(f"there is no scope {name}; the scopes: {', '.join(scopes) or 'none'}")
    return scopes[name]
