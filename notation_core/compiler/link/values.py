"""What an expression may be, as far as declaring functions is concerned.

A collection has the values of its items, and a value of no interest is left out. So a list of
functions is DECLARED, a number is the empty set, and `await` changes nothing.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from notation_core.compiler.parse.module import Module
from notation_core.compiler.parse.syntax import Node


class Atom(Enum):
    LAMBDA = "lambda"
    OTHER_FACTORY = "any other function of the provider's infra half"
    DECLARED = "lambda(...)"
    HANDLE = "lambda(...).handle"
    MAKER = "handle.apiRequest"
    HANDLER = "handle.apiRequest(...)"


Values = frozenset[Hashable]
NOTHING: Values = frozenset()


@dataclass(eq=False)
class Frame:
    """One run of a function, or of a module if `function` is None."""

    module: Module
    function: Node | None = None
    parent: Frame | None = None
    arguments: tuple[Values, ...] = ()
    this: Values = NOTHING
    known: dict[Hashable, Values] = field(default_factory=dict)
    calls: dict[Node, Call] = field(default_factory=dict)


class Closure(NamedTuple):
    node: Node
    frame: Frame
    this: Values


@dataclass(frozen=True)
class Record:
    """An object literal, a class or, with `arguments`, an instance of a class."""

    node: Node
    frame: Frame
    arguments: tuple[Values, ...] | None = None


@dataclass(eq=False)
class Run:
    """What running a body, or making one call, comes to."""

    result: Values = NOTHING
    inner: list[Run] = field(default_factory=list)
    # Whether it reaches a provider's factory or makes a handler.
    declares: bool = False
    makes_handler: bool = False
    # Set for a body.
    frame: Frame | None = None

    def include(self, other: Run) -> None:
        self.inner.append(other)
        self.declares |= other.declares
        self.makes_handler |= other.makes_handler


@dataclass(eq=False)
class Call(Run):
    node: Node | None = None
    callees: Values = NOTHING
