"""What lets another service start a function: an invoke permission, and a queue's mapping."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import (
    MAX_ATTEMPTS,
    AwsError,
    await_visible,
    if_given,
    in_steps,
    pending,
    wait_a_little,
)
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    create_once,
    marked_token,
    marker,
)
from notation_core.cloud.providers.aws.resources.alias import as_trigger, qualified, target_fields
from notation_core.cloud.providers.aws.resources.function import function_lock
from notation_core.cloud.providers.aws.services import lambda_, sqs

if TYPE_CHECKING:
    from types_boto3_lambda.literals import FunctionResponseTypeType
    from types_boto3_lambda.type_defs import (
        EventSourceMappingConfigurationResponseTypeDef,
        EventSourceMappingConfigurationTypeDef,
        ScalingConfigTypeDef,
    )
    from types_boto3_sqs.literals import QueueAttributeFilterType

    _Mapping = (
        EventSourceMappingConfigurationTypeDef | EventSourceMappingConfigurationResponseTypeDef
    )

_PARTIAL_FAILURES: FunctionResponseTypeType = "ReportBatchItemFailures"
_BACKLOG: list[QueueAttributeFilterType] = [
    "ApproximateNumberOfMessages",
    "ApproximateNumberOfMessagesNotVisible",
]
# About 13 seconds.
_BACKLOG_WAITS = 6


def _statements(function: str, alias: str | None, context: Context) -> Iterator[tuple[str, Fields]]:
    """Each statement's ID, with its fields."""
    reply = lambda_(context).get_policy(FunctionName=function, Qualifier=if_given(alias))
    for statement in json.loads(reply["Policy"])["Statement"]:
        principal = statement["Principal"]
        service = principal.get("Service", "") if isinstance(principal, dict) else principal
        source = statement.get("Condition", {}).get("ArnLike", {}).get("AWS:SourceArn", "")
        yield statement.get("Sid", ""), {"service": service, "source_arn": source}


def _read_permission(key: Fields, context: Context) -> Fields:
    for id, fields in _statements(key["function"], key["alias"], context):
        if id == marker(context):
            return fields
    raise ResourceNotFoundError(f"the policy of {key['function']} has no statement of ours")


def _discover_permission(params: Fields, context: Context) -> Found | None:
    alias = params["alias"] if is_known(params["alias"]) else None
    for id, fields in _statements(str(params["function"]), alias, context):
        if marked_token(id) and fields["source_arn"] == params["source_arn"]:
            return Found({"alias": alias}, is_ours=True, token=marked_token(id))
    return None


def _create_permission(params: Fields, context: Context) -> None:
    def add() -> None:
        try:
            lambda_(context).add_permission(
                FunctionName=params["function"],
                Qualifier=params["alias"],
                StatementId=marker(context),
                Action="lambda:InvokeFunction",
                Principal=params["service"],
                SourceArn=params["source_arn"],
            )
        except AwsError as error:
            # Reads of a policy lag, and only an earlier attempt of ours can have used this ID.
            if error.code != "ResourceConflictException" or "already exist" not in str(error):
                raise

    def look_up() -> None:
        _read_permission(params, context)

    create_and_await(context, look_up, add)


def _delete_permission(key: Fields, _: Fields, context: Context) -> None:
    lambda_(context).remove_permission(
        FunctionName=key["function"], Qualifier=key["alias"], StatementId=marker(context)
    )


Permission = define_resource(
    "aws/lambda/Permission",
    schema={
        "function": param(str, primary_key=True),
        "alias": param(str, optional=True, secondary_key=True),
        "service": param(str),
        "source_arn": param(str),
    },
    create=_create_permission,
    read=_read_permission,
    delete=_delete_permission,
    discover=_discover_permission,
    replacement="create_first",
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)


def _target_of(mapping: _Mapping) -> Fields:
    fields = target_fields(mapping["FunctionArn"])
    if (fields["alias"] or "").isdecimal():
        del fields["alias"]  # moto gives the version that the alias had.
    return fields


def _mappings(params: Fields, context: Context) -> Iterator[_Mapping]:
    """Those from the queue to the function, through any alias."""
    paginator = lambda_(context).get_paginator("list_event_source_mappings")
    for page in paginator.paginate(EventSourceArn=str(params["queue_arn"])):
        for mapping in page.get("EventSourceMappings", ()):
            if _target_of(mapping)["function_arn"] == params["function_arn"]:
                yield mapping


def _our_mapping(params: Fields, context: Context) -> _Mapping:
    """Its alias shows that it is ours. In some partitions, a mapping takes no tags."""
    alias = params.get("alias")
    for mapping in _mappings(params, context):
        if _target_of(mapping).get("alias", alias) == alias:
            if mapping["State"] == "Deleting":
                raise pending(context, "an earlier mapping is still being deleted")
            return mapping
    raise ResourceNotFoundError("the queue has no mapping to this function")


def _discover_mapping(params: Fields, context: Context) -> Found | None:
    for mapping in _mappings(params, context):
        return Found({"uuid": mapping["UUID"]}, is_ours=True)
    return None


