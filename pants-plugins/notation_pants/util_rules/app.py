"""An app's fields as a plain value, which is the key of every rule about that app.

An address would not do: resolving one generates the app's targets, and that evaluates the app.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Optional

from pants.build_graph.address import AddressParseException, InvalidAddressError, ResolveError
from pants.engine.addresses import Address, Addresses, UnparsedAddressInputs
from pants.engine.rules import Rule
from pants.engine.target import InvalidFieldException, SourcesField, Target, WrappedTargetRequest

from notation_core.builder.app_fields import externals_of, names_a_file
from notation_core.builder.compiler.esbuild import BundleOptions
from notation_core.builder.compiler.link.program import Layout, is_code
from notation_core.shared.diagnostics import Diagnostic
from notation_pants import target_types as fields
from notation_pants.compat import (
    collect_rules,
    concurrently,
    implicitly,
    resolve_target,
    resolve_unparsed_address_inputs,
    rule,
)
from notation_pants.util_rules.extension import extension_globs
from notation_pants.util_rules.generated import NO_GENERATORS, Generators
from notation_pants.util_rules.matching import Globs, files_matching
from notation_pants.util_rules.repository import survey

# Raised from a rule that makes or links targets, one of these would break every command.
BAD_ADDRESS = (AddressParseException, InvalidAddressError, ResolveError)


@dataclass(frozen=True)
class Bundling:
    options: BundleOptions
    assets: Globs

    @classmethod
    def of(cls, target: Target) -> Bundling:
        options = BundleOptions(
            target[fields.ExternalsField].value or (),
            target[fields.MinifyField].value,
            target[fields.SourceMapField].value,
            target[fields.UnbundledField].value or (),
        )
        return cls(options, Globs.of(target, fields.AssetsField))


@dataclass(frozen=True)
class AppTarget:
    address: Address
    infra: Globs
    runtime: Globs
    tests: Globs
    owned: Globs
    env: tuple[str, ...]
    stack: str
    output_path: str
    dependencies: tuple[str, ...]
    extension: Optional[str]
    install_scripts: tuple[str, ...]
    bundling: Bundling
    overridden: tuple[tuple[str, Bundling], ...]
    # Generating a file may need every target, so the rules that make and link targets see none.
    sees_generated: bool = False
    generators: Generators = NO_GENERATORS

    def __hash__(self) -> int:
        """Pants hashes every request each time that it is made, and most of ours hold the app."""
        return hash(self.address)

    @property
    def folder(self) -> str:
        return self.address.spec_path

    @property
    def bundlings(self) -> list[Bundling]:
        return [self.bundling, *(each for _, each in self.overridden)]

    @property
    def externals(self) -> list[str]:
        overrides = {key: {"externals": each.options.externals} for key, each in self.overridden}
        return externals_of(self.bundling.options.externals, overrides)

    @property
    def extension_files(self) -> Globs:
        return Globs(self.folder, tuple(extension_globs(self.extension)) if self.extension else ())

    def with_source_maps(self) -> AppTarget:
        """For `dev`, so that stack traces and debuggers show the user's own lines."""

        def mapped(bundling: Bundling) -> Bundling:
            return replace(bundling, options=bundling.options._replace(source_map=True))

        return self._with_each_bundling(mapped)

    def generating(self, generators: Generators) -> AppTarget:
        """With generated files in sight: its own, and those of the apps that it imports."""

        def with_assets(bundling: Bundling) -> Bundling:
            return replace(bundling, assets=replace(bundling.assets, generators=generators))

        return replace(
            self._with_each_bundling(with_assets),
            infra=replace(self.infra, generators=generators),
            runtime=replace(self.runtime, generators=generators),
            sees_generated=True,
            generators=generators,
        )

    def _with_each_bundling(self, change: Callable[[Bundling], Bundling]) -> AppTarget:
        overridden = tuple((name, change(each)) for name, each in self.overridden)
        return replace(self, bundling=change(self.bundling), overridden=overridden)

    def bundling_of(self, function_id: str) -> Bundling:
        return dict(self.overridden).get(function_id, self.bundling)

    @classmethod
    def of(cls, target: Target) -> AppTarget:
        address = target.address
        output_path = target[fields.AppOutputPathField].value
        overrides = target[fields.AppOverridesField].flatten()
        return cls(
            address,
            Globs.of(target, fields.InfraField),
            Globs.of(target, fields.RuntimeField),
            Globs.of(target, fields.TestsField),
            Globs(address.spec_path, target[fields.AppSourcesField].value or ()),
            target[fields.EnvField].value or (),
            target[fields.StackField].value
            or posixpath.basename(address.spec_path)
            or address.target_name,
            address.spec_path if output_path is None else output_path,
            target[fields.AppDependenciesField].value or (),
            target[fields.ExtensionField].value,
            target[fields.InstallScriptsField].value or (),
            Bundling.of(target),
            tuple(
                (name, Bundling.of(function_target(target, name, values)))
                for name, values in sorted(overrides.items())
                if not names_a_file(name)
            ),
        )


