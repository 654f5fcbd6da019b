"""Tells our resources from others with the same name, by the token that state holds for each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from notation_core.api import Context, ResourceExistsError, ResourceNotFoundError

OWNER_TAG = "notation:owner"


class NotOursError(ResourceNotFoundError):
    """The name is in use, but the resource that we made under it, if any, is gone."""


def owner_tags(context: Context) -> dict[str, str]:
    return {
        OWNER_TAG: context.token,
        "notation:stack": _tag_value(context.stack),
        "notation:environment": _tag_value(context.environment.name),
    }


def marker(context: Context) -> str:
    """The proof of ownership for what takes no tags, to go in a name or a description."""
    return f"notation-{context.token}"


def require_ours(tags: Mapping[str, str], context: Context) -> None:
    if tags.get(OWNER_TAG) != context.token:
        raise NotOursError(f"it does not have this deployment's {OWNER_TAG} tag")


def create_once(label: str, look_up: Callable[[], object], create: Callable[[], object]) -> None:
    """Creates, unless an earlier attempt did. `look_up` must call `require_ours`."""
    try:
        look_up()
    except NotOursError:
        raise name_taken(label) from None
    except ResourceNotFoundError:
        create()


def name_taken(label: str) -> ResourceExistsError:
    return ResourceExistsError(
        f"the {label} already exists, and this deployment did not create it. "
        "Delete it, or choose another ID, stack or environment"
    )


def tag_list(tags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"Key": name, "Value": value} for name, value in tags.items()]


def tag_map(tags: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in tags}


def _tag_value(text: str) -> str:
    return "".join(c if c.isalnum() or c in "_.:/=+-@" else "-" for c in text)[:256]
