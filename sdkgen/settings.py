"""The types of one module's settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from notation_core.cloud.model.settings import Named, OfType
from notation_core.cloud.providers.aws.sources import HandlerKind, Takes
from notation_core.cloud.typescript import Member, mark_of
from sdkgen.naming import NamingWriter
from sdkgen.sdk import PREFIX, Sdk, result_name
from sdkgen.wording import default_of, meaning, without_links


@dataclass(frozen=True, kw_only=True)
class SettingsWriter(NamingWriter):
    """`core`, `fn` and `functions` are the namespaces that each generated module imports."""

    sdk: Sdk
    module: str

    def spell(self, annotation: Any) -> str:
        return (
            super()
            .spell(annotation)
            .replace("string | core.OutputValue<string>", "core.Input<string>")
        )

    def marked(self, annotation: Any) -> str:
        if takes := mark_of(annotation, Takes):
            return handler_type(takes.kinds)
        if of_type := mark_of(annotation, OfType):
            if of_type.or_type:
                return f'core.Construct<"{of_type.type}" | "{of_type.or_type}">'
            construct = self.sdk.by_type[of_type.type]
            home = self.sdk.module_of(construct)
            prefix = "" if home == self.module else f'import("{PREFIX}{home}").'
            return prefix + result_name(construct)
        if named := mark_of(annotation, Named):
            self.declared[named.name] = [
                f"export type {named.name} = {self.spell(get_args(annotation)[0])};"
            ]
            return named.name
        return super().marked(annotation)

    def help(self, member: Member) -> str:
        default = default_of(member)
        return without_links(meaning(member) + (f" Default: {default}." if default else ""))

    def none(self) -> str:
        """A setting is left out with `undefined`."""
        return ""

    def record(self, item: str) -> str:
        return f"Record<string, {item} | undefined>"


def event_name(kind: HandlerKind) -> str:
    return kind.event if isinstance(kind.event, str) else kind.event.__name__


def handler_type(kinds: Sequence[HandlerKind]) -> str:
    each = (
        f"core.RuntimeRef<fn.{event_name(k)}, unknown, functions.LambdaFunction>" for k in kinds
    )
    return " | ".join(each)
