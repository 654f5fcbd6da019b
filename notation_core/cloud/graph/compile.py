"""Checks definitions against each other, and puts them in the order that they deploy in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType

from notation_core.cloud.model.contract import EnvField, Scopes, fields_in, path_collisions
from notation_core.cloud.model.definitions import Definition, is_definition, needs
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.values import EnvRef, Ref, is_known, leaves, refs_in
from notation_core.shared.diagnostics import AppError, Diagnostic, Note, Site


@dataclass(frozen=True)
class Graph:
    definitions: tuple[Definition, ...]
    """Each comes after all that it needs. The order in which they were given has no effect."""
    by_id: Mapping[str, Definition]
    needs: Mapping[str, tuple[str, ...]]

    @cached_property
    def env_names(self) -> frozenset[str]:
        """Each NAME of an `env("NAME")` in the definitions."""
        configs = [definition.config for definition in self.definitions]
        return frozenset(leaf.name for leaf in leaves(configs) if isinstance(leaf, EnvRef))


def compile_graph(definitions: Iterable[object], app_scopes: Scopes | None = None) -> Graph:
    """Raises an `AppError` with every mistake. `app_scopes` is the app's own contract."""
    problems: list[Diagnostic] = []
    by_id: dict[str, Definition] = {}
    for item in definitions:
        if not is_definition(item):
            help = "call a resource type with an ID and its configuration"
            problems.append(Diagnostic(f"a {type(item).__name__} is not a definition", None, help))
        elif not item.id:
            problems.append(Diagnostic(f"a {item.resource.type} has an empty ID", item.site))
        elif item.id in by_id:
            problems.append(_duplicate(by_id[item.id], item))
        else:
            by_id[item.id] = item

    edges = {}
    for id, item in by_id.items():
        problems += _check_config(item)
        problems += _check_links(item, by_id)
        edges[id] = tuple(sorted(each for each in needs(item) if each in by_id and each != id))
    problems += _check_renames(by_id)
    problems += _check_scopes(by_id, app_scopes or {})
    order, cycles = _sort(edges)
    problems += (_cycle([by_id[id] for id in cycle]) for cycle in cycles)
    if problems:
        raise AppError(*problems)
    return Graph(
        tuple(by_id[id] for id in order),
        MappingProxyType({id: by_id[id] for id in order}),
        MappingProxyType(edges),
    )


def check_ref(
    user: str, ref: Ref, by_id: Mapping[str, Definition], site: Site | None
) -> Iterator[Diagnostic]:
    target = by_id.get(ref.target)
    if target is None:
        yield Diagnostic(f"{user} refers to {ref.target}, which the app does not define", site)
    elif not ref.path or ref.path[0] not in target.resource.schema:
        help = f"the fields of {ref.target}: {', '.join(target.resource.schema)}"
        yield Diagnostic(f"{user} refers to {ref}, which is not a field", site, help)


def _duplicate(first: Definition, second: Definition) -> Diagnostic:
    return Diagnostic(
        f"two resources have the ID {second.id}: this {second.resource.type} of {second.group}, "
        f"and one of {first.group}",
        second.site,
        "a construct's resources are named after it, as in todos-role: change one of the two IDs",
        (Note(f"{first.group} is declared here", first.site),),
    )


def _check_config(item: Definition) -> Iterator[Diagnostic]:
    params = item.resource.names("param")
    for name in item.config.keys() - set(params):
        help = f"its params: {', '.join(params)}"
        yield Diagnostic(f"{item.id} has no param {name}", item.site, help)
    for name in params:
        field = item.resource.schema[name]
        if name not in item.config:
            if field.required:
                yield Diagnostic(f"{item.id} is incomplete: it needs {name}", item.site)
        elif is_known(item.config[name]):
            try:
                field.validate(name, item.config[name])
            except ResourceError as error:
                yield Diagnostic(f"{item.id}: {error}", item.site)


