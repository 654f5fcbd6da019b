"""Turns what `tsc --pretty false` prints into diagnostics."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from notation_core.builder.resolution.tree import is_installed
from notation_core.builder.typegen.declarations import TYPES_FOLDER
from notation_core.shared.diagnostics import Diagnostic, Site

# The folder that holds the repository in a sandbox. tsc's messages name modules by absolute path.
CHECK_ROOT = "__notation_check__"
DERIVED_TSCONFIG = "tsconfig.notation-check.json"

_ERROR = re.compile(r"^(?:(\S.*?)\((\d+),(\d+)\): )?error TS(\d+): (.*(?:\n +.*)*)", re.MULTILINE)
_SANDBOX = re.compile(rf"""(?:(?<=["'])/[^"'\n]*/)?{CHECK_ROOT}/""")

_LIBRARY_HELP = (
    "look for a global declaration of yours that clashes with it, or set `skipLibCheck` in "
    "tsconfig.json"
)
# What TypeScript's words mean at the boundary, tried in order.
_HELP = {
    r"no generated declaration|^Module '\"(\.\.?/)?\*\"'": (
        "this attributed import names no module of the app: correct its specifier"
    ),
    r"^Import attributes are not allowed on statements that compile to CommonJS": (
        "TypeScript takes this file for CommonJS: give it the extension .mts"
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
    own, in_libraries = [], []
    for printed_path, line, column, code, text in _ERROR.findall(output):
        message = _SANDBOX.sub("", text)
        advice = next((words for sign, words in _HELP.items() if re.search(sign, message)), "")
        error = Diagnostic(f"TS{code}: {message}", None, advice)
        path = _SANDBOX.sub("", printed_path)
        if not path:
            own.append(error)
        elif library := _library_file(printed_path):
            in_libraries.append((error, f"{library}, line {line}"))
        elif path.endswith(DERIVED_TSCONFIG):
            own.append(replace(error, site=Site(tsconfig)))
        else:
            own.append(replace(error, site=Site(path, int(line), int(column))))
    # tsc reports a clash at each of its sides, and the user can change only their own.
    shown = {error.message for error in own}
    return own + [
        replace(error, message=f"{error.message}\n  in {place}", help=_LIBRARY_HELP)
        for error, place in in_libraries
        if error.message not in shown
    ]


def _library_file(printed_path: str) -> str | None:
    """What to call a file that exists only in the sandbox. None for one of the repository."""
    name = posixpath.basename(printed_path)
    if not printed_path.startswith(f"{CHECK_ROOT}/"):
        return f"TypeScript's {name}"
    if is_installed(printed_path):
        return printed_path.rpartition("node_modules/")[2]
    if printed_path.startswith(f"{CHECK_ROOT}/{TYPES_FOLDER}/"):
        return f"the SDK's {name}"
    return None
