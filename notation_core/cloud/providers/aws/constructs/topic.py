"""`topic()`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.constructs.subscription import Subscriber, add_subscriptions
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    define_existing,
    setting,
)
from notation_core.cloud.providers.aws.encryption import ITS_KMS_KEY, KMS_KEY, KmsKey
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.existing import LOOKUP
from notation_core.cloud.providers.aws.resources.sns import TOPIC_ARN, ExistingTopic, Topic


class TopicSettings(Settings):
    """An SNS topic.

    ```ts
    export const alerts = topic({ id: "alerts", displayName: "Shop" });
    ```
    """

    display_name: Annotated[str, Field(max_length=100)] = setting("The sender in its emails.", "")
    kms_key: KmsKey | None = KMS_KEY


class ExistingTopicSettings(Settings):
    """A topic that [others own](existing.md).

    ```ts
    export const news = topic.existing({
      id: "news",
      arn: "arn:aws:sns:eu-west-1:111122223333:news",
    });
    ```
    """

    arn: Annotated[Input, AfterValidator(TOPIC_ARN.check)] = setting(f"`{TOPIC_ARN.help}`.")
    kms_key: KmsKey | None = ITS_KMS_KEY


def _wire(
    topic: Construct[Any], made: Definition, group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    add_subscriptions(topic, ref(made, "arn"), group, app)
    return {"arn": ref(made, "arn"), "name": ref(made, "name"), "id": topic.id}


def _expand(topic: Construct[TopicSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    config = {"display_name": topic.settings.display_name, "kms_key": topic.settings.kms_key}
    return _wire(topic, group.add(Topic, "", config), group, app)


def _expand_existing(
    topic: Construct[ExistingTopicSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    config = {"given": topic.settings.arn, "is_wired": bool(app.attached_to(topic.id, Subscriber))}
    return _wire(topic, group.add(ExistingTopic, LOOKUP, config), group, app)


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
        encrypting="Publish",
    ),
)
ExistingSnsTopic = define_existing(
    SnsTopic, settings=ExistingTopicSettings, expand=_expand_existing
)
