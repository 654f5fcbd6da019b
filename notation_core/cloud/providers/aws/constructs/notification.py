"""`bucket.notify()`. A notification has no resources of its own: its bucket adds them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import ConstructRef, HandlerRef, OfType, Settings
from notation_core.cloud.model.values import Output
from notation_core.cloud.providers.aws.declaring import Method, define_construct, setting
from notation_core.cloud.providers.aws.entrances import (
    MAX_EVENT_AGE,
    ON_FAILURE,
    RETRIES,
    Destination,
    EventAge,
    Retries,
    add_entrance,
    failure_grants,
)
from notation_core.cloud.providers.aws.resources.notifications import Notifications
from notation_core.cloud.providers.aws.sources import ArnInEvent, HandlerKind, Takes, Trigger
from notation_core.shared.diagnostics import Note

_EVENTS = {
    "created": "s3:ObjectCreated:*",
    "removed": "s3:ObjectRemoved:*",
    "expired": "s3:LifecycleExpiration:*",
    "restored": "s3:ObjectRestore:Completed",
}
_MAX_NOTIFICATIONS = 100
_BUCKET_ARN = ArnInEvent(
    "bucket",
    ("Records", 0, "s3", "bucket", "arn"),
    selector_path=("Records", 0, "s3", "configurationId"),
)
S3_EVENT = HandlerKind(
    "s3Event",
    "For `bucket.notify`. Throwing has the event tried again.",
    "S3Event",
    source=_BUCKET_ARN,
)


def _check_filter(text: str) -> str:
    if "*" in text:
        raise ValueError('S3 has no wildcards: write prefix: "uploads/" and suffix: ".jpg"')
    return text


KeyPart = Annotated[str, Field(max_length=1024), AfterValidator(_check_filter)]


class NotifySettings(Settings):
    """Runs a handler when objects change. No two notifications may match one event.

    ```ts
    files.notify(images.resize, { prefix: "uploads/", suffix: ".jpg" });
    ```
    """

    bucket: Annotated[ConstructRef, OfType("aws/bucket")]
    handler: Annotated[HandlerRef, Takes(S3_EVENT)]
    events: Annotated[
        list[Literal["created", "removed", "expired", "restored"]], Field(min_length=1)
    ] = setting('`"expired"` is a deletion by the lifecycle.', ["created"])
    prefix: KeyPart = setting("What the object's key starts with.", "")
    suffix: KeyPart = setting("What it ends with.", "")
    retries: Retries | None = RETRIES
    max_event_age: EventAge | None = MAX_EVENT_AGE
    on_failure: Destination | None = ON_FAILURE

    @property
    def matched(self) -> str:
        return f"{' or '.join(sorted(set(self.events)))} {self.prefix}*{self.suffix}"

    @property
    def selector(self) -> str:
        return hashlib.sha256(ascii(self.matched).encode()).hexdigest()[:8]


def _overlap(one: NotifySettings, other: NotifySettings) -> bool:
    return (
        not set(one.events).isdisjoint(other.events)
        and (one.prefix.startswith(other.prefix) or other.prefix.startswith(one.prefix))
        and (one.suffix.endswith(other.suffix) or other.suffix.endswith(one.suffix))
    )


def _check(bucket: Construct[Any], all: Sequence[Construct[NotifySettings]], app: App) -> None:
    if len(all) > _MAX_NOTIFICATIONS:
        message = f"{bucket.id} has {len(all)} notifications, and S3 allows {_MAX_NOTIFICATIONS}"
        app.report(message, bucket.site, "give one handler a shorter prefix")
        return
    for first, second in combinations(all, 2):
        if _overlap(first.settings, second.settings):
            app.report(
                f"S3 refuses two notifications that can match one event, as "
                f"{first.settings.matched} and {second.settings.matched} of {bucket.id} can",
                second.site,
                "give them different prefixes or suffixes, or have one handler do both jobs",
                [Note("the other is declared here", first.site)],
            )


def add_notifications(
    bucket: Construct[Any], made: Definition, group: ResourceGroup, app: App
) -> None:
    notifications = app.attached_to(bucket.id, Notification)
    _check(bucket, notifications, app)
    caller = {"service": "s3.amazonaws.com", "source_arn": ref(made, "arn")}
    entries, permissions = [], []
    for each in notifications:
        settings = each.settings
        entrance = add_entrance(group, each, app, caller=caller, label=settings.selector)
        permissions.append(entrance.permission)
        entries.append(
            {
                "selector": settings.selector,
                "events": sorted({_EVENTS[name] for name in settings.events}),
                "prefix": settings.prefix,
                "suffix": settings.suffix,
                **entrance.target,
            }
        )
    if entries:
        config = {"bucket": ref(made, "name"), "entries": entries}
        group.add(Notifications, "notifications", config, after=permissions)


def _trigger(notification: Construct[NotifySettings]) -> Trigger:
    settings, bucket = notification.settings, notification.settings.bucket.id
    return Trigger(
        settings.handler,
        f"{settings.matched} in {bucket}",
        _BUCKET_ARN.of(Output(bucket, "arn"), settings.selector),
        grants=failure_grants(settings),
    )


Notification = define_construct(
    "aws/bucket-notification",
    made_by=Method("bucket", "notify"),
    label="notification",
    settings=NotifySettings,
    identity=lambda notification: f"{notification.matched} of {notification.bucket.id}",
    trigger=_trigger,
)
