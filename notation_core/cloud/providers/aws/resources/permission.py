"""What lets another service invoke a function."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, AwsError, if_given
from notation_core.cloud.providers.aws.ownership import create_and_await, marked_token, marker
from notation_core.cloud.providers.aws.resources.function import function_lock
from notation_core.cloud.providers.aws.services import lambda_

if TYPE_CHECKING:
    from types_boto3_lambda.type_defs import AddPermissionRequestTypeDef


def statements_of(
    function: str, alias: str | None, context: Context
) -> Iterator[tuple[str, Fields]]:
    """Each statement's ID, with its fields."""
    reply = lambda_(context).get_policy(FunctionName=function, Qualifier=if_given(alias))
    for statement in json.loads(reply["Policy"])["Statement"]:
        principal = statement["Principal"]
        service = principal.get("Service", "") if isinstance(principal, dict) else principal
        source = statement.get("Condition", {}).get("ArnLike", {}).get("AWS:SourceArn", "")
        yield statement.get("Sid", ""), {"service": service, "source_arn": source}


def _read_permission(key: Fields, context: Context) -> Fields:
    for id, fields in statements_of(key["function"], key["alias"], context):
        if id == marker(context):
            return fields
    raise ResourceNotFoundError(f"the policy of {key['function']} has no statement of ours")


def _discover_permission(params: Fields, context: Context) -> Found | None:
    alias = params["alias"] if is_known(params["alias"]) else None
    for id, fields in statements_of(str(params["function"]), alias, context):
        if marked_token(id) and fields["source_arn"] == params["source_arn"]:
            return Found({"alias": alias}, is_ours=True, token=marked_token(id))
    return None


def add_statement(statement: AddPermissionRequestTypeDef, context: Context) -> None:
    try:
        lambda_(context).add_permission(**statement)
    except AwsError as error:
        # Reads of a policy lag, and only an earlier attempt of ours can have used this ID.
        if error.code != "ResourceConflictException" or "already exist" not in str(error):
            raise


def _create_permission(params: Fields, context: Context) -> None:
    statement: AddPermissionRequestTypeDef = {
        "FunctionName": params["function"],
        "Qualifier": params["alias"],
        "StatementId": marker(context),
        "Action": "lambda:InvokeFunction",
        "Principal": params["service"],
        "SourceArn": params["source_arn"],
    }
    if params["service"] == "s3.amazonaws.com":
        # A bucket's ARN names no account, and any account may take the name of a deleted one.
        statement["SourceAccount"] = context.session("aws").identity["account"]
    create_and_await(
        context,
        lambda: _read_permission(params, context),
        lambda: add_statement(statement, context),
    )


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
