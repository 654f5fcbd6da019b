"""How esbuild is asked to bundle a group, and its output taken apart by source file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from notation_core.builder.packages.uses import Use
from notation_core.builder.packing.groups import Group, Placed
from notation_core.builder.resolution.tree import join

# Everything is under this folder, so no package's text can pass for esbuild's comment on a file.
ROOT = ".notation-packages"
BUNDLES = "bundled"
OUTPUT = f"{ROOT}/{BUNDLES}/packages.cjs"
METAFILE = f"{ROOT}/{BUNDLES}/metafile.json"
# What stands for `__dirname` and the like. No string has these, so they are easy to find.
OWN_PLACE = "$notationOwnPlace"
IMPORT_META = "$notationImportMeta"

_ENTRY = "entry.mjs"
_WARNINGS = (
    "direct-eval",
    "ignored-bare-import",
    "import-is-undefined",
    "unsupported-dynamic-import",
)
_ONLY_VITE_SETS = ("env", "hot", "vitest")
_COMMON = ("--platform=node", "--target=node20", "--charset=utf8", "--color=false", "--log-limit=0")
# It looks back for the start of the line, since a pattern that begins with text is far faster.
_SECTION = re.compile(
    rf"  //(?<=^  //) (?:(?:require|import)\(.*\) in )?{re.escape(ROOT)}/(.*)\n", re.M
)
_WRAPPER = re.compile(r"^  var (\S+) = __(commonJS|esm)\(\{$", re.M)
_NAMESPACE = re.compile(r"^  var (\S+_exports\d*) = \{\};$", re.M)
_MESSAGE = re.compile(
    r"^\S+ \[(ERROR|WARNING)\] (.*?)(?: \[([a-z-]+)\])?$(?:\n\n    (\S.*):\d+:\d+:$)?", re.M
)


def use_file(number: int, placed: Placed) -> str:
    return join(placed.folder, f"use{number}.{'cjs' if placed.use.is_require else 'mjs'}")


def entry_files(group: Group, barrels: Mapping[Placed, str]) -> dict[str, bytes]:
    """A module for each use, which esbuild wraps so that it runs only when it is asked for.

    `barrels` has the text of a module that a use imports in place of its package.
    """
    files, names = {}, [use_file(at, each) for at, each in enumerate(group.uses)]
    for at, placed in enumerate(group.uses):
        specifier = placed.use.package.specifier
        if placed in barrels:
            specifier = f"./barrel{at}.mjs"
            files[join(placed.folder, specifier)] = barrels[placed]
        files[names[at]] = _use_module(placed.use, json.dumps(specifier))
    lazy = ", ".join(f"import({json.dumps(f'./{name}')})" for name in names)
    # Naming these two globals makes esbuild give each wrapper's own a number.
    files[_ENTRY] = f"globalThis.uses = () => [module, exports, {lazy}];"
    files["package.json"] = "{}"
    return {f"{ROOT}/{name}": text.encode() for name, text in files.items()}


def _use_module(use: Use, specifier: str) -> str:
    if use.is_require:
        return f"module.exports = require({specifier});"
    # Getters keep bindings live, and esbuild warns of each name that an ES module lacks.
    names = map(json.dumps, sorted({*use.names, "default"} if use.is_whole else use.names))
    getters = "".join(f"  get {name}() {{ return all[{name}]; }},\n" for name in names)
    lines = [f"import * as all from {specifier};", f"export const named = {{\n{getters}}};"]
    if use.is_whole:
        lines.append("export { all };")
    if use.is_for_effects:
        lines.append(f"import {specifier};")
    return "\n".join(lines)


def bundle_arguments(
    group: Group, externals: Iterable[str], trusts_annotations: bool
) -> tuple[str, ...]:
    return (
        f"./{ROOT}/{_ENTRY}",
        "--bundle",
        # Only this format takes code that is not strict, and also renames the real `require`.
        "--format=iife",
        *_COMMON,
        *(() if group.links else ("--preserve-symlinks",)),
        "--keep-names",
        # Given at all, this turns off the "module" condition, which Node does not know.
        f"--conditions={','.join(group.options.conditions)}",
        "--resolve-extensions=.js,.json,.node,.mjs,.cjs,.ts,.tsx,.jsx",
        "--loader:.js=jsx",
        "--loader:.node=empty",
        "--tsconfig-raw={}",
        f"--define:__dirname={OWN_PLACE}",
        f"--define:__filename={OWN_PLACE}",
        f"--define:import.meta={IMPORT_META}",
        *(f"--define:import.meta.{name}=undefined" for name in _ONLY_VITE_SETS),
        f"--outfile={OUTPUT}",
        f"--metafile={METAFILE}",
        "--log-level=warning",
        *(f"--log-override:{name}=warning" for name in _WARNINGS),
        *(() if trusts_annotations else ("--ignore-annotations",)),
        *(f"--external:{name}" for name in externals),
    )


def minify_arguments(source: str) -> tuple[str, ...]:
    return (
        source,
        "--format=cjs",
        "--minify",
        *_COMMON,
        f"--outfile={OUTPUT}",
        "--log-level=error",
    )


class Message(NamedTuple):
    is_error: bool
    text: str
    # esbuild's name for a warning.
    kind: str
    # From the lockfile's folder, as every path here is.
    file: str


def read_messages(log: bytes) -> list[Message]:
    return [
        Message(level == "ERROR", text.replace(f"{ROOT}/", ""), kind, _from_root(file))
        for level, text, kind, file in _MESSAGE.findall(log.decode(errors="replace"))
    ]


def _from_root(path: str) -> str:
    """What is not under the root is outside the lockfile, and starts with `../`."""
    return path.removeprefix(f"{ROOT}/") if path.startswith(f"{ROOT}/") else f"../{path}"


class Edge(NamedTuple):
    # As the importer wrote it.
    specifier: str
    # None if it is left for Node to find, by name.
    target: str | None
    is_bundled: bool
    is_statement: bool


@dataclass
class Input:
    path: str
    is_es_module: bool
    edges: list[Edge]
    # What the output holds of it, which is nothing if tree shaking left it out.
    text: str = ""

    @cached_property
    def wrapper(self) -> str | None:
        """The function that runs it once."""
        found = _WRAPPER.search(self.text)
        return found[1] if found else None

    @cached_property
    def is_commonjs(self) -> bool:
        found = _WRAPPER.search(self.text)
        return found is not None and found[2] == "commonJS"

    @cached_property
    def namespace(self) -> str | None:
        found = _NAMESPACE.search(self.text)
        return found[1] if found else None

    @property
    def is_strict(self) -> bool:
        """CommonJS says so itself, inside its wrapper."""
        return self.is_es_module or any(each.is_statement for each in self.edges)


class Output:
    def __init__(self, text: bytes, metafile: bytes) -> None:
        self.inputs = {each.path: each for each in _inputs(json.loads(metafile)["inputs"])}
        start, *pieces = _SECTION.split(text.decode(errors="surrogateescape"))
        # esbuild's own functions.
        self.helpers = start.partition("(() => {\n")[2]
        # It puts licences after its own closing line.
        self.licences = pieces[-1].partition("\n})();\n")[2]
        self._order = list(dict.fromkeys(pieces[::2]))
        for path, piece in zip(pieces[::2], pieces[1::2]):
            self.inputs[path].text += piece
        del self.inputs[_ENTRY]

    @cached_property
    def kept(self) -> list[Input]:
        """In the order of the output."""
        return [self.inputs[path] for path in self._order if path != _ENTRY]

    def as_commonjs(self, table: Mapping[str, str]) -> bytes:
        """A file that exports a function for each expression in `table`.

        ES modules must run as strict code and other modules as they were written, so the two
        kinds get a scope each. Strict code also must not find this file's own `module`.
        """
        strict = [each for each in self.kept if each.is_strict]
        others = [each for each in self.kept if not each.is_strict]
        seen_outside = {edge.target for each in others for edge in each.edges}
        inside = {edge.target for each in self.inputs.values() for edge in each.edges}
        shared = [each for each in strict if each.path in seen_outside or each.path not in inside]
        names = ", ".join(n for each in shared for n in (each.wrapper, each.namespace) if n)
        rows = (f"  {json.dumps(label)}: () => {value},\n" for label, value in table.items())
        parts = [
            self.helpers,
            *(f"  // {each.path}\n{each.text}" for each in others),
            f'var [{names}] = (function (module, exports) {{\n  "use strict";\n\n',
            *(f"  // {each.path}\n{each.text}" for each in strict),
            f"  return [{names}];\n}})();\n",
            f"module.exports = {{\n{''.join(rows)}}};\n",
            self.licences,
        ]
        return "".join(parts).replace(f'"{ROOT}/', '"').encode(errors="surrogateescape")


def _inputs(described: Mapping[str, Mapping[str, object]]) -> Iterator[Input]:
    for path, about in described.items():
        imports = about["imports"]
        assert isinstance(imports, list)
        edges = [_edge(each) for each in imports if each["path"] != "<runtime>"]
        yield Input(_from_root(path), about.get("format") == "esm", edges)


def _edge(described: Mapping[str, str]) -> Edge:
    path, is_statement = described["path"], described["kind"] == "import-statement"
    if not described.get("external"):
        return Edge(described.get("original", path), _from_root(path), True, is_statement)
    # The path to a package that ships as files starts at the bundle's folder.
    is_shipped = path.startswith("../") and "/node_modules/" in path
    return Edge(path, path.removeprefix("../") if is_shipped else None, False, is_statement)
