"""Which changes to a resource of any type need consent. No schema says what holds data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.providers.aws.cloud_control.comparing import as_record

# These hold nothing that the app's own code does not give. Any other type might.
_HOLD_NO_DATA = """
    ApiGateway::Authorizer ApiGateway::Method ApiGateway::Model ApiGateway::Resource
    ApiGatewayV2::Authorizer ApiGatewayV2::Integration ApiGatewayV2::Route
    ApplicationAutoScaling::* CloudFront::*Policy CloudFront::OriginAccessControl
    CloudWatch::Alarm CloudWatch::CompositeAlarm CloudWatch::Dashboard
    EC2::Route EC2::SecurityGroup* EC2::SubnetRouteTableAssociation Events::Rule
    IAM::GroupPolicy IAM::ManagedPolicy IAM::Role IAM::RolePolicy IAM::UserPolicy
    Lambda::Permission Logs::MetricFilter Logs::SubscriptionFilter S3::BucketPolicy
    SNS::Subscription SNS::TopicInlinePolicy SQS::QueueInlinePolicy Scheduler::Schedule
"""
_PROTECTS = re.compile(r"(Delet\w+|Termination)Protection|PointInTimeRecoveryEnabled", re.I)
_KEEPS_FOR = re.compile(r"Retention", re.I)


def may_hold_data(type: str) -> bool:
    return not any(fnmatchcase(type, f"AWS::{each}") for each in _HOLD_NO_DATA.split())


def weakened(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[DataLoss]:
    """It goes by the names that AWS's types usually give such properties."""
    for name in sorted({*before, *after}):
        old, new = before.get(name), after.get(name)
        if isinstance(old, Mapping) or isinstance(new, Mapping):
            yield from weakened(as_record(old), as_record(new))
        elif _PROTECTS.search(name) and old in (True, "ACTIVE", "ENABLED") and new != old:
            yield DataLoss(f"turns off {name}")
        elif _KEEPS_FOR.search(name) and _may_be_shorter(old, new):
            yield DataLoss(f"may shorten {name}")


def _may_be_shorter(old: object, new: object) -> bool:
    """Leaving it out, or a number below 1, may mean for ever."""
    if type(old) is int and type(new) is int:
        return new != old and not 0 < old < new
    return int in (type(old), type(new))
