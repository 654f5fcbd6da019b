"""What others own does not exist in moto, so each lookup first makes an empty one there."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from botocore.exceptions import ClientError

from notation_core.cloud.dev.console import Console
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.contract import variable_name
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.types import Fields
from notation_core.cloud.providers.aws.constructs.bus import ExistingBus
from notation_core.cloud.providers.aws.constructs.parameter import Parameter, ParameterValue
from notation_core.cloud.providers.aws.constructs.secret import Secret
from notation_core.cloud.providers.aws.resources.dynamodb import ExistingTable, table_shape
from notation_core.cloud.providers.aws.resources.s3 import ExistingBucket
from notation_core.cloud.providers.aws.resources.sns import ExistingTopic
from notation_core.cloud.providers.aws.resources.sqs import ExistingQueue

Make = Callable[[Fields, Context], str]
"""Gives what to look up in place of the param `given`."""

_LABEL = "dev"
_PLACEHOLDER = "placeholder"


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

    def for_lookup(self, lookup: LookupType) -> LookupType:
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
        construct = context.id.rpartition("-")[0]
        variable = variable_name(construct)
        if variable not in self.env_source:
            advice = f"To give it another, set {variable} in --env-file"
            self.console.say(_LABEL, f'{construct} has the value "{_PLACEHOLDER}". {advice}')
        return self.env_source.get(variable, _PLACEHOLDER)
