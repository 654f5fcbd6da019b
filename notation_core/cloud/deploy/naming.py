"""Renames, and the IDs that cloud names are made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from notation_core.cloud.graph.compile import Graph
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import NotationError


def follow_renames(
    graph: Graph, records: Mapping[str, Record]
) -> tuple[dict[str, Record], dict[str, str]]:
    """The records under their new IDs, and from each new ID to the one that state has."""
    renames = {}
    # A build from before a rename knows the resource only by an ID that it once had.
    once_called = {
        (former, record.type): record.id
        for record in records.values()
        if record.id not in graph.by_id and record.successor is None
        for former in (record.first_id, *record.former_ids)
    }
    claimed = {former for definition in graph.definitions for former in definition.renamed_from}
    for definition in graph.definitions:
        found = [id for id in (definition.id, *definition.renamed_from) if id in records]
        if not found:
            later = once_called.get((definition.id, definition.resource.type))
            if later and later not in claimed:
                claimed.add(later)
                found = [later]
        if len(found) > 1:
            raise NotationError(
                f"cannot rename {found[1]} to {definition.id}: {found[0]} is deployed as well. "
                "Delete one of the two first, or remove renamedFrom"
            )
        if found and found[0] != definition.id:
            if records[found[0]].type != definition.resource.type:
                raise NotationError(
                    f"cannot rename {found[0]} to {definition.id}: it is of type "
                    f"{records[found[0]].type}, not {definition.resource.type}"
                )
            renames[definition.id] = found[0]
    new_ids = {old: new for new, old in renames.items()}
    moved = (_renamed(record, new_ids) for record in records.values())
    return {record.id: record for record in moved}, renames


def _renamed(record: Record, new_ids: Mapping[str, str]) -> Record:
    record = replace(record, needs=tuple(new_ids.get(id, id) for id in record.needs))
    if record.successor in new_ids:
        return replace(record, successor=new_ids[record.declared_id])
    if record.id in new_ids:
        former_ids = tuple(sorted({record.id, *record.former_ids}))
        return replace(record, id=new_ids[record.id], former_ids=former_ids)
    return record


def first_ids(graph: Graph, records: Mapping[str, Record]) -> dict[str, str]:
    """The ID in each resource's cloud name.

    A renamed resource keeps its name, so a new construct that takes the old ID gets a number.
    """
    chosen = {id: records[id].first_id for id in graph.by_id if id in records}
    taken = {record.first_id for record in records.values()}
    stems = {
        group: first_id.removesuffix(id.removeprefix(group))
        for id, first_id in sorted(chosen.items(), reverse=True)
        if id.startswith(group := graph.by_id[id].group)
    }
    new: defaultdict[str, list[str]] = defaultdict(list)
    for id in sorted(graph.by_id.keys() - records.keys()):
        new[graph.by_id[id].group].append(id)
    for group, ids in new.items():
        stem = stems.get(group, group)
        for number in count(1):
            prefix = stem if number == 1 else f"{stem}-{number}"
            names = {
                id: prefix + (id[len(group) :] if id.startswith(group) else f"-{id}") for id in ids
            }
            if not any(
                name in taken or (name != id and name in graph.by_id) for id, name in names.items()
            ):
                break
        chosen |= names
        taken.update(names.values())
    return chosen
