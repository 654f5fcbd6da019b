"""A Lambda function."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypedDict

from typing_extensions import NotRequired

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import (
    MAX_ATTEMPTS,
    await_visible,
    in_steps,
    lag,
    pending,
)
from notation_core.cloud.providers.aws.ownership import (
    create_once,
    found_by,
    if_managed,
    is_managed,
    marked_token,
    require_ours,
)
from notation_core.cloud.providers.aws.resources.code import code_source, same_code
from notation_core.cloud.providers.aws.runtime_variable import (
    EnvironmentTooLargeError,
    Runtime,
    arn_sections,
    decode_environment,
    encode_environment,
)
from notation_core.cloud.providers.aws.services import lambda_
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_lambda.literals import RuntimeType
    from types_boto3_lambda.type_defs import (
        AliasConfigurationTypeDef,
        EnvironmentTypeDef,
        EphemeralStorageTypeDef,
        FunctionConfigurationTypeDef,
        GetFunctionResponseTypeDef,
        TracingConfigTypeDef,
        VpcConfigTypeDef,
    )

_SETTINGS = {
    "role": "Role",
    "runtime": "Runtime",
    "handler": "Handler",
    "timeout": "Timeout",
    "memory": "MemorySize",
    "description": "Description",
}
_OPTIONAL = ("vpc", "tracing", "storage", "kms_key")
_DEFAULT_STORAGE = 512
_CONFIGURATION_FIELDS = {*_SETTINGS, "layers", "variables", "delivery", *_OPTIONAL}


def function_lock(name_or_arn: str) -> str:
    """Lambda loses concurrent writes to one function and its policy."""
    return f"function {name_or_arn.rpartition(':')[2]}"


def _runtime_of(delivery: Mapping[str, Any]) -> Runtime:
    """A delivery holds lists, since an API's ID or a source's ARN may be unknown in a plan."""
    return {
        "routes": {api["id"]: api["routes"] for api in delivery["apis"]},
        **{
            name: {each["arn"]: each["handler"] for each in sources}
            for name, sources in arn_sections(delivery).items()
        },
        "outputs": delivery["outputs"],
    }


def _delivery_of(runtime: Runtime) -> Fields:
    return {
        "apis": [{"id": api, "routes": routes} for api, routes in runtime["routes"].items()],
        **{
            name: [{"arn": arn, "handler": export} for arn, export in sources.items()]
            for name, sources in arn_sections(runtime).items()
        },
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


class _Configuration(TypedDict):
    """What a create and an update both take."""

    FunctionName: str
    Role: str
    Runtime: RuntimeType
    Handler: str
    Timeout: int
    MemorySize: int
    Description: str
    Layers: list[str]
    Environment: EnvironmentTypeDef
    VpcConfig: NotRequired[VpcConfigTypeDef]
    TracingConfig: NotRequired[TracingConfigTypeDef]
    EphemeralStorage: NotRequired[EphemeralStorageTypeDef]
    KMSKeyArn: NotRequired[str]


def _configuration(params: Fields, state: Fields) -> _Configuration:
    configuration: _Configuration = {
        "FunctionName": params["name"],
        "Role": params["role"],
        "Runtime": params["runtime"],
        "Handler": params["handler"],
        "Timeout": params["timeout"],
        "MemorySize": params["memory"],
        "Description": params["description"],
        "Layers": params["layers"],
        "Environment": {"Variables": _environment(params)},
    }
    if is_managed("vpc", params, state):
        vpc = params["vpc"] or {}
        configuration["VpcConfig"] = {
            "SubnetIds": vpc.get("subnet_ids", []),
            "SecurityGroupIds": vpc.get("security_group_ids", []),
        }
    if is_managed("tracing", params, state):
        configuration["TracingConfig"] = {"Mode": "Active" if params["tracing"] else "PassThrough"}
    if is_managed("storage", params, state):
        configuration["EphemeralStorage"] = {"Size": params["storage"] or _DEFAULT_STORAGE}
    if is_managed("kms_key", params, state):
        configuration["KMSKeyArn"] = params["kms_key"] or ""
    return configuration


def _optional_settings(actual: Mapping[str, Any]) -> Fields:
    vpc = actual.get("VpcConfig") or {}
    return {
        "vpc": {
            "subnet_ids": sorted(vpc.get("SubnetIds") or ()),
            "security_group_ids": sorted(vpc.get("SecurityGroupIds") or ()),
        },
        "tracing": (actual.get("TracingConfig") or {}).get("Mode") == "Active",
        "storage": (actual.get("EphemeralStorage") or {}).get("Size", _DEFAULT_STORAGE),
        "kms_key": actual.get("KMSKeyArn") or None,
    }


def _same_vpc(wanted: Fields, actual: Fields) -> bool:
    return all(set(ids) == set(actual[name]) for name, ids in wanted.items())


def revision_of(configuration: Mapping[str, Any]) -> str:
    """A digest of all that a version fixes, but for the description, which it has of its own."""
    fixed = [
        *(
            configuration.get(name)
            for name in ("CodeSha256", *_SETTINGS.values())
            if name != "Description"
        ),
        configuration.get("Architectures", ["x86_64"]),
        [layer["Arn"] for layer in configuration.get("Layers", ())],
        configuration.get("Environment", {}).get("Variables", {}),
        _optional_settings(configuration),
    ]
    return hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:32]


def _tags(function: GetFunctionResponseTypeDef, context: Context) -> dict[str, str]:
    """Lambda leaves out tags that the caller may not read. Asking for them gives the reason."""
    if tags := function.get("Tags"):
        return tags
    arn = function["Configuration"]["FunctionArn"]
    return lambda_(context).list_tags(Resource=arn).get("Tags", {})


def _our_function(key: Fields, context: Context) -> GetFunctionResponseTypeDef:
    function = lambda_(context).get_function(FunctionName=key["name"])
    require_ours(_tags(function, context), context)
    return function


def _read(key: Fields, context: Context) -> Fields:
    function = _our_function(key, context)
    actual = function["Configuration"]
    variables, runtime = decode_environment(actual.get("Environment", {}).get("Variables", {}))
    fields: Fields = {
        "arn": actual["FunctionArn"],
        "revision": revision_of(actual),
        **{ours: actual.get(theirs, "") for ours, theirs in _SETTINGS.items()},
        "architecture": actual.get("Architectures", ["x86_64"])[0],
        "layers": [layer["Arn"] for layer in actual.get("Layers", ())],
        "reserved_concurrency": function.get("Concurrency", {}).get("ReservedConcurrentExecutions"),
        "variables": variables,
        "delivery": runtime and _delivery_of(runtime),
        **if_managed(context, **_optional_settings(actual)),
    }
    # Lambda does not say which S3 object its code came from, so only a zip can be compared.
    if "sha256" in (code := context.recorded.get("code") or {}):
        fields["code"] = {**code, "sha256": base64.b64decode(actual["CodeSha256"]).hex()}
    return fields


def _await_idle(key: Fields, context: Context) -> FunctionConfigurationTypeDef:
    actual = _our_function(key, context)["Configuration"]
    if actual.get("State") == "Pending" or actual.get("LastUpdateStatus") == "InProgress":
        raise pending(context, "the function is still being created or updated")
    return actual


def _await_success(key: Fields, context: Context) -> None:
    actual = _await_idle(key, context)
    for status in ("State", "LastUpdateStatus"):
        if actual.get(status) == "Failed":
            raise ResourceError(f"Lambda reports a failure: {actual.get(f'{status}Reason')}")


def _set_concurrency(params: Fields, context: Context) -> None:
    name = params["name"]
    if (reserved := params["reserved_concurrency"]) is None:
        lambda_(context).delete_function_concurrency(FunctionName=name)
    else:
        lambda_(context).put_function_concurrency(
            FunctionName=name, ReservedConcurrentExecutions=reserved
        )


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        lambda_(context).create_function(
            **_configuration(params, {}),
            Code=code_source(params, context),
            Architectures=[params["architecture"]],
            Tags=all_tags(params, context),
        )

    def limit() -> None:
        if params["reserved_concurrency"] is not None:
            _set_concurrency(params, context)

    in_steps(
        context,
        create=lambda: create_once(lambda: _our_function(params, context), create),
        settle=lambda: await_visible(context, lambda: _await_success(params, context)),
        limit=limit,
    )


def _for_both(old: Fields, new: Fields) -> Fields:
    """`new`, with the variables and outputs that only the old code reads, if there is room."""
    both = {**new, "variables": {**old["variables"], **new["variables"]}}
    if old["delivery"] and new["delivery"]:
        outputs = {**old["delivery"]["outputs"], **new["delivery"]["outputs"]}
        both["delivery"] = {**new["delivery"], "outputs": outputs}
    try:
        _environment(both)
    except ResourceError:
        return new
    return both


def _update(key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    """Triggers see none of this until their alias moves. The order is for callers by name."""
    steps: dict[str, Any] = {"idle": lambda: _await_idle(key, context)}

    def configure(step: str, values: Fields) -> None:
        steps[step] = lambda: lambda_(context).update_function_configuration(
            **_configuration(values, state)
        )
        steps[f"after {step}"] = lambda: _await_success(key, context)

    has_new_code = patch.keys() & {"code", "architecture"}
    interim = _for_both(state, params) if has_new_code else params
    if patch.keys() & _CONFIGURATION_FIELDS:
        configure("widen", interim)
    if has_new_code:
        steps["upload"] = lambda: lambda_(context).update_function_code(
            FunctionName=key["name"],
            Architectures=[params["architecture"]],
            **code_source(params, context),
        )
        steps["uploaded"] = lambda: _await_success(key, context)
    if patch.keys() & _CONFIGURATION_FIELDS and interim != params:
        configure("narrow", params)
    if "reserved_concurrency" in patch:
        steps["limit"] = lambda: _set_concurrency(params, context)
    in_steps(context, **steps)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _our_function(key, context)
    lambda_(context).delete_function(FunctionName=key["name"])


def aliases_of(function: str, context: Context) -> list[AliasConfigurationTypeDef]:
    pages = lambda_(context).get_paginator("list_aliases").paginate(FunctionName=function)
    return [alias for page in pages for alias in page.get("Aliases", ())]


def our_versions(function: str, context: Context) -> list[FunctionConfigurationTypeDef]:
    paginator = lambda_(context).get_paginator("list_versions_by_function")
    pages = paginator.paginate(FunctionName=function)
    versions = (version for page in pages for version in page.get("Versions", ()))
    return [each for each in versions if marked_token(each.get("Description"))]


def _prune(values: Fields, context: Context) -> None:
    """Of our versions, keeps those that an alias has, and the newest other one to go back to."""
    name = values["name"]
    ours = [each["Version"] for each in our_versions(name, context)]
    kept = set()
    for alias in aliases_of(name, context):
        weights = (alias.get("RoutingConfig") or {}).get("AdditionalVersionWeights", {})
        kept |= {alias["FunctionVersion"], *weights}
    kept.update(sorted(set(ours) - kept, key=int)[-1:])
    for version in ours:
        # Once each, since moto gives a deleted version's count to the next as its number.
        if version in kept:
            kept.remove(version)
        else:
            with suppress(ResourceNotFoundError):
                lambda_(context).delete_function(FunctionName=name, Qualifier=version)


def _drain(values: Fields, context: Context) -> float:
    seconds = lag(values, context)
    return seconds and seconds + values["timeout"]


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if not before or not after or same_code(after["code"], before["code"]):
        return
    delivery = after["delivery"]
    is_wired = delivery and (delivery["apis"] or any(arn_sections(delivery).values()))
    if is_wired and not after["takes_any_event"]:
        return  # It takes only events that come through its aliases.
    changed = [name for name in ("handler", "runtime", "layers") if before[name] != after[name]]
    old, new = before["variables"], after["variables"]
    changed += sorted(name for name in old.keys() & new.keys() if old[name] != new[name])
    if changed:
        yield Gap(f"callers by name may get the old code with the new {', '.join(changed)}")


def _discover(params: Fields, context: Context) -> Found:
    function = lambda_(context).get_function(FunctionName=str(params["name"]))
    return found_by(_tags(function, context), context)


def _arn(key: Fields, context: Context) -> str:
    return str(context.session("aws").arn("lambda", f"function:{key['name']}"))


def _survey(context: Context) -> list[str]:
    pages = lambda_(context).get_paginator("list_functions").paginate()
    names = (each["FunctionName"] for page in pages for each in page.get("Functions", ()))
    similar = [name for name in names if name.startswith(context.name_prefix)]
    return [name for name in similar if _discover({"name": name}, context).is_ours]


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


Function = with_tags(
    define_resource(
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
            "vpc": param(dict[str, list[str]], optional=True, equal=_same_vpc),
            "tracing": param(bool, optional=True),
            "storage": param(int, optional=True),
            "kms_key": param(str, optional=True),
            "takes_any_event": param(bool, optional=True, hidden=True, volatile=True),
            "variables": param(dict[str, str], sensitive_if_drifted=True),
            "delivery": param(dict[str, Any], optional=True, equal=_same_delivery),
            "estimate": param(dict[str, Any], optional=True, hidden=True, volatile=True),
            "code": param(dict[str, Any], equal=same_code),
            "staging_bucket": param(str, optional=True, hidden=True, volatile=True),
            "arn": computed(str),
            "revision": computed(str, hidden=True, changes_on_update=True),
        },
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        check=_check,
        assess=_assess,
        drain=_drain,
        tidy=_prune,
        discover=_discover,
        survey=_survey,
        max_attempts=MAX_ATTEMPTS,
        serialize_on=lambda params: function_lock(params["name"]),
    ),
    read=lambda key, context: _tags(_our_function(key, context), context),
    add=lambda key, tags, context: lambda_(context).tag_resource(
        Resource=_arn(key, context), Tags=tags
    ),
    remove=lambda key, names, context: lambda_(context).untag_resource(
        Resource=_arn(key, context), TagKeys=names
    ),
)
