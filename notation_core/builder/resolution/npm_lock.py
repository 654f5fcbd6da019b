"""Reads package-lock.json, versions 2 and 3."""

from __future__ import annotations

from collections.abc import Iterable

from notation_core.builder.resolution.config import Config, parse_json, strings, table
from notation_core.builder.resolution.lock import Archive, Importer, Link, Lock, Locked, Lockfile
from notation_core.builder.resolution.manifest import declared_ranges, optional_peers
from notation_core.builder.resolution.tree import ancestors, is_installed, is_outside, join


def parse_npm_lock(file: Lockfile) -> Lock:
    data = parse_json(file.path, file.text, file.remedy)
    if data.get("lockfileVersion") not in (2, 3):
        raise file.error(
            f"Notation reads npm's lockfile versions 2 and 3, not {data.get('lockfileVersion')}."
        )
    entries = {place: table(entry) for place, entry in table(data.get("packages")).items()}
    importers, packages = {}, {}
    for place, entry in entries.items():
        if is_outside(place) or entry.get("link"):
            continue
        ranges = declared_ranges(entry)
        if not is_installed(place):
            importers[place] = Importer(ranges, _visible(entries, place, ranges))
            continue
        optional = optional_peers(entry)
        packages[place] = Locked(
            _archive(place, entry),
            _visible(entries, place, (*ranges, *optional)),
            frozenset((*table(entry.get("optionalDependencies")), *optional)),
            frozenset((*table(entry.get("peerDependencies")), *optional)),
            tuple(strings(entry.get("os"))),
            tuple(strings(entry.get("cpu"))),
            tuple(strings(entry.get("libc"))),
        )
    return Lock(importers, packages)


def _visible(entries: Config, place: str, names: Iterable[str]) -> dict[str, str | Link]:
    """What Node would find from `place`, leaving out what comes inside another's archive."""
    found: dict[str, str | Link] = {}
    for name in names:
        candidates = (f"{folder}/node_modules/{name}".lstrip("/") for folder in ancestors(place))
        key = next((candidate for candidate in candidates if candidate in entries), None)
        if key is None or (entries[key].get("inBundle") and key.count("node_modules/") > 1):
            continue
        entry = entries[key]
        found[name] = Link(join(str(entry.get("resolved")))) if entry.get("link") else key
    return found


def _archive(place: str, entry: Config) -> Archive:
    name = str(entry.get("name") or place.rpartition("node_modules/")[2])
    source = str(entry.get("resolved") or "")
    version, integrity = str(entry.get("version", "0.0.0")), str(entry.get("integrity", ""))
    return Archive(name, version, integrity, source)
