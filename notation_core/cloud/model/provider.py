"""A provider: the constructs and resource types of one platform, and the way to reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from notation_core.cloud.model.types import ResourceType

if TYPE_CHECKING:
    from notation_core.cloud.model.definitions import Definition
    from notation_core.cloud.model.infra import Infra
    from notation_core.cloud.state.model import Record


class Session(Protocol):
    """A provider's connection. Operations use it from several threads."""

    @property
    def identity(self) -> Mapping[str, str]:
        """Where it leads, such as an account and a region. State refuses any other."""


@dataclass(frozen=True)
class Provider:
    name: str
    infra: Sequence[Infra[Any]] = ()
    resources: Sequence[ResourceType] = ()
    connect: Callable[[Mapping[str, str]], Session] | None = None
    """Called once in a run, when first needed, with the target that the app's policy chose."""
    link: Callable[[Sequence[Definition]], Sequence[Definition]] | None = None
    """Sees all of an app's definitions, and adds what no one construct could."""
    prepare: Callable[[Mapping[str, Record], Iterable[str]], Iterable[Record]] | None = None
    """Given what exists and the IDs that the app has, the records to bring about before any other
    change. One with a new token is created, and supersedes any that has its ID.
    """
