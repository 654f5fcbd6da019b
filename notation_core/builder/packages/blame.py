"""Which of the user's imports brings in a file of some package."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from notation_core.builder.packages.placement import name_in
from notation_core.builder.packages.selection import Selection
from notation_core.builder.resolution.tree import ancestors
from notation_core.shared.diagnostics import Diagnostic, Note, Site

Importers = Mapping[str, tuple[str, ...]]


def importers_by_folder(selection: Selection) -> dict[str, tuple[str, ...]]:
    """For each package folder, the imported packages that are it or depend on it."""
    found = {}
    for folder, key in selection.folders.items():
        names = [each.name for each in selection.imports if key in each.reached]
        own = name_in(folder)
        found[folder] = (own,) if own in names else tuple(names)
    return found


class Blame(NamedTuple):
    importers: Importers
    # Where the user imports each package.
    sites: Mapping[str, Site]

    def at_import(self, problem: Diagnostic, file: str) -> Diagnostic:
        """`problem`, which is in `file`, at the import that reaches it. Any others are notes."""
        names = next((self.importers[up] for up in ancestors(file) if up in self.importers), ())
        sites = sorted({self.sites[name] for name in names if name in self.sites})
        if not sites:
            return problem
        others = tuple(Note("this import depends on it too", site) for site in sites[1:])
        return replace(problem, site=sites[0], notes=(*problem.notes, *others))
