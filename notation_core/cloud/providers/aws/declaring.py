"""`define_construct`: all that is known of a construct, from which sdkgen writes the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import Field

from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct, Expand, Infra, S
from notation_core.cloud.model.settings import EXISTING
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.sources import Trigger
from notation_core.cloud.providers.aws.tagging import TAGS

APP_TAGS = "aws/tags"


@dataclass(frozen=True)
class Factory:
    """Made by `name({ id, ... })`, from `@notation/aws/<module>`."""

    module: str
    name: str
    named_by: str = "id"
    result: str = ""
    """The name of its result's type, if that is not its own with a capital."""


@dataclass(frozen=True)
class Method:
    """Made by `owner.name(handler, { ... })`. `owner` is the setting that holds that construct."""

    owner: str
    name: str


@dataclass(frozen=True)
class Existing:
    """Made by `.existing({ id, arn })` on the factory of `of`, whose members it has."""

    of: AwsInfra[Any]
    name: str = "existing"


@dataclass(frozen=True)
class Helper:
    """Made by `name`, which `sdk/helpers/<module>.ts` has. Any outputs are its own affair."""

    module: str
    name: str


@dataclass(frozen=True)
class OutputInfo:
    help: str
    estimate: Callable[[str], Value] | None = None
    """From the construct's ID to a stand-in of about its length: see `estimates`."""
    needs: str = ""
    """A setting without which the construct lacks this output."""
    on_request: bool = False
    """Whether it is had only where the app names it: see `Infra.on_request`."""


OWN_ID = OutputInfo("The ID that the app gave it.")


@dataclass(frozen=True)
class Grants:
    """What a construct can allow a function to do, on its output `arn`."""

    help: str
    prefix: str
    actions: Mapping[str, str]
    """From the end of a resource's ARN to the actions on it, separated by spaces."""
    authorized_by: Mapping[str, str] = field(default_factory=dict)
    """API calls that have no IAM action of their own name."""
    shorthand: str = ""
    """A method that grants all of them, in place of `grant(actions)`."""
    decrypting: str = ""
    """Patterns for the actions that read with the construct's `kms_key`, separated by spaces."""
    encrypting: str = ""
    """Likewise for those that write."""

    @property
    def method(self) -> str:
        return self.shorthand or "grant"

    @property
    def names(self) -> list[str]:
        return sorted({name for names in self.actions.values() for name in names.split()})


@dataclass(frozen=True, eq=False, kw_only=True)
class AwsInfra(Infra[S]):
    made_by: Factory | Method | Existing | Helper
    output_info: Mapping[str, OutputInfo]
    grants: Grants | None
    trigger: Callable[[Construct[S]], Trigger] | None

    @property
    def is_existing(self) -> bool:
        return isinstance(self.made_by, Existing)


def define_construct(
    type: str,
    *,
    made_by: Factory | Method | Existing | Helper,
    label: str,
    settings: type[S],
    expand: Expand[S] | None = None,
    identity: Callable[[S], str] | None = None,
    outputs: Mapping[str, OutputInfo] | None = None,
    grants: Grants | None = None,
    trigger: Callable[[Construct[S]], Trigger] | None = None,
    owns_nothing: bool = False,
) -> AwsInfra[S]:
    """The docstring of `settings` is the construct's text in the docs and in the editor."""
    outputs = outputs or {}
    return AwsInfra(
        settings,
        type,
        label,
        expand and _with_app_tags(expand),
        identity,
        dict.fromkeys(outputs, str),
        on_request=frozenset(name for name, info in outputs.items() if info.on_request),
        owns_nothing=owns_nothing,
        made_by=made_by,
        output_info=outputs,
        grants=grants,
        trigger=trigger,
    )


def define_existing(of: AwsInfra[Any], *, settings: type[S], expand: Expand[S]) -> AwsInfra[S]:
    defined = define_construct(
        of.type + EXISTING,
        made_by=Existing(of),
        label=f"existing {of.label}",
        settings=settings,
        expand=expand,
        outputs=of.output_info,
        grants=of.grants,
        owns_nothing=True,
    )
    # Grants include the key.
    return replace(defined, relied_on=tuple({"kms_key"} & settings.model_fields.keys()))


def _with_app_tags(expand: Expand[S]) -> Expand[S]:
    def tagging(
        construct: Construct[S], group: ResourceGroup, app: App
    ) -> Mapping[str, Value] | None:
        outputs = expand(construct, group, app)
        for declared in app.all(app.types[APP_TAGS]):
            for index, each in enumerate(group.resources):
                if TAGS in each.resource.schema and declared.settings.tags:
                    config = {**each.config, TAGS: declared.settings.tags}
                    group.resources[index] = replace(each, config=config)
        return outputs

    return tagging


def setting(help: str, default: Any = ..., *, unset: str = "") -> Any:
    """`unset` says what leaving it out means, if the default does not show that."""
    return Field(default, description=help, json_schema_extra={"unset": unset})


def retain_setting() -> Any:
    return setting(
        "[Keeps it](deploying.md#data), with its data, if the app drops it or is destroyed.", False
    )
