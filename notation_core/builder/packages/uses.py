"""What some code takes from packages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from notation_core.builder.resolution import Package
from notation_core.shared.diagnostics import Site


@dataclass(frozen=True, order=True)
class Use:
    """It has no position, so functions that take the same names have equal uses."""

    package: Package
    is_require: bool = False
    names: tuple[str, ...] = ()
    # Whether the namespace itself is taken, so that any name may be read from it.
    is_whole: bool = False
    # Whether it is imported for its effects, whatever its package.json says of them.
    is_for_effects: bool = False


class PackageImport(NamedTuple):
    use: Use
    site: Site
    # The names in its braces, which an ES module must export.
    listed: tuple[str, ...] = ()


def first_sites(imports: Sequence[PackageImport]) -> dict[str, Site]:
    """Where each package is first imported, by its name."""
    return {each.use.package.name: each.site for each in reversed(imports)}


def merged_uses(imports: Iterable[PackageImport]) -> tuple[Use, ...]:
    """One for each module that is imported, and one for each that is required."""
    alike: dict[tuple[Package, bool], list[Use]] = {}
    for each in imports:
        alike.setdefault((each.use.package, each.use.is_require), []).append(each.use)
    return tuple(
        Use(
            package,
            is_require,
            tuple(sorted({name for use in uses for name in use.names})),
            any(use.is_whole for use in uses),
            any(use.is_for_effects for use in uses),
        )
        for (package, is_require), uses in sorted(alike.items())
    )


def companions_of(own: Iterable[Use], others: Iterable[Use]) -> tuple[Use, ...]:
    """All the uses of each module of `own` that is used in more than one way."""
    uses: dict[Package, set[Use]] = {use.package: {use} for use in own}
    for use in others:
        if use.package in uses:
            uses[use.package].add(use)
    return tuple(sorted(use for alike in uses.values() if len(alike) > 1 for use in alike))
