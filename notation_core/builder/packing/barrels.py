"""Cuts a package's barrel down to the names in use, so that esbuild need not read the rest.

It would read the 640 files of lodash-es for each set of names, and then drop nearly all of them.
"""

from __future__ import annotations

import json
import posixpath
import re
from functools import lru_cache
from glob import escape
from typing import NamedTuple

from notation_core.builder.packing.groups import Group, Placed
from notation_core.builder.packing.steps import GroupSteps, ReadFiles
from notation_core.builder.resolution.manifest import Manifest
from notation_core.builder.resolution.specifiers import split_package
from notation_core.builder.resolution.tree import ancestors, join, relative
from notation_core.shared.diagnostics import AppError

_PIECE = re.compile(
    r"""\s+ | //.* | /\*[\s\S]*?\*/
    | export \s* (?P<clause> \{[\w$\s,]*\} | \*(?:\s*as\s+[\w$]+)? )
      \s* from \s* ["'](?P<specifier> \.\.?/[\w$@./-]+ )["'] ;?""",
    re.X | re.A,
)
_EXPORTED_NAME = re.compile(r"([\w$]+)\s*(?=[,}]|$)")


class _Export(NamedTuple):
    clause: str
    specifier: str
    # Empty for `export *`.
    names: frozenset[str]


class ShortBarrel(NamedTuple):
    # Of the real one, from the lockfile's folder.
    path: str
    # For a file in the folder of the use.
    text: str


def short_barrels(group: Group) -> GroupSteps[dict[Placed, ShortBarrel]]:
    barrels = {}
    for placed in group.uses:
        if not group.unbundled and (barrel := (yield from _short_barrel(group, placed))):
            barrels[placed] = barrel
    return barrels


def _short_barrel(group: Group, placed: Placed) -> GroupSteps[ShortBarrel | None]:
    """Only where esbuild would drop the same modules, for the package's `"sideEffects": false`."""
    use = placed.use
    if use.is_require or use.is_whole or use.is_for_effects:
        return None
    places = (join(up, "node_modules", use.package.name) for up in ancestors(placed.folder))
    folder = next((at for at in places if at in group.key_in or at in dict(group.links)), None)
    if folder not in group.key_in:
        return None
    manifests = yield ReadFiles(group.key_in[folder], "**/package.json")
    # An inner one would speak for its own folder.
    if manifests.keys() != {"package.json"}:
        return None
    subpath = split_package(use.package.specifier)[1]
    entry = _pure_entry(manifests["package.json"], subpath, group.options.conditions)
    if entry is None:
        return None
    found = yield ReadFiles(group.key_in[folder], escape(entry))
    exports, path = _exports_in(found.get(entry, b"")), join(folder, entry)
    kept = [each for each in exports if not each.names or each.names.intersection(use.names)]
    if len(kept) == len(exports):
        return None
    lines = ["export {};"]
    for each in kept:
        target = relative(join(posixpath.dirname(path), each.specifier), placed.folder)
        lines.append(f"export {each.clause} from {json.dumps(f'./{target}')};")
    return ShortBarrel(path, "\n".join(lines))


@lru_cache(maxsize=256)
def _pure_entry(text: bytes, subpath: str, conditions: tuple[str, ...]) -> str | None:
    """The file that is imported, if it is an ES module of a package that has no effects."""
    manifest = Manifest("", text)
    try:
        data = manifest.data
    except AppError:
        return None
    if data.get("sideEffects") is not False:
        return None
    if data.get("exports") is not None:
        entry = next(manifest.exported(subpath, ("import", "node", *conditions)), None)
    else:
        entry = data.get("main") if subpath == "." else subpath
    endings = (".mjs", ".js") if data.get("type") == "module" else (".mjs",)
    if not isinstance(entry, str) or not entry.endswith(endings) or ".." in entry:
        return None
    return join(entry.lstrip("/"))


@lru_cache(maxsize=64)
def _exports_in(barrel: bytes) -> tuple[_Export, ...]:
    """Empty if the module does anything but export from files beside it."""
    text, at, exports = barrel.decode(errors="replace"), 0, []
    while at < len(text):
        piece = _PIECE.match(text, at)
        if piece is None:
            return ()
        if clause := piece["clause"]:
            names = frozenset(_EXPORTED_NAME.findall(clause))
            exports.append(_Export(clause, piece["specifier"], names))
        at = piece.end()
    return tuple(exports)
