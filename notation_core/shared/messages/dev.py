"""What `notation dev` hears from Pants, and exchanges with its workers. Each is a line of JSON."""

from __future__ import annotations

from typing import Any, TypedDict


class FinishedBuild(TypedDict):
    """From `goals/dev.py`. `folder` starts at the build root, and is None if the build failed."""

    messages: str
    folder: str | None


class Invocation(TypedDict):
    """From `dev/functions.py` to a worker. `deadline` is in milliseconds since the epoch."""

    event: Any
    context: dict[str, str]
    deadline: int


class WorkerError(TypedDict):
    errorType: str
    errorMessage: str


class WorkerReply(TypedDict, total=False):
    """From `dev/worker.mjs`. The first, which says that the code has loaded, has no `payload`."""

    payload: str
    error: WorkerError
