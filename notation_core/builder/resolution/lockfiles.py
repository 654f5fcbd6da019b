"""Which package manager writes which lockfile, and how each is read."""

from __future__ import annotations

import re
from functools import lru_cache

from notation_core.builder.resolution.berry_lock import parse_berry_lock
from notation_core.builder.resolution.bun_lock import parse_bun_lock
from notation_core.builder.resolution.lock import Lock, Lockfile
from notation_core.builder.resolution.npm_lock import parse_npm_lock
from notation_core.builder.resolution.pnpm_lock import parse_pnpm_lock
from notation_core.builder.resolution.yarn_lock import parse_yarn_lock

PNPM_LOCK = "pnpm-lock.yaml"
BINARY_BUN_LOCK = "bun.lockb"
# A manager reads the first of its own that exists.
LOCKFILES = {
    PNPM_LOCK: "pnpm",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    BINARY_BUN_LOCK: "bun",
    "deno.lock": "deno",
}
# The lockfile that each supported manager writes.
USUAL_LOCKFILES = {
    "npm": "package-lock.json",
    "pnpm": PNPM_LOCK,
    "yarn": "yarn.lock",
    "bun": "bun.lock",
}

_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})(?=\s|$)", re.MULTILINE)
_BERRY = re.compile(r'^"?__metadata"?:', re.MULTILINE)


@lru_cache(maxsize=32)
def read_lock(manager: str, file: Lockfile) -> Lock:
    text = file.text
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise file.error("This lockfile has a merge conflict.", line)
    if manager == "yarn":
        return parse_berry_lock(file) if _BERRY.search(text) else parse_yarn_lock(file)
    return {"npm": parse_npm_lock, "pnpm": parse_pnpm_lock, "bun": parse_bun_lock}[manager](file)
