"""An EventBridge rule that fires on a schedule, and its target."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from notation_core.cloud.model.consequences import Consequence
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, await_visible, in_steps, pending
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    kept_name,
    marked_token,
    marker,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.resources.alias import as_trigger, qualified, target_fields
from notation_core.cloud.providers.aws.services import events
from notation_core.cloud.providers.aws.timing import has_ended

if TYPE_CHECKING:
    from types_boto3_events.type_defs import (
        DescribeRuleResponseTypeDef,
        PutTargetsResponseTypeDef,
        RemoveTargetsResponseTypeDef,
        TargetOutputTypeDef,
        TargetTypeDef,
    )


def _rule(key: Fields, context: Context) -> tuple[DescribeRuleResponseTypeDef, dict[str, str]]:
    rule = events(context).describe_rule(Name=key["name"])
    return rule, tag_map(
        events(context).list_tags_for_resource(ResourceARN=rule["Arn"]).get("Tags", ())
    )


def _read_rule(key: Fields, context: Context) -> Fields:
    rule, tags = _rule(key, context)
    require_ours(tags, context)
    fields: Fields = {"arn": rule["Arn"], "schedule": rule.get("ScheduleExpression", "")}
    is_enabled = rule["State"] != "DISABLED"
    if is_enabled or _targets(key["name"], context):
        fields["enabled"] = is_enabled
    return fields


def _put_rule(params: Fields, context: Context, *, has_target: bool) -> None:
    """A rule with no target would fire into nothing, so it is left for its target to enable."""
    events(context).put_rule(
        Name=params["name"],
        ScheduleExpression=params["schedule"],
        State="ENABLED" if params["enabled"] and has_target else "DISABLED",
        Tags=tag_list(owner_tags(context)),
    )


def _create_rule(params: Fields, context: Context) -> None:
    def look_up() -> None:
        _read_rule(params, context)

    create_and_await(context, look_up, lambda: _put_rule(params, context, has_target=False))


def _update_rule(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    _put_rule(params, context, has_target=bool(_targets(key["name"], context)))


def _assess_rule(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    """A build has no clock, so this is checked here. A rule that has had its time may stay."""
    is_new = after and (not before or before["schedule"] != after["schedule"])
    if (
        after
        and is_new
        and after["enabled"]
        and has_ended(after["schedule"], datetime.now(timezone.utc))
    ):
        raise ResourceError(
            f"{after['schedule']} is in the past, so it would never run. "
            "Give a later time, or set enabled: false"
        )
    return iter(())


def _claim_rule(values: Fields, context: Context) -> None:
    arn, tags = _rule(values, context)[0]["Arn"], tag_list(owner_tags(context))
    events(context).tag_resource(ResourceARN=arn, Tags=tags)


def _delete_rule(key: Fields, _: Fields, context: Context) -> None:
    _read_rule(key, context)
    if targets := _targets(key["name"], context):
        with suppress(ResourceNotFoundError):
            _remove_targets(key["name"], [target["Id"] for target in targets], context)
    events(context).delete_rule(Name=key["name"])


Rule = define_resource(
    "aws/events/Rule",
    schema={
        "name": derived(str, primary_key=True),
        "schedule": param(str),
        "enabled": param(bool),
        "arn": computed(str),
    },
    derive_params=lambda derivation: kept_name(derivation, 64),
    create=_create_rule,
    read=_read_rule,
    update=_update_rule,
    delete=_delete_rule,
    assess=_assess_rule,
    discover=lambda params, context: found_by(_rule(params, context)[1], context),
    claim=_claim_rule,
    max_attempts=MAX_ATTEMPTS,
)


def _targets(rule: str, context: Context) -> list[TargetOutputTypeDef]:
    pages = events(context).get_paginator("list_targets_by_rule").paginate(Rule=rule)
    return [target for page in pages for target in page.get("Targets", ())]


def _remove_targets(rule: str, ids: list[str], context: Context) -> None:
    _check_entries(events(context).remove_targets(Rule=rule, Ids=ids), context)


def _check_entries(
    reply: PutTargetsResponseTypeDef | RemoveTargetsResponseTypeDef, context: Context
) -> None:
    """These calls report a failure in a successful reply."""
    for entry in reply.get("FailedEntries", ()):
        reason = f"{entry['ErrorCode']}: {entry.get('ErrorMessage', '')}"
        if entry["ErrorCode"] == "ConcurrentModificationException":
            raise pending(context, reason)
        raise ResourceError(f"EventBridge refused the target: {reason}")


def _read_target(key: Fields, context: Context) -> Fields:
    for target in _targets(key["rule"], context):
        if target["Id"] == marker(context):
            template = target.get("InputTransformer", {}).get("InputTemplate", "")
            return {**target_fields(target["Arn"]), "input_template": template}
    raise ResourceNotFoundError(f"the rule {key['rule']} has no target of ours")


def _discover_target(params: Fields, context: Context) -> Found | None:
    for target in _targets(str(params["rule"]), context):
        if token := marked_token(target["Id"]):
            return Found({}, is_ours=True, token=token)
    return None


def _put_target(params: Fields, context: Context) -> None:
    target: TargetTypeDef = {
        "Id": marker(context),
        "Arn": qualified(params),
        "InputTransformer": {
            "InputPathsMap": {"time": "$.time"},
            "InputTemplate": params["input_template"],
        },
    }
    rule = params["rule"]

    def enable() -> None:
        if (
            params.get("enables_rule")
            and events(context).describe_rule(Name=rule)["State"] == "DISABLED"
        ):
            events(context).enable_rule(Name=rule)

    in_steps(
        context,
        put=lambda: _check_entries(
            events(context).put_targets(Rule=rule, Targets=[target]), context
        ),
        settle=lambda: await_visible(context, lambda: _read_target(params, context)),
        enable=enable,
    )


def _delete_target(key: Fields, _: Fields, context: Context) -> None:
    _read_target(key, context)
    _remove_targets(key["rule"], [marker(context)], context)


Target = as_trigger(
    define_resource(
        "aws/events/Target",
        schema={
            "rule": param(str, primary_key=True),
            "function_arn": param(str),
            "alias": param(str, optional=True),
            "input_template": param(str),
            "enables_rule": param(bool, optional=True, hidden=True, volatile=True),
        },
        create=_put_target,
        read=_read_target,
        update=lambda _key, _patch, params, _state, context: _put_target(params, context),
        delete=_delete_target,
        discover=_discover_target,
        max_attempts=MAX_ATTEMPTS,
    ),
    selected_by=("rule", "input_template"),
)
