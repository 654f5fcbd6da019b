"""The TypeScript types of `resource()` for one of AWS's types, from its schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from notation_core.cloud.providers.aws.cloud_control.published import Schema
from notation_core.cloud.providers.aws.cloud_control.traits import (
    Path,
    outputs_of,
    read_only_names,
    resolved,
)
from notation_core.cloud.typescript import comment, property_name

Node = Mapping[str, Any]

_SCALARS = {"boolean": "boolean", "integer": "number", "number": "number", "string": "string"}


def declarations(schema: Schema) -> str:
    """An ambient module, which merges with the SDK's own."""
    type = schema["typeName"]
    space = type.replace("::", "_")
    read_only = read_only_names(schema)
    settable = {name: each for name, each in schema["properties"].items() if name not in read_only}
    writer = _Writer(schema)
    members = [
        f"type $Properties = {writer.record({**schema, 'properties': settable})};",
        f"type $Outputs = {_outputs(outputs_of(schema), schema)};",
        *writer.definitions(),
    ]
    entry = f"{json.dumps(type)}: {{ properties: {space}.$Properties; outputs: {space}.$Outputs }};"
    body = [
        'import type * as core from "@notation/aws/core";',
        f"namespace {space} {_block(members)}",
        f"interface ResourceTypes {_block([entry])}",
    ]
    return f'declare module "@notation/aws/cloud-control" {_block(body)}\n'


def _block(members: Iterable[str]) -> str:
    lines = [f"  {line}" for member in members for line in member.split("\n")]
    return "\n".join(["{", *lines, "}"])


def _help(node: Node) -> list[str]:
    """The first paragraph, since some run to pages."""
    return comment(str(node.get("description", "")).strip().partition("\n")[0].replace("``", "`"))


def _outputs(outputs: Mapping[Path, Node], schema: Schema) -> str:
    members = []
    for name in dict.fromkeys(path[0] for path in outputs):
        if node := outputs.get((name,)):
            members += _help(node)
        if (name,) in outputs:
            kind = f"core.OutputValue<{_plain(outputs[name,], schema)}>"
        else:
            kind = _outputs({p[1:]: each for p, each in outputs.items() if p[0] == name}, schema)
        members.append(f"readonly {property_name(name)}: {kind};")
    return _block(members)


def _plain(node: Node, schema: Schema) -> str:
    if node.get("type") == "array":
        item = resolved(node.get("items", {}), schema)
        return f"{_SCALARS.get(str(item.get('type')), 'unknown')}[]"
    return _SCALARS.get(str(node.get("type")), "unknown")


class _Writer:
    """Writes what a property accepts. A definition is named once, when something uses it."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._names: dict[str, str] = {}
        self._waiting: list[str] = []

    def definitions(self) -> Iterator[str]:
        for pointer in self._waiting:
            node = resolved({"$ref": pointer}, self._schema)
            yield f"type {self._names[pointer]} = {self.spell(node)};"

    def spell(self, node: Node) -> str:
        if "$ref" in node:
            return self._name(node["$ref"])
        given = node.get("type") or ("object" if "properties" in node else [])
        kinds = [given] if isinstance(given, str) else given
        forms = _forms(node)
        if forms and "properties" not in node and all(map(_says_its_type, forms)):
            spellings = [self.spell(each) for each in forms]
        else:
            spellings = [self._of_kind(kind, node) for kind in kinds]
        return " | ".join(dict.fromkeys(spellings)) or "unknown"

    def record(self, node: Node) -> str:
        properties = dict(node.get("properties", {}))
        for form in _forms(node):
            properties = {**resolved(form, self._schema).get("properties", {}), **properties}
        if not properties:
            patterned = [
                *node.get("patternProperties", {}).values(),
                node.get("additionalProperties"),
            ]
            values = [self.spell(each) for each in patterned if isinstance(each, dict)]
            return f"{{ [key: string]: {' | '.join(values) or 'unknown'} | undefined }}"
        members = []
        for name, member in properties.items():
            members += _help(resolved(member, self._schema))
            if name in node.get("required", ()):
                members.append(f"{property_name(name)}: {self.spell(member)};")
            else:
                members.append(f"{property_name(name)}?: {self.spell(member)} | undefined;")
        return _block(members)

    def _of_kind(self, kind: str, node: Node) -> str:
        if kind == "object":
            return self.record(node)
        if kind == "array":
            item = self.spell(node["items"]) if isinstance(node.get("items"), dict) else "unknown"
            return f"readonly ({item})[] | core.OutputValue<readonly unknown[]>"
        if kind not in _SCALARS:
            return "null"
        literals = " | ".join(json.dumps(each) for each in node.get("enum", ()))
        return f"{literals or _SCALARS[kind]} | core.OutputValue<{_SCALARS[kind]}>"

    def _name(self, pointer: str) -> str:
        if pointer not in self._names:
            name = re.sub(r"[^A-Za-z0-9]", "", pointer.rpartition("/")[2])
            if not name[:1].isupper() or name in self._names.values():
                name = f"_{name}{len(self._names)}"
            self._names[pointer] = name
            self._waiting.append(pointer)
        return self._names[pointer]


def _forms(node: Node) -> list[Node]:
    return [each for key in ("oneOf", "anyOf", "allOf") for each in node.get(key, ())]


def _says_its_type(node: Node) -> bool:
    return not node.keys().isdisjoint(("$ref", "type", "properties"))
