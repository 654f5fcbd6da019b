"""`queue()`: the queue, and a mapping for each function that consumes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field, model_validator

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct, define_infra
from notation_core.cloud.model.settings import ConstructRef, OfType, Settings
from notation_core.cloud.model.values import Output, Value
from notation_core.cloud.providers.aws.constructs.wiring import Consumer, ConsumerSettings
from notation_core.cloud.providers.aws.resources.sqs import Queue
from notation_core.cloud.providers.aws.resources.triggers import EventSourceMapping
from notation_core.shared.diagnostics import Note

_DEFAULT_VISIBILITY = 30
_DEFAULT_RETENTION = 345_600
_LONGEST_RETENTION = 1_209_600
# AWS advises this many timeouts, so that a throttled batch is not delivered twice.
_TIMEOUTS_TO_HIDE_FOR = 6

Consumers = Sequence[Construct[ConsumerSettings]]


class DeadLetter(Settings):
    queue: Annotated[ConstructRef, OfType("aws/queue")]
    max_receive_count: Annotated[int, Field(ge=1, le=1000)] = 5


class QueueSettings(Settings):
    fifo: bool = False
    content_based_deduplication: bool = False
    visibility_timeout: Annotated[int, Field(ge=0, le=43_200)] | None = None
    retention_seconds: Annotated[int, Field(ge=60, le=_LONGEST_RETENTION)] | None = None
    delay_seconds: Annotated[int, Field(ge=0, le=900)] = 0
    dead_letter: DeadLetter | None = None
    retain: bool = False

    @model_validator(mode="after")
    def _only_fifo_deduplicates(self) -> QueueSettings:
        if self.content_based_deduplication and not self.fifo:
            raise ValueError("contentBasedDeduplication needs fifo: true")
        return self


def _expand(queue: Construct[QueueSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    settings = queue.settings
    consumers = [item for item in app.all(Consumer) if item.settings.queue.id == queue.id]
    made = group.add(
        Queue,
        "",
        {
            "fifo": settings.fifo,
            "content_based_deduplication": settings.content_based_deduplication,
            "visibility_timeout": _visibility_timeout(queue, consumers, app),
            "retention_seconds": _retention(queue, app),
            "delay_seconds": settings.delay_seconds,
            "dead_letter": _dead_letter(queue, app),
            "retain": settings.retain or None,
        },
    )
    for consumer in consumers:
        wiring, function = consumer.settings, app.get(consumer.settings.handler.function)
        if settings.fifo and (wiring.batch_size > 10 or wiring.batch_window):
            app.report(
                f"{queue.id} is a FIFO queue, so a batch has at most 10 messages and cannot wait",
                consumer.site,
                "remove batchWindow, and keep batchSize at 10 or less",
            )
        config = {
            "queue_arn": ref(made, "arn"),
            "function_arn": Output(function.id, "arn"),
            "enabled": True,
            "batch_size": wiring.batch_size,
            "batch_window": wiring.batch_window,
            "max_concurrency": wiring.max_concurrency,
            "partial_failures": True,
        }
        group.add(EventSourceMapping, (function, "consumer"), config, site=consumer.site)
    return {"url": ref(made, "url"), "arn": ref(made, "arn"), "id": queue.id}


def _visibility_timeout(queue: Construct[QueueSettings], consumers: Consumers, app: App) -> int:
    chosen, advised = queue.settings.visibility_timeout, _DEFAULT_VISIBILITY
    for consumer in consumers:
        function = app.get(consumer.settings.handler.function)
        timeout = function.settings.timeout
        advised = max(advised, _TIMEOUTS_TO_HIDE_FOR * timeout + consumer.settings.batch_window)
        if chosen is not None and chosen < timeout:
            app.report(
                f"the visibilityTimeout of {queue.id}, {chosen} seconds, is less than "
                f"the timeout of its consumer {function.id}, {timeout} seconds",
                queue.site,
                f"raise it to at least {timeout}, or leave it out to get one that fits",
                [Note("the consumer's timeout is set here", function.site)],
            )
    return advised if chosen is None else chosen


def _retention(queue: Construct[QueueSettings], app: App) -> int:
    """A dead letter's age counts from when it was first sent, so its queue must keep it longer."""
    if queue.settings.retention_seconds is not None:
        return queue.settings.retention_seconds
    sources = (each.settings.dead_letter for each in app.all(SqsQueue))
    is_dead_letter_queue = any(each and each.queue.id == queue.id for each in sources)
    return _LONGEST_RETENTION if is_dead_letter_queue else _DEFAULT_RETENTION


def _dead_letter(queue: Construct[QueueSettings], app: App) -> Value:
    dead_letter = queue.settings.dead_letter
    if dead_letter is None:
        return None
    target = app.get(dead_letter.queue.id)
    if target.settings.fifo != queue.settings.fifo:
        app.report(
            f"only one of {queue.id} and its dead-letter queue {target.id} is a FIFO queue",
            queue.site,
            "set fifo: true on both, or on neither",
            [Note("the dead-letter queue is declared here", target.site)],
        )
    kept, kept_there = _retention(queue, app), _retention(target, app)
    if kept_there <= kept and kept_there < _LONGEST_RETENTION:
        app.report(
            f"the dead-letter queue {target.id} keeps messages no longer than {queue.id} does, "
            "so one may expire as it arrives",
            target.site,
            "raise its retentionSeconds, or leave that out to get 14 days",
            severity="warning",
        )
    return {"arn": Output(target.id, "arn"), "max_receive_count": dead_letter.max_receive_count}


SqsQueue = define_infra("aws/queue", settings=QueueSettings, expand=_expand, label="queue")
