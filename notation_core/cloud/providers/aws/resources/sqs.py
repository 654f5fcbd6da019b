"""An SQS queue."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import Consequence, DataLoss
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, in_steps, wait_a_little
from notation_core.cloud.providers.aws.encryption import KEY_PARAM, key_change
from notation_core.cloud.providers.aws.existing import Arn, ArnForm, define_existing_resource
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    if_managed,
    require_ours,
)
from notation_core.cloud.providers.aws.resources.retaining import RETAIN, is_retained, switched_off
from notation_core.cloud.providers.aws.services import sqs
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_sqs.literals import QueueAttributeNameType

_NUMBERS: dict[str, QueueAttributeNameType] = {
    "visibility_timeout": "VisibilityTimeout",
    "retention_seconds": "MessageRetentionPeriod",
    "delay_seconds": "DelaySeconds",
}
# A little over the minute for which SQS may show a queue as it was.
_LAG_WAITS = 18


def _name(derivation: Derivation) -> Fields:
    is_fifo, kept = derivation.config["fifo"], derivation.recorded.get("name")
    if kept and kept.endswith(".fifo") == is_fifo:
        return {"name": kept}
    return {"name": derivation.cloud_name(80, suffix=".fifo" if is_fifo else "")}


def _attributes(params: Fields) -> dict[QueueAttributeNameType, str]:
    attributes = {theirs: str(params[ours]) for ours, theirs in _NUMBERS.items()}
    if params["fifo"]:
        attributes["ContentBasedDeduplication"] = json.dumps(params["content_based_deduplication"])
    if params["kms_key"]:
        attributes["KmsMasterKeyId"] = params["kms_key"]
    if dead_letter := params["dead_letter"]:
        attributes["RedrivePolicy"] = json.dumps(
            {
                "deadLetterTargetArn": dead_letter["arn"],
                "maxReceiveCount": dead_letter["max_receive_count"],
            }
        )
    return attributes


def _queue(name: str, context: Context) -> tuple[str, dict[str, str]]:
    """Its URL and its tags."""
    url = sqs(context).get_queue_url(QueueName=name)["QueueUrl"]
    return url, sqs(context).list_queue_tags(QueueUrl=url).get("Tags", {})


def _our_url(key: Fields, context: Context) -> str:
    url, tags = _queue(key["name"], context)
    require_ours(tags, context)
    return url


def _is_listed(name: str, context: Context) -> bool:
    pages = (
        sqs(context)
        .get_paginator("list_queues")
        .paginate(QueueNamePrefix=name, PaginationConfig={"PageSize": 1000})
    )
    return any(url.endswith(f"/{name}") for page in pages for url in page.get("QueueUrls", ()))


def _read(key: Fields, context: Context) -> Fields:
    try:
        return _fields(_our_url(key, context), context)
    except ResourceNotFoundError as error:
        # SQS also calls a queue missing if the caller may not see it.
        if not context.recorded or not _is_listed(key["name"], context):
            raise
        wait_a_little(context, "SQS still lists the queue", _LAG_WAITS)
        raise ResourceError(
            f"SQS lists it, so you may lack permission to read it: {error}"
        ) from error


def _fields(url: str, context: Context) -> Fields:
    reply = sqs(context).get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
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
        **if_managed(context, kms_key=attributes.get("KmsMasterKeyId") or None),
    }


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        attributes = _attributes(params)
        if params["fifo"]:  # SQS refuses FifoQueue=false.
            attributes["FifoQueue"] = "true"
        sqs(context).create_queue(
            QueueName=params["name"],
            Attributes=attributes,
            tags=all_tags(params, context),
        )

    def look_up() -> None:
        _our_url(params, context)

    create_and_await(context, look_up, create)


def _update(key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    url = _our_url(key, context)

    def settle() -> None:
        actual = _fields(url, context)
        if any(actual[name] != params[name] for name in actual.keys() & params.keys()):
            wait_a_little(context, "SQS does not show the new settings yet", _LAG_WAITS)

    if patch.keys() != {"retain"}:
        attributes = _attributes(params)
        if "dead_letter" in patch:
            attributes.setdefault("RedrivePolicy", "")
        if state.get("kms_key") and not params["kms_key"]:
            attributes |= {"KmsMasterKeyId": "", "SqsManagedSseEnabled": "true"}
        in_steps(
            context,
            set=lambda: sqs(context).set_queue_attributes(QueueUrl=url, Attributes=attributes),
            settle=settle,
        )


def _delete(key: Fields, _: Fields, context: Context) -> None:

    def settle() -> None:
        # Or the next deploy would take it for one that other state has.
        with suppress(ResourceNotFoundError):
            sqs(context).get_queue_url(QueueName=key["name"])
            wait_a_little(context, "SQS still shows the queue", _LAG_WAITS)

    in_steps(
        context,
        delete=lambda: sqs(context).delete_queue(QueueUrl=_our_url(key, context)),
        settle=settle,
    )


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    if before and after:
        yield from switched_off(before, after)
        yield from key_change(before, after)
        if after["retention_seconds"] < before["retention_seconds"]:
            yield DataLoss(f"deletes messages older than {after['retention_seconds']} seconds")


def _discover(params: Fields, context: Context) -> Found:
    return found_by(
        _queue(params["name"], context)[1], context, fifo=params["name"].endswith(".fifo")
    )


Queue = with_tags(
    define_resource(
        "aws/sqs/Queue",
        schema={
            "name": derived(str, primary_key=True),
            "fifo": param(bool, immutable=True),
            "content_based_deduplication": param(bool),
            # Old code may run for longer than the new.
            "visibility_timeout": param(int, widen=max),
            "retention_seconds": param(int),
            "delay_seconds": param(int),
            "dead_letter": param(dict[str, Any], optional=True),
            "kms_key": KEY_PARAM,
            "retain": RETAIN,
            "url": computed(str),
            "arn": computed(str),
        },
        derive_params=_name,
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        holds_data=True,
        is_retained=is_retained,
        assess=_assess,
        discover=_discover,
        max_attempts=MAX_ATTEMPTS,
    ),
    read=lambda key, context: _queue(key["name"], context)[1],
    add=lambda key, tags, context: sqs(context).tag_queue(
        QueueUrl=_queue(key["name"], context)[0], Tags=tags
    ),
    remove=lambda key, names, context: sqs(context).untag_queue(
        QueueUrl=_our_url(key, context), TagKeys=names
    ),
)


def _look_up(arn: Arn, params: Fields, context: Context) -> Fields:
    if not arn.is_here(context):
        domain = "amazonaws.com.cn" if arn.region.startswith("cn-") else "amazonaws.com"
        return {"url": f"https://sqs.{arn.region}.{domain}/{arn.account}/{arn.name}"}
    url = sqs(context).get_queue_url(QueueName=arn.name)["QueueUrl"]
    if params["is_wired"]:
        hidden_for = _fields(url, context)["visibility_timeout"]
        if hidden_for < params["longest_timeout"]:
            raise ResourceError(
                f"the visibility timeout of {arn.name}, {hidden_for} seconds, is less than "
                f"the timeout of its consumer, {params['longest_timeout']} seconds"
            )
    return {"url": url}


QUEUE_ARN = ArnForm("sqs")
ExistingQueue = define_existing_resource(
    "aws/sqs/ExistingQueue", QUEUE_ARN, _look_up, longest_timeout=param(int), url=computed(str)
)
