"""The environment that every operation runs in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from notation_core.shared.errors import NotationError

Source = Literal["explicit", "default", "git", "ci"]


@dataclass(frozen=True)
class Environment:
    name: str
    stage: str = ""
    """A class of environments, such as "preview". By default it is the name."""
    source: Source = "explicit"

    def __post_init__(self) -> None:
        object.__setattr__(self, "stage", self.stage or self.name)
        check_name("environment", self.name)
        check_name("stage", self.stage)


def check_name(kind: str, name: object) -> None:
    if not isinstance(name, str) or not name or any(c.isspace() or c == "\0" for c in name):
        raise NotationError(
            f"{name!r} is not a valid {kind} name: it must be text with no whitespace or NUL"
        )
