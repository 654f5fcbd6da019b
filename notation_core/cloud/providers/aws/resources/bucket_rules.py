"""The settings of a bucket that each take calls of their own: CORS, lifecycle and encryption."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.types import Fields
from notation_core.cloud.providers.aws.ownership import is_managed
from notation_core.cloud.providers.aws.services import s3

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import LifecycleRuleOutputTypeDef

_OUR_RULE = "notation-"
# From a rule's field to its place in S3's form.
_PERIODS = {
    "expire_days": ("Expiration", "Days"),
    "old_version_days": ("NoncurrentVersionExpiration", "NoncurrentDays"),
    "abort_upload_days": ("AbortIncompleteMultipartUpload", "DaysAfterInitiation"),
}


def _cors(bucket: str, context: Context) -> list[Fields]:
    with suppress(ResourceNotFoundError):
        rules = s3(context).get_bucket_cors(Bucket=bucket)["CORSRules"]
        return [{name: value for name, value in rule.items() if value} for rule in rules]
    return []


def _set_cors(bucket: str, rules: Any, context: Context) -> None:
    if rules:
        s3(context).put_bucket_cors(Bucket=bucket, CORSConfiguration={"CORSRules": rules})
    else:
        s3(context).delete_bucket_cors(Bucket=bucket)


def _all_rules(bucket: str, context: Context) -> list[LifecycleRuleOutputTypeDef]:
    with suppress(ResourceNotFoundError):
        return s3(context).get_bucket_lifecycle_configuration(Bucket=bucket)["Rules"]
    return []


def _is_ours(rule: LifecycleRuleOutputTypeDef) -> bool:
    return rule.get("ID", "").startswith(_OUR_RULE)


def _from_s3(rule: Any) -> Fields:
    moves = sorted(rule.get("Transitions", ()), key=lambda move: move["Days"])
    return {
        "prefix": rule.get("Filter", {}).get("Prefix", ""),
        **{name: rule.get(outer, {}).get(inner) for name, (outer, inner) in _PERIODS.items()},
        "transitions": [{"days": m["Days"], "storage_class": m["StorageClass"]} for m in moves],
    }


def _to_s3(number: int, rule: Fields) -> Any:
    fields = {outer: {inner: rule[name]} for name, (outer, inner) in _PERIODS.items() if rule[name]}
    moves = [{"Days": m["days"], "StorageClass": m["storage_class"]} for m in rule["transitions"]]
    return {
        "ID": f"{_OUR_RULE}{number}",
        "Status": "Enabled",
        "Filter": {"Prefix": rule["prefix"]},
        **fields,
        **({"Transitions": moves} if moves else {}),
    }


def _lifecycle(bucket: str, context: Context) -> list[Fields]:
    ours = filter(_is_ours, _all_rules(bucket, context))
    return [_from_s3(rule) for rule in ours if rule["Status"] == "Enabled"]


def _set_lifecycle(bucket: str, wanted: Any, context: Context) -> None:
    rules = [rule for rule in _all_rules(bucket, context) if not _is_ours(rule)]
    rules += (_to_s3(*each) for each in enumerate(wanted or (), 1))
    if rules:
        s3(context).put_bucket_lifecycle_configuration(
            Bucket=bucket, LifecycleConfiguration={"Rules": rules}
        )
    else:
        s3(context).delete_bucket_lifecycle(Bucket=bucket)


def _kms_key(bucket: str, context: Context) -> str | None:
    with suppress(ResourceNotFoundError):
        reply = s3(context).get_bucket_encryption(Bucket=bucket)
        for rule in reply["ServerSideEncryptionConfiguration"]["Rules"]:
            return rule.get("ApplyServerSideEncryptionByDefault", {}).get("KMSMasterKeyID")
    return None


def _set_kms_key(bucket: str, key: Any, context: Context) -> None:
    if key is None:
        s3(context).delete_bucket_encryption(Bucket=bucket)
        return
    s3(context).put_bucket_encryption(
        Bucket=bucket,
        ServerSideEncryptionConfiguration={
            "Rules": [
                {
                    "ApplyServerSideEncryptionByDefault": {
                        "SSEAlgorithm": "aws:kms",
                        "KMSMasterKeyID": key,
                    },
                    "BucketKeyEnabled": True,
                }
            ]
        },
    )


_SETTINGS = {
    "kms_key": (_kms_key, _set_kms_key),
    "cors": (_cors, _set_cors),
    "lifecycle": (_lifecycle, _set_lifecycle),
}


def read_rules(bucket: str, context: Context) -> Fields:
    return {
        name: read(bucket, context)
        for name, (read, _) in _SETTINGS.items()
        if is_managed(name, context.recorded)
    }


def set_rules(params: Fields, state: Fields, context: Context) -> None:
    bucket = params["name"]
    for name, (read, write) in _SETTINGS.items():
        if is_managed(name, params, state) and (read(bucket, context) or None) != params[name]:
            write(bucket, params[name], context)


def new_expiries(before: Fields, after: Fields) -> Iterator[DataLoss]:
    for rule in after["lifecycle"] or ():
        for period, what in (("expire_days", "objects"), ("old_version_days", "old versions")):
            if rule[period] and not any(
                rule["prefix"].startswith(old["prefix"]) and 0 < (old[period] or 0) <= rule[period]
                for old in before.get("lifecycle") or ()
            ):
                where = f" under {rule['prefix']}" if rule["prefix"] else ""
                yield DataLoss(f"deletes {what}{where} after {rule[period]} days")
