"""The few changes that let an assembly deploy to the local moto."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.dev.stand_ins import StandIns
from notation_core.cloud.graph.compile import compile_graph
from notation_core.cloud.model.catalog import Catalog
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.policy import Policy, Targets
from notation_core.cloud.model.types import Fields, ResourceType
from notation_core.cloud.model.values import Concat, Ref, Value, map_leaves
from notation_core.cloud.providers.aws import provider
from notation_core.cloud.providers.aws.resources.cloud_control import AnyResource
from notation_core.cloud.providers.aws.resources.domains import ApiMapping, Domain
from notation_core.cloud.providers.aws.resources.dynamodb import Table
from notation_core.cloud.providers.aws.resources.events import Rule
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.function_url import FunctionUrl
from notation_core.cloud.providers.aws.resources.invoking import InvokeConfig, Provisioned
from notation_core.cloud.providers.aws.resources.mappings import EventSourceMapping, StreamMapping
from notation_core.cloud.providers.aws.timing import has_ended

# Params that moto cannot take, or that mean nothing on this machine.
_LEFT_OUT = ("access_logs", "kms_key", "retain", "storage", "throttle", "tracing", "version", "vpc")


def _only_recorded(resource: ResourceType, computed: Callable[[Context], Fields]) -> ResourceType:
    """`dev` does its job itself, from its record."""
    return replace(
        resource,
        create=lambda _, context: computed(context),
        read=None,
        update=lambda *_: None,
        delete=lambda *_: None,
        find=None,
    )


def _local_types(
    catalog: Catalog, urls: Mapping[str, str], stand_ins: StandIns
) -> dict[str, ResourceType]:
    def function_url(context: Context) -> Fields:
        arn = context.session("aws").arn("lambda", f"function:{context.id}")
        return {"name": context.token, "url": urls[context.id], "arn": arn}

    local = [
        _only_recorded(StreamMapping, lambda context: {"uuid": context.token}),
        _only_recorded(InvokeConfig, lambda context: {"qualifier": context.token}),
        _only_recorded(Provisioned, lambda context: {"version": context.token}),
        _only_recorded(ApiMapping, lambda context: {"id": context.token}),
        _only_recorded(Domain, lambda _: {"target": "localhost", "zone_id": ""}),
        _only_recorded(FunctionUrl, function_url),
        replace(_only_recorded(AnyResource, stand_ins.for_any_resource), assess=None),
    ]
    lookups = (each for each in catalog.resources.values() if isinstance(each, LookupType))
    local += map(stand_ins.for_lookup, lookups)
    return {**catalog.resources, **{each.type: each for each in local}}


def adapted(assembly: Assembly, urls: Mapping[str, str], stand_ins: StandIns) -> Assembly:
    """`urls` are those of its APIs and function URLs."""
    local_urls = {Ref(id, "url"): url for id, url in urls.items()}
    types = _local_types(assembly.catalog, urls, stand_ins)

    def localized(leaf: Any) -> Value:
        if isinstance(leaf, Concat):
            return Concat(*map_leaves(leaf.parts, localized))
        if not isinstance(leaf, Ref):
            return leaf
        if assembly.graph.by_id[leaf.target].resource is AnyResource:
            name = leaf.steps[1:] or leaf.steps
            return stand_ins.value_of(".".join((leaf.target, *name)))
        return local_urls.get(leaf, leaf)

    def adapt(definition: Definition) -> Definition:
        config = map_leaves(definition.config, localized)
        if definition.resource is EventSourceMapping:
            # An enabled mapping makes moto take the messages itself.
            config["enabled"] = False
        if definition.resource is Function:
            config["layers"] = []
        if definition.resource is Table:
            # Local data is disposable, so nothing protects or retains it.
            config["deletion_protection"] = False
        if definition.resource is Rule and has_ended(
            config.get("schedule", ""), datetime.now(timezone.utc)
        ):
            config["enabled"] = False
        if definition.resource in provider.resources:
            config = {name: value for name, value in config.items() if name not in _LEFT_OUT}
        return replace(definition, resource=types[definition.resource.type], config=config)

    def other_targets(environment: Environment) -> Targets:
        targets = assembly.catalog.policy.targets(environment)
        return {provider: target for provider, target in targets.items() if provider != "aws"}

    catalog = copy.copy(assembly.catalog)
    catalog.policy = Policy(target=other_targets)
    catalog.resources = types
    return replace(
        assembly,
        catalog=catalog,
        graph=compile_graph(list(map(adapt, assembly.graph.definitions)), assembly.catalog.scopes),
        outputs=map_leaves(assembly.outputs, localized),
    )
