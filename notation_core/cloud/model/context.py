"""What a resource type's functions are told about the deploy that calls them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.values import NotKnownYetError

_HASH_LENGTH = 8
# No service cuts a name shorter than this.
_PREFIX_LENGTH = 40
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")


@dataclass(frozen=True, kw_only=True)
class _Naming:
    id: str
    stack: str
    environment: Environment
    first_id: str
    """The ID that the resource was created under. Its cloud name keeps this through renames."""

    @property
    def name_prefix(self) -> str:
        """What each of this deployment's names starts with, unless it is in lower case."""
        return _UNSAFE.sub("-", f"{self.stack}-{self.environment.name}").rstrip("-")[
            :_PREFIX_LENGTH
        ]

    def cloud_name(
        self,
        limit: int,
        *,
        suffix: str = "",
        lowercase: bool = False,
        salt: str = "",
        id_suffix: str = "",
    ) -> str:
        """`<stack>-<environment>-<id><suffix>`, in at most `limit` characters.

        A name that had to be shortened or respelt ends in a hash, so that it stays distinct.
        `id_suffix` is cut from the ID, to name a resource after the main one of its group.
        """
        wanted = f"{self.stack}-{self.environment.name}-{self.first_id.removesuffix(id_suffix)}"
        if lowercase:
            name = re.sub(r"[^a-z0-9-]+", "-", wanted.lower()).lstrip("-")
        else:
            name = _UNSAFE.sub("-", wanted)
        room = limit - len(suffix)
        if name != wanted or len(name) > room or salt:
            digest = hashlib.sha256(f"{wanted}\0{salt}".encode(errors="replace")).hexdigest()
            name = f"{name[: room - _HASH_LENGTH - 1].rstrip('-')}-{digest[:_HASH_LENGTH]}"
        return name + suffix


@dataclass(frozen=True, kw_only=True)
class Derivation(_Naming):
    """The argument of `derive_params`. In a plan, any value here may be `UNKNOWN`."""

    config: Mapping[str, Any]
    deps: Mapping[str, Mapping[str, Any]]
    """From each dependency slot to the fields of the resource that fills it."""
    recorded: Mapping[str, Any] = field(default_factory=dict)
    """The fields that the resource has now. A name among them should stay as it is."""
    was_deleted: bool = False
    """Whether it was deleted outside Notation, and is about to be made again."""
    identities: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def identity(self, provider: str) -> Mapping[str, str]:
        """Where a provider deploys to. A first plan connects to nothing, and so cannot know."""
        if provider not in self.identities:
            raise NotKnownYetError
        return self.identities[provider]


@dataclass
class Progress:
    """How far a create or an update has come. State keeps it until that has finished."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """What was saved last, perhaps by a run that has died since."""
    write: Callable[[Mapping[str, Any]], object] | None = None

    def save(self, **values: object) -> None:
        if self.write is None:
            raise TypeError("only create and update can save progress")
        self.write(values)
        self.values = values


@dataclass(frozen=True, kw_only=True)
class Context(_Naming):
    """The last argument of every operation."""

    token: str
    """Random, saved before `create`, and fixed for the resource's life: proof that it is ours."""
    session: Callable[[str], Any]
    """Gives the connection of the provider with that name."""
    read_code: Callable[[Mapping[str, Any]], bytes]
    """Gives the bytes of a resolved `FunctionCode`."""
    recorded: Mapping[str, Any] = field(default_factory=dict)
    """The resource's fields as state last knew them. Empty while it is being created."""
    callback: Mapping[str, Any] = field(default_factory=dict)
    """The `callback_context` of this operation's last pending error."""
    progress: Progress = field(default_factory=Progress)
