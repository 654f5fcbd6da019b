"""A construct that another app owns. Its outputs are looked up in that app's state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.lookups import define_lookup
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.values import Ref, Value

if TYPE_CHECKING:
    from notation_core.cloud.model.expansion import ResourceGroup


class NotDeployedError(ResourceError):
    """The other app has no such output in this environment, or not yet."""


def _needs_state(*_: object) -> NoReturn:
    raise TypeError("only a deployment can read another app's state")


Import = define_lookup(
    "notation/Import",
    schema={
        "stack": param(str),
        "construct": param(str),
        "kind": param(str),
        "output": param(str),
        "is_fifo": param(bool, optional=True, hidden=True),
        # What this app's permissions were made for, if the resource has these params at all.
        "relies_on": param(dict[str, Any], hidden=True),
        "value": computed(Any, optional=True),
        # The first ID of each resource that the value comes from. Their app may not delete them.
        "sources": computed(list[str], hidden=True),
    },
    look_up=_needs_state,
)


@dataclass(frozen=True)
class Owner:
    """The app that a construct is imported from, and what that app says of it."""

    stack: str
    id: str
    type: str
    outputs: Sequence[str]
    """Those to look up."""
    settings: Mapping[str, Any]
    """As they were written, if they name no other construct."""
    wiring: Sequence[str]
    """The types of what that app has wired to it."""

    def add_import(
        self, output: str, group: ResourceGroup, relies_on: Mapping[str, Value]
    ) -> Definition:
        config = {
            "stack": self.stack,
            "construct": self.id,
            "kind": self.type,
            "output": output,
            "is_fifo": self.settings.get("fifo") or None,
            "relies_on": relies_on,
        }
        return group.add(Import, f"output-{output}", config)


def imported_output(construct: str, output: str) -> Ref:
    return ref(f"{construct}-output-{output}", "value")
