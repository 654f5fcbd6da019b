"""A table's stream of changes. One that someone else has turned on is used as it is, and kept."""

from __future__ import annotations

from typing import TYPE_CHECKING

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, pending
from notation_core.cloud.providers.aws.services import dynamodb

if TYPE_CHECKING:
    from types_boto3_dynamodb.type_defs import TableDescriptionTypeDef


def stream_of(table: TableDescriptionTypeDef) -> str | None:
    """A table goes on naming its last stream after that is turned off."""
    is_on = table.get("StreamSpecification", {}).get("StreamEnabled")
    return table.get("LatestStreamArn") if is_on else None


def _described(values: Fields, context: Context) -> TableDescriptionTypeDef:
    return dynamodb(context).describe_table(TableName=str(values["table"]))["Table"]


def _create(params: Fields, context: Context) -> Fields:
    table, has_asked = _described(params, context), "asked" in context.callback
    if table["TableStatus"] != "ACTIVE":
        raise pending(context, "the table is not active yet")
    if arn := stream_of(table):
        return {"arn": arn, "is_ours": has_asked}
    if not has_asked:
        dynamodb(context).update_table(
            TableName=params["table"],
            StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"},
        )
    raise pending(context, "the stream is starting", asked=True)


def _read(key: Fields, context: Context) -> Fields:
    if stream_of(_described(key, context)) != key["arn"]:
        raise ResourceNotFoundError("the stream has been turned off")
    return {}


def _delete(key: Fields, state: Fields, context: Context) -> None:
    _read(key, context)
    if state["is_ours"]:
        dynamodb(context).update_table(
            TableName=key["table"], StreamSpecification={"StreamEnabled": False}
        )


def _discover(params: Fields, context: Context) -> Found | None:
    arn = stream_of(_described(params, context))
    return Found({"arn": arn, "is_ours": False}, is_ours=True) if arn else None


Stream = define_resource(
    "aws/dynamodb/Stream",
    schema={
        "table": param(str, secondary_key=True),
        "arn": computed(str, primary_key=True),
        "is_ours": computed(bool, hidden=True),
    },
    create=_create,
    read=_read,
    delete=_delete,
    discover=_discover,
    max_attempts=MAX_ATTEMPTS,
)
