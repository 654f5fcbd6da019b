"""Rebuilds for `pants run :app -- dev`.

A daemon runs one command at a time, and `dev` is that command until it exits. So a thread beside
it asks the same engine for a build after each change. `cloud/dev/builds.py` is the other
end: it makes a folder, and this thread writes each build there, with a line in its log.
"""

from __future__ import annotations

import json
import shutil
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from pants.base.build_environment import get_buildroot
from pants.base.specs import Specs
from pants.engine.addresses import Address
from pants.engine.environment import EnvironmentName
from pants.engine.fs import Digest
from pants.engine.internals.scheduler import Scheduler, SchedulerSession
from pants.engine.internals.selectors import Params
from pants.engine.internals.session import SessionValues
from pants.engine.rules import QueryRule, Rule
from pants.init.engine_initializer import determine_bootstrap_environment
from pants.util.logging import LogLevel

from notation_core.builder.typegen.support import out_of_date, write_files
from notation_core.shared.diagnostics import has_errors
from notation_core.shared.messages.dev import FinishedBuild
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.compat.hooks import around_each_run_of_goals
from notation_pants.goals.types import type_files
from notation_pants.util_rules.app import AppRequest
from notation_pants.util_rules.assembly import build_app
from notation_pants.util_rules.freshness import catch_up
from notation_pants.util_rules.programs import app_of
from notation_pants.util_rules.report import rendered

_LOG = "builds.jsonl"
# An editor may save several files, or one in several steps.
_SETTLING_SECONDS = 0.05
_TICK_SECONDS = 0.1
_RETRY_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class _Rebuilt:
    messages: str
    # None if the app has errors.
    deployable: Optional[Digest]
    types: Mapping[str, bytes]


@rule
async def rebuild(request: AppRequest) -> _Rebuilt:
    app = await app_of(request.address)
    built, (types, type_problems) = await concurrently(
        build_app(app.with_source_maps(), **implicitly()), type_files([app.address])
    )
    diagnostics = (*built.diagnostics, *type_problems)
    messages = await rendered(diagnostics) if diagnostics else ""
    return _Rebuilt(messages, None if has_errors(built.diagnostics) else built.deployable, types)


class _Rebuilder:
    """It belongs to one command, and does nothing unless that asks it to follow an app."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.folder = f".notation/dev-{uuid.uuid4().hex}"
        self._root = Path(get_buildroot())
        self._scheduler = scheduler
        self._session: SchedulerSession | None = None
        self._threads: list[threading.Thread] = []
        self._has_ended = threading.Event()

    def follow(self, app: Address, values: SessionValues, has_watcher: bool) -> None:
        if self._session:
            return
        self._session = self._scheduler.new_session(
            "notation-dev", max_workunit_level=LogLevel.WARN, session_values=values
        )
        self._threads.append(threading.Thread(target=self._loop, args=(self._session, app)))
        if not has_watcher:
            self._threads.append(threading.Thread(target=self._look_for_changes))
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        if self._session is None:
            return
        self._has_ended.set()
        self._session.cancel()
        for thread in self._threads:
            thread.join()
        shutil.rmtree(self._root / self.folder, ignore_errors=True)

    def _look_for_changes(self) -> None:
        while not self._has_ended.wait(_TICK_SECONDS):
            catch_up(self._scheduler)

    def _loop(self, session: SchedulerSession, app: Address) -> None:
        while not (self._root / self.folder).exists():
            if self._has_ended.wait(_TICK_SECONDS):
                return
        # A session that is cancelled raises this.
        with suppress(KeyboardInterrupt):
            params = Params(AppRequest(app), determine_bootstrap_environment(session))
            failure: str | None = None
            while not self._has_ended.is_set():
                try:
                    self._build(session, params, waits=failure is None)
                    failure = None
                except Exception as error:
                    if str(error) != failure:
                        self._tell(str(error), None)
                    failure = str(error)
                    # Pants forgets a change that comes just after a rule has raised.
                    self._has_ended.wait(_RETRY_SECONDS)

    def _build(self, session: SchedulerSession, params: Params, waits: bool) -> None:
        """If it `waits`, that is for a change since the session's last build."""
        session.new_run_id()
        asked = [(_Rebuilt, params)]
        request = session.execution_request(asked, poll=waits, poll_delay=_SETTLING_SECONDS)
        [built] = session.execute(request)
        write_files(self._root, out_of_date(self._root, built.types))
        folder = None
        if built.deployable is not None:
            folder = f"{self.folder}/{uuid.uuid4().hex}"
            session.write_digest(built.deployable, path_prefix=folder)
        self._tell(built.messages, folder)

    def _tell(self, messages: str, folder: str | None) -> None:
        build: FinishedBuild = {"messages": messages, "folder": folder}
        log = self._root / self.folder / _LOG
        # `dev` removes its folder as it ends.
        with suppress(FileNotFoundError), log.open("a", encoding="utf-8") as file:
            file.write(json.dumps(build) + "\n")


_rebuilder: _Rebuilder


@contextmanager
def _with_rebuilder(scheduler: Scheduler, _: Specs) -> Iterator[None]:
    global _rebuilder
    _rebuilder = _Rebuilder(scheduler)
    try:
        yield
    finally:
        _rebuilder.stop()


def follow_app(app: Address, values: SessionValues, has_watcher: bool) -> str:
    """Rebuilds it until the command ends. Gives the log, from the build root."""
    _rebuilder.follow(app, values, has_watcher)
    return f"{_rebuilder.folder}/{_LOG}"


around_each_run_of_goals(_with_rebuilder)


def rules() -> Iterable[Rule]:
    return [*collect_rules(), QueryRule(_Rebuilt, (AppRequest, EnvironmentName))]
