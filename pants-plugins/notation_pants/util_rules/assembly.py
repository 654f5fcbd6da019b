"""Puts an app together: its evaluation and its functions' reads become the assembly."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Optional

from pants.engine.fs import EMPTY_DIGEST, Digest, FileContent, MergeDigests
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.environment import (
    lost_variables,
    undeclared_variables,
    unset_names,
    variables_not_given,
)
from notation_core.builder.compiler.link.program import output_key
from notation_core.builder.compiler.link.uses import Read
from notation_core.builder.compiler.prebuilt import Expected
from notation_core.shared.assembly_file import ASSEMBLY_FILE, SITES_FILE, assembly_text
from notation_core.shared.diagnostics import Diagnostic, Site, has_errors, site_from_json
from notation_core.shared.messages.assembling import (
    AssembleReply,
    AssembleRequest,
    CodeToPackage,
    ReadJson,
    Sites,
)
from notation_core.shared.messages.evaluation import EvaluationRecord, RecordedConstruct
from notation_pants.compat import (
    collect_rules,
    concurrently,
    execute_process,
    implicitly,
    merge_digests,
    read_unretained,
    rule,
    store_unretained,
)
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.app_graph import app_graph
from notation_pants.util_rules.bundle import bundle_functions
from notation_pants.util_rules.cli import CliRequest, build_cli
from notation_pants.util_rules.evaluation import (
    RECORD,
    evaluate,
    resource_types_of,
    select_evaluation_inputs,
)
from notation_pants.util_rules.extension import ExtensionRequest, package_extension
from notation_pants.util_rules.interpreters import LocalVariablesRequest, local_variables
from notation_pants.util_rules.prebuilt import PrebuiltRequest, package_prebuilt
from notation_pants.util_rules.programs import find_imported_apps
from notation_pants.util_rules.tools import output_of
from notation_pants.util_rules.units import compile_program
from notation_pants.util_rules.zips import Bundle


@dataclass(frozen=True)
class _Needs:
    reads: tuple[tuple[str, tuple[Read, ...]], ...]
    with_es_modules: tuple[str, ...]


@rule
async def select_needs(app: AppTarget) -> _Needs:
    """All that assembling needs from the bundles, so an edit that keeps it stops here."""
    bundles = (await bundle_functions(app, **implicitly())).by_id
    return _Needs(
        tuple((name, tuple(read for read, _ in each.reads)) for name, each in bundles.items()),
        tuple(name for name, each in bundles.items() if each.ships_es_modules),
    )


@dataclass(frozen=True)
class _Assembled:
    result: AssembleReply = field(hash=False)
    extension: Digest = EMPTY_DIGEST


def _read_json(read: Read) -> ReadJson:
    return {"key": read.key, "path": list(read.path), "called": read.called}


async def _constructs_of_others(app: AppTarget) -> dict[str, list[RecordedConstruct]]:
    """By stack, and without their sites."""
    found: dict[str, list[RecordedConstruct]] = {}
    for other in (await app_graph([app])).apps.values():
        if other.address == app.address:
            continue
        if record := (await evaluate(other, **implicitly())).record:
            found[other.stack] = [{**each, "site": None} for each in record["constructs"]]
    return found


async def _run_assembler(app: AppTarget, record: Digest, needs: _Needs | None) -> _Assembled:
    """With no `needs`, the assembly is a bare one."""
    cli = await build_cli(CliRequest(interactive=False, dev=False), **implicitly())
    extension = EMPTY_DIGEST
    if app.extension:
        wanted = ExtensionRequest(app.folder, app.extension)
        extension = (await package_extension(wanted, **implicitly())).digest
    request: AssembleRequest = {
        "stack": app.stack,
        "app_dir": app.folder,
        "name": app.address.target_name,
        "reads": {},
        "extension": app.extension,
        "is_bare": needs is None,
    }
    if needs:
        request["reads"] = {name: list(map(_read_json, own)) for name, own in needs.reads}
        request["with_es_modules"] = list(needs.with_es_modules)
        imported = (await find_imported_apps(app, **implicitly())).modules
        paths = (path for _, own in imported for path in own)
        request["other_modules"] = [output_key(path, app.folder) for path in paths]
        request["other_apps"] = await _constructs_of_others(app)
        if inputs := (await select_evaluation_inputs(app, **implicitly())).value:
            request["schemas"] = (await resource_types_of(inputs))["schemas"]
    written = await store_unretained([FileContent("request.json", json.dumps(request).encode())])
    process = cli.process(
        ["assemble", "request.json", RECORD, "result.json"],
        description=f"Assemble {app.address}",
        input_digest=await merge_digests(MergeDigests([written, record, extension])),
        output_files=["result.json"],
    )
    result = await execute_process(process, **implicitly())
    output = await read_unretained(output_of(result, f"Could not assemble {app.address}."))
    return _Assembled(json.loads(output[0].content), extension)


@rule(desc="Assemble an app", level=LogLevel.DEBUG)
async def assemble(app: AppTarget) -> _Assembled:
    # The command is asked for now, so that it is built meanwhile.
    evaluation, needs, _ = await concurrently(
        evaluate(app, **implicitly()),
        select_needs(app, **implicitly()),
        build_cli(CliRequest(interactive=False, dev=False), **implicitly()),
    )
    return await _run_assembler(app, evaluation.file, needs)


@dataclass(frozen=True)
class BareApp:
    """An assembly with the app's stack and extension alone. None if the extension is broken."""

    digest: Optional[Digest]


