"""The types that a construct's settings are declared with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetPydanticSchema
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from notation_core.cloud.model.values import Deferred

# Ends the type of a construct that stands for what others own.
EXISTING = ":existing"
# Ends that of another app's construct, if it offers only outputs and grants.
IMPORTED = ":imported"


class Settings(BaseModel):
    """The base of every settings model. Fields are snake_case here and camelCase in TypeScript."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        arbitrary_types_allowed=True,
        defer_build=True,
        extra="forbid",
        frozen=True,
        strict=True,
    )
    same_in_every_environment: ClassVar[tuple[str, ...]] = ()
    """The settings that the build itself reads, so that `byEnvironment` cannot give them."""


def _one_of(kinds: tuple[type, ...], wanted: str) -> CoreSchema:
    def check(value: object) -> object:
        if isinstance(value, kinds):
            return value
        raise PydanticCustomError("kind", "Input should be {wanted}", {"wanted": wanted})

    return core_schema.no_info_plain_validator_function(check)


Input: TypeAlias = Annotated[
    str | Deferred, GetPydanticSchema(lambda *_: _one_of((str, Deferred), "a string or an output"))
]
"""A string that may be given now or come from another resource."""


@dataclass(frozen=True)
class ConstructRef:
    """A construct that was passed as a setting."""

    id: str
    type: str

    @property
    def kind(self) -> str:
        """Its type, whoever owns it."""
        return self.type.removesuffix(EXISTING).removesuffix(IMPORTED)

    @property
    def is_existing(self) -> bool:
        return self.type.endswith(EXISTING)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return _one_of((cls,), "a construct")


@dataclass(frozen=True)
class Grant:
    """What `construct.grant(actions)` returned."""

    construct: ConstructRef
    actions: tuple[str, ...]
    options: Any = None
    """Its second argument, as it was given."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        def check_actions(grant: Grant) -> Grant:
            if not all(isinstance(action, str) for action in grant.actions):
                raise ValueError("the actions of a grant must be strings")
            return grant

        return core_schema.no_info_after_validator_function(
            check_actions, _one_of((cls,), "a grant")
        )


@dataclass(frozen=True)
class HandlerRef:
    """A handler that infra wired to a source of events."""

    function: str
    name: str
    kind: str | None

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return _one_of((cls,), "a handler")


@dataclass(frozen=True)
class OfType:
    """Narrows a `ConstructRef`: `Annotated[ConstructRef, OfType("aws/queue")]`."""

    type: str
    or_type: str = ""

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        def check(given: ConstructRef) -> ConstructRef:
            if given.kind in (self.type, self.or_type):
                if given.type.endswith(IMPORTED):
                    raise ValueError(f"{given.id} is another app's, which alone can add to it")
                return given
            message = "Input should be a construct of type {type}"
            wanted = f"{self.type} or {self.or_type}" if self.or_type else self.type
            raise PydanticCustomError("kind", message, {"type": wanted})

        return core_schema.no_info_after_validator_function(check, handler(source))


@dataclass(frozen=True)
class Spelt:
    """Gives an annotation's type in TypeScript, where that is not the one that Python implies."""

    text: str


@dataclass(frozen=True)
class Named:
    """Has the SDK export an annotation's type under this name."""

    name: str
