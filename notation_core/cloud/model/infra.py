"""`define_infra`: a construct's settings, and how it expands to a group of resources."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar, overload

from pydantic import Field, PlainValidator, create_model
from pydantic.alias_generators import to_camel

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.imports import Owner, imported_output
from notation_core.cloud.model.schema import SchemaItem
from notation_core.cloud.model.settings import Settings
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import Deferred, Value, is_known, leaves
from notation_core.shared.diagnostics import Site

if TYPE_CHECKING:
    from notation_core.cloud.model.expansion import App, ResourceGroup

S = TypeVar("S", bound=Settings)

COMMON_SETTINGS = ("id", "renamedFrom")


@dataclass(frozen=True)
class Construct(Generic[S]):
    """One call of a factory, with its settings validated."""

    id: str
    type: str
    settings: S
    site: Site | None = None
    phase: str = "infra"
    renamed_from: str | None = None
    owner: Owner | None = None
    """If it is another app's."""


Expand: TypeAlias = Callable[[Construct[S], "ResourceGroup", "App"], Mapping[str, Value] | None]


@dataclass(frozen=True, eq=False)
class Infra(Generic[S]):
    settings: type[S]
    type: str
    label: str
    """What messages call the construct, and the name of its TypeScript factory."""
    expand: Expand[S] | None
    identity: Callable[[S], str] | None
    outputs: Mapping[str, Any]
    """The type of each output, for the TypeScript factory."""
    resource: ResourceType | None = None
    on_request: frozenset[str] = frozenset()
    """Outputs that are had only if the app names them. Exporting the construct does not."""
    owns_nothing: bool = False
    """It only names what others own, so an app that imports it looks that up for itself."""
    relied_on: tuple[str, ...] = ()
    """Settings that must equal the params of these names in an imported construct's resource."""


@dataclass(frozen=True)
class DeferredAnywhere:
    """Marks a setting of this type that takes an output in place of any of its parts."""

    value_type: Any


@overload
def define_infra(type: str, *, resource: ResourceType, label: str = "") -> Infra[Settings]: ...


@overload
def define_infra(
    type: str,
    *,
    settings: type[S],
    expand: Expand[S] | None = None,
    outputs: Mapping[str, Any] | None = None,
    label: str = "",
    identity: Callable[[S], str] | None = None,
) -> Infra[S]: ...


def define_infra(
    type: str,
    *,
    resource: ResourceType | None = None,
    settings: type[Any] | None = None,
    expand: Expand[Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    label: str = "",
    identity: Callable[[Any], str] | None = None,
) -> Infra[Any]:
    """Define a construct: one `resource`, or `settings` and the function that expands them."""
    label = label or type.rpartition("/")[2]
    if resource is not None and settings is None and expand is None:
        return _single_resource(type, label, resource)
    if resource is not None or settings is None or not issubclass(settings, Settings):
        raise TypeError(f"{type}: give either a resource, or a Settings class and expand")
    return Infra(settings, type, label, expand, identity, MappingProxyType(dict(outputs or {})))


def imported_infra(type: str) -> Infra[Settings]:
    """For a construct of another app, which may be of a type that this app does not know."""

    def expand(construct: Construct[Any], *_: object) -> dict[str, Value]:
        names = construct.owner.outputs if construct.owner else ()
        return {name: imported_output(construct.id, name) for name in names}

    return Infra(Settings, type, "imported construct", expand, None, {})


def _single_resource(type: str, label: str, resource: ResourceType) -> Infra[Settings]:
    """The resource's params are the settings, and its fields the outputs."""
    if resource.dependencies:
        raise TypeError(f"{type}: a resource with dependency slots needs settings and expand")
    params = resource.names("param")
    for name in params:
        if to_camel(name) in COMMON_SETTINGS:
            raise TypeError(f"{type}: every construct has the setting {name}; rename the param")
    # Numbered, because a param may have the name of a method of pydantic's, such as `copy`.
    fields: dict[str, Any] = {
        f"param_{index}": _setting(name, resource.schema[name]) for index, name in enumerate(params)
    }
    settings = create_model(label, __base__=Settings, **fields)
    shown = {to_camel(name): name for name, item in resource.schema.items() if not item.hidden}

    def expand(construct: Construct[Any], group: ResourceGroup, _: App) -> dict[str, Value]:
        config = {name: getattr(construct.settings, key) for key, name in zip(fields, params)}
        made = group.add(resource, "", config)
        return {"id": construct.id, **{output: ref(made, name) for output, name in shown.items()}}

    outputs = {"id": str, **{key: _output_type(resource.schema[n]) for key, n in shown.items()}}
    return Infra(settings, type, label, expand, None, MappingProxyType(outputs), resource)


def _output_type(item: SchemaItem) -> Any:
    return item.value_type | None if item.optional and item.default is None else item.value_type


def _setting(name: str, item: SchemaItem) -> tuple[Any, Any]:
    def check(value: Value) -> Value:
        if not all(isinstance(leaf, str | int | float | Deferred | None) for leaf in leaves(value)):
            raise ValueError("it takes data and outputs, such as queue.arn")
        # What holds an output is checked at deploy instead.
        if is_known(value):
            item.adapter.validate_json(json.dumps(value), strict=True)
        return value

    default: Any = ... if item.required else None
    return (
        Annotated[Any, PlainValidator(check), DeferredAnywhere(item.value_type)],
        Field(default, alias=to_camel(name), description=item.description),
    )
