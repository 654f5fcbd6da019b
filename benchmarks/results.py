"""What one run of the benchmark has measured."""

from __future__ import annotations

from dataclasses import dataclass, field

from benchmarks.measure import Series


@dataclass
class Results:
    """For one version of Pants. A part that was not run leaves its names out."""

    version: str
    times: dict[str, Series] = field(default_factory=dict)
    # In bytes.
    sizes: dict[str, float] = field(default_factory=dict)
