"""What others own does not exist in moto, so each lookup first makes an empty one there."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from botocore.exceptions import ClientError

from notation_core.cloud.dev.console import Console
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.contract import variable_name
from notation_core.cloud.model.imports import Import
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.types import Fields
from notation_core.cloud.providers.aws.constructs.bus import ExistingBus
from notation_core.cloud.providers.aws.constructs.parameter import Parameter, ParameterValue
from notation_core.cloud.providers.aws.constructs.secret import Secret
from notation_core.cloud.providers.aws.constructs.table import STREAM_OUTPUT
from notation_core.cloud.providers.aws.resources.dynamodb import ExistingTable, table_shape
from notation_core.cloud.providers.aws.resources.s3 import ExistingBucket
from notation_core.cloud.providers.aws.resources.sns import ExistingTopic
from notation_core.cloud.providers.aws.resources.sqs import ExistingQueue

Make = Callable[[Fields, Context], str]
"""Gives what to look up in place of the param `given`."""

_LABEL = "dev"
_PLACEHOLDER = "placeholder"
# For what another app owns: the service, and what comes before the name.
_ARN_STARTS = {
    "aws/bucket": ("s3", ""),
    "aws/bus": ("events", "event-bus/"),
    "aws/lambda": ("lambda", "function:"),
    "aws/queue": ("sqs", ""),
    "aws/table": ("dynamodb", "table/"),
    "aws/topic": ("sns", ""),
}
_LONGEST_NAME = 63


def _client(service: str, context: Context) -> Any:
    return context.session("aws").client(service)


def _name(params: Fields) -> str:
    return str(params["given"].split(":", 5)[-1])


def _queue(params: Fields, context: Context) -> str:
    sqs, name = _client("sqs", context), _name(params)
    with suppress(sqs.exceptions.QueueNameExists):
        fifo = {"FifoQueue": "true"} if name.endswith(".fifo") else {}
        sqs.create_queue(QueueName=name, Attributes=fifo)
    hidden_for = {"VisibilityTimeout": str(max(30, params["longest_timeout"]))}
    sqs.set_queue_attributes(
        QueueUrl=sqs.get_queue_url(QueueName=name)["QueueUrl"], Attributes=hidden_for
    )
    return str(context.session("aws").arn("sqs", name))


def _table(params: Fields, context: Context) -> str:
    dynamodb, name = _client("dynamodb", context), _name(params)
    with suppress(dynamodb.exceptions.ResourceInUseException):
        dynamodb.create_table(
            **table_shape({**params["stand_in"], "name": name.removeprefix("table/")}),
            StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"},
        )
    return str(context.session("aws").arn("dynamodb", name))


def _bucket(params: Fields, context: Context) -> str:
    _client("s3", context).create_bucket(Bucket=_name(params))
    return str(params["given"])


def _topic(params: Fields, context: Context) -> str:
    fifo = {"FifoTopic": "true"} if _name(params).endswith(".fifo") else {}
    return str(
        _client("sns", context).create_topic(Name=_name(params), Attributes=fifo)["TopicArn"]
    )


def _bus(params: Fields, context: Context) -> str:
    events, name = _client("events", context), _name(params).rpartition("/")[2]
    if name not in (each["Name"] for each in events.list_event_buses()["EventBuses"]):
        events.create_event_bus(Name=name)
    return str(context.session("aws").arn("events", f"event-bus/{name}"))


@dataclass(frozen=True)
class StandIns:
    env_source: Mapping[str, str]
    console: Console
    _explained: set[str] = field(default_factory=set)

    def for_lookup(self, lookup: LookupType) -> LookupType:
        if lookup is Import:
            return replace(lookup, look_up=self._output_of_another_app)
        makers: dict[LookupType, Make] = {
            ExistingBucket: _bucket,
            ExistingBus: _bus,
            ExistingQueue: _queue,
            ExistingTable: _table,
            ExistingTopic: _topic,
            Parameter: self._parameter,
            ParameterValue: self._parameter,
            Secret: self._secret,
        }

        def look_up(params: Fields, context: Context) -> Mapping[str, Any]:
            return lookup.look_up({**params, "given": makers[lookup](params, context)}, context)

        return replace(lookup, look_up=look_up) if lookup in makers else lookup

    def for_any_resource(self, context: Context) -> Fields:
        self.console.say(_LABEL, f"{context.id} is not made here: moto has no Cloud Control")
        return {"identifier": context.token, "outputs": {}, "secret_outputs": {}}

    def _output_of_another_app(self, params: Fields, context: Context) -> Fields:
        theirs = replace(context, stack=params["stack"], first_id=params["construct"])
        name = theirs.cloud_name(_LONGEST_NAME, lowercase=True)
        if params["output"] == "arn" and params["kind"] in _ARN_STARTS:
            service, start = _ARN_STARTS[params["kind"]]
            name += ".fifo" if params["is_fifo"] else ""
            arn = context.session("aws").arn(service, start + name)
            return {"value": f"arn:aws:s3:::{name}" if service == "s3" else arn, "sources": []}
        if params["output"] == STREAM_OUTPUT:
            return {"value": None, "sources": []}
        output = f"{params['stack']}.{params['construct']}.{params['output']}"
        return {"value": self.value_of(output), "sources": []}

    def _parameter(self, params: Fields, context: Context) -> str:
        ssm, name = _client("ssm", context), str(params["given"].rpartition(":parameter")[2])
        if not ssm.get_parameters(Names=[name])["Parameters"]:
            ssm.put_parameter(Name=name, Value=self._value(context), Type="String")
        return name

    def _secret(self, params: Fields, context: Context) -> str:
        secrets = _client("secretsmanager", context)
        name = str(params["given"].rpartition(":secret:")[2])
        try:
            secrets.describe_secret(SecretId=name)
        except ClientError:
            secrets.create_secret(Name=name, SecretString=self._value(context))
        return name

    def _value(self, context: Context) -> str:
        return self.value_of(context.id.rpartition("-")[0])

    def value_of(self, name: str) -> str:
        variable = variable_name(name)
        # moto refuses a policy whose resource is no ARN.
        is_arn = name.lower().endswith("arn")
        default = f"arn:aws:local:::{_PLACEHOLDER}" if is_arn else _PLACEHOLDER
        if variable not in self.env_source and name not in self._explained:
            self._explained.add(name)
            advice = f"To give it another, set {variable} in --env-file"
            self.console.say(_LABEL, f'{name} has the value "{default}". {advice}')
        return self.env_source.get(variable, default)
