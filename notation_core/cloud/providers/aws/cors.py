"""The CORS settings of an API or a function URL."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.schema import param
from notation_core.cloud.model.settings import Input, Settings, Spelt
from notation_core.cloud.model.types import Fields
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.declaring import setting

Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]


def _check_origin(origin: Input) -> Input:
    if isinstance(origin, str) and not re.fullmatch(r"\*|https?://[^/\s]+", origin):
        raise ValueError(
            'an origin is "*", or an http or https host with no path: "https://shop.test"'
        )
    return origin


Origins = Annotated[list[Annotated[Input, AfterValidator(_check_origin)]], Field(min_length=1)]


class Cors(Settings):
    origins: Origins = setting('`"*"`, or http and https origins.')
    methods: Annotated[
        list[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "*"]] | None,
        Spelt("readonly string[]"),
    ] = setting('In capitals, or `"*"`.', None, unset="those that it serves")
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

    def configuration(self, served: Iterable[str]) -> Value:
        return {
            "AllowOrigins": self.origins,
            "AllowMethods": sorted(set(served if self.methods is None else self.methods)),
            "AllowHeaders": sorted({header.lower() for header in self.headers}),
            "ExposeHeaders": sorted({header.lower() for header in self.expose_headers}),
            "AllowCredentials": self.credentials,
            "MaxAge": self.max_age,
        }


def _normalized(cors: Fields | None) -> Fields | None:
    """AWS may reorder these lists and lower their case, and fills in empty settings."""
    return {
        name: sorted({item.lower() for item in value}) if isinstance(value, list) else value
        for name, value in (cors or {}).items()
        if value
    } or None


CORS_PARAM = param(
    dict[str, Any],
    optional=True,
    equal=lambda wanted, actual: _normalized(wanted) == _normalized(actual),
)
