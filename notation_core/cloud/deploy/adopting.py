"""Puts resources that exist into state: the stack's own, by their tags, and others by request."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from notation_core.cloud.deploy.differences import unequal
from notation_core.cloud.deploy.mutations import Mutations
from notation_core.cloud.deploy.naming import first_ids
from notation_core.cloud.deploy.resolving import Known, Past
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.types import Fields, Found
from notation_core.cloud.model.values import NotKnownYetError, Ref, is_known
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import NotationError


@dataclass
class Adoption:
    adopted: dict[str, str] = field(default_factory=dict)
    """From each ID to the resource's key."""
    not_ours: dict[str, str] = field(default_factory=dict)
    """Likewise, for what has a name that the app needs, and was not asked for."""
    absent: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


class Adopter:
    def __init__(
        self, records: Mapping[str, Record], asked: Mapping[str, str | None], mutations: Mutations
    ) -> None:
        """`asked` has the IDs to take over whoever made them, with any other name they have."""
        self._mutations, self._operations = mutations, mutations.operations
        self._resolver = self._operations.resolver
        self._graph = self._resolver.assembly.graph
        if unknown := sorted(asked.keys() - self._graph.by_id.keys()):
            raise NotationError(
                f"the app has no resource {', '.join(unknown)}. `notation plan` shows their IDs"
            )
        self._records, self._asked = dict(records), asked
        self._first_ids = first_ids(self._graph, records)
        self._known = {id: Known.of(record) for id, record in records.items()}
        self._given: dict[str, Fields] = {}
        # From a construct to the ID that a name suggests it was deployed under.
        self._former_ids: dict[str, str] = {}
        for id, name in asked.items():
            if name is not None:
                self._give_name(self._graph.by_id[id], name)
        self._result = Adoption()

    def run(self) -> Adoption:
        for definition in self._graph.definitions:
            id = definition.id
            if id in self._records and id not in self._asked:
                continue
            self._known.setdefault(id, Known.nothing_of(definition))
            try:
                if isinstance(definition.resource, LookupType):
                    self._look_up(definition)
                else:
                    self._adopt(definition)
            except ResourceError as error:
                self._result.failed[id] = str(error)
        return self._result

    def _look_up(self, definition: Definition) -> None:
        wanted = self._resolver.wanted(definition, Past(definition.id), self._known)
        if is_known(wanted.values):
            self._known[definition.id] = Known.of(self._operations.look_up(definition.id, wanted))

    def _give_name(self, definition: Definition, name: str) -> None:
        keys = [key for key, item in definition.resource.schema.items() if item.primary_key]
        if len(keys) != 1:
            raise NotationError(f"{definition.id} has no one name: give only its ID")
        # A function, for one, takes its name from its log group.
        source = definition.config.get(keys[0])
        id, key = (
            (source.target, source.path[0]) if isinstance(source, Ref) else (definition.id, keys[0])
        )
        if id in self._records and self._records[id].values.get(key) != name:
            raise NotationError(
                f"state already has {id} under another name. To leave that one behind, "
                f"run `notation state --forget {id}` first"
            )
        self._given[id] = {key: name}
        prefix = f"{self._resolver.assembly.stack}-{self._resolver.environment.name}-"
        if definition.id == definition.group and name.startswith(prefix):
            self._former_ids[definition.group] = name.removeprefix(prefix)

    def _adopt(self, definition: Definition) -> None:
        id, is_asked = definition.id, definition.id in self._asked
        for record in self._candidates(definition):
            found = self._discover(record)
            if found is None:
                continue
            record = _with_fields(record, found.fields, definition)
            key = ", ".join(str(v) for v in definition.resource.key_of(record.values).values() if v)
            key = self._resolver.secrets.scrub(key)
            if not (found.is_ours or is_asked):
                self._result.not_ours[id] = key
                return
            if found.is_ours and found.token:
                record = replace(record, token=found.token)
            elif definition.resource.claim:
                self._operations.call("claim", record, record.values)
            record = self._mutations.save(self._as_it_is(record, definition))
            self._known[id], self._result.adopted[id] = Known.of(record), key
            return
        if is_asked:
            raise ResourceError("it does not exist. If it has another name, give ID=NAME")
        if id in self._given:
            # Another takes its name from this one, so state must keep the name until it is made.
            intent = replace(next(self._candidates(definition)), status="creating")
            if is_known(intent.params):
                self._known[id] = Known.of(self._mutations.save(intent))
        self._result.absent.append(id)

    def _candidates(self, definition: Definition) -> Iterator[Record]:
        """The resource as it would be under each ID that it may have been made with."""
        id = definition.id
        if id in self._records:
            yield replace(self._records[id], status="ready", unsettled=())
            return
        given = self._given.get(id, {})
        names = [self._first_ids[id], *definition.renamed_from]
        if former := self._former_ids.get(definition.group):
            names.insert(0, former + id.removeprefix(definition.group))
        for first_id in names:
            wanted = self._resolver.wanted(definition, Past(first_id, given), self._known)
            record = self._resolver.new_record(id, first_id, wanted)
            yield _with_fields(record, given, definition)

    def _discover(self, record: Record) -> Found | None:
        resource = self._operations.type_of(record)
        key = resource.key_of(record.values)
        if resource.discover:
            try:
                found: Found | None = self._operations.call("discover", record, record.values)
            except ResourceNotFoundError:
                return None
            except ResourceError as error:
                # What it would be part of was not found.
                if isinstance(error.__cause__, NotKnownYetError):
                    return None
                raise
            return found
        can_read = resource.read and key and is_known(key) and None not in key.values()
        if not can_read or self._operations.read(record) is None:
            return None
        # Only a name that holds the stack and the environment says whose it is.
        return Found({}, is_ours=any(resource.schema[name].role == "derived" for name in key))

    def _as_it_is(self, record: Record, definition: Definition) -> Record:
        params = {name: value if is_known(value) else None for name, value in record.params.items()}
        resource = definition.resource
        actual = self._operations.read(replace(record, params=params)) if resource.read else {}
        if actual is None:
            raise ResourceError("it was found, and then could not be read")
        secret = set(record.secret_paths)
        for name in params.keys() & actual.keys():
            params[name] = actual[name]
            differing = unequal((name,), record.params[name], actual[name])
            # Where it is not what the app says, the app's word on what is secret does not hold.
            has_secrets = any(path[0] == name for path in record.secret_paths)
            if has_secrets or resource.schema[name].sensitive_if_drifted:
                secret.update(path for path, _, value in differing if value is not None)
        record = replace(record, params=params, secret_paths=tuple(sorted(secret)))
        self._resolver.secrets.add_at(params, record.secret_paths)
        return self._operations.with_computed(record, actual)


def _with_fields(record: Record, fields: Mapping[str, object], definition: Definition) -> Record:
    inputs = {name for name in fields if definition.resource.schema[name].is_input}
    return replace(
        record,
        params={**record.params, **{name: fields[name] for name in inputs}},
        computed={**record.computed, **{name: fields[name] for name in fields.keys() - inputs}},
    )
