"""Keeps the last few links, since a module's functions are bundled soon after it is compiled."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from notation_core.builder.compiler.link.function_slice import FunctionSlices
from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.plan_slice import PlanSlice
from notation_core.builder.compiler.link.unit import Unit

# A link works things out as they are asked for, and Pants runs rules on several threads.
_LOCK = threading.Lock()


@contextmanager
def linked(unit: Unit) -> Iterator[FunctionSlices]:
    """Raises AppError if the analysis loses track."""
    with _LOCK:
        yield _link(unit)


@lru_cache(maxsize=4)
def _link(unit: Unit) -> FunctionSlices:
    return FunctionSlices(PlanSlice(Link(unit)))
