"""`api()`: an HTTP API, its routes, and one integration and permission for each function."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Input, Settings, Spelt
from notation_core.cloud.model.values import Concat, Output, Value
from notation_core.cloud.providers.aws.constructs.route import ApiRoute, RouteSettings
from notation_core.cloud.providers.aws.declaring import (
    Factory,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.estimates import REGION, noise
from notation_core.cloud.providers.aws.resources.http_api import Api, Stage
from notation_core.cloud.providers.aws.resources.routes import Authorizer, Integration, Route
from notation_core.cloud.providers.aws.resources.triggers import Permission
from notation_core.cloud.providers.aws.route_keys import covers, shadows
from notation_core.shared.diagnostics import Note

_MAX_ROUTES = 300
_MAX_AUTHORIZERS = 10
_LONGEST_WAIT_SECONDS = 30

Routes = Sequence[Construct[RouteSettings]]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]


def _check_origin(origin: Input) -> Input:
    if isinstance(origin, str) and not re.fullmatch(r"\*|https?://[^/\s]+", origin):
        raise ValueError(
            'an origin is "*", or an http or https host with no path: "https://shop.test"'
        )
    return origin


class Cors(Settings):
    origins: Annotated[
        list[Annotated[Input, AfterValidator(_check_origin)]], Field(min_length=1)
    ] = setting('`"*"`, or http and https origins.')
    methods: Annotated[
        list[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "*"]] | None,
        Spelt("readonly string[]"),
    ] = setting('In capitals, or `"*"`.', None, unset="the methods of the API's routes")
    headers: list[Header] = setting(
        "Those that a page may send.", ["authorization", "content-type"]
    )
    expose_headers: list[Header] = setting("Those that a page may read.", [])
    credentials: bool = setting(
        'Lets a page send cookies. It cannot go with the origin `"*"`.', False
    )
    max_age: Annotated[int, Field(ge=0, le=86_400)] = setting(
        "Seconds for which a browser keeps a preflight.", 0
    )

    @model_validator(mode="after")
    def _credentials_name_their_origins(self) -> Cors:
        if self.credentials and "*" in self.origins:
            raise ValueError('credentials cannot be allowed for the origin "*": list the origins')
        return self


class ApiSettings(Settings):
    """An HTTP API.

    ```ts
    export const shop = api({ name: "shop", cors: { origins: ["https://shop.example"] } });
    ```
    """

    cors: Cors | None = setting("Lets pages on other origins call it.", None)
    description: Annotated[str, Field(max_length=1024)] = setting("Shown in AWS's console.", "")


def _expand(api: Construct[ApiSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    routes = _distinct([item for item in app.all(ApiRoute) if item.settings.api.id == api.id], app)
    cors = api.settings.cors and _cors_configuration(api.settings.cors, routes)
    if cors:
        _check_preflights(routes, app)
    made = group.add(Api, "", {"description": api.settings.description, "cors": cors})
    in_api = {"api_id": ref(made, "api_id")}
    group.add(Stage, "stage", {**in_api, "auto_deploy": True})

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
    return {"url": ref(made, "url"), "id": ref(made, "api_id")}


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
    methods = (every if "ANY" in routed else routed) if cors.methods is None else set(cors.methods)
    return {
        "AllowOrigins": cors.origins,
        "AllowMethods": sorted(methods),
        "AllowHeaders": sorted({header.lower() for header in cors.headers}),
        "ExposeHeaders": sorted({header.lower() for header in cors.expose_headers}),
        "AllowCredentials": cors.credentials,
        "MaxAge": cors.max_age,
    }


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
    },
)
