"""The tsconfig of an app that has none, and the one that `pants check` derives from the app's."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Mapping

from notation_core.builder.compiler.class_options import ClassOptions
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.config import Config, parse_config, strings, table
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.sources import is_declaration
from notation_core.builder.resolution.tree import is_outside, join
from notation_core.builder.resolution.tsconfig import TsConfig
from notation_core.builder.typegen.declarations import ENV_FILE, specifier_from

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

# What a library's own tsconfig decides about the errors in its files.
_OF_LIBRARIES = re.compile(
    r"""strict.* | jsx.* | no(Implicit|Unchecked|Unused|Fallthrough|PropertyAccess).*
    | experimentalDecorators | emitDecoratorMetadata | useDefineForClassFields | isolatedModules
    | verbatimModuleSyntax | erasableSyntaxOnly | exactOptionalPropertyTypes
    | useUnknownInCatchVariables | allowUnreachableCode | allowUnusedLabels""",
    re.VERBOSE,
)
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")


def default_tsconfig() -> bytes:
    return json.dumps({"compilerOptions": DEFAULT_OPTIONS}, indent=2).encode() + b"\n"


def _allows_attributes(options: Mapping[str, object], has_commonjs_files: bool) -> bool:
    module = str(options.get("module")).lower()
    if module in ("node18", "node20", "nodenext"):
        return not has_commonjs_files
    return module in ("esnext", "preserve")


def paths_option(
    folder: str, options: Mapping[str, object], aliases: Mapping[str, str]
) -> dict[str, object]:
    """`aliases` gives the file behind each bare specifier, since no workspace is linked."""
    paths = {
        specifier: [specifier_from(folder, path)] for specifier, path in sorted(aliases.items())
    }
    return {**table(options.get("paths")), **paths}


def library_overrides(app: Mapping[str, object], library: TsConfig) -> dict[str, object]:
    """How the options for a library's files differ from the app's. None unsets one."""
    names = filter(_OF_LIBRARIES.fullmatch, sorted({*app, *library.settings}))
    overrides = {name: library.get(name) for name in names if library.get(name) != app.get(name)}
    for name in ("allowImportingTsExtensions", "lib"):
        if library.get(name) and library.get(name) != app.get(name):
            overrides[name] = library.get(name)
    if _is_for_node(app.get("module")) and not _is_for_node(library.get("module")):
        overrides.update(module="preserve", moduleResolution="bundler")
    # Its `target` is not taken, since TypeScript 7 refuses the oldest.
    if overrides or library.get("target") != app.get("target"):
        overrides["useDefineForClassFields"] = ClassOptions.of(library).defines_fields
    return overrides


def _is_for_node(module: object) -> bool:
    return str(module).lower().startswith("node")


def extending(base: str, overrides: Mapping[str, object], roots: Iterable[str]) -> bytes:
    """A config beside `base` that checks just `roots`."""
    folder = posixpath.dirname(base)
    config = {
        "extends": specifier_from(folder, base),
        "compilerOptions": overrides,
        "files": [specifier_from(folder, path) for path in sorted(roots)],
        "include": [],
    }
    return json.dumps(config, indent=2).encode()


def derived_tsconfig(
    base: str,
    options: Mapping[str, object],
    roots: Iterable[str],
    aliases: Mapping[str, str],
    has_commonjs_files: bool,
    has_jsx_libraries: bool,
) -> bytes:
    """A config for the folder of `base`, whose merged options are `options`, to check `roots`."""
    folder = posixpath.dirname(base)
    takes_javascript = options.get("allowJs", options.get("checkJs"))
    listed = [path for path in roots if takes_javascript or not path.endswith(_JAVASCRIPT)]
    overrides: dict[str, object] = {
        "noEmit": True,
        # Libraries are read as sources, wherever they are, and not as built projects.
        "composite": False,
        **({"declaration": True} if options.get("composite") else {}),
        "rootDir": specifier_from(folder, ""),
        "incremental": False,
        "tsBuildInfoFile": None,
        "baseUrl": None,
        "paths": paths_option(folder, options, aliases),
    }
    if "node" in (types := strings(options.get("types"))):
        # The SDK's index brings them in: the app's own, or else those that come with the tools.
        overrides["types"] = [name for name in types if name != "node"]
    if has_jsx_libraries and not options.get("jsx"):
        overrides["jsx"] = "preserve"
    if not _allows_attributes(options, has_commonjs_files):
        # The build bundles every module, whatever format the tsconfig asks tsc for.
        overrides.update(module="preserve", moduleResolution="bundler")
    return extending(base, overrides, listed)


def ambient_globs(files: Files, resolver: Resolver, path: str) -> list[tuple[str, ...]]:
    """`declaration_globs` for the app's tsconfig, and for the one that governs `path`."""
    configs = filter(None, {resolver.tsconfig(), resolver.config_of(path).path})
    return [
        declaration_globs(posixpath.dirname(config), parse_config(config, files.read(config)))
        for config in sorted(configs)
    ]


def is_ambient(path: str) -> bool:
    """For a file that such globs match. Ours may be stale, so it is never read."""
    return is_declaration(path) and posixpath.basename(path) != ENV_FILE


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
