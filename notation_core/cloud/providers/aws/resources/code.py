"""A function's zip. One that is too large to upload directly is staged in a bucket of its own."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, await_visible, in_steps
from notation_core.cloud.providers.aws.ownership import found_by
from notation_core.cloud.providers.aws.resources.s3 import (
    bucket_tags,
    make_bucket,
    remove_bucket,
    tag_bucket,
)
from notation_core.cloud.providers.aws.services import lambda_, s3

if TYPE_CHECKING:
    from types_boto3_lambda.type_defs import FunctionCodeTypeDef

DIRECT_UPLOAD_LIMIT = 50_000_000
_UNZIPPED_LIMIT = 250 * 1024 * 1024


def same_code(wanted: Mapping[str, Any], actual: Mapping[str, Any]) -> bool:
    """A zip is its bytes: its path changes when a function is renamed."""
    if "sha256" in wanted:
        return bool(wanted["sha256"] == actual.get("sha256"))
    return wanted == actual


def code_source(params: Fields, context: Context) -> FunctionCodeTypeDef:
    """Where Lambda gets a function's code from, in the words of its API."""
    code = params["code"]
    if "bucket" in code:
        source: FunctionCodeTypeDef = {"S3Bucket": code["bucket"], "S3Key": code["key"]}
        if code["version"]:
            source["S3ObjectVersion"] = code["version"]
        return source
    if _is_staged(code):
        return {"S3Bucket": params["staging_bucket"], "S3Key": _object_key(code)}
    return {"ZipFile": context.read_code(code)}


def _is_staged(code: Mapping[str, Any]) -> bool:
    return bool(code["size"] > DIRECT_UPLOAD_LIMIT)


def _object_key(code: Mapping[str, Any]) -> str:
    return f"{code['sha256']}.zip"


def _bucket(context: Context) -> str:
    if "bucket" in context.recorded:
        return str(context.recorded["bucket"])
    # The token makes the name unique among all accounts, and proves that the bucket is ours.
    return context.cloud_name(63, lowercase=True, salt=context.token)


def _stage(params: Fields, context: Context) -> Fields:
    bucket, code = _bucket(context), params["code"]

    def drop_older() -> None:
        for item in s3(context).list_objects_v2(Bucket=bucket).get("Contents", ()):
            if item["Key"] != _object_key(code):
                s3(context).delete_object(Bucket=bucket, Key=item["Key"])

    if _is_staged(code):
        in_steps(
            context,
            create=lambda: make_bucket(bucket, context),
            tag=lambda: await_visible(context, lambda: tag_bucket(bucket, context)),
            upload=lambda: s3(context).put_object(
                Bucket=bucket, Key=_object_key(code), Body=context.read_code(code)
            ),
            tidy=drop_older,
        )
    return {"bucket": bucket}


def _read(key: Fields, context: Context) -> Fields:
    code = context.recorded.get("code")
    if code and _is_staged(code):
        try:
            s3(context).head_object(Bucket=key["bucket"], Key=_object_key(code))
        except ResourceNotFoundError:
            return {"code": {**code, "sha256": None}}
    return {}


def _update(key: Fields, _: Fields, params: Fields, state: Fields, context: Context) -> None:
    _stage(params, context)
    if _is_staged(state["code"]) and not _is_staged(params["code"]):
        with suppress(ResourceNotFoundError):
            remove_bucket(key["bucket"], context)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    # Whatever its recorded size: an interrupted update may have made the bucket.
    with suppress(ResourceNotFoundError):
        remove_bucket(key["bucket"], context)


def _discover(params: Fields, context: Context) -> Found | None:
    """A small zip is nothing in the cloud, so it is there if its function is."""
    function = context.cloud_name(64, id_suffix="-zip")
    lambda_(context).get_function(FunctionName=function)
    if not _is_staged(params["code"]):
        return Found({"bucket": _bucket(context)}, is_ours=True)
    stem = _bucket(context).rpartition("-")[0]
    for bucket in s3(context).list_buckets()["Buckets"]:
        if bucket["Name"].rpartition("-")[0] == stem:
            found = found_by(bucket_tags(bucket["Name"], context), context, bucket=bucket["Name"])
            if found.is_ours:
                return found
    return None


def _check(params: Fields) -> None:
    size = max(params["code"]["size"], params["code"].get("unzipped_size", 0))
    if size > _UNZIPPED_LIMIT:
        raise ResourceError(
            f"its code is {size:,} bytes unzipped, and Lambda allows {_UNZIPPED_LIMIT:,}. "
            "Drop some assets or packages, or keep large files in a bucket"
        )


Zip = define_resource(
    "aws/lambda/Zip",
    schema={
        "code": param(dict[str, Any], equal=same_code),
        "bucket": computed(str, primary_key=True, hidden=True),
    },
    create=_stage,
    read=_read,
    update=_update,
    delete=_delete,
    discover=_discover,
    find=lambda _, context: {"bucket": _bucket(context)},
    check=_check,
    max_attempts=MAX_ATTEMPTS,
)
