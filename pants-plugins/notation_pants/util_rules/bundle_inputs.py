"""Prepares one function for esbuild: its own code, and the packages that this code imports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Optional

from pants.engine.fs import EMPTY_DIGEST, Digest, FileContent
from pants.engine.rules import Rule

from notation_core.builder.compiler.app import bundle_inputs, forget_foreseen
from notation_core.builder.compiler.batch import folder_of
from notation_core.builder.compiler.emit.bundle import BundleInputs
from notation_core.builder.compiler.esbuild import BundleOptions
from notation_core.builder.compiler.link.unit import Unit
from notation_core.builder.compiler.link.uses import Read
from notation_core.builder.compiler.provider import AWS
from notation_core.builder.packages.uses import (
    PackageImport,
    companions_of,
    first_sites,
    merged_uses,
)
from notation_core.builder.packing.forwarders import function_forwarders
from notation_core.builder.packing.function import Wanted
from notation_core.builder.packing.groups import PackOptions
from notation_core.shared.diagnostics import AppError, Diagnostic, Site
from notation_pants.compat import collect_rules, concurrently, implicitly, rule, store_unretained
from notation_pants.util_rules.functions import FunctionRequest, find_architecture
from notation_pants.util_rules.modules import AppFolder, Configuration, read_configuration
from notation_pants.util_rules.packing import (
    DependenciesRequest,
    PackRequest,
    find_dependency_names,
    pack_packages,
)
from notation_pants.util_rules.units import select_unit


@dataclass(frozen=True)
class Prepared:
    """It holds no code, so that the daemon does not keep a copy for each function."""

    # In the function's folder.
    files: Digest = EMPTY_DIGEST
    imports: tuple[PackageImport, ...] = ()
    wanted: Optional[Wanted] = None
    # Each read with its file, and the places where it was written.
    reads: tuple[tuple[Read, str, tuple[Site, ...]], ...] = ()
    variables: tuple[tuple[str, Site], ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    # `with_packages` adds these. Forwarders are by their place in the batch.
    packages: Optional[PackRequest] = None
    forwarders: tuple[tuple[str, Digest], ...] = ()


async def inputs_of(request: FunctionRequest) -> tuple[BundleInputs, Unit, Configuration]:
    """Raises AppError."""
    unit = await select_unit(request.unit, **implicitly())
    configuration = await read_configuration(AppFolder(request.app.folder), **implicitly())
    externals = request.bundling.options.externals
    inputs = bundle_inputs(request.handlers, unit, configuration.lock_root, externals)
    return inputs, unit, configuration


async def _wanted(
    folder: str, inputs: BundleInputs, options: BundleOptions, configuration: Configuration
) -> Wanted | None:
    declared = await find_dependency_names(DependenciesRequest(folder), **implicitly())
    strings, computes_names = inputs.names_in_strings()
    named = tuple(sorted(strings & declared.in_production))
    if not (inputs.imports or options.unbundled or (named and computes_names)):
        return None
    packing = PackOptions(options.externals, configuration.conditions, options.minify)
    return Wanted(merged_uses(inputs.imports), packing, options.unbundled, named, computes_names)


@rule
async def prepare_function(request: FunctionRequest) -> Prepared:
    try:
        inputs, unit, configuration = await inputs_of(request)
    except AppError as error:
        return Prepared(diagnostics=error.diagnostics)
    options, folder = request.bundling.options, folder_of(request.id)
    wanted = await _wanted(request.app.folder, inputs, options, configuration)
    files = inputs.with_source_maps() if options.source_map else inputs.files
    stored = await store_unretained(FileContent(f"{folder}/{n}", text) for n, text in files.items())
    forget_foreseen(unit, configuration.lock_root)
    reads = tuple(
        (read, f"{folder}/{file}", tuple(inputs.read_sites[read]))
        for read, file in sorted(inputs.reads.items())
    )
    return Prepared(stored, tuple(inputs.imports), wanted, reads, tuple(inputs.variables.items()))


@dataclass(frozen=True)
class _Forwarders:
    folders: tuple[tuple[str, Digest], ...]


@rule
async def store_forwarders(request: PackRequest) -> _Forwarders:
    """Most functions have the same ones. As mounts, Pants writes them to disk only once."""
    loaders = (await pack_packages(request, **implicitly())).packed.loaders
    configuration = await read_configuration(AppFolder(request.app_dir), **implicitly())
    folders: dict[str, list[FileContent]] = {}
    for path, text in function_forwarders(loaders, configuration.lock_root).items():
        owner, _, name = f"/{path}".partition("/node_modules/")
        folders.setdefault(f"{owner}/node_modules"[1:], []).append(FileContent(name, text))
    digests = await concurrently(store_unretained(files) for files in folders.values())
    return _Forwarders(tuple(zip(folders, digests)))


async def with_packages(
    request: FunctionRequest, prepared: Prepared, batch: Iterable[Prepared]
) -> Prepared:
    app, wanted = request.app, prepared.wanted
    if wanted is None:
        return prepared
    others = (use for each in batch if each.wanted for use in each.wanted.uses)
    companions = companions_of(wanted.uses, others)
    asked = PackRequest(
        app.folder, wanted, app.install_scripts, AWS.default_architecture, companions
    )
    packages = await pack_packages(asked, **implicitly())
    if packages.has_native:
        chosen = await find_architecture(request, **implicitly())
        asked = replace(asked, architecture=chosen.name or AWS.default_architecture)
        packages = await pack_packages(asked, **implicitly())
    sites = first_sites(prepared.imports)
    refusals = [
        Diagnostic(
            f"{name} needs a native binary, and has none for Linux on {asked.architecture}",
            sites.get(name),
            "if its install script builds one, add it to the app's `install_scripts`; or add it "
            "to `externals` and supply it in a layer",
        )
        for name in packages.foreign
    ]
    if mistakes := (*refusals, *packages.packed.mistakes(prepared.imports)):
        return Prepared(diagnostics=mistakes)
    folders = (await store_forwarders(asked, **implicitly())).folders
    mounts = tuple((f"{folder_of(request.id)}/{place}", digest) for place, digest in folders)
    return replace(prepared, packages=asked, forwarders=mounts)


def rules() -> Iterable[Rule]:
    return collect_rules()
