"""Tunes the daemon's memory for builds.

Pants forks its daemon for every process, which takes time in proportion to the daemon's memory.
Much of that is memory that glibc has kept after it was freed.
"""

from __future__ import annotations

import ctypes
import gc
import itertools

# Giving memory back takes longer than it saves in a command with one process.
_PROCESSES_BETWEEN_RELEASES = 16
# Python's default is 700. It then walks all of the daemon several times in each cold build.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

# Only glibc has it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_calls = itertools.count(1)


def release_freed_memory() -> None:
    """Call it after each process."""
    if _malloc_trim and next(_calls) % _PROCESSES_BETWEEN_RELEASES == 0:
        _malloc_trim(0)


gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
