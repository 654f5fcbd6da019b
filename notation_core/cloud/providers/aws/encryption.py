"""A KMS key that the user has: its setting, its param, and what a change of it costs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.schema import param
from notation_core.cloud.model.settings import Input
from notation_core.cloud.model.types import Fields
from notation_core.cloud.providers.aws.declaring import setting


def _check_key(key: Input) -> Input:
    if isinstance(key, str) and not re.fullmatch(r"arn:[\w-]+:kms:[\w-]+:\d{12}:key/[\w-]+", key):
        raise ValueError("a key is the ARN of a KMS key, and not an alias: IAM does not follow one")
    return key


KmsKey = Annotated[Input, AfterValidator(_check_key)]
KMS_KEY = setting(
    "The ARN of a KMS key to encrypt with. Its grants and wiring include the key.",
    None,
    unset="AWS's default",
)
ITS_KMS_KEY = setting("The ARN of its KMS key, if it has one, for its grants to include.", None)
# Set only once each function's policy has the key.
KEY_PARAM = param(str, optional=True, set_last=True)


def key_change(before: Fields, after: Fields) -> Iterator[Gap]:
    if before.get("kms_key") and before["kms_key"] != after["kms_key"]:
        yield Gap("functions lose the old KMS key, which what is stored may still need")
