"""Turns what `tsc --pretty false` prints into diagnostics."""

from __future__ import annotations

import re

from notation_core.diagnostics import Diagnostic, Site

# The folder that holds the repository in a sandbox. tsc's messages name modules by absolute path.
CHECK_ROOT = "__notation_check__"
DERIVED_TSCONFIG = "tsconfig.notation-check.json"

_ERROR = re.compile(r"^(?:(\S.*?)\((\d+),(\d+)\): )?error TS(\d+): (.*(?:\n +.*)*)", re.MULTILINE)
_SANDBOX = re.compile(rf"""(?:(?<=["'])/[^"'\n]*/)?{CHECK_ROOT}/""")

# What TypeScript's words mean at the boundary, tried in order.
_HELP = {
    r"no generated declaration|^Module '\"(\.\.?/)?\*\"'": (
        "this attributed import names no module of the app: correct its specifier"
    ),
    r"'InfraOnly'": "runtime code cannot call infra: move this call to an infra module",
    r"'RuntimeOnly<": (
        "infra can use only a runtime module's handlers and lambda() results: "
        'move shared code to a module with no type: "infra" import'
    ),
    r"'RuntimeRef<.*' has no call signatures": (
        "infra cannot call a handler: wire it to a route, a queue or a schedule"
    ),
    r"parameter of type 'RuntimeRef<": (
        'wire a handler of the kind that this source needs, imported with { type: "runtime" }'
    ),
    r"^Module '\".*\*\"' has no exported member": (
        "check the name. An attributed import holds only values: a type needs a separate "
        "`import type`, with no attribute"
    ),
    r"^Module '\".*\*\"' uses 'export ='": (
        "TypeScript cannot type `export *` across the boundary: list the names to export"
    ),
    r"circularly references itself in mapped type 'InfraView<": (
        "a handler's result depends on infra that depends on the handler: give the handler's "
        "function a return type"
    ),
}


def parse_tsc_output(output: str, tsconfig: str) -> list[Diagnostic]:
    """`tsconfig` is the app's own, which takes the blame for errors in the derived one."""
    found = []
    for path, line, column, code, text in _ERROR.findall(output):
        message = _SANDBOX.sub("", text)
        site = Site(_SANDBOX.sub("", path), int(line), int(column)) if path else None
        if site and site.path.endswith(DERIVED_TSCONFIG):
            site = Site(tsconfig)
        advice = next((words for sign, words in _HELP.items() if re.search(sign, message)), "")
        found.append(Diagnostic(f"TS{code}: {message}", site, advice))
    return found
