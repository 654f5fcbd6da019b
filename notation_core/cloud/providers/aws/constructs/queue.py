"""`queue()` and `consume()`: the queue, and a mapping for each function that consumes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, Input, OfType, Settings
from notation_core.cloud.model.values import Output, Value
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    Method,
    OutputInfo,
    define_construct,
    define_existing,
    retain_setting,
    setting,
)
from notation_core.cloud.providers.aws.encryption import ITS_KMS_KEY, KMS_KEY, KmsKey
from notation_core.cloud.providers.aws.entrances import is_fifo
from notation_core.cloud.providers.aws.estimates import ACCOUNT, REGION, arn_start, name_after
from notation_core.cloud.providers.aws.existing import LOOKUP
from notation_core.cloud.providers.aws.patterns import Filters, filters_setting
from notation_core.cloud.providers.aws.resources.mappings import EventSourceMapping
from notation_core.cloud.providers.aws.resources.sqs import QUEUE_ARN, ExistingQueue, Queue
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger
from notation_core.shared.diagnostics import Note

_DEFAULT_VISIBILITY = 30
_DEFAULT_RETENTION = 345_600
_LONGEST_RETENTION = 1_209_600
# AWS advises this many timeouts, so that a throttled batch is not delivered twice.
_TIMEOUTS_TO_HIDE_FOR = 6

_ONE_CONSUMER = "a message goes to one consumer only: give each a queue of its own"
_CONSUMER_ACTIONS = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")


_QUEUE_ARN = ArnInEvent("queue", ("Records", 0, "eventSourceARN"))
QUEUE_MESSAGE = HandlerKind(
    "queueMessage",
    "For `queue.consume`. Throwing retries the whole batch, and a `BatchResult` part of it.",
    "QueueEvent",
    source=_QUEUE_ARN,
    maker="Makes<fn.ReceivedQueueEvent, unknown, fn.QueueEvent>",
)


class ConsumerSettings(Settings):
    """Sends the queue's messages to a handler, in batches.

    ```ts
    orderQueue.consume(checkout.processOrder, { batchSize: 5 });
    ```
    """

    queue: Annotated[ConstructRef, OfType("aws/queue")]
    handler: Annotated[HandlerRef, Takes(QUEUE_MESSAGE)]
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = setting(
        "More than 10 needs a `batchWindow`.", 10
    )
    batch_window: Annotated[int, Field(ge=0, le=300)] = setting(
        "Seconds to wait for a batch to fill.", 0
    )
    max_concurrency: Annotated[int, Field(ge=2, le=1000)] | None = setting(
        "The most batches that are handled at once.", None
    )
    filters: Filters = filters_setting("**Lambda deletes the others.**")

    @model_validator(mode="after")
    def _large_batches_wait(self) -> ConsumerSettings:
        if self.batch_size > 10 and not self.batch_window:
            raise ValueError("a batchSize above 10 needs a batchWindow of at least 1 second")
        return self


Consumers = Sequence[Construct[ConsumerSettings]]


def _trigger(consumer: Construct[ConsumerSettings]) -> Trigger:
    queue = consumer.settings.queue
    arn = Output(queue.id, "arn")
    allows = [(action, arn) for action in _CONSUMER_ACTIONS]
    return Trigger(
        consumer.settings.handler, f"queue {queue.id}", _QUEUE_ARN.of(arn), allows, decrypts=queue
    )


class DeadLetter(Settings):
    queue: Annotated[ConstructRef, OfType("aws/queue")] = setting("Where the messages go.")
    max_receive_count: Annotated[int, Field(ge=1, le=1000)] = setting(
        "How often a message is tried first.", 5
    )


class QueueSettings(Settings):
    """An SQS queue.

    ```ts
    export const failed = queue({ id: "failed" });
    export const orderQueue = queue({ id: "orders", deadLetter: { queue: failed } });
    ```
    """

    fifo: bool = setting("Keeps each group of messages in order.", False)
    content_based_deduplication: bool = setting(
        "Drops a repeat of a recent message. It needs `fifo`.", False
    )
    visibility_timeout: Annotated[int, Field(ge=0, le=43_200)] | None = setting(
        "Seconds for which a received message stays hidden, and no less than a consumer's timeout.",
        None,
        unset="six times the consumer's timeout plus its batch window, and at least 30",
    )
    retention_seconds: Annotated[int, Field(ge=60, le=_LONGEST_RETENTION)] | None = setting(
        "How long a message is kept.", None, unset="4 days, and 14 for a dead-letter queue"
    )
    delay_seconds: Annotated[int, Field(ge=0, le=900)] = setting(
        "How long a new message stays hidden.", 0
    )
    dead_letter: DeadLetter | None = setting("Sets aside the messages that keep failing.", None)
    kms_key: KmsKey | None = KMS_KEY
    retain: bool = retain_setting()

    @model_validator(mode="after")
    def _only_fifo_deduplicates(self) -> QueueSettings:
        if self.content_based_deduplication and not self.fifo:
            raise ValueError("contentBasedDeduplication needs fifo: true")
        return self


class ExistingQueueSettings(Settings):
    """A queue that [others own](existing.md).

    ```ts
    export const jobs = queue.existing({
      id: "jobs",
      arn: "arn:aws:sqs:eu-west-1:111122223333:jobs",
    });
    ```
    """

    arn: Annotated[Input, AfterValidator(QUEUE_ARN.check)] = setting(f"`{QUEUE_ARN.help}`.")
    kms_key: KmsKey | None = ITS_KMS_KEY


def _expand(queue: Construct[QueueSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    settings = queue.settings
    consumers = app.attached_to(queue.id, Consumer)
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
            "kms_key": settings.kms_key,
            "retain": settings.retain or None,
        },
    )
    return _wire(queue, made, group, app)


def _expand_existing(
    queue: Construct[ExistingQueueSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    consumers = app.attached_to(queue.id, Consumer)
    timeouts = [app.get(each.settings.handler.function).settings.timeout for each in consumers]
    if queue.owner and Consumer.type in queue.owner.wiring:
        for consumer in (each for each in consumers if each.settings.filters):
            message = f"these filters would delete messages that {queue.owner.stack} consumes"
            app.report(message, consumer.site, _ONE_CONSUMER)
    config = {
        "given": queue.settings.arn,
        "is_wired": bool(consumers),
        "longest_timeout": max(timeouts, default=0),
    }
    return _wire(queue, group.add(ExistingQueue, LOOKUP, config), group, app)


def _wire(
    queue: Construct[Any], made: Definition, group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    consumers = app.attached_to(queue.id, Consumer)
    for consumer in consumers:
        wiring, function = consumer.settings, app.get(consumer.settings.handler.function)
        if wiring.filters and len(consumers) > 1:
            other = next(each for each in consumers if each is not consumer)
            app.report(
                f"these filters would delete messages of {queue.id} that its other consumer wants",
                consumer.site,
                _ONE_CONSUMER,
                [Note("the other consumer is declared here", other.site)],
            )
        if is_fifo(queue) and (wiring.batch_size > 10 or wiring.batch_window):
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
            "filters": wiring.filters or None,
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
    if is_fifo(target) not in (None, queue.settings.fifo):
        app.report(
            f"only one of {queue.id} and its dead-letter queue {target.id} is a FIFO queue",
            queue.site,
            "set fifo: true on both, or on neither",
            [Note("the dead-letter queue is declared here", target.site)],
        )
    kept_there = _LONGEST_RETENTION if dead_letter.queue.is_existing else _retention(target, app)
    if kept_there <= _retention(queue, app) and kept_there < _LONGEST_RETENTION:
        app.report(
            f"the dead-letter queue {target.id} keeps messages no longer than {queue.id} does, "
            "so one may expire as it arrives",
            target.site,
            "raise its retentionSeconds, or leave that out to get 14 days",
            severity="warning",
        )
    return {"arn": Output(target.id, "arn"), "max_receive_count": dead_letter.max_receive_count}


SqsQueue = define_construct(
    "aws/queue",
    made_by=Factory("sqs", "queue"),
    label="queue",
    settings=QueueSettings,
    expand=_expand,
    outputs={
        "url": OutputInfo(
            "What SQS's calls take.", name_after(f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/")
        ),
        "arn": OutputInfo("Its ARN.", name_after(arn_start("sqs"))),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows SQS actions on this queue.",
        "sqs",
        {
            "": """SendMessage ReceiveMessage DeleteMessage ChangeMessageVisibility PurgeQueue
            GetQueueAttributes SetQueueAttributes GetQueueUrl ListQueueTags
            ListDeadLetterSourceQueues StartMessageMoveTask CancelMessageMoveTask
            ListMessageMoveTasks"""
        },
        authorized_by={
            "SendMessageBatch": "SendMessage",
            "DeleteMessageBatch": "DeleteMessage",
            "ChangeMessageVisibilityBatch": "ChangeMessageVisibility",
        },
        decrypting="ReceiveMessage",
        encrypting="SendMessage StartMessageMoveTask",
    ),
)
ExistingSqsQueue = define_existing(
    SqsQueue, settings=ExistingQueueSettings, expand=_expand_existing
)

Consumer = define_construct(
    "aws/queue-consumer",
    made_by=Method("queue", "consume"),
    label="consumer",
    settings=ConsumerSettings,
    identity=lambda consumer: f"{consumer.handler.function} of {consumer.queue.id}",
    trigger=_trigger,
)
