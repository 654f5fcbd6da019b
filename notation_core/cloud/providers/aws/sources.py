"""What a source of events contributes to the function that it is wired to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from notation_core.cloud.model.settings import HandlerRef
from notation_core.cloud.model.values import Output, Value


@dataclass(frozen=True)
class ArnInEvent:
    """Where a kind of event names its source."""

    noun: str
    """What the source is, as in the key `queueArn` of NOTATION_RUNTIME."""
    path: tuple[str | int, ...]

    def of(self, arn: Value) -> ByArn:
        return ByArn(self.noun, arn)


@dataclass(frozen=True)
class HandlerKind:
    """A method of `handle`."""

    name: str
    help: str
    event: type | str
    """A TypedDict, or the name of a type in `sdk/types/runtime.d.ts`."""
    result: str = "unknown"
    """In TypeScript, where `fn` is `@notation/aws/lambda.fn`."""
    source: ArnInEvent | None = None


class Takes:
    """Marks a setting as a handler of these kinds: `Annotated[HandlerRef, Takes(KIND)]`."""

    def __init__(self, *kinds: HandlerKind) -> None:
        self.kinds = kinds


@dataclass(frozen=True)
class ByRoute:
    api: str
    key: str


@dataclass(frozen=True)
class ByArn:
    noun: str
    arn: Value


@dataclass(frozen=True)
class Trigger:
    handler: HandlerRef
    shown_as: str
    """In a plan, beside the handler."""
    dispatch: ByRoute | ByArn | None
    """How the function tells this source's events. None if they name their handler's export."""
    allows: Sequence[tuple[str, Value]] = ()
    """The actions that the function's role needs for it, each with a resource."""
    invoker: str | None = None
    """The construct that has a statement in the function's own policy, if one does."""


def delivery(triggers: Iterable[Trigger], outputs: Mapping[str, Value]) -> Value:
    """What the function is told at deploy: a list for APIs, and one for each noun."""
    routes: dict[str, dict[str, str]] = {}
    # Every delivery in state has `queues`, and one without would show as a change.
    by_noun: dict[str, list[Value]] = {"queues": []}
    for trigger in triggers:
        entry, export = trigger.dispatch, trigger.handler.name
        if isinstance(entry, ByRoute):
            routes.setdefault(entry.api, {})[entry.key] = export
        elif isinstance(entry, ByArn):
            by_noun.setdefault(f"{entry.noun}s", []).append({"arn": entry.arn, "handler": export})
    apis = [{"id": Output(api, "id"), "routes": routes[api]} for api in sorted(routes)]
    return {"apis": apis, **by_noun, "outputs": outputs}
