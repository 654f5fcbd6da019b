"""What Notation is compared with: CDK's synthesis, and one esbuild call for every function."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from benchmarks.generator import App, write
from benchmarks.measure import Sample, measure, require_bundles, run

HERE = Path(__file__).parent


class Rivals:
    """A project with plain handlers, inside a folder that holds CDK and esbuild."""

    def __init__(self, root: Path) -> None:
        self.tools = root
        self.project = root / "project"
        for source, folder in (("cdk", self.tools), ("app", self.project)):
            folder.mkdir(parents=True)
            for name in ("package.json", "package-lock.json"):
                shutil.copy(HERE / source / name, folder)
            run(["npm", "ci", "--no-audit", "--no-fund"], folder)
        shutil.copy(HERE / "cdk" / "synth.cjs", self.project)
        (self.esbuild,) = self.tools.glob("node_modules/@esbuild/*/bin/esbuild")

    def cdk(self, app: App, env: dict[str, str] | None = None) -> Sample:
        """Synthesise as CDK advises, with esbuild as a dependency. CDK starts it through npx."""
        write(self.project, app.plain_files())
        sample = measure(lambda: run(["node", "synth.cjs"], self.project, env))
        require_bundles(self.project.glob("cdk.out/asset.*/index.js"), app.salt, app.size)
        return sample

    def cdk_without_npx(self, app: App) -> Sample:
        """Synthesise with esbuild on PATH alone, which CDK then starts directly."""
        package = self.tools / "node_modules" / "esbuild"
        hidden = package.rename(self.tools / "hidden-esbuild")
        try:
            return self.cdk(app, {"PATH": f"{self.esbuild.parent}{os.pathsep}{os.environ['PATH']}"})
        finally:
            hidden.rename(package)

    def floor(self, app: App) -> Sample:
        write(self.project, app.plain_files())
        entries = [f"runtime/{function.id}.ts" for function in app.functions]
        flags = ["--bundle", "--platform=node", "--log-level=error", "--outdir=out"]
        sample = measure(lambda: run([self.esbuild, *entries, *flags], self.project))
        require_bundles(self.project.glob("out/*.js"), app.salt, app.size)
        return sample
