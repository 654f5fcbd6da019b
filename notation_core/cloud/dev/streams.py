"""Feeds a table's changes to its function, in order, as Lambda's event source mapping does."""

from __future__ import annotations

import base64
import json
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from notation_core.cloud.dev.clients import LocalClients
from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.consumers import failed_messages
from notation_core.cloud.dev.events import matches, now_text, send_failure
from notation_core.cloud.dev.functions import Functions, InvocationError
from notation_core.cloud.providers.aws.resources.mappings import NO_LIMIT

_POLL_SECONDS = 0.1
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 5
Batch = list[dict[str, Any]]


@dataclass(frozen=True)
class StreamSpec:
    table_id: str
    stream_arn: str
    function: str
    start: str
    batch_size: int
    filters: tuple[str, ...]
    retries: int
    max_event_age: int
    bisect: bool
    on_failure: str | None


class StreamConsumer:
    """It keeps its place when an edit changes its `spec`."""

    def __init__(
        self, spec: StreamSpec, aws: LocalClients, functions: Functions, console: Console
    ) -> None:
        self.spec = spec
        self._aws = aws
        self._functions = functions
        self._console = console
        self._stopped = threading.Event()
        stream = aws.streams.describe_stream(StreamArn=spec.stream_arn)["StreamDescription"]
        self._shard = stream["Shards"][0]["ShardId"]
        self._iterator = aws.streams.get_shard_iterator(
            StreamArn=spec.stream_arn,
            ShardId=self._shard,
            ShardIteratorType="LATEST" if spec.start == "LATEST" else "TRIM_HORIZON",
        )["ShardIterator"]
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _poll(self) -> None:
        while not self._stopped.is_set():
            try:
                reply = self._aws.streams.get_records(
                    ShardIterator=self._iterator, Limit=min(self.spec.batch_size, 1000)
                )
            except (ClientError, BotoCoreError) as error:
                # A deploy that removes the table stops this consumer a moment later.
                if not self._stopped.wait(5):
                    self._console.say(self.spec.table_id, str(error))
                continue
            self._iterator = reply["NextShardIterator"]
            records = json.loads(json.dumps(reply["Records"], default=_as_json))
            records = [{**each, "eventSourceARN": self.spec.stream_arn} for each in records]
            self._deliver([each for each in records if matches(self.spec.filters, each)])
            if not records:
                self._stopped.wait(_POLL_SECONDS)

    def _deliver(self, batch: Batch) -> None:
        attempts = 0
        while batch := self._unfinished(batch):
            attempts += 1
            if self.spec.bisect and len(batch) > 1:
                middle = len(batch) // 2
                self._deliver(batch[:middle])
                self._deliver(batch[middle:])
                return
            age = time.time() - batch[0]["dynamodb"]["ApproximateCreationDateTime"]
            if NO_LIMIT < self.spec.retries < attempts or NO_LIMIT < self.spec.max_event_age < age:
                self._give_up(batch, attempts)
                return
            self._console.say(
                self.spec.table_id, f"{len(batch)} failed; later changes wait for them"
            )
            pause = _FIRST_PAUSE_SECONDS * 2 ** min(attempts, 10)
            if self._stopped.wait(min(pause, _LONGEST_PAUSE_SECONDS)):
                return

    def _unfinished(self, batch: Batch) -> Batch:
        """Invokes the function, and gives the batch from its first failure on."""
        if not batch:
            return []
        try:
            reply = json.loads(self._functions.invoke(self.spec.function, {"Records": batch}))
        except InvocationError:
            return batch
        numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
        failed = failed_messages(reply, set(numbers))
        return batch[min(map(numbers.index, failed)) :] if failed else []

    def _give_up(self, batch: Batch, attempts: int) -> None:
        self._console.say(self.spec.table_id, f"gave up {len(batch)}, at attempt {attempts}")
        if self.spec.on_failure is None:
            return
        record = {
            "version": "1.0",
            "timestamp": now_text(),
            "requestContext": {
                "functionArn": self.spec.function,
                "condition": "RetryAttemptsExhausted",
                "approximateInvokeCount": attempts,
            },
            "DDBStreamBatchInfo": {
                "streamArn": self.spec.stream_arn,
                "shardId": self._shard,
                "startSequenceNumber": batch[0]["dynamodb"]["SequenceNumber"],
                "endSequenceNumber": batch[-1]["dynamodb"]["SequenceNumber"],
                "batchSize": len(batch),
            },
        }
        send_failure(self.spec.on_failure, record, self._aws, self._console)


def _as_json(value: bytes | datetime) -> str | int:
    if isinstance(value, datetime):
        return int(value.timestamp())
    return base64.b64encode(value).decode()
