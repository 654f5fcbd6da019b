"""The types of the messages that Node reads or writes, so that tsc holds it to Python's."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.shared.messages.dev import Invocation, WorkerReply
from notation_core.shared.messages.evaluation import EvaluationRecord, Manifest
from notation_core.shared.messages.loader import ModuleTable
from sdkgen.naming import DataWriter


def interfaces() -> Iterator[str]:
    writer = DataWriter()
    for message in (Manifest, EvaluationRecord, ModuleTable, Invocation, WorkerReply):
        writer.model(message)
    return writer.blocks()
