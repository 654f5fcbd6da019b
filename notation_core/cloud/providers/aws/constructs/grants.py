"""Grants: the actions that each construct offers, and the IAM statements that they become."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, Discriminator, Field, Tag

from notation_core.cloud.model.settings import Grant, Input, Settings
from notation_core.cloud.model.values import Concat, Output, Value


@dataclass(frozen=True)
class _Service:
    prefix: str
    actions: Mapping[str, str]
    """From the end of a resource's ARN to the actions on it, separated by spaces."""
    authorized_by: Mapping[str, str] = field(default_factory=dict)
    """API calls that have no IAM action of their own name."""

    def matching(self, pattern: str) -> list[tuple[str, str]]:
        """Each action with an ending. Given to IAM, `Delete*` would also allow DeleteTable."""
        return [
            (name, ending)
            for ending, names in self.actions.items()
            for name in names.split()
            if fnmatchcase(name.lower(), pattern.lower())
        ]

    def advice(self, action: str) -> str:
        if action in self.authorized_by:
            return f"that call is allowed by {self.authorized_by[action]}"
        names = sorted({name for names in self.actions.values() for name in names.split()})
        close = difflib.get_close_matches(action, names, 1)
        return (
            f"did you mean {close[0]}?" if close else f"the actions are {', '.join(names)}."
        ) + " For any other, add { actions, resources } to grants"


_SERVICES = {
    "aws/lambda": _Service("lambda", {"": "InvokeFunction"}),
    "aws/queue": _Service(
        "sqs",
        {
            "": """SendMessage ReceiveMessage DeleteMessage ChangeMessageVisibility PurgeQueue
            GetQueueAttributes SetQueueAttributes GetQueueUrl ListQueueTags
            ListDeadLetterSourceQueues StartMessageMoveTask CancelMessageMoveTask
            ListMessageMoveTasks"""
        },
        {
            "SendMessageBatch": "SendMessage",
            "DeleteMessageBatch": "DeleteMessage",
            "ChangeMessageVisibilityBatch": "ChangeMessageVisibility",
        },
    ),
    "aws/table": _Service(
        "dynamodb",
        {
            "": """GetItem PutItem UpdateItem DeleteItem Query Scan BatchGetItem BatchWriteItem
            ConditionCheckItem DescribeTable DescribeTimeToLive PartiQLSelect PartiQLInsert
            PartiQLUpdate PartiQLDelete CreateBackup ExportTableToPointInTime""",
            "/index/*": "Query Scan PartiQLSelect",
        },
        {
            "TransactGetItems": "GetItem",
            "TransactWriteItems": "PutItem, UpdateItem, DeleteItem and ConditionCheckItem",
            "ExecuteStatement": "PartiQLSelect, PartiQLInsert, PartiQLUpdate and PartiQLDelete",
        },
    ),
    "aws/bucket": _Service(
        "s3",
        {
            "": """ListBucket ListBucketVersions ListBucketMultipartUploads GetBucketLocation
            GetBucketVersioning GetBucketTagging""",
            "/*": """GetObject PutObject DeleteObject GetObjectVersion DeleteObjectVersion
            GetObjectAttributes GetObjectVersionAttributes GetObjectTagging PutObjectTagging
            DeleteObjectTagging GetObjectAcl PutObjectAcl AbortMultipartUpload
            ListMultipartUploadParts RestoreObject""",
        },
        {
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
}


def _check_grant(grant: Grant) -> Grant:
    service, target = _SERVICES[grant.construct.type], grant.construct.id
    if not grant.actions:
        raise ValueError(f"the grant on {target} has no actions")
    names = tuple(action.removeprefix(f"{service.prefix}:") for action in grant.actions)
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9*]{1,64}", name) or not service.matching(name):
            raise ValueError(f"{name!r} is not an action on {target}: {service.advice(name)}")
    return Grant(grant.construct, names)


def _check_action(action: str) -> str:
    if not re.fullmatch(r"\*|[A-Za-z0-9-]+:[A-Za-z0-9*?]+", action):
        raise ValueError('an action names its service, as in "ses:SendEmail"')
    return action


def _check_resource(resource: Input) -> Input:
    if isinstance(resource, str) and not re.fullmatch(r"\*|arn:([^:]*:){4}.+", resource):
        raise ValueError('a resource is an ARN, or "*"')
    return resource


class Statement(Settings):
    actions: Annotated[list[Annotated[str, AfterValidator(_check_action)]], Field(min_length=1)]
    resources: Annotated[
        list[Annotated[Input, AfterValidator(_check_resource)]], Field(min_length=1)
    ]


GrantOrStatement = Annotated[
    Annotated[Grant, AfterValidator(_check_grant), Tag("grant")]
    | Annotated[Statement, Tag("statement")],
    Discriminator(lambda given: "statement" if isinstance(given, dict) else "grant"),
]


def allowances(grant: Grant | Statement) -> list[tuple[str, Value]]:
    """Each action that `grant` allows, with each resource that it applies to."""
    if isinstance(grant, Statement):
        return [(action, resource) for action in grant.actions for resource in grant.resources]
    service, arn = _SERVICES[grant.construct.type], Output(grant.construct.id, "arn")
    return [
        (f"{service.prefix}:{action}", Concat(arn, ending) if ending else arn)
        for pattern in grant.actions
        for action, ending in service.matching(pattern)
    ]


def describe(grant: Grant | Statement) -> list[str]:
    if isinstance(grant, Statement):
        return [
            f"{action} on {resource if isinstance(resource, str) else 'an output'}"
            for action, resource in allowances(grant)
        ]
    return [f"{action} on {grant.construct.id}" for action, _ in allowances(grant)]
