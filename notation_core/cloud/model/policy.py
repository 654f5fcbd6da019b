"""An app's policy: how it names an environment, and where that one deploys and keeps state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from notation_core.cloud.model.environment import Environment, Source, check_name
from notation_core.shared.errors import NotationError, describe_error

Targets = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class CiBuild:
    branch: str | None
    variables: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Pure functions. `ci` and `git` return None to leave the choice to what comes next."""

    ci: Callable[[CiBuild], str | None] | None = None
    git: Callable[[str], str | None] | None = None
    stage: Callable[[str], str] | None = None
    target: Callable[[Environment], Targets] | None = None
    """From an environment to each provider's target, such as `{"aws": {"region": ...}}`."""
    state: Callable[[Environment], str | None] | None = None
    """From an environment to the default for `--state`."""

    def environment(self, name: str, source: Source) -> Environment:
        check_name("environment", name)
        stage = name if self.stage is None else _ask(self.stage, "stage", name)
        check_name("stage", stage)
        return Environment(name, stage, source)

    def name_in_ci(self, build: CiBuild) -> str | None:
        name: str | None = _ask(self.ci, "ci", build)
        return name

    def name_on_branch(self, branch: str) -> str | None:
        name: str | None = _ask(self.git, "git", branch)
        return name

    def state_location(self, environment: Environment) -> str | None:
        location = _ask(self.state, "state", environment)
        return None if location is None else str(location)

    def targets(self, environment: Environment) -> Targets:
        targets: Targets = _ask(self.target, "target", environment) or {}
        if not isinstance(targets, Mapping) or not all(
            isinstance(target, Mapping) for target in targets.values()
        ):
            raise NotationError(
                'the target policy must return a record such as {"aws": {"region": "eu-west-1"}}'
            )
        return targets


def _ask(function: Callable[[Any], Any] | None, name: str, argument: object) -> Any:
    try:
        return function and function(argument)
    except Exception as error:
        raise NotationError(f"the {name} policy failed: {describe_error(error)}") from error
