"""From a definition, and the fields of what it depends on, to the params that it should have."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy.secrets import Secrets, branches, overlaps, public_leaves
from notation_core.cloud.model.context import Derivation
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.types import Fields
from notation_core.cloud.model.values import (
    UNKNOWN,
    Concat,
    DeploymentValue,
    EnvRef,
    FunctionCode,
    NotKnownYetError,
    Ref,
    Value,
    is_known,
    leaves,
    map_leaves,
    thaw,
)
from notation_core.cloud.state.model import FieldPath, Record, new_token
from notation_core.shared.errors import describe_error


@dataclass(frozen=True)
class Known:
    """What is known of a resource's fields. In a plan, some are `UNKNOWN`."""

    values: Mapping[str, Any]
    secret_paths: frozenset[FieldPath] = frozenset()

    @classmethod
    def of(cls, record: Record) -> Known:
        return cls(record.values, frozenset(record.secret_paths))

    @classmethod
    def nothing_of(cls, definition: Definition) -> Known:
        return cls(dict.fromkeys(definition.resource.schema, UNKNOWN))


def serving(records: Iterable[Record]) -> dict[str, Record]:
    """By declared ID. One that has been replaced still serves, unless its successor exists."""
    oldest_first = sorted(records, key=lambda record: record.successor is None)
    return {each.declared_id: each for each in oldest_first if each.status != "creating"}


@dataclass(frozen=True)
class Past:
    """What a resource's name depends on, besides its definition."""

    first_id: str
    recorded: Mapping[str, Any] = field(default_factory=dict)
    was_deleted: bool = False


@dataclass(frozen=True)
class Resolver:
    assembly: Assembly
    environment: Environment
    env_source: Mapping[str, str] | None
    secrets: Secrets
    identities: dict[str, Mapping[str, str]] = field(default_factory=dict)
    """Of the providers that are connected."""

    def value(self, value: Value, known: Mapping[str, Known]) -> Any:
        def resolve(leaf: Any) -> Any:
            if isinstance(leaf, Ref):
                return _follow(leaf, known)
            if isinstance(leaf, EnvRef):
                found = (self.env_source or {}).get(leaf.name, UNKNOWN)
                if leaf.sensitive:
                    self.secrets.add(found)
                return found
            if isinstance(leaf, DeploymentValue):
                return self._of_deployment(leaf.name)
            if isinstance(leaf, FunctionCode):
                return self._code(leaf.function)
            if isinstance(leaf, Concat):
                parts = self.value(leaf.parts, known)
                return "".join(map(_as_text, parts)) if is_known(parts) else UNKNOWN
            return leaf

        return map_leaves(value, resolve)

    def is_secret(self, value: Value, known: Mapping[str, Known]) -> bool:
        return any(
            (isinstance(leaf, EnvRef) and leaf.sensitive)
            or (
                isinstance(leaf, Ref)
                and leaf.target in known
                and overlaps(leaf.steps, known[leaf.target].secret_paths)
            )
            for leaf in leaves(value)
        )

    def wanted(self, definition: Definition, past: Past, known: Mapping[str, Known]) -> Known:
        """Every param and derived field, validated as far as it is known."""
        schema = definition.resource.schema
        params = {
            name: self.value(definition.config.get(name, schema[name].default), known)
            for name in definition.resource.names("param")
        }
        secret: set[FieldPath] = {(name,) for name, item in schema.items() if item.sensitive}
        secret |= {
            path for path, value in branches(definition.config) if self.is_secret(value, known)
        }
        self.secrets.add_at(params, [path for path in secret if schema[path[0]].sensitive])
        try:
            params = _validated(definition, params)
            derived = _validated(definition, self._derive(definition, past, params, known))
            self.secrets.add([derived[name] for name in derived if schema[name].sensitive])
            params |= derived
            check(definition, params)
        except Exception as error:
            raise ResourceError(self.secrets.scrub(describe_error(error))) from error
        given = {name: params[name] for name in params.keys() - derived.keys()}
        public = self.public(past.first_id, given, secret)
        return Known(params, frozenset(secret | self.secrets.found_in(derived, public)))

    def new_record(self, id: str, first_id: str, wanted: Known) -> Record:
        """What state would hold for a definition if it were made now, but for its outputs."""
        graph = self.assembly.graph
        return Record(
            id=id,
            type=graph.by_id[id].resource.type,
            construct=graph.by_id[id].group,
            first_id=first_id,
            token=new_token(),
            status="ready",
            params=wanted.values,
            needs=graph.needs[id],
            secret_paths=tuple(sorted(wanted.secret_paths)),
        )

    def public(self, first_id: str, params: Fields, secret: Iterable[FieldPath]) -> Iterator[Any]:
        """What a resource's other fields may be made from, and is no secret."""
        yield first_id
        yield from leaves(self.identities)
        yield from public_leaves(params, tuple(secret))

    def _derive(
        self, definition: Definition, past: Past, params: Fields, known: Mapping[str, Known]
    ) -> Fields:
        names = definition.resource.names("derived")
        if definition.resource.derive_params is None:
            return {}
        derivation = Derivation(
            id=definition.id,
            stack=self.assembly.stack,
            environment=self.environment,
            first_id=past.first_id,
            recorded=thaw(past.recorded),
            was_deleted=past.was_deleted,
            identities=self.identities,
            config=thaw(params),
            deps={slot: thaw(known[id].values) for slot, id in definition.dependencies.items()},
        )
        try:
            derived = definition.resource.derive_params(derivation)
        except NotKnownYetError:
            return dict.fromkeys(names, UNKNOWN)
        if extra := sorted(derived.keys() - set(names)):
            raise ResourceError(f"derive_params returned what is not derived: {', '.join(extra)}")
        return {name: derived.get(name) for name in names}

    def _of_deployment(self, name: str) -> Any:
        if name == "environment":
            return self.environment.name
        if name == "stage":
            return self.environment.stage
        provider, _, part = name.partition(".")
        return self.identities.get(provider, {}).get(part, UNKNOWN)

    def _code(self, function: str) -> Any:
        described = self.assembly.functions.get(function)
        code = described and described.get("code")
        if code is None:
            raise ResourceError(f"the assembly has no code for {function}. Build it again")
        return dict(code)


def check(definition: Definition, params: Mapping[str, Any]) -> None:
    try:
        if definition.resource.check:
            definition.resource.check(thaw(params))
    except NotKnownYetError:
        pass  # It runs again before the change, when everything is known.


def _follow(ref: Ref, known: Mapping[str, Known]) -> Any:
    if ref.target not in known:
        return UNKNOWN
    value = known[ref.target].values.get(ref.path[0], UNKNOWN)
    for name in ref.steps[1:]:
        if value is UNKNOWN:
            break
        members = dict(enumerate(value)) if isinstance(value, list) else value
        step = int(name) if isinstance(value, list) and name.isdecimal() else name
        if not isinstance(members, Mapping) or step not in members:
            if ref.steps != ref.path:
                return None
            raise ResourceError(f"{ref} does not exist: there is no member {name}")
        value = members[step]
    return thaw(value)


def _as_text(part: Any) -> str:
    if part is None:
        raise ResourceError("cannot build a string from an output that has no value")
    return part if isinstance(part, str) else json.dumps(part)


def _validated(definition: Definition, values: Fields) -> Fields:
    checked = dict(values)
    for name, value in values.items():
        item = definition.resource.schema[name]
        if value is None and item.required:
            raise ResourceError(f"{name} is required, but has no value")
        if value is not None and is_known(value):
            checked[name] = item.validate(name, value)
    return checked
