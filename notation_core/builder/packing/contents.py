"""What a package's own files show, whichever of them are imported."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from notation_core.builder.resolution.config import Config, parse_config
from notation_core.builder.resolution.tree import ancestors, relative
from notation_core.shared.diagnostics import AppError

# All that `read_contents` needs to be given.
CODE_GLOBS = ("**/*.js", "**/*.cjs", "**/*.mjs", "**/package.json")

_TYPES = (".d.ts", ".d.mts", ".d.cts", ".js.flow")
_MAPS = (".js.map", ".cjs.map", ".mjs.map", ".ts.map", ".mts.map", ".cts.map")
# A package that looks into its own folder may have these as templates.
_SOURCES_AND_DOCS = (".ts", ".tsx", ".mts", ".cts", ".md")
_FINDS_ITS_FOLDER = (b"__dirname", b"__filename", b"import.meta", b"require.resolve")
_NOTICES = re.compile(r"(?i)(^|/)(licen[cs]e|notice|copying|third.?party)[^/]*$")

_BARE_IMPORT = re.compile(rb"""import ?["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Contents:
    # Files with these endings serve only type checkers, debuggers and readers.
    idle_endings: tuple[str, ...]
    # Those of its peers that its code names.
    named_peers: frozenset[str]
    # For each folder with a package.json, whether its `.js` files are ES modules.
    scopes: tuple[tuple[str, bool], ...]
    # Each file, with a specifier that it imports only for its effects.
    bare_imports: frozenset[tuple[str, str]]

    def is_idle(self, path: str) -> bool:
        if path.endswith(_TYPES):
            return ".d.ts" in self.idle_endings
        return path.endswith(self.idle_endings) and not _NOTICES.search(path)

    def is_es_module(self, path: str) -> bool:
        """By its name and its package.json, and not by its syntax."""
        if not path.endswith(".js"):
            return path.endswith(".mjs")
        scopes = dict(self.scopes)
        return next((scopes[up] for up in ancestors(path) if up in scopes), False)

    def redirects(self, paths: Iterable[str], folder: str, home: str) -> dict[str, bytes]:
        """For a second folder of the package, modules that give those in its own.

        A zip could hold a symbolic link, but not everything that unpacks one makes it.
        """
        found = {}
        for path in paths:
            target = "./" + relative(f"{home}/{path}", posixpath.dirname(f"{folder}/{path}"))
            if self.is_es_module(path):
                url = json.dumps(quote(target, safe="/@+"))
                text = f"import * as all from {url};\nexport * from {url};\n"
                found[path] = f"{text}export default all.default;\n".encode()
            elif path.endswith((".js", ".cjs")):
                found[path] = f"module.exports = require({json.dumps(target)});\n".encode()
        return found


def read_contents(files: Mapping[str, bytes], peers: Iterable[str]) -> Contents:
    manifests = {path: text for path, text in files.items() if path.endswith("package.json")}
    code = {path: text for path, text in files.items() if path not in manifests}
    everything = b"\n".join(code.values())

    def has_string_ending(ending: str) -> bool:
        return any(f"{ending}{mark}".encode() in everything for mark in "\"'`")

    def has_specifier(name: str) -> bool:
        forms = (f"{mark}{name}{end}" for mark in "\"'`" for end in (mark, "/"))
        return any(form.encode() in everything for form in forms)

    idle: list[str] = []
    if not has_string_ending(".d.ts"):
        idle += _TYPES
    if not has_string_ending(".map"):
        idle += _MAPS
    if not any(word in everything for word in _FINDS_ITS_FOLDER):
        idle += _SOURCES_AND_DOCS
    scopes = (
        (posixpath.dirname(path), _parsed(text).get("type") == "module")
        for path, text in manifests.items()
    )
    bare = (
        (path, specifier.decode(errors="replace"))
        for path, text in code.items()
        for specifier in _BARE_IMPORT.findall(text)
    )
    named = frozenset(filter(has_specifier, peers))
    return Contents(tuple(idle), named, tuple(sorted(scopes)), frozenset(bare))


def _parsed(manifest: bytes) -> Config:
    """Some packages have a broken package.json among their test data."""
    try:
        return parse_config("package.json", manifest)
    except AppError:
        return {}


def with_conditions(manifest: bytes, conditions: Collection[str]) -> bytes:
    """A package.json that resolves as if `conditions` were set. "module" also picks that field."""
    data = _parsed(manifest)
    changed = dict(data)
    for field in data.keys() & {"exports", "imports"}:
        changed[field] = _chosen(data[field], conditions)
    if "module" in conditions and isinstance(data.get("module"), str):
        changed["main"] = data["module"]
    return manifest if changed == data else json.dumps(changed, indent=2).encode()


def _chosen(target: object, conditions: Collection[str]) -> object:
    """A condition that holds becomes an item of a list, in which the first match wins."""
    if isinstance(target, list):
        return [_chosen(each, conditions) for each in target]
    if not isinstance(target, dict):
        return target
    choices: list[object] = []
    others: dict[str, object] = {}
    for key, value in target.items():
        if key in conditions:
            choices += [others, _chosen(value, conditions)]
            others = {}
        else:
            others[key] = _chosen(value, conditions)
    if not choices:
        return others
    return [each for each in (*choices, others) if each != {}]
