"""An EventBridge rule that fires on a schedule, and its target."""

from __future__ import annotations

from notation_core.api import (
    Context,
    Fields,
    ResourceError,
    ResourceNotFoundError,
    computed,
    define_resource,
    derived,
    param,
)
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client, await_visible, in_steps, pending
from notation_core.providers.aws.ownership import (
    create_once,
    marker,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)


def _read_rule(key: Fields, context: Context) -> Fields:
    events = Client(context, "events")
    rule = events.describe_rule(Name=key["name"])
    tags = events.list_tags_for_resource(ResourceARN=rule["Arn"]).get("Tags", ())
    require_ours(tag_map(tags), context)
    return {
        "arn": rule["Arn"],
        "schedule": rule.get("ScheduleExpression", ""),
        "enabled": rule["State"] != "DISABLED",
    }


def _put_rule(params: Fields, context: Context) -> None:
    Client(context, "events").put_rule(
        Name=params["name"],
        ScheduleExpression=params["schedule"],
        State="ENABLED" if params["enabled"] else "DISABLED",
        Tags=tag_list(owner_tags(context)),
    )


def _create_rule(params: Fields, context: Context) -> None:
    def look_up() -> None:
        _read_rule(params, context)

    in_steps(
        context,
        create=lambda: create_once(
            f"rule {params['name']}", look_up, lambda: _put_rule(params, context)
        ),
        settle=lambda: await_visible(context, look_up),
    )


def _delete_rule(key: Fields, _: Fields, context: Context) -> None:
    _read_rule(key, context)
    if targets := _targets(key["name"], context):
        _remove_targets(key["name"], [target["Id"] for target in targets], context)
    Client(context, "events").delete_rule(Name=key["name"])


Rule = define_resource(
    "aws/events/Rule",
    schema={
        "name": derived(str, primary_key=True),
        "schedule": param(str),
        "enabled": param(bool),
        "arn": computed(str),
    },
    derive_params=lambda derivation: {"name": derivation.cloud_name(64)},
    create=_create_rule,
    read=_read_rule,
    update=lambda _key, _patch, params, _state, context: _put_rule(params, context),
    delete=_delete_rule,
    max_attempts=MAX_ATTEMPTS,
)


def _targets(rule: str, context: Context) -> list[Fields]:
    events = Client(context, "events")
    return list(events.pages("list_targets_by_rule", "Targets", "NextToken", Rule=rule))


def _remove_targets(rule: str, ids: list[str], context: Context) -> None:
    _check_entries(Client(context, "events").remove_targets(Rule=rule, Ids=ids), context)


def _check_entries(reply: Fields, context: Context) -> None:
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
            return {"function_arn": target["Arn"], "input_template": template}
    raise ResourceNotFoundError(f"the rule {key['rule']} has no target of ours")


def _put_target(params: Fields, context: Context) -> None:
    target = {
        "Id": marker(context),
        "Arn": params["function_arn"],
        "InputTransformer": {
            "InputPathsMap": {"time": "$.time"},
            "InputTemplate": params["input_template"],
        },
    }
    events = Client(context, "events")
    in_steps(
        context,
        put=lambda: _check_entries(
            events.put_targets(Rule=params["rule"], Targets=[target]), context
        ),
        settle=lambda: await_visible(context, lambda: _read_target(params, context)),
    )


def _delete_target(key: Fields, _: Fields, context: Context) -> None:
    _read_target(key, context)
    _remove_targets(key["rule"], [marker(context)], context)


Target = define_resource(
    "aws/events/Target",
    schema={
        "rule": param(str, primary_key=True),
        "function_arn": param(str),
        "input_template": param(str),
    },
    create=_put_target,
    read=_read_target,
    update=lambda _key, _patch, params, _state, context: _put_target(params, context),
    delete=_delete_target,
    max_attempts=MAX_ATTEMPTS,
)
