"""Ends the workers if `dev` is killed. A busy one would never notice that its socket had closed."""

from __future__ import annotations

import subprocess
import sys
import threading

# Its input ends when `dev` does, however that happens.
_PROGRAM = """
import contextlib, os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
"""


class Reaper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def toggle(self, group: int) -> None:
        """Call it when a process group starts, and again once it has been ended."""
        assert self._process.stdin
        with self._lock:
            self._process.stdin.write(b"%d\n" % group)
