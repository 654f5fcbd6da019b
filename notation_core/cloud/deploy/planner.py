"""A whole plan, from the graph and what was observed. Only its lookups call a cloud."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from notation_core.cloud.deploy.changes import (
    Change,
    Observed,
    decide,
    replacement_order,
    with_arrival,
    with_removal,
)
from notation_core.cloud.deploy.differences import showable
from notation_core.cloud.deploy.naming import first_ids
from notation_core.cloud.deploy.resolving import Known, Past, Resolver, check
from notation_core.cloud.deploy.secrets import REDACTED
from notation_core.cloud.deploy.steps import in_the_way
from notation_core.cloud.deploy.widening import widened
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.imports import Import, NotDeployedError
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import UNKNOWN, is_known
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import NotationError, describe_error

_DELETED_FIRST = "the old one is deleted before the new one exists"
_IN_THE_WAY = "it is deleted early, since it refers to what must be deleted first"

LookUp = Callable[[str, Known], Record]


@dataclass(frozen=True)
class Plan:
    stack: str
    environment: Environment
    changes: tuple[Change, ...]
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """What infra exports, safe to show."""
    observed: Mapping[str, Observed] = field(default_factory=dict, repr=False)
    """What the changes start from. Neither it nor `wanted` is safe to show."""
    wanted: Mapping[str, Known] = field(default_factory=dict, repr=False)
    looked_up: Mapping[str, Record] = field(default_factory=dict, repr=False)
    waits_for: tuple[str, ...] = ()
    """What other apps must deploy before this can be applied."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(change.action for change in self.changes)

    @property
    def has_changes(self) -> bool:
        return any(change.action != "noop" or change.renamed_from for change in self.changes)

    @property
    def data_losses(self) -> list[Change]:
        return [change for change in self.changes if change.losses]

    @property
    def gaps(self) -> list[Change]:
        return [change for change in self.changes if change.gaps]


def plan_deploy(
    resolver: Resolver,
    observed: Mapping[str, Observed],
    renames: Mapping[str, str],
    look_up: LookUp,
    *,
    may_connect: bool,
) -> Plan:
    """A first plan connects to nothing, so it looks only in other apps' state."""
    planner, assembly = _Planner(resolver, observed), resolver.assembly
    for definition in assembly.graph.definitions:
        if isinstance(definition.resource, LookupType):
            planner.add_lookup(definition, look_up, may_connect or definition.resource is Import)
        else:
            planner.add(definition, renames.get(definition.id))
    planner.delete_the_rest("the app no longer declares it")
    planner.clear_the_way()
    planner.raise_problems("this cannot be deployed:")
    outputs = {
        key: REDACTED
        if resolver.is_secret(value, planner.known)
        else showable(resolver.value(value, planner.known))
        for key, value in assembly.outputs.items()
    }
    return planner.plan(outputs)


def plan_destroy(resolver: Resolver, observed: Mapping[str, Observed]) -> Plan:
    planner = _Planner(resolver, observed)
    planner.delete_the_rest("")
    planner.raise_problems("this cannot be destroyed, so nothing was changed:")
    return planner.plan({})


def past_of(definition: Definition, first_id: str, seen: Observed | None) -> Past:
    if seen is None or seen.record.type != definition.resource.type:
        return Past(first_id)
    return Past(first_id, seen.record.values, seen.was_deleted)


