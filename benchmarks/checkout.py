"""A repository in which Pants packages the benchmark's app, with caches of its own."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.generator import SHARED, App, write
from benchmarks.measure import BenchmarkError, Sample, handler_mark, measure, require_bundles, run
from tests.support.pants_repo import PantsRepo

HERE = Path(__file__).parent
# The time between saving a file and typing a command, in which the daemon hears of the write.
WATCHER_DELAY_S = 0.3


class Checkout:
    def __init__(
        self, root: Path, caches: Path, env: Mapping[str, str], flags: Sequence[str]
    ) -> None:
        options = {
            # Without the tests' probe, which would be timed too.
            "backend_packages": ["notation_pants"],
            "local_store_dir": str(caches / "store"),
            "named_caches_dir": str(caches / "named"),
        }
        self.repo = PantsRepo(root, options={"GLOBAL": options})
        self.root = self.repo.root
        self.env, self.flags = dict(env), flags
        for name in ("package.json", "package-lock.json"):
            shutil.copy(HERE / "app" / name, self.root)
        self.repo.write({"BUILD.project": 'files(name="project", sources=["package*.json"])\n'})

    def pants(self, *args: str) -> Sample:
        before = self._daemons()
        command = self.repo.command(*self.flags, *args)
        sample = measure(lambda: run(command, self.root, self.env), self._daemons)
        if before and before != self._daemons():
            raise BenchmarkError("the daemon ended during a command, perhaps at its memory limit")
        return sample

    def daemon_bytes(self) -> int:
        daemon = self.repo.daemon()
        if daemon is None:
            raise BenchmarkError("the daemon has ended, perhaps at its memory limit")
        return int(daemon.memory_info().rss)

    def zip_bytes(self, app: App) -> int:
        return sum(path.stat().st_size for path in self._functions(app).glob("*.zip"))

    def warm_up(self) -> None:
        """Start the daemon, and install the tools and the locked packages."""
        self.build(App(4, "warmup", is_varied=True))

    def place(self, app: App) -> None:
        """Write an app in place of the one before."""
        self.repo.write({"apps": None, "dist": None})
        write(self.root / "apps" / app.salt, app.notation_files())
        time.sleep(WATCHER_DELAY_S)

    def build(self, app: App) -> Sample:
        """Package an app that this checkout has not seen."""
        self.place(app)
        sample = self.package(app)
        require_bundles(self._bundles(app), handler_mark(app.salt), app.size)
        return sample

    def package(self, app: App) -> Sample:
        return self.pants("package", f"apps/{app.salt}::")

    def edit(self, app: App, number: int) -> Sample:
        """Change a handler's body, a different one each time, and package the whole app."""
        function, mark = app.functions[number % app.size], f"edit{number}"
        sample = self._change(app, f"runtime/{function.id}.ts", function.notation_module(mark))
        require_bundles([self._functions(app) / function.id / "index.mjs"], handler_mark(mark), 1)
        return sample

    def edit_shared(self, app: App, number: int) -> Sample:
        release = f"{app.salt}-release{number}"
        sample = self._change(app, "lib/shared.ts", SHARED % release)
        require_bundles(self._bundles(app), release, app.size)
        return sample

    def _change(self, app: App, path: str, text: str) -> Sample:
        write(self.root / "apps" / app.salt, {path: text})
        time.sleep(WATCHER_DELAY_S)
        return self.package(app)

    def _bundles(self, app: App) -> Iterator[Path]:
        return self._functions(app).glob("*/index.mjs")

    def _functions(self, app: App) -> Path:
        return self.root / "dist/apps" / app.salt / "functions"

    def _daemons(self) -> list[int]:
        daemon = self.repo.daemon()
        return [daemon.pid] if daemon else []


@contextmanager
def checkout(
    root: Path, caches: Path, env: Mapping[str, str], flags: Sequence[str] = ()
) -> Iterator[Checkout]:
    made = Checkout(root, caches, env, flags)
    try:
        yield made
    finally:
        made.repo.stop()
        shutil.rmtree(root)
