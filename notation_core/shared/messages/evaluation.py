"""What the evaluation harness is told, and what it records."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from notation_core.shared.diagnostics import DiagnosticJson, SiteJson

# In recorded data, the key of a list of branches: each a key and its value, or a key alone.
BY_ENVIRONMENT = "$byEnvironment"


class CompiledModule(TypedDict):
    """`stem` is the compiled file, before its extension."""

    path: str
    stem: str


class InfraModule(CompiledModule):
    """`key` is the start of its output keys."""

    key: str


class RuntimeModule(CompiledModule):
    """`exports` are the names that it declares itself."""

    exports: list[str]


class ManifestRun(TypedDict):
    """One runtime module, which is last, after its own copies of what it imports."""

    modules: list[RuntimeModule]
    isIsolated: bool


class OfferedMember(TypedDict):
    """`at` is its place among the offer's values."""

    name: str
    at: int


class _HasOfferedKind(TypedDict):
    kind: Literal[
        "null", "undefined", "boolean", "number", "bigint", "string", "array", "object",
        "output", "grant", "construct", "granting", "wiring", "other",
    ]  # fmt: skip


class OfferedValue(_HasOfferedKind, total=False):
    """`granting` and `wiring` are methods of the construct in `value`."""

    text: str
    value: Any
    members: list[OfferedMember]
    mayBeFalsy: bool
    actions: list[str]
    method: Any


class Offer(TypedDict):
    """What an infra module exports, for other apps. The first value is its namespace."""

    values: list[OfferedValue]


class ResourceType(TypedDict, total=False):
    """One of AWS's: its `outputs`, with a dot in a nested one, or else why it cannot be used."""

    outputs: list[str]
    refusal: str
    help: str


class Manifest(TypedDict):
    """From the daemon's `compiler/evaluated.py` to the harness.

    `imported` has other apps' modules, by path.
    """

    root: str
    infra: list[InfraModule]
    runs: list[ManifestRun]
    shared: list[str]
    sources: list[str]
    env: list[str]
    imported: dict[str, Offer]
    resourceTypes: dict[str, ResourceType]


class RecordedConstruct(TypedDict):
    """In `settings`, an object with one `$` key is an output, a construct, a grant or a handler."""

    type: str
    id: str | None
    settings: dict[str, Any]
    site: SiteJson | None
    phase: Literal["infra", "runtime", "imported"]


class RecordedHandler(TypedDict):
    function: str
    name: str
    kind: str
    module: str
    site: SiteJson | None


class _HasKind(TypedDict):
    kind: Literal["output", "construct", "object", "function", "plain"]


class Shape(_HasKind, total=False):
    """An export of infra. An output has `value`; a construct and an object have `members`."""

    value: Any
    id: str
    members: dict[str, Shape]
    array: bool


class VariableAccess(TypedDict):
    name: str
    site: SiteJson


class UnsetVariable(VariableAccess):
    """`isOwn` if the app's code read it, and not a package's."""

    isOwn: bool


class VariablesUsed(TypedDict):
    unset: list[UnsetVariable]
    setByPackages: list[VariableAccess]


class EvaluationRecord(TypedDict):
    """From `evaluation/harness.ts` to the daemon and the PEX. `complete` unless a module threw."""

    complete: bool
    constructs: list[RecordedConstruct]
    handlers: list[RecordedHandler]
    exports: dict[str, Shape]
    variables: VariablesUsed
    problems: list[DiagnosticJson]
