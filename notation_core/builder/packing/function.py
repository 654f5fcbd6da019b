"""Packs all the packages of one function, or of one evaluation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

from notation_core.builder.packages import Selection
from notation_core.builder.packages.blame import Blame, Importers, importers_by_folder
from notation_core.builder.packages.placement import name_in
from notation_core.builder.packages.uses import PackageImport, Use, first_sites
from notation_core.builder.packing.groups import Group, PackOptions, Reason, split
from notation_core.builder.packing.packer import Loader, PackedGroup, Problem
from notation_core.builder.packing.steps import Install, Installed, PackGroups, Steps
from notation_core.builder.resolution import Package
from notation_core.shared.diagnostics import Diagnostic, Note

LISTED = Reason("is in `unbundled`")
_NAMED = Reason("is named in a string, and this function loads modules by computed names")
_HOOKED = Reason("is named by a package that changes how Node loads modules")


class Wanted(NamedTuple):
    uses: tuple[Use, ...]
    options: PackOptions = PackOptions()
    # The patterns of the `unbundled` field.
    unbundled: tuple[str, ...] = ()
    # The app's dependencies that its own code has in strings, and whether it may load them.
    named: tuple[str, ...] = ()
    computes_names: bool = False


@dataclass(frozen=True)
class Packed:
    groups: Sequence[tuple[Group, PackedGroup]] = ()
    importers: Importers = field(default_factory=dict)
    # Mistakes in the lockfile, or in installing.
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def loaders(self) -> dict[Use, Loader]:
        return {use: to for _, each in self.groups for use, to in each.loaders.items()}

    @property
    def shipped(self) -> dict[str, Reason | None]:
        return {key: why for _, each in self.groups for key, why in each.shipped.items()}

    @property
    def ships_es_modules(self) -> bool:
        return any(each.ships_es_modules for _, each in self.groups)

    def mistakes(self, imports: Sequence[PackageImport]) -> list[Diagnostic]:
        found = list(self.diagnostics)
        for _, packed in self.groups:
            found += [self._at_imports(problem, imports) for problem in packed.problems]
        return found or list(self._missing_names(imports))

    def _at_imports(self, problem: Problem, imports: Sequence[PackageImport]) -> Diagnostic:
        diagnostic = Diagnostic(problem.message, help=problem.help)
        if not problem.uses:
            return Blame(self.importers, first_sites(imports)).at_import(diagnostic, problem.file)
        broken = {use.package for use in problem.uses}
        first, *others = sorted({each.site for each in imports if each.use.package in broken})
        notes = tuple(Note("this import depends on it too", site) for site in others)
        return replace(diagnostic, site=first, notes=notes)

    def _missing_names(self, imports: Sequence[PackageImport]) -> Iterator[Diagnostic]:
        lacks = {use.package: to.lacks for use, to in self.loaders.items() if not use.is_require}
        for each in imports:
            for name in sorted(lacks.get(each.use.package, frozenset()).intersection(each.listed)):
                message = f'"{each.use.package.specifier}" does not export a value named {name}'
                yield Diagnostic(message, each.site, "if it is a type, use `import type`")


def pack(wanted: Wanted) -> Steps[Packed]:
    """What a group shows may add to the others, so this goes round until nothing is added."""
    packages = {use.package for use in wanted.uses}
    undeclared: set[tuple[str, str]] = set()
    by_name: dict[str, Reason] = {}
    while True:
        installed: Installed = yield Install(tuple(sorted(packages)), tuple(sorted(undeclared)))
        selection = installed.selection
        if mistakes := selection.diagnostics or tuple(_unknown_names(wanted.unbundled, selection)):
            return Packed(diagnostics=mistakes)
        listed = _matching(wanted.unbundled, [*selection.declared, *_names(selection)])
        by_name.update(dict.fromkeys(listed, LISTED))
        if more := _to_install(by_name, selection) - packages:
            packages |= more
            continue
        reasons = {
            key: by_name[name_in(folder)]
            for folder, key in selection.folders.items()
            if name_in(folder) in by_name
        }
        groups = split(selection, installed.natives, wanted.uses, reasons, wanted.options)
        results: Sequence[PackedGroup] = yield PackGroups(tuple(groups))
        packed = Packed(list(zip(groups, results)), importers_by_folder(selection))
        borrowed = {pair for each in results for pair in each.undeclared}
        borrowed = {(key, name) for key, name in borrowed if name in selection.hoisted}
        named = _named_packages(wanted, selection, packed)
        if borrowed <= undeclared and named.keys() <= by_name.keys():
            return packed
        undeclared |= borrowed
        by_name = {**named, **by_name}


def _names(selection: Selection) -> set[str]:
    return set(map(name_in, selection.folders))


def _matching(patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    return [name for pattern in patterns for name in names if fnmatchcase(name, pattern)]


def _to_install(names: Iterable[str], selection: Selection) -> set[Package]:
    return {selection.declared[name] for name in names if name in selection.declared}


def _unknown_names(patterns: Iterable[str], selection: Selection) -> Iterator[Diagnostic]:
    for pattern in patterns:
        known = sorted({*selection.locked, *selection.declared})
        if not _matching([pattern], known):
            close = get_close_matches(pattern, known, 1)
            advice = f"did you mean {close[0]}?" if close else "add it to package.json"
            yield Diagnostic(f"`unbundled` names {pattern}, which is not locked", help=advice)


def _named_packages(wanted: Wanted, selection: Selection, packed: Packed) -> Mapping[str, Reason]:
    """Those that may be loaded, or waited for, by a name that no import shows."""
    results = [each for _, each in packed.groups]
    loadable = [each.may_load for each in results if each.may_load is not None]
    strings = {name for each in loadable for name in each}
    if loadable or wanted.computes_names:
        strings.update(wanted.named)
    within_reach = {*selection.in_production, *(use.package.name for use in wanted.uses)}
    hooked = {name for each in results for name in each.may_hook} & _names(selection)
    found = {**dict.fromkeys(hooked, _HOOKED), **dict.fromkeys(strings & within_reach, _NAMED)}
    shipped = packed.shipped
    already = {name_in(folder) for folder, key in selection.folders.items() if key in shipped}
    return {name: reason for name, reason in found.items() if name not in already}
