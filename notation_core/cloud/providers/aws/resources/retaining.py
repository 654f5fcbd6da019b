"""What tables, buckets and queues share: they hold data, and may outlive the app."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.model.schema import param
from notation_core.cloud.model.types import Fields

# Unset, and not false, by default: older state has no such field.
RETAIN = param(bool, optional=True)


def is_retained(values: Fields) -> bool:
    return bool(values.get("retain"))


def switched_off(before: Fields, after: Fields, **labels: str) -> Iterator[DataLoss]:
    """`labels` name the fields that protect data, besides `retain`."""
    if is_retained(before) and not is_retained(after):
        yield DataLoss("turns off retain")
    for name, label in labels.items():
        if before.get(name) and after[name] is False:
            yield DataLoss(f"turns off {label}")
