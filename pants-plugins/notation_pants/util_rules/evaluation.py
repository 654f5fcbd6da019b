"""Runs an app's infra and stripped copies in Node, to learn what the app declares."""

from __future__ import annotations

import json
import logging
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.fs import (
    EMPTY_DIGEST,
    AddPrefix,
    Digest,
    DigestSubset,
    FileContent,
    MergeDigests,
    PathGlobs,
    RemovePrefix,
)
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.emit.evaluation import EvaluationInputs
from notation_core.builder.compiler.emit.package_uses import names_in_strings
from notation_core.builder.compiler.esbuild import (
    HARNESS,
    OUTPUT_FOLDER,
    PACKAGES_AT_PLAN,
    SDK_FOLDER,
    evaluation_arguments,
)
from notation_core.builder.compiler.evaluated import compile_errors, manifest
from notation_core.builder.compiler.link.other_apps import import_site
from notation_core.builder.compiler.provider import CUSTOM, sdk_file
from notation_core.builder.packages.uses import merged_uses
from notation_core.builder.packing.forwarders import evaluation_forwarders
from notation_core.builder.packing.function import Wanted
from notation_core.builder.packing.groups import PackOptions
from notation_core.shared.diagnostics import Diagnostic, has_errors
from notation_core.shared.messages.assembling import TypesReply
from notation_core.shared.messages.evaluation import EvaluationRecord, Offer
from notation_core.shared.other_apps import as_imported
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    concurrently,
    digest_subset_to_digest,
    execute_process,
    implicitly,
    merge_digests,
    read_unretained,
    remove_prefix,
    rule,
    store_unretained,
)
from notation_pants.subsystem import NotationSubsystem
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.declared import find_declared_files
from notation_pants.util_rules.extension import ExtensionRequest, package_extension
from notation_pants.util_rules.interpreters import LocalVariablesRequest, local_variables
from notation_pants.util_rules.modules import AppFolder, read_configuration
from notation_pants.util_rules.packing import (
    DependenciesRequest,
    PackedPackages,
    PackRequest,
    find_dependency_names,
    pack_packages,
)
from notation_pants.util_rules.programs import find_imported_apps, load_program, to_build
from notation_pants.util_rules.resource_types import types_named_in
from notation_pants.util_rules.tools import (
    REMOTE_CACHE_WAIT_MS,
    find_node,
    install_esbuild,
    load_sdk,
)
from notation_pants.util_rules.units import compile_program

logger = logging.getLogger(__name__)

_MANIFEST, RECORD = ".notation-manifest.json", ".notation-evaluation.json"
_OFFERS = ".notation-offers.json"
_EXIT_NOT_CACHEABLE = 75
_SANDBOX = re.compile(r"(file://)?/\S*pants-sandbox-[^/\s]*/?")


@dataclass(frozen=True)
class _Inputs:
    value: Optional[EvaluationInputs]


@rule
async def select_evaluation_inputs(app: AppTarget) -> _Inputs:
    """Where a handler's edit stops: this is then equal to what it was, so nothing after it runs."""
    evaluated = (await compile_program(app, **implicitly())).evaluated
    return _Inputs(evaluated.inputs if evaluated else None)


@dataclass(frozen=True)
class Evaluation:
    """Its sites may be in the files that were evaluated, not yet in the user's own."""

    # The harness's record, or None if it never finished.
    record: Optional[EvaluationRecord] = field(default=None, hash=False)
    diagnostics: tuple[Diagnostic, ...] = ()
    # The record as it was written.
    file: Digest = EMPTY_DIGEST
    # Its infra's exports, for the apps that import them.
    offers: Digest = EMPTY_DIGEST


async def resource_types_of(inputs: EvaluationInputs) -> TypesReply:
    return await types_named_in([text for _, text in inputs.files])


async def _packages(app: AppTarget, inputs: EvaluationInputs) -> PackedPackages:
    configuration = await read_configuration(AppFolder(app.folder), **implicitly())
    wanted = Wanted(merged_uses(inputs.imports), PackOptions(conditions=configuration.conditions))
    declared = await find_dependency_names(DependenciesRequest(app.folder), **implicitly())
    strings, computes_names = names_in_strings(text for _, text in inputs.files)
    if inputs.imports or computes_names:
        wanted = wanted._replace(
            unbundled=app.bundling.options.unbundled,
            named=tuple(sorted(strings & declared.in_production)),
            computes_names=computes_names,
        )
    return await pack_packages(PackRequest(app.folder, wanted, app.install_scripts), **implicitly())


async def _compile(
    app: AppTarget, inputs: EvaluationInputs, packages: PackedPackages, custom: str
) -> FallibleProcessResult:
    esbuild, sdk = await concurrently(install_esbuild(**implicitly()), load_sdk(**implicitly()))
    files = {**inputs.for_esbuild(), f"{SDK_FOLDER}/{sdk_file(CUSTOM)}": custom.encode()}
    files.update(evaluation_forwarders(packages.packed.loaders))
    own, shipped = await concurrently(
        store_unretained(FileContent(name, text) for name, text in files.items()),
        add_prefix(AddPrefix(sdk.digest, SDK_FOLDER)),
    )
    # Shared code from outside the app's project uses the app's packages.
    owners = sorted({each.use.package.owner for each in inputs.imports}, reverse=True)
    process = Process(
        [esbuild.path, *evaluation_arguments(inputs.entries)],
        description=f"Compile the infra of {app.address}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await merge_digests(MergeDigests([own, shipped])),
        immutable_input_digests=esbuild.immutable_input_digests,
        env={"NODE_PATH": ":".join(posixpath.join(each, "node_modules") for each in owners)},
        output_directories=[OUTPUT_FOLDER],
    )
    return await execute_process(process, **implicitly())


