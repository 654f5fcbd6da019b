"""Reads what a local deploy made, in the terms of the parts that run it."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from moto.core.models import DEFAULT_ACCOUNT_ID

from notation_core.cloud.dev.consumers import ConsumerSpec
from notation_core.cloud.dev.events import RetryLimits
from notation_core.cloud.dev.functions import FunctionSpec
from notation_core.cloud.dev.gateway import ApiSpec
from notation_core.cloud.dev.routing import Authorizer, Route
from notation_core.cloud.dev.schedules import ScheduleSpec
from notation_core.cloud.dev.streams import StreamSpec
from notation_core.cloud.model.types import Fields, ResourceType
from notation_core.cloud.providers.aws.resources import events, http_api, mappings, routes, sqs
from notation_core.cloud.providers.aws.resources.alias import qualified
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.function_url import FunctionUrl
from notation_core.cloud.providers.aws.resources.invoking import InvokeConfig
from notation_core.cloud.providers.aws.route_keys import FALLBACK
from notation_core.cloud.state.model import Record

if TYPE_CHECKING:
    from types_boto3_lambda import LambdaClient


class Deployed:
    def __init__(self, records: Mapping[str, Record]) -> None:
        self._records = {id: each for id, each in records.items() if each.status != "creating"}

    def functions(
        self, lambda_: LambdaClient, code_root: Path, variables: Mapping[str, str]
    ) -> Iterator[FunctionSpec]:
        """`variables` replace the function's own endpoints and credentials, if it sets any."""
        ids = {values["name"]: id for id, values in self._of(Function).items()}
        pages = lambda_.get_paginator("list_functions").paginate()
        for actual in (each for page in pages for each in page["Functions"]):
            own = actual.get("Environment", {}).get("Variables", {})
            kept = {name: own[name] for name in own if not _leads_elsewhere(name)}
            if actual["FunctionName"] in ids:
                yield FunctionSpec(
                    id=ids[actual["FunctionName"]],
                    name=actual["FunctionName"],
                    arn=actual["FunctionArn"],
                    runtime=actual["Runtime"],
                    handler=actual["Handler"],
                    timeout=actual["Timeout"],
                    memory=actual["MemorySize"],
                    code=code_root / base64.b64decode(actual["CodeSha256"]).hex(),
                    environment={**kept, **variables},
                )

    def apis(self) -> Iterator[ApiSpec]:
        integrations = self._by("id", routes.Integration)
        authorizers = self._by("id", routes.Authorizer)

        def route(values: Fields) -> Route:
            jwt = authorizers.get(values["authorizer"])
            authorizer = (
                Authorizer(jwt["issuer"], jwt["audience"], values["scopes"]) if jwt else None
            )
            function = integrations[values["integration"]]["function_arn"]
            return Route(values["route_key"], function, authorizer)

        for id, api in self._of(http_api.Api).items():
            own = [
                route(r) for r in self._of(routes.Route).values() if r["api_id"] == api["api_id"]
            ]
            yield ApiSpec(id, api["api_id"], DEFAULT_ACCOUNT_ID, own, api["cors"] or {})
        for id, url in self._of(FunctionUrl).items():
            only = Route(FALLBACK, url["function"], needs_signature=url["auth"] != "NONE")
            yield ApiSpec(
                id, id, DEFAULT_ACCOUNT_ID, [only], url["cors"] or {}, is_function_url=True
            )

    def consumers(self) -> Iterator[ConsumerSpec]:
        queues = self._by("arn", sqs.Queue) | self._by("arn", sqs.ExistingQueue)
        for id, mapping in self._of(mappings.EventSourceMapping).items():
            if queue := queues.get(mapping["queue_arn"]):
                yield ConsumerSpec(
                    queue_id=self._records[id].construct,
                    queue_url=queue["url"],
                    queue_arn=queue["arn"],
                    function=mapping["function_arn"],
                    batch_size=mapping["batch_size"],
                    batch_window=mapping["batch_window"],
                    filters=tuple(map(json.dumps, mapping["filters"] or ())),
                )

    def streams(self) -> Iterator[tuple[str, StreamSpec]]:
        """Each with a key that lasts as long as its place in the stream should."""
        for id, mapping in self._of(mappings.StreamMapping).items():
            spec = StreamSpec(
                table_id=self._records[id].construct,
                stream_arn=mapping["stream_arn"],
                function=mapping["function_arn"],
                start=mapping["start"],
                batch_size=mapping["batch_size"],
                filters=tuple(map(json.dumps, mapping["filters"] or ())),
                retries=mapping["retries"],
                max_event_age=mapping["max_event_age"],
                bisect=mapping["bisect"],
                on_failure=mapping["on_failure"],
            )
            yield self._records[id].token, spec

    def retry_limits(self) -> Iterator[tuple[str, RetryLimits]]:
        for each in self._of(InvokeConfig).values():
            name = ":".join(filter(None, (each["function"], each["alias"])))
            yield name, RetryLimits(each["retries"], each["max_event_age"], each["on_failure"])

    def schedules(self) -> Iterator[ScheduleSpec]:
        targets = self._by("rule", events.Target)
        for id, rule in self._of(events.Rule).items():
            if rule["schedule"] and (target := targets.get(rule["name"])):
                function, template = qualified(target), target["input_template"]
                timing = rule["schedule"], rule["enabled"]
                yield ScheduleSpec(id, *timing, function, template, rule["arn"])

    def _of(self, resource: ResourceType) -> dict[str, Fields]:
        return {id: each.values for id, each in self._records.items() if each.type == resource.type}

    def _by(self, field: str, resource: ResourceType) -> dict[str, Fields]:
        return {values[field]: values for values in self._of(resource).values()}


def _leads_elsewhere(variable: str) -> bool:
    return variable.startswith(("AWS_ENDPOINT_URL", "AWS_IGNORE_CONFIGURED", "AWS_PROFILE"))
