"""`rule()`: sends the events of a bus that match a pattern to a handler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, OfType, Settings
from notation_core.cloud.model.values import Concat, Output, Value
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.entrances import (
    MAX_EVENT_AGE,
    ON_FAILURE,
    RETRIES,
    Destination,
    EventAge,
    Retries,
    add_entrance,
    failure_grants,
)
from notation_core.cloud.providers.aws.estimates import arn_start, name_after, noise
from notation_core.cloud.providers.aws.patterns import Pattern
from notation_core.cloud.providers.aws.resources.events import Rule, Target
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger

# An event does not say which rule matched it, so the target wraps it.
_RULE_ARN = ArnInEvent("rule", ("notationRule",), event_path=("event",))
BUS_EVENT = HandlerKind(
    "eventBridgeEvent",
    "For `rule`. Throwing has the event tried again.",
    "EventBridgeEvent",
    source=_RULE_ARN,
    maker="MakesBusHandler",
)


class RuleSettings(Settings):
    """Runs a handler for each event that matches a pattern.

    ```ts
    rule({
      name: "large-orders",
      bus: orderEvents,
      pattern: { "detail-type": ["placed"], detail: { total: [{ numeric: [">", 100] }] } },
      handler: review.check,
    });
    ```
    """

    pattern: Pattern = setting("A [pattern](events.md#filters) for the whole event.")
    handler: Annotated[HandlerRef, Takes(BUS_EVENT)] = setting("What it runs.")
    bus: Annotated[ConstructRef, OfType("aws/bus")] | None = setting(
        "Where the events are.", None, unset="the account's default bus"
    )
    enabled: bool = setting("`false` pauses it.", True)
    retries: Retries | None = RETRIES
    max_event_age: EventAge | None = MAX_EVENT_AGE
    on_failure: Destination | None = ON_FAILURE


def _trigger(rule: Construct[RuleSettings]) -> Trigger:
    dispatch = _RULE_ARN.of(Output(rule.id, "arn"))
    grants = failure_grants(rule.settings)
    return Trigger(rule.settings.handler, f"rule {rule.id}", dispatch, grants=grants)


def add_target(
    made: Definition, source: Construct[Any], template: Value, group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    """Gives the outputs of `source`, whose rule is `made`."""
    caller = {"service": "events.amazonaws.com", "source_arn": ref(made, "arn")}
    entrance = add_entrance(group, source, app, caller=caller, template=template)
    target = {
        "rule": ref(made, "name"),
        "bus": made.config.get("bus"),
        "input_template": template,
        **entrance.target,
    }
    group.add(Target, "target", target, after=[entrance.permission])
    return {"arn": ref(made, "arn"), "name": ref(made, "name"), "id": source.id}


def _expand(rule: Construct[RuleSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    settings = rule.settings
    bus = settings.bus and Output(settings.bus.id, "name")
    made = group.add(
        Rule, "", {"bus": bus, "pattern": settings.pattern, "enabled": settings.enabled}
    )
    # Code that was built elsewhere has no dispatcher to unwrap an event.
    template = None
    if app.get(settings.handler.function).settings.code is None:
        template = Concat(
            '{"notationRule":"', ref(made, "arn"), '","event":<aws.events.event.json>}'
        )
    return add_target(made, rule, template, group, app)


EventRule = define_construct(
    "aws/rule",
    made_by=Factory("event-bridge", "rule", named_by="name"),
    label="rule",
    settings=RuleSettings,
    expand=_expand,
    outputs={
        "arn": OutputInfo(
            "Its ARN.", lambda id: name_after(f"{arn_start('events')}rule/{noise(id, 40)}/")(id)
        ),
        "name": OutputInfo("Its name in EventBridge."),
        "id": OWN_ID,
    },
    trigger=_trigger,
)
