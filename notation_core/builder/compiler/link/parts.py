"""The pieces of a module that an output can keep or drop."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.uses import Use
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import Node


class Role(Enum):
    MODULE = auto()
    # Statements, at the top level or in a helper.
    IMPORT = auto()
    DECLARATION = auto()
    UPDATE = auto()
    EFFECT = auto()
    # `break` and `continue`.
    JUMP = auto()
    # `return`, `throw`, and "use strict".
    FIXED = auto()
    CONTAINER = auto()
    # Pieces of a statement.
    ARGUMENT = auto()
    PARAMETER = auto()
    PROPERTY = auto()
    # A function's parameters and body. Without it, the function is there and throws.
    BODY = auto()
    # The arguments of `handle.apiRequest` or the like.
    HANDLER = auto()
    # What no function runs: the arguments of `lambda`, a choice between such calls, and a grant.
    SETTINGS = auto()
    GRANT = auto()


PIECES = (Role.ARGUMENT, Role.PARAMETER, Role.PROPERTY)


@dataclass(eq=False)
class Part:
    role: Role
    node: Node
    start: int
    end: int
    # The function that runs it. For a body, that is its own function.
    owner: Node | None
    parent: Part | None = None
    children: list[Part] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    # What it declares.
    bindings: list[Binding] = field(default_factory=list)
    # A container's statements.
    members: list[Part] = field(default_factory=list)
    # Whether its syntax shows that it only gives a value to what it declares.
    is_pure: bool = False
    # Whether a jump or a `return` in it decides what runs after it.
    escapes: bool = False
    leaves_function: bool = False
    # For SETTINGS and GRANT: whether it is that even if a handler calls the function around it.
    is_certain: bool = True

    def walk(self, but: Container[Part] = ()) -> Iterator[Part]:
        """This part and all that are inside it."""
        pending = [self]
        while pending:
            part = pending.pop()
            yield part
            pending += [child for child in part.children if child not in but]

    @cached_property
    def statement(self) -> Part:
        """The top-level statement that it is in, or the module."""
        part = self
        while part.parent and part.parent.parent:
            part = part.parent
            if "statement" in vars(part):
                return part.statement
        return part


@dataclass(eq=False)
class Outline:
    source: Source
    # The module first, and each part before those inside it.
    parts: list[Part]

    @cached_property
    def _starts(self) -> list[int]:
        return [part.start for part in self.parts]

    def around(self, start: int, end: int) -> Iterator[Part]:
        """The parts that hold that span, from the inside out."""
        part: Part | None = self.parts[bisect_right(self._starts, start) - 1]
        while part:
            if end <= part.end:
                yield part
            part = part.parent

    def part_of(self, node: Node, owner: Node | None) -> Part:
        """The innermost part that holds `node`, when the function `owner` runs it."""
        for part in self.around(node.start, node.end):
            if part.owner is owner and (
                part.role is not Role.PROPERTY or part.node.parent is not node
            ):
                return part
        # Such as a function's own promise, whose place is all of the function.
        return self.bodies.get(owner, self.parts[0])

    @cached_property
    def bodies(self) -> dict[Node | None, Part]:
        return {part.owner: part for part in self.parts if part.role is Role.BODY}
