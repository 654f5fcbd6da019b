"""Puts an alias between each function and its triggers, in a graph and in older state."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.types import ResourceType
from notation_core.cloud.model.values import Ref
from notation_core.cloud.providers.aws.resources.alias import Alias, TriggerType, alias_name
from notation_core.cloud.providers.aws.resources.events import Target
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.function_url import FunctionUrl
from notation_core.cloud.providers.aws.resources.invoking import Provisioned
from notation_core.cloud.providers.aws.resources.mappings import EventSourceMapping
from notation_core.cloud.providers.aws.resources.permission import Permission
from notation_core.cloud.providers.aws.resources.routes import Integration, Route
from notation_core.cloud.providers.aws.route_keys import shadows
from notation_core.cloud.state.model import Record, new_token

# State in format 1 has no others.
_EARLY_TRIGGERS = {each.type: each for each in (Integration, EventSourceMapping, Target)}


class _Part(NamedTuple):
    """A definition or a record, as far as the two are alike."""

    id: str
    type: str
    values: Mapping[str, Any]
    handle: object
    """What a route has as its `integration`, if it means this one."""
    selected_by: tuple[str, ...]


def _selected_by(resource: ResourceType | None) -> tuple[str, ...]:
    return resource.selected_by if isinstance(resource, TriggerType) else ()


def _alias_id(function: str) -> str:
    # No construct's ID has a dot, so this one is free.
    return f"{function}.live"


def _shadowing(parts: Iterable[_Part]) -> dict[str, list[_Part]]:
    """For each route, those that take some of its requests."""
    by_api: defaultdict[object, list[_Part]] = defaultdict(list)
    for part in parts:
        if part.type == Route.type:
            by_api[part.values["api_id"]].append(part)
    return {
        route.id: [r for r in routes if shadows(r.values["route_key"], route.values["route_key"])]
        for routes in by_api.values()
        for route in routes
    }


def _served(
    parts: Sequence[_Part], shadowing: Mapping[str, list[_Part]]
) -> dict[object, list[Any]]:
    """By a function's ARN, all that decides which events reach it and how they are protected."""
    integrations = {part.handle: part for part in parts if part.type == Integration.type}
    served: defaultdict[object, list[Any]] = defaultdict(list)
    for id, kind, values, _, selected_by in parts:
        if kind == Route.type and values["integration"] in integrations:
            others = "\n".join(sorted(each.values["route_key"] for each in shadowing[id]))
            entry = [values.get(name) for name in ("api_id", "route_key", "authorizer", "scopes")]
            entry.append(hashlib.sha256(others.encode()).hexdigest()[:16])
            served[integrations[values["integration"]].values["function_arn"]].append(entry)
        elif selected_by:
            given = [values[name] for name in selected_by if values.get(name) is not None]
            served[values["function_arn"]].append(given)
    return served


def through_aliases(definitions: Sequence[Definition]) -> Sequence[Definition]:
    parts = [
        _Part(d.id, d.resource.type, d.config, ref(d, "id"), _selected_by(d.resource))
        for d in definitions
        if "alias" not in d.config
    ]
    shadowing = _shadowing(parts)
    served = _served(parts, shadowing)
    warm = {d.config["function"]: d for d in definitions if d.resource is Provisioned}
    aliases = {
        each.id: Alias(
            _alias_id(each.id),
            {
                "function": ref(each, "name"),
                "revision": ref(each, "revision"),
                "serves": served[ref(each, "arn")],
            },
            renamed_from=map(_alias_id, each.renamed_from),
            group=each.group,
            site=each.site,
        )
        for each in definitions
        if each.resource is Function and ref(each, "arn") in served
    }

    def linked(definition: Definition) -> Definition:
        config, after = dict(definition.config), definition.after
        function = config.get(_function_field(definition.resource))
        if isinstance(function, Ref) and function.target in aliases:
            config.setdefault("alias", ref(aliases[function.target], "name"))
        if definition.resource is Target:
            config["enables_rule"] = ref(config["rule"].target, "enabled")
        if definition.resource is Route:
            # Its new code may count on another route to take some requests away.
            after = tuple(sorted({*after, *(each.id for each in shadowing[definition.id])}))
        return replace(definition, config=config, after=after)

    own = (linked(each) if _is_wiring(each.resource) else each for each in definitions)
    return [_on_warm_version(each, warm) for each in (*own, *aliases.values())]


def _on_warm_version(definition: Definition, warm: Mapping[Ref, Definition]) -> Definition:
    if definition.resource not in (Alias, FunctionUrl) or definition.config["function"] not in warm:
        return definition
    version = ref(warm[definition.config["function"]], "version")
    return replace(definition, config={**definition.config, "version": version})


def _is_wiring(resource: ResourceType) -> bool:
    return isinstance(resource, TriggerType) or resource in (Permission, Route)


def _function_field(resource: ResourceType) -> str:
    return "function" if resource is Permission else "function_arn"


def pin_triggers(records: Mapping[str, Record], declared: Iterable[str]) -> Iterator[Record]:
    """Moves triggers that invoke a function itself to an alias of the code that it has now.

    State in format 1 has such triggers, and any update of the function would reach them half done.
    """
    loose: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records.values():
        if record.type in (*_EARLY_TRIGGERS, Permission.type) and not record.params.get("alias"):
            function = record.params.get("function_arn") or record.params["function"]
            loose[function.rpartition(":")[2]].append(record)
    if not loose:
        return
    parts = [
        _Part(
            r.id, r.type, r.params, r.computed.get("id"), _selected_by(_EARLY_TRIGGERS.get(r.type))
        )
        for r in records.values()
    ]
    served = _served(parts, _shadowing(parts))
    for function in (records[id] for id in declared if id in records):
        own = loose[function.params["name"]] if function.type == Function.type else []
        if any(each.type in _EARLY_TRIGGERS for each in own):
            yield from _pinned(function, own, served.get(function.computed["arn"], []), records)


def _pinned(
    function: Record, loose: Sequence[Record], serves: list[Any], records: Mapping[str, Record]
) -> Iterator[Record]:
    token, name = new_token(), function.params["name"]
    alias = records.get(_alias_id(function.id)) or Record(
        id=_alias_id(function.id),
        type=Alias.type,
        construct=function.construct,
        first_id=_alias_id(function.first_id),
        token=token,
        status="ready",
        params={"function": name, "revision": function.computed["revision"], "serves": serves},
        computed={"name": alias_name(token)},
        needs=(function.id,),
    )

    def moved(record: Record, *needs: str) -> Record:
        params = {**record.params, "alias": alias.computed["name"]}
        return replace(record, params=params, needs=tuple(sorted({*record.needs, *needs})))

    permissions = []
    for old in (each for each in loose if each.type == Permission.type):
        current = records.get(old.declared_id, old)
        if current is old:
            current = moved(replace(old, id=old.declared_id, successor=None), alias.id)
            current = replace(current, token=new_token())
        permissions.append(current)
    first = [alias, *permissions]
    # Some may be there already, from a run that was stopped.
    yield from (r for r in first if records.get(r.id) is not r or r.status != "ready")
    for trigger in (each for each in loose if each.type in _EARLY_TRIGGERS):
        yield moved(trigger, *(each.id for each in first))
