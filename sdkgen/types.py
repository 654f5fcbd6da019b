"""The SDK's types, with their editor help. Modules that are written by hand merge with these."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from notation_core.cloud.model.settings import Settings
from notation_core.cloud.providers.aws.constructs.function import Lambda
from notation_core.cloud.providers.aws.declaring import Existing, Factory, Method
from notation_core.cloud.typescript import comment, members_of
from sdkgen.naming import DataWriter, indented
from sdkgen.sdk import (
    CORE,
    HANDLER_CODE,
    PREFIX,
    Declared,
    Sdk,
    factory_of,
    handler_settings,
    helpers_of,
    own_settings,
    result_name,
)
from sdkgen.settings import SettingsWriter, event_name, handler_type
from sdkgen.wording import text_of, without_links

_NAMESPACES = {"core": CORE, "functions": "lambda", "fn": HANDLER_CODE}


@dataclass(frozen=True)
class _EventWriter(DataWriter):
    def record(self, item: str) -> str:
        return f"Record<string, {item} | undefined>"


def ambient_modules(sdk: Sdk) -> Iterator[str]:
    events = _EventWriter()
    for kind in sdk.kinds:
        if not isinstance(kind.event, str):
            events.model(kind.event)
    if events.declared:
        yield from _ambient(HANDLER_CODE, events.blocks())
    for module in sdk.modules:
        writer = SettingsWriter(sdk=sdk, module=module)
        for construct in sdk.in_module(module):
            _declare(construct, writer)
        if module == sdk.module_of(Lambda):
            writer.declared["Handle"] = list(_handle(sdk))
        if writer.declared:
            yield from _ambient(module, writer.blocks())


def _ambient(module: str, lines: Iterable[str]) -> Iterator[str]:
    body = list(lines)
    imports = [
        f'import type * as {name} from "{PREFIX}{target}";'
        for name, target in _NAMESPACES.items()
        if any(f"{name}." in line for line in body)
    ]
    yield from ("", f'declare module "{PREFIX}{module}" {{')
    yield from indented([*imports, *body] if imports else body[1:])
    yield "}"


def _declare(construct: Declared, writer: SettingsWriter) -> None:
    made_by = construct.made_by
    if isinstance(made_by, Factory):
        _declare_settings(construct.settings, writer)
        writer.declared[result_name(construct)] = list(_result(construct, writer.sdk))
        if made_by.name not in helpers_of(made_by.module):
            writer.declared[made_by.name] = list(_factory(construct, writer.sdk))
    elif isinstance(made_by, Existing | Method):
        writer.interface(construct.settings.__name__, own_settings(construct), "")
    else:
        # A helper has its own signature, which needs only the types that the settings name.
        for member in own_settings(construct):
            writer.spell(member.annotation)


def _declare_settings(model: Any, writer: SettingsWriter) -> None:
    [base] = model.__bases__
    inherited = {member.name for member in members_of(base)}
    own = [member for member in members_of(model) if member.name not in inherited]
    if base is Settings:
        writer.interface(model.__name__, own, "", "core.CommonSettings")
    else:
        _declare_settings(base, writer)
        writer.interface(model.__name__, own, "", base.__name__)


def _help(construct: Declared) -> list[str]:
    return comment(without_links(text_of(construct.settings)))


def _factory(construct: Declared, sdk: Sdk) -> Iterator[str]:
    factory = factory_of(construct)

    def signature(of: Declared) -> str:
        name = f"{{ {factory.named_by}: core.ConstructId<Id> }}"
        settings = f"core.EachVarying<{of.settings.__name__}> & {name}"
        return f"<const Id extends string>(settings: {settings}) => {result_name(construct)}"

    yield from _help(construct)
    yield f"export const {factory.name}: core.Factory &"
    if existing := sdk.existing_of(construct):
        member = [*_help(existing), f"readonly existing: {signature(existing)};"]
        yield from indented(["{", *indented(member), "} &"])
    yield f"  ({signature(construct)});"


def _result(construct: Declared, sdk: Sdk) -> Iterator[str]:
    members: list[str] = []
    for name, output in construct.output_info.items():
        members += [*comment(output.help), f"readonly {name}: core.OutputValue<string>;"]
    if grants := construct.grants:
        parameter = "" if grants.shorthand else "actions: readonly string[], "
        parameter += "options?: core.EachVarying<core.GrantOptions>"
        offered = "" if grants.shorthand else f" They are {', '.join(grants.names)}."
        members += [*comment(grants.help + offered), f"{grants.method}({parameter}): core.Grant;"]
    for method, wiring in sdk.methods_of(construct):
        members += [*_help(wiring), *_method(method, wiring)]
    heading = (
        f'export interface {result_name(construct)} extends core.Construct<"{construct.type}">'
    )
    yield from (f"{heading} {{", *indented(members), "}")


def _method(method: Method, wiring: Declared) -> Iterator[str]:
    [kinds] = handler_settings(wiring).values()
    optional = "" if any(member.is_required for member in own_settings(wiring)) else "?"
    yield f"{method.name}("
    yield f"  handler: {handler_type(kinds)},"
    yield f"  settings{optional}: core.EachVarying<{wiring.settings.__name__}>,"
    yield "): void;"


def _handle(sdk: Sdk) -> Iterator[str]:
    yield "export interface Events {"
    yield from (f"  {kind.name}: fn.{event_name(kind)};" for kind in sdk.kinds)
    yield from ("}", "", "/** Makes the function's handlers. Export each one. */")
    yield "export interface Handle {"
    for kind in sdk.kinds:
        maker = kind.maker or f"Makes<fn.{event_name(kind)}, unknown>"
        yield from indented([*comment(kind.help), f"readonly {kind.name}: {maker};"])
    yield "}"
