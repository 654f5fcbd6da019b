"""`bus()`: an EventBridge bus."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.schema import computed, derived
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS
from notation_core.cloud.providers.aws.constructs.rule import EventRule
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    define_existing,
    setting,
)
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.existing import (
    LOOKUP,
    Arn,
    ArnForm,
    define_existing_resource,
)
from notation_core.cloud.providers.aws.ownership import (
    create_and_await,
    found_by,
    kept_name,
    require_ours,
    tag_list,
)
from notation_core.cloud.providers.aws.resources.events import tags_of, with_event_tags
from notation_core.cloud.providers.aws.services import events
from notation_core.cloud.providers.aws.tagging import all_tags


def _arn(key: Fields, context: Context) -> str:
    return events(context).describe_event_bus(Name=key["name"])["Arn"]


def _read(key: Fields, context: Context) -> Fields:
    arn = _arn(key, context)
    require_ours(tags_of(arn, context), context)
    return {"arn": arn}


def _create(params: Fields, context: Context) -> None:
    tags = tag_list(all_tags(params, context))
    create_and_await(
        context,
        lambda: _read(params, context),
        lambda: events(context).create_event_bus(Name=params["name"], Tags=tags),
    )


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _read(key, context)
    events(context).delete_event_bus(Name=key["name"])


Bus = with_event_tags(
    define_resource(
        "aws/events/Bus",
        schema={"name": derived(str, primary_key=True), "arn": computed(str)},
        derive_params=lambda derivation: kept_name(derivation, 256),
        create=_create,
        read=_read,
        delete=_delete,
        discover=lambda params, context: found_by(tags_of(_arn(params, context), context), context),
        max_attempts=MAX_ATTEMPTS,
    ),
    _arn,
)


def _look_up(arn: Arn, params: Fields, context: Context) -> Fields:
    if arn.is_here(context):
        _arn({"name": arn.name}, context)
    elif params["is_wired"]:
        raise ResourceError(f"{arn.text} is in another account, so a rule cannot be put on it")
    return {}


BUS_ARN = ArnForm("events", "event-bus/")
ExistingBus = define_existing_resource("aws/events/ExistingBus", BUS_ARN, _look_up)


class BusSettings(Settings):
    """An EventBridge bus, for the app's own events.

    ```ts
    export const orderEvents = bus({ id: "order-events" });
    ```
    """


class ExistingBusSettings(Settings):
    """A bus that [others own](existing.md).

    ```ts
    export const company = bus.existing({
      id: "company",
      arn: "arn:aws:events:eu-west-1:111122223333:event-bus/company",
    });
    ```
    """

    arn: Annotated[Input, AfterValidator(BUS_ARN.check)] = setting(f"`{BUS_ARN.help}`.")


def _outputs(bus: Construct[Any], made: Definition) -> Mapping[str, Value]:
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": bus.id}


def _expand_existing(
    bus: Construct[ExistingBusSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    config = {"given": bus.settings.arn, "is_wired": bool(app.attached_to(bus.id, EventRule))}
    return _outputs(bus, group.add(ExistingBus, LOOKUP, config))


EventBus = define_construct(
    "aws/bus",
    made_by=Factory("event-bridge", "bus"),
    label="bus",
    settings=BusSettings,
    expand=lambda bus, group, _: _outputs(bus, group.add(Bus, "", {})),
    outputs={
        "name": OutputInfo("What `PutEvents` takes."),
        "arn": OutputInfo("Its ARN.", name_after(arn_start("events") + "event-bus/")),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows EventBridge actions on this bus.", "events", {"": "PutEvents DescribeEventBus"}
    ),
)
ExistingEventBus = define_existing(EventBus, settings=ExistingBusSettings, expand=_expand_existing)
