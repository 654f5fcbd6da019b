"""`api()`: an HTTP API, its routes, and one integration and permission for each function."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.values import Concat, Output, Value
from notation_core.cloud.providers.aws.constructs.route import ApiRoute, RouteSettings
from notation_core.cloud.providers.aws.cors import Cors
from notation_core.cloud.providers.aws.declaring import (
    Factory,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.estimates import REGION, noise
from notation_core.cloud.providers.aws.resources.domains import ApiMapping, Domain
from notation_core.cloud.providers.aws.resources.http_api import Api, Stage
from notation_core.cloud.providers.aws.resources.logs import AccessLogs, RetentionDays
from notation_core.cloud.providers.aws.resources.permission import Permission
from notation_core.cloud.providers.aws.resources.routes import Authorizer, Integration, Route
from notation_core.cloud.providers.aws.route_keys import covers, shadows
from notation_core.shared.diagnostics import Note

_MAX_ROUTES = 300
_MAX_AUTHORIZERS = 10
_LONGEST_WAIT_SECONDS = 30

Routes = Sequence[Construct[RouteSettings]]


_LOG_FIELDS = {
    "requestId": "requestId",
    "time": "requestTime",
    "ip": "identity.sourceIp",
    "method": "httpMethod",
    "route": "routeKey",
    "status": "status",
    "bytes": "responseLength",
    "milliseconds": "responseLatency",
    "error": "integrationErrorMessage",
}
_LOG_FORMAT = json.dumps({name: f"$context.{field}" for name, field in _LOG_FIELDS.items()})


def _check_host(name: Input) -> Input:
    if isinstance(name, str) and not re.fullmatch(r"(\*\.)?([a-z0-9-]{1,63}\.)+[a-z0-9-]+", name):
        raise ValueError('a domain is a host name in lower case, as in "api.shop.example"')
    return name


def _check_certificate(arn: Input) -> Input:
    if isinstance(arn, str) and not re.fullmatch(r"arn:[\w-]+:acm:.+:certificate/[\w-]+", arn):
        raise ValueError("a certificate is the ARN of one in ACM")
    return arn


def _check_format(format: str) -> str:
    if "\n" in format or not re.search(r"\$context\.(requestId|extendedRequestId)", format):
        raise ValueError("a format is one line, with $context.requestId in it")
    return format


class CustomDomain(Settings):
    name: Annotated[Input, AfterValidator(_check_host)] = setting(
        "One environment alone can have it. Point its DNS at `domainTarget`."
    )
    certificate_arn: Annotated[Input, AfterValidator(_check_certificate)] = setting(
        "A certificate for it, in ACM in the same region."
    )


class Throttle(Settings):
    rate: Annotated[float, Field(gt=0)] = setting("Requests a second.")
    burst: Annotated[int, Field(ge=1)] = setting("Requests at one moment.")


class AccessLogSettings(Settings):
    retention_days: RetentionDays | None = setting(
        "One of the periods that CloudWatch offers.", None, unset="for ever"
    )
    format: Annotated[str, AfterValidator(_check_format)] = setting(
        "One line, of API Gateway's `$context` variables.",
        _LOG_FORMAT,
        unset="JSON with the request's ID, time, address, route, status, size and latency",
    )


class ApiSettings(Settings):
    """An HTTP API.

    ```ts
    export const shop = api({ name: "shop", cors: { origins: ["https://shop.example"] } });
    ```
    """

    cors: Cors | None = setting("Lets pages on other origins call it.", None)
    description: Annotated[str, Field(max_length=1024)] = setting("Shown in AWS's console.", "")
    domain: CustomDomain | None = setting("A name of your own for it, besides its `url`.", None)
    throttle: Throttle | None = setting(
        "Limits for each route. Requests beyond them get 429.", None, unset="the account's"
    )
    access_logs: AccessLogSettings | None = setting("Logs each request. `{}` turns it on.", None)


def _expand(api: Construct[ApiSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    routes = _distinct(app.attached_to(api.id, ApiRoute), app)
    cors = api.settings.cors and _cors_configuration(api.settings.cors, routes)
    if cors:
        _check_preflights(routes, app)
    made = group.add(Api, "", {"description": api.settings.description, "cors": cors})
    in_api = {"api_id": ref(made, "api_id")}
    group.add(Stage, "stage", {**in_api, **_stage_settings(api.settings, group)})

    connections: dict[str, tuple[Definition, Definition]] = {}
    authorizers: dict[str, Definition] = {}
    for route in routes:
        function, jwt = route.settings.handler.function, route.settings.authorizer
        if function not in connections:
            connections[function] = _connect(made, route, group, app)
        integration, permission = connections[function]
        config = {
            **in_api,
            "route_key": route.settings.key,
            "integration": ref(integration, "id"),
            "scopes": sorted(set(jwt.scopes)) if jwt else [],
        }
        if jwt:
            audience = sorted(set(jwt.audience), key=repr)
            digest = hashlib.sha256(ascii((jwt.issuer, audience)).encode()).hexdigest()[:8]
            if digest not in authorizers:
                checks = {**in_api, "issuer": jwt.issuer, "audience": audience}
                name = ("authorizer", digest)
                authorizers[digest] = group.add(Authorizer, name, checks, site=route.site)
            config["authorizer"] = ref(authorizers[digest], "id")
        # Named by shape, so that renaming a parameter updates the route in place.
        group.add(Route, route.settings.shape, config, after=[permission], site=route.site)

    for count, limit, what in (
        (len(routes), _MAX_ROUTES, "routes"),
        (len(authorizers), _MAX_AUTHORIZERS, "pairs of JWT issuer and audience"),
    ):
        if count > limit:
            message = f"the API {api.id} has {count} {what}, and API Gateway allows {limit}"
            app.report(message, api.site, "move some routes to another API")
    return {"url": ref(made, "url"), "id": ref(made, "api_id"), **_add_domain(api, made, group)}


def _stage_settings(settings: ApiSettings, group: ResourceGroup) -> Mapping[str, Value]:
    config: dict[str, Value] = {"auto_deploy": True}
    if settings.throttle:
        config["throttle"] = settings.throttle.model_dump()
    if settings.access_logs:
        logs = group.add(
            AccessLogs, "logs", {"retention_days": settings.access_logs.retention_days}
        )
        config["access_logs"] = {"arn": ref(logs, "arn"), "format": settings.access_logs.format}
    return config


def _add_domain(
    api: Construct[ApiSettings], made: Definition, group: ResourceGroup
) -> Mapping[str, Value]:
    """Its requests start only once the whole API is there."""
    if api.settings.domain is None:
        return {"domainTarget": "", "domainZoneId": ""}
    parts = list(group.resources)
    domain = group.add(Domain, "domain", dict(api.settings.domain))
    mapping = {"domain": ref(domain, "name"), "api_id": ref(made, "api_id")}
    group.add(ApiMapping, "mapping", mapping, after=parts)
    return {"domainTarget": ref(domain, "target"), "domainZoneId": ref(domain, "zone_id")}


def _distinct(routes: Routes, app: App) -> Routes:
    by_shape: dict[str, Construct[RouteSettings]] = {}
    for route in routes:
        first = by_shape.setdefault(route.settings.shape, route)
        if first is not route:
            app.report(
                f"the routes {first.settings.key} and {route.settings.key} take the same requests",
                route.site,
                "remove one, or change its method or path",
                [Note("the other is declared here", first.site)],
            )
    return list(by_shape.values())


def _check_preflights(routes: Routes, app: App) -> None:
    """A browser sends no token with a preflight, and a route that matches it comes before CORS."""
    options = [each.settings for each in routes if each.settings.method == "OPTIONS"]
    open_keys = [each.key for each in options if not each.authorizer]
    for route in routes:
        key = route.settings.key
        if route.settings.method not in ("ANY", "OPTIONS") or not route.settings.authorizer:
            continue
        if not any(covers(other, key) and shadows(other, key) for other in open_keys):
            app.report(
                f"{key} needs a token, so the preflights of this API's CORS would get 401",
                route.site,
                "give each method a route of its own, or add an OPTIONS route for this path "
                "with no authorizer",
            )


def _connect(
    api: Definition, route: Construct[RouteSettings], group: ResourceGroup, app: App
) -> tuple[Definition, Definition]:
    function = app.get(route.settings.handler.function)
    if function.settings.timeout > _LONGEST_WAIT_SECONDS:
        app.report(
            f"the timeout of {function.id} is {function.settings.timeout} seconds, but an HTTP API "
            f"waits only {_LONGEST_WAIT_SECONDS}: a slower request gets an error while it runs on",
            route.site,
            "lower the timeout, or move the slow handlers to another function",
            [Note("the timeout is set here", function.site)],
            severity="warning",
        )
    integration = {
        "api_id": ref(api, "api_id"),
        "function_arn": Output(function.id, "arn"),
        "payload_format": "2.0",
    }
    # One for the whole API: a function's policy has room for only about 50.
    permission = {
        "function": Output(function.id, "name"),
        "service": "apigateway.amazonaws.com",
        "source_arn": Concat(ref(api, "execution_arn"), "/*"),
    }
    return (
        group.add(Integration, (function, "integration"), integration, site=route.site),
        group.add(Permission, (function, "permission"), permission, site=route.site),
    )


def _cors_configuration(cors: Cors, routes: Routes) -> Value:
    routed = {route.settings.method for route in routes}
    every = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}
    return cors.configuration(every if "ANY" in routed else routed)


HttpApi = define_construct(
    "aws/api",
    made_by=Factory("api-gateway", "api", named_by="name"),
    label="API",
    settings=ApiSettings,
    expand=_expand,
    outputs={
        "url": OutputInfo(
            "Where it answers.",
            lambda id: f"https://{noise(id, 10)}.execute-api.{REGION}.amazonaws.com",
        ),
        "id": OutputInfo("The ID that API Gateway gave it.", lambda id: noise(id, 10)),
        "domainTarget": OutputInfo(
            "With `domain`: the host for its DNS record. Empty in an environment with none.",
            lambda id: f"d-{noise(id, 10)}.execute-api.{REGION}.amazonaws.com",
            needs="domain",
        ),
        "domainZoneId": OutputInfo(
            "Likewise, the zone for an alias record in Route 53.",
            lambda id: noise(id, 14),
            needs="domain",
        ),
    },
)
