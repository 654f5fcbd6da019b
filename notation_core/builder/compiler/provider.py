"""The SDK's modules, as the compiler needs to know them."""

from __future__ import annotations

from functools import cache
from importlib import resources

from notation_core.builder.compiler.parse.module import analyse
from notation_core.builder.resolution import Resolution, Sdk

PREFIX = "@notation/aws/"
LAMBDA = (f"{PREFIX}lambda", "lambda")
# Generated for each app from its Python extension.
CUSTOM = "@notation/custom"
RUNTIME_CODE = frozenset({f"{PREFIX}lambda.fn", f"{PREFIX}testing"})
FUNCTION_MEMBERS = frozenset({"arn", "grantInvoke", "id", "logGroupName", "name"})


@cache
def sdk_exports() -> dict[str, frozenset[str]]:
    """The values that each module exports, by specifier."""
    found = {}
    for file in resources.files("notation_core").joinpath("sdk/aws").iterdir():
        module = analyse(file.name, file.read_bytes())
        found[PREFIX + file.name.removesuffix(".ts")] = frozenset(module.interface.exports)
    return found


def sdk_file(specifier: str) -> str:
    """The module's path in the SDK's folder."""
    return specifier.removeprefix("@notation/") + ".ts"


def is_sdk_infra(target: Resolution) -> bool:
    return isinstance(target, Sdk) and target.specifier in {*sdk_exports(), CUSTOM} - RUNTIME_CODE
