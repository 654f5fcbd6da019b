"""`notation describe-types`: the build's step from AWS's schemas to the types that an app uses."""

from __future__ import annotations

import argparse
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

from notation_core.cloud.extension.resource_types import declarations
from notation_core.cloud.providers.aws.cloud_control.published import (
    PublishedSchemas,
    UnusableTypeError,
)
from notation_core.cloud.providers.aws.cloud_control.traits import outputs_of
from notation_core.shared.messages.assembling import TypesReply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheel", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("types", nargs="+")


def run(args: argparse.Namespace) -> int:
    reply = describe(PublishedSchemas(zipfile.Path(args.wheel, "cfnlint/")), args.types)
    args.result.write_text(json.dumps(reply), encoding="utf-8")
    return 0


def describe(published: PublishedSchemas, types: Iterable[str]) -> TypesReply:
    reply: TypesReply = {"schemas": {}, "for_evaluation": {}, "declarations": []}
    for type in types:
        try:
            schema = reply["schemas"][type] = published.schema_of(type)
        except UnusableTypeError as error:
            reply["for_evaluation"][type] = {"refusal": str(error), "help": error.help}
        else:
            reply["for_evaluation"][type] = {"outputs": list(map(".".join, outputs_of(schema)))}
            reply["declarations"].append(declarations(schema))
    return reply
