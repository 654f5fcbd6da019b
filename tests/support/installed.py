"""Installs an app's packages as the rules do, but with no Pants, and asks Node what they see."""

import json
import os
import platform
import shutil
import subprocess
import sys

from notation_core.builder.packages import Machine, Purpose, download, select_packages
from notation_core.builder.packages.patches import for_git
from notation_core.builder.packages.registries import npm_settings
from notation_core.builder.resolution import Package, Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.resolution.lock import Published
from notation_core.shared.diagnostics import render
from support.projects import write_tree
from support.registry import TOKEN

HOST = Machine(sys.platform, "x64" if platform.machine() == "x86_64" else "arm64", "glibc")

# Follows each dependency and peer that a package.json lists, and notes the code that is there.
_WALK = """
const fs = require("fs"), { createRequire } = require("module");
const found = {};
function walk(from, name, trail, above) {
  let file;
  try { file = createRequire(from).resolve(name + "/package.json"); }
  catch { return void (found[trail] = null); }
  found[trail] = fs.readFileSync(file.replace(/package.json$/, "index.js"), "utf8").trim();
  const own = JSON.parse(fs.readFileSync(file, "utf8")), id = own.name + own.version;
  if (above.includes(id)) return;
  const names = { ...own.dependencies, ...own.optionalDependencies, ...own.peerDependencies,
    ...own.peerDependenciesMeta, ...own.alsoImports };
  for (const next in names) walk(file, next, `${trail} > ${next}`, [...above, id]);
}
for (const [owner, name] of JSON.parse(process.argv[1]))
  walk(`${process.cwd()}/${owner}/a.js`, name, `${owner}: ${name}`, []);
console.log(JSON.stringify(found));
"""


def seen_by_node(root, packages):
    """From each path of imports, such as `app: a > b`, to the code that it finds."""
    hook = ["--require", "./.pnp.cjs"] if (root / ".pnp.cjs").exists() else []
    asked = json.dumps([(each.owner, each.name) for each in packages])
    return json.loads(subprocess.check_output(["node", *hook, "-e", _WALK, asked], cwd=root))


def declared_packages(root, app, folders):
    """Of what the package.json files in `folders` declare, that which is no folder of `root`."""
    resolver = Resolver(DiskFiles(root), app)
    found = []
    for folder in folders:
        manifest = json.loads((root / folder / "package.json").read_text())
        names = {name for key, table in manifest.items() if "ependencies" in key for name in table}
        found += [resolver.resolve(os.path.join(folder, "a.ts"), name) for name in sorted(names)]
    return [each for each in found if isinstance(each, Package)]


def fetch(root, archives, sandbox, tool="npm", token=TOKEN):
    write_tree(sandbox, download.download_project(archives))
    (sandbox / download.LOCAL_ARCHIVES).symlink_to(root)
    env = {**os.environ, "REGISTRY_TOKEN": token, "npm_config_cache": str(sandbox / "cache")}
    added = npm_settings(tool, str(root), env)
    with download.private_settings("test", shutil.which("npm"), str(root), env, added):
        command = [shutil.which("node"), "-e", download.LAUNCHER, "test"]
        return subprocess.run(command, cwd=sandbox, env={}, capture_output=True)


def install(root, app, packages, scratch, purpose=None):
    """Gives the selection, and lays its packages out in `scratch / "staged"`."""
    unpacked, published = {}, {}
    while True:
        selection = select_packages(
            DiskFiles(root), app, packages, purpose or Purpose(HOST), published
        )
        assert not selection.diagnostics, render(selection.diagnostics, {})
        archives = sorted({each.archive for each in selection.instances.values()} - set(unpacked))
        if archives:
            sandbox = scratch / f"download-{len(unpacked)}"
            done = fetch(root, archives, sandbox, selection.tool)
            assert done.returncode == 0, done.stderr.decode()
            for index, archive in enumerate(archives):
                unpacked[archive] = sandbox / download.unpacked_folder(index)
        if not selection.unread:
            break
        for archive in (selection.instances[key].archive for key in selection.unread):
            published[archive] = Published.of((unpacked[archive] / "package.json").read_bytes())
    for folder, key in sorted(selection.folders.items()):
        instance, place = selection.instances[key], scratch / "staged" / folder
        skipped = shutil.ignore_patterns("" if instance.archive.keeps_bundled else "node_modules")
        shutil.copytree(unpacked[instance.archive], place, ignore=skipped)
        for patch in instance.patches:
            subprocess.run(
                ["git", "apply", f"-p{patch.strip}"],
                input=for_git((root / patch.path).read_bytes()),
                cwd=place,
                env={**os.environ, "GIT_DIR": os.devnull},
                check=True,
            )
    return selection
