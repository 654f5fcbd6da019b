"""An S3 bucket."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import Consequence
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
)
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, AwsError, await_visible, in_steps
from notation_core.cloud.providers.aws.encryption import KEY_PARAM, key_change
from notation_core.cloud.providers.aws.existing import Arn, ArnForm, define_existing_resource
from notation_core.cloud.providers.aws.ownership import (
    found_by,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.resources.bucket_rules import (
    new_expiries,
    read_rules,
    set_rules,
)
from notation_core.cloud.providers.aws.resources.retaining import RETAIN, is_retained, switched_off
from notation_core.cloud.providers.aws.services import s3
from notation_core.cloud.providers.aws.tagging import with_tags

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import (
        DeleteMarkerEntryTypeDef,
        ObjectIdentifierTypeDef,
        ObjectVersionTypeDef,
    )


def make_bucket(name: str, context: Context) -> None:
    region = context.session("aws").region
    try:
        if region == "us-east-1":
            s3(context).create_bucket(Bucket=name)
        else:
            s3(context).create_bucket(
                Bucket=name, CreateBucketConfiguration={"LocationConstraint": region}
            )
    except AwsError as error:
        if error.code == "BucketAlreadyExists":
            raise ResourceExistsError(f"another account has the bucket {name}") from error
        if error.code != "BucketAlreadyOwnedByYou":
            raise


def tag_bucket(name: str, context: Context, tags: Mapping[str, str] | None = None) -> None:
    """Replaces all of its tags."""
    whole = tag_list({**(tags or {}), **owner_tags(context)})
    s3(context).put_bucket_tagging(Bucket=name, Tagging={"TagSet": whole})


def remove_bucket(name: str, context: Context) -> None:
    while versions := _some_versions(name, context):
        reply = s3(context).delete_objects(Bucket=name, Delete={"Objects": versions, "Quiet": True})
        for error in reply.get("Errors", ()):
            raise ResourceError(f"cannot delete {error['Key']} from {name}: {error['Message']}")
    s3(context).delete_bucket(Bucket=name)


def _some_versions(name: str, context: Context) -> list[ObjectIdentifierTypeDef]:
    page = s3(context).list_object_versions(Bucket=name, MaxKeys=1000)
    versions: list[ObjectVersionTypeDef | DeleteMarkerEntryTypeDef] = [
        *page.get("Versions", ()),
        *page.get("DeleteMarkers", ()),
    ]
    return [{"Key": version["Key"], "VersionId": version["VersionId"]} for version in versions]


def bucket_tags(name: str, context: Context) -> dict[str, str]:
    try:
        return tag_map(s3(context).get_bucket_tagging(Bucket=name)["TagSet"])
    except AwsError as error:
        if error.code == "NoSuchTagSet":
            return {}
        if error.code == "AccessDenied":
            hint = f"Bucket names are global, so {name} may belong to another account"
            raise ResourceError(f"{error}. {hint}") from error
        raise


def _is_tagged(name: str, context: Context) -> bool:
    """Whether our bucket has its tags yet. Raises if the bucket is not ours.

    Tagging is a second call, so a create that was cut short leaves a bucket without tags. Such a
    bucket is ours if state has never seen it tagged, and it is still empty.
    """
    tags = bucket_tags(name, context)
    if not tags and not context.recorded.get("tagged") and not _some_versions(name, context):
        return False
    require_ours(tags, context)
    return True


def _read(key: Fields, context: Context) -> Fields:
    name = key["name"]
    tagged = _is_tagged(name, context)
    status = s3(context).get_bucket_versioning(Bucket=name).get("Status")
    return {
        "arn": f"arn:{context.session('aws').partition}:s3:::{name}",
        "versioned": status == "Enabled",
        "tagged": tagged,
        **read_rules(name, context),
    }


def _set_versioning(params: Fields, context: Context) -> None:
    name = params["name"]
    if params["versioned"] != (
        s3(context).get_bucket_versioning(Bucket=name).get("Status") == "Enabled"
    ):
        s3(context).put_bucket_versioning(
            Bucket=name,
            VersioningConfiguration={"Status": "Enabled" if params["versioned"] else "Suspended"},
        )


def _create(params: Fields, context: Context) -> None:
    name = params["name"]

    def require_vacant() -> None:
        try:
            bucket_tags(name, context)
        except ResourceNotFoundError:
            return
        raise ResourceExistsError(f"the bucket {name} already exists, and is not ours")

    in_steps(
        context,
        vacant=require_vacant,
        create=lambda: make_bucket(name, context),
        tag=lambda: await_visible(context, lambda: tag_bucket(name, context, params["tags"])),
        settle=lambda: await_visible(
            context, lambda: require_ours(bucket_tags(name, context), context)
        ),
        version=lambda: _set_versioning(params, context),
        rules=lambda: set_rules(params, {}, context),
    )


def _update(key: Fields, _patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    if not _is_tagged(key["name"], context):
        tag_bucket(key["name"], context)
    _set_versioning(params, context)
    set_rules(params, state, context)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _is_tagged(key["name"], context)
    remove_bucket(key["name"], context)


def _name(derivation: Derivation) -> Fields:
    """Bucket names are global."""
    if "name" in derivation.recorded:
        return {"name": derivation.recorded["name"]}
    place = derivation.identity("aws")
    salt = f"{place['account']} {place['region']}"
    return {"name": derivation.cloud_name(63, lowercase=True, salt=salt)}


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    if before and after:
        yield from switched_off(before, after, versioned="versioning")
        yield from new_expiries(before, after)
        yield from key_change(before, after)


def _discover(params: Fields, context: Context) -> Found | None:
    try:
        return found_by(bucket_tags(params["name"], context), context)
    except ResourceNotFoundError:
        # A bucket from state format 1 has no hash in its name. Any account may have that name.
        plain = context.cloud_name(63, lowercase=True)
        buckets = s3(context).list_buckets()["Buckets"]
        if all(each["Name"] != plain for each in buckets):
            return None
        return found_by(bucket_tags(plain, context), context, name=plain)


def _add_tags(key: Fields, tags: dict[str, str], context: Context) -> None:
    tag_bucket(key["name"], context, {**bucket_tags(key["name"], context), **tags})


def _remove_tags(key: Fields, names: list[str], context: Context) -> None:
    tags = bucket_tags(key["name"], context)
    tag_bucket(key["name"], context, {name: tags[name] for name in tags if name not in names})


Bucket = with_tags(
    define_resource(
        "aws/s3/Bucket",
        schema={
            "name": derived(str, primary_key=True),
            "versioned": param(bool),
            "cors": param(list[dict[str, Any]], optional=True),
            "lifecycle": param(list[dict[str, Any]], optional=True),
            "kms_key": KEY_PARAM,
            "retain": RETAIN,
            "arn": computed(str),
            "tagged": computed(bool, hidden=True),
        },
        derive_params=_name,
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        holds_data=True,
        is_retained=is_retained,
        assess=_assess,
        discover=_discover,
        max_attempts=MAX_ATTEMPTS,
    ),
    read=lambda key, context: bucket_tags(key["name"], context),
    add=_add_tags,
    remove=_remove_tags,
)


def _look_up(arn: Arn, params: Fields, context: Context) -> Fields:
    try:
        region = s3(context).head_bucket(Bucket=arn.name).get("BucketRegion")
    except AwsError as error:
        # It exists, and its owner has given us no right to look into it.
        if error.code != "403":
            raise
        return {}
    if params["is_wired"] and region and region != context.session("aws").region:
        raise ResourceError(f"{arn.name} is in {region}, and can start only functions there")
    return {}


BUCKET_ARN = ArnForm("s3")
ExistingBucket = define_existing_resource("aws/s3/ExistingBucket", BUCKET_ARN, _look_up)
