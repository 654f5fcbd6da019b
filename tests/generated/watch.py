"""A source of events that the provider lacks. test_new_module.py adds it to a copy of that."""

from typing import Annotated, TypedDict

from notation_core.api import (
    ConstructRef,
    HandlerRef,
    OfType,
    Output,
    Settings,
    define_resource,
    param,
)
from notation_core.cloud.providers.aws.declaring import OWN_ID, Factory, define_construct, setting
from notation_core.cloud.providers.aws.resources.alias import as_trigger
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger


class Notice(TypedDict):
    from_arn: str
    size: int


WHERE = ArnInEvent("store", ("from_arn",))
NOTICE = HandlerKind("notice", "For `watch`.", Notice, source=WHERE)

Watcher = as_trigger(
    define_resource(
        "aws/test/Watcher",
        schema={"store": param(str), "function_arn": param(str), "alias": param(str)},
        create=print,
        delete=print,
    ),
    selected_by=("store",),
)


class WatchSettings(Settings):
    """Watches a bucket."""

    bucket: Annotated[ConstructRef, OfType("aws/bucket")] = setting("What it watches.")
    handler: Annotated[HandlerRef, Takes(NOTICE)] = setting("What it tells.")


def expand(watch, group, app):
    store = Output(watch.settings.bucket.id, "arn")
    group.add(
        Watcher,
        "",
        {"store": store, "function_arn": Output(watch.settings.handler.function, "arn")},
    )
    return {"id": watch.id}


def trigger(watch):
    arn = Output(watch.settings.bucket.id, "arn")
    return Trigger(watch.settings.handler, "a watch", WHERE.of(arn), [("s3:ListBucket", arn)])


Watch = define_construct(
    "aws/watch",
    made_by=Factory("watching", "watch"),
    label="watch",
    settings=WatchSettings,
    expand=expand,
    outputs={"id": OWN_ID},
    trigger=trigger,
)
