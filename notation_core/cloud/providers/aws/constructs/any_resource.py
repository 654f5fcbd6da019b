"""`resource()`: one resource of any type that Cloud Control supports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Settings
from notation_core.cloud.model.values import OR_NULL, Deferred, Value, leaves
from notation_core.cloud.providers.aws.cloud_control.published import Schema
from notation_core.cloud.providers.aws.cloud_control.traits import (
    is_secret,
    outputs_of,
    tags_property,
    traits_of,
)
from notation_core.cloud.providers.aws.declaring import (
    APP_TAGS,
    Helper,
    define_construct,
    retain_setting,
)
from notation_core.cloud.providers.aws.resources.cloud_control import AnyResource


def _check_data(properties: dict[str, Any]) -> dict[str, Any]:
    if not all(
        isinstance(each, str | int | float | Deferred | None) for each in leaves(properties)
    ):
        raise ValueError("they hold data and outputs: give a construct as its arn or its name")
    return properties


class ResourceSettings(Settings):
    """A resource of [any type that Cloud Control supports](any-resource.md).

    ```ts
    const backlog = resource("AWS::CloudWatch::Alarm", {
      id: "backlog",
      properties: {
        Namespace: "AWS/Lambda",
        MetricName: "Errors",
        Dimensions: [{ Name: "FunctionName", Value: checkout.createOrder.function.name }],
        Statistic: "Sum",
        Period: 300,
        EvaluationPeriods: 1,
        Threshold: 0,
        ComparisonOperator: "GreaterThanThreshold",
      },
    });
    ```

    It also takes `retain`. Its outputs are `id`, `identifier` and its read-only properties.
    """

    type: str
    properties: Annotated[dict[str, Any], AfterValidator(_check_data)] = {}
    retain: bool = retain_setting()


def _with_app_tags(properties: dict[str, Any], schema: Schema, app: App) -> dict[str, Any]:
    """The resource's own tags win."""
    tags = {k: v for each in app.all(app.types[APP_TAGS]) for k, v in each.settings.tags.items()}
    found = tags_property(schema)
    if not tags or not found:
        return properties
    name, form = found
    own = properties.get(name, {} if form == "map" else [])
    if isinstance(own, dict):
        return {**properties, name: {**tags, **own}}
    if not isinstance(own, list):
        return properties
    taken = [each.get("Key") for each in own if isinstance(each, dict)]
    added = [
        {"Key": key, "Value": value} for key, value in sorted(tags.items()) if key not in taken
    ]
    return {**properties, name: [*own, *added]}


def _expand(
    construct: Construct[ResourceSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    # Only an app with such a resource pays for loading jsonschema.
    from notation_core.cloud.providers.aws.cloud_control.validation import problems_in

    settings = construct.settings
    schema = app.schemas[settings.type]
    properties = _with_app_tags(settings.properties, schema, app)
    for message, help in problems_in(properties, schema):
        app.report(f"the {settings.type} {construct.id}: {message}", construct.site, help)
    config = {
        "type": settings.type,
        "properties": properties,
        "traits": traits_of(schema),
        "retain": settings.retain or None,
    }
    made = group.add(AnyResource, "", config)
    outputs: dict[str, Value] = {}
    for path, node in outputs_of(schema).items():
        name = ".".join(path)
        if is_secret(path[-1]) and node.get("type") == "string":
            outputs[name] = ref(made, "secret_outputs", name, OR_NULL)
        else:
            outputs[name] = ref(made, "outputs", *path, OR_NULL)
    return {**outputs, "id": construct.id, "identifier": ref(made, "identifier")}


Resource = define_construct(
    "aws/resource",
    made_by=Helper("cloud-control", "resource"),
    label="resource",
    settings=ResourceSettings,
    expand=_expand,
)
