"""Has npm fetch exact archives, whichever package manager locked them.

npm gets a made-up project that lists each archive under a number, with no dependencies between
them. So it brings its own registries, credentials, proxies, cache and integrity checks, while the
rest of the repository, which may be broken or very large, plays no part.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from notation_core.builder.packages.registries import PUBLIC_HOST
from notation_core.builder.resolution.config import decode
from notation_core.builder.resolution.lock import Archive

LOCAL_ARCHIVES = "archives"
NO_SETTINGS_EXIT_CODE = 75

# These overrule whatever in .npmrc would change what is unpacked, or where.
_ARGUMENTS = (
    *("ci", "--ignore-scripts", "--no-bin-links", "--install-strategy=hoisted", "--package-lock"),
    *("--no-global", "--no-dry-run", "--no-package-lock-only", "--no-audit", "--no-fund"),
    *("--no-update-notifier", "--no-color", "--loglevel=error"),
)

# Pants hashes a process's arguments, variables and files, and sends them to a remote cache.
# Credentials must be none of those, so they come in a private file that only this script reads.
LAUNCHER = f"""\
const fs = require("node:fs");
const {{ spawnSync }} = require("node:child_process");
const prefix = `notation-npm-${{process.ppid}}-${{process.argv[1]}}-`;
const file = fs
  .readdirSync("/tmp")
  .filter((name) => name.startsWith(prefix))
  .map((name) => `/tmp/${{name}}`)
  .find((path) => fs.lstatSync(path).uid === process.getuid());
if (!file) process.exit({NO_SETTINGS_EXIT_CODE});
const {{ npm, args, cwd, env, npmrc }} = JSON.parse(fs.readFileSync(file, "utf8"));
if (fs.existsSync(npmrc) && fs.readFileSync(npmrc, "utf8").includes("{PUBLIC_HOST}")) {{
  const ask = ["config", "get", "registry", "--prefix=.", "--userconfig=a", "--globalconfig=b"];
  const bare = Object.entries(env).filter(([name]) => !/^npm_config_/i.test(name));
  const {{ stdout }} = spawnSync(npm, ask, {{ env: Object.fromEntries(bare) }});
  env.{PUBLIC_HOST} = new URL(stdout).host;
}}
fs.symlinkSync(npmrc, ".npmrc");
const run = (extra, stdio) =>
  spawnSync(npm, [...args, `--prefix=${{process.cwd()}}`, ...extra], {{ cwd, env, stdio }}).status;
// With no hash to go by, npm's cache may hold what an address used to give.
const {{ packages }} = JSON.parse(fs.readFileSync("package-lock.json", "utf8"));
const mayDiffer = (each) => /^http/.test(each.resolved) && !each.integrity;
const isLoose = Object.values(packages).some(mayDiffer);
if (!isLoose && run(["--offline"], "ignore") === 0) process.exit(0);
process.exit(run(isLoose ? ["--prefer-online"] : [], "inherit") === 0 ? 0 : 1);
"""


def unpacked_folder(index: int) -> str:
    return f"node_modules/package-{index}"


def download_project(archives: Sequence[Archive]) -> dict[str, bytes]:
    ranges, entries = {}, {}
    for index, archive in enumerate(archives):
        source = re.sub("^file:", f"file:{LOCAL_ARCHIVES}/", archive.source)
        is_plain = not source or source.startswith(("https:", "http:"))
        folder = unpacked_folder(index)
        wanted = f"npm:{archive.name}@{archive.version}" if is_plain else source
        ranges[folder.removeprefix("node_modules/")] = wanted
        entry = {"resolved": source, "integrity": archive.integrity}
        # npm ignores the checksum. It is here so that a new one makes a new download.
        entry |= {"name": archive.name, "version": archive.version, "checksum": archive.checksum}
        entries[folder] = {key: value for key, value in entry.items() if value}
    manifest = {"name": "download", "dependencies": ranges}
    lock = {"lockfileVersion": 3, "packages": {"": manifest, **entries}}
    return {
        "package.json": json.dumps(manifest).encode(),
        "package-lock.json": json.dumps(lock).encode(),
    }


@contextmanager
def private_settings(
    ticket: str, npm: str, folder: str, env: Mapping[str, str], added: Mapping[str, str]
) -> Iterator[None]:
    """While this lasts, a child that runs `LAUNCHER` with `ticket` runs npm as from `folder`,
    with the `added` settings in place of those in its .npmrc.
    """
    npmrc = Path(folder, ".npmrc")
    private = partial(tempfile.NamedTemporaryFile, "w", dir="/tmp")
    prefix = f"notation-npm-{os.getpid()}-{ticket}-"
    with private(prefix="notation-npmrc-") as joined, private(prefix=prefix) as file:
        if added:
            own = decode(npmrc.read_bytes()) if npmrc.is_file() else ""
            lines = (f"{key}={json.dumps(value)}" for key, value in added.items())
            print(own, *lines, sep="\n", file=joined, flush=True)
            npmrc = Path(joined.name)
        if "registry" in added:
            env = {k: v for k, v in env.items() if k.lower() != "npm_config_registry"}
        settings = {"npm": npm, "args": _ARGUMENTS, "cwd": folder, "npmrc": str(npmrc)}
        json.dump({**settings, "env": dict(env)}, file)
        file.flush()
        yield


def npm_complaint(output: bytes) -> str:
    """The end of npm's output, without the lines that name its log or a sandbox."""
    lines = output.decode(errors="replace").splitlines()
    noise = re.compile(r"complete log of this run|pants-sandbox-|^npm warn|^npm (error|ERR!)\s*$")
    return "\n".join([f"  {line}" for line in lines if line and not noise.search(line)][-20:])
