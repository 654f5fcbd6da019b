"""Log groups. A function's comes first, so it also gives the function's name and future ARN."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import AfterValidator

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import SchemaItem, computed, derived, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, AwsError, await_visible, in_steps
from notation_core.cloud.providers.aws.ownership import (
    OWNER_TAG,
    create_once,
    found_by,
    require_ours,
)
from notation_core.cloud.providers.aws.services import logs
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

_PREFIX = "/aws/lambda/"
# Each group outside this prefix takes room in an account's one small policy for log delivery.
_API_PREFIX = "/aws/vendedlogs/apigateway/"
_RETENTION_DAYS = (
    *(1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365),
    *(400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653),
)


def _check_retention(days: int) -> int:
    if days not in _RETENTION_DAYS:
        raise ValueError(f"CloudWatch takes one of {', '.join(map(str, _RETENTION_DAYS))}")
    return days


RetentionDays = Annotated[int, AfterValidator(_check_retention)]


def _names(derivation: Derivation) -> Fields:
    recorded = derivation.recorded
    kept = recorded.get("function_name") or recorded.get("name", "").removeprefix(_PREFIX)
    function_name = kept or derivation.cloud_name(64, id_suffix="-logs")
    return {"name": _PREFIX + function_name, "function_name": function_name}


def _api_name(derivation: Derivation) -> Fields:
    kept = derivation.recorded.get("name")
    return {"name": kept or _API_PREFIX + derivation.cloud_name(128, id_suffix="-logs")}


def _group(name: str, context: Context) -> Fields:
    """With its `tags`, and its `arn` in the form that they take."""
    pages = logs(context).get_paginator("describe_log_groups").paginate(logGroupNamePrefix=name)
    for group in (group for page in pages for group in page.get("logGroups", ())):
        if group["logGroupName"] == name:
            arn = group["arn"].removesuffix(":*")
            tags = logs(context).list_tags_for_resource(resourceArn=arn).get("tags", {})
            return {**group, "arn": arn, "tags": tags}
    raise ResourceNotFoundError(f"there is no log group {name}")


def _read(key: Fields, context: Context) -> Fields:
    """Lambda makes a missing group again, with no tags. It belongs to whoever has the function."""
    group = _group(key["name"], context)
    is_tagged = OWNER_TAG in group["tags"]
    if is_tagged or not key["name"].startswith(_PREFIX):
        require_ours(group["tags"], context)
    elif not context.recorded:
        raise ResourceNotFoundError("the log group is not ours yet")
    function = f"function:{key['name'].removeprefix(_PREFIX)}"
    return {
        "arn": group["arn"],
        "function_arn": context.session("aws").arn("lambda", function),
        "retention_days": group.get("retentionInDays"),
        "tagged": is_tagged,
    }


def _add_tags(key: Fields, tags: dict[str, str], context: Context) -> None:
    logs(context).tag_resource(resourceArn=_group(key["name"], context)["arn"], tags=tags)


def _remove_tags(key: Fields, names: list[str], context: Context) -> None:
    logs(context).untag_resource(resourceArn=_group(key["name"], context)["arn"], tagKeys=names)


def _discover(params: Fields, context: Context) -> Found:
    tags = _group(params["name"], context)["tags"]
    if OWNER_TAG not in tags and params["name"].startswith(_PREFIX):
        return Found({}, is_ours=True)
    return found_by(tags, context)


def _assess(before: Fields | None, after: Fields | None) -> Iterator[DataLoss]:
    # One that lacks our tag is first taken back, which deletes nothing.
    if before and after and before.get("tagged", True):
        old, new = before["retention_days"], after["retention_days"]
        if new is not None and (old is None or new < old):
            yield DataLoss(f"deletes logs that are older than {new} days")


def _set_retention(params: Fields, context: Context) -> None:
    name = params["name"]
    if params["retention_days"] is None:
        logs(context).delete_retention_policy(logGroupName=name)
    else:
        logs(context).put_retention_policy(
            logGroupName=name, retentionInDays=params["retention_days"]
        )


def _set_first_retention(params: Fields, context: Context) -> None:
    """A group that came with logs keeps them until a plan has shown their loss."""
    has_logs = _group(params["name"], context).get("storedBytes")
    if params["retention_days"] is not None and not has_logs:
        _set_retention(params, context)


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        try:
            logs(context).create_log_group(
                logGroupName=params["name"], tags=all_tags(params, context)
            )
        except AwsError as error:
            if error.code != "ResourceAlreadyExistsException":
                raise
            _add_tags(params, all_tags(params, context), context)

    in_steps(
        context,
        create=lambda: create_once(lambda: _read(params, context), create),
        settle=lambda: await_visible(context, lambda: _read(params, context)),
        retain=lambda: _set_first_retention(params, context),
    )


def _update(_key: Fields, _patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    is_tagged = state.get("tagged", True)
    if is_tagged and context.recorded:
        _set_retention(params, context)
    else:
        _set_first_retention(params, context)
    if not is_tagged:
        _add_tags(params, all_tags(params, context), context)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _read(key, context)
    logs(context).delete_log_group(logGroupName=key["name"])


def _define(type: str, names: Callable[[Derivation], Fields], **schema: SchemaItem) -> ResourceType:
    resource = define_resource(
        type,
        schema={
            "name": derived(str, primary_key=True),
            "retention_days": param(int, optional=True),
            "arn": computed(str),
            "tagged": computed(bool, hidden=True),
            **schema,
        },
        derive_params=names,
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        holds_data=True,
        assess=_assess,
        discover=_discover,
        max_attempts=MAX_ATTEMPTS,
    )
    return with_tags(
        resource,
        read=lambda key, context: _group(key["name"], context)["tags"],
        add=_add_tags,
        remove=_remove_tags,
    )


LogGroup = _define(
    "aws/logs/LogGroup",
    _names,
    function_name=derived(str, immutable=True, hidden=True),
    function_arn=computed(str, hidden=True),
)
AccessLogs = _define("aws/logs/AccessLogGroup", _api_name)
