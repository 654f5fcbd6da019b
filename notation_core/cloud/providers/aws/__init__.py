"""The AWS provider. Importing it does not load boto3."""

from __future__ import annotations

from collections.abc import Mapping

from notation_core.cloud.model.provider import Provider, Session
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.providers.aws.declaring import AwsInfra
from notation_core.cloud.providers.aws.finding import declared
from notation_core.cloud.providers.aws.releasing import pin_triggers, through_aliases


def _connect(target: Mapping[str, str]) -> Session:
    from notation_core.cloud.providers.aws import session

    return session.AwsSession(target)


provider = Provider(
    "aws",
    infra=declared(AwsInfra),
    resources=declared(ResourceType),
    connect=_connect,
    link=through_aliases,
    prepare=pin_triggers,
)
