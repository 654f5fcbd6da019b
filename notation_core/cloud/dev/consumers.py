"""Feeds a queue's messages to its function, as Lambda's event source mapping does."""

from __future__ import annotations

import base64
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.events import matches
from notation_core.cloud.dev.functions import Functions, InvocationError

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.type_defs import MessageAttributeValueOutputTypeDef, MessageTypeDef


@dataclass(frozen=True)
class ConsumerSpec:
    queue_id: str
    queue_url: str
    queue_arn: str
    function: str
    batch_size: int
    batch_window: int
    filters: tuple[str, ...]


class Consumer:
    def __init__(
        self, spec: ConsumerSpec, sqs: SQSClient, functions: Functions, console: Console
    ) -> None:
        self._spec = spec
        self._sqs = sqs
        self._functions = functions
        self._console = console
        self._stopped = threading.Event()
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _poll(self) -> None:
        while not self._stopped.is_set():
            try:
                batch = self._receive()
                if self._stopped.is_set():
                    self._give_back(batch)
                elif batch:
                    self._deliver(batch)
            except (ClientError, BotoCoreError) as error:
                # A deploy that removes the queue stops this consumer a moment later.
                if not self._stopped.wait(5):
                    self._console.say(self._spec.queue_id, str(error))

    def _receive(self) -> list[MessageTypeDef]:
        batch: list[MessageTypeDef] = []
        deadline = time.monotonic()
        while len(batch) < self._spec.batch_size and not self._stopped.is_set():
            received = self._sqs.receive_message(
                QueueUrl=self._spec.queue_url,
                MaxNumberOfMessages=min(10, self._spec.batch_size - len(batch)),
                WaitTimeSeconds=1 if batch else 5,
                AttributeNames=["All"],
                MessageAttributeNames=["All"],
            ).get("Messages", [])
            if received and not batch:
                deadline = time.monotonic() + self._spec.batch_window
            batch += received
            if time.monotonic() >= deadline:
                break
        return batch

    def _give_back(self, batch: list[MessageTypeDef]) -> None:
        for message in batch:
            self._sqs.change_message_visibility(
                QueueUrl=self._spec.queue_url,
                ReceiptHandle=message["ReceiptHandle"],
                VisibilityTimeout=0,
            )

    def _deliver(self, batch: list[MessageTypeDef]) -> None:
        records = [_record(message, self._spec.queue_arn) for message in batch]
        wanted = [each for each in records if matches(self._spec.filters, _as_filtered(each))]
        if len(wanted) < len(batch):
            note = f"{len(batch) - len(wanted)} of {len(batch)} matched no filter, and are deleted"
            self._console.say(self._spec.queue_id, note)
        failed = self._invoke(wanted) if wanted else set()
        for message in batch:
            if message["MessageId"] not in failed:
                handle = message["ReceiptHandle"]
                self._sqs.delete_message(QueueUrl=self._spec.queue_url, ReceiptHandle=handle)
        if failed:
            note = f"{len(failed)} of {len(batch)} failed; they return after the visibility timeout"
            self._console.say(self._spec.queue_id, note)

    def _invoke(self, records: list[dict[str, Any]]) -> set[str]:
        identifiers = {record["messageId"] for record in records}
        try:
            reply = self._functions.invoke(self._spec.function, {"Records": records})
        except InvocationError:
            return identifiers
        return failed_messages(json.loads(reply), identifiers)


def _as_filtered(record: dict[str, Any]) -> dict[str, Any]:
    """A filter sees into a body that is a JSON object."""
    with suppress(ValueError):
        if isinstance(body := json.loads(record["body"]), dict):
            return {**record, "body": body}
    return record


def failed_messages(reply: object, identifiers: set[str]) -> set[str]:
    """The messages that a reply asks for again. A reply that makes no sense fails them all."""
    failures = reply.get("batchItemFailures") if isinstance(reply, dict) else None
    try:
        failed = {failure["itemIdentifier"] for failure in failures or ()}
    except (KeyError, TypeError):
        return identifiers
    return failed if failed <= identifiers else identifiers


def _record(message: MessageTypeDef, queue_arn: str) -> dict[str, Any]:
    def attribute(given: MessageAttributeValueOutputTypeDef) -> dict[str, str]:
        if "BinaryValue" in given:
            value = {"binaryValue": base64.b64encode(given["BinaryValue"]).decode()}
        else:
            value = {"stringValue": given["StringValue"]}
        return {"dataType": given["DataType"], **value}

    return {
        "messageId": message["MessageId"],
        "receiptHandle": message["ReceiptHandle"],
        "body": message["Body"],
        "md5OfBody": message["MD5OfBody"],
        "attributes": message.get("Attributes", {}),
        "messageAttributes": {
            name: attribute(given) for name, given in message.get("MessageAttributes", {}).items()
        },
        "eventSource": "aws:sqs",
        "eventSourceARN": queue_arn,
        "awsRegion": queue_arn.split(":")[3],
    }
