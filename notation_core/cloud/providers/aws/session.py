"""The connection to AWS. Only this module imports boto3, and only a deploy or a read imports it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, NoCredentialsError
from botocore.exceptions import ConnectionError as NoConnectionError

from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.providers.aws.calls import AwsError, api_name

if TYPE_CHECKING:
    from types_boto3_sts import STSClient
    from types_boto3_sts.type_defs import GetCallerIdentityResponseTypeDef

# A retry inside boto3 could make a second API or integration, so the operations retry instead.
_SINGLE_ATTEMPT = Config(retries={"total_max_attempts": 1}, max_pool_connections=32)
_STANDARD_RETRIES = Config(retries={"mode": "standard"})
# Neither IAM nor API Gateway says when a change has spread.
_LAG_SECONDS = 10


class AwsSession:
    def __init__(self, target: Mapping[str, str]) -> None:
        self._botocore = botocore.session.get_session()
        try:
            self.boto = boto3.Session(
                botocore_session=self._botocore,
                region_name=target.get("region"),
                profile_name=target.get("profile"),
            )
        except BotoCoreError as error:
            raise ResourceError(f"cannot connect to AWS: {error}") from error
        if not self.boto.region_name:
            raise ResourceError(
                "no AWS region is set: set AWS_DEFAULT_REGION, or a region in your AWS profile"
            )
        self.region: str = self.boto.region_name
        self._clients: dict[tuple[str, Config], Any] = {}
        self._lock = threading.Lock()

    @property
    def identity(self) -> Mapping[str, str]:
        return {"account": self._caller["Account"], "region": self.region}

    @cached_property
    def lag_seconds(self) -> float:
        """How long AWS may take to act on a change. An emulator on this machine takes no time."""
        host = urlsplit(self._client("lambda", _SINGLE_ATTEMPT).meta.endpoint_url).hostname
        return 0 if host in ("127.0.0.1", "::1", "localhost") else _LAG_SECONDS

    @property
    def partition(self) -> str:
        return self._caller["Arn"].split(":")[1]

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self._caller['Account']}:{resource}"

    def client(self, service: str) -> Any:
        """A boto3 client with its standard retries, for custom resources."""
        return self._client(service, _STANDARD_RETRIES)

    def call(self, service: str, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Makes one request. Raises AwsError."""
        try:
            return dict(getattr(self._client(service, _SINGLE_ATTEMPT), operation)(**arguments))
        except ClientError as error:
            details, metadata = error.response["Error"], error.response["ResponseMetadata"]
            # Some servers send a whole page with an error that has no code of its own.
            message = str(details.get("Message") or "")[:2000]
            code, status = details.get("Code") or "", metadata["HTTPStatusCode"]
            raise AwsError(service, operation, code, message, status) from error
        except (NoConnectionError, HTTPClientError) as error:
            raise AwsError(service, operation, "NoResponse", str(error), None) from error
        except BotoCoreError as error:
            raise ResourceError(f"{service} {operation}: {error}") from error

    def paging(self, service: str, operation: str) -> Mapping[str, Any]:
        """What an operation calls a page's size, and the token of the next page."""
        with self._lock:
            model = self._botocore.get_paginator_model(service)
        return dict(model.get_paginator(api_name(operation)))

    def _client(self, service: str, config: Config) -> Any:
        # Clients are safe to share between threads, but making one is not.
        with self._lock:
            if (service, config) not in self._clients:
                self._clients[service, config] = self.boto.client(service, config=config)
            return self._clients[service, config]

    @cached_property
    def _caller(self) -> GetCallerIdentityResponseTypeDef:
        try:
            sts: STSClient = self.client("sts")
            return sts.get_caller_identity()
        except NoCredentialsError as error:
            raise ResourceError(
                "no AWS credentials were found: set AWS_PROFILE, "
                "or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ) from error
        except (BotoCoreError, ClientError, ValueError) as error:
            raise ResourceError(f"cannot connect to AWS: {error}") from error
