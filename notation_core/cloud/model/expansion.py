"""What a construct's `expand` works with: its own group, and a view of the whole app."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.infra import Construct, Infra, S
from notation_core.cloud.model.settings import ConstructRef, HandlerRef
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import Value
from notation_core.shared.assembly_file import FunctionSummary
from notation_core.shared.diagnostics import Diagnostic, Note, Severity, Site
from notation_core.shared.messages.assembling import PrebuiltCode


class ResourceGroup:
    """The resources that make up one construct."""

    def __init__(self, construct: Construct[Any]) -> None:
        self.id = construct.id
        self.type = construct.type
        self.site = construct.site
        self.resources: list[Definition] = []
        self.function: FunctionSummary | None = None
        self.code: PrebuiltCode | None = None
        self._construct = construct

    def add(
        self,
        resource: ResourceType,
        name: str | Sequence[str | Construct[Any]],
        config: Mapping[str, Value],
        *,
        dependencies: Mapping[str, Definition | str] | None = None,
        after: Iterable[Definition | str] = (),
        site: Site | None = None,
    ) -> Definition:
        """Add the resource `<group>-<name>`, or `<group>` if the name is empty.

        A name may have several parts. One that is a construct follows that construct's renames.
        """
        parts = [self._construct, *([name] if isinstance(name, str) else name)]
        spellings = product(*(_spellings(part) for part in parts if part != ""))
        current, *former = ("-".join(spelling) for spelling in spellings)
        definition = resource(
            current,
            config,
            dependencies=dependencies,
            after=after,
            renamed_from=former,
            group=self.id,
            site=site or self.site,
        )
        self.resources.append(definition)
        return definition

    def find_resource(self, resource: ResourceType) -> Definition | None:
        return next((item for item in self.resources if item.resource is resource), None)

    def describe_function(
        self,
        *,
        timeout: int,
        memory: int,
        triggers: Mapping[str, Iterable[str]] | None = None,
        grants: Iterable[str] = (),
        code: PrebuiltCode | None = None,
    ) -> None:
        """List this construct among the assembly's functions. `code` names local, built code."""
        self.function = {
            "timeout": timeout,
            "memory": memory,
            "triggers": {name: sorted(found) for name, found in (triggers or {}).items()},
            "grants": sorted(set(grants)),
        }
        self.code = code


def _spellings(part: str | Construct[Any]) -> list[str]:
    if isinstance(part, str):
        return [part]
    return [part.id] if part.renamed_from is None else [part.id, part.renamed_from]


class App:
    """Every valid construct, in an order that does not depend on how modules were loaded."""

    def __init__(
        self,
        types: Mapping[str, Infra[Any]],
        constructs: Iterable[Construct[Any]],
        handlers: Mapping[str, Mapping[str, str]],
        reads: Mapping[str, Mapping[str, Value]],
        with_es_modules: Iterable[str],
        schemas: Mapping[str, dict[str, Any]],
    ) -> None:
        """`schemas` has those that a cloud publishes for the types that the app names."""
        self.types = types
        self.schemas = schemas
        self._wired: defaultdict[str, list[Construct[Any]]] = defaultdict(list)
        self._attached: defaultdict[tuple[str, str], list[Construct[Any]]] = defaultdict(list)
        self._by_id: dict[str, Construct[Any]] = {}
        self._by_type: defaultdict[str, list[Construct[Any]]] = defaultdict(list)
        for construct in sorted(constructs, key=lambda item: item.id):
            self._by_id[construct.id] = construct
            self._by_type[construct.type].append(construct)
            values = vars(construct.settings).values()
            for function in {each.function for each in values if isinstance(each, HandlerRef)}:
                self._wired[function].append(construct)
            for other in {each.id for each in values if isinstance(each, ConstructRef)}:
                self._attached[other, construct.type].append(construct)
        self._handlers = handlers
        self._reads = reads
        self._with_es_modules = frozenset(with_es_modules)
        self.diagnostics: list[Diagnostic] = []

    def get(self, id: str) -> Construct[Any]:
        return self._by_id[id]

    def all(self, infra: Infra[S]) -> Sequence[Construct[S]]:
        return self._by_type[infra.type]

    def wired_to(self, function: str) -> Sequence[Construct[Any]]:
        """The constructs that have one of a function's handlers as a setting."""
        return self._wired[function]

    def attached_to(self, id: str, infra: Infra[S]) -> Sequence[Construct[S]]:
        """The constructs of one type that have the construct `id` as a setting."""
        return self._attached[id, infra.type]

    def handlers(self, function: str) -> dict[str, str]:
        """From the name of each of a function's handlers to its kind."""
        return dict(sorted(self._handlers.get(function, {}).items()))

    def reads(self, function: str) -> dict[str, Value]:
        """From the key of each output that a function's code reads to its value."""
        return dict(sorted(self._reads.get(function, {}).items()))

    def ships_es_modules(self, function: str) -> bool:
        """Whether a function's zip has packages, as files, that are ES modules."""
        return function in self._with_es_modules

    def report(
        self,
        message: str,
        site: Site | None,
        help: str = "",
        notes: Iterable[Note] = (),
        severity: Severity = "error",
    ) -> None:
        self.diagnostics.append(Diagnostic(message, site, help, tuple(notes), severity))
