"""Where an app's next build comes from: a Pants that watches its sources, or its output folder."""

from __future__ import annotations

import json
import shutil
import time
from pathlib import Path

from notation_core.cloud.dev.console import Console
from notation_core.shared.assembly_file import ASSEMBLY_FILE
from notation_core.shared.messages.dev import FinishedBuild

_LABEL = "build"
_WAIT_SECONDS = 0.25
_LOG_WAIT_SECONDS = 0.02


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
            files = [self._folder / ASSEMBLY_FILE, *sorted(self._folder.glob("functions/*.zip"))]
            return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        except OSError:
            return []


class PantsBuilds:
    """Follows the log that the Pants which started us adds to after each build.

    `goals/dev.py` in the plugin is the other end. It starts once the log's folder exists.
    """

    def __init__(self, build_root: Path, log: str, console: Console) -> None:
        self._console = console
        self._build_root = build_root
        self._folder = (build_root / log).parent
        self._folder.mkdir(parents=True, exist_ok=True)
        (build_root / log).touch()
        self._log = (build_root / log).open("rb")
        self._unfinished_line = b""
        self._last: Path | None = None

    def next(self) -> Path | None:
        """Waits a moment, and gives the newest build that has finished, if any."""
        time.sleep(_LOG_WAIT_SECONDS)
        *lines, self._unfinished_line = (self._unfinished_line + self._log.read()).split(b"\n")
        newest = None
        for line in lines:
            newest = self._take(json.loads(line)) or newest
        return newest

    def stop(self) -> None:
        self._log.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _take(self, build: FinishedBuild) -> Path | None:
        messages, folder = build["messages"], build["folder"]
        if messages:
            self._console.say(_LABEL, messages)
        if folder is None:
            self._console.say(_LABEL, "The build failed. Any earlier version is still running.")
            return None
        if self._last:
            shutil.rmtree(self._last, ignore_errors=True)
        self._last = self._build_root / folder
        return self._last
