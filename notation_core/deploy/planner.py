"""A whole plan, from the graph and what was observed. It makes no call to any cloud."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from notation_core.deploy.changes import Change, Observed, decide, showable
from notation_core.deploy.naming import first_ids
from notation_core.deploy.resolving import Known, Resolver
from notation_core.deploy.secrets import REDACTED
from notation_core.environments.environment import Environment
from notation_core.errors import NotationError
from notation_core.graph.definitions import Definition
from notation_core.graph.values import UNKNOWN
from notation_core.resources.errors import ResourceError


@dataclass(frozen=True)
class Plan:
    stack: str
    environment: Environment
    changes: tuple[Change, ...]
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """What infra exports, safe to show."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(change.action for change in self.changes)

    @property
    def has_changes(self) -> bool:
        return any(change.action != "noop" or change.renamed_from for change in self.changes)

    @property
    def data_losses(self) -> list[Change]:
        return [change for change in self.changes if change.loses_data]


def plan_deploy(
    resolver: Resolver, observed: Mapping[str, Observed], renames: Mapping[str, str]
) -> Plan:
    assembly = resolver.assembly
    names = first_ids(assembly.graph, {id: item.record for id, item in observed.items()})
    known: dict[str, Known] = {}
    replaced: set[str] = set()
    changes = []
    problems = []
    for definition in assembly.graph.definitions:
        id, seen = definition.id, observed.get(definition.id)
        try:
            wanted = resolver.wanted(definition, names[id], known)
        except ResourceError as error:
            problems.append(f"{id} ({definition.resource.type}): {error}")
            known[id] = Known(dict.fromkeys(definition.resource.schema, UNKNOWN))
            continue
        change = replace(decide(definition, wanted, seen, replaced), renamed_from=renames.get(id))
        if change.action == "replace":
            replaced.add(id)
            old_type = assembly.catalog.resource(observed[id].record.type, id)
            change = replace(change, loses_data=old_type.holds_data)
        changes.append(change)
        known[id] = _expected(definition, wanted, change, seen)
    if problems:
        raise NotationError("\n  ".join(["this cannot be deployed:", *problems]))

    orphans = {id: item for id, item in observed.items() if id not in assembly.graph.by_id}
    changes += _deletions(resolver, orphans, "the app no longer declares it")
    outputs = {
        key: REDACTED
        if resolver.is_secret(value, known)
        else showable(resolver.value(value, known))
        for key, value in assembly.outputs.items()
    }
    return Plan(assembly.stack, resolver.environment, tuple(changes), outputs)


def plan_destroy(resolver: Resolver, observed: Mapping[str, Observed]) -> Plan:
    return Plan(resolver.assembly.stack, resolver.environment, _deletions(resolver, observed, ""))


def _deletions(
    resolver: Resolver, observed: Mapping[str, Observed], reason: str
) -> tuple[Change, ...]:
    changes = []
    for id, item in sorted(observed.items()):
        record = item.record
        loses_data = item.exists and resolver.assembly.catalog.resource(record.type, id).holds_data
        changes.append(Change(id, record.type, record.construct, "delete", reason, (), loses_data))
    return tuple(changes)


def _expected(
    definition: Definition, wanted: Known, change: Change, seen: Observed | None
) -> Known:
    """The fields that the resource will have once `change` is applied."""
    computed = dict.fromkeys(definition.resource.names("computed"), UNKNOWN)
    secret = set(wanted.secret_paths)
    if seen and change.action in ("noop", "update"):
        for name in computed.keys() & seen.record.computed.keys():
            if change.action == "noop" or not definition.resource.schema[name].changes_on_update:
                computed[name] = seen.record.computed[name]
        secret.update(path for path in seen.record.secret_paths if path[0] in computed)
    return Known({**wanted.values, **computed}, frozenset(secret))
