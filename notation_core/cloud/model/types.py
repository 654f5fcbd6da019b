"""`define_resource`: a schema and the operations that keep one kind of resource in step with it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, get_args

from notation_core.cloud.model.consequences import Consequence
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.contract import EnvContract, Scopes
from notation_core.cloud.model.definitions import Definition, id_of
from notation_core.cloud.model.hooks import NO_HOOKS, Hooks
from notation_core.cloud.model.schema import SchemaItem
from notation_core.cloud.model.values import Value
from notation_core.shared.diagnostics import Site

Fields: TypeAlias = dict[str, Any]
Returned: TypeAlias = Mapping[str, Any] | None
Assess: TypeAlias = Callable[[Fields | None, Fields | None], Iterable[Consequence]]
Seconds: TypeAlias = Callable[[Fields, Context], float]
Replacement: TypeAlias = Literal["create_first", "delete_first", "delete_alone"]

ChooseReplacement: TypeAlias = Callable[[Fields, Fields], Replacement]

DEFAULT_MAX_ATTEMPTS = 30
_TYPE_NAME = re.compile(r"[\w.-]+(/[\w.-]+)+")


@dataclass(frozen=True)
class Found:
    """What `discover` says of an existing resource."""

    fields: Mapping[str, Any]
    """Its key, if the params do not give that, and any input that `read` cannot tell."""
    is_ours: bool
    """Whether this stack made it, in this environment."""
    token: str | None = None


@dataclass(frozen=True, eq=False)
class ResourceType:
    type: str
    schema: Mapping[str, SchemaItem]
    create: Callable[[Fields, Context], Returned]
    delete: Callable[[Fields, Fields, Context], object]
    read: Callable[[Fields, Context], Mapping[str, Any]] | None
    update: Callable[[Fields, Fields, Fields, Fields, Context], Returned] | None
    find: Callable[[Fields, Context], Returned] | None
    derive_params: Callable[[Derivation], Mapping[str, Any]] | None
    check: Callable[[Fields], object] | None
    dependencies: Mapping[str, ResourceType]
    holds_data: bool
    is_retained: Callable[[Fields], bool] | None
    assess: Assess | None
    replacement: Replacement | ChooseReplacement | None
    lag: Seconds | None
    drain: Seconds | None
    tidy: Callable[[Fields, Context], object] | None
    discover: Callable[[Fields, Context], Found | None] | None
    claim: Callable[[Fields, Context], object] | None
    survey: Callable[[Context], Iterable[str]] | None
    max_attempts: int
    serialize_on: Callable[[Fields], str] | None
    hooks: Hooks
    scopes: Scopes

    def __call__(
        self,
        id: str,
        config: Mapping[str, Value] | None = None,
        *,
        dependencies: Mapping[str, Definition | str] | None = None,
        after: Iterable[Definition | str] = (),
        renamed_from: Iterable[str] = (),
        group: str = "",
        site: Site | None = None,
    ) -> Definition:
        """Configure one resource of this type. A value of None leaves its param unset."""
        return Definition(
            id,
            self,
            {name: value for name, value in (config or {}).items() if value is not None},
            {slot: id_of(target) for slot, target in (dependencies or {}).items()},
            tuple(sorted(set(map(id_of, after)))),
            (renamed_from,) if isinstance(renamed_from, str) else tuple(renamed_from),
            group or id.strip(),
            site,
        )

    def names(self, *roles: str) -> list[str]:
        return [name for name, item in self.schema.items() if item.role in roles]

    def key_of(self, values: Mapping[str, Any]) -> Fields:
        return {name: values.get(name) for name, item in self.schema.items() if item.is_key}

    @property
    def is_named_by_params(self) -> bool:
        """Whether the resource can be looked up before `create` has returned."""
        keys = [item for item in self.schema.values() if item.is_key]
        return bool(keys) and all(item.is_input for item in keys)

    @property
    def can_be_looked_up(self) -> bool:
        return self.read is not None and self.is_named_by_params

    def retains(self, values: Mapping[str, Any]) -> bool:
        return self.is_retained is not None and self.is_retained(dict(values))

    def forces_replacement(self, name: str) -> bool:
        return self.update is None or self.schema[name].immutable or self.schema[name].is_key


def define_resource(
    type: str,
    *,
    schema: Mapping[str, SchemaItem],
    create: Callable[[Fields, Context], Returned],
    delete: Callable[[Fields, Fields, Context], object],
    read: Callable[[Fields, Context], Mapping[str, Any]] | None = None,
    update: Callable[[Fields, Fields, Fields, Fields, Context], Returned] | None = None,
    find: Callable[[Fields, Context], Returned] | None = None,
    derive_params: Callable[[Derivation], Mapping[str, Any]] | None = None,
    check: Callable[[Fields], object] | None = None,
    dependencies: Mapping[str, ResourceType] | None = None,
    holds_data: bool = False,
    is_retained: Callable[[Fields], bool] | None = None,
    assess: Assess | None = None,
    replacement: Replacement | ChooseReplacement | None = None,
    lag: Seconds | None = None,
    drain: Seconds | None = None,
    tidy: Callable[[Fields, Context], object] | None = None,
    discover: Callable[[Fields, Context], Found | None] | None = None,
    claim: Callable[[Fields, Context], object] | None = None,
    survey: Callable[[Context], Iterable[str]] | None = None,
    max_attempts: int = DEFAULT_MAX_ATTEMPTS,
    serialize_on: Callable[[Fields], str] | None = None,
    hooks: Hooks = NO_HOOKS,
    env: EnvContract | None = None,
) -> ResourceType:
    """Define a kind of resource. docs/custom-resources.md describes each argument."""
    if not _TYPE_NAME.fullmatch(type):
        raise ValueError(f"the resource type {type!r} must look like platform/service/Name")
    for name, item in schema.items():
        if not isinstance(item, SchemaItem):
            raise TypeError(f"{type}: make the field {name} with param(), computed() or derived()")
        if item.role == "derived" and derive_params is None:
            raise ValueError(f"{type}: the field {name} is derived, but there is no derive_params")
    if not callable(replacement) and replacement not in (None, *get_args(Replacement)):
        raise ValueError(f"{type}: replacement is one of {', '.join(get_args(Replacement))}")
    if max_attempts < 1:
        raise ValueError(f"{type}: max_attempts must be at least 1")
    return ResourceType(
        type,
        MappingProxyType(dict(schema)),
        create,
        delete,
        read,
        update,
        find,
        derive_params,
        check,
        MappingProxyType(dict(dependencies or {})),
        holds_data,
        is_retained,
        assess,
        replacement,
        lag,
        drain,
        tidy,
        discover,
        claim,
        survey,
        max_attempts,
        serialize_on,
        hooks,
        (env or EnvContract()).scopes,
    )
