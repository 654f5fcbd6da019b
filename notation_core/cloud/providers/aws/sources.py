"""What a source of events contributes to the function that it is wired to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef
from notation_core.cloud.model.values import Concat, Output, Value

Path = tuple[str | int, ...]
# Stands for an API's ID in the route of a function URL, whose own ID is not known in time.
URL_API = "url"


@dataclass(frozen=True)
class ArnInEvent:
    """Where a kind of event names its source."""

    noun: str
    """What the source is, as in the key `queueArn` of NOTATION_RUNTIME."""
    path: Path
    service: str = ""
    """In its ARN, if another kind of event has the same path."""
    selector_path: Path = ()
    """To text that ends in `-` and a selector, if one source can lead to several handlers."""
    event_path: Path = ()
    """To what the handler gets, if the event comes in a wrapper of ours."""

    def of(self, arn: Value, selector: str = "") -> ByArn:
        return ByArn(self.noun, arn, selector)


@dataclass(frozen=True)
class HandlerKind:
    """A method of `handle`."""

    name: str
    help: str
    event: type | str
    """A TypedDict, or the name of a type that `sdk/types` has in `lambda.fn`."""
    source: ArnInEvent | None = None
    maker: str = ""
    """The type of the method, in `sdk/types/lambda.d.ts`, if it is not `Makes<event, unknown>`."""


class Takes:
    """Marks a setting as a handler of these kinds: `Annotated[HandlerRef, Takes(KIND)]`."""

    def __init__(self, *kinds: HandlerKind) -> None:
        self.kinds = kinds


@dataclass(frozen=True)
class ByRoute:
    api: str | None
    """None for the function's URL."""
    key: str


@dataclass(frozen=True)
class ByArn:
    noun: str
    arn: Value
    selector: str = ""


@dataclass(frozen=True)
class Trigger:
    handler: HandlerRef
    shown_as: str
    """In a plan, beside the handler."""
    dispatch: ByRoute | ByArn | None
    """How the function tells this source's events. None if they name their handler's export."""
    allows: Sequence[tuple[str, Value]] = ()
    """The actions that the function's role needs for it, each with a resource."""
    grants: Sequence[Grant] = ()
    """Likewise, as the user would write them."""
    decrypts: ConstructRef | None = None
    """The construct whose KMS key, if it has one, the role needs to read these events."""
    invoker: str | None = None
    """The construct that has a statement in the policy of the function's shared alias, if any."""


def delivery(triggers: Iterable[Trigger], outputs: Mapping[str, Value]) -> Value:
    """What the function is told at deploy: a list for APIs, and one for each noun."""
    routes: dict[str, dict[str, str]] = {}
    by_source: dict[tuple[str, Value], dict[str, str]] = {}
    for trigger in triggers:
        entry, export = trigger.dispatch, trigger.handler.name
        if isinstance(entry, ByRoute):
            routes.setdefault(entry.api or "", {})[entry.key] = export
        elif isinstance(entry, ByArn):
            by_source.setdefault((entry.noun, entry.arn), {})[entry.selector] = export

    # Every delivery in state has `queues`, and one without would show as a change.
    by_noun: dict[str, list[Value]] = {"queues": []}
    for (noun, arn), exports in by_source.items():
        entries = [(Concat(arn, f"#{selector}"), export) for selector, export in exports.items()]
        if len(set(exports.values())) == 1:
            entries = [(arn, entries[0][1])]
        section = by_noun.setdefault(f"{noun}s", [])
        section += ({"arn": source, "handler": export} for source, export in entries)
    apis = [
        {"id": Output(api, "id") if api else URL_API, "routes": routes[api]}
        for api in sorted(routes)
    ]
    return {"apis": apis, **by_noun, "outputs": outputs}
