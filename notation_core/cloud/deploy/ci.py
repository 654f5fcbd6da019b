"""What GitHub Actions, GitLab, Buildkite, CircleCI and Jenkins say about a build."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

# A pull request's own branch comes first.
_BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_COMMIT_REF_NAME",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
    "CHANGE_BRANCH",
    "BRANCH_NAME",
)
# A pull request's repository, with the one that it must equal.
_REPOSITORY_VARIABLES = (
    ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "CI_MERGE_REQUEST_PROJECT_ID"),
    ("CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY", "CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY"),
    ("BUILDKITE_PULL_REQUEST_REPO", "BUILDKITE_REPO"),
)


def is_ci(variables: Mapping[str, str]) -> bool:
    return variables.get("CI", "").lower() not in ("", "0", "false")


def ci_branch(variables: Mapping[str, str]) -> str | None:
    """Anyone can name a fork's branch `main`, so it is given as `fork/main`."""
    branch = next(filter(None, map(variables.get, _BRANCH_VARIABLES)), None)
    return f"fork/{branch}" if branch and _may_be_from_a_fork(variables) else branch


def _may_be_from_a_fork(variables: Mapping[str, str]) -> bool:
    if variables.get("GITHUB_HEAD_REF"):
        try:
            request = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
            return bool(
                request["head"]["repo"]["full_name"] != request["base"]["repo"]["full_name"]
            )
        except (OSError, KeyError, TypeError, ValueError):
            return True
    for source, target in _REPOSITORY_VARIABLES:
        if variables.get(source):
            return _repository(variables[source]) != _repository(variables.get(target, ""))
    return bool(variables.get("CHANGE_FORK") or variables.get("CIRCLE_PR_USERNAME"))


def _repository(address: str) -> list[str]:
    """The owner and name, however the URL is spelt."""
    return address.removesuffix(".git").replace(":", "/").split("/")[-2:]
