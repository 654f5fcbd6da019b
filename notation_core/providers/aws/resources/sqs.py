"""An SQS queue."""

from __future__ import annotations

import json
from typing import Any

from notation_core.api import Context, Derivation, Fields, computed, define_resource, derived, param
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client, await_visible, in_steps
from notation_core.providers.aws.ownership import create_once, owner_tags, require_ours

_NUMBERS = {
    "visibility_timeout": "VisibilityTimeout",
    "retention_seconds": "MessageRetentionPeriod",
    "delay_seconds": "DelaySeconds",
}


def _name(derivation: Derivation) -> Fields:
    return {"name": derivation.cloud_name(80, suffix=".fifo" if derivation.config["fifo"] else "")}


def _attributes(params: Fields) -> dict[str, str]:
    attributes = {theirs: str(params[ours]) for ours, theirs in _NUMBERS.items()}
    if params["fifo"]:
        attributes["ContentBasedDeduplication"] = json.dumps(params["content_based_deduplication"])
    if dead_letter := params["dead_letter"]:
        attributes["RedrivePolicy"] = json.dumps(
            {
                "deadLetterTargetArn": dead_letter["arn"],
                "maxReceiveCount": dead_letter["max_receive_count"],
            }
        )
    return attributes


def _our_url(key: Fields, context: Context) -> str:
    sqs = Client(context, "sqs")
    url = sqs.get_queue_url(QueueName=key["name"])["QueueUrl"]
    require_ours(sqs.list_queue_tags(QueueUrl=url).get("Tags", {}), context)
    return str(url)


def _read(key: Fields, context: Context) -> Fields:
    url = _our_url(key, context)
    reply = Client(context, "sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
    attributes = reply["Attributes"]
    redrive = json.loads(attributes.get("RedrivePolicy") or "null")
    dead_letter = redrive and {
        "arn": redrive["deadLetterTargetArn"],
        "max_receive_count": int(redrive["maxReceiveCount"]),
    }
    return {
        "url": url,
        "arn": attributes["QueueArn"],
        "content_based_deduplication": attributes.get("ContentBasedDeduplication") == "true",
        "dead_letter": dead_letter or None,
        **{ours: int(attributes[theirs]) for ours, theirs in _NUMBERS.items()},
    }


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        # SQS refuses FifoQueue=false.
        fifo = {"FifoQueue": "true"} if params["fifo"] else {}
        Client(context, "sqs").create_queue(
            QueueName=params["name"],
            Attributes=_attributes(params) | fifo,
            tags=owner_tags(context),
        )

    def look_up() -> None:
        _our_url(params, context)

    in_steps(
        context,
        create=lambda: create_once(f"queue {params['name']}", look_up, create),
        settle=lambda: await_visible(context, look_up),
    )


def _update(key: Fields, patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    cleared = {"RedrivePolicy": ""} if "dead_letter" in patch else {}
    Client(context, "sqs").set_queue_attributes(
        QueueUrl=_our_url(key, context), Attributes=cleared | _attributes(params)
    )


def _delete(key: Fields, _: Fields, context: Context) -> None:
    Client(context, "sqs").delete_queue(QueueUrl=_our_url(key, context))


Queue = define_resource(
    "aws/sqs/Queue",
    schema={
        "name": derived(str, primary_key=True),
        "fifo": param(bool, immutable=True),
        "content_based_deduplication": param(bool),
        "visibility_timeout": param(int),
        "retention_seconds": param(int),
        "delay_seconds": param(int),
        "dead_letter": param(dict[str, Any], optional=True),
        "url": computed(str),
        "arn": computed(str),
    },
    derive_params=_name,
    create=_create,
    read=_read,
    update=_update,
    delete=_delete,
    holds_data=True,
    max_attempts=MAX_ATTEMPTS,
)
