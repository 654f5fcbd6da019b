"""Splits a selection into groups that have no package in common, and so are packed apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from notation_core.builder.packages import Selection
from notation_core.builder.packages.placement import name_in
from notation_core.builder.packages.uses import Use
from notation_core.builder.resolution.tree import ancestors, relative


class Reason(NamedTuple):
    """Why a package ships as files."""

    # It follows "it", as in "it reads files of its own".
    what: str
    # The file that shows it, from the package's folder.
    file: str = ""


class Member(NamedTuple):
    """One locked instance of a package. Others are named by their keys."""

    key: str
    name: str
    dependencies: tuple[str, ...]
    # Each by the name under which it is imported.
    peers: tuple[tuple[str, str], ...]
    is_native: bool


class PackOptions(NamedTuple):
    externals: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    minify: bool = False


class Placed(NamedTuple):
    use: Use
    # The folder of the package.json that declares it, from the lockfile's.
    folder: str

    @property
    def label(self) -> str:
        """Its name in a bundle's table of modules."""
        verb = "require" if self.use.is_require else "import"
        place = f" in {self.folder}" if self.folder else ""
        return f"{verb} {self.use.package.specifier}{place}"


@dataclass(frozen=True)
class Group:
    """Equal for all the functions that take the same names from the same packages."""

    members: tuple[Member, ...]
    # The one folder of each member, with its key.
    folders: tuple[tuple[str, str], ...]
    # The other folders where a member must be found, each with that member's own.
    links: tuple[tuple[str, str], ...]
    uses: tuple[Placed, ...]
    # The members that must ship as files, whatever their code shows.
    unbundled: tuple[tuple[str, Reason], ...]
    # Optional dependencies and peers that are not installed.
    absent: tuple[str, ...]
    options: PackOptions

    @cached_property
    def by_key(self) -> dict[str, Member]:
        return {member.key: member for member in self.members}

    @cached_property
    def key_in(self) -> dict[str, str]:
        return dict(self.folders)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name_in(folder) for folder, _ in (*self.folders, *self.links))

    @property
    def title(self) -> str:
        """No other group of the same function has this one's title."""
        return min(each.use.package.name for each in self.uses) if self.uses else min(self.names)

    def variants(self, uses: Iterable[Use]) -> tuple[Group, ...]:
        """If it serves one use: the group of each of `uses` that imports the same module."""
        if len(self.uses) != 1:
            return ()
        [(own, folder)] = self.uses
        alike = (use for use in uses if use.package == own.package)
        return tuple(replace(self, uses=(Placed(use, folder),)) for use in alike)

    def locate(self, path: str) -> tuple[str, str] | None:
        """The key of the member that holds a file, and the file's path within it."""
        for folder in ancestors(path):
            if folder in self.key_in:
                return self.key_in[folder], path[len(folder) + 1 :]
        return None


def split(
    selection: Selection,
    natives: Iterable[str],
    uses: Iterable[Use],
    unbundled: Mapping[str, Reason],
    options: PackOptions,
) -> list[Group]:
    """`natives` and `unbundled` have the keys of instances."""
    native, groups = set(natives), []
    for names in _names_that_belong_together(selection):
        placed = {at: key for at, key in selection.folders.items() if name_in(at) in names}
        folders, links = _one_folder_each(placed)
        keys = sorted({key for _, key in folders})
        own = (use for use in uses if use.package.name in names)
        optional = {name for key in keys for name in selection.instances[key].absent}
        group = Group(
            tuple(_member(selection, key, key in native) for key in keys),
            folders,
            links,
            tuple(Placed(use, relative(use.package.owner, selection.root)) for use in own),
            tuple((key, unbundled[key]) for key in keys if key in unbundled),
            tuple(sorted(optional - names)),
            options,
        )
        groups.append(group)
    return groups


_Pairs = tuple[tuple[str, str], ...]


def _one_folder_each(placed: Mapping[str, str]) -> tuple[_Pairs, _Pairs]:
    """A tree of folders may have to repeat a package, which must still have one state."""
    homes: dict[str, str] = {}
    links: dict[str, str] = {}
    for folder in sorted(placed, key=lambda each: (each.count("node_modules/"), each)):
        if any(up in links for up in ancestors(folder)):
            continue
        home = homes.setdefault(placed[folder], folder)
        if home != folder:
            links[folder] = home
    return tuple(sorted((at, key) for key, at in homes.items())), tuple(sorted(links.items()))


def _member(selection: Selection, key: str, is_native: bool) -> Member:
    instance = selection.instances[key]
    edges, peers = sorted(instance.needs.dependencies.items()), instance.needs.peers
    return Member(
        key,
        instance.archive.name,
        tuple(target for name, target in edges if name not in peers),
        tuple((name, target) for name, target in edges if name in peers),
        is_native,
    )


def _names_that_belong_together(selection: Selection) -> list[set[str]]:
    """Goes by names, not instances, since two versions compete for the same folders."""
    names_of: dict[str, set[str]] = {}
    for folder, key in selection.folders.items():
        names_of.setdefault(key, set()).add(name_in(folder))
    found: list[set[str]] = []
    for imported in selection.imports:
        names = {name for key in imported.reached for name in names_of[key]}
        apart = [each for each in found if each.isdisjoint(names)]
        found = [*apart, names.union(*(each for each in found if not each.isdisjoint(names)))]
    return sorted(found, key=min)
