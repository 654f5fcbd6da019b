"""Hooks: an app's own functions, run around the operations that change something."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any

from notation_core.cloud.model.environment import Environment
from notation_core.shared.errors import NotationError, describe_error


class HookError(NotationError):
    """A hook raised."""


@dataclass(frozen=True)
class HookContext:
    stack: str
    environment: Environment
    operation: str
    """Such as "apply" or "checkout.prepare"."""
    id: str | None = None
    """The resource whose type has the hook. None in the stack's own hooks."""
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """What is deployed now: the app's outputs by key, or the fields of the resource."""
    error: BaseException | None = None


Hook = Callable[[HookContext], object]


@dataclass(frozen=True)
class Boundary:
    before: Hook | None = None
    after: Hook | None = None
    on_failure: Hook | None = None

    def __post_init__(self) -> None:
        for name, hook in vars(self).items():
            if hook is not None and not callable(hook):
                raise TypeError(f"a hook must be a function, but {name} is {hook!r}")


class _Nested:
    def __post_init__(self: Any) -> None:
        for item in fields(self):
            if not isinstance(getattr(self, item.name), type(item.default)):
                raise TypeError(f"{item.name} takes a {type(item.default).__name__}(...)")


@dataclass(frozen=True)
class CheckoutHooks(_Nested):
    resolve: Boundary = Boundary()
    prepare: Boundary = Boundary()
    env: Boundary = Boundary()
    activate: Boundary = Boundary()


@dataclass(frozen=True)
class Hooks(_Nested):
    checkout: CheckoutHooks = CheckoutHooks()
    apply: Boundary = Boundary()
    fetch_env: Boundary = Boundary()
    destroy: Boundary = Boundary()


NO_HOOKS = Hooks()


@contextmanager
def run_hooks(
    base: HookContext,
    owners: Sequence[tuple[str | None, Hooks]],
    outputs_of: Callable[[str | None], Mapping[str, Any]],
    scrub: Callable[[str], str] = str,
) -> Iterator[None]:
    """Run the hooks of `base.operation` around a block. `owners` starts with the stack.

    A failure unwinds, in reverse, every owner whose turn had come.
    """

    def call(id: str | None, hooks: Hooks, moment: str, error: BaseException | None = None) -> None:
        hook = attrgetter(f"{base.operation}.{moment}")(hooks)
        if hook is None:
            return
        context = replace(base, id=id, outputs=outputs_of(id), error=error)
        try:
            hook(context)
        except (Exception, SystemExit) as cause:
            message = f"the {base.operation}.{moment} hook of {id or 'the stack'} failed"
            raise HookError(f"{message}: {scrub(describe_error(cause))}") from cause

    entered = []
    try:
        for owner in owners:
            entered.append(owner)
            call(*owner, "before")
        yield
        for owner in owners:
            call(*owner, "after")
    except (Exception, KeyboardInterrupt) as error:
        also = []
        for owner in reversed(entered):
            try:
                call(*owner, "on_failure", error)
            except HookError as further:
                also.append(str(further))
        if also:
            raise HookError("\nthen ".join([describe_error(error), *also])) from error
        raise
