"""The AWS provider. Importing it does not load boto3."""

from __future__ import annotations

from collections.abc import Mapping

from notation_core.cloud.model.provider import Provider, Session
from notation_core.cloud.providers.aws.constructs.api import HttpApi
from notation_core.cloud.providers.aws.constructs.function import Lambda
from notation_core.cloud.providers.aws.constructs.queue import SqsQueue
from notation_core.cloud.providers.aws.constructs.schedule import Schedule
from notation_core.cloud.providers.aws.constructs.storage import DynamoTable, S3Bucket
from notation_core.cloud.providers.aws.constructs.wiring import ApiRoute, Consumer
from notation_core.cloud.providers.aws.releasing import pin_triggers, through_aliases
from notation_core.cloud.providers.aws.resources.alias import Alias
from notation_core.cloud.providers.aws.resources.code import Zip
from notation_core.cloud.providers.aws.resources.dynamodb import Table
from notation_core.cloud.providers.aws.resources.events import Rule, Target
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.http_api import Api, Stage
from notation_core.cloud.providers.aws.resources.iam import Role, RolePolicy
from notation_core.cloud.providers.aws.resources.logs import LogGroup
from notation_core.cloud.providers.aws.resources.routes import Authorizer, Integration, Route
from notation_core.cloud.providers.aws.resources.s3 import Bucket
from notation_core.cloud.providers.aws.resources.sqs import Queue
from notation_core.cloud.providers.aws.resources.triggers import EventSourceMapping, Permission


def _connect(target: Mapping[str, str]) -> Session:
    from notation_core.cloud.providers.aws import session

    return session.AwsSession(target)


provider = Provider(
    "aws",
    infra=(Lambda, SqsQueue, Consumer, HttpApi, ApiRoute, Schedule, DynamoTable, S3Bucket),
    resources=(
        *(Role, RolePolicy, LogGroup, Zip, Function, Alias, Permission, EventSourceMapping),
        *(Api, Stage, Integration, Authorizer, Route),
        *(Queue, Rule, Target, Table, Bucket),
    ),
    connect=_connect,
    link=through_aliases,
    prepare=pin_triggers,
)
