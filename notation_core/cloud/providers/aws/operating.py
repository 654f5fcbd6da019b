"""A deployed function's logs, and calling it by hand."""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.session import AwsSession
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import NotationError

if TYPE_CHECKING:
    from types_boto3_lambda import LambdaClient
    from types_boto3_logs import CloudWatchLogsClient

# A line may reach CloudWatch well after later ones, so each look starts this far back.
_OVERLAP_MS = 60_000
# A retry would run the function twice, and it may take 15 minutes.
_ONCE_AND_PATIENTLY = Config(retries={"total_max_attempts": 1}, read_timeout=910)


def function_names(records: Mapping[str, Record]) -> dict[str, str]:
    """From the app's ID of each function to its name in Lambda."""
    functions = sorted(id for id, each in records.items() if each.type == Function.type)
    return {id: records[id].values["name"] for id in functions}


class LogLine(NamedTuple):
    time_ms: int
    function: str
    stream: str
    message: str


class LogReader:
    """Each `read` gives, in order of time, the lines that no earlier one gave."""

    def __init__(self, session: AwsSession, names: Mapping[str, str], since_ms: int) -> None:
        self._client: CloudWatchLogsClient = session.client("logs")
        self._names = names
        self._start_ms = since_ms
        self._seen: Counter[LogLine] = Counter()

    def read(self, now_ms: int) -> list[LogLine]:
        lines = [line for id in self._names for line in self._lines(id)]
        # Counted, since two lines may be alike in every way.
        new, seen = [], self._seen.copy()
        for line in lines:
            seen[line] -= 1
            if seen[line] < 0:
                new.append(line)
        self._start_ms, self._seen = max(self._start_ms, now_ms - _OVERLAP_MS), Counter(lines)
        return sorted(new, key=lambda line: line.time_ms)

    def _lines(self, id: str) -> Iterator[LogLine]:
        pages = self._client.get_paginator("filter_log_events").paginate(
            logGroupName=f"/aws/lambda/{self._names[id]}", startTime=self._start_ms
        )
        with _failing_as(f"cannot read the logs of {id}"):
            for event in (each for page in pages for each in page["events"]):
                yield LogLine(event["timestamp"], id, event["logStreamName"], event["message"])


@dataclass(frozen=True)
class Invoked:
    reply: bytes
    has_failed: bool
    log: str
    """Its last 4 KB."""


def invoke(session: AwsSession, name: str, event: bytes) -> Invoked:
    client: LambdaClient = session.boto.client("lambda", config=_ONCE_AND_PATIENTLY)
    with _failing_as(f"cannot invoke {name}"):
        done = client.invoke(FunctionName=name, Payload=event, LogType="Tail")
        log = base64.b64decode(done.get("LogResult", "")).decode(errors="replace")
        return Invoked(done["Payload"].read(), "FunctionError" in done, log)


@contextmanager
def _failing_as(failure: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise NotationError(f"{failure}: {error}") from error
