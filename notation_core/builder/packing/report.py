"""Says which packages ship as files and why, and what takes the space in a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notation_core.builder.compiler.archive import Code, Entry
from notation_core.builder.packing.function import LISTED, Packed
from notation_core.builder.packing.groups import Reason
from notation_core.builder.resolution.tree import ancestors

_MOST_ROWS = 20


class Share(NamedTuple):
    """A part of a function, with its bytes once unzipped."""

    size: int
    name: str
    form: str


def reasons_of(packed: Packed) -> tuple[tuple[str, Reason], ...]:
    """Leaves out what the user asked for, and what ships only as another's dependency."""
    found = {
        (group.by_key[key].name, reason)
        for group, result in packed.groups
        for key, reason in result.shipped.items()
        if reason and reason != LISTED
    }
    return tuple(sorted(found))


def explain_files(name: str, reason: Reason) -> str:
    evidence = f" ({reason.file})" if reason.file else ""
    return f"{name} ships as files, since it {reason.what}{evidence}"


def package_shares(packed: Packed, entries: Iterable[Entry]) -> Iterator[Share]:
    """`entries` are those of the packed packages."""
    sizes = {entry.name: entry.size for entry in entries}
    owners: dict[str, str] = {}
    for group, result in packed.groups:
        owners.update({folder: group.by_key[key].name for folder, key in group.folders})
        owners.update({folder: owners[home] for folder, home in group.links})
        # The bundle also has esbuild's helpers, and may be minified.
        scale = sizes.pop(result.bundle_path, 0) / max(1, sum(result.bundled.values()))
        for key, size in result.bundled.items():
            yield Share(round(size * scale), group.by_key[key].name, "bundled")
    shipped: dict[str, int] = {}
    for path, size in sizes.items():
        folder = next(up for up in ancestors(path) if up in owners)
        shipped[folder] = shipped.get(folder, 0) + size
    for folder, size in shipped.items():
        yield Share(size, owners[folder], "files")


def describe_sizes(function: str, code: Code, shares: Iterable[Share]) -> str:
    rows = sorted(shares, reverse=True)
    if others := rows[_MOST_ROWS:]:
        rest = Share(sum(each.size for each in others), f"{len(others)} more", "")
        rows = [*rows[:_MOST_ROWS], rest]
    heading = (
        f"{function}: {_kilobytes(code.size)} zipped, {_kilobytes(code.unzipped_size)} unzipped"
    )
    lines = (f"  {_kilobytes(each.size):>12}  {each.form:<7}  {each.name}" for each in rows)
    return "\n".join([heading, *lines])


def _kilobytes(size: int) -> str:
    return f"{size / 1000:,.1f} kB"
