"""What the build asks of the PEX, and its answers."""

from __future__ import annotations

from typing import Any, TypedDict

from notation_core.shared.assembly_file import FunctionJson
from notation_core.shared.diagnostics import DiagnosticJson, SiteJson
from notation_core.shared.messages.evaluation import RecordedConstruct, ResourceType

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
    """From the rule `assemble`. `reads` and `with_es_modules` hold functions' IDs.

    `other_apps` has the constructs of each app that this one reaches, by stack, and
    `other_modules` the start of the output keys of their modules.
    """

    name: str
    with_es_modules: list[str]
    extension: str | None
    is_bare: bool
    other_apps: dict[str, list[RecordedConstruct]]
    other_modules: list[str]
    schemas: dict[str, dict[str, Any]]


class Problem(DiagnosticJson, total=False):
    """One about a read has its function and index in place of a site, which the daemon knows."""

    read: tuple[str, int]


class PrebuiltCode(TypedDict):
    """`source` is a path, or a target's address. That is `expected` to suit these settings: the
    runtime, the architecture, and the handler unless a layer may supply it.
    """

    type: str
    source: str
    expected: tuple[str, str, str | None] | None


class CodeToPackage(PrebuiltCode):
    site: SiteJson | None


class AssembleReply(TypedDict):
    """From `cli/assemble.py`. The daemon reads it after each edit, so what it passes on is text.

    `sites` is the JSON of `Sites`.
    """

    diagnostics: list[Problem]
    code: dict[str, CodeToPackage]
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


class TypesReply(TypedDict):
    """From `cli/describe_types.py`. A type that cannot be used has no schema or declaration."""

    schemas: dict[str, dict[str, Any]]
    for_evaluation: dict[str, ResourceType]
    declarations: list[str]
