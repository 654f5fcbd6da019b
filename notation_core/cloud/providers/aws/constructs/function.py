"""`lambda()`: a function with its log group, role, policy and zip."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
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
from notation_core.cloud.providers.aws import grants
from notation_core.cloud.providers.aws.constructs.function_settings import (
    FunctionSettings,
    LocalCode,
    S3Code,
    TargetCode,
)
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    AwsInfra,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
)
from notation_core.cloud.providers.aws.entrances import failure_grants, retry_limits
from notation_core.cloud.providers.aws.estimates import arn_start, estimated
from notation_core.cloud.providers.aws.resources.code import Zip
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.iam import (
    Allowance,
    Role,
    RolePolicy,
    statements_for,
)
from notation_core.cloud.providers.aws.resources.invoking import InvokeConfig, Provisioned
from notation_core.cloud.providers.aws.resources.logs import LogGroup
from notation_core.cloud.providers.aws.sources import HandlerKind, Trigger, delivery
from notation_core.shared.messages.assembling import PrebuiltCode

_TRUST_LAMBDA = {
    "Effect": "Allow",
    "Principal": {"Service": "lambda.amazonaws.com"},
    "Action": "sts:AssumeRole",
}
_TRACING_ACTIONS = ("xray:PutTelemetryRecords", "xray:PutTraceSegments")
_VPC_ACTIONS = """AssignPrivateIpAddresses CreateNetworkInterface DeleteNetworkInterface
DescribeNetworkInterfaces DescribeSubnets UnassignPrivateIpAddresses"""
# Only the calls of a function's own code have this key.
_ONLY_FOR_LAMBDA = {"Null": {"lambda:SourceFunctionArn": ["true"]}}
_LOG_ACTIONS = ("logs:CreateLogStream", "logs:PutLogEvents")
# What fits in the 20 KB of a function's policy, with the longest names.
_MAX_PERMISSIONS = 45
# A function's outputs that its log group knows before the function exists.
_EARLY_OUTPUTS = {"name": "function_name", "arn": "function_arn"}
# Node has these by default, and Lambda turns them off. Node 18 would not start with them.
_ES_MODULE_FLAGS = "--experimental-require-module --experimental-detect-module"
_FIRST_NODE_WITH_THE_FLAGS = 20

Triggers = Sequence[Trigger]
ANY_EVENT = HandlerKind(
    "event",
    "Needs no wiring. It gets, unchanged, each event that no other handler claims. One at most.",
    "AnyEvent",
    maker="MakesEventHandler",
)


def _triggers(function: str, app: App) -> Iterator[Trigger]:
    for source in app.wired_to(function):
        infra = app.types[source.type]
        if isinstance(infra, AwsInfra) and infra.trigger:
            yield infra.trigger(source)


def _by_handler(triggers: Triggers, takes_the_rest: Sequence[str]) -> dict[str, list[str]]:
    found = {name: ["any other event"] for name in takes_the_rest}
    for trigger in triggers:
        found.setdefault(trigger.handler.name, []).append(trigger.shown_as)
    return found


def _expand(
    function: Construct[FunctionSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings, triggers = function.settings, list(_triggers(function.id, app))
    _check(function, triggers, app)
    logs = group.add(LogGroup, "logs", {"retention_days": settings.log_retention_days})
    role = group.add(
        Role, "role", {"trust": [_TRUST_LAMBDA], "boundary": settings.permissions_boundary}
    )
    policy = group.add(RolePolicy, "policy", _policy(function, triggers, role, logs, app))
    environment = {
        "variables": _variables(function, app),
        "delivery": None if settings.code else delivery(triggers, app.reads(function.id)),
    }
    takes_the_rest = [
        name for name, kind in app.handlers(function.id).items() if kind == ANY_EVENT.name
    ]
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
        "vpc": settings.vpc and dict(settings.vpc),
        "tracing": settings.tracing or None,
        "storage": settings.ephemeral_storage,
        "kms_key": settings.kms_key,
        "takes_any_event": bool(takes_the_rest) or None,
        **_with_early_outputs(environment, lambda other: _reads(other, function.id, app), app),
        "estimate": None if is_known(environment) else estimated(environment, app),
        **_code(function, group),
    }
    made = group.add(Function, "", config, after=[policy])
    own = {"function": ref(made, "name")}
    if limits := retry_limits(settings, function.site, app):
        group.add(InvokeConfig, "retries", {**own, **limits})
    if count := settings.provisioned_concurrency:
        group.add(
            Provisioned, "provisioned", {**own, "revision": ref(made, "revision"), "count": count}
        )
    group.describe_function(
        timeout=settings.timeout,
        memory=settings.memory,
        triggers=_by_handler(triggers, takes_the_rest),
        grants=[line for grant in settings.grants for line in grants.describe(grant, app)],
        code=_to_package(settings),
    )
    return {
        "id": function.id,
        "name": ref(made, "name"),
        "arn": ref(made, "arn"),
        "logGroupName": ref(logs, "name"),
    }


def _check(function: Construct[FunctionSettings], triggers: Triggers, app: App) -> None:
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
    if function.settings.provisioned_concurrency and not triggers:
        app.report(
            f"{function.id} has no trigger, and callers by name never reach provisioned instances",
            function.site,
            "remove provisionedConcurrency, or give it a functionUrl",
        )
    invokers = {each.invoker for each in triggers if each.invoker}
    if len(invokers) > _MAX_PERMISSIONS:
        labels = {f"{app.types[app.get(id).type].label}s" for id in invokers}
        app.report(
            f"{len(invokers)} {' and '.join(sorted(labels))} invoke {function.id}, "
            f"and a function's policy has room for {_MAX_PERMISSIONS}",
            function.site,
            "move some handlers to another function",
        )


def _variables(function: Construct[FunctionSettings], app: App) -> Mapping[str, Value]:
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


def _default_handler(settings: FunctionSettings) -> str:
    code = settings.code
    if isinstance(code, LocalCode) and code.type == "file":
        return f"{PurePosixPath(code.path).stem}.handler"
    if isinstance(code, TargetCode) and settings.runtime.startswith("python"):
        return "lambda_function.handler"  # Where Pants puts it.
    return "index.handler"


def _to_package(settings: FunctionSettings) -> PrebuiltCode | None:
    code = settings.code
    if isinstance(code, LocalCode):
        return {"type": code.type, "source": code.path, "expected": None}
    if not isinstance(code, TargetCode):
        return None
    handler = None if settings.layers else settings.handler or _default_handler(settings)
    expected = (settings.runtime, settings.architecture, handler)
    return {"type": code.type, "source": code.address, "expected": expected}


def _code(function: Construct[FunctionSettings], group: ResourceGroup) -> Mapping[str, Value]:
    code = function.settings.code
    if isinstance(code, S3Code):
        return {"code": {"bucket": code.bucket, "key": code.key, "version": code.version}}
    zipped = group.add(Zip, "zip", {"code": FunctionCode(function.id)})
    return {"code": FunctionCode(function.id), "staging_bucket": ref(zipped, "bucket")}


def _allowances(settings: FunctionSettings, triggers: Triggers, app: App) -> Iterator[Allowance]:
    given = [*settings.grants, *failure_grants(settings)]
    for trigger in triggers:
        given += trigger.grants
        yield from (Allowance(*pair) for pair in trigger.allows)
        if trigger.decrypts:
            yield from grants.key_allowances(trigger.decrypts, ["Decrypt"], app)
    for grant in given:
        yield from grants.allowances(grant, app)
    # None of these can be limited to a resource.
    if settings.tracing:
        yield from (Allowance(action, "*") for action in _TRACING_ACTIONS)
    if settings.vpc:
        yield from (
            Allowance(f"ec2:{name}", "*", _ONLY_FOR_LAMBDA) for name in _VPC_ACTIONS.split()
        )


def _policy(
    function: Construct[FunctionSettings],
    triggers: Triggers,
    role: Definition,
    logs: Definition,
    app: App,
) -> Mapping[str, Value]:
    allowed = list(_allowances(function.settings, triggers, app))
    estimated_logs = Concat(arn_start("logs") + "log-group:", ref(logs, "name"), ":*")

    def with_logs(arn: Value) -> Value:
        return statements_for([*allowed, *(Allowance(action, arn) for action in _LOG_ACTIONS)])

    return {
        "role": ref(role, "name"),
        # A policy can name a function that does not exist yet, so two may invoke each other.
        "statements": _with_early_outputs(
            with_logs(Concat(ref(logs, "arn"), ":*")), lambda _: True, app
        ),
        "estimate": estimated(with_logs(estimated_logs), app),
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


def _early_name(function: str) -> Value:
    return Ref(f"{function}-logs", _EARLY_OUTPUTS["name"])


Lambda = define_construct(
    "aws/lambda",
    made_by=Factory("lambda", "lambda", result="LambdaFunction"),
    label="function",
    settings=FunctionSettings,
    expand=_expand,
    outputs={
        "id": OWN_ID,
        "name": OutputInfo("Its name in Lambda.", _early_name),
        "arn": OutputInfo(
            "Its ARN.", lambda id: Concat(arn_start("lambda") + "function:", _early_name(id))
        ),
        "logGroupName": OutputInfo("Where its logs go."),
    },
    grants=Grants(
        "Lets another function invoke this one.",
        "lambda",
        {"": "InvokeFunction"},
        shorthand="grantInvoke",
    ),
)
