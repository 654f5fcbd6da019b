"""`tags()`. `define_construct` puts them on every resource that takes tags."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.providers.aws.declaring import APP_TAGS, Helper, define_construct

# AWS allows 50, and three are ours.
_MAX_TAGS = 47
_TEXT = r"[\w .:/=+@-]"


def _check_tags(tags: dict[str, Input]) -> dict[str, Input]:
    for name, value in tags.items():
        if name.lower().startswith(("aws:", "notation:")):
            raise ValueError(f"{name} starts with a prefix that is reserved")
        is_valid = not isinstance(value, str) or re.fullmatch(f"{_TEXT}{{0,256}}", value)
        if not is_valid or not re.fullmatch(f"{_TEXT}{{1,128}}", name):
            raise ValueError(
                f"{name!r} is not a valid tag: its name has up to 128 letters, digits, spaces "
                "and _.:/=+@-, and its value up to 256"
            )
    # IAM ignores case.
    if len({name.lower() for name in tags}) < len(tags):
        raise ValueError("two names differ only in case")
    return tags


class TagsSettings(Settings):
    """Tags every resource of the app that takes tags. Call it once.

    ```ts
    tags({ team: "payments", stage: deployment.stage });
    ```

    Tags that others put on a resource are left alone.
    """

    tags: Annotated[dict[str, Input], Field(max_length=_MAX_TAGS), AfterValidator(_check_tags)]


Tags = define_construct(
    APP_TAGS,
    made_by=Helper("tags", "tags"),
    label="set of tags",
    settings=TagsSettings,
    identity=lambda _: "of the app",
)