async def _run(
    app: AppTarget,
    inputs: EvaluationInputs,
    compiled: Digest,
    packages: PackedPackages,
    imported: Mapping[str, Offer],
    timeout: int,
) -> FallibleProcessResult:
    node, declared, variables = await concurrently(
        find_node(**implicitly()),
        find_declared_files(app, **implicitly()),
        local_variables(LocalVariablesRequest(app.env), **implicitly()),
    )
    types = (await resource_types_of(inputs))["for_evaluation"]
    root = posixpath.relpath("/", f"/{app.folder}")
    file = FileContent(
        posixpath.join(app.folder, _MANIFEST),
        manifest(inputs, app.folder, variables, imported, types),
    )
    modules, listed = await concurrently(
        remove_prefix(RemovePrefix(compiled, OUTPUT_FOLDER)), store_unretained([file])
    )
    packed = await add_prefix(AddPrefix(packages.digest, PACKAGES_AT_PLAN))
    process = Process(
        [node.path, f"{root}/{HARNESS}", _MANIFEST, RECORD, _OFFERS],
        description=f"Evaluate {app.address}",
        level=LogLevel.DEBUG,
        remote_cache_speculation_delay_millis=REMOTE_CACHE_WAIT_MS,
        input_digest=await merge_digests(MergeDigests([modules, listed, declared.digest, packed])),
        working_directory=app.folder or None,
        env={**node.env, **variables},
        output_files=[RECORD, _OFFERS],
        timeout_seconds=timeout,
    )
    return await execute_process(process, **implicitly())


async def _offers(app: AppTarget, evaluation: Evaluation, paths: Iterable[str]) -> dict[str, Offer]:
    [file] = await read_unretained(evaluation.offers)
    offers = json.loads(file.content)
    return {path: as_imported(offers[path], app.stack) for path in paths}


async def _mistakes_in(
    other: AppTarget, evaluation: Evaluation, importer: AppTarget
) -> list[Diagnostic]:
    compiled = await compile_program(other, **implicitly())
    found = (*compiled.diagnostics, *map(compiled.at_users_lines, evaluation.diagnostics))
    site = import_site(await load_program(importer), other.address.spec)
    consequence = Diagnostic(f"this imports from {other.address}, which has mistakes", site)
    return [*(each for each in found if each.severity == "error"), consequence]


@rule(desc="Evaluate an app", level=LogLevel.DEBUG)
async def evaluate(app: AppTarget, notation: NotationSubsystem) -> Evaluation:
    inputs = (await select_evaluation_inputs(app, **implicitly())).value
    if inputs is None:
        return Evaluation()
    packages = await _packages(app, inputs)
    declared = await find_declared_files(app, **implicitly())
    problems = (*packages.packed.mistakes(inputs.imports), *declared.diagnostics)
    custom = "export {};"
    if app.extension:
        request = ExtensionRequest(app.folder, app.extension)
        extension = await package_extension(request, **implicitly())
        problems = (*problems, *extension.diagnostics)
        custom = extension.module
    imported: dict[str, Offer] = {}
    for as_written, paths in (await find_imported_apps(app, **implicitly())).modules:
        other = await to_build(as_written)
        theirs = await evaluate(other, **implicitly())
        if theirs.record is None or has_errors(theirs.diagnostics):
            problems = (*problems, *await _mistakes_in(other, theirs, app))
        else:
            imported.update(await _offers(other, theirs, paths))
    if problems:
        return Evaluation(diagnostics=problems)

    compiled = await _compile(app, inputs, packages, custom)
    if compiled.exit_code != 0:
        return Evaluation(diagnostics=compile_errors(inputs, compiled.stderr))
    result = await _run(
        app, inputs, compiled.output_digest, packages, imported, notation.evaluation_timeout
    )
    printed = _SANDBOX.sub("", (result.stdout + result.stderr).decode(errors="replace")).strip()
    file, offers = await concurrently(
        digest_subset_to_digest(DigestSubset(result.output_digest, PathGlobs([name])))
        for name in (RECORD, _OFFERS)
    )
    written = await read_unretained(file)
    if result.exit_code not in (0, _EXIT_NOT_CACHEABLE) or not written:
        return Evaluation(diagnostics=(_ended_early(app, printed, notation.evaluation_timeout),))
    if printed:
        logger.info(f"The infra of {app.address} printed:\n{printed}")
    record: EvaluationRecord = json.loads(written[0].content)
    problems = tuple(map(Diagnostic.from_json, record["problems"]))
    return Evaluation(record, problems, file, offers)


def _ended_early(app: AppTarget, printed: str, timeout: int) -> Diagnostic:
    if "Exceeded timeout" in printed:
        return Diagnostic(
            f"evaluating {app.address} took longer than the limit of {timeout} seconds",
            help="look for a loop or a wait in infra or in settings, or raise "
            "`[notation].evaluation_timeout`",
        )
    return Diagnostic(
        f"Node ended before it had evaluated {app.address}\n{printed[-2000:]}".strip()
    )


def rules() -> Iterable[Rule]:
    return collect_rules()
