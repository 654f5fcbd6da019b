"""What `logs` and `invoke` share: a deployment's functions."""

from __future__ import annotations

from typing import cast

from notation_core.cli import options
from notation_core.cloud.assembly.invalid_settings import suggestion
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.providers.aws.operating import function_names
from notation_core.cloud.providers.aws.session import AwsSession
from notation_core.shared.errors import NotationError


def chosen_functions(deployment: Deployment, id: str | None) -> dict[str, str]:
    """That one or else all, each with its name in Lambda."""
    options.require_deployed(deployment)
    names = function_names(deployment.serving())
    if id is None and names:
        return names
    if id in names:
        return {id: names[id]}
    if not names:
        raise NotationError(f"{deployment.key} has no function")
    advice = f"{suggestion(id or '', list(names))}it has {', '.join(names)}"
    raise NotationError(f"{deployment.key} has no function {id}: {advice}")


def aws_of(deployment: Deployment) -> AwsSession:
    return cast(AwsSession, deployment.session("aws"))
