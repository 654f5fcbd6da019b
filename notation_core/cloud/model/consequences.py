"""What a type's `assess` says of a change, so that a plan can show it and ask for consent."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class DataLoss:
    """The change destroys data, or takes away what protects it. It needs --allow-data-loss."""

    reason: str


@dataclass(frozen=True)
class Gap:
    """No order of calls keeps all traffic working through the change."""

    reason: str


Consequence = DataLoss | Gap
