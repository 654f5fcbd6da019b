"""Runs a folder's job with the user's own tsc and node_modules, for commands without Pants."""

from __future__ import annotations

import posixpath
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from notation_core.builder.compiler.parse.metadata_marks import Metadata
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.resolution.tree import ancestors, is_installed, join
from notation_core.builder.typegen.declarations import TYPES_FOLDER
from notation_core.builder.typegen.metadata_job import MetadataJob, typescript_in
from notation_core.builder.typegen.support import write_files
from notation_core.builder.typegen.tsconfig import ambient_globs, is_ambient


@dataclass
class DiskMetadata:
    files: DiskFiles
    app_dir: str
    sdk: Mapping[str, bytes]
    # Called only if a file needs tsc.
    find_tsc: Callable[[], str]
    _folders: dict[str, dict[str, Metadata]] = field(default_factory=dict)

    def of(self, path: str) -> Metadata:
        folder = posixpath.dirname(path)
        if folder not in self._folders:
            texts = {each: self.files.read(each) for each in typescript_in(self.files, folder)}
            job = MetadataJob(self.files, self.app_dir, texts, self._ambient(path))
            self._folders[folder] = self._run(job) if job.outputs else {}
        return self._folders[folder].get(path, Metadata())

    def _ambient(self, path: str) -> set[str]:
        root, found = self.files.root, set()
        for globs in ambient_globs(self.files, Resolver(self.files, self.app_dir), path):
            included = [glob for glob in globs if not glob.startswith("!")]
            excluded = [glob.removeprefix("!/") for glob in globs if glob.startswith("!/")]
            left_out = {file for glob in excluded for file in root.glob(glob)}
            for file in (file for glob in included for file in root.glob(glob)):
                name = file.relative_to(root).as_posix()
                is_left_out = is_installed(name) or not left_out.isdisjoint([file, *file.parents])
                if is_ambient(name) and not is_left_out and not name.startswith(TYPES_FOLDER):
                    found.add(name)
        return found

    def _run(self, job: MetadataJob) -> dict[str, Metadata]:
        generated = job.generated(self.sdk)
        copied = {path: self.files.read(path) for path in job.inputs.paths}
        with tempfile.TemporaryDirectory() as name:
            sandbox = Path(name, "repository")
            write_files(sandbox, {**copied, **generated})
            self._link_packages(sandbox, [*copied, *generated])
            command = [self.find_tsc(), "--pretty", "false", "--project", job.tsconfig]
            done = subprocess.run(
                command, cwd=sandbox, stdin=subprocess.DEVNULL, capture_output=True
            )
            made = [path for path in job.outputs.values() if (sandbox / path).is_file()]
            written = {path: (sandbox / path).read_bytes() for path in made}
        return job.results(written, done.stdout + done.stderr)

    def _link_packages(self, sandbox: Path, paths: list[str]) -> None:
        root = self.files.root
        for folder in {each for path in paths for each in ancestors(posixpath.dirname(path))}:
            installed = join(folder, "node_modules")
            if (root / installed).is_dir():
                (sandbox / installed).symlink_to(root / installed)
        # Shared code outside the app's project uses the app's packages.
        app = root / self.app_dir
        for place in (app, *app.parents):
            if (place / "node_modules").is_dir():
                (sandbox.parent / "node_modules").symlink_to(place / "node_modules")
                return
