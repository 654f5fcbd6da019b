"""Mistakes with variables, which show only when evaluation's record meets the rest of the build."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from fnmatch import fnmatchcase

from notation_core.builder.compiler.app import CompiledApp
from notation_core.builder.compiler.evaluated import setting_of
from notation_core.builder.compiler.parse.directives import Directive
from notation_core.builder.compiler.provider import AWS
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_core.shared.messages.evaluation import BY_ENVIRONMENT, EvaluationRecord


def unset_names(record: EvaluationRecord) -> tuple[str, ...]:
    """The variables that were read at plan, and were not there."""
    return tuple(sorted({each["name"] for each in record["variables"]["unset"]}))


def undeclared_variables(
    record: EvaluationRecord, compiled: CompiledApp, shell: Container[str]
) -> Iterator[Diagnostic]:
    """`shell` has the variables that are set where Pants runs."""
    for access in record["variables"]["unset"]:
        name, site = access["name"], Site(**access["site"])
        if name in shell and (access["isOwn"] or _is_named_at_plan(name, compiled)):
            message = f"{name} is set where Pants runs, but this code cannot see it at plan"
            advice = (
                f'add "{name}" to the app\'s `env`. For a secret, or a value that differs between '
                f'deploys, use env("{name}") from {AWS.core_module}'
            )
            yield compiled.at_users_lines(Diagnostic(message, site, advice))


def _is_named_at_plan(name: str, compiled: CompiledApp) -> bool:
    """A package then reads it on the app's behalf, as it does for a schema with that key."""
    files = compiled.evaluated.inputs.files if compiled.evaluated else ()
    # A name that is given to `env()` is for the deploy to read.
    word = re.compile(rf"""(?<![\w$])(?<!env\(["']){re.escape(name)}(?![\w$])""".encode())
    return any(word.search(text) for _, text in files)


def variables_not_given(
    record: EvaluationRecord, function_id: str, read: Mapping[str, Site]
) -> Iterator[Diagnostic]:
    """`read` tells where the function's code reads each variable of the app's `env`."""
    if not read:
        return
    given = _names_given(setting_of(record, function_id, "environment"))
    for name, site in read.items():
        if name not in given and not _is_set_by_lambda(name):
            yield Diagnostic(
                f"the function {function_id} reads {name}, which the build is given but it is not",
                site,
                f"add it to its settings: environment: {{ {name}: process.env.{name}! }}",
            )


def _names_given(variables: object) -> set[str]:
    """In every environment."""
    if not isinstance(variables, dict):
        return set()
    if BY_ENVIRONMENT in variables:
        branches = [value[0] if value else None for _, *value in variables[BY_ENVIRONMENT]]
        return set.intersection(*map(_names_given, branches))
    return set(variables.get("$object", variables))


def _is_set_by_lambda(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in AWS.set_by_runtime)


def lost_variables(record: EvaluationRecord, compiled: CompiledApp) -> Iterator[Diagnostic]:
    """Where a package was seen to set a variable, in a call that leaves with the settings."""
    advice = (
        f"write {Directive.BOTH.comment} above the statement if functions need the variable, and "
        f"{Directive.PLAN_ONLY.comment} if they do not"
    )
    for access in record["variables"]["setByPackages"]:
        message = f"this call sets {access['name']}, but only settings use it, so it would be lost"
        diagnostic = compiled.at_users_lines(Diagnostic(message, Site(**access["site"]), advice))
        site = diagnostic.site
        if site and any(start <= site < end for start, end in compiled.package_calls_left_out):
            yield diagnostic
