"""Routes and queue consumers. They have no resources of their own: their API or queue adds them."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.infra import define_infra
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, Input, OfType, Settings
from notation_core.cloud.providers.aws.route_keys import PARAMETER, shape

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "ANY"]

_TEXT_SEGMENT = re.compile(r"[A-Za-z0-9._~:@!$&'()+,;=%-]+")


def _check_path(path: str) -> str:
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
    issuer: Annotated[Input, AfterValidator(_check_issuer)]
    audience: Annotated[list[Input], Field(min_length=1, max_length=50)]
    scopes: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=64)]], Field(max_length=10)
    ] = []


class RouteSettings(Settings):
    api: Annotated[ConstructRef, OfType("aws/api")]
    method: Method
    path: Annotated[str, AfterValidator(_check_path)]
    handler: HandlerRef
    authorizer: JwtAuthorizer | None = None

    @property
    def key(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def shape(self) -> str:
        return shape(self.key)


class ConsumerSettings(Settings):
    queue: Annotated[ConstructRef, OfType("aws/queue")]
    handler: HandlerRef
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = 10
    batch_window: Annotated[int, Field(ge=0, le=300)] = 0
    max_concurrency: Annotated[int, Field(ge=2, le=1000)] | None = None

    @model_validator(mode="after")
    def _large_batches_wait(self) -> ConsumerSettings:
        if self.batch_size > 10 and not self.batch_window:
            raise ValueError("a batchSize above 10 needs a batchWindow of at least 1 second")
        return self


ApiRoute = define_infra(
    "aws/route",
    settings=RouteSettings,
    label="route",
    identity=lambda route: f"{route.key} of {route.api.id}",
)

Consumer = define_infra(
    "aws/queue-consumer",
    settings=ConsumerSettings,
    label="consumer",
    identity=lambda consumer: f"{consumer.handler.function} of {consumer.queue.id}",
)
