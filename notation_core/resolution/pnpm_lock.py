"""Reads pnpm-lock.yaml, version 9, which pnpm has written since its own version 9."""

from __future__ import annotations

from notation_core.diagnostics import AppError, Diagnostic, Site
from notation_core.resolution.config import Config, parse_yaml, strings, table
from notation_core.resolution.lock import Archive, Importer, Link, Lock, Locked
from notation_core.resolution.manifest import SECTIONS, optional_peers
from notation_core.resolution.tree import join


def parse_pnpm_lock(path: str, text: str, remedy: str) -> Lock:
    data = parse_yaml(path, text, remedy)
    version = str(data.get("lockfileVersion"))
    if version.partition(".")[0] != "9":
        message = f"Notation reads pnpm's lockfile version 9, not {version}."
        raise AppError(Diagnostic(message, Site(path), f"{remedy} Use pnpm 9 or later."))
    details, snapshots = table(data.get("packages")), table(data.get("snapshots"))

    def target(folder: str, name: str, reference: object) -> str | Link:
        text = str(reference)
        if text.startswith("link:"):
            return Link(join(folder, text.removeprefix("link:")))
        # An alias refers to a whole key; anything else gives only the part after the name.
        key = text if text in snapshots else f"{name}@{text}"
        directory = table(table(details.get(_without_peers(key))).get("resolution")).get(
            "directory"
        )
        return Link(join(str(directory))) if directory else key

    importers = {}
    for written, sections in table(data.get("importers")).items():
        folder = join(str(written))
        entries = {
            str(name): table(entry)
            for section in SECTIONS
            for name, entry in table(table(sections).get(section)).items()
        }
        importers[folder] = Importer(
            {name: str(entry.get("specifier")) for name, entry in entries.items()},
            {name: target(folder, name, entry.get("version")) for name, entry in entries.items()},
        )

    packages = {}
    for key, snapshot in snapshots.items():
        about = table(details.get(_without_peers(str(key))))
        optional = table(table(snapshot).get("optionalDependencies"))
        references = {**table(table(snapshot).get("dependencies")), **optional}
        packages[key] = Locked(
            _archive(_without_peers(str(key)), about),
            {str(name): target("", name, reference) for name, reference in references.items()},
            frozenset((*optional, *optional_peers(about))),
            frozenset(table(about.get("peerDependencies"))),
            tuple(strings(about.get("os"))),
            tuple(strings(about.get("cpu"))),
            tuple(strings(about.get("libc"))),
            is_patched=str(key).partition("(")[2].startswith("patch_hash="),
        )
        # Of a `file:` folder, pnpm records what it depends on but not what it asked for.
        if directory := table(about.get("resolution")).get("directory"):
            importers.setdefault(join(str(directory)), Importer(None, packages[key].dependencies))

    catalogs = {
        catalog: {name: str(table(entry).get("specifier")) for name, entry in table(names).items()}
        for catalog, names in table(data.get("catalogs")).items()
    }
    return Lock(importers, packages, table(data.get("overrides")), catalogs)


def _without_peers(key: str) -> str:
    return key.partition("(")[0]


def _archive(key: str, about: Config) -> Archive:
    name, _, reference = key[1:].partition("@")
    resolution = table(about.get("resolution"))
    source = str(resolution.get("tarball", ""))
    if resolution.get("type") == "git":
        source = (
            f"git+{str(resolution.get('repo')).removeprefix('git+')}#{resolution.get('commit')}"
        )
    return Archive(
        key[:1] + name,
        str(about.get("version", reference)),
        str(resolution.get("integrity", "")),
        source,
    )
