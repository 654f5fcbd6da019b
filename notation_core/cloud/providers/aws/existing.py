"""`queue.existing()` and its like: the ARN that the user gives, and what a plan finds there."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.lookups import LookupType, define_lookup
from notation_core.cloud.model.schema import SchemaItem, computed, param
from notation_core.cloud.model.settings import Input
from notation_core.cloud.model.types import Fields
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS

# Ends the ID of a lookup. A construct that was the app's own leaves its resource under the bare ID.
LOOKUP = "existing"


class Arn(NamedTuple):
    text: str
    region: str
    account: str
    name: str

    def is_here(self, context: Context) -> bool:
        """What is elsewhere is taken on trust: the deployer may have no right to read it."""
        here = context.session("aws").identity
        return self.region in ("", here["region"]) and self.account in ("", here["account"])


@dataclass(frozen=True)
class ArnForm:
    service: str
    before_name: str = ""

    @property
    def help(self) -> str:
        place = ":" if self.service == "s3" else "REGION:ACCOUNT"
        return f"arn:aws:{self.service}:{place}:{self.before_name}NAME"

    def parse(self, text: str) -> Arn:
        place = "():()" if self.service == "s3" else r"([\w-]+):(\d{12})"
        found = re.fullmatch(rf"arn:[\w-]+:{self.service}:{place}:{self.before_name}(.+)", text)
        # Only a partner's bus has slashes in its name.
        name = r"[\w./-]+" if self.service == "events" else r"[\w.-]+"
        if not found or not re.fullmatch(name, found[3], re.ASCII):
            raise ValueError(f"its ARN has the form {self.help}")
        return Arn(text, *found.groups())

    def check(self, given: Input) -> Input:
        if isinstance(given, str):
            self.parse(given)
        return given


def define_existing_resource(
    type: str,
    form: ArnForm,
    look_up: Callable[[Arn, Fields, Context], Fields],
    **schema: SchemaItem,
) -> LookupType:
    def find(params: Fields, context: Context) -> Fields:
        try:
            arn = form.parse(params["given"])
        except ValueError as error:
            raise ResourceError(f"{error}, and not {params['given']}") from None
        region = context.session("aws").region
        if params["is_wired"] and arn.region not in ("", region):
            raise ResourceError(f"{arn.text} cannot start a function in {region}, another region")
        try:
            return {"arn": arn.text, "name": arn.name, **look_up(arn, params, context)}
        except ResourceNotFoundError:
            raise ResourceError(f"{arn.text} does not exist") from None

    common = {
        "given": param(str),
        "is_wired": param(bool),
        "arn": computed(str),
        "name": computed(str),
    }
    return define_lookup(type, schema=common | schema, look_up=find, max_attempts=MAX_ATTEMPTS)
