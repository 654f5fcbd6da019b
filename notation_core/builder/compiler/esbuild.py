"""How esbuild is called, and how its answers are read."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from notation_core.builder.compiler.class_options import TSCONFIG, ClassOptions
from notation_core.builder.compiler.parse.masks import may_have_decorators
from notation_core.builder.compiler.parse.module import Module, analyse_erased, unreadable
from notation_core.builder.compiler.parse.positions import Lines
from notation_core.builder.compiler.provider import AWS, CUSTOM, sdk_file
from notation_core.shared.diagnostics import Diagnostic, Note, Site

SDK_FOLDER = ".notation-sdk"
OUTPUT_FOLDER = ".notation-out"
CHUNKS = f"{SDK_FOLDER}/chunks"
HARNESS = f"{SDK_FOLDER}/evaluation/harness.mjs"
# Where evaluation has the packed packages.
PACKAGES_AT_PLAN = ".notation-packed"
FROM_CHUNKS_TO_PACKAGES = f"../../{PACKAGES_AT_PLAN}"
ES_MODULES = "@notation/runtime/es-modules"
# Node reads this as ".mjs", and no package's own import can be mistaken for it.
EXTERNAL_SUFFIX = "%2Emjs"
# These hide any that are above esbuild's sandbox.
ROOT_FILES = {"package.json": b"{}", TSCONFIG: b"{}"}

# It has no `await`, which would change the order in which modules run.
REQUIRE = (
    'import { createRequire as $notation_createRequire } from "node:module"; '
    "const require = $notation_createRequire(import.meta.url);"
)

_LOGGING = ("--log-level=error", "--log-limit=0", "--color=false", "--charset=utf8")
# A .ts module of Node's is copied to .mts, where `<T>(x) => x` would otherwise be refused.
MTS_AS_TS = "--loader:.mts=ts"
FOR_NODE = (
    "--bundle",
    "--format=esm",
    "--platform=node",
    "--target=node20",
    "--preserve-symlinks",
    # Without this a class that names itself, or shares its name with another, gets a new one.
    "--keep-names",
    "--out-extension:.js=.mjs",
    MTS_AS_TS,
    f"--outdir={OUTPUT_FOLDER}",
    # CommonJS code needs these. esbuild renames any `require` of the user's, and leaves their own
    # `__dirname` alone.
    f"--banner:js={REQUIRE}",
    "--define:__dirname=import.meta.dirname",
    "--define:__filename=import.meta.filename",
    *_LOGGING,
)
_ERROR = re.compile(r"^\S+ \[ERROR\] (.*)$", re.M)
_PLACE = re.compile(r"^    (\S.*):(\d+):(\d+):$", re.M)


def erase_arguments(path: str, text: bytes, options: ClassOptions) -> tuple[str, list[str]]:
    """The name to save a module under, and the arguments that turn it into plain JavaScript."""
    name = "module" + posixpath.splitext(path)[1]
    # To apply such decorators, esbuild may rename a class.
    may_rename = options.has_legacy_decorators and may_have_decorators(text)
    return name, [
        name,
        f"--outfile={OUTPUT_FOLDER}/erased.js",
        "--sourcemap=external",
        "--sources-content=false",
        "--loader:.js=jsx",
        "--jsx=preserve",
        *(["--keep-names"] if may_rename else []),
        f"--tsconfig-raw={options.tsconfig(verbatimModuleSyntax=True).decode()}",
        *_LOGGING,
    ]


def erased_module(path: str, text: bytes, outputs: Mapping[str, bytes], log: bytes) -> Module:
    """`outputs` are the files in the output folder, and are empty if esbuild refused the text."""
    if outputs:
        return analyse_erased(path, text, outputs["erased.js"], outputs["erased.js.map"])
    lines = Lines(text)

    def locate(_: str, line: int, column: int) -> Site:
        position = lines.position(lines.offset(line, column, counts_bytes=True))
        return Site(path, position[0] + 1, position[1] + 1)

    return unreadable(path, *read_errors(log, locate, Site(path)))


def aliases(specifiers: Iterable[str]) -> list[str]:
    return [f"--alias:{each}=./{SDK_FOLDER}/{sdk_file(each)}" for each in sorted(specifiers)]


def evaluation_arguments(entries: Iterable[str]) -> list[str]:
    return [
        *entries,
        f"./{SDK_FOLDER}/evaluation/harness.ts",
        *FOR_NODE,
        "--splitting",
        "--outbase=.",
        f"--chunk-names={CHUNKS}/[hash]",
        "--sourcemap=external",
        "--sources-content=false",
        "--loader:.js=jsx",
        f"--external:*{EXTERNAL_SUFFIX}",
        f"--external:{FROM_CHUNKS_TO_PACKAGES}/*",
        *aliases([*AWS.exports, CUSTOM]),
    ]


class BundleOptions(NamedTuple):
    externals: tuple[str, ...] = ()
    minify: bool = False
    source_map: bool = False
    unbundled: tuple[str, ...] = ()


def read_errors(
    log: bytes, locate: Callable[[str, int, int], Site | None], fallback: Site | None
) -> list[Diagnostic]:
    """`locate` gets a file's name, a line from 0 and a column in bytes."""
    text = log.decode(errors="replace")
    _, *sections = _ERROR.split(text)
    errors = []
    for message, body in zip(sections[::2], sections[1::2]):
        places = _PLACE.findall(body)
        sites = [locate(file, int(line) - 1, int(column)) for file, line, column in places]
        is_unresolved = message.startswith("Could not resolve")
        advice = "declare that package in package.json and import it, or add it to `externals`"
        notes = tuple(Note("this is related", site) for site in sites[1:] if site)
        site = (sites[0] if sites else None) or fallback
        errors.append(Diagnostic(message, site, advice if is_unresolved else "", notes))
    return errors or [Diagnostic(f"esbuild failed: {text.strip()[-500:]}", fallback)]
