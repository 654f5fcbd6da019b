"""What the project's package manager would install for the package.json files that an app uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from notation_core.builder.packages.peers import with_peers
from notation_core.builder.resolution.config import table
from notation_core.builder.resolution.lock import Archive, Lock, Peers, Published
from notation_core.builder.resolution.manifest import PRODUCTION_SECTIONS, SECTIONS, Manifest
from notation_core.builder.resolution.project import Project
from notation_core.builder.resolution.tree import relative


def only_peers(manifest: Manifest, with_dev: bool = True) -> frozenset[str]:
    """The names that it has as peers and in no section that is installed."""
    peers, *others = SECTIONS if with_dev else PRODUCTION_SECTIONS
    installed = {name for section in others for name in table(manifest.data.get(section))}
    return frozenset(table(manifest.data.get(peers)).keys() - installed)


def installed_graph(
    project: Project,
    lock: Lock,
    manifests: Sequence[Manifest],
    published: Mapping[Archive, Published],
) -> Lock:
    """One graph with every peer settled, whichever lockfiles it comes from."""
    importers, wanted_peers = {}, {}
    for manifest in manifests:
        if importer := project.importer(manifest):
            folder = relative(manifest.folder, project.root)
            importers[folder] = importer
            peers = only_peers(manifest, importer.is_workspace)
            wanted_peers[folder] = peers - importer.dependencies.keys()
    if project.has_lockfile_per_package:
        locks = project.locks_of(manifests)
        lock = replace(lock, packages={k: v for each in locks for k, v in each.packages.items()})
    settled, packages = lock.completed(importers, project.find_workspace, published)
    graph = Lock(settled, packages, peers=lock.peers, hoisted=lock.hoisted, implied=lock.implied)
    return graph if lock.peers is Peers.LOCKED else with_peers(graph, wanted_peers)
