"""Records that stand for nothing that a deploy made: lookups, outputs, and the app's users."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from notation_core.cloud.graph.encoding import decode, encode
from notation_core.cloud.model.imports import Import
from notation_core.cloud.model.values import Value
from notation_core.cloud.state.model import Record, Snapshot
from notation_core.shared.assembly_file import OfferJson

_OUTPUTS, _OFFERS, _USER = ".outputs", ".offers", "notation/User"


def is_note(record: Record) -> bool:
    """Only a resource has a token."""
    return not record.token


def notes_apart(snapshot: Snapshot) -> Snapshot:
    notes = {id: record for id, record in snapshot.records.items() if is_note(record)}
    records = {id: record for id, record in snapshot.records.items() if id not in notes}
    return replace(snapshot, records=records, notes=notes)


def _note(id: str, type: str, params: Mapping[str, Any]) -> Record:
    return Record(id, type, construct="", first_id=id, token="", status="ready", params=params)


def outputs_note(outputs: Mapping[str, Value]) -> Record:
    """How to work each out, for when the app does not build. It holds no value."""
    return _note(_OUTPUTS, "notation/Outputs", {key: encode(each) for key, each in outputs.items()})


def noted_outputs(snapshot: Snapshot) -> Mapping[str, Value]:
    note = snapshot.notes.get(_OUTPUTS)
    return {key: decode(data) for key, data in note.params.items()} if note else {}


def offers_note(offers: Iterable[OfferJson]) -> Record:
    """Likewise for each construct's outputs, which other apps import."""
    return _note(_OFFERS, "notation/Offers", {each["id"]: each for each in offers})


def offers_of(stored: Snapshot) -> Mapping[str, OfferJson]:
    note = stored.records.get(_OFFERS)
    return note.params if note else {}


def user_note(stack: str) -> Record:
    """That app has imported from this one. Its own state says whether it still does."""
    return _note(f".used-by/{stack}", _USER, {"stack": stack})


def user_notes(snapshot: Snapshot) -> list[Record]:
    every = (*snapshot.records.values(), *snapshot.notes.values())
    return [each for each in every if each.type == _USER]


def users_of(snapshot: Snapshot) -> list[str]:
    return sorted(each.params["stack"] for each in user_notes(snapshot))


def imports_in(records: Iterable[Record]) -> list[Record]:
    return [each for each in records if each.type == Import.type]
