"""What the build asks of the PEX, and its answers."""

from __future__ import annotations

from typing import TypedDict

from notation_core.shared.assembly_file import FunctionJson
from notation_core.shared.diagnostics import DiagnosticJson, SiteJson

# The one export of the SDK that handlers can read.
DEPLOYMENT_KEY = "@notation/aws/core#deployment"


class ReadJson(TypedDict):
    key: str
    path: list[str]
    called: bool


class _Needed(TypedDict):
    stack: str
    app_dir: str
    reads: dict[str, list[ReadJson]]


class AssembleRequest(_Needed, total=False):
    """From the rule `assemble`. `reads` and `with_es_modules` hold functions' IDs."""

    name: str
    with_es_modules: list[str]
    extension: str | None
    is_bare: bool


class Problem(DiagnosticJson, total=False):
    """One about a read has its function and index in place of a site, which the daemon knows."""

    read: tuple[str, int]


class PrebuiltCode(TypedDict):
    type: str
    path: str
    site: SiteJson | None


class AssembleReply(TypedDict):
    """From `cli/assemble.py`. The daemon reads it after each edit, so what it passes on is text.

    `sites` is the JSON of `Sites`.
    """

    diagnostics: list[Problem]
    code: dict[str, PrebuiltCode]
    functions: dict[str, FunctionJson]
    sections: dict[str, str]
    sites: str


Sites = dict[str, SiteJson]
"""Where each resource is declared. The rule `declared_sites` writes it for `pants run`."""


class ExtensionReply(TypedDict, total=False):
    """From `cli/describe_extension.py`: `@notation/custom` and its types, or else mistakes."""

    module: str
    declarations: str
    diagnostics: list[DiagnosticJson]
