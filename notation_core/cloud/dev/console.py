"""One stream for everything that `dev` prints, with each line labelled by its source."""

from __future__ import annotations

import threading
from typing import TextIO


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def say(self, label: str, text: str) -> None:
        lines = "".join(f"[{label}] {line}\n" for line in text.splitlines() or [""])
        with self._lock:
            self._stream.write(lines)
            self._stream.flush()
