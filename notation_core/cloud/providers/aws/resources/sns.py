"""An SNS topic."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from notation_core.cloud.model.consequences import Consequence, DataLoss
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, Service
from notation_core.cloud.providers.aws.encryption import KEY_PARAM, key_change
from notation_core.cloud.providers.aws.existing import Arn, ArnForm, define_existing_resource
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    if_managed,
    is_managed,
    kept_name,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_sns import SNSClient

sns: Service[SNSClient] = Service(
    "sns",
    reads="""GetSubscriptionAttributes GetTopicAttributes ListSubscriptionsByTopic
    ListTagsForResource""",
    changes="""CreateTopic DeleteTopic SetSubscriptionAttributes SetTopicAttributes Subscribe
    TagResource Unsubscribe UntagResource""",
    not_found=("NotFound", "ResourceNotFound"),
)
_ATTRIBUTES = {"display_name": "DisplayName", "kms_key": "KmsMasterKeyId"}


def _arn(key: Fields, context: Context) -> str:
    return str(context.session("aws").arn("sns", key["name"]))


def _tags(key: Fields, context: Context) -> dict[str, str]:
    reply = sns(context).list_tags_for_resource(ResourceArn=_arn(key, context))
    return tag_map(reply.get("Tags", ()))


def _read(key: Fields, context: Context) -> Fields:
    attributes = sns(context).get_topic_attributes(TopicArn=_arn(key, context))["Attributes"]
    require_ours(_tags(key, context), context)
    return {
        "arn": attributes["TopicArn"],
        "display_name": attributes.get("DisplayName", ""),
        **if_managed(context, kms_key=attributes.get("KmsMasterKeyId") or None),
    }


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        sns(context).create_topic(
            Name=params["name"],
            Attributes={
                theirs: params[ours] for ours, theirs in _ATTRIBUTES.items() if params[ours]
            },
            Tags=tag_list(all_tags(params, context)),
        )

    create_and_await(context, lambda: _read(params, context), create)


def _update(key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    arn = _read(key, context)["arn"]
    for ours, theirs in _ATTRIBUTES.items():
        if ours in patch and is_managed(ours, params, state):
            sns(context).set_topic_attributes(
                TopicArn=arn, AttributeName=theirs, AttributeValue=params[ours] or ""
            )


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    if before and after:
        yield from key_change(before, after)
    if before and not after:
        yield DataLoss("deletes its subscriptions, whoever made them")


Topic = with_tags(
    define_resource(
        "aws/sns/Topic",
        schema={
            "name": derived(str, primary_key=True),
            "display_name": param(str),
            "kms_key": KEY_PARAM,
            "arn": computed(str),
        },
        derive_params=lambda derivation: kept_name(derivation, 256),
        create=_create,
        read=_read,
        update=_update,
        delete=lambda key, _, context: sns(context).delete_topic(
            TopicArn=_read(key, context)["arn"]
        ),
        assess=_assess,
        discover=lambda params, context: found_by(_tags(params, context), context),
        max_attempts=MAX_ATTEMPTS,
    ),
    read=_tags,
    add=lambda key, tags, context: sns(context).tag_resource(
        ResourceArn=_arn(key, context), Tags=tag_list(tags)
    ),
    remove=lambda key, names, context: sns(context).untag_resource(
        ResourceArn=_arn(key, context), TagKeys=names
    ),
)


def _look_up(arn: Arn, _: Fields, context: Context) -> Fields:
    if arn.is_here(context):
        sns(context).get_topic_attributes(TopicArn=arn.text)
    return {}


TOPIC_ARN = ArnForm("sns")
ExistingTopic = define_existing_resource("aws/sns/ExistingTopic", TOPIC_ARN, _look_up)
