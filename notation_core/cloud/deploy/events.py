"""Progress, as the data that both the terminal and `--json` show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    event: Literal["started", "waiting", "finished", "failed", "skipped", "retained"]
    id: str
    type: str
    operation: str
    """"create", "read", "update" or "delete". A replacement is a create and a delete."""
    message: str = ""
