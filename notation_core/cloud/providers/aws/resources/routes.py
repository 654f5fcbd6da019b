"""The parts of an HTTP API: integrations, JWT authorizers and routes.

They take no tags, and API Gateway picks their IDs, so each carries our marker in a text setting.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import SchemaItem, computed, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, AwsError, if_given
from notation_core.cloud.providers.aws.ownership import marked_token, marker
from notation_core.cloud.providers.aws.resources.alias import as_trigger, qualified, target_fields
from notation_core.cloud.providers.aws.resources.http_api import api_lock
from notation_core.cloud.providers.aws.route_keys import shape
from notation_core.cloud.providers.aws.services import gateway

if TYPE_CHECKING:
    from types_boto3_apigatewayv2.type_defs import (
        AuthorizerTypeDef,
        GetAuthorizerResponseTypeDef,
        GetIntegrationResultTypeDef,
        GetRouteResultTypeDef,
        IntegrationTypeDef,
        RouteTypeDef,
    )

_TARGET_PREFIX = "integrations/"
_TOKEN_HEADER = "$request.header.Authorization"


class _Listed(NamedTuple):
    id: str
    mark: str | None
    fields: Fields


class _Part(ABC):
    """What the three kinds share. Each has its own five calls."""

    identified_by: tuple[str, ...]
    """The fields that tell it from the API's others, when its ID is not known."""
    is_unique = False
    """Whether no second one could have those fields, so that one is adopted whoever made it."""

    @abstractmethod
    def add(self, params: Fields, context: Context) -> str: ...

    @abstractmethod
    def listed(self, api_id: str, context: Context) -> Iterator[_Listed]: ...

    @abstractmethod
    def read(self, key: Fields, context: Context) -> Fields: ...

    @abstractmethod
    def update(self, key: Fields, params: Fields, context: Context) -> None: ...

    @abstractmethod
    def delete(self, key: Fields, context: Context) -> None: ...

    def define(self, type: str, **schema: SchemaItem) -> ResourceType:
        return define_resource(
            type,
            schema={
                "api_id": param(str, secondary_key=True),
                **schema,
                "id": computed(str, primary_key=True),
            },
            create=self._create,
            read=self.read,
            update=lambda key, _, params, __, context: self.update(key, params, context),
            delete=lambda key, _, context: self.delete(key, context),
            find=self._find,
            discover=self._discover,
            replacement="create_first",
            max_attempts=MAX_ATTEMPTS,
            serialize_on=api_lock,
        )

    def _create(self, params: Fields, context: Context) -> Fields:
        # An attempt whose reply was lost may have made it.
        if context.callback.get("faults") and (found := self._find(params, context)):
            return found
        return {"id": self.add(params, context)}

    def _find(self, params: Fields, context: Context) -> Fields | None:
        for each in self._all(params["api_id"], context):
            if each.mark == marker(context):
                return {"id": each.id}
        return None

    def _discover(self, params: Fields, context: Context) -> Found | None:
        matches = []
        for id, mark, fields in self._all(str(params["api_id"]), context):
            token = marked_token(mark)
            is_like = all(_alike(name, params[name], fields[name]) for name in self.identified_by)
            if is_like and (token or self.is_unique):
                found = Found({"id": id}, is_ours=True, token=token)
                matches.append((fields.get("alias") == params.get("alias"), found))
        return max(matches, key=lambda match: match[0])[1] if matches else None

    def _all(self, api_id: str, context: Context) -> list[_Listed]:
        with suppress(ResourceNotFoundError):
            return list(self.listed(api_id, context))
        return []


def _same_items(wanted: list[str], actual: list[str]) -> bool:
    return set(wanted) == set(actual)


def _alike(name: str, wanted: Any, actual: Any) -> bool:
    if name == "route_key":
        return shape(wanted) == shape(actual)
    return _same_items(wanted, actual) if name == "audience" else bool(wanted == actual)


class _Integrations(_Part):
    identified_by = ("function_arn",)

    def add(self, params: Fields, context: Context) -> str:
        return gateway(context).create_integration(
            ApiId=params["api_id"],
            Description=marker(context),
            IntegrationType="AWS_PROXY",
            IntegrationUri=qualified(params),
            PayloadFormatVersion=params["payload_format"],
        )["IntegrationId"]

    def listed(self, api_id: str, context: Context) -> Iterator[_Listed]:
        for page in gateway(context).get_paginator("get_integrations").paginate(ApiId=api_id):
            for each in page.get("Items", ()):
                yield _Listed(each["IntegrationId"], each.get("Description"), self._fields(each))

    def read(self, key: Fields, context: Context) -> Fields:
        actual = gateway(context).get_integration(ApiId=key["api_id"], IntegrationId=key["id"])
        return self._fields(actual)

    def update(self, key: Fields, params: Fields, context: Context) -> None:
        gateway(context).update_integration(
            ApiId=key["api_id"],
            IntegrationId=key["id"],
            IntegrationType="AWS_PROXY",
            IntegrationUri=qualified(params),
            PayloadFormatVersion=params["payload_format"],
        )

    def delete(self, key: Fields, context: Context) -> None:
        gateway(context).delete_integration(ApiId=key["api_id"], IntegrationId=key["id"])

    def _fields(self, actual: IntegrationTypeDef | GetIntegrationResultTypeDef) -> Fields:
        return {
            **target_fields(actual.get("IntegrationUri", "")),
            "payload_format": actual.get("PayloadFormatVersion", ""),
        }


