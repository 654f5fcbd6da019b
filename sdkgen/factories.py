"""The SDK's values: each construct described as data, for `sdk/evaluation/factories.ts`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from pydantic.alias_generators import to_camel

from notation_core.cloud.providers.aws.constructs.function import Lambda
from notation_core.cloud.providers.aws.declaring import Factory, Method
from notation_core.cloud.typescript import property_name
from sdkgen.sdk import (
    PREFIX,
    Declared,
    Sdk,
    factory_of,
    function_members,
    handler_settings,
    helpers_of,
    own_settings,
)


def module(sdk: Sdk, name: str) -> Iterator[str]:
    helpers = helpers_of(name)
    own = [each for each in sdk.in_module(name) if isinstance(each.made_by, Factory)]
    generated = [each for each in own if each.made_by.name not in helpers]
    if generated:
        yield f'import type * as Public from "{PREFIX}{name}";'
        yield 'import { constructFactory } from "../evaluation/factories.ts";'
    if helpers:
        yield f'\nexport {{ {", ".join(helpers)} }} from "../helpers/{name}.ts";'
    for construct in generated:
        call, description = construct.made_by.name, _literal(_description(sdk, construct))
        yield f"\nexport const {call}: typeof Public.{call} = constructFactory({description});"


def catalog(sdk: Sdk) -> Iterator[str]:
    """What the code that is written by hand must know of all constructs."""
    outputs = sorted({name for each in sdk.constructs for name in each.outputs})
    sources = [
        {"kind": kind.name, **{to_camel(name): each for name, each in vars(kind.source).items()}}
        for kind in sdk.kinds
        if kind.source
    ]
    for name, value in {
        "FUNCTION": _description(sdk, Lambda),
        "FUNCTION_MEMBERS": function_members(),
        "HANDLER_KINDS": [kind.name for kind in sdk.kinds],
        "ARN_SOURCES": sources,
        "OUTPUT_NAMES": outputs,
    }.items():
        yield f"\nexport const {name} = {_literal(value)} as const;"


def _description(sdk: Sdk, construct: Declared) -> dict[str, object]:
    factory = factory_of(construct)
    description: dict[str, object] = {
        "call": factory.name,
        "type": construct.type,
        "namedBy": factory.named_by,
        "outputs": list(construct.outputs),
    }
    if needs := {name: each.needs for name, each in construct.output_info.items() if each.needs}:
        description["needs"] = needs
    if existing := sdk.existing_of(construct):
        description["existing"] = existing.type
    if grants := construct.grants:
        fixed = {"actions": grants.names} if grants.shorthand else {}
        description["grant"] = {"method": grants.method, **fixed}
    if handlers := _handlers(construct):
        description["handlers"] = handlers
    if methods := sdk.methods_of(construct):
        description["methods"] = [_method(*each) for each in methods]
    return description


def _handlers(construct: Declared) -> dict[str, list[str]]:
    taken = handler_settings(construct)
    return {setting: [kind.name for kind in kinds] for setting, kinds in taken.items()}


def _method(method: Method, construct: Declared) -> dict[str, object]:
    return {
        "call": method.name,
        "type": construct.type,
        "owner": method.owner,
        "handlers": _handlers(construct),
        "example": _example(construct),
    }


def _example(construct: Declared) -> str:
    """Its first setting, for a message."""
    settings = own_settings(construct)
    if not settings:
        return "{}"
    name, field = settings[0].name, settings[0].field
    if field and isinstance(field.default, str | int | list):
        return f"{{ {name}: {json.dumps(field.default)} }}"
    return f"{{ {name} }}"


def _literal(value: object, indent: str = "") -> str:
    """JSON, with a line for each member of an object, and no quotes around a plain key."""
    inner = f"{indent}  "
    if isinstance(value, Mapping):
        lines = [
            f"{inner}{property_name(key)}: {_literal(item, inner)},\n"
            for key, item in value.items()
        ]
        return f"{{\n{''.join(lines)}{indent}}}"
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, indent) for item in value)}]"
    return json.dumps(value)
