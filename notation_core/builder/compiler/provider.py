"""What the compiler knows of AWS and its SDK: one record, which sdkgen writes to `aws.json`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

from notation_core.builder.resolution import Resolution, Sdk

# Generated for each app from its Python extension.
CUSTOM = "@notation/custom"


class Provider(NamedTuple):
    exports: Mapping[str, Sequence[str]]
    """The values that each module exports, by specifier."""
    runtime_modules: Sequence[str]
    """Those of them that are ordinary code, imported with no attribute."""
    core_module: str
    resource_module: str
    function_module: str
    function_factory: str
    function_type: str
    function_members: Sequence[str]
    grant_methods: Sequence[str]
    set_by_runtime: Sequence[str]
    """Patterns for the variables that every function has."""
    architectures: Sequence[str]
    default_architecture: str
    client_scopes: Sequence[str]
    """The npm scopes of its own clients, each with its slash."""


AWS = Provider(**json.loads((resources.files(__package__) / "aws.json").read_bytes()))


def sdk_file(specifier: str) -> str:
    """The module's path in the SDK's folder."""
    return specifier.removeprefix("@notation/") + ".ts"


def is_sdk_module(specifier: str) -> bool:
    return specifier in AWS.exports or specifier == CUSTOM


def is_sdk_infra(target: Resolution) -> bool:
    if not isinstance(target, Sdk):
        return False
    return is_sdk_module(target.specifier) and target.specifier not in AWS.runtime_modules