Integration = as_trigger(
    _Integrations().define(
        "aws/apiGateway/Integration",
        function_arn=param(str),
        # Its routes then move one by one, each together with its key and its authorizer.
        alias=param(str, optional=True, immutable=True),
        payload_format=param(str),
    )
)


class _Authorizers(_Part):
    identified_by = ("issuer", "audience")

    def add(self, params: Fields, context: Context) -> str:
        return gateway(context).create_authorizer(
            ApiId=params["api_id"],
            Name=marker(context),
            AuthorizerType="JWT",
            IdentitySource=[_TOKEN_HEADER],
            JwtConfiguration={"Issuer": params["issuer"], "Audience": params["audience"]},
        )["AuthorizerId"]

    def listed(self, api_id: str, context: Context) -> Iterator[_Listed]:
        try:
            for page in gateway(context).get_paginator("get_authorizers").paginate(ApiId=api_id):
                for each in page.get("Items", ()):
                    yield _Listed(each["AuthorizerId"], each.get("Name"), self._fields(each))
        except AwsError as error:
            # moto cannot list authorizers. On AWS, a second one with the same name is refused.
            if not error.is_server_fault:
                raise

    def read(self, key: Fields, context: Context) -> Fields:
        actual = gateway(context).get_authorizer(ApiId=key["api_id"], AuthorizerId=key["id"])
        return self._fields(actual)

    def update(self, key: Fields, params: Fields, context: Context) -> None:
        gateway(context).update_authorizer(
            ApiId=key["api_id"],
            AuthorizerId=key["id"],
            AuthorizerType="JWT",
            IdentitySource=[_TOKEN_HEADER],
            JwtConfiguration={"Issuer": params["issuer"], "Audience": params["audience"]},
        )

    def delete(self, key: Fields, context: Context) -> None:
        gateway(context).delete_authorizer(ApiId=key["api_id"], AuthorizerId=key["id"])

    def _fields(self, actual: AuthorizerTypeDef | GetAuthorizerResponseTypeDef) -> Fields:
        jwt = actual.get("JwtConfiguration", {})
        return {"issuer": jwt.get("Issuer", ""), "audience": jwt.get("Audience", [])}


Authorizer = _Authorizers().define(
    "aws/apiGateway/Authorizer",
    # Changed in place, it would let others in to code that was not deployed for them.
    issuer=param(str, immutable=True),
    audience=param(list[str], immutable=True, equal=_same_items),
)


class _Routes(_Part):
    identified_by = ("route_key",)
    is_unique = True

    def add(self, params: Fields, context: Context) -> str:
        is_open = params["authorizer"] is None
        return gateway(context).create_route(
            ApiId=params["api_id"],
            OperationName=marker(context),
            RouteKey=params["route_key"],
            Target=_TARGET_PREFIX + params["integration"],
            AuthorizationType="NONE" if is_open else "JWT",
            AuthorizerId=if_given(params["authorizer"]),
            AuthorizationScopes=if_given(None if is_open else params["scopes"]),
        )["RouteId"]

    def listed(self, api_id: str, context: Context) -> Iterator[_Listed]:
        for page in gateway(context).get_paginator("get_routes").paginate(ApiId=api_id):
            for each in page.get("Items", ()):
                yield _Listed(each["RouteId"], each.get("OperationName"), self._fields(each))

    def read(self, key: Fields, context: Context) -> Fields:
        return self._fields(gateway(context).get_route(ApiId=key["api_id"], RouteId=key["id"]))

    def update(self, key: Fields, params: Fields, context: Context) -> None:
        """An update keeps what it leaves out, so an open route sends empty settings."""
        is_open = params["authorizer"] is None
        gateway(context).update_route(
            ApiId=key["api_id"],
            RouteId=key["id"],
            RouteKey=params["route_key"],
            Target=_TARGET_PREFIX + params["integration"],
            AuthorizationType="NONE" if is_open else "JWT",
            AuthorizerId="" if is_open else params["authorizer"],
            AuthorizationScopes=[] if is_open else params["scopes"],
        )

    def delete(self, key: Fields, context: Context) -> None:
        gateway(context).delete_route(ApiId=key["api_id"], RouteId=key["id"])

    def _fields(self, actual: RouteTypeDef | GetRouteResultTypeDef) -> Fields:
        kind = actual.get("AuthorizationType", "NONE")
        return {
            "route_key": actual["RouteKey"],
            "integration": actual.get("Target", "").removeprefix(_TARGET_PREFIX),
            "authorizer": {"NONE": None, "JWT": actual.get("AuthorizerId")}.get(kind, kind),
            "scopes": actual.get("AuthorizationScopes", []) if kind == "JWT" else [],
        }


Route = _Routes().define(
    "aws/apiGateway/Route",
    route_key=param(str),
    integration=param(str),
    authorizer=param(str, optional=True),
    scopes=param(list[str], equal=_same_items),
)
