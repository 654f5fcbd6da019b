"""A function URL, with its alias and its public permissions.

They are one resource because their order depends on the change: new code must not be served on a
URL that is still open, nor old code on one that has just been opened.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, in_steps
from notation_core.cloud.providers.aws.cors import CORS_PARAM
from notation_core.cloud.providers.aws.ownership import marker
from notation_core.cloud.providers.aws.resources import alias
from notation_core.cloud.providers.aws.resources.function import function_lock
from notation_core.cloud.providers.aws.resources.permission import add_statement, statements_of
from notation_core.cloud.providers.aws.services import lambda_

if TYPE_CHECKING:
    from types_boto3_lambda.type_defs import AddPermissionRequestTypeDef

_OPEN = "NONE"


def _as_alias(params: Fields) -> Fields:
    return {**params, "serves": [], "is_dedicated": True}


def _public_statements(key: Fields, context: Context) -> list[AddPermissionRequestTypeDef]:
    """Lambda wants both."""
    to_url: AddPermissionRequestTypeDef = {
        "FunctionName": key["function"],
        "Qualifier": key["name"],
        "Principal": "*",
        "StatementId": f"{marker(context)}-url",
        "Action": "lambda:InvokeFunctionUrl",
    }
    to_code = to_url.copy()
    to_url["FunctionUrlAuthType"] = "NONE"
    to_code["StatementId"], to_code["Action"] = f"{marker(context)}-code", "lambda:InvokeFunction"
    to_code["InvokedViaFunctionUrl"] = True
    return [to_url, to_code]


def _present_statements(key: Fields, context: Context) -> list[str]:
    wanted = [each["StatementId"] for each in _public_statements(key, context)]
    with suppress(ResourceNotFoundError):
        return [
            id for id, _ in statements_of(key["function"], key["name"], context) if id in wanted
        ]
    return []


def _allow_everyone(key: Fields, context: Context) -> None:
    present = _present_statements(key, context)
    for statement in _public_statements(key, context):
        if statement["StatementId"] not in present:
            add_statement(statement, context)


def _revoke(key: Fields, context: Context) -> None:
    for id in _present_statements(key, context):
        lambda_(context).remove_permission(
            FunctionName=key["function"], Qualifier=key["name"], StatementId=id
        )


def _configure(key: Fields, params: Fields, context: Context) -> None:
    client, function, name = lambda_(context), key["function"], key["name"]
    auth, cors = params["auth"], params["cors"]
    try:
        actual = client.get_function_url_config(FunctionName=function, Qualifier=name)
    except ResourceNotFoundError:
        client.create_function_url_config(
            FunctionName=function, Qualifier=name, AuthType=auth, Cors=cors
        )
        return
    if actual["AuthType"] != auth or not CORS_PARAM.equal(cors, actual.get("Cors")):
        client.update_function_url_config(
            FunctionName=function, Qualifier=name, AuthType=auth, Cors=cors or {}
        )


def _create(params: Fields, context: Context) -> Fields:
    # After a wait, this finds the alias that it has made.
    key = alias.create(_as_alias(params), context)
    if params["auth"] == _OPEN:
        _allow_everyone(key, context)
    _configure(key, params, context)
    return key


def _update(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    def point() -> None:
        alias.point(key["name"], _as_alias(params), context, is_new=False)

    def configure() -> None:
        _configure(key, params, context)

    if params["auth"] == _OPEN:
        in_steps(context, point=point, allow=lambda: _allow_everyone(key, context), open=configure)
    else:
        in_steps(context, close=configure, point=point, revoke=lambda: _revoke(key, context))


def _read(key: Fields, context: Context) -> Fields:
    fields = alias.read(key, context)
    try:
        actual = lambda_(context).get_function_url_config(
            FunctionName=key["function"], Qualifier=key["name"]
        )
    except ResourceNotFoundError:
        # A create was cut short, or someone has deleted it. An update makes it.
        return {**fields, "auth": ""}
    auth: str = actual["AuthType"]
    if auth == _OPEN and len(_present_statements(key, context)) < 2:
        auth = f"{_OPEN}, without its permissions"
    return {
        **fields,
        "auth": auth,
        "cors": actual.get("Cors") or None,
        "url": actual["FunctionUrl"],
        "arn": context.session("aws").arn("lambda", f"function:{key['function']}:{key['name']}"),
    }


def _delete(key: Fields, _: Fields, context: Context) -> None:
    client = lambda_(context)
    with suppress(ResourceNotFoundError):
        client.delete_function_url_config(FunctionName=key["function"], Qualifier=key["name"])
    client.delete_alias(FunctionName=key["function"], Name=key["name"])


def _discover(params: Fields, context: Context) -> Found | None:
    found = alias.discover(_as_alias(params), context)
    return found and Found({"name": found.fields["name"]}, is_ours=True, token=found.token)


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if before and not after:
        yield Gap(f"{before.get('url')} stops answering. Another function has another URL")


FunctionUrl = define_resource(
    "aws/lambda/FunctionUrl",
    schema={
        "function": param(str, secondary_key=True),
        "revision": param(str, hidden=True),
        "version": alias.VERSION,
        "auth": param(str),
        "cors": CORS_PARAM,
        "name": computed(str, primary_key=True),
        "url": computed(str),
        "arn": computed(str),
    },
    create=_create,
    read=_read,
    update=_update,
    delete=_delete,
    find=alias.find,
    discover=_discover,
    assess=_assess,
    replacement="create_first",
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)
