"""Stand-ins for outputs that a first plan cannot know, so that it can check AWS's size limits.

A stand-in has the resource's real name, in the region with the longest name.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from notation_core.cloud.model.expansion import App
from notation_core.cloud.model.values import Concat, DeploymentValue, Output, Ref, Value, map_leaves
from notation_core.cloud.providers.aws.declaring import AwsInfra

REGION = "ap-southeast-2"
ACCOUNT = "305718462093"


def arn_start(service: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:"


def name_after(start: str) -> Callable[[str], Value]:
    """For an output that ends in the name of the construct's main resource."""
    return lambda id: Concat(start, Ref(id, "name"))


def noise(id: str, length: int = 64) -> str:
    """As hard to compress as the IDs that AWS makes up."""
    return hashlib.sha256(id.encode()).hexdigest()[:length]


def estimated(value: Value, app: App) -> Value:
    def stand_in(leaf: Any) -> Value:
        if isinstance(leaf, Concat):
            return Concat(*estimated(leaf.parts, app))
        if isinstance(leaf, DeploymentValue):
            return {"aws.account": ACCOUNT, "aws.region": REGION}.get(leaf.name, leaf)
        return _stand_in(leaf, app) if isinstance(leaf, Output) else leaf

    return map_leaves(value, stand_in)


def _stand_in(output: Output, app: App) -> Value:
    infra = app.types[app.get(output.construct).type]
    if not isinstance(infra, AwsInfra):
        return noise(output.construct)
    if output.name in infra.on_request or infra.is_existing:
        return _as_given(output, app)
    info = infra.output_info.get(output.name)
    return info.estimate(output.construct) if info and info.estimate else output


def _as_given(output: Output, app: App) -> Value:
    """For what others own. A parameter's value could be of any length, so it counts as empty."""
    if output.name == "id":
        return output.construct
    given = getattr(app.get(output.construct).settings, "arn", "")
    if not isinstance(given, str):
        return noise(output.construct)
    return given.rpartition(":")[2] if output.name == "name" else given
