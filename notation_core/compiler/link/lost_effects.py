"""Warns where a stripped copy loses an import that its settings may have depended on."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping

from notation_core.compiler.link.marking import Marks
from notation_core.compiler.link.outline import Outline
from notation_core.compiler.link.program import reach
from notation_core.compiler.link.source import BOUNDARIES
from notation_core.diagnostics import Diagnostic, Note, Site
from notation_core.resolution import LocalFile, Package

# Globals that no import is needed to set up.
_STANDARD = frozenset(
    [
        "AbortController",
        "AbortSignal",
        "AggregateError",
        "Array",
        "ArrayBuffer",
        "BigInt",
        "Blob",
        "Boolean",
        "Buffer",
        "DataView",
        "Date",
        "Error",
        "Float32Array",
        "Float64Array",
        "Function",
        "Headers",
        "Infinity",
        "Int32Array",
        "Intl",
        "Iterator",
        "JSON",
        "Map",
        "Math",
        "NaN",
        "Number",
        "Object",
        "Promise",
        "Proxy",
        "RangeError",
        "Reflect",
        "RegExp",
        "Request",
        "Response",
        "Set",
        "String",
        "Symbol",
        "SyntaxError",
        "TextDecoder",
        "TextEncoder",
        "TypeError",
        "URL",
        "URLSearchParams",
        "Uint16Array",
        "Uint32Array",
        "Uint8Array",
        "WeakMap",
        "WeakRef",
        "WeakSet",
        "__dirname",
        "__filename",
        "arguments",
        "atob",
        "btoa",
        "clearInterval",
        "clearTimeout",
        "console",
        "crypto",
        "decodeURI",
        "decodeURIComponent",
        "encodeURI",
        "encodeURIComponent",
        "fetch",
        "isFinite",
        "isNaN",
        "parseFloat",
        "parseInt",
        "performance",
        "queueMicrotask",
        "require",
        "setImmediate",
        "setInterval",
        "setTimeout",
        "structuredClone",
    ]
)


def lost_effect_warnings(
    stripped: Mapping[str, Outline], marks: Marks, loaded_anyway: Container[str]
) -> Iterator[Diagnostic]:
    def imports(path: str) -> list[str]:
        return [to for _, to in stripped[path].source.plain_edges if to in stripped]

    for path, outline in stripped.items():
        removed = [
            request
            for request, target in outline.source.edges.items()
            if request.is_bare and request.attribute not in BOUNDARIES
            if isinstance(target, Package)
            or (isinstance(target, LocalFile) and target.path not in loaded_anyway)
        ]
        readers = reversed(reach([path], imports)) if removed else ()
        site = next((at for each in readers for at in _global_reads(stripped[each], marks)), None)
        for request in removed if site else ():
            yield Diagnostic(
                "this import does not run before the settings, which read a global or process.env",
                outline.source.module.site(request.node.start),
                "if the settings depend on it, import the value by name instead",
                (Note("the settings read it here", site),),
                "warning",
            )


def _global_reads(outline: Outline, marks: Marks) -> Iterator[Site]:
    module = outline.source.module
    live = [part for part in outline.parts if part in marks.live]
    gaps = sorted((c.start, c.end) for p in live for c in p.children if c not in marks.live)
    from_process = (
        name
        for request in outline.source.edges
        if request.specifier in ("process", "node:process")
        for binding in request.bindings
        for name in binding.references
    )
    for name in (*module.names.globals, *from_process):
        text, before = module.syntax.of(name), bisect_left(gaps, (name.start + 1,))
        is_removed = before and name.start < gaps[before - 1][1]
        is_standard = text in _STANDARD or (
            text == "process" and module.chain(name).names[:1] not in ((), ("env",))
        )
        if not is_removed and not is_standard:
            yield module.site(name.start)
