"""Where an app's next build comes from: a Pants that watches its sources, or its output folder."""

from __future__ import annotations

import json
import os
import queue
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from notation_core.dev.console import Console
from notation_core.errors import NotationError

_LABEL = "build"
_BUILT = '{"notation_built":'
_WAIT_SECONDS = 0.25
# Pants gives an interrupted program three seconds before it kills it.
_STOP_SECONDS = 1

# Ends the command when its standard input closes, which happens even if this process is killed.
_TETHER = 'exec 3<&0; (read _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class FolderBuilds:
    """Follows an output folder that something else rewrites."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen = self._used = self._stamp()

    def next(self) -> Path | None:
        """Waits a moment, and gives the folder once it has changed and stopped changing."""
        time.sleep(_WAIT_SECONDS)
        before, self._seen = self._seen, self._stamp()
        if not self._seen or self._seen == self._used or self._seen != before:
            return None
        self._used = self._seen
        return self._folder

    def stop(self) -> None:
        pass

    def _stamp(self) -> list[tuple[Path, int, int]]:
        try:
            files = [self._folder / "assembly.json", *sorted(self._folder.glob("functions/*.zip"))]
            return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        except OSError:
            return []


class PantsBuilds:
    """Runs a second Pants in a loop, because the one that started us is busy until we exit.

    `goals/dev.py` in the plugin is the other end: after each build it prints the output folder as
    JSON, or null if the app has errors.
    """

    def __init__(self, command: Sequence[str], build_root: Path, console: Console) -> None:
        self._console = console
        self._build_root = build_root
        (build_root / ".notation").mkdir(exist_ok=True)
        self._outputs = Path(tempfile.mkdtemp(prefix="dev-", dir=build_root / ".notation"))
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._last: Path | None = None
        # These two were set for this command's own Python.
        inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONUTF8")}
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "pants", *command],
            cwd=build_root,
            env={
                **inherited,
                "NOTATION_DEV_OUTPUT": str(self._outputs.relative_to(build_root)),
                # Without this, Pants refuses to start other than through its launcher.
                "NO_SCIE_WARNING": "1",
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()

    def next(self) -> Path | None:
        """Waits a moment, and gives the newest build that has finished, if any."""
        newest = None
        with suppress(queue.Empty):
            while True:
                line = self._lines.get(timeout=0 if newest else _WAIT_SECONDS)
                newest = self._take(line) or newest
        return newest

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._outputs, ignore_errors=True)

    def _take(self, line: str | None) -> Path | None:
        if line is None:
            raise NotationError("the Pants process that rebuilds the app has stopped")
        if not line.startswith(_BUILT):
            self._console.say(_LABEL, line)
        elif folder := json.loads(line)["notation_built"]:
            if self._last:
                shutil.rmtree(self._last, ignore_errors=True)
            self._last = self._build_root / str(folder)
            return self._last
        else:
            self._console.say(_LABEL, "The build failed. The last good version is still running.")
        return None

    def _read(self, stream: IO[str]) -> None:
        for line in stream:
            self._lines.put(line)
        self._lines.put(None)
