"""Packs packages as the rules do, but with no Pants, from a node_modules folder on disk."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from notation_core.builder.packages import LAMBDA_MACHINES, Purpose, select_packages
from notation_core.builder.packages.native import Addons, marks_native, native_keys
from notation_core.builder.packing.contents import CODE_GLOBS, read_contents, with_conditions
from notation_core.builder.packing.function import LISTED, pack
from notation_core.builder.packing.output import METAFILE, OUTPUT
from notation_core.builder.packing.packer import pack_group
from notation_core.builder.packing.steps import (
    EsbuildResult,
    Install,
    Installed,
    ReadFiles,
    RunEsbuild,
)
from notation_core.builder.resolution.files import DiskFiles


def drive(steps, answer_to):
    answer = None
    while True:
        try:
            step = steps.send(answer)
        except StopIteration as finished:
            return finished.value
        answer = answer_to(step)


class Packing:
    """`source` has an npm lockfile, and `installed` has the folders that it names."""

    def __init__(self, source, installed, esbuild, wanted, is_production=True):
        self.source, self.installed, self.esbuild = source, installed, esbuild
        self.wanted, self.is_production = wanted, is_production
        self.runs = 0
        self.packed = drive(pack(wanted), self._answer)

    def _files(self, key, globs=("**/*",)):
        folder = self.installed / key
        found = (path for glob in globs for path in folder.glob(glob) if path.is_file())
        paths = {path.relative_to(folder).as_posix(): path for path in found}
        return {name: path for name, path in paths.items() if not name.startswith("node_modules/")}

    def _copy(self, key, folder, conditions=(), is_idle=lambda _: False):
        for name, path in self._files(key).items():
            if not is_idle(name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder / name)
        if conditions:
            manifest = folder / "package.json"
            manifest.write_bytes(with_conditions(manifest.read_bytes(), conditions))

    def _contents(self, group, key):
        code = {name: path.read_bytes() for name, path in self._files(key, CODE_GLOBS).items()}
        return read_contents(code, [name for name, _ in group.by_key[key].peers])

    def _answer(self, step):
        if not isinstance(step, Install):
            return [self._pack(group) for group in step.groups]
        machine, externals = LAMBDA_MACHINES["x86_64"], self.wanted.options.externals
        purpose = Purpose(machine, self.is_production, (), externals, step.undeclared)
        selection = select_packages(DiskFiles(self.source), "", step.packages, purpose)
        addons = {k: Addons(any(map(marks_native, self._files(k)))) for k in selection.instances}
        return Installed(selection, native_keys(selection, addons))

    def _pack(self, group):
        def answer(step):
            if isinstance(step, RunEsbuild):
                return self._run(step)
            if isinstance(step, ReadFiles):
                files = self._files(step.key, [step.glob])
                return {name: path.read_bytes() for name, path in files.items()}
            return [self._contents(group, key) for key in step.keys]

        return drive(pack_group(group), answer)

    def _run(self, step):
        self.runs += 1
        # Beside the installed packages, so that esbuild could stray into them.
        with tempfile.TemporaryDirectory(dir=self.installed) as name:
            sandbox = Path(name)
            for path, content in step.files.items():
                (sandbox / path).parent.mkdir(parents=True, exist_ok=True)
                (sandbox / path).write_bytes(content)
            for folder, key in step.mounts.items():
                self._copy(key, sandbox / folder, ("module",) if key in step.as_es_modules else ())
            for path, target in step.links.items():
                (sandbox / path).parent.mkdir(parents=True, exist_ok=True)
                (sandbox / path).symlink_to(target)
            done = subprocess.run([self.esbuild, *step.arguments], cwd=sandbox, capture_output=True)
            made = [path for path in (OUTPUT, METAFILE) if (sandbox / path).exists()]
            if METAFILE in made:
                self.last_metafile = (sandbox / METAFILE).read_text()
            return EsbuildResult(
                done.stderr, {path: (sandbox / path).read_bytes() for path in made}
            )

    def write_to(self, root):
        for group, result in self.packed.groups:
            if result.bundle:
                (root / result.bundle_path).parent.mkdir(parents=True, exist_ok=True)
                (root / result.bundle_path).write_bytes(result.bundle)
            for folder, key in group.folders:
                if (key, LISTED) in group.unbundled:
                    self._copy(key, root / folder, group.options.conditions)
                elif key in result.shipped:
                    is_idle = self._contents(group, key).is_idle
                    self._copy(key, root / folder, group.options.conditions, is_idle)
            for folder, home in group.links:
                if (key := group.key_in[home]) in result.shipped:
                    self._copy(key, root / folder)
                    modules = self._contents(group, key).redirects(self._files(key), folder, home)
                    for path, text in modules.items():
                        (root / folder / path).write_bytes(text)
