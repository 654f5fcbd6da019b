"""The few changes that let an assembly deploy to the local moto."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.graph.compile import compile_graph
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.policy import Policy, Targets
from notation_core.cloud.model.values import Concat, Ref, Value, map_leaves
from notation_core.cloud.providers.aws.resources.dynamodb import Table
from notation_core.cloud.providers.aws.resources.events import Rule
from notation_core.cloud.providers.aws.resources.function import Function
from notation_core.cloud.providers.aws.resources.triggers import EventSourceMapping
from notation_core.cloud.providers.aws.timing import has_ended


def adapted(assembly: Assembly, api_urls: Mapping[str, str]) -> Assembly:
    local_urls = {Ref(api, "url"): url for api, url in api_urls.items()}

    def localized(leaf: Any) -> Value:
        if isinstance(leaf, Concat):
            return Concat(*map_leaves(leaf.parts, localized))
        return local_urls.get(leaf, leaf) if isinstance(leaf, Ref) else leaf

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
            config["schedule"], datetime.now(timezone.utc)
        ):
            config["enabled"] = False
        config.pop("retain", None)
        return replace(definition, config=config)

    def other_targets(environment: Environment) -> Targets:
        targets = assembly.catalog.policy.targets(environment)
        return {provider: target for provider, target in targets.items() if provider != "aws"}

    catalog = copy.copy(assembly.catalog)
    catalog.policy = Policy(target=other_targets)
    return replace(
        assembly,
        catalog=catalog,
        graph=compile_graph(list(map(adapt, assembly.graph.definitions)), assembly.catalog.scopes),
        outputs=map_leaves(assembly.outputs, localized),
    )
