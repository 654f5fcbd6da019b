"""Checks a resource's properties against its schema. An output fits wherever it stands."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from jsonschema import Draft7Validator, ValidationError, validators
from jsonschema.exceptions import best_match

from notation_core.cloud.model.values import Deferred, is_known
from notation_core.cloud.providers.aws.cloud_control.published import Schema
from notation_core.cloud.providers.aws.cloud_control.traits import read_only_names

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]

_MOST_LISTED = 30
# With an output inside, a value might match what it should not, so these say nothing.
_NEED_THE_WHOLE_VALUE = ("const", "enum", "if", "not", "uniqueItems")
_TYPE_NAMES = {"array": "an array", "integer": "a whole number", "object": "an object"}
_WORDING = {
    "minimum": "should be at least {}",
    "maximum": "should be at most {}",
    "exclusiveMinimum": "should be more than {}",
    "exclusiveMaximum": "should be less than {}",
    "multipleOf": "should be a multiple of {}",
    "minLength": "should have at least {} characters",
    "maxLength": "should have at most {} characters",
    "minItems": "should have at least {} items",
    "maxItems": "should have at most {} items",
    "minProperties": "should have at least {} members",
    "maxProperties": "should have at most {} members",
    "const": "should be {}",
    "uniqueItems": "has an item twice",
    "anyOf": "has none of the forms that AWS allows",
    "oneOf": "must have exactly one of the forms that AWS allows",
}


class Problem(NamedTuple):
    message: str
    help: str = ""


class _Worded(ValidationError):
    """Its message is ready to follow the path."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.help = help


def problems_in(properties: Mapping[str, Any], schema: Schema) -> list[Problem]:
    read_only = read_only_names(schema)
    found = [
        Problem(f"properties.{name} is read-only", f"AWS sets it: it is the output .{name}")
        for name in read_only
        if name in properties
    ]
    settable = {
        **{key: value for key, value in schema.items() if key not in ("$schema", "$id")},
        "required": [name for name in schema.get("required", ()) if name not in read_only],
    }
    given = {name: value for name, value in properties.items() if name not in read_only}
    return [*found, *map(_problem, _Validator(settable).iter_errors(given))]


def _problem(error: ValidationError) -> Problem:
    if error.context and isinstance(error.instance, dict | list):
        nearest = best_match(error.context)
        # Only a mistake inside one of the forms says which of them was meant.
        if len(nearest.absolute_path) > len(error.absolute_path):
            return _problem(nearest)
    steps = (f"[{each}]" if isinstance(each, int) else f".{each}" for each in error.absolute_path)
    place, wanted = "properties" + "".join(steps), error.validator_value
    if isinstance(error, _Worded):
        return Problem(f"{place} {error.message}", error.help)
    if error.validator == "type":
        kinds = wanted if isinstance(wanted, list) else [wanted]
        names = " or ".join(_TYPE_NAMES.get(str(each), f"a {each}") for each in kinds)
        return Problem(f"{place} should be {names}")
    if error.validator == "enum" and isinstance(wanted, list):
        return Problem(
            f"{place} cannot be {json.dumps(error.instance)}", _choices(error.instance, wanted)
        )
    wording = _WORDING.get(str(error.validator), "is not what AWS's schema allows")
    needs = dict.fromkeys(each.message for each in error.context or () if isinstance(each, _Worded))
    return Problem(
        f"{place} {wording.format(wanted)}", ", or ".join(f"it {each}" for each in needs)
    )


def _choices(given: object, valid: Iterable[object]) -> str:
    names = sorted(map(str, valid))
    by_lower_case = {name.lower(): name for name in names}
    if close := get_close_matches(str(given).lower(), by_lower_case, 1):
        return f"did you mean {by_lower_case[close[0]]}?"
    more = " and more" if len(names) > _MOST_LISTED else ""
    return f"it takes {', '.join(names[:_MOST_LISTED])}{more}" if names else ""


