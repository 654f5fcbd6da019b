"""A deployment's values, as the variables that its contracts name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from notation_core.cloud.deploy.deployment import Deployment
from notation_core.cloud.model.contract import (
    ROOT_SCOPE,
    EnvError,
    EnvField,
    Projection,
    fields_in,
    raise_together,
    to_text,
    variable_name,
)
from notation_core.cloud.model.values import EnvRef, Ref, Value, is_known, leaves


@dataclass
class Variables:
    entries: dict[str, str] = field(default_factory=dict)
    sensitive: set[str] = field(default_factory=set)
    omitted: set[str] = field(default_factory=set)
    """Managed keys that have no value now, so a file should no longer have them."""


def fetch_variables(
    deployment: Deployment, scope: str | None, existing: Mapping[str, str]
) -> Variables:
    """`existing` is what the file about to be written holds. What stays as it is is left out."""
    resolver = deployment.resolver
    known = deployment.deployed()
    variables = Variables()
    problems = []
    for item, source in _sources(deployment, scope):
        if item.ownership == "user" and item.key in existing:
            continue
        value = resolver.value(source, known)
        if item.sensitive or resolver.is_secret(source, known):
            variables.sensitive.add(item.key)
        if is_known(value) and value is not None:
            try:
                variables.entries[item.key] = to_text(item, value)
            except EnvError as error:
                problems.append(str(error))
        elif item.recovery == "omit":
            # A secret that this run was not given may well be right in the file.
            if not any(isinstance(leaf, EnvRef) for leaf in leaves(source)):
                variables.omitted.add(item.key)
        elif item.recovery == "fail" or item.key not in existing:
            reason = f"{item.source} is not deployed"
            if isinstance(source, EnvRef):
                reason = f"give {source.name} with --env-file or --from-environment"
            problems.append(f"{item.key} has no value: {reason}")
    raise_together(problems)
    return variables


def _sources(deployment: Deployment, scope: str | None) -> list[tuple[EnvField, Value]]:
    assembly, stage = deployment.assembly, deployment.environment.stage
    declared = assembly.catalog.scopes
    with_contract = [item for item in assembly.graph.definitions if item.resource.scopes]
    names = {*declared, *(name for item in with_contract for name in item.scopes)} or {ROOT_SCOPE}
    name = scope or (stage if stage in names else ROOT_SCOPE)
    if name not in names:
        raise EnvError(f"there is no scope {name}; give --scope one of: {', '.join(sorted(names))}")
    sources = [
        (item, assembly.outputs[item.source] if isinstance(item.source, str) else item.source)
        for item in fields_in(declared, name)
    ]
    for definition in with_contract:
        for item in fields_in(definition.scopes, name):
            source = item.source
            value = Ref(definition.id, *source.split(".")) if isinstance(source, str) else source
            sources.append((item, value))
    if not declared:
        taken = {item.key for item, _ in sources}
        values = deployment.outputs()
        for key, output in _default_keys(assembly.outputs).items():
            kind: Projection = "string" if isinstance(values.get(output, ""), str) else "json"
            item = EnvField(output, ROOT_SCOPE, key, output, kind, recovery="omit")
            if key not in taken:
                sources.append((item, assembly.outputs[output]))
    return sources


def _default_keys(outputs: Mapping[str, Value]) -> dict[str, str]:
    """A variable for each output, for an app with no contract. Only a clash adds the module."""
    short = {key: variable_name(key.partition("#")[2]) for key in outputs}
    uses = Counter(short.values())
    owners: dict[str, str] = {}
    for key in outputs:
        name = short[key] if uses[short[key]] == 1 else variable_name(key)
        if owners.setdefault(name, key) != key:
            raise EnvError(
                f"{owners[name]} and {key} would both be {name}. "
                "Rename one, or declare an environment contract"
            )
    return owners