class _Planner:
    def __init__(self, resolver: Resolver, observed: Mapping[str, Observed]) -> None:
        self.known: dict[str, Known] = {}
        self._resolver = resolver
        self._assembly = resolver.assembly
        self._observed = dict(observed)
        records = {id: item.record for id, item in observed.items()}
        self._first_ids = first_ids(self._assembly.graph, records)
        self._predecessors: defaultdict[str, list[Observed]] = defaultdict(list)
        for item in observed.values():
            if item.record.successor and item.exists:
                self._predecessors[item.record.successor].append(item)
        self._wanted: dict[str, Known] = {}
        self._looked_up: dict[str, Record] = {}
        self._waits_for: dict[str, None] = {}
        self._changes: dict[str, Change] = {}
        self._replaced: set[str] = set()
        self._problems: list[str] = []

    def plan(self, outputs: Mapping[str, Any]) -> Plan:
        changes = tuple(self._changes.values())
        environment = self._resolver.environment
        return Plan(
            self._assembly.stack,
            environment,
            changes,
            outputs,
            self._observed,
            self._wanted,
            self._looked_up,
            tuple(self._waits_for),
        )

    def raise_problems(self, heading: str) -> None:
        if self._problems:
            raise NotationError("\n  ".join([heading, *self._problems]))

    def add(self, definition: Definition, renamed_from: str | None) -> None:
        id, resource = definition.id, definition.resource
        self.known[id] = Known.nothing_of(definition)
        with self._noting_problems(id, resource.type):
            wanted, change = self._decide(definition, self._observed.get(id))
            if change.action in ("create", "replace"):
                wanted, change = self._revive(definition) or (wanted, change)
            seen = self._observed.get(id)
            change = with_arrival(
                replace(change, renamed_from=renamed_from), resource, wanted, seen
            )
            if seen and change.action == "replace":
                self._replaced.add(id)
                change = replace(change, order=replacement_order(resource, wanted, seen.record))
                change = with_removal(change, self._type_of(seen), seen)
            elif seen and change.action == "update":
                _check_widened(definition, seen, wanted)
            self._wanted[id], self._changes[id] = wanted, change
            self.known[id] = _expected(definition, wanted, change, seen)

    def add_lookup(self, definition: Definition, look_up: LookUp, can_read: bool) -> None:
        id, type = definition.id, definition.resource.type
        self.known[id] = Known.nothing_of(definition)
        self._changes[id] = Change(id, type, definition.group, "noop", "others own it")
        with self._noting_problems(id, type):
            wanted = self._resolver.wanted(definition, Past(id), self.known)
            if not can_read or not is_known(wanted.values):
                return
            try:
                self._looked_up[id] = look_up(id, wanted)
                self.known[id] = Known.of(self._looked_up[id])
            except NotDeployedError as error:
                place = f"{definition.site}: " if definition.site else ""
                self._waits_for[f"{place}{definition.group}: {error}"] = None

    def delete_the_rest(self, reason: str) -> None:
        arriving = {
            _name_of(self._assembly.graph.by_id[id].resource, self._wanted[id].values): id
            for id, change in self._changes.items()
            if change.action == "create"
        }
        for id, seen in sorted(self._observed.items()):
            if id in self.known:
                continue
            record, resource = seen.record, self._type_of(seen)
            why = "it has been replaced" if record.successor else reason
            with self._noting_problems(id, record.type):
                name = _name_of(resource, record.values)
                if name and name in arriving and seen.exists:
                    raise ResourceError(
                        f"{arriving[name]} would take its name. To keep it under that ID, "
                        f'set renamedFrom: "{record.construct}"'
                    )
                change = Change(id, record.type, record.construct, "delete", why)
                self._changes[id] = with_removal(change, resource, seen)

    def clear_the_way(self) -> None:
        records = {id: item.record for id, item in self._observed.items()}
        for id in in_the_way(self._changes, records):
            change = self._changes[id]
            if change.order == "create_first":
                change = replace(change, order="delete_first", gaps=(*change.gaps, _IN_THE_WAY))
            else:
                change = replace(change, gaps=(*change.gaps, _DELETED_FIRST))
            self._changes[id] = change
            if change.is_retained and change.action == "replace":
                self._problems.append(
                    f"{self._assembly.label(id, change.type)}: {change.reason}, and the old one "
                    "is retained under the name that the new one needs. Give the new one another ID"
                )

    def _decide(self, definition: Definition, seen: Observed | None) -> tuple[Known, Change]:
        past = past_of(definition, self._first_ids[definition.id], seen)
        wanted = self._resolver.wanted(definition, past, self.known)
        return wanted, decide(definition, wanted, seen, self._replaced)

    def _revive(self, definition: Definition) -> tuple[Known, Change] | None:
        """Take back what an unfinished deploy had replaced, if the app now wants that again."""
        id = definition.id
        for old in self._predecessors[id]:
            revived = replace(old, record=replace(old.record, id=id, successor=None))
            wanted, change = self._decide(definition, revived)
            if change.action != "replace":
                del self._observed[old.record.id]
                if current := self._observed.get(id):
                    aside = current.record.superseded()
                    self._observed[aside.id] = replace(current, record=aside)
                self._observed[id] = revived
                return wanted, change
        return None

    def _type_of(self, seen: Observed) -> ResourceType:
        return self._assembly.catalog.resource(seen.record.type, seen.record.id)

    @contextmanager
    def _noting_problems(self, id: str, type: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = self._resolver.secrets.scrub(describe_error(error))
            self._problems.append(f"{self._assembly.label(id, type)}: {message}")


def _name_of(resource: ResourceType, values: Mapping[str, Any]) -> str | None:
    """What no two resources can share."""
    key = resource.key_of(values)
    if resource.is_named_by_params and is_known(key) and resource.replacement != "create_first":
        return json.dumps([resource.type, key])
    return None


def _check_widened(definition: Definition, seen: Observed, wanted: Known) -> None:
    if wide := widened(definition.resource, seen.record, wanted):
        try:
            check(definition, wide.values)
        except ResourceError as error:
            raise ResourceError(
                f"it must serve the old app and the new at once, so deploy the removals first. "
                f"With both, {error}"
            ) from None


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
