"""EventBridge's patterns, which the filters of Lambda and SNS share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from notation_core.cloud.model.settings import Spelt
from notation_core.cloud.model.values import Deferred, leaves
from notation_core.cloud.providers.aws.declaring import setting

_OPERATORS: Mapping[str, tuple[type, ...]] = {
    "anything-but": (str, Deferred, int, float, list, dict),
    "cidr": (str, Deferred),
    "equals-ignore-case": (str, Deferred),
    "exists": (bool,),
    "numeric": (list,),
    "prefix": (str, Deferred, dict),
    "suffix": (str, Deferred, dict),
    "wildcard": (str, Deferred),
}
_COMPARISONS = ("<", "<=", "=", ">=", ">")


def _check_pattern(pattern: dict[str, Any]) -> dict[str, Any]:
    if not all(isinstance(leaf, str | int | float | Deferred | None) for leaf in leaves(pattern)):
        raise ValueError("a pattern holds data and outputs, such as bucket.name")
    _check_fields(pattern, "")
    return pattern


def _check_fields(pattern: object, within: str) -> None:
    if not isinstance(pattern, dict) or not pattern:
        raise ValueError(f"{within.rstrip('.') or 'a pattern'} must name at least one field")
    for name, wanted in pattern.items():
        if isinstance(wanted, dict):
            _check_fields(wanted, f"{within}{name}.")
        elif not isinstance(wanted, list) or not wanted:
            raise ValueError(f'{within}{name} takes a list of what matches, as in ["placed"]')
        elif name == "$or":
            for option in wanted:
                _check_fields(option, f"{within}$or.")
        else:
            for option in wanted:
                _check_option(option, within + name)


def _check_option(option: object, field: str) -> None:
    if isinstance(option, list):
        raise ValueError(f"{field} cannot have a list within its list")
    if not isinstance(option, dict):
        return
    if len(option) != 1 or not option.keys() <= _OPERATORS.keys():
        raise ValueError(f"a comparison in {field} has one key, from {', '.join(_OPERATORS)}")
    [(operator, operand)] = option.items()
    if not isinstance(operand, _OPERATORS[operator]):
        raise ValueError(f"{operator}, in {field}, cannot take {operand!r}")
    if operator == "numeric" and not _is_range(option[operator]):
        raise ValueError(f'numeric, in {field}, takes a list such as [">", 0, "<=", 5]')


def _is_range(terms: list[Any]) -> bool:
    has_signs = all(sign in _COMPARISONS for sign in terms[::2])
    return len(terms) in (2, 4) and has_signs and all(type(n) in (int, float) for n in terms[1::2])


Pattern = Annotated[dict[str, Any], AfterValidator(_check_pattern), Spelt("core.Pattern")]
Filters = Annotated[list[Pattern], Field(max_length=5)]


def filters_setting(fate: str) -> Any:
    return setting(f"[Patterns](events.md#filters), of which a record must match one. {fate}", [])
