"""What an operation raises to say that it did not simply finish."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from notation_core.shared.errors import NotationError


class ResourceError(NotationError):
    """The operation failed, for a reason that the message gives."""


class ResourceNotFoundError(ResourceError):
    """The resource is absent."""


class ResourceExistsError(ResourceError):
    """The name belongs to a resource that is not ours, so `create` made nothing."""


class ResourceOperationPendingError(ResourceError):
    """The operation has not finished. It is called again, with `context.callback` set."""

    def __init__(
        self,
        message: str,
        *,
        retry_after_ms: float,
        callback_context: Mapping[str, Any] | None = None,
    ) -> None:
        if not retry_after_ms >= 0:
            raise ValueError(f"retry_after_ms must be zero or greater, not {retry_after_ms}")
        super().__init__(message)
        self.retry_after_ms = retry_after_ms
        self.callback_context = dict(callback_context or {})
