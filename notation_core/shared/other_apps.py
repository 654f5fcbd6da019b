"""How one app names another's constructs: `<stack>.<id>`. An app's own IDs have no dot."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

# In recorded data, the tags whose value holds a construct's ID, and the key that has it.
_ID_KEYS = {"$output": "construct", "$grant": "construct", "$handler": "function"}


def is_imported(id: str) -> bool:
    return "." in id


def imported_id(stack: str, id: str) -> str:
    """`id` is how the app with that stack knows it, which may be as a third app's."""
    return id if is_imported(id) else f"{stack}.{id}"


def split_id(id: str) -> tuple[str, str]:
    stack, _, own = id.rpartition(".")
    return stack, own


def as_imported(data: Any, stack: str) -> Any:
    """What an app's evaluation recorded, with its constructs as other apps name them."""
    if isinstance(data, list):
        return [as_imported(item, stack) for item in data]
    if not isinstance(data, dict):
        return data
    if "$construct" in data:
        return {"$construct": imported_id(stack, data["$construct"])}
    if "$object" in data:
        return {"$object": {key: as_imported(each, stack) for key, each in data["$object"].items()}}
    copy = {key: as_imported(item, stack) for key, item in data.items()}
    for tag in _ID_KEYS.keys() & copy.keys():
        key = _ID_KEYS[tag]
        copy[tag][key] = imported_id(stack, copy[tag][key])
    return copy


def references(data: Any) -> Iterator[tuple[str, str | None]]:
    """Each construct that recorded data names, with the output of it that this needs, if any."""
    if isinstance(data, dict):
        if "$construct" in data:
            yield data["$construct"], None
        elif "$output" in data:
            yield data["$output"]["construct"], data["$output"]["name"]
        elif "$grant" in data:
            yield data["$grant"]["construct"], "arn"
        data = list(data.get("$object", data).values())
    if isinstance(data, list):
        for item in data:
            yield from references(item)
