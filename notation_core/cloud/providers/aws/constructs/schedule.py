"""`schedule()`: a rule that fires by the clock."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Annotated

from pydantic import PlainValidator

from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import HandlerRef, Settings, Spelt
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.constructs.rule import add_target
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
    failure_grants,
)
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.resources.events import Rule
from notation_core.cloud.providers.aws.sources import HandlerKind, Takes, Trigger
from notation_core.cloud.providers.aws.timing import Cron, once_expression, rate_expression

_UNITS = ("minute", "minutes", "hour", "hours", "day", "days")
_MAX_RATE = 1_000_000
# Stricter than `fromisoformat`, which accepts more with each version of Python.
_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?")


def _expression(timing: object) -> str:
    given = timing if isinstance(timing, Mapping) and len(timing) == 1 else {}
    if isinstance(rate := given.get("rate"), Mapping):
        value, unit = rate.get("value"), rate.get("unit")
        if type(value) is not int or not 1 <= value <= _MAX_RATE:
            raise ValueError(f"a rate is a whole number from 1 to {_MAX_RATE:,}")
        if unit not in _UNITS:
            raise ValueError("the unit of a rate is minutes, hours or days")
        return rate_expression(value, unit)
    if isinstance(cron := given.get("cron"), str):
        return Cron(cron).expression
    if isinstance(once := given.get("once"), str):
        found = _TIME.fullmatch(once)
        if not found:
            raise ValueError('once() takes a Date, or a time such as "2030-01-01T09:00:00Z"')
        time = datetime.fromisoformat(found[1] + (found[2] or "Z").replace("Z", "+00:00"))
        if not 1970 < time.year < 2199:
            raise ValueError("once() takes a time between the years 1971 and 2198")
        return once_expression(time.astimezone(timezone.utc))
    raise ValueError('make it with rate(5, "minutes"), cron("0 3 * * ? *") or once(time)')


SCHEDULED_EVENT = HandlerKind(
    "eventBridgeScheduledEvent",
    "For `schedule`. Throwing has the event tried again.",
    "ScheduledEvent",
    maker="Makes<fn.ReceivedScheduledEvent, unknown, fn.ScheduledEvent>",
)
# A template replaces the whole of EventBridge's event, so it repeats that.
_AS_SENT = {
    **{name: f"<{name}>" for name in ("time", "id", "account", "region")},
    "version": "0",
    "source": "aws.events",
    "detail-type": "Scheduled Event",
    "resources": ["<aws.events.rule-arn>"],
    "detail": {},
}


class ScheduleSettings(Settings):
    """Runs a handler at set times.

    ```ts
    schedule({ name: "nightly", schedule: cron("0 3 * * ? *"), handler: reports.summarise });
    ```

    | Timing | Fires |
    | --- | --- |
    | `rate(5, "minutes")` | At that interval, in minutes, hours or days |
    | `cron("0 3 * * ? *")` | By EventBridge's six fields, in UTC |
    | `once("2030-01-01T09:00:00Z")` | In the first whole minute from that time, or from a `Date` |

    A plan refuses a new `once` that is in the past.
    """

    schedule: Annotated[str, PlainValidator(_expression), Spelt("Timing")] = setting(
        "From `rate`, `cron` or `once`."
    )
    handler: Annotated[HandlerRef, Takes(SCHEDULED_EVENT)] = setting("What it runs.")
    enabled: bool = setting("`false` pauses it.", True)
    retries: Retries | None = RETRIES
    max_event_age: EventAge | None = MAX_EVENT_AGE
    on_failure: Destination | None = ON_FAILURE


def _trigger(schedule: Construct[ScheduleSettings]) -> Trigger:
    settings = schedule.settings
    return Trigger(
        settings.handler, settings.schedule, dispatch=None, grants=failure_grants(settings)
    )


def _input_template(export: str) -> str:
    # EventBridge would take `<name>` in an export for a placeholder.
    name = json.dumps(export).replace("<", "\\u003c")
    rest = json.dumps(_AS_SENT, separators=(",", ":")).removeprefix("{")
    return f'{{"export":{name},{rest}'


def _expand(
    schedule: Construct[ScheduleSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings = schedule.settings
    rule = group.add(Rule, "", {"schedule": settings.schedule, "enabled": settings.enabled})
    return add_target(rule, schedule, _input_template(settings.handler.name), group, app)


Schedule = define_construct(
    "aws/schedule",
    made_by=Factory("event-bridge", "schedule", named_by="name"),
    label="schedule",
    settings=ScheduleSettings,
    expand=_expand,
    outputs={
        "arn": OutputInfo("Its rule's ARN.", name_after(arn_start("events") + "rule/")),
        "name": OutputInfo("Its rule's name in EventBridge."),
        "id": OWN_ID,
    },
    trigger=_trigger,
)
