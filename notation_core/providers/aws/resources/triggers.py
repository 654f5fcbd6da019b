"""What lets another service start a function: an invoke permission, and a queue's mapping."""

from __future__ import annotations

import json

from notation_core.api import (
    Context,
    Fields,
    ResourceError,
    ResourceNotFoundError,
    computed,
    define_resource,
    param,
)
from notation_core.providers.aws.calls import (
    MAX_ATTEMPTS,
    AwsError,
    Client,
    await_visible,
    in_steps,
    pending,
)
from notation_core.providers.aws.ownership import create_once, marker, owner_tags, require_ours
from notation_core.providers.aws.resources.function import function_lock

_PARTIAL_FAILURES = "ReportBatchItemFailures"


def _read_permission(key: Fields, context: Context) -> Fields:
    policy = json.loads(
        Client(context, "lambda").get_policy(FunctionName=key["function"])["Policy"]
    )
    for statement in policy["Statement"]:
        if statement.get("Sid") == marker(context):
            principal = statement["Principal"]
            source = statement.get("Condition", {}).get("ArnLike", {})
            return {
                "service": principal.get("Service", "")
                if isinstance(principal, dict)
                else principal,
                "source_arn": source.get("AWS:SourceArn", ""),
            }
    raise ResourceNotFoundError(f"the policy of {key['function']} has no statement of ours")


def _create_permission(params: Fields, context: Context) -> None:
    def add() -> None:
        try:
            Client(context, "lambda").add_permission(
                FunctionName=params["function"],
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

    in_steps(
        context,
        create=lambda: create_once("permission", look_up, add),
        settle=lambda: await_visible(context, look_up),
    )


def _delete_permission(key: Fields, _: Fields, context: Context) -> None:
    Client(context, "lambda").remove_permission(
        FunctionName=key["function"], StatementId=marker(context)
    )


Permission = define_resource(
    "aws/lambda/Permission",
    schema={
        "function": param(str, primary_key=True),
        "service": param(str),
        "source_arn": param(str),
    },
    create=_create_permission,
    read=_read_permission,
    delete=_delete_permission,
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)


def _our_mapping(params: Fields, context: Context) -> Fields:
    lambda_ = Client(context, "lambda")
    for mapping in lambda_.pages(
        "list_event_source_mappings",
        "EventSourceMappings",
        "Marker",
        "NextMarker",
        EventSourceArn=params["queue_arn"],
    ):
        if mapping["FunctionArn"] == params["function_arn"]:
            if mapping["State"] == "Deleting":
                raise pending(context, "an earlier mapping is still being deleted")
            tags = lambda_.list_tags(Resource=mapping["EventSourceMappingArn"]).get("Tags", {})
            require_ours(tags, context)
            return dict(mapping)
    raise ResourceNotFoundError("the queue has no mapping to this function")


def _find_mapping(params: Fields, context: Context) -> Fields | None:
    try:
        return {"uuid": _our_mapping(params, context)["UUID"]}
    except ResourceNotFoundError:
        return None


def _read_mapping(key: Fields, context: Context) -> Fields:
    mapping = Client(context, "lambda").get_event_source_mapping(UUID=key["uuid"])
    if mapping["State"] == "Deleting":
        raise ResourceNotFoundError("the mapping is being deleted")
    return {
        "function_arn": mapping["FunctionArn"],
        "enabled": mapping["State"] not in ("Disabled", "Disabling"),
        "batch_size": mapping["BatchSize"],
        "batch_window": mapping.get("MaximumBatchingWindowInSeconds", 0),
        "max_concurrency": mapping.get("ScalingConfig", {}).get("MaximumConcurrency"),
        "partial_failures": _PARTIAL_FAILURES in mapping.get("FunctionResponseTypes", ()),
    }


def _mapping_settings(params: Fields) -> Fields:
    """Every setting, the empty ones too, since an update keeps what it leaves out."""
    limit, is_fifo = params["max_concurrency"], params["queue_arn"].endswith(".fifo")
    return {
        "FunctionName": params["function_arn"],
        "Enabled": params["enabled"],
        "BatchSize": params["batch_size"],
        "MaximumBatchingWindowInSeconds": None if is_fifo else params["batch_window"],
        "ScalingConfig": {"MaximumConcurrency": limit} if limit else {},
        "FunctionResponseTypes": [_PARTIAL_FAILURES] if params["partial_failures"] else [],
    }


def _await_settled(mapping: Fields, params: Fields, context: Context) -> None:
    if mapping["State"] not in ("Enabled", "Disabled"):
        raise pending(context, f"the mapping is {mapping['State'].lower()}")
    if params["enabled"] and mapping["State"] == "Disabled":
        raise ResourceError(f"Lambda disabled the mapping: {mapping.get('StateTransitionReason')}")


def _create_mapping(params: Fields, context: Context) -> Fields:
    def create() -> None:
        Client(context, "lambda").create_event_source_mapping(
            EventSourceArn=params["queue_arn"],
            Tags=owner_tags(context),
            **_mapping_settings(params),
        )

    mapping: Fields = {}

    def look_up() -> None:
        mapping.update(_our_mapping(params, context))

    def settle() -> None:
        await_visible(context, look_up)
        _await_settled(mapping, params, context)

    label = f"mapping from {params['queue_arn']} to {params['function_arn']}"
    in_steps(context, create=lambda: create_once(label, look_up, create), settle=settle)
    return {"uuid": mapping["UUID"]}


def _update_mapping(
    key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context
) -> None:
    lambda_, uuid = Client(context, "lambda"), key["uuid"]
    in_steps(
        context,
        update=lambda: lambda_.update_event_source_mapping(UUID=uuid, **_mapping_settings(params)),
        settle=lambda: _await_settled(lambda_.get_event_source_mapping(UUID=uuid), params, context),
    )


def _delete_mapping(key: Fields, _: Fields, context: Context) -> None:
    lambda_, uuid = Client(context, "lambda"), key["uuid"]
    if lambda_.get_event_source_mapping(UUID=uuid)["State"] != "Deleting":
        lambda_.delete_event_source_mapping(UUID=uuid)
        # Not found, which completes a delete, once the mapping is gone.
        lambda_.get_event_source_mapping(UUID=uuid)
    raise pending(context, "the mapping is being deleted")


EventSourceMapping = define_resource(
    "aws/lambda/EventSourceMapping",
    schema={
        "queue_arn": param(str, immutable=True),
        "function_arn": param(str),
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
    find=_find_mapping,
    max_attempts=MAX_ATTEMPTS,
)