def _check_links(item: Definition, by_id: Mapping[str, Definition]) -> Iterator[Diagnostic]:
    if item.id in needs(item):
        help = "a resource's outputs exist only once it has been created, so it cannot hold them"
        yield Diagnostic(f"{item.id} refers to itself", item.site, help)
    for ref in refs_in(item.config):
        yield from check_ref(item.id, ref, by_id, item.site)
    # Not a set difference, which would walk all of `by_id` for each resource.
    for id in sorted({*item.after, *item.dependencies.values()}):
        if id not in by_id:
            yield Diagnostic(f"{item.id} depends on {id}, which the app does not define", item.site)
    slots = item.resource.dependencies
    for slot in item.dependencies.keys() - slots.keys():
        help = f"its dependencies: {', '.join(slots) or 'none'}"
        yield Diagnostic(f"{item.id} has no dependency named {slot}", item.site, help)
    for slot, wanted in slots.items():
        given = by_id.get(item.dependencies.get(slot, ""))
        if slot not in item.dependencies:
            yield Diagnostic(f"{item.id} is incomplete: it needs the dependency {slot}", item.site)
        elif given and given.resource.type != wanted.type:
            yield Diagnostic(
                f"the dependency {slot} of {item.id} must be of type {wanted.type}, "
                f"but {given.id} is of type {given.resource.type}",
                item.site,
            )


def _check_renames(by_id: Mapping[str, Definition]) -> Iterator[Diagnostic]:
    heirs: dict[str, Definition] = {}
    for item in by_id.values():
        for former in item.renamed_from:
            start = f"{item.id} cannot be renamed from {former}"
            if not former.strip():
                yield Diagnostic(f"{item.id} is renamed from an empty ID", item.site)
            elif former in by_id:
                note = Note(f"{former} is declared here", by_id[former].site)
                help = "remove renamedFrom once every environment has been deployed with it"
                yield Diagnostic(f"{start}, which still exists", item.site, help, (note,))
            elif heirs.setdefault(former, item) is not item:
                note = Note(f"{heirs[former].id} is declared here", heirs[former].site)
                yield Diagnostic(f"{start}, because {heirs[former].id} is", item.site, "", (note,))


def _check_scopes(by_id: Mapping[str, Definition], app_scopes: Scopes) -> Iterator[Diagnostic]:
    owners: list[tuple[str, Site | None, Scopes]] = [("the app", None, app_scopes)]
    for id, item in sorted(by_id.items()):
        if item.resource.scopes:
            owners.append((id, item.site, item.scopes))
        for field in {field for fields in item.scopes.values() for field in fields}:
            if isinstance(field.source, str):
                ref = Ref(id, *field.source.split("."))
                yield from check_ref(f"the variable {field.key}", ref, by_id, item.site)

    for name in {name for *_, scopes in owners for name in scopes}:
        taken: dict[str, tuple[str, Site | None, EnvField]] = {}
        for owner, site, scopes in owners:
            fields = fields_in(scopes, name)
            for first, second in path_collisions(fields):
                message = f"the paths {first.path} and {second.path} of {owner} overlap"
                yield Diagnostic(f"{message} in the scope {second.scope}", site)
            for field in fields:
                if field.key not in taken:
                    taken[field.key] = (owner, site, field)
                    continue
                other, other_site, other_field = taken[field.key]
                yield Diagnostic(
                    f"the variable {field.key} is declared twice: as {field.path} of {owner}, "
                    f"and as {other_field.path} of {other}",
                    site,
                    "change one key; in a resource type's contract, {id} stands for its ID",
                    (Note(f"{other} is declared here", other_site),) if other_site else (),
                )


def _sort(edges: Mapping[str, tuple[str, ...]]) -> tuple[list[str], list[list[str]]]:
    """The order, and the cycles. Each cycle is set aside in turn, so that the next one shows."""
    remaining = dict(sorted(edges.items()))
    cycles = []
    while True:
        sorter = TopologicalSorter(remaining)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            cycles.append(error.args[1][:0:-1])
            remaining.update(dict.fromkeys(cycles[-1], ()))
    order: list[str] = []
    while ready := sorted(sorter.get_ready()):
        order += ready
        sorter.done(*ready)
    return order, cycles


def _cycle(members: list[Definition]) -> Diagnostic:
    ids = [member.id for member in members]
    notes = tuple(
        Note(f"{member.id} needs {needed}", member.site)
        for member, needed in zip(members, [*ids[1:], ids[0]])
    )
    return Diagnostic(
        f"these resources need each other in a cycle: {' -> '.join([*ids, ids[0]])}",
        members[0].site,
        "none can be created first: remove one of the settings or reads that link them",
        notes[1:],
    )
