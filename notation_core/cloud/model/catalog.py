"""Everything that an app can use: the built-in providers, and what its extension adds."""

from __future__ import annotations

import posixpath
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from notation_core.cloud.model.contract import EnvContract
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.hooks import NO_HOOKS, Hooks
from notation_core.cloud.model.imports import Import
from notation_core.cloud.model.infra import Infra
from notation_core.cloud.model.policy import Policy
from notation_core.cloud.model.provider import Provider
from notation_core.cloud.model.types import ResourceType
from notation_core.shared.diagnostics import Site
from notation_core.shared.errors import NotationError

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Extension:
    """What an app's Python module exports under the name `extension`."""

    infra: Sequence[Infra[Any]] = ()
    resources: Sequence[ResourceType] = ()
    providers: Sequence[Provider] = ()
    hooks: Hooks = NO_HOOKS
    policy: Policy = field(default_factory=Policy)
    env: EnvContract | None = None

    def __post_init__(self) -> None:
        for name, given, kind in (
            ("infra", self.infra, Infra),
            ("resources", self.resources, ResourceType),
            ("providers", self.providers, Provider),
            ("hooks", [self.hooks], Hooks),
            ("policy", [self.policy], Policy),
            ("env", [self.env] if self.env else [], EnvContract),
        ):
            for item in given:
                if not isinstance(item, kind):
                    raise TypeError(f"{name} takes {kind.__name__}, not {type(item).__name__}")


@dataclass(frozen=True)
class Origin:
    """Where an extension's files were loaded from, and where the user knows them to be."""

    folder: Path
    shown_folder: str
    entry: str

    def site(self, file: str, line: int = 1) -> Site:
        return Site(posixpath.join(self.shown_folder, file), line)

    def site_of(self, error: BaseException) -> Site | None:
        """The innermost line of the extension that `error` passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
        for file, line in reversed(places):
            if Path(file).is_relative_to(self.folder):
                return self.site(Path(file).relative_to(self.folder).as_posix(), line or 1)
        return None


class Catalog:
    def __init__(
        self, built_in: Sequence[Provider], extension: Extension, origin: Origin | None = None
    ) -> None:
        providers = [*built_in, *extension.providers]
        self.custom = [*extension.infra, *(i for p in extension.providers for i in p.infra)]
        infra = [*(item for provider in built_in for item in provider.infra), *self.custom]
        resources = [
            *(item for provider in providers for item in provider.resources),
            *(item.resource for item in infra if item.resource),
            *extension.resources,
            Import,
        ]
        self.providers = _unique("provider", ((item.name, item) for item in providers))
        self.infra = _unique("construct type", ((item.type, item) for item in infra))
        self.resources = _unique("resource type", ((item.type, item) for item in resources))
        self.hooks = extension.hooks
        self.policy = extension.policy
        self.scopes = (extension.env or EnvContract()).scopes
        self.site = origin.site(origin.entry) if origin else None
        self._origin = origin

    def resource(self, type: str, id: str) -> ResourceType:
        if type not in self.resources:
            raise NotationError(
                f"{id} is of type {type}, which no provider of this app defines. Keep a type in "
                f"the extension until its resources are deleted, or run `notation state --forget "
                f"{id}` to leave this one behind"
            )
        return self.resources[type]

    def linked(self, definitions: Sequence[Definition]) -> Sequence[Definition]:
        for provider in self.providers.values():
            if provider.link:
                definitions = provider.link(definitions)
        return definitions

    def site_of(self, error: BaseException) -> Site | None:
        return self._origin.site_of(error) if self._origin else None


def _unique(kind: str, named: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, item in named:
        if found.setdefault(name, item) is not item:
            raise NotationError(f"the {kind} {name} is defined twice")
    return found
