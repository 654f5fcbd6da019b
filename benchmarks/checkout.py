"""A repository in which Pants packages the benchmark's app, with caches of its own."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.generator import App, write
from benchmarks.measure import BenchmarkError, Sample, measure, require_bundles, run
from tests.support.pants_repo import PantsRepo

HERE = Path(__file__).parent
# The time between saving a file and typing a command, in which the daemon hears of the write.
WATCHER_DELAY_S = 0.3


class Checkout:
    def __init__(self, root: Path, caches: Path, flags: Sequence[str]) -> None:
        options = {
            # Without the tests' probe, which would be timed too.
            "backend_packages": ["notation_pants"],
            "local_store_dir": str(caches / "store"),
            "named_caches_dir": str(caches / "named"),
        }
        self.repo = PantsRepo(root, options={"GLOBAL": options})
        self.root = self.repo.root
        self.flags = flags
        for name in ("package.json", "package-lock.json"):
            shutil.copy(HERE / "app" / name, self.root)

    def pants(self, *args: str) -> Sample:
        before = self._daemons()
        command = self.repo.command(*self.flags, *args)
        sample = measure(lambda: run(command, self.root), self._daemons)
        if before and before != self._daemons():
            raise BenchmarkError("the daemon ended during a command, perhaps at its memory limit")
        return sample

    def daemon_bytes(self) -> int:
        daemon = self.repo.daemon()
        if daemon is None:
            raise BenchmarkError("the daemon has ended, perhaps at its memory limit")
        return int(daemon.memory_info().rss)

    def warm_up(self) -> None:
        """Start the daemon, and install the tools and the locked packages."""
        self.build(App(4, "warmup"))

    def build(self, app: App) -> Sample:
        """Package an app that this checkout has not seen, in place of the one before."""
        self.repo.write({"apps": None, "dist": None})
        write(self.root / "apps" / app.salt, app.notation_files())
        time.sleep(WATCHER_DELAY_S)
        sample = self.package(app)
        require_bundles(self._functions(app).glob("*/index.mjs"), app.salt, app.size)
        return sample

    def package(self, app: App) -> Sample:
        return self.pants("package", f"apps/{app.salt}::")

    def edit(self, app: App, number: int) -> Sample:
        """Change a handler's body, a different one each time, and package the whole app."""
        function, mark = app.functions[number % app.size], f"edit{number}"
        module = f"apps/{app.salt}/runtime/{function.id}.ts"
        write(self.root, {module: function.notation_module(mark)})
        time.sleep(WATCHER_DELAY_S)
        sample = self.package(app)
        require_bundles([self._functions(app) / function.id / "index.mjs"], mark, 1)
        return sample

    def _functions(self, app: App) -> Path:
        return self.root / "dist/apps" / app.salt / "functions"

    def _daemons(self) -> list[int]:
        daemon = self.repo.daemon()
        return [daemon.pid] if daemon else []


@contextmanager
def checkout(root: Path, caches: Path, flags: Sequence[str] = ()) -> Iterator[Checkout]:
    made = Checkout(root, caches, flags)
    try:
        yield made
    finally:
        made.repo.stop()
