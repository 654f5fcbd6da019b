"""`table.consume()`. A consumer has no resources of its own: its table adds them."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, OfType, Settings
from notation_core.cloud.model.values import Output, Ref, Value
from notation_core.cloud.providers.aws.declaring import Method, define_construct, setting
from notation_core.cloud.providers.aws.entrances import Destination, failure_arn, failure_grants
from notation_core.cloud.providers.aws.existing import LOOKUP
from notation_core.cloud.providers.aws.patterns import Filters, filters_setting
from notation_core.cloud.providers.aws.resources.mappings import StreamMapping
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger

STREAM = "stream"
_ACTIONS = ("DescribeStream", "GetRecords", "GetShardIterator", "ListStreams")
_STREAM_ARN = ArnInEvent("stream", ("Records", 0, "eventSourceARN"), service="dynamodb")
STREAM_EVENT = HandlerKind(
    "dynamoDbStream",
    "For `table.consume`. Throwing retries the whole batch, and a `BatchResult` the rest of it.",
    "StreamEvent",
    source=_STREAM_ARN,
)


class StreamSettings(Settings):
    """Sends the table's changes to a handler, in order and in batches, with old and new items.

    ```ts
    items.consume(search.index, { filters: [{ eventName: ["INSERT"] }], retries: 5 });
    ```
    """

    table: Annotated[ConstructRef, OfType("aws/table")]
    handler: Annotated[HandlerRef, Takes(STREAM_EVENT)]
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = setting(
        "The most records in a batch.", 100
    )
    batch_window: Annotated[int, Field(ge=0, le=300)] = setting(
        "Seconds to wait for a batch to fill.", 0
    )
    starting_position: Literal["oldest", "latest"] = setting(
        "Where a new consumer starts. A stream keeps 24 hours.", "oldest"
    )
    filters: Filters = filters_setting("Others are passed over.")
    retries: Annotated[int, Field(ge=0, le=10_000)] | None = setting(
        "How often a failed batch is tried again. Later changes wait meanwhile.",
        None,
        unset="until it expires",
    )
    max_event_age: Annotated[int, Field(ge=60, le=604_800)] | None = setting(
        "Seconds after which a record is given up.", None
    )
    on_failure: Destination | None = setting(
        "Is told where in the stream a batch [was given up](events.md#failures).", None
    )
    bisect_on_error: bool = setting("Splits a batch that throws, and tries each half.", False)
    parallelization: Annotated[int, Field(ge=1, le=10)] = setting(
        "Batches of one shard at once. Each item's changes stay in order.", 1
    )
    moved_from: Annotated[str, Field(min_length=1)] | None = setting(
        "The ID of the function that consumed it before, whose place in the stream it takes.", None
    )


def add_consumers(table: Construct[Any], stream: Value, group: ResourceGroup, app: App) -> None:
    for consumer in app.attached_to(table.id, StreamConsumer):
        settings = consumer.settings
        function = app.get(settings.handler.function)
        config = {
            "stream_arn": stream,
            "function_arn": Output(function.id, "arn"),
            "enabled": True,
            "batch_size": settings.batch_size,
            "batch_window": settings.batch_window,
            "partial_failures": True,
            "filters": settings.filters or None,
            "start": "LATEST" if settings.starting_position == "latest" else "TRIM_HORIZON",
            "retries": settings.retries,
            "max_event_age": settings.max_event_age,
            "bisect": settings.bisect_on_error,
            "parallelization": settings.parallelization,
            "on_failure": failure_arn(settings, consumer.site, app),
        }
        function = replace(function, renamed_from=settings.moved_from or function.renamed_from)
        group.add(StreamMapping, (function, "consumer"), config, site=consumer.site)


def _trigger(consumer: Construct[StreamSettings]) -> Trigger:
    table = consumer.settings.table
    arn = Ref(f"{table.id}-{STREAM}", "arn")
    if table.is_existing:
        arn = Ref(f"{table.id}-{LOOKUP}", "stream_arn")
    return Trigger(
        consumer.settings.handler,
        f"changes to {table.id}",
        _STREAM_ARN.of(arn),
        [(f"dynamodb:{action}", arn) for action in _ACTIONS],
        failure_grants(consumer.settings),
        decrypts=table,
    )


StreamConsumer = define_construct(
    "aws/table-consumer",
    made_by=Method("table", "consume"),
    label="consumer",
    settings=StreamSettings,
    identity=lambda consumer: f"{consumer.handler.function} of {consumer.table.id}",
    trigger=_trigger,
)
