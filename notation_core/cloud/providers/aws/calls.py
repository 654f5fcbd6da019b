"""How operations call AWS: its errors become not found, pending or a failure."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from typing import Any

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.cloud.model.types import Fields

# With the delays below, about six minutes: IAM may take five to propagate a role.
MAX_ATTEMPTS = 80
_FIRST_DELAY_MS = 250
_LONGEST_DELAY_MS = 5000
_MAX_SERVER_FAULTS = 4

_NOT_FOUND = {
    "404",
    "AWS.SimpleQueueService.NonExistentQueue",
    "NoSuchBucket",
    "NoSuchEntity",
    "NotFoundException",
    "QueueDoesNotExist",
    "ResourceNotFoundException",
    "TableNotFoundException",
}

# From an error code to the words that make it temporary. No words: it always is.
_TEMPORARY: dict[str, tuple[str, ...]] = {
    "AWS.SimpleQueueService.QueueDeletedRecently": (),
    "ConcurrentModification": (),
    "ConcurrentModificationException": (),
    "ConflictException": ("concurrent modification",),
    "ContinuousBackupsUnavailableException": (),
    "DeleteConflict": (),
    "InvalidParameterValueException": (
        "cannot be assumed by lambda",
        "execution role does not have permissions",
        "ensure the role can perform",
        "kms key is invalid for creategrant",
        "is less than function timeout",  # A queue's new visibility timeout is still on its way.
    ),
    "LimitExceededException": ("simultaneously",),
    "OperationAborted": (),
    "OperationAbortedException": (),
    "QueueDeletedRecently": (),
    "RequestLimitExceeded": (),
    "RequestThrottled": (),
    "ResourceConflictException": ("in progress", "cannot be performed at this time", "concurrent"),
    "ResourceInUseException": (),
    "SlowDown": (),
    "Throttling": (),
    "ThrottlingException": (),
    "TooManyRequestsException": (),
    "ValidationException": ("since it has targets",),
}


class AwsError(ResourceError):
    def __init__(
        self, service: str, operation: str, code: str, message: str, status: int | None
    ) -> None:
        action = operation.title().replace("_", "")
        super().__init__(f"{service} {action}: {code}: {message}")
        self.code = code
        self.is_server_fault = status is None or status >= 500
        words = _TEMPORARY.get(code)
        self.is_temporary = status == 429 or (
            words is not None and (not words or any(word in message.lower() for word in words))
        )


def pending(context: Context, reason: str, **remember: object) -> ResourceOperationPendingError:
    """The error that has this operation called again, each time a little later."""
    waits = context.callback.get("waits", 0)
    delay = min(_FIRST_DELAY_MS * 2 ** min(waits, 10), _LONGEST_DELAY_MS)
    return ResourceOperationPendingError(
        reason,
        retry_after_ms=delay * random.uniform(0.8, 1.2),
        callback_context={**context.callback, "waits": waits + 1, **remember},
    )


def wait_a_little(context: Context, reason: str, times: int) -> None:
    """Has the operation called again, unless it has already waited this often for this reason."""
    waited = context.callback.get(reason, 0)
    if waited < times:
        raise pending(context, reason, **{reason: waited + 1})


def lag(_: Fields, context: Context) -> float:
    return float(context.session("aws").lag_seconds)


class Client:
    """One service, with boto3's method names."""

    def __init__(self, context: Context, service: str) -> None:
        self._context = context
        self._service = service

    def __getattr__(self, operation: str) -> Callable[..., dict[str, Any]]:
        return lambda **arguments: self._call(operation, arguments)

    def pages(
        self, operation: str, items: str, token: str, next_token: str = "", /, **arguments: object
    ) -> Iterator[Any]:
        """Every item of a list. Replies name the next page `next_token`, or else `token`."""
        while True:
            page = self._call(operation, arguments)
            yield from page.get(items, ())
            arguments[token] = page.get(next_token or token)
            if not arguments[token]:
                return

    def _call(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._context.session("aws").call(self._service, operation, given))
        except AwsError as error:
            if error.code in _NOT_FOUND:
                raise ResourceNotFoundError(str(error)) from error
            if error.is_temporary:
                raise pending(self._context, str(error)) from error
            faults = self._context.callback.get("faults", 0)
            if error.is_server_fault and faults < _MAX_SERVER_FAULTS:
                raise pending(self._context, str(error), faults=faults + 1) from error
            raise


def in_steps(context: Context, **steps: Callable[[], object]) -> None:
    """Runs the steps in order. After a wait, the operation goes on from the step that waited."""
    done = list(context.callback.get("done", ()))
    for name, step in steps.items():
        if name in done:
            continue
        try:
            step()
        except ResourceOperationPendingError as waiting:
            waiting.callback_context["done"] = done
            raise
        done.append(name)


def await_visible(context: Context, look: Callable[[], object]) -> None:
    """Waits out the moment in which AWS reports a new resource, or its tags, as missing."""
    try:
        look()
    except (ResourceNotFoundError, ResourceExistsError) as error:
        raise pending(context, "AWS does not show it yet") from error
