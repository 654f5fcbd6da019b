"""`route()` and `router()`. A route has no resources of its own: its API adds them."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import (
    ConstructRef,
    HandlerRef,
    Input,
    Named,
    OfType,
    Settings,
    Spelt,
)
from notation_core.cloud.providers.aws.declaring import Helper, define_construct, setting
from notation_core.cloud.providers.aws.route_keys import FALLBACK, PARAMETER, shape
from notation_core.cloud.providers.aws.sources import ByRoute, HandlerKind, Takes, Trigger

HttpMethod = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "ANY"], Named("Method")
]

API_REQUEST = HandlerKind(
    "apiRequest",
    "For any route, or a function URL. It gives a reply or a string.",
    "ApiRequest",
    maker="MakesApiHandler",
)
JWT_API_REQUEST = HandlerKind(
    "jwtAuthorizedApiRequest",
    "For a route with a JWT authorizer, whose claims it gets.",
    "JwtApiRequest",
    maker="MakesJwtHandler",
)

_TEXT_SEGMENT = re.compile(r"[A-Za-z0-9._~:@!$&'()+,;=%-]+")


def _check_path(path: str) -> str:
    if path == FALLBACK:
        return path
    if not path.startswith("/"):
        raise ValueError('a path starts with "/", as in "/orders/{id}"')
    segments = path.split("/")[1:] if path != "/" else []
    names = [found[1] for found in map(PARAMETER.fullmatch, segments) if found]
    for segment in segments:
        if not segment:
            raise ValueError('a path cannot end with "/" or hold "//"')
        if segment.startswith(":"):
            raise ValueError(f"write a parameter as {{{segment[1:]}}}, not {segment}")
        if not PARAMETER.fullmatch(segment) and not _TEXT_SEGMENT.fullmatch(segment):
            raise ValueError(
                f"{segment!r} cannot be part of a path: each part is URL-safe text, "
                "a parameter such as {id}, or {rest+} for all that follows"
            )
    if any(segment.endswith("+}") for segment in segments[:-1]):
        raise ValueError("a parameter with + takes all that follows, so it must come last")
    if len(set(names)) < len(names):
        raise ValueError("the parameters of a path need different names")
    return path


def _check_issuer(issuer: Input) -> Input:
    if isinstance(issuer, str) and not re.fullmatch(r"https://\S+", issuer):
        raise ValueError("an issuer is a URL that starts with https://")
    return issuer


class JwtAuthorizer(Settings):
    issuer: Annotated[Input, AfterValidator(_check_issuer)] = setting(
        "The https URL of who signs the tokens."
    )
    audience: Annotated[
        list[Input],
        Field(min_length=1, max_length=50),
        BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
        Spelt("core.Input<string> | readonly core.Input<string>[]"),
    ] = setting("A token must be meant for one of these.")
    scopes: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=64)]], Field(max_length=10)
    ] = setting("A token must have one of these, if there are any.", [])


class RouteSettings(Settings):
    """Sends an API's requests to a handler.

    ```ts
    route(shop, "GET", "/orders/{id}", checkout.getOrder);
    router(shop)
      .post("/orders", checkout.createOrder)
      .withJWTAuthorizer({ issuer: "https://id.example", audience: "shop", scopes: ["admin"] })
      .delete("/orders/{id}", checkout.cancelOrder);
    ```

    A router has `get`, `post`, `put`, `patch`, `delete`, `head`, `options` and `any`. In a path,
    `{id}` takes one segment and a final `{rest+}` takes all that follow. `fallback(handler)`
    takes every request that no route does, as [a framework](frameworks.md) wants.
    `withJWTAuthorizer` returns a new router whose routes need a token, and leaves the first
    as it was.

    With `cors`, an `any` or fallback route that needs a token also needs an `options` route that
    does not, for preflights. An API waits 30 seconds for a reply, so a route to a function with a
    longer `timeout` gets a warning.
    """

    api: Annotated[ConstructRef, OfType("aws/api")]
    method: HttpMethod
    path: Annotated[str, AfterValidator(_check_path)]
    handler: Annotated[HandlerRef, Takes(API_REQUEST, JWT_API_REQUEST)]
    authorizer: JwtAuthorizer | None = None

    @model_validator(mode="after")
    def _fallback_takes_any_method(self) -> RouteSettings:
        if self.path == FALLBACK and self.method != "ANY":
            raise ValueError(f"{FALLBACK} takes every method: write router(api).fallback(handler)")
        return self

    @property
    def key(self) -> str:
        return FALLBACK if self.path == FALLBACK else f"{self.method} {self.path}"

    @property
    def shape(self) -> str:
        return shape(self.key)


def _trigger(route: Construct[RouteSettings]) -> Trigger:
    api, key = route.settings.api.id, route.settings.key
    return Trigger(route.settings.handler, f"{key} on {api}", ByRoute(api, key), invoker=api)


ApiRoute = define_construct(
    "aws/route",
    made_by=Helper("api-gateway", "route"),
    label="route",
    settings=RouteSettings,
    identity=lambda route: f"{route.key} of {route.api.id}",
    trigger=_trigger,
)
