"""What is said of a setting, in the editor and in the docs alike."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel

from notation_core.cloud.typescript import Member, is_union


def text_of(model: type) -> str:
    """Its own docstring, and not an inherited one."""
    return inspect.cleandoc(vars(model).get("__doc__") or "")


def without_links(text: str) -> str:
    """A link to another page of the docs leads nowhere in an editor."""
    return re.sub(r"\[([^]]+)\]\([\w#.-]+\)", r"\1", text)


def meaning(member: Member) -> str:
    return f"{member.description} {_limits(member.annotation)}".strip()


def default_of(member: Member) -> str:
    """Empty if leaving the setting out gives nothing."""
    if member.is_required or member.field is None:
        return ""
    extra, default = member.field.json_schema_extra, member.field.default
    if isinstance(extra, dict) and extra.get("unset"):
        return str(extra["unset"])
    if isinstance(default, BaseModel):
        given = default.model_dump(by_alias=True, exclude_unset=True)
        return f"`{{ {', '.join(f'{name}: {json.dumps(v)}' for name, v in given.items())} }}`"
    return "" if default in (None, "", [], {}) else f"`{json.dumps(default)}`"


def _limits(annotation: Any) -> str:
    constraints = list(_constraints(annotation))

    def bound(name: str) -> int | None:
        return next((getattr(each, name) for each in constraints if hasattr(each, name)), None)

    least, most, longest = bound("ge"), bound("le"), bound("max_length")
    if least is not None:
        return f"At least {least:,}." if most is None else f"From {least:,} to {most:,}."
    if most is not None:
        return f"Up to {most:,}."
    if longest is not None:
        return f"Up to {longest:,} characters." if _is_text(annotation) else f"Up to {longest:,}."
    return ""


def _constraints(annotation: Any) -> Iterator[object]:
    if is_union(annotation):
        for option in get_args(annotation):
            yield from _constraints(option)
    elif get_origin(annotation) is Annotated:
        for mark in get_args(annotation)[1:]:
            yield from getattr(mark, "metadata", [mark])


def _is_text(annotation: Any) -> bool:
    if is_union(annotation) or get_origin(annotation) is Annotated:
        return _is_text(get_args(annotation)[0])
    return annotation is str
