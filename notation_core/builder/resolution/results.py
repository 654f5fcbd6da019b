"""What a specifier can name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union


@dataclass(frozen=True)
class LocalFile:
    """A file of the repository, which may belong to a workspace package."""

    path: str


@dataclass(frozen=True, order=True)
class Package:
    """An installed package. `owner` is the folder of the package.json that declares it."""

    name: str
    specifier: str
    owner: str


@dataclass(frozen=True)
class Builtin:
    specifier: str


@dataclass(frozen=True)
class Sdk:
    specifier: str


@dataclass(frozen=True)
class TypesOnly:
    """A declaration file, with no code behind it."""

    path: str


@dataclass(frozen=True)
class Unresolved:
    message: str
    help: str


Resolution = Union[LocalFile, Package, Builtin, Sdk, TypesOnly, Unresolved]