@rule
async def assemble_bare(app: AppTarget) -> BareApp:
    nothing: EvaluationRecord = {
        "complete": True,
        "constructs": [],
        "handlers": [],
        "exports": {},
        "variables": {"unset": [], "setByPackages": []},
        "problems": [],
    }
    record = await store_unretained([FileContent(RECORD, json.dumps(nothing).encode())])
    assembled = await _run_assembler(app, record, None)
    if not assembled.result["sections"]:
        return BareApp(None)
    text = assembly_text(assembled.result["sections"], {})
    written = await store_unretained([FileContent(ASSEMBLY_FILE, text)])
    return BareApp(await merge_digests(MergeDigests([written, assembled.extension])))


def _prebuilt(app: AppTarget, id: str, code: CodeToPackage) -> PrebuiltRequest:
    expected = Expected(*code["expected"]) if code["expected"] else None
    site = site_from_json(code["site"])
    return PrebuiltRequest(app, id, code["type"], code["source"], site, expected)


@dataclass(frozen=True)
class BuiltApp:
    """Digests are relative to the output folder, and empty if any diagnostic is an error."""

    diagnostics: tuple[Diagnostic, ...]
    # What a deploy needs: the assembly, the zips and the extension.
    deployable: Digest = EMPTY_DIGEST
    # That, and each function's files unzipped.
    digest: Digest = EMPTY_DIGEST


@rule(desc="Build an app", level=LogLevel.DEBUG)
async def build_app(app: AppTarget) -> BuiltApp:
    compiled = await compile_program(app, **implicitly())
    evaluation = await evaluate(app, **implicitly())
    found = list(evaluation.diagnostics)
    if evaluation.record is None:
        return BuiltApp((*compiled.diagnostics, *map(compiled.at_users_lines, found)))
    bundled, assembled = await concurrently(
        bundle_functions(app, **implicitly()), assemble(app, **implicitly())
    )
    bundles = dict(bundled.by_id)
    found += _assembler_diagnostics(assembled.result, bundles)
    prebuilt = [_prebuilt(app, name, each) for name, each in assembled.result["code"].items()]
    packaged = await concurrently(package_prebuilt(each, **implicitly()) for each in prebuilt)
    bundles.update(zip((each.id for each in prebuilt), packaged))
    found += _idle_overrides(app, bundles)
    for name, bundle in bundles.items():
        found += variables_not_given(evaluation.record, name, dict(bundle.variables))
    found += [diagnostic for each in bundles.values() for diagnostic in each.diagnostics]
    located = list(lost_variables(evaluation.record, compiled))
    if unset := unset_names(evaluation.record):
        shell = await local_variables(LocalVariablesRequest(unset), **implicitly())
        located += undeclared_variables(evaluation.record, compiled, shell)
    diagnostics = (*compiled.diagnostics, *map(compiled.at_users_lines, found), *located)
    if has_errors(diagnostics):
        return BuiltApp(diagnostics)

    codes = {name: each.code.to_json() for name, each in bundles.items() if each.code}
    text = assembly_text(assembled.result["sections"], assembled.result["functions"], codes)
    written = await store_unretained([FileContent(ASSEMBLY_FILE, text)])
    zips = [each.zip for each in bundles.values()]
    deployable = await merge_digests(MergeDigests([written, assembled.extension, *zips]))
    folders = [each.folder for each in bundles.values()]
    return BuiltApp(
        diagnostics, deployable, await merge_digests(MergeDigests([deployable, *folders]))
    )


@dataclass(frozen=True)
class DeclaredSites:
    """A file that tells the `notation` command where each resource is declared."""

    digest: Digest


@rule
async def declared_sites(app: AppTarget) -> DeclaredSites:
    compiled = await compile_program(app, **implicitly())
    assembled = await assemble(app, **implicitly())
    evaluated: Sites = json.loads(assembled.result["sites"])
    sites: Sites = {
        id: compiled.users_site(Site(**site)).to_json() for id, site in evaluated.items()
    }
    return DeclaredSites(
        await store_unretained([FileContent(SITES_FILE, json.dumps(sites).encode())])
    )


def _idle_overrides(app: AppTarget, bundles: dict[str, Bundle]) -> Iterator[Diagnostic]:
    for name in (name for name, _ in app.overridden if name not in bundles):
        message = f"the `overrides` of {app.address} name {name}, which is not one of its functions"
        yield Diagnostic(message, help=f"it has {', '.join(bundles) or 'none'}", severity="warning")


def _assembler_diagnostics(
    result: AssembleReply, bundles: dict[str, Bundle]
) -> Iterator[Diagnostic]:
    for data in result["diagnostics"]:
        diagnostic = Diagnostic.from_json(data)
        if "read" in data:
            name, index = data["read"]
            yield from (replace(diagnostic, site=site) for site in bundles[name].reads[index][1])
        else:
            yield diagnostic


def rules() -> Iterable[Rule]:
    return collect_rules()
