"""A definition: one configured resource, as an immutable value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeGuard

from notation_core.cloud.model.contract import Scope, Scopes, bind_scopes
from notation_core.cloud.model.hooks import Hooks
from notation_core.cloud.model.values import EnvRef, Ref, Value, freeze, refs_in
from notation_core.shared.diagnostics import Site

if TYPE_CHECKING:
    from notation_core.cloud.model.types import ResourceType

PROTOCOL = "@infra-ts/protocol/v1"


@dataclass(frozen=True)
class Definition:
    """Holds no client, credential or state. Calling a resource type makes one."""

    __infra_protocol__: ClassVar[str] = PROTOCOL

    id: str
    resource: ResourceType
    config: Mapping[str, Value]
    dependencies: Mapping[str, str] = field(default_factory=dict)
    """From each of the type's dependency slots to the ID that fills it."""
    after: tuple[str, ...] = ()
    """Resources that must come first although no value flows from them."""
    renamed_from: tuple[str, ...] = ()
    group: str = ""
    site: Site | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.id.strip())
        for name in ("config", "dependencies", "after", "renamed_from"):
            object.__setattr__(self, name, freeze(getattr(self, name)))

    @property
    def hooks(self) -> Hooks:
        return self.resource.hooks

    @property
    def scopes(self) -> Scopes:
        return bind_scopes(self.resource.scopes, self.id)

    def env_ref(self, scope: Scope | str, path: str) -> Ref | EnvRef:
        """The value behind a field of this definition's environment contract."""
        name = scope if isinstance(scope, str) else scope.name
        for item in self.scopes.get(name, ()):
            if item.path == path:
                source = item.source
                return source if isinstance(source, EnvRef) else Ref(self.id, *source.split("."))
        raise ValueError(f"{self.id} has no field {path} in the scope {name}")


def is_definition(value: object) -> TypeGuard[Definition]:
    """Recognises a definition by its mark, so one from another copy of this package counts."""
    return getattr(value, "__infra_protocol__", None) == PROTOCOL


def id_of(target: Definition | str) -> str:
    return target if isinstance(target, str) else target.id


def ref(definition: Definition | str, *path: str) -> Ref:
    """A field of `definition`, or a member of that field."""
    return Ref(id_of(definition), *path)


def needs(definition: Definition) -> set[str]:
    """The IDs of everything that must exist before `definition`."""
    targets = {item.target for item in refs_in(definition.config)}
    return targets | set(definition.dependencies.values()) | set(definition.after)
