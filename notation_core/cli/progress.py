"""What `deploy` and `destroy` share: showing the plan, the events and the result."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Any, TextIO

from notation_core.cli import options
from notation_core.cli.outputs import output_lines
from notation_core.cli.plan_views import plan_json, plural, print_plan
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.deploy.applying import Result
from notation_core.cloud.deploy.events import Event
from notation_core.cloud.deploy.planner import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    options.add_execution(parser)
    parser.add_argument(
        "--fail-fast", action="store_true", help="start nothing new after the first failure"
    )
    parser.add_argument(
        "--allow-data-loss",
        action="store_true",
        help="allow what deletes data, such as a table or logs, or takes its protection away",
    )


class Progress:
    def __init__(self, deployment: Deployment, out: TextIO, as_json: bool) -> None:
        self._assembly = deployment.assembly
        self._out = out
        self._as_json = as_json
        self._started: dict[str, float] = {}
        deployment.on_event = self._event

    def plan(self, plan: Plan) -> None:
        if self._as_json:
            self._print(json.dumps({"event": "plan", **plan_json(plan, self._assembly)}))
        elif plan.changes:
            print_plan(plan, self._assembly, self._out)

    def result(self, result: Result, success: str, outputs: Mapping[str, Any]) -> int:
        if self._as_json:
            ending = {"ok": result.ok, "failed": result.failed, "skipped": result.skipped}
            self._print(json.dumps({"event": "result", **ending, "outputs": outputs}))
        elif result.ok:
            self._print("\n".join(["", success, *(f"  {line}" for line in output_lines(outputs))]))
        if result.ok:
            return 0
        lines = [
            f"error: {plural(len(result.failed), 'resource')} failed, with "
            f"{plural(len(result.skipped), 'change')} left untried. What succeeded is recorded, "
            "so running this again goes on from here.",
            *(
                f"  {self._assembly.label(id)}: {reason}"
                for id, reason in sorted(result.failed.items())
            ),
        ]
        print("\n".join(lines), file=sys.stderr)
        return 1

    def _event(self, event: Event) -> None:
        if self._as_json:
            self._print(json.dumps(asdict(event)))
            return
        gerund, participle = f"{event.operation[:-1]}ing", f"{event.operation}d"
        if event.event == "started":
            self._started[event.id] = time.monotonic()
            self._print(f"  {gerund:<9} {event.id}")
        elif event.event == "finished":
            seconds = time.monotonic() - self._started[event.id]
            self._print(f"  {participle:<9} {event.id} ({seconds:.1f} s)")
        elif event.event == "retained":
            self._print(f"  retained  {event.id}")
        else:
            self._print(f"  {event.event:<9} {event.id}: {event.message}")

    def _print(self, text: str) -> None:
        # A reader that has gone, such as `head` or a terminal, must not stop a deploy half way.
        with suppress(OSError):
            print(text, file=self._out, flush=True)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Treat a cancelled job and a closed terminal as Ctrl-C: finish what is running, and unlock."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            # Under nohup, it is meant to go on.
            if signal.getsignal(number) != signal.SIG_IGN:
                previous = signal.signal(number, signal.default_int_handler)
                restore.callback(signal.signal, number, previous)
        yield
