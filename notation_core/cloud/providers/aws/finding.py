"""Finds what the provider's modules declare, so that a new one needs no entry in a list."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TypeVar

from notation_core.cloud.providers.aws import constructs, resources

T = TypeVar("T")


def declared(kind: type[T]) -> list[T]:
    """Each value of that kind at the top level of a module, once."""
    values = (value for module in _modules() for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())


@cache
def _modules() -> list[ModuleType]:
    return [
        import_module(found.name)
        for package in (constructs, resources)
        for found in iter_modules(package.__path__, f"{package.__name__}.")
    ]
