"""The parts of an HTTP API: integrations, JWT authorizers and routes.

They take no tags, and API Gateway picks their IDs, so each carries our marker in a text setting.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceNotFoundError
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.types import Fields, Found, ResourceType, define_resource
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, AwsError
from notation_core.cloud.providers.aws.ownership import marked_token, marker
from notation_core.cloud.providers.aws.resources.alias import qualified, target_fields
from notation_core.cloud.providers.aws.resources.http_api import api_lock, gateway
from notation_core.cloud.providers.aws.route_keys import shape

_TARGET_PREFIX = "integrations/"


@dataclass(frozen=True)
class _Part:
    """The operations of one kind of part. Its calls differ only in their noun."""

    noun: str
    marked_in: str
    to_aws: Callable[[Fields], Fields]
    from_aws: Callable[[Fields], Fields]
    cleared: Mapping[str, object]
    """What an update must send to empty the settings that `to_aws` leaves out."""
    identified_by: tuple[str, ...]
    """The fields that tell it from the API's others, when its ID is not known."""

    def define(self, **schema: Any) -> ResourceType:
        return define_resource(
            f"aws/apiGateway/{self.noun.title()}",
            schema={
                "api_id": param(str, secondary_key=True),
                **schema,
                "id": computed(str, primary_key=True),
            },
            create=self.create,
            read=self.read,
            update=self.update,
            delete=lambda key, _, context: self._call("delete", context, self._address(key)),
            find=self.find,
            discover=self.discover,
            replacement="create_first",
            max_attempts=MAX_ATTEMPTS,
            serialize_on=api_lock,
        )

    def create(self, params: Fields, context: Context) -> Fields:
        # An attempt whose reply was lost may have made it.
        if context.callback.get("faults") and (found := self.find(params, context)):
            return found
        arguments = {"ApiId": params["api_id"], self.marked_in: marker(context)}
        return {"id": self._call("create", context, arguments | self.to_aws(params))[self._id]}

    def find(self, params: Fields, context: Context) -> Fields | None:
        for item in self._all(params["api_id"], context):
            if item.get(self.marked_in) == marker(context):
                return {"id": item[self._id]}
        return None

    def discover(self, params: Fields, context: Context) -> Found | None:
        matches = []
        for item in self._all(str(params["api_id"]), context):
            fields, token = self.from_aws(item), marked_token(item.get(self.marked_in))
            is_like = all(_alike(name, params[name], fields[name]) for name in self.identified_by)
            # No second route could have its key. Anything else that we did not make can stay.
            if is_like and (token or self.noun == "route"):
                found = Found({"id": item[self._id]}, is_ours=True, token=token)
                matches.append((fields.get("alias") == params.get("alias"), found))
        return max(matches, key=lambda match: match[0])[1] if matches else None

    def _all(self, api_id: str, context: Context) -> list[Fields]:
        try:
            operation = f"get_{self.noun}s"
            return list(gateway(context).pages(operation, "Items", "NextToken", ApiId=api_id))
        except ResourceNotFoundError:
            pass
        except AwsError as error:
            # moto cannot list authorizers. On AWS, a second one with the same name is refused.
            if not (self.noun == "authorizer" and error.is_server_fault):
                raise
        return []

    def read(self, key: Fields, context: Context) -> Fields:
        return self.from_aws(self._call("get", context, self._address(key)))

    def update(
        self, key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context
    ) -> None:
        self._call("update", context, {**self._address(key), **self.cleared, **self.to_aws(params)})

    @property
    def _id(self) -> str:
        return f"{self.noun.title()}Id"

    def _address(self, key: Fields) -> Fields:
        return {"ApiId": key["api_id"], self._id: key["id"]}

    def _call(self, verb: str, context: Context, arguments: Fields) -> Fields:
        return dict(getattr(gateway(context), f"{verb}_{self.noun}")(**arguments))


def _same_items(wanted: list[str], actual: list[str]) -> bool:
    return set(wanted) == set(actual)


def _alike(name: str, wanted: Any, actual: Any) -> bool:
    if name == "route_key":
        return shape(wanted) == shape(actual)
    return _same_items(wanted, actual) if name == "audience" else bool(wanted == actual)


Integration = _Part(
    "integration",
    marked_in="Description",
    to_aws=lambda params: {
        "IntegrationType": "AWS_PROXY",
        "IntegrationUri": qualified(params),
        "PayloadFormatVersion": params["payload_format"],
    },
    from_aws=lambda actual: {
        **target_fields(actual.get("IntegrationUri", "")),
        "payload_format": actual.get("PayloadFormatVersion", ""),
    },
    cleared={},
    identified_by=("function_arn",),
).define(
    function_arn=param(str),
    # Its routes then move one by one, each together with its key and its authorizer.
    alias=param(str, optional=True, immutable=True),
    payload_format=param(str),
)

Authorizer = _Part(
    "authorizer",
    marked_in="Name",
    to_aws=lambda params: {
        "AuthorizerType": "JWT",
        "IdentitySource": ["$request.header.Authorization"],
        "JwtConfiguration": {"Issuer": params["issuer"], "Audience": params["audience"]},
    },
    from_aws=lambda actual: {
        "issuer": actual.get("JwtConfiguration", {}).get("Issuer", ""),
        "audience": actual.get("JwtConfiguration", {}).get("Audience", []),
    },
    cleared={},
    identified_by=("issuer", "audience"),
).define(
    # Changed in place, it would let others in to code that was not deployed for them.
    issuer=param(str, immutable=True),
    audience=param(list[str], immutable=True, equal=_same_items),
)


def _route_to_aws(params: Fields) -> Fields:
    route = {"RouteKey": params["route_key"], "Target": _TARGET_PREFIX + params["integration"]}
    if params["authorizer"] is None:
        return {**route, "AuthorizationType": "NONE"}
    return {
        **route,
        "AuthorizationType": "JWT",
        "AuthorizerId": params["authorizer"],
        "AuthorizationScopes": params["scopes"],
    }


def _route_from_aws(actual: Fields) -> Fields:
    kind = actual.get("AuthorizationType", "NONE")
    return {
        "route_key": actual["RouteKey"],
        "integration": actual.get("Target", "").removeprefix(_TARGET_PREFIX),
        "authorizer": {"NONE": None, "JWT": actual.get("AuthorizerId")}.get(kind, kind),
        "scopes": actual.get("AuthorizationScopes", []) if kind == "JWT" else [],
    }


Route = _Part(
    "route",
    marked_in="OperationName",
    to_aws=_route_to_aws,
    from_aws=_route_from_aws,
    cleared={"AuthorizerId": "", "AuthorizationScopes": []},
    identified_by=("route_key",),
).define(
    route_key=param(str),
    integration=param(str),
    authorizer=param(str, optional=True),
    scopes=param(list[str], equal=_same_items),
)
