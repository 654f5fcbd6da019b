"""From the compiler's analysis of an app to its declarations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from notation_core.builder.compiler.link.boundary import Attributed, attributed_imports
from notation_core.builder.compiler.link.program import Program, is_code
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.provider import is_sdk_module
from notation_core.builder.resolution import LocalFile, Sdk, Unresolved
from notation_core.builder.typegen.declarations import Crossing, Declarations, declare_views
from notation_core.shared.diagnostics import Diagnostic


def declarations_for(
    app_dir: str,
    programs: Iterable[Program],
    custom_types: Iterable[str],
    of_other_apps: Mapping[str, Source],
) -> Declarations:
    """Apps that share a folder share one file. `custom_types` are more ambient modules.

    `of_other_apps` has the modules that the apps import from others, and all that those import.
    """
    crossings, problems = [], []
    own: set[str] = set()
    for program in programs:
        own.update(program.sources.keys() - program.owners.keys())
        # A file that cannot be read may have attributed imports too.
        unread = (source.module for path, source in program.sources.items() if is_code(path))
        problems += [problem for module in unread for problem in module.problems]
        for each in attributed_imports(program.sources):
            crossings.append(_crossing(each))
            if not _module_of(each):
                problems.append(_no_module(each))
    # One spelling has one type, and the app's own meaning comes first.
    taken = {(each.kind, each.specifier) for each in crossings}
    for each in attributed_imports(of_other_apps):
        if (each.attribute, each.specifier) not in taken and "*" not in each.specifier:
            taken.add((each.attribute, each.specifier))
            crossings.append(_crossing(each))
    declared = declare_views(app_dir, crossings)
    text = "\n".join([declared.text, *sorted(set(custom_types))])
    diagnostics = (*declared.diagnostics, *problems)
    return Declarations(declared.path, text, diagnostics, frozenset(of_other_apps.keys() - own))


def texts_of(programs: Iterable[Program], of_other_apps: Mapping[str, Source]) -> list[bytes]:
    """All the code that those declarations must cover."""
    own = (source for program in programs for source in program.sources.values())
    return [source.module.syntax.text for source in (*own, *of_other_apps.values())]


def _crossing(each: Attributed) -> Crossing:
    is_sdk = isinstance(each.target, Sdk)
    return Crossing(each.attribute, each.specifier, _module_of(each), each.site, is_sdk)


def _module_of(each: Attributed) -> str:
    if isinstance(each.target, Sdk) and is_sdk_module(each.specifier):
        return each.specifier
    return each.target.path if isinstance(each.target, LocalFile) else ""


def _no_module(each: Attributed) -> Diagnostic:
    if isinstance(each.target, Unresolved):
        return Diagnostic(each.target.message, each.site, each.target.help)
    message = f'"{each.specifier}" is not a module of the app or of the SDK'
    return Diagnostic(message, each.site, "correct the specifier, or remove the attribute")
