"""Tells our resources from others with the same name, by the token that state holds for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
)
from notation_core.cloud.model.types import Fields, Found
from notation_core.cloud.providers.aws.calls import await_visible, in_steps, wait_a_little

OWNER_TAG = "notation:owner"

_MARKER = re.compile(r"notation-([0-9a-f]{32})\b")
_TAG_WAITS = 3


def owner_tags(context: Context) -> dict[str, str]:
    return {OWNER_TAG: context.token, **_stack_tags(context)}


def marker(context: Context) -> str:
    """The proof of ownership for what takes no tags, to go in a name or a description."""
    return f"notation-{context.token}"


def marked_token(text: str | None) -> str | None:
    found = _MARKER.match(text or "")
    return found[1] if found else None


def require_ours(tags: Mapping[str, str], context: Context) -> None:
    """A resource without our tag is never taken for one that is gone: the tag may be unreadable."""
    owner = tags.get(OWNER_TAG)
    if owner == context.token:
        return
    if owner is None:
        wait_a_little(context, "its tags do not show yet", _TAG_WAITS)
    if not context.recorded:
        whose = "other state deployed it" if found_by(tags, context).is_ours else "it is not ours"
        raise ResourceExistsError(f"its name is taken, and {whose}")
    kind = ResourceError if owner is None else ResourceExistsError
    raise kind(
        f"it exists, but does not show this state's {OWNER_TAG} tag. Check that you may read its "
        f"tags. To tag it again, run `notation adopt --resource {context.id}`. To leave it alone, "
        f"run `notation state --forget {context.id}`"
    )


def found_by(tags: Mapping[str, str], context: Context, **fields: object) -> Found:
    is_ours = OWNER_TAG in tags and _stack_tags(context).items() <= tags.items()
    return Found(fields, is_ours, tags.get(OWNER_TAG))


def ours_if_found(
    find: Callable[[Fields, Context], Fields | None],
) -> Callable[[Fields, Context], Found | None]:
    """The `discover` of what has no tags, and is ours because what it is attached to is."""

    def discover(params: Fields, context: Context) -> Found | None:
        found = find(params, context)
        return Found(found, is_ours=True) if found else None

    return discover


def create_once(look_up: Callable[[], object], create: Callable[[], object]) -> None:
    """Creates, unless an earlier attempt did. `look_up` must refuse what is not ours."""
    try:
        look_up()
    except ResourceNotFoundError:
        create()


def create_and_await(
    context: Context, look_up: Callable[[], object], create: Callable[[], object]
) -> None:
    """The whole of a create that takes one call: `create_once`, and then a wait until it shows."""
    in_steps(
        context,
        create=lambda: create_once(look_up, create),
        settle=lambda: await_visible(context, look_up),
    )


def is_managed(name: str, *sides: Mapping[str, Any]) -> bool:
    """A setting that the app has never given may have been made by hand, and is left alone."""
    return any(side.get(name) is not None for side in sides)


def if_managed(context: Context, **fields: object) -> dict[str, Any]:
    """Those of a read's fields that the app has set."""
    return {name: value for name, value in fields.items() if is_managed(name, context.recorded)}


def kept_name(derivation: Derivation, limit: int) -> dict[str, str]:
    """A deployed resource keeps the name that it has."""
    return {"name": derivation.recorded.get("name") or derivation.cloud_name(limit)}


class Tag(TypedDict):
    Key: str
    Value: str


def tag_list(tags: Mapping[str, str]) -> list[Tag]:
    return [{"Key": name, "Value": value} for name, value in tags.items()]


def tag_map(tags: Iterable[Tag]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in tags}


def _stack_tags(context: Context) -> dict[str, str]:
    return {
        "notation:stack": _tag_value(context.stack),
        "notation:environment": _tag_value(context.environment.name),
    }


def _tag_value(text: str) -> str:
    return re.sub(r"[^\w.:/=+@-]", "-", text)[:256]
