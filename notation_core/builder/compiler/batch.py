"""How one esbuild call bundles several functions, each in a folder of its own.

esbuild links each entry point by itself, so a function's bytes do not depend on the others.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping

from notation_core.builder.compiler.esbuild import (
    ES_MODULES,
    FOR_NODE,
    OUTPUT_FOLDER,
    BundleOptions,
    aliases,
)
from notation_core.builder.compiler.provider import AWS

ENTRY = "entry.ts"
METAFILE = "metafile.json"

# Larger batches make a cold build faster, and an edit slower.
_LARGEST_BATCH = 16
# Past this many, the limit doubles. A process costs more in a large daemon, and so does an edit.
_MOST_FULL_BATCHES = 32

# Node reads a source map only if it was told to before it loaded the code.
_SOURCE_MAP_LOADER = b"""\
process.setSourceMapsEnabled(true);
export const { handler } = await import("./bundle.mjs");
"""


def partition(function_ids: Collection[str]) -> list[tuple[str, ...]]:
    """Adding or removing a function changes only its own batch, which may split or join another.

    Pants's `partition_sequentially` finds no boundary among names such as `fn1` to `fn199`.
    """
    limit = _LARGEST_BATCH
    while len(function_ids) > limit * _MOST_FULL_BATCHES:
        limit *= 2
    hashes = {name: int(hashlib.sha256(name.encode()).hexdigest(), 16) for name in function_ids}

    def halve(names: list[str], bit: int) -> Iterator[tuple[str, ...]]:
        if len(names) > limit:
            yield from halve([name for name in names if hashes[name] & bit], bit * 2)
            yield from halve([name for name in names if not hashes[name] & bit], bit * 2)
        elif names:
            yield tuple(names)

    return list(halve(sorted(hashes), 1))


def folder_of(function_id: str) -> str:
    """Of its inputs, and of its outputs within the output folder. An ID may be `node_modules`."""
    return f"fn-{function_id}"


def bundle_arguments(function_ids: Iterable[str], options: BundleOptions) -> list[str]:
    stem = "bundle" if options.source_map else "index"
    maps = ("--sourcemap=linked", "--sources-content=false") if options.source_map else ()
    return [
        *(f"{folder}/{stem}=./{folder}/{ENTRY}" for folder in map(folder_of, function_ids)),
        *FOR_NODE,
        f"--metafile={METAFILE}",
        "--loader:.js=jsx",
        *maps,
        *(("--minify",) if options.minify else ()),
        *(f"--external:{name}" for name in options.externals),
        *aliases([*AWS.runtime_modules, ES_MODULES]),
    ]


def inputs_left(metafile: bytes) -> set[str]:
    """The inputs that reached an output, from the root of the batch."""
    outputs = json.loads(metafile)["outputs"].values()
    uses = (use for output in outputs for use in output["inputs"].items())
    return {name for name, use in uses if use["bytesInOutput"]}


def output_folder_of(function_id: str) -> str:
    return f"{OUTPUT_FOLDER}/{folder_of(function_id)}"


def source_mapped(function_id: str, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
    """A function's files, from esbuild's bundle and its map."""
    source_map = json.loads(outputs["bundle.mjs.map"])
    # esbuild names sources from its output folder, which is not part of the zip.
    own = f"{folder_of(function_id)}/"
    sources = (name.removeprefix("../../").removeprefix(own) for name in source_map["sources"])
    encoded = json.dumps({**source_map, "sources": list(sources)}).encode()
    return {**outputs, "index.mjs": _SOURCE_MAP_LOADER, "bundle.mjs.map": encoded}
