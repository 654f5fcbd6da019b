"""From the compiler's analysis of an app to its declarations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from notation_core.builder.compiler.link.boundary import Attributed, attributed_imports
from notation_core.builder.compiler.link.program import Program, is_code
from notation_core.builder.compiler.provider import is_sdk_module
from notation_core.builder.resolution import LocalFile, Sdk, Unresolved
from notation_core.builder.typegen.declarations import Crossing, Declarations, declare_views
from notation_core.shared.diagnostics import Diagnostic


def declarations_for(
    app_dir: str, programs: Iterable[Program], custom_types: Iterable[str] = ()
) -> Declarations:
    """Apps that share a folder share one file. `custom_types` declare `@notation/custom`."""
    crossings, problems = [], []
    for program in programs:
        # A file that cannot be read may have attributed imports too.
        unread = (source.module for path, source in program.sources.items() if is_code(path))
        problems += [problem for module in unread for problem in module.problems]
        for each in attributed_imports(program):
            target = _module_of(each)
            is_sdk = isinstance(each.target, Sdk)
            crossings.append(Crossing(each.attribute, each.specifier, target, each.site, is_sdk))
            if not target:
                problems.append(_no_module(each))
    declared = declare_views(app_dir, crossings)
    text = "\n".join([declared.text, *sorted(set(custom_types))])
    return replace(declared, text=text, diagnostics=(*declared.diagnostics, *problems))


def _module_of(each: Attributed) -> str:
    if isinstance(each.target, Sdk) and is_sdk_module(each.specifier):
        return each.specifier
    return each.target.path if isinstance(each.target, LocalFile) else ""


def _no_module(each: Attributed) -> Diagnostic:
    if isinstance(each.target, Unresolved):
        return Diagnostic(each.target.message, each.site, each.target.help)
    message = f'"{each.specifier}" is not a module of the app or of the SDK'
    return Diagnostic(message, each.site, "correct the specifier, or remove the attribute")
