"""How a source that invokes asynchronously reaches a function: through an alias of its own.

Lambda queues such events by alias, so no change to another trigger may replace it. When the source
goes, its alias stays on the old code to the end. Retry limits belong to an alias too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import Field

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import ConstructRef, Grant, OfType
from notation_core.cloud.model.values import Output, Ref, Value
from notation_core.cloud.providers.aws.declaring import setting
from notation_core.cloud.providers.aws.resources.alias import Alias
from notation_core.cloud.providers.aws.resources.invoking import InvokeConfig
from notation_core.cloud.providers.aws.resources.permission import Permission
from notation_core.shared.diagnostics import Site

Retries = Annotated[int, Field(ge=0, le=2)]
EventAge = Annotated[int, Field(ge=60, le=21_600)]
Destination = Annotated[ConstructRef, OfType("aws/queue", "aws/topic")]

_INHERITED = "the function's"
RETRIES = setting("How often a failed event is tried again.", None, unset=_INHERITED)
MAX_EVENT_AGE = setting("Seconds for which an event may wait.", None, unset=_INHERITED)
ON_FAILURE = setting(
    "Gets each event that [is given up](events.md#failures).", None, unset=_INHERITED
)


class Retrying(Protocol):
    @property
    def retries(self) -> int | None: ...
    @property
    def max_event_age(self) -> int | None: ...
    @property
    def on_failure(self) -> ConstructRef | None: ...


class Entrance(NamedTuple):
    target: Mapping[str, Value]
    """The params `function_arn` and `alias` of a trigger."""
    permission: Definition
    """The trigger must come after it."""


def failure_grants(settings: Retrying) -> list[Grant]:
    """Lambda sends there with the function's role."""
    destination = settings.on_failure
    if destination is None:
        return []
    return [Grant(destination, ("SendMessage" if destination.kind == "aws/queue" else "Publish",))]


def is_fifo(construct: Construct[Any]) -> bool | None:
    """None if only a deploy can tell."""
    if construct.owner:
        return bool(construct.owner.settings.get("fifo"))
    arn = getattr(construct.settings, "arn", None)
    if arn is None:
        return bool(getattr(construct.settings, "fifo", False))
    return arn.endswith(".fifo") if isinstance(arn, str) else None


def failure_arn(settings: Retrying, site: Site | None, app: App) -> Value:
    if settings.on_failure is None:
        return None
    id = settings.on_failure.id
    if is_fifo(app.get(id)):
        app.report(f"failed events cannot go to {id}, which is FIFO", site, "use a standard one")
    return Output(id, "arn")


def retry_limits(settings: Retrying, site: Site | None, app: App) -> dict[str, Value]:
    """The params of an `InvokeConfig` that are set."""
    limits = {
        "retries": settings.retries,
        "max_event_age": settings.max_event_age,
        "on_failure": failure_arn(settings, site, app),
    }
    return {name: value for name, value in limits.items() if value is not None}


def add_entrance(
    group: ResourceGroup,
    wiring: Construct[Any],
    app: App,
    *,
    caller: Mapping[str, Value],
    label: str = "",
    template: Value = None,
) -> Entrance:
    """`caller` has a `Permission`'s service and source. Code serves one `template` of event."""
    function, site = app.get(wiring.settings.handler.function), wiring.site
    name: Sequence[str | Construct[Any]] = (function, label)
    own = {"function": Output(function.id, "name")}
    code = {
        "revision": Ref(function.id, "revision"),
        "serves": [] if template is None else [[template]],
        "is_dedicated": True,
    }
    alias = group.add(Alias, (*name, "alias"), {**own, **code}, site=site)
    through = {**own, "alias": ref(alias, "name")}

    limits = retry_limits(function.settings, function.site, app)
    limits |= retry_limits(wiring.settings, site, app)
    first = []
    if limits:
        first.append(group.add(InvokeConfig, (*name, "retries"), {**through, **limits}, site=site))
    permission = group.add(
        Permission, (*name, "permission"), {**through, **caller}, after=first, site=site
    )
    target = {"function_arn": Output(function.id, "arn"), "alias": ref(alias, "name")}
    return Entrance(target, permission)
