"""The mappings by which Lambda polls a queue or a table's stream for a function."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypedDict

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import SchemaItem, computed, param
from notation_core.cloud.model.types import Assess, Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import (
    MAX_ATTEMPTS,
    await_visible,
    if_given,
    in_steps,
    pending,
    wait_a_little,
)
from notation_core.cloud.providers.aws.ownership import create_once, if_managed, is_managed
from notation_core.cloud.providers.aws.resources.alias import (
    TriggerType,
    as_trigger,
    qualified,
    target_fields,
)
from notation_core.cloud.providers.aws.services import lambda_, sqs

if TYPE_CHECKING:
    from types_boto3_lambda.literals import FunctionResponseTypeType
    from types_boto3_lambda.type_defs import (
        DestinationConfigTypeDef,
        EventSourceMappingConfigurationResponseTypeDef,
        EventSourceMappingConfigurationTypeDef,
        FilterCriteriaTypeDef,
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
NO_LIMIT = -1


def source_of(values: Fields) -> str:
    return str(values["queue_arn"] if "queue_arn" in values else values["stream_arn"])


def _target_of(mapping: _Mapping) -> Fields:
    fields = target_fields(mapping["FunctionArn"])
    if (fields["alias"] or "").isdecimal():
        del fields["alias"]  # moto gives the version that the alias had.
    return fields


def _mappings(params: Fields, context: Context) -> Iterator[_Mapping]:
    """Those from the source to the function, through any alias."""
    paginator = lambda_(context).get_paginator("list_event_source_mappings")
    for page in paginator.paginate(EventSourceArn=source_of(params)):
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
    raise ResourceNotFoundError("the source has no mapping to this function")


def _discover_mapping(params: Fields, context: Context) -> Found | None:
    for mapping in _mappings(params, context):
        return Found({"uuid": mapping["UUID"]}, is_ours=True)
    return None


def _read_mapping(key: Fields, context: Context) -> Fields:
    mapping = lambda_(context).get_event_source_mapping(UUID=key["uuid"])
    if mapping["State"] == "Deleting":
        raise ResourceNotFoundError("the mapping is being deleted")
    filters = mapping.get("FilterCriteria", {}).get("Filters", ())
    fields = {
        **_target_of(mapping),
        "enabled": mapping["State"] not in ("Disabled", "Disabling"),
        "batch_size": mapping["BatchSize"],
        "batch_window": mapping.get("MaximumBatchingWindowInSeconds", 0),
        "partial_failures": _PARTIAL_FAILURES in mapping.get("FunctionResponseTypes", ()),
        **if_managed(context, filters=[json.loads(each["Pattern"]) for each in filters]),
    }
    if ":sqs:" in mapping["EventSourceArn"]:
        limit = mapping.get("ScalingConfig", {}).get("MaximumConcurrency")
        return {**fields, "max_concurrency": limit}
    failure = mapping.get("DestinationConfig", {}).get("OnFailure", {})
    return {
        **fields,
        "retries": mapping.get("MaximumRetryAttempts", NO_LIMIT),
        "max_event_age": mapping.get("MaximumRecordAgeInSeconds", NO_LIMIT),
        "bisect": mapping.get("BisectBatchOnFunctionError", False),
        "parallelization": mapping.get("ParallelizationFactor", 1),
        "on_failure": failure.get("Destination") or None,
    }


class _MappingSettings(TypedDict, total=False):
    """What a create and an update both take."""

    Enabled: bool
    BatchSize: int
    MaximumBatchingWindowInSeconds: int
    FunctionResponseTypes: list[FunctionResponseTypeType]
    FilterCriteria: FilterCriteriaTypeDef
    ScalingConfig: ScalingConfigTypeDef
    MaximumRetryAttempts: int
    MaximumRecordAgeInSeconds: int
    BisectBatchOnFunctionError: bool
    ParallelizationFactor: int
    DestinationConfig: DestinationConfigTypeDef


def _mapping_settings(params: Fields, state: Fields) -> _MappingSettings:
    """The empty ones too, since an update keeps what it leaves out."""
    settings: _MappingSettings = {
        "Enabled": params["enabled"],
        "BatchSize": params["batch_size"],
        "FunctionResponseTypes": [_PARTIAL_FAILURES] if params["partial_failures"] else [],
    }
    if not source_of(params).endswith(".fifo"):
        settings["MaximumBatchingWindowInSeconds"] = params["batch_window"]
    if is_managed("filters", params, state):
        patterns = map(json.dumps, params.get("filters") or ())
        settings["FilterCriteria"] = {"Filters": [{"Pattern": each} for each in patterns]}
    if "queue_arn" in params:
        limit = params["max_concurrency"]
        settings["ScalingConfig"] = {"MaximumConcurrency": limit} if limit else {}
        return settings
    settings["MaximumRetryAttempts"] = params["retries"]
    settings["MaximumRecordAgeInSeconds"] = params["max_event_age"]
    settings["BisectBatchOnFunctionError"] = params["bisect"]
    settings["ParallelizationFactor"] = params["parallelization"]
    if is_managed("on_failure", params, state):
        settings["DestinationConfig"] = {"OnFailure": {"Destination": params["on_failure"] or ""}}
    return settings


def _await_settled(mapping: _Mapping, params: Fields, context: Context) -> None:
    if mapping["State"] not in ("Enabled", "Disabled"):
        raise pending(context, f"the mapping is {mapping['State'].lower()}")
    if params["enabled"] and mapping["State"] == "Disabled":
        raise ResourceError(f"Lambda disabled the mapping: {mapping.get('StateTransitionReason')}")


def _create_mapping(params: Fields, context: Context) -> Fields:
    def create() -> None:
        lambda_(context).create_event_source_mapping(
            EventSourceArn=source_of(params),
            FunctionName=qualified(params),
            StartingPosition=if_given(params.get("start")),
            **_mapping_settings(params, {}),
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
    key: Fields, _patch: Fields, params: Fields, state: Fields, context: Context
) -> None:
    uuid = key["uuid"]
    in_steps(
        context,
        update=lambda: lambda_(context).update_event_source_mapping(
            UUID=uuid, FunctionName=qualified(params), **_mapping_settings(params, state)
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
    if status == "Enabled" and "queue_arn" in state:
        _await_backlog(state["queue_arn"], context)
    if status != "Deleting":
        lambda_(context).delete_event_source_mapping(UUID=uuid)
        # Not found, which completes a delete, once the mapping is gone.
        lambda_(context).get_event_source_mapping(UUID=uuid)
    raise pending(context, "the mapping is being deleted")


def _assess_stream(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if before and not after:
        yield Gap("its place in the stream is lost. If it has moved, set movedFrom to keep that")


def _define(
    type: str, source: str, assess: Assess | None = None, **schema: SchemaItem
) -> TriggerType:
    resource = define_resource(
        type,
        schema={
            source: param(str, immutable=True),
            "function_arn": param(str),
            "alias": param(str, optional=True),
            "enabled": param(bool),
            "batch_size": param(int),
            "batch_window": param(int),
            "partial_failures": param(bool),
            "filters": param(list[dict[str, Any]], optional=True),
            **schema,
            "uuid": computed(str, primary_key=True),
        },
        create=_create_mapping,
        read=_read_mapping,
        update=_update_mapping,
        delete=_delete_mapping,
        find=lambda params, context: {"uuid": _our_mapping(params, context)["UUID"]},
        discover=_discover_mapping,
        assess=assess,
        max_attempts=MAX_ATTEMPTS,
    )
    return as_trigger(resource, selected_by=(source, "filters"))


EventSourceMapping = _define(
    "aws/lambda/EventSourceMapping", "queue_arn", max_concurrency=param(int, optional=True)
)
StreamMapping = _define(
    "aws/lambda/StreamMapping",
    "stream_arn",
    _assess_stream,
    # It matters only to a new mapping.
    start=param(str, volatile=True),
    retries=param(int, default=NO_LIMIT),
    max_event_age=param(int, default=NO_LIMIT),
    bisect=param(bool),
    parallelization=param(int),
    on_failure=param(str, optional=True),
)
