"""The constructs, arranged as the SDK offers them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import notation_core
from notation_core.builder.compiler.parse.module import analyse
from notation_core.cloud.model.settings import EXISTING, OfType
from notation_core.cloud.providers.aws.constructs.function import ANY_EVENT, Lambda
from notation_core.cloud.providers.aws.declaring import AwsInfra, Existing, Factory, Method
from notation_core.cloud.providers.aws.sources import HandlerKind, Takes
from notation_core.cloud.typescript import Member, mark_of, members_of

SDK_FOLDER = Path(notation_core.__file__).parent / "sdk"
PREFIX = "@notation/aws/"
CORE, HANDLER_CODE, TESTING = "core", "lambda.fn", "testing"

Declared = AwsInfra[Any]


class Sdk:
    def __init__(self, constructs: Sequence[Declared]) -> None:
        self.constructs = constructs
        self.by_type = {each.type: each for each in constructs}

    @property
    def modules(self) -> list[str]:
        """The function's comes first."""
        first = self.module_of(Lambda)
        return [first, *sorted({self.module_of(each) for each in self.constructs} - {first})]

    @property
    def kinds(self) -> list[HandlerKind]:
        taken = (kinds for each in self.constructs for kinds in handler_settings(each).values())
        return sorted({ANY_EVENT}.union(*taken), key=lambda kind: kind.name)

    def module_of(self, construct: Declared) -> str:
        if isinstance(construct.made_by, Method):
            return self.module_of(self.owner_of(construct, construct.made_by))
        if isinstance(construct.made_by, Existing):
            return self.module_of(construct.made_by.of)
        return construct.made_by.module

    def owner_of(self, construct: Declared, method: Method) -> Declared:
        for member in members_of(construct.settings):
            if member.name == method.owner and (mark := mark_of(member.annotation, OfType)):
                return self.by_type[mark.type]
        raise TypeError(f"{construct.type} needs a setting {method.owner} with an OfType")

    def in_module(self, module: str) -> list[Declared]:
        """Those with a factory come first, and the function before all."""
        own = [each for each in self.constructs if self.module_of(each) == module]
        return sorted(
            own, key=lambda each: (each is not Lambda, not isinstance(each.made_by, Factory))
        )

    def methods_of(self, owner: Declared) -> list[tuple[Method, Declared]]:
        return [
            (each.made_by, each)
            for each in self.constructs
            if isinstance(each.made_by, Method) and self.owner_of(each, each.made_by) is owner
        ]

    def existing_of(self, construct: Declared) -> Declared | None:
        return self.by_type.get(construct.type + EXISTING)

    def exports(self, module: str) -> list[str]:
        made = (each.made_by for each in self.in_module(module))
        factories = [each.name for each in made if isinstance(each, Factory)]
        return list(dict.fromkeys([*factories, *helpers_of(module)]))


def factory_of(construct: Declared) -> Factory:
    if not isinstance(construct.made_by, Factory):
        raise TypeError(f"{construct.type} has no factory, so nothing can hold it")
    return construct.made_by


def result_name(construct: Declared) -> str:
    factory = factory_of(construct)
    return factory.result or factory.name[0].upper() + factory.name[1:]


def function_members() -> list[str]:
    assert Lambda.grants
    return [*Lambda.outputs, Lambda.grants.method]


def handler_settings(construct: Declared) -> dict[str, tuple[HandlerKind, ...]]:
    marks = {each.name: mark_of(each.annotation, Takes) for each in members_of(construct.settings)}
    return {name: mark.kinds for name, mark in marks.items() if mark}


def own_settings(construct: Declared) -> list[Member]:
    """Those that the user writes in an object. A method has its owner and its handler apart."""
    members = members_of(construct.settings)
    if not isinstance(construct.made_by, Method):
        return members
    apart = {construct.made_by.owner, *handler_settings(construct)}
    return [member for member in members if member.name not in apart]


def helpers_of(module: str) -> list[str]:
    """What the module has that is written by hand. One with a factory's name replaces that."""
    file = SDK_FOLDER / "helpers" / f"{module}.ts"
    return exports_of(file) if file.exists() else []


def exports_of(file: Path) -> list[str]:
    return list(analyse(file.name, file.read_bytes()).interface.exports)
