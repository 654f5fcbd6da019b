"""`topic.subscribe()`. Its topic adds its resources."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import model_validator

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, OfType, Settings
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.model.values import Output, Ref
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS
from notation_core.cloud.providers.aws.declaring import Method, define_construct, setting
from notation_core.cloud.providers.aws.entrances import (
    MAX_EVENT_AGE,
    ON_FAILURE,
    RETRIES,
    Destination,
    EventAge,
    Retries,
    add_entrance,
    failure_grants,
    is_fifo,
)
from notation_core.cloud.providers.aws.ownership import ours_if_found
from notation_core.cloud.providers.aws.patterns import Pattern
from notation_core.cloud.providers.aws.resources.alias import qualified
from notation_core.cloud.providers.aws.resources.sns import sns
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger

_SCOPES = {"attributes": "MessageAttributes", "body": "MessageBody"}


def _find(params: Fields, context: Context) -> Fields | None:
    """Its alias shows that it is ours."""
    paginator = sns(context).get_paginator("list_subscriptions_by_topic")
    for page in paginator.paginate(TopicArn=str(params["topic_arn"])):
        for each in page.get("Subscriptions", ()):
            if each["Endpoint"] == qualified(params):
                return {"arn": each["SubscriptionArn"]}
    return None


def _create(params: Fields, context: Context) -> Fields:
    attributes = {}
    if params["filter"]:
        attributes = {
            "FilterPolicyScope": params["scope"],
            "FilterPolicy": json.dumps(params["filter"]),
        }
    # The same request again gives the same subscription.
    made = sns(context).subscribe(
        TopicArn=params["topic_arn"],
        Protocol="lambda",
        Endpoint=qualified(params),
        Attributes=attributes,
        ReturnSubscriptionArn=True,
    )
    return {"arn": made["SubscriptionArn"]}


def _read(key: Fields, context: Context) -> Fields:
    actual = sns(context).get_subscription_attributes(SubscriptionArn=key["arn"])["Attributes"]
    pattern = json.loads(actual.get("FilterPolicy") or "{}") or None
    scope = actual.get("FilterPolicyScope", _SCOPES["attributes"])
    return {"filter": pattern, "scope": pattern and scope}


def _update(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    changes = [("FilterPolicy", json.dumps(params["filter"] or {}))]
    if params["scope"] and params["scope"] != _read(key, context)["scope"]:
        # Between the two calls every message gets through, where a mismatch would drop them all.
        changes[:0] = [("FilterPolicy", "{}"), ("FilterPolicyScope", params["scope"])]
    for name, value in changes:
        sns(context).set_subscription_attributes(
            SubscriptionArn=key["arn"], AttributeName=name, AttributeValue=value
        )


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if before and after and before["filter"] != after["filter"]:
        yield Gap("SNS may use the old filter for 15 minutes")


Subscription = define_resource(
    "aws/sns/Subscription",
    schema={
        "topic_arn": param(str, immutable=True),
        "function_arn": param(str, immutable=True),
        "alias": param(str, immutable=True),
        "filter": param(dict[str, Any], optional=True),
        "scope": param(str, optional=True),
        "arn": computed(str, primary_key=True),
    },
    create=_create,
    read=_read,
    update=_update,
    delete=lambda key, _, context: sns(context).unsubscribe(SubscriptionArn=key["arn"]),
    find=_find,
    discover=ours_if_found(_find),
    assess=_assess,
    max_attempts=MAX_ATTEMPTS,
)

_TOPIC_ARN = ArnInEvent("topic", ("Records", 0, "Sns", "TopicArn"))
SNS_MESSAGE = HandlerKind(
    "snsMessage",
    "For `topic.subscribe`. Throwing has the message tried again.",
    "SnsEvent",
    source=_TOPIC_ARN,
)


class SubscribeSettings(Settings):
    """Sends each of the topic's messages to a handler.

    ```ts
    alerts.subscribe(pager.wake, { filter: { severity: ["high"] } });
    ```
    """

    topic: Annotated[ConstructRef, OfType("aws/topic")]
    handler: Annotated[HandlerRef, Takes(SNS_MESSAGE)]
    filter: Pattern | None = setting(
        "A [pattern](events.md#filters) that a message must match.", None
    )
    filter_on: Literal["attributes", "body"] = setting(
        "What the filter reads. A body must be JSON.", "attributes"
    )
    retries: Retries | None = RETRIES
    max_event_age: EventAge | None = MAX_EVENT_AGE
    on_failure: Destination | None = ON_FAILURE

    @model_validator(mode="after")
    def _attributes_are_flat(self) -> SubscribeSettings:
        is_nested = any(isinstance(each, dict) for each in (self.filter or {}).values())
        if is_nested and self.filter_on == "attributes":
            raise ValueError('attributes are not nested: to match the JSON, set filterOn: "body"')
        return self


def add_subscriptions(topic: Construct[Any], arn: Ref, group: ResourceGroup, app: App) -> None:
    for subscription in app.attached_to(topic.id, Subscriber):
        settings, site = subscription.settings, subscription.site
        if is_fifo(topic):
            help = "subscribe a FIFO queue to it, and consume that"
            app.report(f"{topic.id} is a FIFO topic, which cannot invoke a function", site, help)
        caller = {"service": "sns.amazonaws.com", "source_arn": arn}
        entrance = add_entrance(group, subscription, app, caller=caller)
        config = {
            "topic_arn": arn,
            "filter": settings.filter,
            "scope": settings.filter and _SCOPES[settings.filter_on],
            **entrance.target,
        }
        name = (app.get(settings.handler.function), "subscription")
        group.add(Subscription, name, config, after=[entrance.permission], site=site)


def _trigger(subscription: Construct[SubscribeSettings]) -> Trigger:
    settings, topic = subscription.settings, subscription.settings.topic.id
    dispatch = _TOPIC_ARN.of(Output(topic, "arn"))
    return Trigger(settings.handler, f"topic {topic}", dispatch, grants=failure_grants(settings))


Subscriber = define_construct(
    "aws/topic-subscription",
    made_by=Method("topic", "subscribe"),
    label="subscription",
    settings=SubscribeSettings,
    identity=lambda subscription: f"{subscription.handler.function} to {subscription.topic.id}",
    trigger=_trigger,
)
