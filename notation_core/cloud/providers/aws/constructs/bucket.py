"""`bucket()`."""

from __future__ import annotations

from collections.abc import Mapping

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Settings
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    retain_setting,
    setting,
)
from notation_core.cloud.providers.aws.estimates import noise
from notation_core.cloud.providers.aws.resources.s3 import Bucket

# Its name depends on the account, so its stand-in is as long as one can be.
_LONGEST_NAME = 63


class BucketSettings(Settings):
    """An S3 bucket.

    ```ts
    export const files = bucket({ id: "files", versioned: true });
    ```
    """

    versioned: bool = setting("Keeps every version of each object.", False)
    retain: bool = retain_setting()


def _expand(bucket: Construct[BucketSettings], group: ResourceGroup, _: App) -> Mapping[str, Value]:
    config = {"versioned": bucket.settings.versioned, "retain": bucket.settings.retain or None}
    made = group.add(Bucket, "", config)
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": bucket.id}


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
    ),
)