def _read_mapping(key: Fields, context: Context) -> Fields:
    mapping = lambda_(context).get_event_source_mapping(UUID=key["uuid"])
    if mapping["State"] == "Deleting":
        raise ResourceNotFoundError("the mapping is being deleted")
    return {
        **_target_of(mapping),
        "enabled": mapping["State"] not in ("Disabled", "Disabling"),
        "batch_size": mapping["BatchSize"],
        "batch_window": mapping.get("MaximumBatchingWindowInSeconds", 0),
        "max_concurrency": mapping.get("ScalingConfig", {}).get("MaximumConcurrency"),
        "partial_failures": _PARTIAL_FAILURES in mapping.get("FunctionResponseTypes", ()),
    }


class _MappingSettings(TypedDict):
    """What a create and an update both take."""

    FunctionName: str
    Enabled: bool
    BatchSize: int
    MaximumBatchingWindowInSeconds: int
    ScalingConfig: ScalingConfigTypeDef
    FunctionResponseTypes: list[FunctionResponseTypeType]


def _mapping_settings(params: Fields) -> _MappingSettings:
    """Every setting, the empty ones too, since an update keeps what it leaves out."""
    limit, is_fifo = params["max_concurrency"], params["queue_arn"].endswith(".fifo")
    return {
        "FunctionName": qualified(params),
        "Enabled": params["enabled"],
        "BatchSize": params["batch_size"],
        "MaximumBatchingWindowInSeconds": if_given(None if is_fifo else params["batch_window"]),
        "ScalingConfig": {"MaximumConcurrency": limit} if limit else {},
        "FunctionResponseTypes": [_PARTIAL_FAILURES] if params["partial_failures"] else [],
    }


def _await_settled(mapping: _Mapping, params: Fields, context: Context) -> None:
    if mapping["State"] not in ("Enabled", "Disabled"):
        raise pending(context, f"the mapping is {mapping['State'].lower()}")
    if params["enabled"] and mapping["State"] == "Disabled":
        raise ResourceError(f"Lambda disabled the mapping: {mapping.get('StateTransitionReason')}")


def _create_mapping(params: Fields, context: Context) -> Fields:
    def create() -> None:
        lambda_(context).create_event_source_mapping(
            EventSourceArn=params["queue_arn"], **_mapping_settings(params)
        )

    found: list[_Mapping] = []

    def look_up() -> None:
        found.append(_our_mapping(params, context))

    def settle() -> None:
        await_visible(context, look_up)
        _await_settled(found[-1], params, context)

    in_steps(context, create=lambda: create_once(look_up, create), settle=settle)
    return {"uuid": found[-1]["UUID"]}


def _update_mapping(
    key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context
) -> None:
    uuid = key["uuid"]
    in_steps(
        context,
        update=lambda: lambda_(context).update_event_source_mapping(
            UUID=uuid, **_mapping_settings(params)
        ),
        settle=lambda: _await_settled(
            lambda_(context).get_event_source_mapping(UUID=uuid), params, context
        ),
    )


def _await_backlog(queue_arn: str, context: Context) -> None:
    """The queue may be the next to go, with what the old code sent to it a moment ago."""
    with suppress(ResourceNotFoundError):
        url = sqs(context).get_queue_url(QueueName=queue_arn.rpartition(":")[2])["QueueUrl"]
        counts = sqs(context).get_queue_attributes(QueueUrl=url, AttributeNames=_BACKLOG)[
            "Attributes"
        ]
        if any(map(int, counts.values())):
            wait_a_little(context, "the queue still has messages", _BACKLOG_WAITS)


def _delete_mapping(key: Fields, state: Fields, context: Context) -> None:
    uuid = key["uuid"]
    status = lambda_(context).get_event_source_mapping(UUID=uuid)["State"]
    if status == "Enabled":
        _await_backlog(state["queue_arn"], context)
    if status != "Deleting":
        lambda_(context).delete_event_source_mapping(UUID=uuid)
        # Not found, which completes a delete, once the mapping is gone.
        lambda_(context).get_event_source_mapping(UUID=uuid)
    raise pending(context, "the mapping is being deleted")


EventSourceMapping = as_trigger(
    define_resource(
        "aws/lambda/EventSourceMapping",
        schema={
            "queue_arn": param(str, immutable=True),
            "function_arn": param(str),
            "alias": param(str, optional=True),
            "enabled": param(bool),
            "batch_size": param(int),
            "batch_window": param(int),
            "max_concurrency": param(int, optional=True),
            "partial_failures": param(bool),
            "uuid": computed(str, primary_key=True),
        },
        create=_create_mapping,
        read=_read_mapping,
        update=_update_mapping,
        delete=_delete_mapping,
        find=lambda params, context: {"uuid": _our_mapping(params, context)["UUID"]},
        discover=_discover_mapping,
        max_attempts=MAX_ATTEMPTS,
    ),
    selected_by=("queue_arn",),
)
