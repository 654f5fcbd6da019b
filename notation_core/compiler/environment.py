"""Mistakes with variables, which show only when evaluation's record meets the rest of the build."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import Any

from notation_core.compiler.app import CompiledApp
from notation_core.compiler.parse.directives import Directive
from notation_core.diagnostics import Diagnostic, Site

_SET_BY_LAMBDA = ("LANG", "LD_LIBRARY_PATH", "NODE_PATH", "PATH", "TZ")
_PREFIXES_SET_BY_LAMBDA = ("AWS_LAMBDA_", "LAMBDA_")
_AWS_NAMES = (
    *("AWS_ACCESS_KEY_ID", "AWS_DEFAULT_REGION", "AWS_EXECUTION_ENV", "AWS_REGION"),
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
)


def unset_names(record: Mapping[str, Any]) -> tuple[str, ...]:
    """The variables that the app's own code read at plan, and that were not there."""
    return tuple(sorted({each["name"] for each in record["variables"]["unset"]}))


def undeclared_variables(record: Mapping[str, Any], shell: Container[str]) -> Iterator[Diagnostic]:
    """`shell` has the variables that are set where Pants runs."""
    for access in record["variables"]["unset"]:
        name = access["name"]
        if name in shell:
            yield Diagnostic(
                f"{name} is set where Pants runs, but this code cannot see it at plan",
                Site(**access["site"]),
                f'add "{name}" to the app\'s `env`. For a secret, or a value that differs between '
                f'deploys, use env("{name}") from @notation/aws/core',
            )


def variables_not_given(
    record: Mapping[str, Any], function_id: str, read: Mapping[str, Site]
) -> Iterator[Diagnostic]:
    """`read` tells where the function's code reads each variable of the app's `env`."""
    if not read:
        return
    settings = next(each["settings"] for each in record["constructs"] if each["id"] == function_id)
    environment = settings.get("environment")
    given = environment.get("$object", environment) if isinstance(environment, dict) else {}
    for name, site in read.items():
        if name not in given and not _is_set_by_lambda(name):
            yield Diagnostic(
                f"the function {function_id} reads {name}, which the build is given but it is not",
                site,
                f"add it to the function's settings: environment: {{ {name}: process.env.{name}! }}",
            )


def _is_set_by_lambda(name: str) -> bool:
    return name in _SET_BY_LAMBDA or name in _AWS_NAMES or name.startswith(_PREFIXES_SET_BY_LAMBDA)


def lost_variables(record: Mapping[str, Any], compiled: CompiledApp) -> Iterator[Diagnostic]:
    """Where a package was seen to set a variable, in a call that leaves the bundle with settings."""
    for access in record["variables"]["setByPackages"]:
        diagnostic = compiled.at_users_lines(
            Diagnostic(
                f"this call sets {access['name']}, but only settings use its result, so no function "
                "would make it",
                Site(**access["site"]),
                f"write {Directive.BOTH.comment} above the statement if functions need the variable, "
                f"and {Directive.PLAN_ONLY.comment} if they do not",
            )
        )
        site = diagnostic.site
        if site and any(start <= site < end for start, end in compiled.package_calls_left_out):
            yield diagnostic
