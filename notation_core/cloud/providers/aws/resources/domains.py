"""An API's custom domain, and the mapping that sends its requests to the API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from notation_core.cloud.model.consequences import Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    ours_if_found,
    require_ours,
)
from notation_core.cloud.providers.aws.resources.http_api import STAGE, with_gateway_tags
from notation_core.cloud.providers.aws.services import gateway
from notation_core.cloud.providers.aws.tagging import all_tags

if TYPE_CHECKING:
    from types_boto3_apigatewayv2.type_defs import DomainNameConfigurationTypeDef


def _tags(key: Fields, context: Context) -> dict[str, str]:
    return gateway(context).get_domain_name(DomainName=key["name"]).get("Tags") or {}


def _read(key: Fields, context: Context) -> Fields:
    domain = gateway(context).get_domain_name(DomainName=key["name"])
    require_ours(domain.get("Tags") or {}, context)
    actual = domain["DomainNameConfigurations"][0]
    return {
        "certificate_arn": actual.get("CertificateArn"),
        "target": actual.get("ApiGatewayDomainName"),
        "zone_id": actual.get("HostedZoneId"),
    }


def _configurations(params: Fields) -> list[DomainNameConfigurationTypeDef]:
    certificate = params["certificate_arn"]
    return [
        {"CertificateArn": certificate, "EndpointType": "REGIONAL", "SecurityPolicy": "TLS_1_2"}
    ]


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        gateway(context).create_domain_name(
            DomainName=params["name"],
            DomainNameConfigurations=_configurations(params),
            Tags=all_tags(params, context),
        )

    create_and_await(context, lambda: _read(params, context), create)


def _update(key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    if _read(key, context)["certificate_arn"] != params["certificate_arn"]:
        gateway(context).update_domain_name(
            DomainName=key["name"], DomainNameConfigurations=_configurations(params)
        )


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _read(key, context)
    gateway(context).delete_domain_name(DomainName=key["name"])


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Gap]:
    if before and not after:
        yield Gap(f"{before['name']} stops answering")


Domain = with_gateway_tags(
    define_resource(
        "aws/apiGateway/DomainName",
        schema={
            "name": param(str, primary_key=True),
            "certificate_arn": param(str),
            "target": computed(str, optional=True),
            "zone_id": computed(str, optional=True),
        },
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        assess=_assess,
        discover=lambda params, context: found_by(_tags(params, context), context),
        max_attempts=MAX_ATTEMPTS,
    ),
    path=lambda key: f"domainnames/{key['name']}",
)


def _find_mapping(params: Fields, context: Context) -> Fields | None:
    reply = gateway(context).get_api_mappings(DomainName=str(params["domain"]))
    for each in reply.get("Items", ()):
        if each["ApiId"] == params["api_id"] and not each.get("ApiMappingKey"):
            return {"id": each["ApiMappingId"]}
    return None


def _create_mapping(params: Fields, context: Context) -> Fields:
    # An attempt whose reply was lost may have made it.
    if found := _find_mapping(params, context):
        return found
    made = gateway(context).create_api_mapping(
        ApiId=params["api_id"], DomainName=params["domain"], Stage=STAGE
    )
    return {"id": made["ApiMappingId"]}


def _read_mapping(key: Fields, context: Context) -> Fields:
    actual = gateway(context).get_api_mapping(DomainName=key["domain"], ApiMappingId=key["id"])
    return {"api_id": actual["ApiId"]}


def _update_mapping(
    key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context
) -> None:
    if _read_mapping(key, context)["api_id"] != params["api_id"]:
        gateway(context).update_api_mapping(
            ApiId=params["api_id"], ApiMappingId=key["id"], DomainName=key["domain"], Stage=STAGE
        )


ApiMapping = define_resource(
    "aws/apiGateway/ApiMapping",
    schema={
        "domain": param(str, secondary_key=True),
        "api_id": param(str),
        "id": computed(str, primary_key=True),
    },
    create=_create_mapping,
    read=_read_mapping,
    update=_update_mapping,
    delete=lambda key, _, context: gateway(context).delete_api_mapping(
        DomainName=key["domain"], ApiMappingId=key["id"]
    ),
    find=_find_mapping,
    discover=ours_if_found(_find_mapping),
    max_attempts=MAX_ATTEMPTS,
)
