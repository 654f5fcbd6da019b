"""An API Gateway HTTP API and its stage."""

from __future__ import annotations

from typing import Any

from notation_core.api import Context, Fields, computed, define_resource, derived, param
from notation_core.providers.aws.calls import MAX_ATTEMPTS, Client
from notation_core.providers.aws.ownership import OWNER_TAG, owner_tags

_STAGE = "$default"


def gateway(context: Context) -> Client:
    return Client(context, "apigatewayv2")


def api_lock(params: Fields) -> str:
    """API Gateway refuses concurrent writes to one API."""
    return f"api {params['api_id']}"


def normalized_cors(cors: Fields | None) -> Fields | None:
    """API Gateway may reorder these lists and lower their case, and fills in empty settings."""
    return {
        name: sorted({item.lower() for item in value}) if isinstance(value, list) else value
        for name, value in (cors or {}).items()
        if value
    } or None


def _find_api(_: Fields, context: Context) -> Fields | None:
    for api in gateway(context).pages("get_apis", "Items", "NextToken"):
        if api.get("Tags", {}).get(OWNER_TAG) == context.token:
            return {"api_id": api["ApiId"]}
    return None


def _api_settings(params: Fields) -> Fields:
    return {
        "Name": params["name"],
        "Description": params["description"],
        "CorsConfiguration": params["cors"],
    }


def _create_api(params: Fields, context: Context) -> Fields:
    # An attempt whose reply was lost may have made it, and names need not be unique.
    if context.callback and (found := _find_api(params, context)):
        return found
    api = gateway(context).create_api(
        ProtocolType="HTTP", Tags=owner_tags(context), **_api_settings(params)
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
    gateway(context).update_api(ApiId=key["api_id"], **_api_settings(params))
    if "cors" in patch and params["cors"] is None:
        gateway(context).delete_cors_configuration(ApiId=key["api_id"])


Api = define_resource(
    "aws/apiGateway/Api",
    schema={
        "name": derived(str),
        "description": param(str),
        "cors": param(
            dict[str, Any],
            optional=True,
            equal=lambda wanted, actual: normalized_cors(wanted) == normalized_cors(actual),
        ),
        "api_id": computed(str, primary_key=True),
        "url": computed(str),
        "execution_arn": computed(str),
    },
    derive_params=lambda derivation: {"name": derivation.cloud_name(128)},
    create=_create_api,
    read=_read_api,
    update=_update_api,
    delete=lambda key, _, context: gateway(context).delete_api(ApiId=key["api_id"]),
    find=_find_api,
    max_attempts=MAX_ATTEMPTS,
)


def _read_stage(key: Fields, context: Context) -> Fields:
    stage = gateway(context).get_stage(ApiId=key["api_id"], StageName=_STAGE)
    return {"auto_deploy": stage.get("AutoDeploy", False)}


def _create_stage(params: Fields, context: Context) -> None:
    client, api_id = gateway(context), params["api_id"]
    stages = client.pages("get_stages", "Items", "NextToken", ApiId=api_id)
    if not context.callback or all(stage["StageName"] != _STAGE for stage in stages):
        client.create_stage(ApiId=api_id, StageName=_STAGE, AutoDeploy=params["auto_deploy"])


Stage = define_resource(
    "aws/apiGateway/Stage",
    schema={"api_id": param(str, primary_key=True), "auto_deploy": param(bool)},
    create=_create_stage,
    read=_read_stage,
    delete=lambda key, _, context: gateway(context).delete_stage(
        ApiId=key["api_id"], StageName=_STAGE
    ),
    max_attempts=MAX_ATTEMPTS,
    serialize_on=api_lock,
)
