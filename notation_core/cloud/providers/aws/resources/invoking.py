"""How Lambda runs a function: its limits on retries, and instances that are kept ready."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, if_given, pending
from notation_core.cloud.providers.aws.ownership import ours_if_found
from notation_core.cloud.providers.aws.resources.alias import publish
from notation_core.cloud.providers.aws.resources.function import (
    function_lock,
    our_versions,
    revision_of,
)
from notation_core.cloud.providers.aws.services import lambda_

if TYPE_CHECKING:
    from types_boto3_lambda.type_defs import DestinationConfigTypeDef

# Lambda's own.
DEFAULT_RETRIES, DEFAULT_EVENT_AGE = 2, 21_600
# About twenty minutes.
_MAX_WARMING_ATTEMPTS = 240


def _put_limits(params: Fields, context: Context) -> None:
    destination: DestinationConfigTypeDef = {"OnFailure": {"Destination": params["on_failure"]}}
    lambda_(context).put_function_event_invoke_config(
        FunctionName=params["function"],
        Qualifier=params["alias"],
        MaximumRetryAttempts=params["retries"],
        MaximumEventAgeInSeconds=params["max_event_age"],
        DestinationConfig=if_given(destination if params["on_failure"] else None),
    )


def _read_limits(key: Fields, context: Context) -> Fields:
    actual = lambda_(context).get_function_event_invoke_config(
        FunctionName=key["function"], Qualifier=key["alias"]
    )
    failure = (actual.get("DestinationConfig") or {}).get("OnFailure") or {}
    return {
        "retries": actual.get("MaximumRetryAttempts", DEFAULT_RETRIES),
        "max_event_age": actual.get("MaximumEventAgeInSeconds", DEFAULT_EVENT_AGE),
        "on_failure": failure.get("Destination"),
    }


def _create_limits(params: Fields, context: Context) -> Fields:
    _put_limits(params, context)
    return {"qualifier": params["alias"] or "$LATEST"}


def _find_limits(params: Fields, context: Context) -> Fields:
    alias = params["alias"] and str(params["alias"])
    _read_limits({"function": str(params["function"]), "alias": alias}, context)
    return {"qualifier": alias or "$LATEST"}


InvokeConfig = define_resource(
    "aws/lambda/EventInvokeConfig",
    schema={
        "function": param(str, secondary_key=True),
        "alias": param(str, optional=True, secondary_key=True),
        "retries": param(int, default=DEFAULT_RETRIES),
        "max_event_age": param(int, default=DEFAULT_EVENT_AGE),
        "on_failure": param(str, optional=True),
        # A computed key, so that one which was set by hand is overwritten and not in the way.
        "qualifier": computed(str, primary_key=True, hidden=True),
    },
    create=_create_limits,
    read=_read_limits,
    update=lambda _key, _patch, params, _state, context: _put_limits(params, context),
    delete=lambda key, _, context: lambda_(context).delete_function_event_invoke_config(
        FunctionName=key["function"], Qualifier=key["alias"]
    ),
    find=_find_limits,
    discover=ours_if_found(_find_limits),
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)


def _provision(version: str | None, params: Fields, context: Context) -> Fields:
    """It ends only once the instances are ready, so that no alias moves to a cold version."""
    client, function = lambda_(context), params["function"]
    if "version" not in context.callback:
        version = version or publish(params, context)
        client.put_provisioned_concurrency_config(
            FunctionName=function,
            Qualifier=version,
            ProvisionedConcurrentExecutions=params["count"],
        )
        raise pending(context, "its instances are starting", version=version)
    version = context.callback["version"]
    actual = client.get_provisioned_concurrency_config(FunctionName=function, Qualifier=version)
    if actual["Status"] == "FAILED":
        raise ResourceError(f"its instances did not start: {actual.get('StatusReason')}")
    if actual["Status"] != "READY":
        raise pending(context, "its instances are starting")
    return {"version": version}


def _read_provisioned(key: Fields, context: Context) -> Fields:
    actual = lambda_(context).get_provisioned_concurrency_config(
        FunctionName=key["function"], Qualifier=key["version"]
    )
    has_failed = actual["Status"] == "FAILED"
    return {"count": 0 if has_failed else actual["RequestedProvisionedConcurrentExecutions"]}


def _find_provisioned(params: Fields, context: Context) -> Fields | None:
    function = str(params["function"])
    for version in our_versions(function, context):
        if revision_of(version) == params["revision"]:
            with suppress(ResourceNotFoundError):
                _read_provisioned({"function": function, "version": version["Version"]}, context)
                return {"version": version["Version"]}
    return None


# A version shares it with each of its aliases. On an alias, it would start anew at each move.
Provisioned = define_resource(
    "aws/lambda/ProvisionedConcurrency",
    schema={
        "function": param(str, secondary_key=True),
        "revision": param(str, immutable=True, hidden=True),
        "count": param(int),
        "version": computed(str, primary_key=True),
    },
    create=lambda params, context: _provision(None, params, context),
    read=_read_provisioned,
    update=lambda key, _patch, params, _state, context: _provision(key["version"], params, context),
    delete=lambda key, _, context: lambda_(context).delete_provisioned_concurrency_config(
        FunctionName=key["function"], Qualifier=key["version"]
    ),
    find=_find_provisioned,
    discover=ours_if_found(_find_provisioned),
    max_attempts=_MAX_WARMING_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["function"]),
)
