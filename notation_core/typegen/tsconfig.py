"""The tsconfig of an app that has none, and the one that `pants check` derives from the app's."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Mapping

from notation_core.resolution.config import Config, strings, table
from notation_core.resolution.tree import is_outside, join
from notation_core.typegen.declarations import relative

DEFAULT_OPTIONS: Mapping[str, object] = {
    "target": "esnext",
    "lib": ["esnext"],
    "module": "preserve",
    "moduleResolution": "bundler",
    "moduleDetection": "force",
    "jsx": "preserve",
    "allowImportingTsExtensions": True,
    "allowJs": True,
    "isolatedModules": True,
    "noEmit": True,
    "skipLibCheck": True,
    "strict": True,
}

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")


def default_tsconfig() -> bytes:
    return json.dumps({"compilerOptions": DEFAULT_OPTIONS}, indent=2).encode() + b"\n"


def _allows_attributes(options: Mapping[str, object], has_commonjs_files: bool) -> bool:
    module = str(options.get("module")).lower()
    if module in ("node18", "node20", "nodenext"):
        return not has_commonjs_files
    return module in ("esnext", "preserve")


def derived_tsconfig(
    base: str,
    options: Mapping[str, object],
    roots: Iterable[str],
    aliases: Mapping[str, str],
    has_commonjs_files: bool,
) -> bytes:
    """A config for the folder of `base`, whose merged options are `options`, that checks `roots`.

    `aliases` gives the file behind each bare specifier, since no workspace links are installed.
    """
    folder = posixpath.dirname(base)
    takes_javascript = options.get("allowJs", options.get("checkJs"))
    listed = [path for path in roots if takes_javascript or not path.endswith(_JAVASCRIPT)]
    paths = {specifier: [relative(folder, path)] for specifier, path in aliases.items()}
    overrides = {
        "noEmit": True,
        # Libraries are read as sources, wherever they are, and not as built projects.
        "composite": False,
        **({"declaration": True} if options.get("composite") else {}),
        "rootDir": relative(folder, ""),
        "incremental": False,
        "tsBuildInfoFile": None,
        # Pants mounts packages as links to folders that are not named node_modules.
        "preserveSymlinks": True,
        "paths": {**table(options.get("paths")), **dict(sorted(paths.items()))},
    }
    if not _allows_attributes(options, has_commonjs_files):
        # The build bundles every module, whatever format the tsconfig asks tsc for.
        overrides.update(module="preserve", moduleResolution="bundler")
    config = {
        "extends": relative(folder, base),
        "compilerOptions": overrides,
        "files": [relative(folder, path) for path in sorted(listed)],
        "include": [],
    }
    return json.dumps(config, indent=2).encode()


def declaration_globs(folder: str, config: Config) -> tuple[str, ...]:
    """Pants globs that cover the declaration files that a tsconfig in `folder` takes in."""
    default = [] if "files" in config else ["."]
    wanted = [*strings(config.get("files")), *strings(config.get("include", default))]
    included = [_narrowed(glob) for glob in _globs(folder, wanted)]
    excluded = [f"!/{glob}" for glob in _globs(folder, strings(config.get("exclude"))) if glob]
    return (*included, *excluded, "!node_modules")


def _globs(folder: str, patterns: Iterable[str]) -> list[str]:
    paths = (join(folder, p.replace("${configDir}", ".").replace("\\", "/")) for p in patterns)
    # In a tsconfig a bracket is only a bracket, and two stars count only as a whole step.
    return [
        "/".join(s if s == "**" else re.sub(r"\*+", "*", s) for s in path.split("/")).replace(
            "[", "[[]"
        )
        for path in paths
        if not is_outside(path)
    ]


def _narrowed(glob: str) -> str:
    folder, name = posixpath.split(glob)
    if name in ("*", "*.ts"):
        return posixpath.join(folder, "*.d.*ts")
    if name == "**":
        return f"{glob}/*.d.*ts"
    return glob if set(name) & set(".*?") else posixpath.join(glob, "**/*.d.*ts")