def function_target(app: Target, function_id: str, values: dict[str, object]) -> Target:
    inherited = {field.alias: app[field].value for field in fields.BUNDLING_FIELDS}
    address = app.address.create_generated(function_id)
    return fields.NotationFunction({**inherited, **values, "id": function_id}, address)


@rule
async def find_layout(app: AppTarget) -> Layout:
    infra, runtime, tests = await concurrently(
        files_matching(globs, is_code) for globs in (app.infra, app.runtime, app.tests)
    )
    return Layout.of(app.folder, infra, runtime, tests, app.externals, app.env)


@dataclass(frozen=True)
class IdleGlobs:
    warnings: tuple[Diagnostic, ...]


@rule
async def find_idle_globs(app: AppTarget) -> IdleGlobs:
    """Pants's own warning would not know of generated files."""
    written = {app.infra, app.runtime, app.tests, *(each.assets for each in app.bundlings)}
    warnings = set()
    for globs in (each for each in written if each.origin):
        for pattern in (each for each in globs.patterns if not each.startswith("!")):
            if not await files_matching(replace(globs, patterns=(pattern,)), lambda _: False):
                warnings.add(f"{globs.origin} has {pattern}, which matches no file")
    advice = "globs start at the app's folder, and Pants sees no file that git ignores"
    return IdleGlobs(
        tuple(Diagnostic(w, help=advice, severity="warning") for w in sorted(warnings))
    )


@dataclass(frozen=True)
class AppRequest:
    """The address of a `notation_app`."""

    address: Address


@rule
async def read_app(request: AppRequest) -> AppTarget:
    wanted = WrappedTargetRequest(request.address, description_of_origin="a Notation app")
    target = (await resolve_target(wanted, **implicitly())).target
    if not isinstance(target, fields.NotationApp):
        raise InvalidFieldException(
            f"{request.address} is a `{target.alias}`, but a `notation_app` is needed here."
        )
    return AppTarget.of(target)


async def _survey_target(address: Address, origin: str) -> None:
    wanted = WrappedTargetRequest(address, description_of_origin=origin)
    target = (await resolve_target(wanted, **implicitly())).target
    patterns = ("BUILD", *target.get(SourcesField).globs)
    await survey(Globs(address.spec_path, patterns).path_globs().globs)


async def resolve_addresses(app: AppTarget, specs: Iterable[str], origin: str) -> Addresses:
    inputs = UnparsedAddressInputs(specs, owning_address=app.address, description_of_origin=origin)
    addresses = await resolve_unparsed_address_inputs(inputs, **implicitly())
    await concurrently(_survey_target(address, origin) for address in addresses)
    return addresses


async def dependency_addresses(
    app: AppTarget, dependent: Address, specs: Iterable[str]
) -> Addresses:
    """The targets in the `dependencies` of an app, or of one of its members."""
    included = [spec for spec in specs if not spec.startswith("!")]
    return await resolve_addresses(app, included, f"the `dependencies` field of {dependent}")


async def declared_addresses(app: AppTarget) -> Addresses:
    return await dependency_addresses(app, app.address, app.dependencies)


async def planned_app(plan: Address, field: fields.PlanAppField) -> Address:
    origin = f"the `app` field of {plan}"
    inputs = UnparsedAddressInputs([field.value], owning_address=plan, description_of_origin=origin)
    return (await resolve_unparsed_address_inputs(inputs, **implicitly()))[0]


def rules() -> Iterable[Rule]:
    return collect_rules()
