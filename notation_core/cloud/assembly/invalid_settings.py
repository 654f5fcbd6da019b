"""pydantic's validation errors, in the words and names that the TypeScript user wrote."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef
from notation_core.cloud.model.values import Deferred
from notation_core.shared.diagnostics import Diagnostic, Site

_SHOWN_LENGTH = 60
_REWORDED = {
    "bool_type": "should be true or false",
    "dict_type": "should be an object",
    "model_type": "should be an object",
    "model_attributes_type": "should be an object",
    "int_type": "should be a whole number",
    "float_type": "should be a number",
    "list_type": "should be an array",
    "string_type": "should be a string",
}


def settings_diagnostic(
    error: ErrorDetails,
    subject: str,
    model: type[BaseModel],
    given: Mapping[str, Any],
    common: Sequence[str],
    site: Site | None,
) -> Diagnostic:
    """`common` names the settings that the construct takes besides those of `model`."""
    steps = _steps(error, given)
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
    if error["type"] in ("extra_forbidden", "missing"):
        valid = sorted({*_names_at(model, steps[:-1]), *(common if len(steps) == 1 else ())})
        help = f"the valid settings: {', '.join(valid)}" if valid else ""
        if error["type"] == "missing":
            return Diagnostic(f"{subject} needs the setting {path}", site, help)
        help = suggestion(str(steps[-1]), valid) + help
        return Diagnostic(f"{subject} has no setting {path}", site, help)

    if error["type"] in ("value_error", "assertion_error"):
        reason = error["msg"].partition(", ")[2]
        return Diagnostic(f"{subject}: {path}: {reason}" if path else f"{subject}: {reason}", site)
    wanted = _REWORDED.get(error["type"], error["msg"])
    start, found, rest = wanted.partition("should ")
    if not found or start.count(" ") > 1:
        return Diagnostic(f"{subject}: {path}: {wanted}", site)
    help = ""
    if isinstance(error["input"], Deferred):
        help = "this setting has to be known when the app is built, and an output is not"
    message = f"{subject}: {path} should {rest.replace(' after validation', '')}"
    return Diagnostic(f"{message}, but is {describe(error['input'])}", site, help)


def suggestion(given: str, valid: Sequence[str]) -> str:
    close = get_close_matches(given, valid, n=1)
    return f"did you mean {close[0]}? " if close else ""


def describe(value: object) -> str:
    if isinstance(value, ConstructRef):
        return f"the construct {value.id} ({value.type})"
    for kind, name in (
        (Deferred, "an output"),
        (Grant, "a grant"),
        (HandlerRef, "a handler"),
        (list, "an array"),
        (dict, "an object"),
    ):
        if isinstance(value, kind):
            return name
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}..."


def _steps(error: ErrorDetails, given: Any) -> list[str | int]:
    """The error's location without the names that pydantic gives to the members of a union."""
    steps: list[str | int] = []
    location = error["loc"]
    for index, step in enumerate(location):
        is_last = index == len(location) - 1
        if isinstance(given, list) and isinstance(step, int):
            exists = step < len(given)
        else:
            exists = isinstance(given, dict) and step in given
        # A union's tag may be the name of its member's only key, as in {rate: {...}}.
        repeated = not is_last and location[index + 1] == step
        if exists and repeated and not (isinstance(given[step], dict) and step in given[step]):
            continue
        if exists:
            given = given[step]
        if exists or (is_last and error["type"] == "missing"):
            steps.append(step)
    return steps


def _names_at(model: type[BaseModel], steps: Sequence[str | int]) -> list[str]:
    models = [model]
    for step in steps:
        fields = [field for item in models for field in item.model_fields.values()]
        matching = [field for field in fields if field.alias == step]
        if matching:
            models = [inner for field in matching for inner in _models_in(field.annotation)]
    return [field.alias or name for item in models for name, field in item.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    arguments = get_args(annotation)
    if not arguments and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in arguments:
        yield from _models_in(argument)
