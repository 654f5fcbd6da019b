"""A function's `grants`, and the IAM statements that they become."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag, ValidationInfo

from notation_core.cloud.model.infra import Infra
from notation_core.cloud.model.settings import Grant, Input, Settings
from notation_core.cloud.model.values import Concat, Output, Value
from notation_core.cloud.providers.aws.declaring import AwsInfra, Grants, setting

Types = Mapping[str, Infra[Any]]


def _offered(grant: Grant, types: Types) -> Grants:
    infra = types[grant.construct.type]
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
    """An IAM statement, for a resource that the app does not declare."""

    actions: Annotated[list[Annotated[str, AfterValidator(_check_action)]], Field(min_length=1)] = (
        setting('Each with its service, as in `"ses:SendEmail"`.')
    )
    resources: Annotated[
        list[Annotated[Input, AfterValidator(_check_resource)]], Field(min_length=1)
    ] = setting('ARNs, or `"*"`.')


GrantOrStatement = Annotated[
    Annotated[Grant, AfterValidator(_check_grant), Tag("grant")]
    | Annotated[Statement, Tag("statement")],
    Discriminator(lambda given: "statement" if isinstance(given, dict) else "grant"),
]


def allowances(grant: Grant | Statement, types: Types) -> list[tuple[str, Value]]:
    """Each action that `grant` allows, with each resource that it applies to."""
    if isinstance(grant, Statement):
        return [(action, resource) for action in grant.actions for resource in grant.resources]
    offered, arn = _offered(grant, types), Output(grant.construct.id, "arn")
    return [
        (f"{offered.prefix}:{action}", Concat(arn, ending) if ending else arn)
        for pattern in grant.actions
        for action, ending in _matching(offered, pattern)
    ]


def describe(grant: Grant | Statement, types: Types) -> list[str]:
    if isinstance(grant, Statement):
        return [
            f"{action} on {resource if isinstance(resource, str) else 'an output'}"
            for action, resource in allowances(grant, types)
        ]
    return [f"{action} on {grant.construct.id}" for action, _ in allowances(grant, types)]
