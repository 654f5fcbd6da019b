"""The compiled modules that the loader hook serves to tests."""

from __future__ import annotations

from typing import TypedDict


class PackageUse(TypedDict):
    """Where a package is declared, and what is taken from it, in case it is CommonJS."""

    owner: str
    names: list[str]
    isNodeModule: bool


class SourceMap(TypedDict):
    """The one member that the hook changes. It passes the others on."""

    sources: list[str]


class TableModule(TypedDict):
    code: str
    map: SourceMap
    packages: dict[str, PackageUse]


class ModuleTable(TypedDict):
    """From `loader/table.py`. The hook adds `conditions`, since Node was not started with them."""

    format: int
    root: str
    modules: dict[str, TableModule]
    conditions: list[str]
