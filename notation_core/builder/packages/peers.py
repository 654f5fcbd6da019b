"""Gives packages their peers, for lockfiles that leave that to the install.

A package has an instance for each set of peers that it meets, as in pnpm's lockfile, so that it
always shares a peer with what depends on it.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Union

from notation_core.builder.resolution.lock import Importer, Link, Lock, Locked, Peers, Target


@dataclass(eq=False)
class _Place:
    """A package as one dependent has it. With no `key`, it is a package.json or node_modules."""

    dependencies: Mapping[str, Target]
    key: str = ""
    name: str = ""
    peers: frozenset[str] = frozenset()
    dependent: _Place | None = None
    # These remember answers.
    children: dict[str, _Found] = field(default_factory=dict)
    inherited: dict[str, _Found | None] = field(default_factory=dict)
    instance: str = ""


# A string is a key that the lockfile lacks.
_Found = Union[_Place, Link, str]


def with_peers(lock: Lock, wanted_peers: Mapping[str, frozenset[str]]) -> Lock:
    """The instances that the importers reach. These come nearest to the app first, and
    `wanted_peers` has the names that each only asks its dependents for.
    """
    return _Binder(lock).bind(wanted_peers)


class _Binder:
    def __init__(self, lock: Lock) -> None:
        self.lock = lock
        direct: dict[str, Target] = {}
        for importer in reversed(list(lock.importers.values())):
            direct.update(importer.dependencies)
        if lock.peers is Peers.IN_PARENT:
            self.top = _Place({})
            self.above_workspaces = _Place(direct)
        else:
            at_root = lock.importers[""].dependencies if "" in lock.importers else {}
            self.top = _Place({**_most_used(lock), **direct, **at_root, **lock.hoisted})
            self.above_workspaces = self.top
        self.defaults = _Place(_defaults(lock))
        self.open_names = _open_names(lock)
        self.instances: dict[str, Locked] = {}
        self.pending: deque[_Place] = deque()
        self.queued: set[str] = set()

    def bind(self, wanted_peers: Mapping[str, frozenset[str]]) -> Lock:
        importers: dict[str, Importer] = {}
        for folder, importer in self.lock.importers.items():
            place = _Place(importer.dependencies, peers=wanted_peers[folder])
            place.dependent = self.above_workspaces
            importers[folder] = replace(importer, dependencies=self._targets(place))
        implied = {self.lock.packages[key].archive.name: key for key in sorted(self.lock.implied)}
        unlisted = self._targets(_Place(implied))
        while self.pending:
            place = self.pending.popleft()
            package = self.lock.packages[place.key]
            self.instances[place.instance] = replace(package, dependencies=self._targets(place))
        on_top = (self._child(self.top, name) for name in self.top.dependencies)
        hoisted = {each.name: self._instance(each) for each in on_top if isinstance(each, _Place)}
        extra = {name: key for name, key in unlisted.items() if isinstance(key, str)}
        return Lock(
            importers,
            self.instances,
            hoisted={**extra, **hoisted},
            implied=frozenset(extra.values()),
        )

    def _targets(self, place: _Place) -> dict[str, Target]:
        targets: dict[str, Target] = {}
        for name in sorted({*place.dependencies, *place.peers}):
            found = self._seen(place, name)
            if isinstance(found, _Place):
                targets[name] = instance = self._instance(found)
                if instance not in self.queued:
                    self.queued.add(instance)
                    self.pending.append(found)
            elif found is not None:
                targets[name] = found
        return targets

    def _seen(self, place: _Place, name: str) -> _Found | None:
        """What an import of `name` gives in `place`."""
        is_own = name in place.dependencies and name not in place.peers
        if not is_own and (found := self._inherited(place, name)):
            return found
        holder = place if name in place.dependencies else self.top
        return self._child(holder, name) if name in holder.dependencies else None

    def _met(self, place: _Place, name: str) -> _Found | None:
        """What a peer of that name gives in `place`, or in the packages below it."""
        if name in place.peers or name not in self.defaults.dependencies:
            return self._seen(place, name)
        return self._inherited(place, name) or self._child(self.defaults, name)

    def _inherited(self, place: _Place, name: str) -> _Found | None:
        if name not in place.inherited:
            above = place.dependent
            found: _Found | None = None
            if above is None:
                pass
            elif name in above.dependencies or name in above.peers:
                found = self._seen(above, name)
            elif name == above.name:
                found = above
            elif above.key and self.lock.peers is Peers.IN_ANCESTORS:
                found = self._inherited(above, name)
            place.inherited[name] = found
        return place.inherited[name]

    def _child(self, place: _Place, name: str) -> _Found:
        if name not in place.children:
            target = place.dependencies[name]
            if isinstance(target, str) and target in self.lock.packages:
                package = self.lock.packages[target]
                child = _Place(package.dependencies, target, name, package.peers, place)
                place.children[name] = child
            else:
                place.children[name] = target
        return place.children[name]

    def _instance(self, place: _Place) -> str:
        """Its key, and a hash of the peers that it meets, and theirs. Peers may form a circle."""
        if not place.instance:
            met: set[tuple[str, str, str]] = set()
            reached, seen = [place], {place}
            for each in reached:
                for name in self.open_names.get(each.key, ()):
                    found = self._met(each, name)
                    if isinstance(found, _Place) and found not in seen:
                        seen.add(found)
                        reached.append(found)
                    if found is not None:
                        met.add((each.key, name, found.key if isinstance(found, _Place) else ""))
            place.instance = place.key
            if met:
                place.instance += f"({hashlib.sha256(repr(sorted(met)).encode()).hexdigest()[:16]})"
        return place.instance


def _most_used(lock: Lock) -> dict[str, str]:
    """Yarn hoists the version that has the most dependents, and of those the least deep."""
    depths: dict[Target, int] = {}
    holders: list[Importer | Locked] = list(lock.importers.values())
    for depth in range(len(lock.packages)):
        reached = {k for each in holders for k in each.dependencies.values() if k not in depths}
        depths.update(dict.fromkeys(reached, depth))
        holders = [lock.packages[k] for k in reached if isinstance(k, str) and k in lock.packages]

    def rank(edge: tuple[str, str]) -> tuple[int, int, str]:
        return -lock.dependents[edge], depths.get(edge[1], len(lock.packages)), edge[1]

    best_last = sorted(lock.dependents, key=rank, reverse=True)
    return {name: key for name, key in best_last if key in lock.packages}


def _defaults(lock: Lock) -> dict[str, Target]:
    """What packages bring for a peer that nothing above them has. Empty where they differ."""
    defaults: dict[str, Target] = {}
    for package in lock.packages.values():
        for name in package.peers & package.dependencies.keys():
            own = package.dependencies[name]
            defaults[name] = own if defaults.get(name, own) == own else ""
    return defaults


def _open_names(lock: Lock) -> dict[str, set[str]]:
    """For each package, the names that it or what it depends on takes from above it."""
    names = {key: set(package.peers) for key, package in lock.packages.items() if package.peers}
    if lock.peers is not Peers.IN_ANCESTORS:
        return names
    dependents = defaultdict(list)
    for key, package in lock.packages.items():
        for name, target in package.dependencies.items():
            if name not in package.peers:
                dependents[target].append(key)
    pending = [(key, name) for key, own in names.items() for name in own]
    while pending:
        key, name = pending.pop()
        for dependent in dependents[key]:
            package = lock.packages[dependent]
            is_provided = name in package.dependencies or name == package.archive.name
            if not is_provided and name not in names.setdefault(dependent, set()):
                names[dependent].add(name)
                pending.append((dependent, name))
    return names
