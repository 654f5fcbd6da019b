"""The codec for NOTATION_RUNTIME, which `sdk/runtime/delivery.ts` reads in the function.

A runtime is `{"routes": {api ID: {route key: export}}, "queues": {ARN: export}, "outputs": {}}`
in every form, so that a function read back from AWS compares equal to the one that was deployed.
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

Runtime = Mapping[str, Any]
_EMPTY: Runtime = {"routes": {}, "queues": {}, "outputs": {}}


class EnvironmentTooLargeError(ValueError):
    pass


def encode_environment(variables: Mapping[str, str], runtime: Runtime | None) -> dict[str, str]:
    """The function's variables, with its runtime, if any, in the most readable form that fits."""
    sizes = []
    for added in [{RUNTIME_VARIABLE: form} for form in _forms(runtime)] if runtime else [{}]:
        environment = {**variables, **added}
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
    for arn, export in runtime["queues"].items():
        dispatch[arn.rpartition(":")[2]] = {"export": export, "match": {"queueArn": arn}}
    return {"dispatch": dispatch, "outputs": runtime["outputs"]}


def _compact_form(runtime: Runtime) -> dict[str, Any]:
    def by_export(sources: Mapping[str, str]) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for source, export in sorted(sources.items()):
            grouped.setdefault(export, []).append(source)
        return grouped

    return {
        "routes": {api_id: by_export(routes) for api_id, routes in runtime["routes"].items()},
        "queues": by_export(runtime["queues"]),
        "outputs": runtime["outputs"],
    }


def _decode(encoded: str) -> Runtime:
    def by_source(grouped: Mapping[str, list[str]]) -> dict[str, str]:
        return {source: export for export, sources in grouped.items() for source in sources}

    if encoded.startswith(_COMPRESSED):
        encoded = zlib.decompress(base64.b64decode(encoded[len(_COMPRESSED) :])).decode()
    form = json.loads(encoded)
    routes = {api_id: by_source(grouped) for api_id, grouped in form.get("routes", {}).items()}
    queues = by_source(form.get("queues", {}))
    for entry in form.get("dispatch", {}).values():
        match = entry["match"]
        if "queueArn" in match:
            queues[match["queueArn"]] = entry["export"]
        else:
            routes.setdefault(match["apiId"], {})[match["routeKey"]] = entry["export"]
    return {"routes": routes, "queues": queues, "outputs": form.get("outputs", {})}


def _largest_entries(variables: Mapping[str, str], runtime: Runtime) -> str:
    entries: dict[str, object] = {
        f"the variable {name}": {name: variables[name]} for name in variables
    }
    entries.update({f"the output {key}": {key: value} for key, value in runtime["outputs"].items()})
    compact = _compact_form(runtime)
    if routes := sum(len(routes) for routes in runtime["routes"].values()):
        entries[f"{routes} routes" if routes > 1 else "1 route"] = compact["routes"]
    if runtime["queues"]:
        entries["the queues that it consumes"] = compact["queues"]
    sizes = sorted((-len(_utf8(_json(value))), label) for label, value in entries.items())
    return ", ".join(f"{label} ({-size:,} bytes)" for size, label in sizes[:_ENTRIES_SHOWN])


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
