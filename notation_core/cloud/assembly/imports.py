"""Adds to an evaluation the constructs of other apps that it refers to. None of them is made again.

One that can be wired becomes an existing one, whose ARN comes from its owner's state.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from notation_core.cloud.graph.encoding import encode
from notation_core.cloud.model.catalog import Catalog
from notation_core.cloud.model.imports import imported_output
from notation_core.cloud.model.settings import EXISTING, IMPORTED
from notation_core.shared.diagnostics import SiteJson
from notation_core.shared.messages.evaluation import EvaluationRecord, RecordedConstruct, Shape
from notation_core.shared.other_apps import (
    as_imported,
    imported_id,
    is_imported,
    references,
    split_id,
)

# The setting that holds the fields of an `Owner`.
OWNER = "owner"


def with_imports(
    evaluation: EvaluationRecord,
    others: Mapping[str, Sequence[RecordedConstruct]],
    catalog: Catalog,
) -> EvaluationRecord:
    """`others` has, by stack, what each app that this one reaches has declared."""
    if not others:
        return evaluation
    declared = _Declared(others, catalog)
    sites: dict[str, SiteJson | None] = {}
    outputs: defaultdict[str, set[str]] = defaultdict(set)

    def note(data: Any, site: SiteJson | None) -> None:
        for id, output in references(data):
            if not is_imported(id) or id not in declared.by_id:
                continue
            if output:
                outputs[id].add(output)
            if id not in sites:
                sites[id] = site
                note(declared.carried_settings(id), site)

    # Its own line is in the other app, so a message about one points at its first use here.
    for construct in evaluation["constructs"]:
        note(construct["settings"], construct["site"])
    note(list(_values_in(evaluation["exports"])), None)
    added = [declared.imported(id, sorted(outputs[id]), site) for id, site in sites.items()]
    return {**evaluation, "constructs": [*evaluation["constructs"], *added]}


class _Declared:
    def __init__(self, others: Mapping[str, Sequence[RecordedConstruct]], catalog: Catalog) -> None:
        self._types = catalog.infra
        self.by_id: dict[str, RecordedConstruct] = {}
        self._wiring: defaultdict[str, set[str]] = defaultdict(set)
        for stack, constructs in others.items():
            for each in constructs:
                settings = as_imported(each["settings"], stack)
                if each["id"] is not None:
                    self.by_id[imported_id(stack, each["id"])] = {**each, "settings": settings}
                for id in _held_constructs(settings):
                    self._wiring[id].add(each["type"])

    def carried_settings(self, id: str) -> dict[str, Any]:
        """Those that this app needs too, such as a queue's key for a grant on it."""
        original = self.by_id[id]
        infra = self._types.get(self._type_here(original["type"]))
        names = {field.alias for field in infra.settings.model_fields.values()} if infra else ()
        return {name: value for name, value in original["settings"].items() if name in names}

    def imported(self, id: str, outputs: list[str], site: SiteJson | None) -> RecordedConstruct:
        original, (stack, own_id) = self.by_id[id], split_id(id)
        type, settings = self._type_here(original["type"]), self.carried_settings(id)
        if isinstance(former := original["settings"].get("renamedFrom"), str):
            settings["renamedFrom"] = imported_id(stack, former)
        if type != original["type"]:
            plain = {}
            if type.endswith(EXISTING):
                settings["arn"], outputs = encode(imported_output(id, "arn")), ["arn"]
                plain = {k: v for k, v in original["settings"].items() if not any(references(v))}
            settings[OWNER] = {
                "stack": stack,
                "id": own_id,
                "type": original["type"],
                "outputs": outputs,
                "settings": plain,
                "wiring": sorted(self._wiring[id]),
            }
        return {"type": type, "id": id, "settings": settings, "site": site, "phase": "imported"}

    def _type_here(self, type: str) -> str:
        infra = self._types.get(type)
        if infra and infra.owns_nothing:
            return type
        return type + EXISTING if type + EXISTING in self._types else type + IMPORTED


def _held_constructs(settings: Mapping[str, Any]) -> Iterator[str]:
    for value in settings.values():
        if isinstance(value, dict) and "$construct" in value:
            yield value["$construct"]


def _values_in(shapes: Mapping[str, Shape]) -> Iterator[Any]:
    for shape in shapes.values():
        yield shape.get("value")
        yield from _values_in(shape.get("members", {}))
