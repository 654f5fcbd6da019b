"""The one answer to "what does this import name?", for inference, builds, types and tests."""

from notation_core.builder.resolution.resolver import Resolver
from notation_core.builder.resolution.results import (
    Builtin,
    LocalFile,
    Package,
    Resolution,
    Sdk,
    TypesOnly,
    Unresolved,
)

__all__ = [
    "Builtin",
    "LocalFile",
    "Package",
    "Resolution",
    "Resolver",
    "Sdk",
    "TypesOnly",
    "Unresolved",
]
