"""Reads what a local deploy made, in the terms of the parts that run it."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from moto.core.models import DEFAULT_ACCOUNT_ID

from notation_core.cloud.dev.consumers import ConsumerSpec
from notation_core.cloud.dev.functions import FunctionSpec
from notation_core.cloud.dev.gateway import ApiSpec
from notation_core.cloud.dev.routing import Authorizer, Route
from notation_core.cloud.dev.schedules import ScheduleSpec
from notation_core.cloud.model.types import Fields, ResourceType
from notation_core.cloud.providers.aws.resources import events, http_api, routes, sqs, triggers
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.state.model import Record

if TYPE_CHECKING:
    from types_boto3_lambda import LambdaClient


class Deployed:
    def __init__(self, records: Mapping[str, Record]) -> None:
        self._records = [record for record in records.values() if record.status != "creating"]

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

    def consumers(self) -> Iterator[ConsumerSpec]:
        for mapping in self._of(triggers.EventSourceMapping).values():
            for id, queue in self._of(sqs.Queue).items():
                if queue["arn"] == mapping["queue_arn"]:
                    yield ConsumerSpec(
                        queue_id=id,
                        queue_url=queue["url"],
                        queue_arn=queue["arn"],
                        function=mapping["function_arn"],
                        batch_size=mapping["batch_size"],
                        batch_window=mapping["batch_window"],
                    )

    def schedules(self) -> Iterator[ScheduleSpec]:
        targets = self._by("rule", events.Target)
        for id, rule in self._of(events.Rule).items():
            if target := targets.get(rule["name"]):
                function, template = target["function_arn"], target["input_template"]
                yield ScheduleSpec(id, rule["schedule"], rule["enabled"], function, template)

    def _of(self, resource: ResourceType) -> dict[str, Fields]:
        return {
            record.id: record.values for record in self._records if record.type == resource.type
        }

    def _by(self, field: str, resource: ResourceType) -> dict[str, Fields]:
        return {values[field]: values for values in self._of(resource).values()}


def _leads_elsewhere(variable: str) -> bool:
    return variable.startswith(("AWS_ENDPOINT_URL", "AWS_IGNORE_CONFIGURED", "AWS_PROFILE"))
