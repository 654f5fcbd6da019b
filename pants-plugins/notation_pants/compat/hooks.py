"""Hooks around a command, which no version of Pants offers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pants.base.specs import Specs
from pants.engine.internals.scheduler import Scheduler, SchedulerSession
from pants.init.engine_initializer import GraphScheduler, GraphSession


def _call_before(owner: type, method: str, action: Callable[[Any], None]) -> None:
    original = getattr(owner, method)

    @functools.wraps(original)
    def preceded(self: object, *arguments: object, **keywords: object) -> object:
        action(self)
        return original(self, *arguments, **keywords)

    setattr(owner, method, preceded)


def before_each_command(action: Callable[[Scheduler], None]) -> None:
    _call_before(GraphScheduler, "new_session", lambda graph: action(graph.scheduler))


def before_each_loop(action: Callable[[Scheduler], None]) -> None:
    """Runs `action` each time that `--loop` is about to wait for a change."""
    _call_before(SchedulerSession, "new_run_id", lambda session: action(session.scheduler))


def around_each_run_of_goals(
    context: Callable[[Scheduler, Specs], AbstractContextManager[None]],
) -> None:
    original = GraphSession.run_goal_rules

    @functools.wraps(original)
    def surrounded(self: GraphSession, **keywords: Any) -> int:
        with context(self.scheduler_session.scheduler, keywords["specs"]):
            return original(self, **keywords)

    GraphSession.run_goal_rules = surrounded  # type: ignore[method-assign]
