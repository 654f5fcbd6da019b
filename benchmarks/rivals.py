"""What Notation is compared with: CDK, Serverless, and one esbuild call for every function."""

from __future__ import annotations

import os
import shutil
import zipfile
from pathlib import Path

from benchmarks.generator import App, write
from benchmarks.measure import Sample, handler_mark, measure, require_bundles, run

HERE = Path(__file__).parent


class Rivals:
    """A project with plain handlers, inside a folder that holds the rivals' own packages."""

    def __init__(self, root: Path) -> None:
        self.tools = root
        self.project = root / "project"
        for source, folder in (("rival_tools", self.tools), ("app", self.project)):
            folder.mkdir(parents=True)
            for name in ("package.json", "package-lock.json"):
                shutil.copy(HERE / source / name, folder)
            run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], folder)
        for name in ("synth.cjs", "serverless.cjs"):
            shutil.copy(HERE / "rival_tools" / name, self.project)
        (self.esbuild,) = self.tools.glob("node_modules/@esbuild/*/bin/esbuild")

    def cdk(self, app: App) -> Sample:
        """With esbuild on PATH alone. CDK would start one that it finds as a package far slower."""
        self._write(app)
        env = {"PATH": f"{self.esbuild.parent}{os.pathsep}{os.environ['PATH']}"}
        package = self.tools / "node_modules" / "esbuild"
        hidden = package.rename(self.tools / "hidden-esbuild")
        try:
            sample = measure(lambda: run(["node", "synth.cjs"], self.project, env))
        finally:
            hidden.rename(package)
        self._require(app, "cdk.out/asset.*/index.js")
        return sample

    def serverless(self, app: App) -> Sample:
        self._write(app)
        program = self.tools / "node_modules/.bin/serverless"
        command: list[str | Path] = [program, "package", "--config=serverless.cjs"]
        sample = measure(lambda: run(command, self.project))
        for path in self.project.glob(".serverless/fn*.zip"):
            with zipfile.ZipFile(path) as archive:
                archive.extractall(self.project / "out")
        self._require(app, "out/runtime/*.js")
        return sample

    def floor(self, app: App) -> Sample:
        self._write(app)
        entries = [f"runtime/{function.id}.ts" for function in app.functions]
        flags = ["--bundle", "--platform=node", "--log-level=error", "--outdir=out"]
        sample = measure(lambda: run([self.esbuild, *entries, *flags], self.project))
        self._require(app, "out/*.js")
        return sample

    def _write(self, app: App) -> None:
        for output in ("cdk.out", ".serverless", "out"):
            shutil.rmtree(self.project / output, ignore_errors=True)
        write(self.project, app.plain_files())

    def _require(self, app: App, bundles: str) -> None:
        require_bundles(self.project.glob(bundles), handler_mark(app.salt), app.size)
