"""`byEnvironment`: an app is assembled once for each choice of branches, into one assembly.

A selection holds the keys that an environment matches: its name, then its stage.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.policy import Policy
from notation_core.shared.assembly_file import AssemblyJson, FunctionJson, VariantJson
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.evaluation import BY_ENVIRONMENT, EvaluationRecord, Shape

Selection = tuple[str, ...]
_DEFAULT = "default"
_LEFT_OUT = object()


def keys_in(data: Any) -> Iterator[str]:
    """The environments and stages that recorded data names."""
    if isinstance(data, dict):
        if isinstance(branches := data.get(BY_ENVIRONMENT), list):
            yield from (key for key, *_ in branches if key != _DEFAULT)
        data = list(data.get("$object", data).values())
    if isinstance(data, list):
        for item in data:
            yield from keys_in(item)


def selection_for(environment: Environment, keys: Collection[str]) -> Selection:
    return tuple(key for key in dict.fromkeys((environment.name, environment.stage)) if key in keys)


def selections(keys: Collection[str], policy: Policy) -> list[Selection]:
    """All that an environment could have, but for the empty one."""
    found: set[Selection] = {(key,) for key in keys}
    for key in keys:
        # The policy may know the key only as a stage.
        with suppress(NotationError):
            found.add(selection_for(policy.environment(key, "explicit"), keys))
    return sorted(found)


def chosen(evaluation: EvaluationRecord, selection: Selection) -> EvaluationRecord:
    return {
        **evaluation,
        "constructs": [
            {**each, "settings": _members(each["settings"], selection)}
            for each in evaluation["constructs"]
        ],
        "exports": {key: _shape(each, selection) for key, each in evaluation["exports"].items()},
    }


def _choose(data: Any, selection: Selection) -> Any:
    if isinstance(data, list):
        items = (_choose(item, selection) for item in data)
        return [item for item in items if item is not _LEFT_OUT]
    if not isinstance(data, dict):
        return data
    if "$object" in data:
        return {"$object": _members(data["$object"], selection)}
    if "$concat" in data:
        parts = [_choose(part, selection) for part in data["$concat"]]
        return _LEFT_OUT if _LEFT_OUT in parts else {"$concat": parts}
    if BY_ENVIRONMENT in data:
        branches = {key: value for key, *value in data[BY_ENVIRONMENT]}
        branch = next(branches[key] for key in (*selection, _DEFAULT) if key in branches)
        return _choose(branch[0], selection) if branch else _LEFT_OUT
    return _members(data, selection)


def _members(record: Mapping[str, Any], selection: Selection) -> dict[str, Any]:
    members = {name: _choose(item, selection) for name, item in record.items()}
    return {name: item for name, item in members.items() if item is not _LEFT_OUT}


def _shape(shape: Shape, selection: Selection) -> Shape:
    if "members" in shape:
        members = {name: _shape(each, selection) for name, each in shape["members"].items()}
        return {**shape, "members": members}
    if shape["kind"] != "output":
        return shape
    value = _choose(shape["value"], selection)
    return {"kind": "output"} if value is _LEFT_OUT else {"kind": "output", "value": value}


def difference(base: AssemblyJson, other: AssemblyJson, selection: Selection) -> VariantJson:
    before = {each["id"]: each for each in base["resources"]}
    functions = other["functions"]
    offered = {each["id"]: each for each in base["offers"]}
    return {
        "keys": list(selection),
        "constructs": {
            id: kind for id, kind in other["constructs"].items() if id not in base["constructs"]
        },
        "functions": {id: each for id, each in functions.items() if each != base["functions"][id]},
        "offers": [each for each in other["offers"] if each != offered.get(each["id"])],
        "outputs": other["outputs"],
        "resources": [each for each in other["resources"] if each != before.get(each["id"])],
        "without": sorted(before.keys() - {each["id"] for each in other["resources"]}),
    }


def applied(base: AssemblyJson, environment: Environment) -> AssemblyJson | None:
    """The inverse of `difference`. None if the environment takes every default."""
    variants = {tuple(each["keys"]): each for each in base.get("environments", ())}
    selection = selection_for(environment, {key for keys in variants for key in keys})
    if not selection:
        return None
    if selection not in variants:
        raise NotationError(
            f"the stage policy gave {environment.name} another stage when the app was built. "
            "It must depend on the name alone"
        )
    variant = variants[selection]
    resources = {each["id"]: each for each in (*base["resources"], *variant["resources"])}
    offers = {each["id"]: each for each in (*base["offers"], *variant["offers"])}
    return {
        **base,
        "offers": list(offers.values()),
        "constructs": {**base["constructs"], **variant["constructs"]},
        # A function's zip is in the base alone.
        "functions": {
            id: cast(FunctionJson, {**each, **variant["functions"].get(id, {})})
            for id, each in base["functions"].items()
        },
        "outputs": variant["outputs"],
        "resources": [each for id, each in resources.items() if id not in variant["without"]],
        "environments": [],
    }
