"""`bucket()`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.constructs.notification import (
    Notification,
    add_notifications,
)
from notation_core.cloud.providers.aws.cors import Header, Origins
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    define_existing,
    retain_setting,
    setting,
)
from notation_core.cloud.providers.aws.encryption import ITS_KMS_KEY, KMS_KEY, KmsKey
from notation_core.cloud.providers.aws.estimates import noise
from notation_core.cloud.providers.aws.existing import LOOKUP
from notation_core.cloud.providers.aws.resources.s3 import BUCKET_ARN, Bucket, ExistingBucket

# Its name depends on the account, so its stand-in is as long as one can be.
_LONGEST_NAME = 63


Days = Annotated[int, Field(ge=1)]
# S3 moves nothing to these classes sooner.
_LEAST_DAYS = {"STANDARD_IA": 30, "ONEZONE_IA": 30}


class CorsRule(Settings):
    origins: Origins = setting('`"*"`, or http and https origins.')
    methods: Annotated[
        list[Literal["GET", "HEAD", "PUT", "POST", "DELETE"]], Field(min_length=1)
    ] = setting("Those that a page may use.", ["GET", "HEAD"])
    headers: list[Header] = setting("Those that a page may send.", ["*"])
    expose_headers: list[Header] = setting("Those that a page may read.", [])
    max_age: Annotated[int, Field(ge=0)] = setting(
        "Seconds for which a browser keeps a preflight.", 0
    )

    @property
    def in_s3(self) -> Value:
        rule = {
            "AllowedOrigins": self.origins,
            "AllowedMethods": self.methods,
            "AllowedHeaders": self.headers,
            "ExposeHeaders": self.expose_headers,
            "MaxAgeSeconds": self.max_age,
        }
        return {name: value for name, value in rule.items() if value}


class Transition(Settings):
    days: Annotated[int, Field(ge=0)] = setting("The object's age.")
    storage_class: Literal[
        "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER_IR", "GLACIER", "DEEP_ARCHIVE"
    ] = setting("Where it moves.")


class LifecycleRule(Settings):
    prefix: str = setting("What the keys that it applies to start with.", "")
    expire_days: Days | None = setting("Deletes objects of this age.", None)
    old_version_days: Days | None = setting(
        "Deletes versions this long after they are replaced.", None
    )
    abort_upload_days: Days | None = setting("Drops multipart uploads that have not ended.", None)
    transitions: Annotated[
        list[Transition], AfterValidator(lambda moves: sorted(moves, key=lambda move: move.days))
    ] = setting("Moves objects to cheaper storage.", [])

    @model_validator(mode="after")
    def _can_apply(self) -> LifecycleRule:
        if not (
            self.expire_days or self.old_version_days or self.abort_upload_days or self.transitions
        ):
            raise ValueError("a rule needs a number of days, or a transition")
        for move in self.transitions:
            if move.days < (least := _LEAST_DAYS.get(move.storage_class, 0)):
                raise ValueError(f"a move to {move.storage_class} takes at least {least} days")
            if self.expire_days and move.days >= self.expire_days:
                raise ValueError("a transition must come before expireDays")
        return self


class BucketSettings(Settings):
    """An S3 bucket.

    ```ts
    export const files = bucket({ id: "files", versioned: true });
    ```
    """

    versioned: bool = setting("Keeps every version of each object.", False)
    cors: Annotated[list[CorsRule], Field(max_length=100)] = setting(
        "Lets pages on other origins use it, as through presigned URLs.", []
    )
    lifecycle: Annotated[list[LifecycleRule], Field(max_length=1000)] = setting(
        "A new or shorter expiry needs [consent](deploying.md#data).", []
    )
    kms_key: KmsKey | None = KMS_KEY
    retain: bool = retain_setting()


class ExistingBucketSettings(Settings):
    """A bucket that [others own](existing.md).

    ```ts
    export const media = bucket.existing({ id: "media", arn: "arn:aws:s3:::acme-media" });
    ```
    """

    arn: Annotated[Input, AfterValidator(BUCKET_ARN.check)] = setting(f"`{BUCKET_ARN.help}`.")
    kms_key: KmsKey | None = ITS_KMS_KEY


def _wire(
    bucket: Construct[Any], made: Definition, group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    add_notifications(bucket, made, group, app)
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": bucket.id}


def _expand(
    bucket: Construct[BucketSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings = bucket.settings
    config = {
        "versioned": settings.versioned,
        "cors": [rule.in_s3 for rule in settings.cors] or None,
        "lifecycle": [rule.model_dump() for rule in settings.lifecycle] or None,
        "kms_key": settings.kms_key,
        "retain": settings.retain or None,
    }
    return _wire(bucket, group.add(Bucket, "", config), group, app)


def _expand_existing(
    bucket: Construct[ExistingBucketSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    config = {
        "given": bucket.settings.arn,
        "is_wired": bool(app.attached_to(bucket.id, Notification)),
    }
    return _wire(bucket, group.add(ExistingBucket, LOOKUP, config), group, app)


S3Bucket = define_construct(
    "aws/bucket",
    made_by=Factory("s3", "bucket"),
    label="bucket",
    settings=BucketSettings,
    expand=_expand,
    outputs={
        "name": OutputInfo("Its name in S3.", lambda id: noise(id, _LONGEST_NAME)),
        "arn": OutputInfo("Its ARN.", lambda id: f"arn:aws:s3:::{noise(id, _LONGEST_NAME)}"),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows S3 actions on this bucket and its objects.",
        "s3",
        {
            "": """ListBucket ListBucketVersions ListBucketMultipartUploads GetBucketLocation
            GetBucketVersioning GetBucketTagging""",
            "/*": """GetObject PutObject DeleteObject GetObjectVersion DeleteObjectVersion
            GetObjectAttributes GetObjectVersionAttributes GetObjectTagging PutObjectTagging
            DeleteObjectTagging GetObjectAcl PutObjectAcl AbortMultipartUpload
            ListMultipartUploadParts RestoreObject""",
        },
        authorized_by={
            "HeadObject": "GetObject",
            "HeadBucket": "ListBucket",
            "ListObjects": "ListBucket",
            "ListObjectsV2": "ListBucket",
            "ListObjectVersions": "ListBucketVersions",
            "DeleteObjects": "DeleteObject",
            "CopyObject": "GetObject and PutObject",
            "CreateMultipartUpload": "PutObject",
            "UploadPart": "PutObject",
            "CompleteMultipartUpload": "PutObject",
        },
        decrypting="GetObject GetObjectVersion GetObject*Attributes",
        encrypting="PutObject",
    ),
)
ExistingS3Bucket = define_existing(
    S3Bucket, settings=ExistingBucketSettings, expand=_expand_existing
)
