"""Which environment a command means, when it is not told."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from notation_core.environments.ci import ci_branch, is_ci
from notation_core.environments.environment import Environment, Source, check_name
from notation_core.errors import NotationError, describe_error

DEFAULT_ENVIRONMENT = "dev"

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


def select_environment(
    policy: Policy,
    explicit: str | None,
    variables: Mapping[str, str],
    current_branch: Callable[[], str | None],
) -> Environment:
    if explicit is not None:
        return policy.environment(explicit, "explicit")
    if is_ci(variables):
        branch = ci_branch(variables)
        name = _ask(policy.ci, "ci", CiBuild(branch, variables))
        if name is None and branch:
            # CI checks out a bare commit, so git would not know the branch.
            name = _ask(policy.git, "git", branch)
        if name is not None:
            return policy.environment(name, "ci")
        if branch:
            return policy.environment(DEFAULT_ENVIRONMENT, "default")
    if policy.git and (branch := current_branch()):
        name = _ask(policy.git, "git", branch)
        if name is not None:
            return policy.environment(name, "git")
    return policy.environment(DEFAULT_ENVIRONMENT, "default")


def _ask(function: Callable[[Any], Any] | None, name: str, argument: object) -> Any:
    try:
        return function and function(argument)
    except Exception as error:
        raise NotationError(f"the {name} policy failed: {describe_error(error)}") from error
