"""The generated parts of the docs."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from notation_core.cloud.providers.aws.calls import Service
from notation_core.cloud.providers.aws.constructs.function import Lambda
from notation_core.cloud.providers.aws.declaring import Existing, Factory, Helper, Method
from notation_core.cloud.typescript import Member, members_of
from sdkgen.sdk import Declared, Sdk, own_settings
from sdkgen.settings import SettingsWriter, event_name
from sdkgen.wording import default_of, meaning, text_of

_WIDTH = 110
# No call has these names: AWS checks them within other calls.
_CHECKED_BY_OTHER_CALLS = ("apigateway:TagResource", "iam:PassRole", "lambda:GetLayerVersion")


def constructs(sdk: Sdk) -> Iterator[str]:
    rows = ((f"[`{name}`](#{name})", _listed(sdk.exports(name))) for name in sdk.modules)
    yield from _table(("Module", "Exports"), rows)
    for module in sdk.modules:
        yield from (f"## {module}", "")
        for index, construct in enumerate(sdk.in_module(module)):
            if index > 0:
                yield from (f"### {_title(construct)}", "")
            yield from _construct(construct, SettingsWriter(sdk=sdk, module=module))


def _title(construct: Declared) -> str:
    made_by = construct.made_by
    if isinstance(made_by, Method):
        return f"{made_by.owner}.{made_by.name}"
    if isinstance(made_by, Existing):
        return f"{made_by.of.made_by.name}.{made_by.name}"
    return made_by.name


def _construct(construct: Declared, writer: SettingsWriter) -> Iterator[str]:
    yield from (text_of(construct.settings), "")
    rows = [_row(member, writer) for member in own_settings(construct)]
    if isinstance(construct.made_by, Factory):
        rows.insert(
            0,
            (
                f"`{construct.made_by.named_by}`",
                "`string`",
                "required",
                "Its [ID](#what-all-constructs-share).",
            ),
        )
    if not isinstance(construct.made_by, Helper):
        yield from _table(("Setting", "Type", "Default", "Meaning"), rows)
    for name, model in writer.models.items():
        rows = [_row(member, writer) for member in members_of(model)]
        yield from _table((f"In `{name}`", "Type", "Default", "Meaning"), rows)
    if construct.is_existing:
        return
    if construct.output_info:
        outputs = ((f"`{name}`", each.help) for name, each in construct.output_info.items())
        yield from _table(("Output", "Meaning"), outputs)
    if grants := construct.grants:
        text = f"`{grants.method}()`: {grants.help}"
        if not grants.shorthand:
            text = f"`grant(actions)`: {grants.help} They are {_listed(grants.names)}."
        yield from (*textwrap.wrap(text, _WIDTH), "")
    if construct is Lambda:
        yield "Each method of `handle` takes `(event, context) => result`. Export what it makes."
        kinds = ((f"`{k.name}`", f"`{event_name(k)}`", k.help) for k in writer.sdk.kinds)
        yield from ("", *_table(("Method", "Event", "Use"), kinds))


def _row(member: Member, writer: SettingsWriter) -> tuple[str, ...]:
    kind = writer.spell(member.annotation)
    kind = re.sub(r"core\.RuntimeRef<fn\.(\w+),[^>]*>", r"RuntimeRef<\1>", kind)
    kind = re.sub(
        r'core.Construct<"aws/(\w+)" \| "aws/(\w+)">', lambda m: f"{m[1]} | {m[2]}".title(), kind
    )
    kind = re.sub(r'core\.|readonly |import\("[^"]*"\)\.| \| undefined', "", kind)
    default = "required" if member.is_required else default_of(member) or "none"
    return f"`{member.name}`", f"`{kind}`", default, meaning(member)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (heading, ["---"] * len(heading), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
    yield ""


def deployer_policy(services: Iterable[Service[Any]]) -> Iterator[str]:
    by_prefix = sorted(
        (each.iam_prefix or each.name, each.reads, each.changes) for each in services
    )
    statements = [
        _statement("Read", [_actions(prefix, reads) for prefix, reads, _ in by_prefix]),
        _statement("Change", [_actions(prefix, changes) for prefix, _, changes in by_prefix]),
        _statement("CheckedByOtherCalls", [_CHECKED_BY_OTHER_CALLS]),
    ]
    yield from ("```json", "{", '  "Version": "2012-10-17",', '  "Statement": [')
    yield textwrap.indent(",\n".join(statements), " " * 4)
    yield from ("  ]", "}", "```")


def _actions(prefix: str, names: str) -> list[str]:
    return [f"{prefix}:{name}" for name in sorted(names.split())]


def _statement(id: str, groups: Iterable[Sequence[str]]) -> str:
    """Each group of actions starts a line."""
    lines = (", ".join(f'"{action}"' for action in group) for group in groups if group)
    actions = textwrap.indent(",\n".join(textwrap.fill(line, 96) for line in lines), " " * 4)
    fixed = f'  "Sid": "{id}",\n  "Effect": "Allow",\n  "Resource": "*",'
    return f'{{\n{fixed}\n  "Action": [\n{actions}\n  ]\n}}'