@cache
def _compiled(pattern: str) -> re.Pattern[str] | None:
    """AWS's patterns are Java's. One that Python would read in another way is left for AWS."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return re.compile(pattern)
        except (re.error, Warning, OverflowError):
            return None


def _fits(pattern: str, text: str) -> bool:
    compiled = _compiled(pattern)
    return compiled is None or compiled.search(text) is not None


def _pattern(_: Any, pattern: str, instance: Any, __: Any) -> Errors:
    if isinstance(instance, str) and not _fits(pattern, instance):
        yield _Worded(f"should match {pattern}")


def _any_case(_: Any, valid: list[Any], instance: Any, __: Any) -> Errors:
    if isinstance(instance, str) and instance.lower() not in (str(each).lower() for each in valid):
        yield _Worded(f"cannot be {json.dumps(instance)}", _choices(instance, valid))


def _pattern_properties(validator: Any, patterns: Any, instance: dict[str, Any], _: Any) -> Errors:
    for pattern, member in patterns.items():
        for name in (name for name in instance if _fits(pattern, name)):
            yield from validator.descend(instance[name], member, path=name)


def _additional_properties(
    validator: Any, rest: Any, instance: dict[str, Any], node: Any
) -> Errors:
    known, patterns = node.get("properties", {}), node.get("patternProperties", {})
    for name in instance:
        if name in known or any(_fits(pattern, name) for pattern in patterns):
            continue
        if rest is False:
            advice = _choices(name, known) or f"a name must match {' or '.join(patterns)}"
            yield _Worded(f"has no {name}", advice)
        else:
            yield from validator.descend(instance[name], rest, path=name)


def _required(_: Any, names: list[str], instance: dict[str, Any], __: Any) -> Errors:
    if lacking := [name for name in names if name not in instance]:
        yield _Worded(f"needs {' and '.join(lacking)}")


def _required_or(_: Any, names: list[str], instance: dict[str, Any], __: Any) -> Errors:
    if instance.keys().isdisjoint(names):
        yield _Worded(f"needs one of {', '.join(names)}")


def _required_xor(_: Any, names: list[str], instance: dict[str, Any], __: Any) -> Errors:
    if len(instance.keys() & names) != 1:
        yield _Worded(f"needs exactly one of {', '.join(names)}")


def _dependent_required(_: Any, needs: Any, instance: dict[str, Any], __: Any) -> Errors:
    for name in sorted(instance.keys() & needs):
        if lacking := [other for other in needs[name] if other not in instance]:
            yield _Worded(f"has {name}, so it needs {' and '.join(lacking)}")


def _dependent_excluded(_: Any, rivals: Any, instance: dict[str, Any], __: Any) -> Errors:
    pairs = {(a, b) for a in instance.keys() & rivals for b in instance.keys() & rivals[a]}
    for first, second in sorted({(min(pair), max(pair)) for pair in pairs}):
        yield _Worded(f"cannot have both {first} and {second}")


def _one_of(validator: Any, forms: Any, instance: Any, node: Any) -> Iterable[ValidationError]:
    check: Keyword = Draft7Validator.VALIDATORS["oneOf" if is_known(instance) else "anyOf"]
    return check(validator, forms, instance, node) or ()


_OF_OBJECTS: dict[str, Keyword] = {
    "additionalProperties": _additional_properties,
    "dependentExcluded": _dependent_excluded,
    "dependentRequired": _dependent_required,
    "patternProperties": _pattern_properties,
    "required": _required,
    "requiredOr": _required_or,
    "requiredXor": _required_xor,
}


def _where_it_applies(name: str, keyword: Keyword) -> Keyword:
    def check(validator: Any, value: Any, instance: Any, node: Any) -> Errors:
        if isinstance(instance, Deferred) or (
            name in _OF_OBJECTS and not isinstance(instance, dict)
        ):
            return
        if name not in _NEED_THE_WHOLE_VALUE or is_known(instance):
            yield from keyword(validator, value, instance, node) or ()

    return check


_KEYWORDS: dict[str, Keyword] = {
    **Draft7Validator.VALIDATORS,
    **_OF_OBJECTS,
    "enumCaseInsensitive": _any_case,
    "oneOf": _one_of,
    "pattern": _pattern,
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft7Validator, {name: _where_it_applies(name, each) for name, each in _KEYWORDS.items()}
)
