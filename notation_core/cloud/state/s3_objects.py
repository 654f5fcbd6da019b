"""The few requests that S3 state makes. Every write is conditional."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from notation_core.cloud.state.model import StateError

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client
    from types_boto3_s3.type_defs import ObjectIdentifierTypeDef, PutObjectRequestTypeDef

_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_DELETES_AT_ONCE = 1000


class Objects:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        with self._reporting():
            self._client: S3Client = boto3.Session().client(
                "s3", config=Config(retries={"mode": "standard"})
            )

    def url(self, name: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{name}"

    def get(self, name: str) -> tuple[bytes, str] | None:
        """The body and its ETag."""
        with self._reporting():
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except self._client.exceptions.NoSuchKey:
                return None
            return reply["Body"].read(), reply["ETag"]

    def put(self, name: str, body: bytes, tag: str | None) -> str | None:
        """The new ETag, or None if the object is not the one that `tag` names. No tag: is new."""
        request: PutObjectRequestTypeDef = {
            "Bucket": self._bucket,
            "Key": self._prefix + name,
            "Body": body,
            "ContentType": "application/json",
        }
        if tag:
            request["IfMatch"] = tag
        else:
            request["IfNoneMatch"] = "*"
        with self._reporting():
            try:
                return self._client.put_object(**request)["ETag"]
            except ClientError as error:
                if error.response["Error"]["Code"] not in _CONFLICTS:
                    raise
        # A write that landed, but whose reply was lost, conflicts with its own retry.
        found = self.get(name)
        return found[1] if found and found[0] == body else None

    def names(self, folder: str) -> list[str]:
        with self._reporting():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + folder
            )
            keys = [item["Key"] for page in pages for item in page.get("Contents", ())]
        return [key.removeprefix(self._prefix) for key in keys]

    def discard(self, names: Sequence[str]) -> None:
        """Nothing reads them any more, so it is no failure if they stay."""
        with suppress(BotoCoreError, ClientError):
            for start in range(0, len(names), _DELETES_AT_ONCE):
                batch = names[start : start + _DELETES_AT_ONCE]
                objects: list[ObjectIdentifierTypeDef] = [
                    {"Key": self._prefix + name} for name in batch
                ]
                self._client.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": objects, "Quiet": True}
                )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            raise StateError(f"cannot use {self.url('')} as state: {error}") from error
