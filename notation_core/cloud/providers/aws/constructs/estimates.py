"""Stand-ins for outputs that a first plan cannot know, so that it can check AWS's size limits.

A stand-in has the resource's real name, in the region with the longest name. A bucket's name
depends on the account, so its stand-in is as long as one can be.
"""

from __future__ import annotations

import hashlib
from typing import Any

from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.expansion import App
from notation_core.cloud.model.values import Concat, Output, Ref, Value, map_leaves

_REGION = "ap-southeast-2"
_ACCOUNT = "305718462093"
_BEFORE_THE_NAME = {
    ("aws/queue", "url"): f"https://sqs.{_REGION}.amazonaws.com/{_ACCOUNT}/",
    ("aws/queue", "arn"): f"arn:aws:sqs:{_REGION}:{_ACCOUNT}:",
    ("aws/table", "arn"): f"arn:aws:dynamodb:{_REGION}:{_ACCOUNT}:table/",
    ("aws/schedule", "arn"): f"arn:aws:events:{_REGION}:{_ACCOUNT}:rule/",
}


def estimated(value: Value, app: App) -> Value:
    def stand_in(leaf: Any) -> Value:
        if isinstance(leaf, Concat):
            return Concat(*estimated(leaf.parts, app))
        return _stand_in(leaf, app) if isinstance(leaf, Output) else leaf

    return map_leaves(value, stand_in)


def estimated_log_arn(logs: Definition) -> Value:
    return Concat(f"arn:aws:logs:{_REGION}:{_ACCOUNT}:log-group:", Ref(logs.id, "name"), ":*")


def _stand_in(output: Output, app: App) -> Value:
    kind, logs = app.get(output.construct).type, f"{output.construct}-logs"
    if prefix := _BEFORE_THE_NAME.get((kind, output.name)):
        return Concat(prefix, Ref(output.construct, "name"))
    # As hard to compress as the IDs that AWS makes up.
    noise = hashlib.sha256(output.construct.encode()).hexdigest()
    function = Ref(logs, "function_name")
    others = {
        ("aws/api", "id"): noise[:10],
        ("aws/api", "url"): f"https://{noise[:10]}.execute-api.{_REGION}.amazonaws.com",
        ("aws/bucket", "name"): noise[:63],
        ("aws/bucket", "arn"): f"arn:aws:s3:::{noise[:63]}",
        ("aws/lambda", "name"): function,
        ("aws/lambda", "arn"): Concat(f"arn:aws:lambda:{_REGION}:{_ACCOUNT}:function:", function),
    }
    return others.get((kind, output.name), output if kind.startswith("aws/") else noise)
