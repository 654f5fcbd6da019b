"""Finds what a module does that would not work, or not the same, inside a bundle.

It reads esbuild's output, where scopes are already resolved: the real `require`, `module` and
`__dirname` have names of their own there, and unused code is gone. A false alarm costs only bytes.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from enum import Enum

from notation_core.builder.packing.output import IMPORT_META, OWN_PLACE, Input


class Hazard(Enum):
    """Each value completes "it ..."."""

    HOOKS = "changes how Node loads modules"
    NATIVE = "has a native binary"
    WORKERS = "starts worker threads"
    COMPUTED = "loads modules by computed names"
    OWN_FILES = "looks for files in its own folder"
    IMPORTER = "looks at the module that loads it"
    MODULE = "needs a real CommonJS module"
    EVAL = "calls eval()"
    NOT_CODE = "imports a file that is not JavaScript"


_CODE = (".js", ".json", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".jsx")
_HOOKS = re.compile(r"\.(?:prototype\.(?:require|_compile)|_load|_resolveFilename) = ")
_WORKERS = re.compile(r"new [\w$.]*Worker\(")
# One pattern for them all would be several times slower.
_MAKES_A_LOADER = [
    re.compile(r"createRequire\b"),
    re.compile(r"__glob\("),
    re.compile(r"mainModule\??\.require"),
    re.compile(r"Function\([^)\n]{0,200}\bimport\("),
]
_HARMLESS_AFTER_REQUIRE = r"""(?:
    \("(?:[^"\\]|\\.)*"\)          # A literal name, of Node's or of a package that is not here.
  | \.extensions\b
  | \.main\b(?!\??\.(?:require|paths))
  | \ (?:&&|[!=]==?)\
)"""
_REAL_REQUIRE = re.compile(rf"__require\b(?<!typeof\ __require)(?!{_HARMLESS_AFTER_REQUIRE})", re.X)
_MODULE_PARAMETER = re.compile(r'^    ".*"\([\w$]+, ([\w$]+)\) \{$', re.M)


def hazards_in(module: Input, warnings: Collection[str], has_require: bool) -> Iterator[Hazard]:
    """`warnings` are the kinds that esbuild gave for it.

    `has_require` says whether esbuild's `__require` is in use. If not, others may have that name.
    """
    text = module.text
    loads = {edge.specifier.removeprefix("node:") for edge in module.edges}
    if "module" in loads and _HOOKS.search(text):
        yield Hazard.HOOKS
    if module.path.endswith(".node"):
        yield Hazard.NATIVE
    if "worker_threads" in loads and _WORKERS.search(text):
        yield Hazard.WORKERS
    if (
        "unsupported-dynamic-import" in warnings
        or any(pattern.search(text) for pattern in _MAKES_A_LOADER)
        or (has_require and _REAL_REQUIRE.search(text))
    ):
        yield Hazard.COMPUTED
    # In an ES module `__dirname` is as undefined under Node as its stand-in is.
    if IMPORT_META in text or (OWN_PLACE in text and not module.is_es_module):
        yield Hazard.OWN_FILES
    yield from _uses_of_module(text)
    if module.is_es_module and "typeof __require" in text:
        yield Hazard.MODULE  # Node would say that there is none.
    if "direct-eval" in warnings:
        yield Hazard.EVAL
    if not module.path.endswith((*_CODE, ".node")) and "." in module.path.rpartition("/")[2]:
        yield Hazard.NOT_CODE


def _uses_of_module(text: str) -> Iterator[Hazard]:
    """A bundle's `module` has nothing but `exports`."""
    parameter = _MODULE_PARAMETER.search(text) if "__commonJS" in text else None
    if parameter is None:
        return
    for use in re.compile(rf"{re.escape(parameter[1])}\b").finditer(text, parameter.end()):
        before, after = text[use.start() - 30 : use.start()], text[use.end() : use.end() + 30]
        if re.search(r"[\w$.]$", before):
            continue
        if re.match(r"\??\.parent\??\.", after):
            yield Hazard.IMPORTER
        elif re.match(r"\??[.\[]", after):
            if not re.match(r'\??(\.|\[")(exports|nodeType|hot)\b', after):
                yield Hazard.MODULE
        elif _is_passed_on(before, after):
            yield Hazard.MODULE


def _is_passed_on(before: str, after: str) -> bool:
    is_tested = re.search(r"(typeof |!|&& |[!=]= |if \()$", before) or re.match(
        r" (&&|\?|[!=]=)", after
    )
    return not is_tested and not after.startswith(', "exports"')
