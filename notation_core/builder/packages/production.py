"""Which locked packages an app has in production, where dev dependencies are not installed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from notation_core.builder.packages.placement import Needs, reachable
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.config import table
from notation_core.builder.resolution.lock import Lock
from notation_core.builder.resolution.manifest import PRODUCTION_SECTIONS, Manifest
from notation_core.builder.resolution.tree import relative


@dataclass
class Production:
    lock: Lock
    root: str
    # The app's own first, nearest first, and then those of its libraries.
    manifests: list[Manifest]

    @cached_property
    def declared(self) -> dict[str, Package]:
        """By name, the registry's packages that those package.json files ask for, dev ones too."""
        found: dict[str, Package] = {}
        for manifest, name, _ in self._declarations():
            found.setdefault(name, Package(name, name, manifest.folder))
        return found

    @cached_property
    def direct(self) -> dict[str, str]:
        """From name to key, for those that are not dev dependencies."""
        found: dict[str, str] = {}
        for name, key in self._roots():
            found.setdefault(name, key)
        return found

    @cached_property
    def keys(self) -> frozenset[str]:
        return self.installed_with(key for _, key in self._roots())

    @cached_property
    def hoisted(self) -> dict[str, str]:
        """What a package finds under a name that it does not declare, in a flat node_modules."""
        edges = (edge for key in self.keys for edge in self._needs(key).dependencies.items())
        # In npm's lockfile, the shortest key is the place that is highest up.
        by_depth = sorted(edges, key=lambda edge: (len(edge[1]), edge[1]), reverse=True)
        usable = self.keys | self.lock.implied
        known = {name: key for name, key in self.lock.hoisted.items() if key in usable}
        return {**dict(by_depth), **known, **self.direct}

    def installed_with(self, keys: Iterable[str]) -> frozenset[str]:
        return frozenset(reachable(keys, self._needs))

    def _needs(self, key: str) -> Needs:
        """An optional peer is installed only for the sake of something else."""
        package = self.lock.packages[key]
        return Needs(
            {
                name: target
                for name, target in package.dependencies.items()
                if isinstance(target, str) and target in self.lock.packages
                if not (name in package.optional and name in package.peers)
            }
        )

    def _roots(self) -> Iterator[tuple[str, str]]:
        for manifest, name, key in self._declarations():
            if any(name in table(manifest.data.get(section)) for section in PRODUCTION_SECTIONS):
                yield name, key

    def _declarations(self) -> Iterator[tuple[Manifest, str, str]]:
        for manifest in self.manifests:
            importer = self.lock.importers.get(relative(manifest.folder, self.root))
            if importer is None:
                continue
            for name, key in importer.dependencies.items():
                if isinstance(key, str) and key in self.lock.packages:
                    yield manifest, name, key
