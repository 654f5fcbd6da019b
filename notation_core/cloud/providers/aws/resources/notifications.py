"""An app's notifications on one bucket.

They change together in one call, since S3 refuses two that overlap even for a moment. That call
replaces all of the bucket's, so it repeats those that others have made.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus, unquote_plus

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, if_given, lag
from notation_core.cloud.providers.aws.ownership import marked_token, marker
from notation_core.cloud.providers.aws.resources.alias import qualified, target_fields
from notation_core.cloud.providers.aws.services import s3

if TYPE_CHECKING:
    from types_boto3_s3.literals import FilterRuleNameType
    from types_boto3_s3.type_defs import (
        FilterRuleTypeDef,
        LambdaFunctionConfigurationOutputTypeDef,
        LambdaFunctionConfigurationTypeDef,
        NotificationConfigurationTypeDef,
    )

_FILTERS: tuple[FilterRuleNameType, ...] = ("prefix", "suffix")
# How long S3 may go on using the notifications that it had.
_SPREAD_SECONDS = 300


def as_in_events(key: str) -> str:
    """S3 matches its filters against keys in this form."""
    return quote_plus(key, safe="/*")


def _configuration(entry: Fields, context: Context) -> LambdaFunctionConfigurationTypeDef:
    configuration: LambdaFunctionConfigurationTypeDef = {
        "Id": f"{marker(context)}-{entry['selector']}",
        "LambdaFunctionArn": qualified(entry),
        "Events": entry["events"],
    }
    rules: list[FilterRuleTypeDef] = [
        {"Name": name, "Value": as_in_events(entry[name])} for name in _FILTERS if entry[name]
    ]
    if rules:
        configuration["Filter"] = {"Key": {"FilterRules": rules}}
    return configuration


def _entry(actual: LambdaFunctionConfigurationOutputTypeDef) -> Fields:
    rules = actual.get("Filter", {}).get("Key", {}).get("FilterRules", ())
    return {
        "selector": actual["Id"].rpartition("-")[2],
        **target_fields(actual["LambdaFunctionArn"]),
        "events": sorted(actual["Events"]),
        **dict.fromkeys(_FILTERS, ""),
        **{rule["Name"].lower(): unquote_plus(rule["Value"]) for rule in rules},
    }


def _to_functions(bucket: str, context: Context) -> list[LambdaFunctionConfigurationOutputTypeDef]:
    reply = s3(context).get_bucket_notification_configuration(Bucket=bucket)
    return reply.get("LambdaFunctionConfigurations", [])


def _read(key: Fields, context: Context) -> Fields:
    found = _to_functions(key["bucket"], context)
    ours = [_entry(each) for each in found if marked_token(each.get("Id")) == context.token]
    if not ours:
        raise ResourceNotFoundError(f"{key['bucket']} has no notifications of ours")
    return {"entries": ours}


def _put(bucket: str, entries: list[Fields], context: Context) -> None:
    actual = s3(context).get_bucket_notification_configuration(Bucket=bucket)
    to_functions = actual.get("LambdaFunctionConfigurations", ())
    theirs = [each for each in to_functions if marked_token(each.get("Id")) != context.token]
    queues, topics = actual.get("QueueConfigurations", []), actual.get("TopicConfigurations", [])
    whole: NotificationConfigurationTypeDef = {
        "LambdaFunctionConfigurations": [*theirs, *(_configuration(e, context) for e in entries)],
        "QueueConfigurations": queues,
        "TopicConfigurations": topics,
    }
    if "EventBridgeConfiguration" in actual:
        whole["EventBridgeConfiguration"] = actual["EventBridgeConfiguration"]
    s3(context).put_bucket_notification_configuration(
        Bucket=bucket,
        NotificationConfiguration=whole,
        # S3 would send test events to the others, and refuse us if one of them is broken.
        SkipDestinationValidation=if_given(bool(theirs or queues or topics) or None),
    )


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _read(key, context)
    _put(key["bucket"], [], context)


def _discover(params: Fields, context: Context) -> Found | None:
    """Another app's may be on the bucket too, so ours are those to our functions."""
    functions = [entry["function_arn"] for entry in params["entries"]]
    for each in _to_functions(str(params["bucket"]), context):
        token = marked_token(each.get("Id"))
        if token and target_fields(each["LambdaFunctionArn"])["function_arn"] in functions:
            return Found({}, is_ours=True, token=token)
    return None


def _in_order(entries: list[Fields]) -> list[str]:
    return sorted(json.dumps(entry, sort_keys=True) for entry in entries)


Notifications = define_resource(
    "aws/s3/Notifications",
    schema={
        "bucket": param(str, primary_key=True),
        "entries": param(
            list[dict[str, Any]],
            equal=lambda wanted, actual: _in_order(wanted) == _in_order(actual),
        ),
    },
    create=lambda params, context: _put(params["bucket"], params["entries"], context),
    read=_read,
    update=lambda key, _, params, __, context: _put(key["bucket"], params["entries"], context),
    delete=_delete,
    drain=lambda values, context: lag(values, context) and _SPREAD_SECONDS,
    discover=_discover,
    replacement="create_first",
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: f"notifications {params['bucket']}",
)
