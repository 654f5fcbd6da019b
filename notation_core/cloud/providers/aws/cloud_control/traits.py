"""What a schema says of a type's outputs, and the little of it that a deploy needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from typing_extensions import TypedDict

from notation_core.cloud.providers.aws.cloud_control.published import Schema

Path = tuple[str, ...]
# In a path, every item of a list.
EACH = "*"
_MAX_OUTPUT_DEPTH = 3
_SECRET_NAME = re.compile(r"(Secret|Password|Token|(Private|Api|Secret|Access)Key|Credentials?)$")


class Traits(TypedDict):
    """It goes into the assembly, so that a deploy needs no schema."""

    create_only: list[str]
    """Paths, with a dot between steps."""
    identifier: list[str]
    """The paths whose values, joined by `|`, identify a resource."""
    names: list[list[str]]
    """Each is a set of paths whose values no two resources share."""
    tags: str | None
    deletes_first: bool


def paths(schema: Schema, key: str) -> list[Path]:
    return [_path(pointer) for pointer in schema.get(key, ())]


def read_only_names(schema: Schema) -> list[str]:
    """Of the properties that AWS sets whole."""
    return [path[0] for path in paths(schema, "readOnlyProperties") if len(path) == 1]


def _path(pointer: str) -> Path:
    # A few schemas go on to spell out the `properties` of a nested object.
    return tuple(step for step in pointer.split("/")[1:] if step != "properties")


def resolved(node: Mapping[str, Any], schema: Schema) -> Mapping[str, Any]:
    """`node`, with what its `$ref` leads to."""
    seen = set()
    while (pointer := node.get("$ref")) and pointer not in seen:
        seen.add(pointer)
        target: Any = schema
        for step in pointer.split("/")[1:]:
            target = target.get(step, {})
        node = {**target, **{key: value for key, value in node.items() if key != "$ref"}}
    return node


def outputs_of(schema: Schema) -> dict[Path, Mapping[str, Any]]:
    """Each read-only property with its own schema. One with members gives those instead."""
    found: dict[Path, Mapping[str, Any]] = {}
    for path in paths(schema, "readOnlyProperties"):
        node: Mapping[str, Any] | None = schema
        for step in path:
            node = node and resolved(node, schema).get("properties", {}).get(step)
        if node is not None:
            found.update(_leaves(path, resolved(node, schema), schema))
    return found


def _leaves(
    path: Path, node: Mapping[str, Any], schema: Schema
) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    members = node.get("properties")
    if not members or len(path) >= _MAX_OUTPUT_DEPTH or any("." in name for name in members):
        yield path, node
        return
    for name, member in members.items():
        yield from _leaves((*path, name), resolved(member, schema), schema)


def is_secret(name: str) -> bool:
    """No schema marks an output as secret, so this goes by its name."""
    return bool(_SECRET_NAME.search(name))


def tags_property(schema: Schema) -> tuple[str, Literal["list", "map"]] | None:
    """The property that holds tags, if they can change in place and have one of the usual forms."""
    tagging = schema.get("tagging", {})
    name, *deeper = _path(tagging.get("tagProperty") or "/properties/Tags")
    can_change = tagging.get("tagUpdatable", True) and "update" in schema["handlers"]
    is_fixed = (name,) in (
        *paths(schema, "createOnlyProperties"),
        *paths(schema, "readOnlyProperties"),
    )
    if deeper or is_fixed or not can_change or not tagging.get("taggable", True):
        return None
    node = resolved(schema["properties"].get(name, {}), schema)
    if node.get("type") == "object" and not node.get("properties"):
        return name, "map"
    item = resolved(node.get("items", {}), schema)
    return (name, "list") if item.get("properties", {}).keys() == {"Key", "Value"} else None


def traits_of(schema: Schema) -> Traits:
    identifier, read_only = paths(schema, "primaryIdentifier"), paths(schema, "readOnlyProperties")
    # A few types let an update change their identifier, and state would then lose the resource.
    fixed = [*paths(schema, "createOnlyProperties"), *identifier]
    if "update" not in schema["handlers"]:
        fixed = [(name,) for name in schema["properties"]]
    create_only = sorted(set(fixed) - set(read_only))
    others = [list(map(_path, each)) for each in schema.get("additionalIdentifiers", ())]
    # Many types are identified by an ARN, and have a name that must be unique all the same.
    own_names = [("Name",), (f"{schema['typeName'].rpartition(':')[2]}Name",)]
    names = [identifier, *others] + [[each] for each in create_only if each in own_names]
    tags = tags_property(schema)
    return {
        "create_only": list(map(".".join, create_only)),
        "identifier": list(map(".".join, identifier)),
        "names": [list(map(".".join, each)) for each in names],
        "tags": tags[0] if tags else None,
        "deletes_first": schema.get("replacementStrategy") == "delete_then_create",
    }
