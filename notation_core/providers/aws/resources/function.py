"""A Lambda function."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

from notation_core.api import (
    Context,
    Fields,
    ResourceError,
    computed,
    define_resource,
    is_known,
    param,
)
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client, await_visible, in_steps, pending
from notation_core.providers.aws.ownership import create_once, owner_tags, require_ours
from notation_core.providers.aws.resources.code import code_source, same_code
from notation_core.providers.aws.runtime_variable import (
    EnvironmentTooLargeError,
    Runtime,
    decode_environment,
    encode_environment,
)

_SETTINGS = {
    "role": "Role",
    "runtime": "Runtime",
    "handler": "Handler",
    "timeout": "Timeout",
    "memory": "MemorySize",
    "description": "Description",
}
_CONFIGURATION_FIELDS = {*_SETTINGS, "layers", "variables", "delivery"}


def function_lock(name_or_arn: str) -> str:
    """Lambda loses concurrent writes to one function and its policy."""
    return f"function {name_or_arn.rpartition(':')[2]}"


def _runtime_of(delivery: Mapping[str, Any]) -> Runtime:
    """A delivery holds lists, since an API's ID or a queue's ARN may be unknown in a plan."""
    return {
        "routes": {api["id"]: api["routes"] for api in delivery["apis"]},
        "queues": {queue["arn"]: queue["handler"] for queue in delivery["queues"]},
        "outputs": delivery["outputs"],
    }


def _delivery_of(runtime: Runtime) -> Fields:
    return {
        "apis": [{"id": api, "routes": routes} for api, routes in runtime["routes"].items()],
        "queues": [{"arn": arn, "handler": name} for arn, name in runtime["queues"].items()],
        "outputs": runtime["outputs"],
    }


def _same_delivery(wanted: Fields | None, actual: Fields | None) -> bool:
    return _runtime_of(wanted) == _runtime_of(actual) if wanted and actual else wanted == actual


def _environment(params: Fields) -> dict[str, str]:
    delivery = params["delivery"]
    try:
        return encode_environment(params["variables"], delivery and _runtime_of(delivery))
    except EnvironmentTooLargeError as error:
        raise ResourceError(str(error)) from None


def _configuration(params: Fields) -> Fields:
    return {
        "FunctionName": params["name"],
        **{theirs: params[ours] for ours, theirs in _SETTINGS.items()},
        "Layers": params["layers"],
        "Environment": {"Variables": _environment(params)},
    }


def _our_function(key: Fields, context: Context) -> Fields:
    function = Client(context, "lambda").get_function(FunctionName=key["name"])
    require_ours(function.get("Tags", {}), context)
    return function


def _read(key: Fields, context: Context) -> Fields:
    function = _our_function(key, context)
    actual = function["Configuration"]
    variables, runtime = decode_environment(actual.get("Environment", {}).get("Variables", {}))
    fields = {
        "arn": actual["FunctionArn"],
        **{ours: actual.get(theirs, "") for ours, theirs in _SETTINGS.items()},
        "architecture": actual.get("Architectures", ["x86_64"])[0],
        "layers": [layer["Arn"] for layer in actual.get("Layers", ())],
        "reserved_concurrency": function.get("Concurrency", {}).get("ReservedConcurrentExecutions"),
        "variables": variables,
        "delivery": runtime and _delivery_of(runtime),
    }
    # Lambda does not say which S3 object its code came from, so only a zip can be compared.
    if "sha256" in (code := context.recorded.get("code") or {}):
        fields["code"] = {**code, "sha256": base64.b64decode(actual["CodeSha256"]).hex()}
    return fields


def _await_idle(key: Fields, context: Context) -> Fields:
    actual: Fields = _our_function(key, context)["Configuration"]
    if actual.get("State") == "Pending" or actual.get("LastUpdateStatus") == "InProgress":
        raise pending(context, "the function is still being created or updated")
    return actual


def _await_success(key: Fields, context: Context) -> None:
    actual = _await_idle(key, context)
    for status in ("State", "LastUpdateStatus"):
        if actual.get(status) == "Failed":
            raise ResourceError(f"Lambda reports a failure: {actual.get(f'{status}Reason')}")


def _set_concurrency(params: Fields, context: Context) -> None:
    lambda_, name = Client(context, "lambda"), params["name"]
    if (reserved := params["reserved_concurrency"]) is None:
        lambda_.delete_function_concurrency(FunctionName=name)
    else:
        lambda_.put_function_concurrency(FunctionName=name, ReservedConcurrentExecutions=reserved)


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        Client(context, "lambda").create_function(
            **_configuration(params),
            Code=code_source(params, context),
            Architectures=[params["architecture"]],
            Tags=owner_tags(context),
        )

    def limit() -> None:
        if params["reserved_concurrency"] is not None:
            _set_concurrency(params, context)

    in_steps(
        context,
        create=lambda: create_once(
            f"function {params['name']}", lambda: _our_function(params, context), create
        ),
        settle=lambda: await_visible(context, lambda: _await_success(params, context)),
        limit=limit,
    )


def _update(key: Fields, patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    lambda_ = Client(context, "lambda")
    steps: dict[str, Any] = {"idle": lambda: _await_idle(key, context)}
    # Configuration goes first, so that new code finds the outputs that it reads.
    if patch.keys() & _CONFIGURATION_FIELDS:
        steps["configure"] = lambda: lambda_.update_function_configuration(**_configuration(params))
        steps["configured"] = lambda: _await_success(key, context)
    if patch.keys() & {"code", "architecture"}:
        steps["upload"] = lambda: lambda_.update_function_code(
            FunctionName=key["name"],
            Architectures=[params["architecture"]],
            **code_source(params, context),
        )
        steps["uploaded"] = lambda: _await_success(key, context)
    if "reserved_concurrency" in patch:
        steps["limit"] = lambda: _set_concurrency(params, context)
    in_steps(context, **steps)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _our_function(key, context)
    Client(context, "lambda").delete_function(FunctionName=key["name"])


def _filled_in(value: Any, estimate: Any) -> Any:
    if isinstance(value, dict):
        return {name: _filled_in(item, estimate[name]) for name, item in value.items()}
    if isinstance(value, list):
        return [_filled_in(item, guess) for item, guess in zip(value, estimate)]
    return value if is_known(value) else estimate


def _check(params: Fields) -> None:
    environment = {name: params[name] for name in ("variables", "delivery")}
    if not is_known(environment):
        environment = _filled_in(environment, params["estimate"])
    if is_known(environment):
        _environment(environment)


Function = define_resource(
    "aws/lambda/LambdaFunction",
    schema={
        "name": param(str, primary_key=True),
        "role": param(str),
        "runtime": param(str),
        "handler": param(str),
        "timeout": param(int),
        "memory": param(int),
        "architecture": param(str),
        "description": param(str),
        "layers": param(list[str]),
        "reserved_concurrency": param(int, optional=True),
        "variables": param(dict[str, str]),
        "delivery": param(dict[str, Any], optional=True, equal=_same_delivery),
        "estimate": param(dict[str, Any], optional=True, hidden=True, volatile=True),
        "code": param(dict[str, Any], equal=same_code),
        "staging_bucket": param(str, optional=True, hidden=True, volatile=True),
        "arn": computed(str),
    },
    create=_create,
    read=_read,
    update=_update,
    delete=_delete,
    check=_check,
    max_attempts=MAX_ATTEMPTS,
    serialize_on=lambda params: function_lock(params["name"]),
)
