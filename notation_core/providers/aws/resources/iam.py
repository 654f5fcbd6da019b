"""A function's role, and the one inline policy that holds its permissions."""

from __future__ import annotations

import json
from typing import Any

from notation_core.api import (
    Context,
    Fields,
    ResourceError,
    computed,
    define_resource,
    derived,
    is_known,
    param,
)
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client, await_visible, in_steps
from notation_core.providers.aws.ownership import (
    create_once,
    marker,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)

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


def _statements_of(document: Fields) -> list[Fields]:
    statements = document["Statement"]
    return statements if isinstance(statements, list) else [statements]


def _read_role(key: Fields, context: Context) -> Fields:
    role = Client(context, "iam").get_role(RoleName=key["name"])["Role"]
    require_ours(tag_map(role.get("Tags", ())), context)
    return {"arn": role["Arn"], "trust": _statements_of(role["AssumeRolePolicyDocument"])}


def _create_role(params: Fields, context: Context) -> None:
    def create() -> None:
        Client(context, "iam").create_role(
            RoleName=params["name"],
            AssumeRolePolicyDocument=_document(params["trust"]),
            Tags=tag_list(owner_tags(context)),
        )

    def look_up() -> None:
        _read_role(params, context)

    in_steps(
        context,
        create=lambda: create_once(f"role {params['name']}", look_up, create),
        settle=lambda: await_visible(context, look_up),
    )


def _update_role(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    Client(context, "iam").update_assume_role_policy(
        RoleName=key["name"], PolicyDocument=_document(params["trust"])
    )


def _delete_role(key: Fields, _: Fields, context: Context) -> None:
    _read_role(key, context)
    iam, role = Client(context, "iam"), {"RoleName": key["name"]}
    for name in list(iam.pages("list_role_policies", "PolicyNames", "Marker", **role)):
        iam.delete_role_policy(PolicyName=name, **role)
    attached = iam.pages("list_attached_role_policies", "AttachedPolicies", "Marker", **role)
    for policy in list(attached):
        iam.detach_role_policy(PolicyArn=policy["PolicyArn"], **role)
    iam.delete_role(**role)


Role = define_resource(
    "aws/iam/Role",
    schema={
        "name": derived(str, primary_key=True),
        "trust": param(list[dict[str, Any]], equal=same_statements),
        "arn": computed(str),
    },
    # IAM ignores case, so the roles of `Jobs` and `jobs` must differ in more than that.
    derive_params=lambda derivation: {"name": derivation.cloud_name(64, lowercase=True)},
    create=_create_role,
    read=_read_role,
    update=_update_role,
    delete=_delete_role,
    max_attempts=MAX_ATTEMPTS,
)


def _policy_name(key: Fields, context: Context) -> Fields:
    return {"RoleName": key["role"], "PolicyName": marker(context)}


def _read_policy(key: Fields, context: Context) -> Fields:
    policy = Client(context, "iam").get_role_policy(**_policy_name(key, context))
    return {"statements": _statements_of(policy["PolicyDocument"])}


def _put_policy(params: Fields, context: Context) -> None:
    iam, document = Client(context, "iam"), _document(params["statements"])
    in_steps(
        context,
        put=lambda: iam.put_role_policy(PolicyDocument=document, **_policy_name(params, context)),
        settle=lambda: await_visible(context, lambda: _read_policy(params, context)),
    )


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
        "statements": param(list[dict[str, Any]], equal=same_statements),
        "estimate": param(list[dict[str, Any]], hidden=True, volatile=True),
    },
    create=_put_policy,
    read=_read_policy,
    update=lambda _key, _patch, params, _state, context: _put_policy(params, context),
    delete=lambda key, _, context: Client(context, "iam").delete_role_policy(
        **_policy_name(key, context)
    ),
    check=_check_policy,
    max_attempts=MAX_ATTEMPTS,
)
