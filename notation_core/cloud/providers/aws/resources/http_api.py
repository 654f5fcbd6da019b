"""An API Gateway HTTP API and its stage."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS
from notation_core.cloud.providers.aws.cors import CORS_PARAM
from notation_core.cloud.providers.aws.ownership import (
    OWNER_TAG,
    found_by,
    if_managed,
    is_managed,
    kept_name,
)
from notation_core.cloud.providers.aws.services import gateway
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_apigatewayv2.type_defs import (
        AccessLogSettingsTypeDef,
        ApiTypeDef,
        RouteSettingsTypeDef,
    )

STAGE = "$default"
# A limit cannot be taken off a stage: an empty one is zero. These are an account's usual quota.
_UNTHROTTLED = {"rate": 10_000, "burst": 5_000}


def api_lock(params: Fields) -> str:
    """API Gateway refuses concurrent writes to one API."""
    return f"api {params['api_id']}"


def with_gateway_tags(resource: ResourceType, path: Callable[[Fields], str]) -> ResourceType:
    def arn(key: Fields, context: Context) -> str:
        aws = context.session("aws")
        return f"arn:{aws.partition}:apigateway:{aws.region}::/{path(key)}"

    def read(key: Fields, context: Context) -> dict[str, str]:
        return gateway(context).get_tags(ResourceArn=arn(key, context)).get("Tags", {})

    def add(key: Fields, tags: dict[str, str], context: Context) -> None:
        gateway(context).tag_resource(ResourceArn=arn(key, context), Tags=tags)

    def remove(key: Fields, names: list[str], context: Context) -> None:
        gateway(context).untag_resource(ResourceArn=arn(key, context), TagKeys=names)

    return with_tags(resource, read=read, add=add, remove=remove)


def _apis(context: Context) -> Iterator[ApiTypeDef]:
    for page in gateway(context).get_paginator("get_apis").paginate():
        yield from page.get("Items", ())


def _survey(context: Context) -> list[str]:
    ours = (api for api in _apis(context) if found_by(api.get("Tags", {}), context).is_ours)
    return [f"{api['Name']} ({api['ApiId']})" for api in ours]


def _discover_api(values: Fields, context: Context) -> Found | None:
    """Names need not be unique, so an ID that the user gave comes first."""
    if "api_id" in values:
        apis = [api for api in _apis(context) if api["ApiId"] == values["api_id"]]
    else:
        apis = [api for api in _apis(context) if api["Name"] == values["name"]]
    matches = [found_by(api.get("Tags", {}), context, api_id=api["ApiId"]) for api in apis]
    matches = [each for each in matches if each.is_ours] or matches
    if len(matches) > 1:
        ids = ", ".join(each.fields["api_id"] for each in matches)
        raise ResourceError(f"several APIs have its name. Choose with {context.id}=ID, from {ids}")
    return matches[0] if matches else None


def _assess_api(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if before and not after:
        yield Gap(f"{before.get('url')} stops answering. Another API has another URL")


def _find_api(_: Fields, context: Context) -> Fields | None:
    for api in _apis(context):
        if api.get("Tags", {}).get(OWNER_TAG) == context.token:
            return {"api_id": api["ApiId"]}
    return None


def _create_api(params: Fields, context: Context) -> Fields:
    # An attempt whose reply was lost may have made it, and names need not be unique.
    if context.callback and (found := _find_api(params, context)):
        return found
    api = gateway(context).create_api(
        ProtocolType="HTTP",
        Tags=all_tags(params, context),
        Name=params["name"],
        Description=params["description"],
        CorsConfiguration=params["cors"],
    )
    return {"api_id": api["ApiId"]}


def _read_api(key: Fields, context: Context) -> Fields:
    api = gateway(context).get_api(ApiId=key["api_id"])
    return {
        "name": api["Name"],
        "description": api.get("Description", ""),
        "cors": api.get("CorsConfiguration") or None,
        "url": api["ApiEndpoint"],
        "execution_arn": context.session("aws").arn("execute-api", key["api_id"]),
    }


def _update_api(key: Fields, patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    gateway(context).update_api(
        ApiId=key["api_id"],
        Name=params["name"],
        Description=params["description"],
        CorsConfiguration=params["cors"],
    )
    if "cors" in patch and params["cors"] is None:
        gateway(context).delete_cors_configuration(ApiId=key["api_id"])


Api = with_gateway_tags(
    define_resource(
        "aws/apiGateway/Api",
        schema={
            "name": derived(str),
            "description": param(str),
            "cors": CORS_PARAM,
            "api_id": computed(str, primary_key=True),
            "url": computed(str),
            "execution_arn": computed(str),
        },
        derive_params=lambda derivation: kept_name(derivation, 128),
        create=_create_api,
        read=_read_api,
        update=_update_api,
        delete=lambda key, _, context: gateway(context).delete_api(ApiId=key["api_id"]),
        find=_find_api,
        assess=_assess_api,
        discover=_discover_api,
        survey=_survey,
        max_attempts=MAX_ATTEMPTS,
    ),
    path=lambda key: f"apis/{key['api_id']}",
)


def _stage_fields(key: Fields, context: Context) -> Fields:
    stage = gateway(context).get_stage(ApiId=key["api_id"], StageName=STAGE)
    limits, logs = stage.get("DefaultRouteSettings") or {}, stage.get("AccessLogSettings") or {}
    destination = logs.get("DestinationArn")
    return {
        "auto_deploy": stage.get("AutoDeploy", False),
        "throttle": {
            "rate": limits.get("ThrottlingRateLimit"),
            "burst": limits.get("ThrottlingBurstLimit"),
        },
        "access_logs": {"arn": destination, "format": logs.get("Format")} if destination else None,
    }


def _read_stage(key: Fields, context: Context) -> Fields:
    actual = _stage_fields(key, context)
    return {"auto_deploy": actual.pop("auto_deploy"), **if_managed(context, **actual)}


class _StageSettings(TypedDict, total=False):
    AutoDeploy: bool
    DefaultRouteSettings: RouteSettingsTypeDef
    AccessLogSettings: AccessLogSettingsTypeDef


def _stage_settings(params: Fields, state: Fields) -> _StageSettings:
    settings: _StageSettings = {"AutoDeploy": params["auto_deploy"]}
    if is_managed("throttle", params, state):
        limits = params["throttle"] or _UNTHROTTLED
        settings["DefaultRouteSettings"] = {
            "ThrottlingRateLimit": limits["rate"],
            "ThrottlingBurstLimit": limits["burst"],
        }
    if logs := params["access_logs"]:
        settings["AccessLogSettings"] = {"DestinationArn": logs["arn"], "Format": logs["format"]}
    return settings


def _create_stage(params: Fields, context: Context) -> None:
    client, api_id = gateway(context), params["api_id"]
    pages = client.get_paginator("get_stages").paginate(ApiId=api_id)
    stages = (stage for page in pages for stage in page.get("Items", ()))
    if not context.callback or all(stage["StageName"] != STAGE for stage in stages):
        client.create_stage(ApiId=api_id, StageName=STAGE, **_stage_settings(params, {}))


def _update_stage(
    key: Fields, _patch: Fields, params: Fields, state: Fields, context: Context
) -> None:
    client, api_id, actual = gateway(context), key["api_id"], _stage_fields(key, context)
    if any(is_managed(name, params, state) and actual[name] != params[name] for name in actual):
        client.update_stage(ApiId=api_id, StageName=STAGE, **_stage_settings(params, state))
    if state.get("access_logs") and actual["access_logs"] and not params["access_logs"]:
        client.delete_access_log_settings(ApiId=api_id, StageName=STAGE)


def _discover_stage(params: Fields, context: Context) -> Found:
    _read_stage({"api_id": str(params["api_id"])}, context)
    return Found({}, is_ours=True)


Stage = define_resource(
    "aws/apiGateway/Stage",
    schema={
        "api_id": param(str, primary_key=True),
        "auto_deploy": param(bool),
        "throttle": param(dict[str, Any], optional=True),
        "access_logs": param(dict[str, str], optional=True),
    },
    create=_create_stage,
    read=_read_stage,
    update=_update_stage,
    discover=_discover_stage,
    delete=lambda key, _, context: gateway(context).delete_stage(
        ApiId=key["api_id"], StageName=STAGE
    ),
    max_attempts=MAX_ATTEMPTS,
    serialize_on=api_lock,
)
