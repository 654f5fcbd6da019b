"""Fires an app's schedules by the wall clock, or on request."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.events import Events, filled
from notation_core.cloud.dev.functions import Functions
from notation_core.cloud.providers.aws.timing import is_due


@dataclass(frozen=True)
class ScheduleSpec:
    id: str
    expression: str
    enabled: bool
    function: str
    input_template: str
    arn: str


def _utc_now() -> datetime:
    return datetime.now(timezone.utc)


class Scheduler:
    def __init__(
        self,
        functions: Functions,
        events: Events,
        console: Console,
        now: Callable[[], datetime] = _utc_now,
    ) -> None:
        self._functions = functions
        self._events = events
        self._console = console
        self._now = now
        self._loaded: dict[ScheduleSpec, datetime] = {}
        self._last_minute = self._minute()

    def load(self, specs: Iterable[ScheduleSpec]) -> None:
        """A rate counts from when its schedule was first loaded, so edits do not put it off."""
        self._loaded = {spec: self._loaded.get(spec, self._minute()) for spec in specs}

    def tick(self) -> None:
        """Starts what is due. Call it at least once a minute; minutes missed are not made up."""
        minute = self._minute()
        if minute <= self._last_minute:
            return
        self._last_minute = minute
        for spec, loaded in self._loaded.items():
            if spec.enabled and minute > loaded and is_due(spec.expression, minute, loaded):
                self._events.send(spec.function, self._event(spec))

    def find(self, schedule_id: str) -> ScheduleSpec | None:
        return next((spec for spec in self._loaded if spec.id == schedule_id), None)

    def fire(self, spec: ScheduleSpec) -> str:
        """Once, for someone who waits for the result."""
        return self._functions.invoke(spec.function, self._event(spec))

    def _event(self, spec: ScheduleSpec) -> object:
        time = self._now().strftime("%Y-%m-%dT%H:%M:%SZ")
        self._console.say(spec.id, f"firing at {time}")
        region, account = spec.arn.split(":")[3:5]
        event = {"time": time, "id": uuid.uuid4().hex, "region": region, "account": account}
        return filled(spec.input_template, event, spec.arn)

    def _minute(self) -> datetime:
        return self._now().replace(second=0, microsecond=0)
