"""Compares the properties that an app gives with those that Cloud Control reads back.

A read adds defaults, leaves out what is write-only, and may respell or reorder the rest. So a
property has drifted only if it differs both from the app's value and from how that was first read.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from notation_core.cloud.model.values import UNKNOWN
from notation_core.cloud.providers.aws.cloud_control.traits import EACH, Path

Properties = Mapping[str, Any]


def value_at(value: Any, path: str) -> Any:
    """None where there is none. Beyond a `*`, a list of each item's."""
    step, _, rest = path.partition(".")
    if not path or value is UNKNOWN:
        return value
    if step == EACH and isinstance(value, list):
        items = [value_at(each, rest) for each in value]
        return [each for each in items if each is not None] or None
    return value_at(value.get(step), rest) if isinstance(value, Mapping) else None


def matches(expected: Any, actual: Any) -> bool:
    """Whether `actual` has all of `expected`, in any order, and perhaps more members."""
    if actual is None:
        return expected in (None, "", [], {}) or expected is False
    if isinstance(expected, Mapping):
        return isinstance(actual, Mapping) and all(
            matches(member, actual.get(name)) for name, member in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and _pair_up(expected, actual)
    return bool(expected == actual or json.dumps(expected) == actual)


def _pair_up(expected: list[Any], actual: list[Any]) -> bool:
    left = list(actual)
    # The fullest first, since a barer item may match the same one.
    for item in sorted(expected, key=lambda each: -len(json.dumps(each))):
        index = next((at for at, other in enumerate(left) if matches(item, other)), None)
        if index is None:
            return False
        del left[index]
    return not left


def with_drift(
    wanted: Properties,
    first_read: Properties,
    actual: Properties,
    fixed: Collection[str],
    path: Path = (),
) -> dict[str, Any]:
    """`wanted`, with the actual value wherever that has drifted. The `fixed` paths never do."""
    found = {}
    for name, value in wanted.items():
        before, now, place = first_read.get(name), actual.get(name), (*path, name)
        if ".".join(place) in fixed or matches(value, now):
            found[name] = value
        elif isinstance(value, Mapping) and isinstance(now, Mapping):
            found[name] = with_drift(value, as_record(before), now, fixed, place)
        elif matches(before, now):
            found[name] = value
        elif now is not None:
            found[name] = now
    return found


def patch(
    ours: Properties,
    wanted: Properties,
    actual: Properties,
    fixed: Collection[str],
    path: Path = (),
) -> Iterator[dict[str, Any]]:
    """JSON Patch. `ours` is what the app gave before, and nothing else is removed.

    Cloud Control applies it to a read, so it adds each write-only property again.
    """
    for name in sorted({*ours, *wanted}):
        place, now = (*path, name), actual.get(name)
        pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in place)
        if ".".join(place) in fixed:
            continue
        if name not in wanted:
            if name in actual:
                yield {"op": "remove", "path": pointer}
        elif isinstance(wanted[name], Mapping) and isinstance(now, Mapping):
            yield from patch(as_record(ours.get(name)), wanted[name], now, fixed, place)
        elif now is None or wanted[name] != ours.get(name) or not matches(wanted[name], now):
            yield {"op": "add", "path": pointer, "value": wanted[name]}


def either(one: Properties, other: Properties) -> dict[str, Any]:
    """All that a resource may have, if it is not known which of the two was applied last."""
    merged = {**other, **one}
    for name in one.keys() & other.keys():
        first, second = one[name], other[name]
        if isinstance(first, Mapping) and isinstance(second, Mapping):
            merged[name] = either(first, second)
        elif isinstance(first, list) and isinstance(second, list):
            merged[name] = [*first, *(each for each in second if each not in first)]
    return merged


def split_tags(tags: Any, *ours: Any) -> tuple[Any, Any]:
    """Those with a key that one of `ours` has, and those that others have put there."""
    keys = {key for each in ours for key in _keys_of(each)}
    if isinstance(tags, Mapping):
        own = {key: value for key, value in tags.items() if key in keys}
        return own, {key: value for key, value in tags.items() if key not in keys}
    listed = tags or []
    return [t for t in listed if t["Key"] in keys], [t for t in listed if t["Key"] not in keys]


def _keys_of(tags: Any) -> list[str]:
    return list(tags) if isinstance(tags, Mapping) else [each["Key"] for each in tags or ()]


def as_record(value: Any) -> Properties:
    return value if isinstance(value, Mapping) else {}
