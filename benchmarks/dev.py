"""Times `dev` on the example, from a save to the first reply that shows it."""

from __future__ import annotations

import io
import os
import time
import uuid
from contextlib import redirect_stdout
from typing import NamedTuple

from benchmarks.checkout import Checkout
from benchmarks.measure import OFFLINE, BenchmarkError, Sample
from tests.support.dev_session import DevSession, request

HANDLERS = "examples/orders/runtime/checkout.ts"
PATIENCE_S = 600
POLL_INTERVAL_S = 0.02
PAUSE_BETWEEN_EDITS_S = 1


class DevTimes(NamedTuple):
    start: Sample
    edits: list[Sample]


def time_dev(repo: Checkout, edits: int) -> DevTimes:
    """The first edit is saved as soon as `dev` says that it is ready."""
    command = repo.repo.command("run", "examples/orders:app", "--", "dev", "--port=0")
    env = {**os.environ, **OFFLINE, **repo.env}
    began, samples = time.perf_counter(), []
    with (
        redirect_stdout(io.StringIO()),
        DevSession(command, PATIENCE_S, cwd=repo.root, env=env) as dev,
    ):
        url = f"{dev.url('API shop')}/orders"
        start = Sample(time.perf_counter() - began, 0)
        for _ in range(edits):
            samples.append(_edit(repo, url))
            time.sleep(PAUSE_BETWEEN_EDITS_S)
    return DevTimes(start, samples)


def _edit(repo: Checkout, url: str) -> Sample:
    mark = uuid.uuid4().hex
    repo.repo.edit(HANDLERS, "json({ accepted: true", f'json({{ accepted: true, m{mark}: ""')
    saved = time.perf_counter()
    while mark.encode() not in request("POST", url, "an order").body:
        if time.perf_counter() - saved > PATIENCE_S:
            raise BenchmarkError("dev never served the edit")
        time.sleep(POLL_INTERVAL_S)
    return Sample(time.perf_counter() - saved, 0)
