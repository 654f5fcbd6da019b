"""The rules about who may import what, with which attribute."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from notation_core.builder.compiler.link.origins import Origin, Origins
from notation_core.builder.compiler.link.program import Program, is_external
from notation_core.builder.compiler.link.source import BOUNDARIES, Source
from notation_core.builder.compiler.parse.access import (
    initial_value,
    literal,
    property_name,
    unwrap,
)
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.main_checks import missing_members
from notation_core.builder.compiler.parse.module import IMPORTABLE
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.compiler.provider import AWS, is_sdk_infra, is_sdk_module
from notation_core.builder.resolution import LocalFile, Resolution, Sdk, TypesOnly, Unresolved
from notation_core.shared.diagnostics import Diagnostic, Site

_INFRA, _RUNTIME = 'with { type: "infra" }', 'with { type: "runtime" }'


class Attributed(NamedTuple):
    importer: str
    specifier: str
    attribute: str
    target: Resolution
    site: Site


def attributed_imports(sources: Mapping[str, Source]) -> list[Attributed]:
    return [
        Attributed(path, each.specifier, each.attribute, to, source.module.site(each.node.start))
        for path, source in sorted(sources.items())
        for each, to in source.edges.items()
        if each.attribute in BOUNDARIES
    ]


def is_infra(program: Program, target: Resolution) -> bool:
    return is_sdk_infra(target) or (isinstance(target, LocalFile) and target.path in program.infra)


def migration_errors(program: Program) -> Iterator[Diagnostic]:
    wired = set(program.wired)
    for path in program.layout.runtime:
        if path in program.infra:
            continue
        source = program.sources[path]
        for name in ("config", "resource"):
            export = source.module.interface.exports.get(name)
            if export and (path in wired or _names_the_service(source, export.value)):
                yield Diagnostic(
                    f"a runtime module no longer declares its function by exporting `{name}`",
                    source.module.site(export.node.start),
                    f'remove the export, add import {{ lambda }} from "{AWS.function_module}" '
                    f'{_INFRA}, and write const {{ handle }} = lambda({{ id: "..." }})',
                )


def _names_the_service(source: Source, exported: object) -> bool:
    syntax = source.module.syntax
    value = initial_value(exported) if isinstance(exported, Binding) else None
    if value is None:
        return False
    return any(
        entry.kind == "pair"
        and property_name(syntax, entry) == "service"
        and literal(syntax, unwrap(entry["value"])) == AWS.function_type
        for entry in value.children
    )


def import_errors(program: Program, origins: Origins, paths: Iterable[str]) -> Iterator[Diagnostic]:
    infra_side = set(program.infra_side)
    for source in (program.sources[path] for path in paths):
        module = source.module
        yield from module.problems
        yield from module.directive_problems
        yield from _lost_in_bundles(source)
        for call in module.interface.unfollowable:
            yield Diagnostic(
                "this import's path is computed, so the build cannot tell which files it needs",
                module.site(call.start),
                'import each file by a literal path, as in { a: () => import("./a") }[name]()',
            )
        if isinstance(source.jsx.runtime, Unresolved):
            site = module.site(module.names.jsx[0].start)
            yield Diagnostic(source.jsx.runtime.message, site, source.jsx.runtime.help)
        for request, target in source.edges.items():
            is_text = request.attribute == "text"
            if is_external(request.specifier, program.layout.externals) and not is_text:
                continue
            if (
                request.is_type_only
                and not request.attribute
                and not isinstance(target, Unresolved)
            ):
                continue
            problem = _target_problem(request, target) or _attribute_problem(
                program, source.path, source.path in infra_side, request, target
            )
            if problem:
                yield Diagnostic(problem[0], module.site(request.node.start), problem[1])
            else:
                yield from _missing_names(origins, source, request)


def _lost_in_bundles(source: Source) -> Iterator[Diagnostic]:
    module = source.module
    for node, what in source.sloppiness.refused:
        yield Diagnostic(
            f"this {what}, which means something else in a bundle, where all code is strict",
            module.site(node.start),
            'make the code work in strict mode, and start the file with "use strict"',
        )
    for node, member in missing_members(module.syntax, module.names):
        yield Diagnostic(
            f"a bundle has no `module.{member}`",
            module.site(node.start),
            "use `require.main === module`, `__filename` or `require` in its place",
        )


def missing_attribute(program: Program, source: Source, request: Request) -> Diagnostic:
    message, advice = _needs_infra_attribute(program, source.path, request)
    return Diagnostic(message, source.module.site(request.node.start), advice)


def _needs_infra_attribute(program: Program, path: str, request: Request) -> tuple[str, str]:
    advice = f"add {_INFRA} to this import"
    if path not in program.runtime_globs and path not in program.layout.tests:
        advice = f"move this file under the app's `runtime` globs, and {advice}"
    return f'"{request.specifier}" is infra, which runtime code must not load', advice


def _target_problem(request: Request, target: Resolution) -> tuple[str, str] | None:
    if isinstance(target, Unresolved):
        return target.message, target.help
    if isinstance(target, Sdk) and not is_sdk_module(target.specifier):
        known = ", ".join(sorted(AWS.exports))
        return f'the SDK has no module "{target.specifier}"', f"its modules are {known}"
    if isinstance(target, LocalFile) and not target.path.endswith(IMPORTABLE):
        advice = (
            'add with { type: "text" } to import it as a string, or list it in the app\'s '
            "`assets` and read it with node:fs"
        )
        return "only TypeScript, JavaScript and JSON files can be imported", advice
    needs_code = request.form != "export" and not request.bindings
    if isinstance(target, TypesOnly) and (
        needs_code or any(b.references for b in request.bindings)
    ):
        return f"{target.path} holds only types, and no code", "import it with `import type`"
    return None


def _attribute_problem(
    program: Program, path: str, on_infra_side: bool, request: Request, target: Resolution
) -> tuple[str, str] | None:
    local = target.path if isinstance(target, LocalFile) else None
    name, is_test = f'"{request.specifier}"', path in program.layout.tests
    if request.attribute not in ("", "json", "text", *BOUNDARIES):
        message = f'"{request.attribute}" is not a type of import'
        return message, 'the types are "infra", "runtime", "json" and "text"'
    if request.attribute in BOUNDARIES and not request.is_static:
        return "import() cannot cross between infra and runtime code", "use an import statement"
    if request.attribute == "infra":
        if path in program.infra:
            return f"{_INFRA} is for runtime modules, and this is infra", "remove the attribute"
        if path not in program.runtime_globs and not is_test:
            advice = "move this file under the app's `runtime` globs, or pass it the values"
            return f"{_INFRA} is for runtime modules, and this is shared code", advice
        if not is_infra(program, target):
            advice = "remove the attribute, or move that module under the app's `infra` globs"
            return f"{name} is not an infra module", advice
    elif request.attribute == "runtime":
        if path not in program.infra:
            return f"{_RUNTIME} is for infra modules, and this is not one", "remove the attribute"
        if local not in program.runtime:
            return _not_a_runtime_module(program, name, local)
    elif on_infra_side and local in program.runtime:
        advice = f"add {_RUNTIME} to this import"
        if path not in program.infra:
            advice = f"infra imports this file: move the import to an infra module, and {advice}"
        return f"{name} is a runtime module, which infra must not load", advice
    elif is_infra(program, target) and (
        is_test or path in program.runtime or path in program.wired
    ):
        return _needs_infra_attribute(program, path, request)
    return None


def _not_a_runtime_module(program: Program, name: str, local: str | None) -> tuple[str, str] | None:
    message = f"{name} is not a runtime module"
    if local not in program.runtime_globs or local in program.infra:
        return message, "remove the attribute, or move that module under the app's `runtime` globs"
    assert local
    source = program.sources[local]
    if source.module.problems or any(is_infra(program, to) for to in source.edges.values()):
        return None  # The mistake is in that module, and is reported there.
    return (
        f"{message}: neither it nor anything it imports has an import {_INFRA}",
        "it is ordinary code, so remove the attribute",
    )


def _missing_names(origins: Origins, source: Source, request: Request) -> Iterator[Diagnostic]:
    for binding in request.bindings:
        origin = origins.of_binding(source.path, binding)
        if binding.references and origin.kind == "missing":
            yield missing_export(origins, source, binding.declarations[0], origin)


def missing_export(origins: Origins, source: Source, node: Node, origin: Origin) -> Diagnostic:
    is_local = origin.path in origins.sources or origin.path in origins.infra
    names = origins.names(origin.path) if is_local else sorted(AWS.exports[origin.path])
    close = get_close_matches(origin.name or "", names, 1)
    listed = ", ".join(names[:20]) + (" and more" if len(names) > 20 else "")
    return Diagnostic(
        f"{file_of(origin.path)} does not export a value named {origin.name}",
        source.module.site(node.start),
        f"did you mean {close[0]}?" if close else f"it exports {listed or 'no values'}",
    )
