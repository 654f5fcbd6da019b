"""The alias through which triggers reach a function, and the versions that it points at.

A version fixes code and settings together, so moving the alias changes both in one call.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, pending
from notation_core.cloud.providers.aws.ownership import marked_token, marker
from notation_core.cloud.providers.aws.resources.function import (
    aliases_of,
    function_lock,
    revision_of,
)
from notation_core.cloud.providers.aws.services import lambda_

if TYPE_CHECKING:
    from types_boto3_lambda.type_defs import (
        FunctionConfigurationResponseTypeDef,
        FunctionConfigurationTypeDef,
    )

# Stands for the triggers of an adopted alias, if they are not those of the app.
_OTHERS = [["unknown"]]
# Given if provisioned concurrency has published the version already.
VERSION = param(str, optional=True, hidden=True)


@dataclass(frozen=True, eq=False)
class TriggerType(ResourceType):
    """Invokes the function in its param `function_arn`. A build fills in its param `alias`."""

    selected_by: tuple[str, ...]
    """The params that decide which events it sends, unless routes decide that."""


def as_trigger(resource: ResourceType, *, selected_by: tuple[str, ...] = ()) -> TriggerType:
    return TriggerType(**vars(resource), selected_by=selected_by)


def alias_name(token: str) -> str:
    return f"live-{token[:8]}"


def qualified(params: Fields) -> str:
    """What a trigger invokes. Older state has triggers with no alias."""
    alias = params.get("alias")
    return f"{params['function_arn']}:{alias}" if alias else str(params["function_arn"])


def target_fields(arn: str) -> Fields:
    """The inverse of `qualified`."""
    parts = arn.split(":")
    return {"function_arn": ":".join(parts[:7]), "alias": ":".join(parts[7:]) or None}


def _in_order(serves: list[Any]) -> list[str]:
    return sorted(map(json.dumps, serves))


def _digest(serves: list[Any]) -> str:
    return hashlib.sha256("".join(_in_order(serves)).encode()).hexdigest()[:16]


def _noted(alias: Mapping[str, Any]) -> dict[str, str]:
    """Its description says what it was given, so that lost state can be rebuilt."""
    pairs = (word.partition("=") for word in alias.get("Description", "").split())
    return {name: value for name, _, value in pairs}


def _owner(params: Fields, context: Context) -> str | None:
    """Tells an alias that one source has to itself from the function's others."""
    return _digest([context.first_id]) if params.get("is_dedicated") else None


def read(key: Fields, context: Context) -> Fields:
    alias = lambda_(context).get_alias(FunctionName=key["function"], Name=key["name"])
    noted = _noted(alias)
    has_moved = alias["FunctionVersion"] != noted.get("version")
    return {"revision": "" if has_moved else noted.get("revision", "")}


def publish(params: Fields, context: Context) -> str:
    """Lambda gives the last version again if nothing has changed since."""
    name = params["function"]
    version: FunctionConfigurationResponseTypeDef | FunctionConfigurationTypeDef
    version = lambda_(context).publish_version(FunctionName=name, Description=marker(context))
    if revision_of(version) != params["revision"]:
        raise ResourceError("someone changed the function during this deploy. Deploy again")
    if version.get("State") == "Pending":
        reply = lambda_(context).get_function(FunctionName=name, Qualifier=version["Version"])
        version = reply["Configuration"]
    if version.get("State") == "Pending":
        raise pending(context, "the new version is not active yet")
    if version.get("State") == "Failed":
        raise ResourceError(f"Lambda reports a failure: {version.get('StateReason')}")
    return str(version["Version"])


def point(name: str, params: Fields, context: Context, *, is_new: bool) -> None:
    version = params.get("version") or publish(params, context)
    noted = f"version={version} revision={params['revision']} serves={_digest(params['serves'])}"
    if owner := _owner(params, context):
        noted += f" for={owner}"
    call = lambda_(context).create_alias if is_new else lambda_(context).update_alias
    call(
        FunctionName=params["function"],
        Name=name,
        FunctionVersion=version,
        Description=f"{marker(context)} {noted}",
    )


def create(params: Fields, context: Context) -> Fields:
    key = {"function": params["function"], "name": alias_name(context.token)}
    # An attempt whose reply was lost may have made it.
    if not (context.callback and find(params, context)):
        point(key["name"], params, context, is_new=True)
    return key


def find(params: Fields, context: Context) -> Fields | None:
    key = {"function": params["function"], "name": alias_name(context.token)}
    with suppress(ResourceNotFoundError):
        read(key, context)
        return key
    return None


def discover(params: Fields, context: Context) -> Found | None:
    aliases = aliases_of(str(params["function"]), context)
    wanted = _digest(params["serves"]) if is_known(params["serves"]) else None
    ours = [each for each in aliases if marked_token(each.get("Description"))]
    ours = [each for each in ours if _noted(each).get("for") == _owner(params, context)]
    if not ours:
        return None
    alias = max(ours, key=lambda a: (_noted(a).get("serves") == wanted, int(_noted(a)["version"])))
    serves = params["serves"] if _noted(alias).get("serves") == wanted else _OTHERS
    fields = {"name": alias["Name"], "serves": serves}
    return Found(fields, is_ours=True, token=marked_token(alias["Description"]))


Alias = define_resource(
    "aws/lambda/Alias",
    schema={
        "function": param(str, secondary_key=True),
        "revision": param(str, hidden=True),
        "version": VERSION,
        "is_dedicated": param(bool, optional=True, hidden=True, volatile=True),
        # New code may take over only the triggers that it was built for. If any has gone or
        # changed, a second alias is made, and each trigger moves to it in a call of its own.
        "serves": param(
            list[Any],
            hidden=True,
            equal=lambda wanted, actual: _in_order(wanted) == _in_order(actual),
            replace_if=lambda before, after: any(trigger not in after for trigger in before),
        ),
        "name": computed(str, primary_key=True),
    },
    create=create,
    read=read,
    update=lambda key, _, params, __, context: point(key["name"], params, context, is_new=False),
    delete=lambda key, _, context: lambda_(context).delete_alias(
        FunctionName=key["function"], Name=key["name"]
    ),
    find=find,
    discover=discover,
    replacement="create_first",
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)
