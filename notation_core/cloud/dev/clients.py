"""The clients with which `dev` itself calls its stand-in for AWS."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config

if TYPE_CHECKING:
    from types_boto3_dynamodbstreams import DynamoDBStreamsClient
    from types_boto3_lambda import LambdaClient
    from types_boto3_sns import SNSClient
    from types_boto3_sqs import SQSClient

_CONFIG = Config(max_pool_connections=100)


class LocalClients:
    """Each is made at its first use, once this process's variables lead to the stand-in."""

    @cached_property
    def functions(self) -> LambdaClient:
        client: LambdaClient = boto3.Session().client("lambda", config=_CONFIG)
        return client

    @cached_property
    def sns(self) -> SNSClient:
        client: SNSClient = boto3.Session().client("sns", config=_CONFIG)
        return client

    @cached_property
    def sqs(self) -> SQSClient:
        client: SQSClient = boto3.Session().client("sqs", config=_CONFIG)
        return client

    @cached_property
    def streams(self) -> DynamoDBStreamsClient:
        client: DynamoDBStreamsClient = boto3.Session().client("dynamodbstreams", config=_CONFIG)
        return client
