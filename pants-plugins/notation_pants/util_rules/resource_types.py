"""Describes the types that an app gives to `resource()`, from AWS's schemas in a locked package."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from pants.engine.rules import Rule

from notation_core.builder.compiler.resource_types import resource_types_in
from notation_core.shared.messages.assembling import TypesReply
from notation_pants.compat import (
    collect_rules,
    concurrently,
    execute_process,
    implicitly,
    read_unretained,
    rule,
)
from notation_pants.util_rules.cli import CliRequest, build_cli
from notation_pants.util_rules.pex import fetch_schemas
from notation_pants.util_rules.tools import output_of


@dataclass(frozen=True)
class _TypeNames:
    names: tuple[str, ...]


@dataclass(frozen=True)
class _Described:
    reply: TypesReply = field(hash=False)


@rule
async def describe_types(request: _TypeNames) -> _Described:
    cli, schemas = await concurrently(
        build_cli(CliRequest(), **implicitly()), fetch_schemas(**implicitly())
    )
    process = cli.process(
        ["describe-types", schemas.wheel, "result.json", *request.names],
        description=f"Read the schema of {', '.join(request.names)}",
        input_digest=schemas.digest,
        output_files=["result.json"],
    )
    output = output_of(await execute_process(process, **implicitly()), "Could not read a schema.")
    return _Described(json.loads((await read_unretained(output))[0].content))


async def types_named_in(texts: Collection[bytes]) -> TypesReply:
    """An app that names none downloads nothing."""
    if names := resource_types_in(texts):
        return (await describe_types(_TypeNames(names), **implicitly())).reply
    return {"schemas": {}, "for_evaluation": {}, "declarations": []}


def rules() -> Iterable[Rule]:
    return collect_rules()
