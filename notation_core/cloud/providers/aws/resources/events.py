"""An EventBridge rule, which has a schedule or a pattern, and its target."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import Consequence
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import (
    MAX_ATTEMPTS,
    await_visible,
    if_given,
    in_steps,
    pending,
)
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    kept_name,
    marked_token,
    marker,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.resources.alias import as_trigger, qualified, target_fields
from notation_core.cloud.providers.aws.services import events
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags
from notation_core.cloud.providers.aws.timing import has_ended

if TYPE_CHECKING:
    from types_boto3_events.type_defs import (
        DescribeRuleResponseTypeDef,
        PutTargetsResponseTypeDef,
        RemoveTargetsResponseTypeDef,
        TargetOutputTypeDef,
        TargetTypeDef,
    )

_PATTERN_LIMIT = 2048


def _bus(values: Fields) -> str:
    """None is the default bus."""
    bus: str | None = values.get("bus")
    return if_given(bus)


def with_event_tags(resource: ResourceType, arn: Callable[[Fields, Context], str]) -> ResourceType:
    def add(key: Fields, tags: dict[str, str], context: Context) -> None:
        events(context).tag_resource(ResourceARN=arn(key, context), Tags=tag_list(tags))

    def remove(key: Fields, names: list[str], context: Context) -> None:
        events(context).untag_resource(ResourceARN=arn(key, context), TagKeys=names)

    return with_tags(
        resource,
        read=lambda key, context: tags_of(arn(key, context), context),
        add=add,
        remove=remove,
    )


def tags_of(arn: str, context: Context) -> dict[str, str]:
    return tag_map(events(context).list_tags_for_resource(ResourceARN=arn).get("Tags", ()))


def _rule(key: Fields, context: Context) -> tuple[DescribeRuleResponseTypeDef, dict[str, str]]:
    rule = events(context).describe_rule(Name=key["name"], EventBusName=_bus(key))
    return rule, tags_of(rule["Arn"], context)


def _read_rule(key: Fields, context: Context) -> Fields:
    rule, tags = _rule(key, context)
    require_ours(tags, context)
    fields: Fields = {
        "arn": rule["Arn"],
        "schedule": rule.get("ScheduleExpression") or None,
        "pattern": json.loads(rule.get("EventPattern") or "null"),
    }
    is_enabled = rule["State"] != "DISABLED"
    if is_enabled or _targets(_of_rule(key), context):
        fields["enabled"] = is_enabled
    return fields


def _put_rule(params: Fields, context: Context, *, has_target: bool) -> None:
    """A rule with no target would fire into nothing, so it is left for its target to enable."""
    events(context).put_rule(
        Name=params["name"],
        EventBusName=_bus(params),
        ScheduleExpression=params["schedule"],
        EventPattern=if_given(params["pattern"] and _compact(params["pattern"])),
        State="ENABLED" if params["enabled"] and has_target else "DISABLED",
        Tags=tag_list(all_tags(params, context)),
    )


def _create_rule(params: Fields, context: Context) -> None:
    def look_up() -> None:
        _read_rule(params, context)

    create_and_await(context, look_up, lambda: _put_rule(params, context, has_target=False))


def _update_rule(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    _put_rule(params, context, has_target=bool(_targets(_of_rule(key), context)))


def _assess_rule(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    """A build has no clock, so this is checked here. A rule that has had its time may stay."""
    is_new = after and (not before or before["schedule"] != after["schedule"])
    if (
        after
        and is_new
        and after["schedule"]
        and after["enabled"]
        and has_ended(after["schedule"], datetime.now(timezone.utc))
    ):
        raise ResourceError(
            f"{after['schedule']} is in the past, so it would never run. "
            "Give a later time, or set enabled: false"
        )
    return iter(())


def _compact(pattern: Fields) -> str:
    return json.dumps(pattern, separators=(",", ":"), ensure_ascii=False)


def _check_rule(params: Fields) -> None:
    if is_known(params["pattern"]) and (size := len(_compact(params["pattern"]))) > _PATTERN_LIMIT:
        raise ResourceError(
            f"its pattern has {size:,} characters, and EventBridge allows {_PATTERN_LIMIT:,}"
        )


def _delete_rule(key: Fields, _: Fields, context: Context) -> None:
    _read_rule(key, context)
    if targets := _targets(_of_rule(key), context):
        with suppress(ResourceNotFoundError):
            _remove_targets(_of_rule(key), [target["Id"] for target in targets], context)
    events(context).delete_rule(Name=key["name"], EventBusName=_bus(key))


Rule = with_event_tags(
    define_resource(
        "aws/events/Rule",
        schema={
            "name": derived(str, primary_key=True),
            "bus": param(str, optional=True, secondary_key=True),
            "schedule": param(str, optional=True),
            "pattern": param(dict[str, Any], optional=True),
            "enabled": param(bool),
            "arn": computed(str),
        },
        derive_params=lambda derivation: kept_name(derivation, 64),
        create=_create_rule,
        read=_read_rule,
        update=_update_rule,
        delete=_delete_rule,
        check=_check_rule,
        assess=_assess_rule,
        discover=lambda params, context: found_by(_rule(params, context)[1], context),
        max_attempts=MAX_ATTEMPTS,
    ),
    lambda key, context: _rule(key, context)[0]["Arn"],
)


def _of_rule(rule: Fields) -> Fields:
    """The key of its targets."""
    return {"rule": rule["name"], "bus": rule["bus"]}


def _targets(key: Fields, context: Context) -> list[TargetOutputTypeDef]:
    pages = (
        events(context)
        .get_paginator("list_targets_by_rule")
        .paginate(Rule=str(key["rule"]), EventBusName=_bus(key))
    )
    return [target for page in pages for target in page.get("Targets", ())]


def _remove_targets(key: Fields, ids: list[str], context: Context) -> None:
    _check_entries(
        events(context).remove_targets(Rule=key["rule"], EventBusName=_bus(key), Ids=ids), context
    )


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
    for target in _targets(key, context):
        if target["Id"] == marker(context):
            template = target.get("InputTransformer", {}).get("InputTemplate")
            return {**target_fields(target["Arn"]), "input_template": template}
    raise ResourceNotFoundError(f"the rule {key['rule']} has no target of ours")


def _discover_target(params: Fields, context: Context) -> Found | None:
    for target in _targets(params, context):
        if token := marked_token(target["Id"]):
            return Found({}, is_ours=True, token=token)
    return None


def _put_target(params: Fields, context: Context) -> None:
    target: TargetTypeDef = {
        "Id": marker(context),
        "Arn": qualified(params),
    }
    if template := params["input_template"]:
        paths = {name: f"$.{name}" for name in re.findall(r"<(\w+)>", template)}
        target["InputTransformer"] = {"InputPathsMap": paths, "InputTemplate": template}
    rule, bus = params["rule"], _bus(params)

    def enable() -> None:
        if (
            params.get("enables_rule")
            and events(context).describe_rule(Name=rule, EventBusName=bus)["State"] == "DISABLED"
        ):
            events(context).enable_rule(Name=rule, EventBusName=bus)

    in_steps(
        context,
        put=lambda: _check_entries(
            events(context).put_targets(Rule=rule, EventBusName=bus, Targets=[target]), context
        ),
        settle=lambda: await_visible(context, lambda: _read_target(params, context)),
        enable=enable,
    )


def _delete_target(key: Fields, _: Fields, context: Context) -> None:
    _read_target(key, context)
    _remove_targets(key, [marker(context)], context)


Target = as_trigger(
    define_resource(
        "aws/events/Target",
        schema={
            "rule": param(str, primary_key=True),
            "bus": param(str, optional=True, secondary_key=True),
            "function_arn": param(str),
            "alias": param(str, optional=True),
            "input_template": param(str, optional=True),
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
