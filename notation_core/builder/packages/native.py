"""Tells which imported packages need a native binary, and whether they have the right one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from notation_core.builder.packages.selection import Selection


@dataclass(frozen=True)
class Addons:
    """What a package's own files show."""

    exist: bool
    are_loadable: bool = False


def is_addon(path: str) -> bool:
    return path.endswith(".node")


def marks_native(path: str) -> bool:
    """An addon, or the recipe from which an install script builds one."""
    return is_addon(path) or path == "binding.gyp"


def native_keys(selection: Selection, addons: Mapping[str, Addons]) -> frozenset[str]:
    instances = selection.instances.items()
    return frozenset(k for k, each in instances if addons[k].exist or each.has_prebuilt is not None)


def foreign_names(
    selection: Selection, addons: Mapping[str, Addons], shipped: Iterable[str]
) -> tuple[str, ...]:
    """Like npm, this lets a package do without an optional dependency that has no binary."""
    lacking = {
        key
        for key in native_keys(selection, addons).intersection(shipped)
        if not (selection.instances[key].has_prebuilt or addons[key].are_loadable)
    }
    return tuple(sorted({each.name for each in selection.imports if lacking & each.required}))
