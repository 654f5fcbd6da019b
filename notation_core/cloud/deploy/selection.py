"""Which environment a command means, when it is not told."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from notation_core.cloud.deploy.ci import ci_branch, is_ci
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.policy import CiBuild, Policy

DEFAULT_ENVIRONMENT = "dev"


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
        name = policy.name_in_ci(CiBuild(branch, variables))
        if name is None and branch:
            # CI checks out a bare commit, so git would not know the branch.
            name = policy.name_on_branch(branch)
        if name is not None:
            return policy.environment(name, "ci")
        if branch:
            return policy.environment(DEFAULT_ENVIRONMENT, "default")
    if policy.git and (branch := current_branch()):
        name = policy.name_on_branch(branch)
        if name is not None:
            return policy.environment(name, "git")
    return policy.environment(DEFAULT_ENVIRONMENT, "default")
