"""`define_infra`: a construct's settings, and how it expands to a group of resources."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from notation_core.assembly.settings import Settings
from notation_core.diagnostics import Site
from notation_core.graph.values import Value

if TYPE_CHECKING:
    from notation_core.assembly.expansion import App, ResourceGroup

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Construct(Generic[S]):
    """One call of a factory, with its settings validated."""

    id: str
    type: str
    settings: S
    site: Site | None = None
    phase: str = "infra"
    renamed_from: str | None = None


@dataclass(frozen=True, eq=False)
class Infra(Generic[S]):
    type: str
    settings: type[S]
    label: str
    expand: Callable[[Construct[S], ResourceGroup, App], Mapping[str, Value] | None] | None
    identity: Callable[[S], str] | None


def define_infra(
    type: str,
    *,
    settings: type[S],
    expand: Callable[[Construct[S], ResourceGroup, App], Mapping[str, Value] | None] | None = None,
    label: str = "",
    identity: Callable[[S], str] | None = None,
) -> Infra[S]:
    """Define a construct. docs/custom-resources.md describes each argument."""
    return Infra(type, settings, label or type.rpartition("/")[2], expand, identity)
