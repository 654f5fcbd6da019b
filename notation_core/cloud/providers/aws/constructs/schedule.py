"""`schedule()`: a rule, its permission to invoke the function, and its target."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Annotated

from pydantic import Field, PlainValidator
from typing_extensions import TypedDict

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import HandlerRef, Settings, Spelt
from notation_core.cloud.model.values import Output, Value
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.resources.events import Rule, Target
from notation_core.cloud.providers.aws.resources.triggers import Permission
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


class ScheduledEvent(TypedDict):
    time: Annotated[str, Field(description="When the schedule fired, in ISO 8601.")]


SCHEDULED_EVENT = HandlerKind(
    "eventBridgeScheduledEvent", "For `schedule`. Its result is ignored.", ScheduledEvent
)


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


def _trigger(schedule: Construct[ScheduleSettings]) -> Trigger:
    settings = schedule.settings
    return Trigger(settings.handler, settings.schedule, dispatch=None, invoker=schedule.id)


def _input_template(export: str) -> str:
    # EventBridge would take `<name>` in an export for a placeholder.
    name = json.dumps(export).replace("<", "\\u003c")
    return f'{{"export":{name},"time":"<time>"}}'


def _expand(
    schedule: Construct[ScheduleSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings = schedule.settings
    function = app.get(settings.handler.function)
    rule = group.add(Rule, "", {"schedule": settings.schedule, "enabled": settings.enabled})
    permission = group.add(
        Permission,
        (function, "permission"),
        {
            "function": Output(function.id, "name"),
            "service": "events.amazonaws.com",
            "source_arn": ref(rule, "arn"),
        },
    )
    target = {
        "rule": ref(rule, "name"),
        "function_arn": Output(function.id, "arn"),
        "input_template": _input_template(settings.handler.name),
    }
    group.add(Target, "target", target, after=[permission])
    return {"arn": ref(rule, "arn"), "name": ref(rule, "name"), "id": schedule.id}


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
