"""`topic()`: an SNS topic."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.settings import Settings
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, Service
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    kept_name,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)

if TYPE_CHECKING:
    from types_boto3_sns import SNSClient

sns: Service[SNSClient] = Service(
    "sns",
    reads="GetTopicAttributes ListTagsForResource",
    changes="CreateTopic DeleteTopic SetTopicAttributes TagResource",
    not_found=("NotFound", "ResourceNotFound"),
)


def _arn(key: Fields, context: Context) -> str:
    return str(context.session("aws").arn("sns", key["name"]))


def _tags(key: Fields, context: Context) -> dict[str, str]:
    reply = sns(context).list_tags_for_resource(ResourceArn=_arn(key, context))
    return tag_map(reply.get("Tags", ()))


def _read(key: Fields, context: Context) -> Fields:
    attributes = sns(context).get_topic_attributes(TopicArn=_arn(key, context))["Attributes"]
    require_ours(_tags(key, context), context)
    return {"arn": attributes["TopicArn"], "display_name": attributes.get("DisplayName", "")}


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        sns(context).create_topic(
            Name=params["name"],
            Attributes={"DisplayName": params["display_name"]} if params["display_name"] else {},
            Tags=tag_list(owner_tags(context)),
        )

    create_and_await(context, lambda: _read(params, context), create)


def _update(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    arn, name = _read(key, context)["arn"], params["display_name"]
    sns(context).set_topic_attributes(
        TopicArn=arn, AttributeName="DisplayName", AttributeValue=name
    )


def _claim(values: Fields, context: Context) -> None:
    sns(context).tag_resource(ResourceArn=_arn(values, context), Tags=tag_list(owner_tags(context)))


def _assess(before: Fields | None, after: Fields | None) -> Iterator[DataLoss]:
    if before and not after:
        yield DataLoss("deletes its subscriptions, whoever made them")


Topic = define_resource(
    "aws/sns/Topic",
    schema={
        "name": derived(str, primary_key=True),
        "display_name": param(str),
        "arn": computed(str),
    },
    derive_params=lambda derivation: kept_name(derivation, 256),
    create=_create,
    read=_read,
    update=_update,
    delete=lambda key, _, context: sns(context).delete_topic(TopicArn=_read(key, context)["arn"]),
    assess=_assess,
    discover=lambda params, context: found_by(_tags(params, context), context),
    claim=_claim,
    max_attempts=MAX_ATTEMPTS,
)


class TopicSettings(Settings):
    """An SNS topic, which functions can publish to. Subscriptions are made outside the app.

    ```ts
    export const alerts = topic({ id: "alerts", displayName: "Shop" });
    ```
    """

    display_name: Annotated[str, Field(max_length=100)] = setting("The sender in its emails.", "")


def _expand(topic: Construct[TopicSettings], group: ResourceGroup, _: App) -> Mapping[str, Value]:
    made = group.add(Topic, "", {"display_name": topic.settings.display_name})
    return {"arn": ref(made, "arn"), "name": ref(made, "name"), "id": topic.id}


SnsTopic = define_construct(
    "aws/topic",
    made_by=Factory("sns", "topic"),
    label="topic",
    settings=TopicSettings,
    expand=_expand,
    outputs={
        "arn": OutputInfo("What `Publish` takes.", name_after(arn_start("sns"))),
        "name": OutputInfo("Its name in SNS."),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows SNS actions on this topic.",
        "sns",
        {"": "Publish Subscribe GetTopicAttributes ListSubscriptionsByTopic"},
        authorized_by={"PublishBatch": "Publish"},
    ),
)
