"""A function's role, and the one inline policy that holds its permissions."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.model.values import Value, is_known
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, await_visible, in_steps, lag
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    marked_token,
    marker,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.services import iam, lambda_
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_iam.type_defs import GetRolePolicyRequestTypeDef

_POLICY_LIMIT = 10_240


def _document(statements: list[Fields]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, separators=(",", ":"))


def _normalized(value: Any) -> Any:
    """IAM may reorder lists, and writes a list of one as its item."""
    if isinstance(value, dict):
        return {name: _normalized(item) for name, item in value.items() if name != "Sid"}
    if isinstance(value, list):
        items = sorted(map(_normalized, value), key=lambda item: json.dumps(item, sort_keys=True))
        return items[0] if len(items) == 1 else items
    return value


def same_statements(wanted: Any, actual: Any) -> bool:
    return bool(_normalized(wanted) == _normalized(actual))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _statements_of(document: Any) -> list[Fields]:
    return _as_list(document["Statement"])


class Allowance(NamedTuple):
    action: str
    resource: Value
    condition: Mapping[str, Mapping[str, Value]] | None = None

    @property
    def condition_key(self) -> str:
        return json.dumps(self.condition or {}, sort_keys=True, default=repr)


def statements_for(allowed: Iterable[Allowance]) -> list[Fields]:
    """One statement for all the resources that share actions and a condition, in a fixed order."""
    conditions = {}
    by_resource: dict[tuple[Value, str], set[str]] = {}
    for each in allowed:
        conditions[each.condition_key] = {"Condition": each.condition} if each.condition else {}
        by_resource.setdefault((each.resource, each.condition_key), set()).add(each.action)
    by_actions: dict[tuple[tuple[str, ...], str], list[Value]] = {}
    for resource, key in sorted(by_resource, key=repr):
        by_actions.setdefault((tuple(sorted(by_resource[resource, key])), key), []).append(resource)
    return [
        {"Effect": "Allow", "Action": list(actions), "Resource": resources, **conditions[key]}
        for (actions, key), resources in sorted(by_actions.items())
    ]


def _both(before: list[Fields], after: list[Fields]) -> list[Fields]:
    """The statements that allow all that either does."""

    def allowed(statements: list[Fields]) -> dict[tuple[str, str, str], Allowance]:
        found = (
            Allowance(action, resource, each.get("Condition"))
            for each in statements
            for action in _as_list(each.get("Action", []))
            for resource in _as_list(each.get("Resource", []))
            if each["Effect"] == "Allow"
        )
        return {(each.action, each.resource, each.condition_key): each for each in found}

    old, new = allowed(before), allowed(after)
    if old.keys() <= new.keys():
        return after
    return before if new.keys() <= old.keys() else statements_for((old | new).values())


def _role_name(derivation: Derivation) -> Fields:
    """Roles are global, so the name tells regions apart.

    One that is made again gets another name. Lambda ties a function's variables to the role that it
    was given, and takes up a new one only if the ARN changes.
    """
    former = derivation.recorded.get("name", "")
    if former and not derivation.was_deleted:
        return {"name": former}
    # IAM ignores case, so the roles of `Jobs` and `jobs` must differ in more than that.
    salt = derivation.identity("aws")["region"] + former
    return {"name": derivation.cloud_name(64, lowercase=True, salt=salt)}


def _discover_role(params: Fields, context: Context) -> Found:
    """Its function knows its name best."""
    function = context.cloud_name(64, id_suffix="-role")
    with suppress(ResourceNotFoundError):
        reply = lambda_(context).get_function(FunctionName=function)
        name = reply["Configuration"]["Role"].rpartition("/")[2]
        tags = _role_tags({"name": name}, context)
        if name != params["name"] and (found := found_by(tags, context, name=name)).is_ours:
            return found
    return found_by(_role_tags(params, context), context)


def _role_tags(key: Fields, context: Context) -> dict[str, str]:
    return tag_map(iam(context).get_role(RoleName=key["name"])["Role"].get("Tags", ()))


def _read_role(key: Fields, context: Context) -> Fields:
    role = iam(context).get_role(RoleName=key["name"])["Role"]
    require_ours(tag_map(role.get("Tags", ())), context)
    fields: Fields = {"arn": role["Arn"], "trust": _statements_of(role["AssumeRolePolicyDocument"])}
    # One that an administrator has put on is not ours to take off.
    if context.recorded.get("boundary"):
        fields["boundary"] = role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
    return fields


def _create_role(params: Fields, context: Context) -> None:
    def create() -> None:
        iam(context).create_role(
            RoleName=params["name"],
            AssumeRolePolicyDocument=_document(params["trust"]),
            PermissionsBoundary=params["boundary"],
            Tags=tag_list(all_tags(params, context)),
        )

    def look_up() -> None:
        _read_role(params, context)

    create_and_await(context, look_up, create)


def _update_role(
    key: Fields, patch: Fields, params: Fields, state: Fields, context: Context
) -> None:
    role = key["name"]
    if "trust" in patch:
        iam(context).update_assume_role_policy(
            PolicyDocument=_document(params["trust"]), RoleName=role
        )
    if patch.get("boundary"):
        iam(context).put_role_permissions_boundary(
            PermissionsBoundary=params["boundary"], RoleName=role
        )
    elif "boundary" in patch and state.get("boundary"):
        with suppress(ResourceNotFoundError):
            iam(context).delete_role_permissions_boundary(RoleName=role)


def _inline_policies(role: str, context: Context) -> list[str]:
    pages = iam(context).get_paginator("list_role_policies").paginate(RoleName=role)
    return [name for page in pages for name in page.get("PolicyNames", ())]


def _delete_role(key: Fields, _: Fields, context: Context) -> None:
    _read_role(key, context)
    role = key["name"]
    # Both lists may still show what has just been deleted.
    for name in _inline_policies(role, context):
        with suppress(ResourceNotFoundError):
            iam(context).delete_role_policy(PolicyName=name, RoleName=role)
    pages = iam(context).get_paginator("list_attached_role_policies").paginate(RoleName=role)
    for policy in [each for page in pages for each in page.get("AttachedPolicies", ())]:
        with suppress(ResourceNotFoundError):
            iam(context).detach_role_policy(PolicyArn=policy["PolicyArn"], RoleName=role)
    iam(context).delete_role(RoleName=role)


Role = with_tags(
    define_resource(
        "aws/iam/Role",
        schema={
            "name": derived(str, primary_key=True),
            "trust": param(list[dict[str, Any]], equal=same_statements),
            "boundary": param(str, optional=True),
            "arn": computed(str),
        },
        derive_params=_role_name,
        create=_create_role,
        read=_read_role,
        update=_update_role,
        delete=_delete_role,
        discover=_discover_role,
        max_attempts=MAX_ATTEMPTS,
    ),
    read=_role_tags,
    add=lambda key, tags, context: iam(context).tag_role(RoleName=key["name"], Tags=tag_list(tags)),
    remove=lambda key, names, context: iam(context).untag_role(RoleName=key["name"], TagKeys=names),
)


def _policy_name(key: Fields, context: Context) -> GetRolePolicyRequestTypeDef:
    return {"RoleName": key["role"], "PolicyName": marker(context)}


def _read_policy(key: Fields, context: Context) -> Fields:
    policy = iam(context).get_role_policy(**_policy_name(key, context))
    return {"statements": _statements_of(policy["PolicyDocument"])}


def _put_policy(params: Fields, context: Context) -> None:
    document = _document(params["statements"])
    in_steps(
        context,
        put=lambda: iam(context).put_role_policy(
            PolicyDocument=document, **_policy_name(params, context)
        ),
        settle=lambda: await_visible(context, lambda: _read_policy(params, context)),
    )


def _discover_policy(params: Fields, context: Context) -> Found | None:
    for name in _inline_policies(str(params["role"]), context):
        if token := marked_token(name):
            return Found({}, is_ours=True, token=token)
    return None


def _check_policy(params: Fields) -> None:
    statements = params["statements"] if is_known(params["statements"]) else params["estimate"]
    if is_known(statements) and (size := len(_document(statements))) > _POLICY_LIMIT:
        raise ResourceError(
            f"its policy needs about {size:,} characters, and IAM allows {_POLICY_LIMIT:,}. "
            "Replace some grants with one statement that has a wildcard, or split the function"
        )


RolePolicy = define_resource(
    "aws/iam/RolePolicy",
    schema={
        "role": param(str, primary_key=True),
        "statements": param(list[dict[str, Any]], equal=same_statements, widen=_both),
        "estimate": param(list[dict[str, Any]], hidden=True, volatile=True),
    },
    create=_put_policy,
    read=_read_policy,
    update=lambda _key, _patch, params, _state, context: _put_policy(params, context),
    delete=lambda key, _, context: iam(context).delete_role_policy(**_policy_name(key, context)),
    check=_check_policy,
    lag=lag,
    discover=_discover_policy,
    replacement="create_first",
    max_attempts=MAX_ATTEMPTS,
)
