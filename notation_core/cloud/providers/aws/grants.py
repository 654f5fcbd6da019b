"""A function's `grants`, and the IAM statements that they become."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, PlainValidator, Tag, ValidationInfo

from notation_core.cloud.model.expansion import App
from notation_core.cloud.model.infra import Infra
from notation_core.cloud.model.settings import ConstructRef, Grant, Input, Settings, Spelt
from notation_core.cloud.model.values import Concat, Deferred, Output, Value
from notation_core.cloud.providers.aws.declaring import AwsInfra, Grants, setting
from notation_core.cloud.providers.aws.resources.iam import Allowance

Types = Mapping[str, Infra[Any]]
Conditions = dict[str, dict[str, list[Value]]]
_OPERATOR = re.compile(
    r"Null|(ForAllValues:|ForAnyValue:)?"
    r"(String(Not)?(Equals(IgnoreCase)?|Like)|Arn(Not)?(Equals|Like)|(Not)?IpAddress"
    r"|(Numeric|Date)((Not)?Equals|(Less|Greater)Than(Equals)?)|Bool|BinaryEquals)(IfExists)?"
)


def _offered(grant: Grant, types: Types) -> Grants:
    infra = types.get(grant.construct.kind)
    if not isinstance(infra, AwsInfra) or infra.grants is None:
        raise ValueError(f"{grant.construct.id} offers no grants")
    return infra.grants


def _matching(offered: Grants, pattern: str) -> list[tuple[str, str]]:
    """Each action with an ending. Given to IAM, `Delete*` would also allow DeleteTable."""
    return [
        (name, ending)
        for ending, names in offered.actions.items()
        for name in names.split()
        if fnmatchcase(name.lower(), pattern.lower())
    ]


def _advice(offered: Grants, action: str) -> str:
    if action in offered.authorized_by:
        return f"that call is allowed by {offered.authorized_by[action]}"
    otherwise = "For any other, add { actions, resources } to grants"
    if close := difflib.get_close_matches(action, offered.names, 1):
        return f"did you mean {close[0]}? {otherwise}"
    return f"the actions are {', '.join(offered.names)}. {otherwise}"


def _check_grant(grant: Grant, info: ValidationInfo[Types]) -> Grant:
    offered, target = _offered(grant, info.context), grant.construct.id
    if not grant.actions:
        raise ValueError(f"the grant on {target} has no actions")
    names = tuple(action.removeprefix(f"{offered.prefix}:") for action in grant.actions)
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9*]{1,64}", name) or not _matching(offered, name):
            raise ValueError(f"{name!r} is not an action on {target}: {_advice(offered, name)}")
    return Grant(grant.construct, names, _checked_options(grant.options))


def _checked_options(options: object) -> Conditions:
    if options is None:
        return {}
    if not isinstance(options, dict) or options.keys() - {"conditions"}:
        raise ValueError("after its actions, a grant takes only { conditions }")
    return _checked_conditions(options.get("conditions", {}))


def _checked_conditions(given: object) -> Conditions:
    example = '{ StringEquals: { "aws:SourceVpc": "vpc-1" } }'
    if not isinstance(given, dict) or not all(isinstance(v, dict) and v for v in given.values()):
        raise ValueError(f"conditions are written as in IAM: {example}")
    for operator, tests in given.items():
        if not _OPERATOR.fullmatch(operator):
            raise ValueError(f"{operator!r} is not one of IAM's operators, such as StringEquals")
        for key in tests:
            if not re.fullmatch(r"[^:\s]+:.+", key):
                raise ValueError(f"the condition key {key!r} must name its service: {example}")
    return {
        operator: {key: _condition_values(key, value) for key, value in tests.items()}
        for operator, tests in given.items()
    }


def _condition_values(key: str, given: object) -> list[Value]:
    """As text, which is how IAM gives them back."""
    values = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(each, str | int | float | Deferred) for each in values):
        raise ValueError(f"the condition on {key} takes a value, an output or a list of them")
    return [json.dumps(each) if isinstance(each, int | float) else each for each in values]


def _check_action(action: str) -> str:
    if not re.fullmatch(r"\*|[A-Za-z0-9-]+:[A-Za-z0-9*?]+", action):
        raise ValueError('an action names its service, as in "ses:SendEmail"')
    return action


def _check_resource(resource: Input) -> Input:
    if isinstance(resource, str) and not re.fullmatch(r"\*|arn:([^:]*:){4}.+", resource):
        raise ValueError('a resource is an ARN, or "*"')
    return resource


class Statement(Settings):
    """An IAM statement, for a resource that the app does not declare."""

    actions: Annotated[list[Annotated[str, AfterValidator(_check_action)]], Field(min_length=1)] = (
        setting('Each with its service, as in `"ses:SendEmail"`.')
    )
    resources: Annotated[
        list[Annotated[Input, AfterValidator(_check_resource)]], Field(min_length=1)
    ] = setting('ARNs, or `"*"`.')
    conditions: Annotated[
        Conditions, PlainValidator(_checked_conditions), Spelt("core.Conditions")
    ] = setting("IAM's `Condition` block.", {})


GrantOrStatement = Annotated[
    Annotated[Grant, AfterValidator(_check_grant), Tag("grant")]
    | Annotated[Statement, Tag("statement")],
    Discriminator(lambda given: "statement" if isinstance(given, dict) else "grant"),
]


def allowances(grant: Grant | Statement, app: App) -> list[Allowance]:
    """Each action that `grant` allows, with each resource that it applies to."""
    if isinstance(grant, Statement):
        pairs = product(grant.actions, grant.resources)
        return [Allowance(action, resource, grant.conditions) for action, resource in pairs]
    offered, arn = _offered(grant, app.types), Output(grant.construct.id, "arn")
    found = [each for pattern in grant.actions for each in _matching(offered, pattern)]
    own = [
        Allowance(f"{offered.prefix}:{action}", Concat(arn, end) if end else arn, grant.options)
        for action, end in found
    ]

    def any_of(patterns: str) -> bool:
        return any(fnmatchcase(name, each) for name, _ in found for each in patterns.split())

    if any_of(offered.encrypting):
        # SSM encrypts a small value directly.
        direct = ["Encrypt"] if offered.prefix == "ssm" else []
        own += key_allowances(grant.construct, ["Decrypt", "GenerateDataKey", *direct], app)
    elif any_of(offered.decrypting):
        own += key_allowances(grant.construct, ["Decrypt"], app)
    return own


def key_allowances(construct: ConstructRef, actions: Sequence[str], app: App) -> list[Allowance]:
    """The function may use the construct's key, if it has one, only through its service."""
    key = app.get(construct.id).settings.kms_key
    service = _offered(Grant(construct, ()), app.types).prefix
    through = {"StringLike": {"kms:ViaService": [f"{service}.*.amazonaws.com*"]}}
    return [Allowance(f"kms:{action}", key, through) for action in actions if key]


def describe(grant: Grant | Statement, app: App) -> Iterator[str]:
    for action, resource, condition in allowances(grant, app):
        if isinstance(grant, Statement):
            target = resource if isinstance(resource, str) else "an output"
        else:
            target = grant.construct.id
        keys = sorted(key for tests in (condition or {}).values() for key in tests)
        yield f"{action} on {target}" + (f", depending on {', '.join(keys)}" if keys else "")
