"""How operations call AWS: its errors become not found, pending or a failure."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.cloud.model.types import Fields

T = TypeVar("T")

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
    "ConcurrentOperationException": (),
    "ConflictException": ("concurrent modification",),
    "ContinuousBackupsUnavailableException": (),
    "DeleteConflict": (),
    # S3 does not see the function's new permission yet.
    "InvalidArgument": ("unable to validate the following destination",),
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


def api_name(operation: str) -> str:
    """From boto3's name for an operation to AWS's."""
    return operation.title().replace("_", "")


class AwsError(ResourceError):
    def __init__(
        self, service: str, operation: str, code: str, message: str, status: int | None
    ) -> None:
        super().__init__(f"{service} {api_name(operation)}: {code}: {message}")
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


@dataclass(frozen=True)
class Service(Generic[T]):
    """One of AWS's. `T` is its client in boto3's stubs, through which mypy checks each call."""

    name: str
    reads: str
    """The IAM actions that a plan needs, separated by spaces."""
    changes: str
    """Those that only a deploy needs."""
    iam_prefix: str = ""
    """If it is not `name`."""
    not_found: tuple[str, ...] = ()
    """Its own error codes for something that is absent."""

    def __call__(self, context: Context) -> T:
        return cast(T, _Client(context, self.name, self.not_found))


def if_given(argument: T | None) -> T:
    """A call leaves out any argument that is None. This tells mypy so."""
    return cast(T, argument)


@dataclass(frozen=True)
class _Client:
    """Has the methods of a boto3 client."""

    context: Context
    service: str
    not_found: tuple[str, ...]

    def __getattr__(self, operation: str) -> Callable[..., Fields]:
        return lambda **arguments: self.call(operation, arguments)

    def get_paginator(self, operation: str) -> _Paginator:
        return _Paginator(self, operation)

    def call(self, operation: str, arguments: Fields) -> Fields:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self.context.session("aws").call(self.service, operation, given))
        except AwsError as error:
            if error.code in _NOT_FOUND or error.code in self.not_found:
                raise ResourceNotFoundError(str(error)) from error
            if error.is_temporary:
                raise pending(self.context, str(error)) from error
            faults = self.context.callback.get("faults", 0)
            if error.is_server_fault and faults < _MAX_SERVER_FAULTS:
                raise pending(self.context, str(error), faults=faults + 1) from error
            raise


@dataclass(frozen=True)
class _Paginator:
    client: _Client
    operation: str

    def paginate(self, **arguments: Any) -> Iterator[Fields]:
        names = self.client.context.session("aws").paging(self.client.service, self.operation)
        sent, received = names["input_token"], names["output_token"]
        if size := arguments.pop("PaginationConfig", {}).get("PageSize"):
            arguments[names["limit_key"]] = size
        while True:
            page = self.client.call(self.operation, arguments)
            yield page
            arguments[sent] = page.get(received)
            if not arguments[sent]:
                return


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
