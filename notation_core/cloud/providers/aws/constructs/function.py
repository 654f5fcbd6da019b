"""`lambda()`: a function with its log group, role, policy and zip."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct, define_infra
from notation_core.cloud.model.values import (
    Concat,
    FunctionCode,
    Output,
    Ref,
    Value,
    is_known,
    leaves,
    map_leaves,
)
from notation_core.cloud.providers.aws.constructs import grants
from notation_core.cloud.providers.aws.constructs.estimates import estimated, estimated_log_arn
from notation_core.cloud.providers.aws.constructs.function_settings import (
    LambdaSettings,
    LocalCode,
    S3Code,
)
from notation_core.cloud.providers.aws.constructs.schedule import Schedule, ScheduleSettings
from notation_core.cloud.providers.aws.constructs.wiring import (
    ApiRoute,
    Consumer,
    ConsumerSettings,
    RouteSettings,
)
from notation_core.cloud.providers.aws.resources.code import Zip
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.iam import Role, RolePolicy, statements_for
from notation_core.cloud.providers.aws.resources.logs import LogGroup

_TRUST_LAMBDA = {
    "Effect": "Allow",
    "Principal": {"Service": "lambda.amazonaws.com"},
    "Action": "sts:AssumeRole",
}
_LOG_ACTIONS = ("logs:CreateLogStream", "logs:PutLogEvents")
_CONSUMER_ACTIONS = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
# What fits in the 20 KB of a function's policy, with the longest names.
_MAX_PERMISSIONS = 45
# A function's outputs that its log group knows before the function exists.
_EARLY_OUTPUTS = {"name": "function_name", "arn": "function_arn"}
# Node has these by default, and Lambda turns them off. Node 18 would not start with them.
_ES_MODULE_FLAGS = "--experimental-require-module --experimental-detect-module"
_FIRST_NODE_WITH_THE_FLAGS = 20


@dataclass(frozen=True)
class _Triggers:
    routes: list[RouteSettings]
    consumers: list[ConsumerSettings]
    schedules: list[Construct[ScheduleSettings]]

    @classmethod
    def of(cls, function: str, app: App) -> _Triggers:
        def wired(infra: Any) -> list[Construct[Any]]:
            return [item for item in app.all(infra) if item.settings.handler.function == function]

        return cls(
            [route.settings for route in wired(ApiRoute)],
            [consumer.settings for consumer in wired(Consumer)],
            wired(Schedule),
        )

    @property
    def apis(self) -> list[str]:
        return sorted({route.api.id for route in self.routes})

    def by_handler(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for handler, text in (
            *((route.handler, f"{route.key} on {route.api.id}") for route in self.routes),
            *((consumer.handler, f"queue {consumer.queue.id}") for consumer in self.consumers),
            *((item.settings.handler, item.settings.schedule) for item in self.schedules),
        ):
            found.setdefault(handler.name, []).append(text)
        return found


def _expand(
    function: Construct[LambdaSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings, triggers = function.settings, _Triggers.of(function.id, app)
    _check(function, triggers, app)
    logs = group.add(LogGroup, "logs", {"retention_days": settings.log_retention_days})
    role = group.add(
        Role, "role", {"trust": [_TRUST_LAMBDA], "boundary": settings.permissions_boundary}
    )
    policy = group.add(RolePolicy, "policy", _policy(function, triggers, role, logs, app))
    environment = {
        "variables": _variables(function, app),
        "delivery": None if settings.code else _delivery(function.id, triggers, app),
    }
    config = {
        "name": ref(logs, "function_name"),
        "role": ref(role, "arn"),
        "runtime": settings.runtime,
        "handler": settings.handler or _default_handler(settings),
        "timeout": settings.timeout,
        "memory": settings.memory,
        "architecture": settings.architecture,
        "description": settings.description,
        "layers": settings.layers,
        "reserved_concurrency": settings.reserved_concurrency,
        **_with_early_outputs(environment, lambda other: _reads(other, function.id, app), app),
        "estimate": None if is_known(environment) else estimated(environment, app),
        **_code(function, group),
    }
    made = group.add(Function, "", config, after=[policy])
    group.describe_function(
        timeout=settings.timeout,
        memory=settings.memory,
        triggers=triggers.by_handler(),
        grants=[line for grant in settings.grants for line in grants.describe(grant)],
        code=settings.code.model_dump() if isinstance(settings.code, LocalCode) else None,
    )
    return {
        "id": function.id,
        "name": ref(made, "name"),
        "arn": ref(made, "arn"),
        "logGroupName": ref(logs, "name"),
    }


def _check(function: Construct[LambdaSettings], triggers: _Triggers, app: App) -> None:
    if function.phase == "infra" and function.settings.code is None:
        app.report(
            f"the function {function.id} is declared in infra, and has no code",
            function.site,
            'give it code: { type: "zip", path }, or call lambda() in a runtime module',
        )
    if function.phase == "runtime" and function.settings.code is not None:
        app.report(
            f"the function {function.id} is built from its handlers, so it cannot have `code`",
            function.site,
            "remove `code`, or call lambda() in an infra module",
        )
    if (sources := len(triggers.apis) + len(triggers.schedules)) > _MAX_PERMISSIONS:
        app.report(
            f"{sources} APIs and schedules invoke {function.id}, "
            f"and a function's policy has room for {_MAX_PERMISSIONS}",
            function.site,
            "move some handlers to another function",
        )


def _variables(function: Construct[LambdaSettings], app: App) -> Mapping[str, Value]:
    variables = function.settings.environment
    if not app.ships_es_modules(function.id):
        return variables
    major = int(function.settings.runtime.removeprefix("nodejs").removesuffix(".x"))
    if major < _FIRST_NODE_WITH_THE_FLAGS:
        return variables
    own = variables.get("NODE_OPTIONS")
    if own is None:
        return {**variables, "NODE_OPTIONS": _ES_MODULE_FLAGS}
    return {**variables, "NODE_OPTIONS": Concat(f"{_ES_MODULE_FLAGS} ", own)}


def _default_handler(settings: LambdaSettings) -> str:
    code = settings.code
    if isinstance(code, LocalCode) and code.type == "file":
        return f"{PurePosixPath(code.path).stem}.handler"
    return "index.handler"


def _code(function: Construct[LambdaSettings], group: ResourceGroup) -> Mapping[str, Value]:
    code = function.settings.code
    if isinstance(code, S3Code):
        return {"code": {"bucket": code.bucket, "key": code.key, "version": code.version}}
    zipped = group.add(Zip, "zip", {"code": FunctionCode(function.id)})
    return {"code": FunctionCode(function.id), "staging_bucket": ref(zipped, "bucket")}


def _policy(
    function: Construct[LambdaSettings],
    triggers: _Triggers,
    role: Definition,
    logs: Definition,
    app: App,
) -> Mapping[str, Value]:
    allowed = [pair for grant in function.settings.grants for pair in grants.allowances(grant)]
    for consumer in triggers.consumers:
        allowed += [(action, Output(consumer.queue.id, "arn")) for action in _CONSUMER_ACTIONS]

    def with_logs(arn: Value) -> Value:
        return statements_for([*allowed, *((action, arn) for action in _LOG_ACTIONS)])

    return {
        "role": ref(role, "name"),
        # A policy can name a function that does not exist yet, so two may invoke each other.
        "statements": _with_early_outputs(
            with_logs(Concat(ref(logs, "arn"), ":*")), lambda _: True, app
        ),
        "estimate": estimated(with_logs(estimated_log_arn(logs)), app),
    }


def _delivery(function: str, triggers: _Triggers, app: App) -> Value:
    def routes_of(api: str) -> dict[str, str]:
        return {route.key: route.handler.name for route in triggers.routes if route.api.id == api}

    return {
        "apis": [{"id": Output(api, "id"), "routes": routes_of(api)} for api in triggers.apis],
        "queues": [
            {"arn": Output(consumer.queue.id, "arn"), "handler": consumer.handler.name}
            for consumer in triggers.consumers
        ],
        "outputs": app.reads(function),
    }


def _is_of_a_function(leaf: object, app: App) -> bool:
    return (
        isinstance(leaf, Output)
        and leaf.name in _EARLY_OUTPUTS
        and app.get(leaf.construct).type == "aws/lambda"
    )


def _with_early_outputs(value: Value, applies_to: Callable[[str], bool], app: App) -> Value:
    """`value`, with the chosen functions' names and ARNs taken from their log groups."""

    def change(leaf: Any) -> Value:
        if isinstance(leaf, Concat):
            return Concat(*map_leaves(leaf.parts, change))
        if _is_of_a_function(leaf, app) and applies_to(leaf.construct):
            return Ref(f"{leaf.construct}-logs", _EARLY_OUTPUTS[leaf.name])
        return leaf

    return map_leaves(value, change)


def _reads(reader: str, target: str, app: App) -> bool:
    """Whether `reader` is `target`, or needs its name or ARN through any chain of functions."""
    seen, waiting = {reader}, [reader]
    while waiting and target not in seen:
        current = waiting.pop()
        values = leaves((app.get(current).settings.environment, app.reads(current)))
        found = {leaf.construct for leaf in values if _is_of_a_function(leaf, app)} - seen
        seen |= found
        waiting += found
    return target in seen


Lambda = define_infra("aws/lambda", settings=LambdaSettings, expand=_expand, label="function")
