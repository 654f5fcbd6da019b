"""A function's log group. It comes first, so it also gives the function's name and future ARN."""

from __future__ import annotations

from notation_core.api import (
    Context,
    Derivation,
    Fields,
    ResourceNotFoundError,
    computed,
    define_resource,
    derived,
    param,
)
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client, await_visible, in_steps
from notation_core.providers.aws.ownership import create_once, owner_tags, require_ours

_PREFIX = "/aws/lambda/"


def _names(derivation: Derivation) -> Fields:
    function_name = derivation.cloud_name(64, id_suffix="-logs")
    return {"name": _PREFIX + function_name, "function_name": function_name}


def _read(key: Fields, context: Context) -> Fields:
    logs, name = Client(context, "logs"), key["name"]
    similar = logs.pages("describe_log_groups", "logGroups", "nextToken", logGroupNamePrefix=name)
    group = next((group for group in similar if group["logGroupName"] == name), None)
    if group is None:
        raise ResourceNotFoundError(f"there is no log group {name}")
    arn = group["arn"].removesuffix(":*")
    require_ours(logs.list_tags_for_resource(resourceArn=arn).get("tags", {}), context)
    function = f"function:{name.removeprefix(_PREFIX)}"
    return {
        "arn": arn,
        "function_arn": context.session("aws").arn("lambda", function),
        "retention_days": group.get("retentionInDays"),
    }


def _set_retention(params: Fields, context: Context) -> None:
    logs, name = Client(context, "logs"), params["name"]
    if params["retention_days"] is None:
        logs.delete_retention_policy(logGroupName=name)
    else:
        logs.put_retention_policy(logGroupName=name, retentionInDays=params["retention_days"])


def _create(params: Fields, context: Context) -> None:
    logs, name = Client(context, "logs"), params["name"]

    def retain() -> None:
        if params["retention_days"] is not None:
            _set_retention(params, context)

    in_steps(
        context,
        create=lambda: create_once(
            f"log group {name}",
            lambda: _read(params, context),
            lambda: logs.create_log_group(logGroupName=name, tags=owner_tags(context)),
        ),
        settle=lambda: await_visible(context, lambda: _read(params, context)),
        retain=retain,
    )


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _read(key, context)
    Client(context, "logs").delete_log_group(logGroupName=key["name"])


LogGroup = define_resource(
    "aws/logs/LogGroup",
    schema={
        "name": derived(str, primary_key=True),
        "function_name": derived(str, immutable=True, hidden=True),
        "retention_days": param(int, optional=True),
        "arn": computed(str),
        "function_arn": computed(str, hidden=True),
    },
    derive_params=_names,
    create=_create,
    read=_read,
    update=lambda _key, _patch, params, _state, context: _set_retention(params, context),
    delete=_delete,
    max_attempts=MAX_ATTEMPTS,
)
