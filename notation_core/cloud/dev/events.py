"""Asynchronous events: taken from moto's S3, SNS and EventBridge, and retried as Lambda does."""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from moto.events.models import EventPattern, Rule
from moto.s3 import notifications
from moto.s3.models import Notification
from moto.sns.models import Subscription

from notation_core.cloud.dev.clients import LocalClients
from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.functions import Functions, InvocationError
from notation_core.cloud.providers.aws.resources.invoking import DEFAULT_EVENT_AGE, DEFAULT_RETRIES
from notation_core.cloud.providers.aws.resources.notifications import as_in_events

# Lambda waits one minute, and then two.
_SECONDS_BEFORE_RETRY = 1
_LABEL = "events"


@dataclass(frozen=True)
class RetryLimits:
    retries: int = DEFAULT_RETRIES
    max_event_age: int = DEFAULT_EVENT_AGE
    on_failure: str | None = None


def now_text() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def matches(patterns: Iterable[str], record: Any) -> bool:
    """Whether there are no patterns, or `record` matches one."""
    found = [EventPattern.load(pattern).matches_event(record) for pattern in patterns]
    return not found or any(found)


def filled(template: str, event: Mapping[str, Any], rule_arn: str) -> Any:
    """What a target with this template is sent."""
    values = {**event, "aws.events.rule-arn": rule_arn, "aws.events.event.json": json.dumps(event)}
    return json.loads(re.sub(r"<([\w.-]+)>", lambda found: str(values[found[1]]), template))


def send_failure(destination: str, record: object, aws: LocalClients, console: Console) -> None:
    name = destination.rpartition(":")[2]
    try:
        if ":sqs:" in destination:
            url = aws.sqs.get_queue_url(QueueName=name)["QueueUrl"]
            aws.sqs.send_message(QueueUrl=url, MessageBody=json.dumps(record))
        else:
            aws.sns.publish(TopicArn=destination, Message=json.dumps(record))
    except (BotoCoreError, ClientError) as error:
        console.say(_LABEL, f"cannot send a failed event to {name}: {error}")
    else:
        console.say(_LABEL, f"sent a failed event to {name}")


class Events:
    def __init__(self, functions: Functions, aws: LocalClients, console: Console) -> None:
        self._functions = functions
        self._aws = aws
        self._console = console
        self.limits: Mapping[str, RetryLimits] = {}
        """By a function's name, with `:` and its alias if it has one."""

    def send(self, function: str, event: object) -> None:
        """`function` is a name or an ARN, perhaps with an alias."""
        threading.Thread(target=self._deliver, args=(function, event), daemon=True).start()

    def _deliver(self, function: str, event: object) -> None:
        name = function.rpartition("function:")[2].removesuffix(":$LATEST")
        limits, sent = self.limits.get(name, RetryLimits()), time.monotonic()
        attempts = 0
        while True:
            attempts += 1
            try:
                self._functions.invoke(function, event)
                return
            except InvocationError as error:
                failure = {"errorType": error.kind, "errorMessage": str(error)}
            if attempts > limits.retries or time.monotonic() - sent > limits.max_event_age:
                break
            time.sleep(attempts * _SECONDS_BEFORE_RETRY)

        self._console.say(_LABEL, f"gave up an event for {name}, at attempt {attempts}")
        if limits.on_failure:
            record = {
                "version": "1.0",
                "timestamp": now_text(),
                "requestContext": {
                    "requestId": str(uuid.uuid4()),
                    "functionArn": function,
                    "condition": "RetriesExhausted",
                    "approximateInvokeCount": attempts,
                },
                "requestPayload": event,
                "responseContext": {"statusCode": 200, "functionError": "Unhandled"},
                "responsePayload": failure,
            }
            send_failure(limits.on_failure, record, self._aws, self._console)

    def take_from_moto(self) -> None:
        """moto would run a container, with only part of each event, and has no setting for this."""
        publish, send_to_targets, is_match = (
            Subscription.publish,
            Rule.send_to_targets,
            Notification.matches,
        )

        def from_bucket(_account: str, event: Any, function: str, _region: str) -> None:
            self.send(function, {"Records": list(map(_s3_record, event["Records"]))})

        def from_topic(subscription: Any, message: str, message_id: str, **details: Any) -> None:
            if subscription.protocol != "lambda":
                publish(subscription, message, message_id, **details)
            elif event := _sns_event(subscription, message, message_id, details):
                self.send(subscription.endpoint, event)

        def from_bus(rule: Any, given: Any, transform_input: bool = True) -> None:
            ours = [target for target in rule.targets if ":lambda:" in target["Arn"]]
            if not ours:
                send_to_targets(rule, given, transform_input)
                return
            event = _bus_event(given)
            pattern = rule.event_pattern
            if rule.state == "ENABLED" and pattern.dump() and pattern.matches_event(event):
                for target in ours:
                    template = target.get("InputTransformer", {}).get("InputTemplate")
                    self.send(
                        target["Arn"], filled(template, event, rule.arn) if template else event
                    )

        def has_key(notification: Any, event_name: str, key: str) -> bool:
            return is_match(notification, event_name, as_in_events(key))

        for holder, name, replacement in (
            (notifications, "_invoke_awslambda", from_bucket),
            (Notification, "matches", has_key),
            (Subscription, "publish", from_topic),
            (Rule, "send_to_targets", from_bus),
        ):
            setattr(holder, name, replacement)


def _s3_record(record: dict[str, Any]) -> dict[str, Any]:
    owner, s3 = {"principalId": "local"}, record["s3"]
    s3["bucket"]["ownerIdentity"] = owner
    s3["object"]["key"] = s3["object"]["key"].replace("%2F", "/")
    s3["object"]["sequencer"] = f"{time.time_ns():018X}"
    return {
        **record,
        "userIdentity": owner,
        "requestParameters": {"sourceIPAddress": "127.0.0.1"},
        "responseElements": {"x-amz-request-id": "local", "x-amz-id-2": "local"},
    }


def _sns_event(
    subscription: Any, message: str, message_id: str, details: Mapping[str, Any]
) -> dict[str, Any] | None:
    """None if the subscription's filter refuses it."""
    attributes = details.get("message_attributes") or {}
    matcher = subscription._filter_policy_matcher
    if matcher and not matcher.matches(attributes, message):
        return None
    if details.get("message_structure") == "json":
        forms = json.loads(message)
        message = forms.get("lambda", forms["default"])
    notification = {
        "Type": "Notification",
        "MessageId": message_id,
        "TopicArn": subscription.topic_arn,
        "Subject": details.get("subject"),
        "Message": message,
        "MessageAttributes": {
            name: {"Type": each["Type"], "Value": str(each["Value"])}
            for name, each in attributes.items()
        },
        "Timestamp": now_text(),
        "SignatureVersion": "1",
        **dict.fromkeys(("Signature", "SigningCertUrl", "UnsubscribeUrl"), ""),
    }
    record = {"EventSource": "aws:sns", "EventVersion": "1.0", "Sns": notification}
    return {"Records": [{**record, "EventSubscriptionArn": subscription.arn}]}


def _bus_event(given: Mapping[str, Any]) -> dict[str, Any]:
    moment = given["time"]
    if isinstance(moment, int | float):
        moment = datetime.fromtimestamp(moment, timezone.utc)
    event = {name: value for name, value in given.items() if name != "ingestion-time"}
    return {**event, "time": moment.strftime("%Y-%m-%dT%H:%M:%SZ")}
