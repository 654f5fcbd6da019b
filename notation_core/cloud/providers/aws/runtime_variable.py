"""The codec for NOTATION_RUNTIME, which `sdk/runtime/delivery.ts` reads in the function.

A runtime is `{"routes": {api ID: {route key: export}}, "queues": {ARN: export}, "outputs": {}}`
in every form, so that a function read back from AWS compares equal to the one that was deployed.
Each other noun of `sources.ArnInEvent` that a function has gets a section like `queues`.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

RUNTIME_VARIABLE = "NOTATION_RUNTIME"
ENVIRONMENT_LIMIT = 4096

_COMPRESSED = "z1:"
_ENTRIES_SHOWN = 5
_OTHER_SECTIONS = ("apis", "dispatch", "outputs", "routes")

Runtime = Mapping[str, Any]
_EMPTY: Runtime = {"routes": {}, "queues": {}, "outputs": {}}


class EnvironmentTooLargeError(ValueError):
    pass


def arn_sections(holder: Mapping[str, Any]) -> dict[str, Any]:
    """Of a delivery, a runtime or a compact form: the sources that an ARN names, by plural noun."""
    return {name: part for name, part in holder.items() if name not in _OTHER_SECTIONS}


def encode_environment(variables: Mapping[str, str], runtime: Runtime | None) -> dict[str, str]:
    """The function's variables, with its runtime, if any, in the most readable form that fits."""
    sizes = []
    candidates = [dict(variables)]
    if runtime:
        candidates = [{**variables, RUNTIME_VARIABLE: form} for form in _forms(runtime)]
    for environment in candidates:
        sizes.append(environment_size(environment))
        if sizes[-1] <= ENVIRONMENT_LIMIT:
            return environment
    largest = _largest_entries(variables, runtime or _EMPTY)
    raise EnvironmentTooLargeError(
        f"its environment needs {min(sizes):,} bytes, and Lambda allows {ENVIRONMENT_LIMIT:,}. "
        f"The largest entries, before compression: {largest}. "
        "Shorten them, or move some handlers to another function"
    )


def decode_environment(environment: Mapping[str, str]) -> tuple[dict[str, str], Runtime | None]:
    """The inverse of `encode_environment`. The runtime is None if it is missing or damaged."""
    variables = dict(environment)
    try:
        return variables, _decode(variables.pop(RUNTIME_VARIABLE))
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error):
        return variables, None


def environment_size(environment: Mapping[str, str]) -> int:
    """Lambda measures the variables as compact JSON, escaped quotes included."""
    return len(_utf8(_json(environment)))


def _forms(runtime: Runtime) -> tuple[str, str, str]:
    compact = _json(_compact_form(runtime))
    compressed = _COMPRESSED + base64.b64encode(zlib.compress(_utf8(compact), 9)).decode()
    return _json(_plain_form(runtime)), compact, compressed


def _plain_form(runtime: Runtime) -> dict[str, Any]:
    dispatch = {
        f"{api_id} {key}": {"export": export, "match": {"routeKey": key, "apiId": api_id}}
        for api_id, routes in runtime["routes"].items()
        for key, export in routes.items()
    }
    for section, sources in arn_sections(runtime).items():
        for arn, export in sources.items():
            name = arn.rpartition(":")[2]
            entry = {"export": export, "match": {f"{section.removesuffix('s')}Arn": arn}}
            dispatch[arn if name in dispatch else name] = entry
    return {"dispatch": dispatch, "outputs": runtime["outputs"]}


def _compact_form(runtime: Runtime) -> dict[str, Any]:
    def by_export(sources: Mapping[str, str]) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for source, export in sorted(sources.items()):
            grouped.setdefault(export, []).append(source)
        return grouped

    return {
        "routes": {api_id: by_export(routes) for api_id, routes in runtime["routes"].items()},
        **{section: by_export(sources) for section, sources in arn_sections(runtime).items()},
        "outputs": runtime["outputs"],
    }


def _decode(encoded: str) -> Runtime:
    def by_source(grouped: Mapping[str, list[str]]) -> dict[str, str]:
        return {source: export for export, sources in grouped.items() for source in sources}

    if encoded.startswith(_COMPRESSED):
        encoded = zlib.decompress(base64.b64decode(encoded[len(_COMPRESSED) :])).decode()
    form = json.loads(encoded)
    routes = {api_id: by_source(grouped) for api_id, grouped in form.get("routes", {}).items()}
    sections = {name: by_source(part) for name, part in arn_sections(form).items()}
    for entry in form.get("dispatch", {}).values():
        match = entry["match"]
        if "routeKey" in match:
            routes.setdefault(match["apiId"], {})[match["routeKey"]] = entry["export"]
        else:
            [(key, arn)] = match.items()
            sections.setdefault(f"{key.removesuffix('Arn')}s", {})[arn] = entry["export"]
    return {"routes": routes, "queues": {}, **sections, "outputs": form.get("outputs", {})}


def _largest_entries(variables: Mapping[str, str], runtime: Runtime) -> str:
    entries: dict[str, object] = {
        f"the variable {name}": {name: variables[name]} for name in variables
    }
    entries.update({f"the output {key}": {key: value} for key, value in runtime["outputs"].items()})
    compact = _compact_form(runtime)
    if routes := sum(len(routes) for routes in runtime["routes"].values()):
        entries[f"{routes} routes" if routes > 1 else "1 route"] = compact["routes"]
    for section, sources in arn_sections(compact).items():
        if sources:
            entries[f"the {section} that it consumes"] = sources
    sizes = sorted((-len(_utf8(_json(value))), label) for label, value in entries.items())
    return ", ".join(f"{label} ({-size:,} bytes)" for size, label in sizes[:_ENTRIES_SHOWN])


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
