"""The IAM actions that docs/permissions.md lists, and the ones that a call needs."""

import json
import re
from functools import cache

import botocore.session

from support.pants_repo import CHECKOUT

_PAGE = (CHECKOUT / "docs/permissions.md").read_text()
_POLICY, FOR_STATE = map(json.loads, re.findall(r"```json\n(.*?)```", _PAGE, re.S))
LISTED = {each["Sid"]: set(each["Action"]) for each in _POLICY["Statement"]}

_S3_ACTIONS = {
    "DeleteObjects": ["DeleteObject"],
    "HeadBucket": ["ListBucket"],
    "HeadObject": ["GetObject"],
    "ListBuckets": ["ListAllMyBuckets"],
    "ListObjectVersions": ["ListBucketVersions"],
    "ListObjectsV2": ["ListBucket"],
}
# S3 has one action to read each of these, and one to set or delete it.
for _verb, _action in (("Get", "Get"), ("Put", "Put"), ("Delete", "Put")):
    _S3_ACTIONS |= {
        f"{_verb}BucketCors": [f"{_action}BucketCORS"],
        f"{_verb}BucketEncryption": [f"{_action}EncryptionConfiguration"],
        f"{_verb}BucketLifecycle": [f"{_action}LifecycleConfiguration"],
        f"{_verb}BucketLifecycleConfiguration": [f"{_action}LifecycleConfiguration"],
        f"{_verb}BucketNotificationConfiguration": [f"{_action}BucketNotification"],
    }
# moto lacks these calls, so tests/live makes them.
ONLY_IN_MINISTACK = {
    f"lambda:{verb}ProvisionedConcurrencyConfig" for verb in ("Get", "Put", "Delete")
}


@cache
def _gateway():
    return botocore.session.get_session().get_service_model("apigatewayv2")


def actions_for(call):
    if call.service == "sts":
        return set()
    if call.service == "apigatewayv2":
        return {f"apigateway:{_gateway().operation_model(call.operation).http['method']}"}
    if call.service == "cloudcontrol":
        return {f"cloudformation:{call.operation}"}
    names = _S3_ACTIONS.get(call.operation) if call.service == "s3" else None
    if names and "VersionId" in str(call.params):
        names = ["DeleteObjectVersion"]
    return {f"{call.service}:{name}" for name in names or [call.operation]}


def unlisted(call):
    return actions_for(call) - LISTED["Change" if call.mutates else "Read"]


def listed_for(prefixes):
    """A test that calls a service in every way should leave none of these unused."""
    return {each for each in LISTED["Read"] | LISTED["Change"] if each.split(":")[0] in prefixes}
