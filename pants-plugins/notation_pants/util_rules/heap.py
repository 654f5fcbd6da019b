"""Keeps the daemon small while it bundles.

Pants forks its daemon for every process, which takes time in proportion to the daemon's memory.
Much of that is memory that glibc has kept after it was freed.
"""

from __future__ import annotations

import ctypes
import time

_INTERVAL_SECONDS = 2
# Only glibc has it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_next_time = 0.0


def release_freed_memory() -> None:
    global _next_time
    if _malloc_trim and time.monotonic() >= _next_time:
        _next_time = time.monotonic() + _INTERVAL_SECONDS
        _malloc_trim(0)
