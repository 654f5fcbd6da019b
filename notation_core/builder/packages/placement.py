"""Arranges locked packages in node_modules folders, with no symbolic links.

The result depends only on the packages that are reached, never on the rest of the lockfile, so
that an upgrade leaves the inputs of other packages' users identical.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from notation_core.builder.resolution.tree import ancestors, join


@dataclass(frozen=True)
class Needs:
    """An instance's dependencies, from name to instance, and which of the names are peers."""

    dependencies: Mapping[str, str]
    peers: frozenset[str] = frozenset()


class EndlessNesting(Exception):
    """Versions depend on each other in a circle that only symbolic links could express."""


def top_folder(folder: str) -> str:
    """The outermost package folder that holds this one."""
    parts = folder.split("/")
    start = parts.index("node_modules") + 1
    return "/".join(parts[: start + (2 if parts[start].startswith("@") else 1)])


def name_in(folder: str) -> str:
    """The name under which the package in this folder is imported."""
    return folder.rpartition("node_modules/")[2]


def reachable(starts: Iterable[str], needs: Callable[[str], Needs]) -> list[str]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for key in found:
        fresh = sorted(set(needs(key).dependencies.values()) - seen)
        seen.update(fresh)
        found.extend(fresh)
    return found


def lay_out(
    roots: Mapping[str, Mapping[str, str]], needs: Callable[[str], Needs]
) -> dict[str, str]:
    """The instance for each package folder, given what each source folder in `roots` imports."""
    placed: dict[str, str] = {}
    # Names that something inside a folder finds above it, and that the folder must not shadow.
    inherited: defaultdict[str, set[str]] = defaultdict(set)

    def slot(folder: str, name: str) -> str:
        return join(folder, "node_modules", name)

    def nearest(chain: tuple[str, ...], name: str) -> int:
        return max(
            (i for i, folder in enumerate(chain) if slot(folder, name) in placed), default=-1
        )

    def suits(chain: tuple[str, ...], name: str, key: str) -> bool:
        """A package must see its dependent's copy of each peer, since it may hold state."""
        wanted = needs(key)
        return name not in inherited[chain[-1]] and all(
            placed[slot(chain[level], peer)] == wanted.dependencies[peer]
            for peer in wanted.peers & wanted.dependencies.keys()
            if (level := nearest(chain, peer)) >= 0
        )

    def has_peers(dependency: tuple[str, str]) -> tuple[bool, str]:
        return bool(needs(dependency[1]).peers), dependency[0]

    queue = deque(
        (tuple(up for up in ancestors(folder) if not up or up in roots)[::-1], roots[folder])
        for folder in sorted(roots)
    )
    while queue:
        chain, dependencies = queue.popleft()
        for name, key in sorted(dependencies.items(), key=has_peers):
            level = nearest(chain, name)
            if level < 0 or placed[slot(chain[level], name)] != key:
                if [placed.get(folder) for folder in chain].count(key) > 1:
                    raise EndlessNesting(name)
                free = range(level + 1, len(chain))
                level = next((i for i in free if suits(chain[: i + 1], name, key)), free[-1])
                folder = slot(chain[level], name)
                placed[folder] = key
                queue.append(((*chain[: level + 1], folder), needs(key).dependencies))
            for folder in chain[level + 1 :]:
                inherited[folder].add(name)
    return placed
