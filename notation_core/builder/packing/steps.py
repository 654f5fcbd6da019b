"""What packing asks of whoever runs it. Packing itself does no input or output."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, Union

from notation_core.builder.packages import Selection
from notation_core.builder.packing.groups import Group
from notation_core.builder.resolution import Package


@dataclass(frozen=True)
class RunEsbuild:
    """Answered with an `EsbuildResult`."""

    arguments: tuple[str, ...]
    files: Mapping[str, bytes]
    # The member to put in each folder.
    mounts: Mapping[str, str] = field(default_factory=dict)
    # Symbolic links to make, with their targets. If there are any, no mount may be a link.
    links: Mapping[str, str] = field(default_factory=dict)
    # The members whose package.json must prefer its ES modules.
    as_es_modules: frozenset[str] = frozenset()


class EsbuildResult(NamedTuple):
    log: bytes
    # By path. Empty if it failed.
    outputs: Mapping[str, bytes]


@dataclass(frozen=True)
class ReadContents:
    """Answered with the `Contents` of each of these members."""

    keys: tuple[str, ...]


@dataclass(frozen=True)
class ReadFiles:
    """Answered with the bytes of each file of a member that a glob matches, by path."""

    key: str
    glob: str


@dataclass(frozen=True)
class Install:
    """Answered with an `Installed`."""

    packages: tuple[Package, ...]
    # The keys of instances, each with a name that it imports and does not declare.
    undeclared: tuple[tuple[str, str], ...]


class Installed(NamedTuple):
    selection: Selection
    # The keys of the instances that hold or need a binary.
    natives: frozenset[str] = frozenset()


@dataclass(frozen=True)
class PackGroups:
    """Answered with a `PackedGroup` for each, from the last `Install`."""

    groups: tuple[Group, ...]


_T = TypeVar("_T")
GroupSteps = Generator[Union[RunEsbuild, ReadContents, ReadFiles], Any, _T]
Steps = Generator[Union[Install, PackGroups], Any, _T]
