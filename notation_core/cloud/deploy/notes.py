"""Records that stand for nothing that a deploy made: what it looked up, and the app's outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from notation_core.cloud.graph.encoding import decode, encode
from notation_core.cloud.model.catalog import Catalog
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.values import Value
from notation_core.cloud.state.model import Record, Snapshot

# No construct's ID starts with a dot.
OUTPUTS_ID = ".outputs"


def notes_apart(snapshot: Snapshot, catalog: Catalog) -> Snapshot:
    notes = {
        id: record
        for id, record in snapshot.records.items()
        if id == OUTPUTS_ID or isinstance(catalog.resources.get(record.type), LookupType)
    }
    records = {id: record for id, record in snapshot.records.items() if id not in notes}
    return replace(snapshot, records=records, notes=notes)


def outputs_note(outputs: Mapping[str, Value]) -> Record:
    """How to work each out, for when the app does not build. It holds no value."""
    return Record(
        id=OUTPUTS_ID,
        type="notation/Outputs",
        construct="",
        first_id=OUTPUTS_ID,
        token="",
        status="ready",
        params={key: encode(value) for key, value in outputs.items()},
    )


def noted_outputs(snapshot: Snapshot) -> Mapping[str, Value]:
    note = snapshot.notes.get(OUTPUTS_ID)
    return {key: decode(data) for key, data in note.params.items()} if note else {}
