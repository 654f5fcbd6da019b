"""The targets that users write, and those that `notation_app` generates."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Optional

from pants.core.goals.test import TestExtraEnvVarsField, TestTimeoutField
from pants.engine.addresses import Address
from pants.engine.fs import GlobMatchErrorBehavior
from pants.engine.target import (
    COMMON_TARGET_FIELDS,
    BoolField,
    Dependencies,
    InvalidFieldException,
    MultipleSourcesField,
    OverridesField,
    SingleSourceField,
    StringField,
    StringSequenceField,
    Target,
    TargetGenerator,
)
from pants.util.strutil import softwrap

from notation_core.builder.app_fields import DEFAULT_GLOBS, NEVER_SOURCES
from notation_core.builder.compiler.parse.module import JAVASCRIPT, TYPESCRIPT

# No function can have this ID.
ASSEMBLY_NAME = "_assembly"
NOT_SOURCES = tuple(f"!{pattern}" for pattern in NEVER_SOURCES)


def _require_inside(alias: str, paths: tuple[str, ...], address: Address) -> None:
    for path in paths:
        if path.removeprefix("!").startswith("/") or ".." in path.split("/"):
            raise InvalidFieldException(
                f"The `{alias}` field of {address} has {path!r}, but its paths must be relative "
                "and cannot contain `..`."
            )


class _GlobsField(StringSequenceField):
    @classmethod
    def compute_value(
        cls, raw_value: Optional[Iterable[str]], address: Address
    ) -> Optional[tuple[str, ...]]:
        value = super().compute_value(raw_value, address)
        _require_inside(cls.alias, value or (), address)
        return value


class InfraField(_GlobsField):
    alias = "infra"
    default = DEFAULT_GLOBS[alias]
    help = "Globs of the infra modules. All of them are evaluated; there is no entry point."


class RuntimeField(_GlobsField):
    alias = "runtime"
    default = DEFAULT_GLOBS[alias]
    help = softwrap(
        """
        Globs of where runtime modules may live. A file there is a runtime module if it has an
        import `with { type: "infra" }`, or reaches one. Otherwise it is ordinary code.
        """
    )


class TestsField(_GlobsField):
    alias = "tests"
    default = DEFAULT_GLOBS[alias]
    help = "Globs of the tests. A test is never an infra or a runtime module."


class AppSourcesField(MultipleSourcesField):
    default = (
        *(f"**/*{extension}" for extension in (*TYPESCRIPT, *JAVASCRIPT, ".json", ".patch")),
        "**/.npmrc",
        "pnpm-*.yaml",
        "**/pnpm-lock.yaml",
        *("yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml"),
        *NOT_SOURCES,
    )
    default_glob_match_error_behavior = GlobMatchErrorBehavior.ignore
    help = softwrap(
        """
        The shared code and configuration that the app owns, so that `--changed-since` sees them.
        Builds find their files by following imports, whatever this says.
        """
    )


class EnvField(StringSequenceField):
    alias = "env"
    default = ()
    help = softwrap(
        """
        The only environment variables that evaluation sees: `NAME` to pass on yours, or
        `NAME=value`. They are part of its cache key, so keep secrets out of them.
        """
    )


class StackField(StringField):
    alias = "stack"
    help = softwrap(
        """
        The prefix of cloud names, and the key of deployment state. The default is the name of the
        app's folder or, at the root of the repository, of the target.
        """
    )


class AppOutputPathField(StringField):
    alias = "output_path"
    help = "The output folder under `dist/`. The default is the path of the app's folder."

    @classmethod
    def compute_value(cls, raw_value: str | None, address: Address) -> str | None:
        value = super().compute_value(raw_value, address)
        _require_inside(cls.alias, (value or "",), address)
        return value


class AppDependenciesField(Dependencies):
    help = softwrap(
        """
        Targets whose files evaluation may read, such as `file` targets, and the code of functions
        that were built elsewhere. Imports need no entry here.
        """
    )


class ExtensionField(StringField):
    alias = "extension"
    help = softwrap(
        """
        A Python module or package in the app's folder, such as `"ops"` for `ops.py`, that holds the
        app's hooks, environment policies and custom resources.
        """
    )


class InstallScriptsField(StringSequenceField):
    alias = "install_scripts"
    default = ()
    help = "The npm packages whose install scripts may run. No others do."


class AssetsField(_GlobsField):
    alias = "assets"
    default = ()
    help = "Globs of files to ship beside `index.mjs`, each at its path from the app's folder."


class ExternalsField(StringSequenceField):
    alias = "externals"
    default = ()
    help = softwrap(
        """
        Packages to leave out of the bundle because Lambda or a layer supplies them, such as
        `"@aws-sdk/*"`.
        """
    )


class UnbundledField(StringSequenceField):
    alias = "unbundled"
    default = ()
    help = softwrap(
        """
        Packages to ship whole, as files in `node_modules`, whether or not anything imports them.

        The build finds most such packages itself. A name may have `*`, as in `"@acme/*"`.
        """
    )


class MinifyField(BoolField):
    alias = "minify"
    default = False
    help = "Whether to minify the bundle."


class SourceMapField(BoolField):
    alias = "source_map"
    default = False
    help = softwrap(
        """
        Whether to ship a source map, so that stack traces show your own lines. A zip then changes
        whenever its code moves.
        """
    )


BUNDLING_FIELDS = (AssetsField, ExternalsField, UnbundledField, MinifyField, SourceMapField)


class AppOverridesField(OverridesField):
    help = softwrap(
        """
        Field values for single generated targets, by function ID or by file path:

            overrides={"resize": {"externals": ["sharp"]}, "runtime/slow.test.ts": {"timeout": 90}}
        """
    )


class MemberDependenciesField(Dependencies):
    pass


class MemberSourceField(SingleSourceField):
    help = "The file, relative to the app's folder."


class TestSourceField(MemberSourceField):
    pass


class NotationTestTimeoutField(TestTimeoutField):
    pass


class NotationTestEnvField(TestExtraEnvVarsField):
    pass


class FunctionIdField(StringField):
    alias = "id"
    required = True
    value: str
    help = "The ID that was given to `lambda()`."


class AssemblyFolderField(StringField):
    alias = "output_path"
    help = "The app's output folder under `dist/`."


class PlanAppField(StringField):
    alias = "app"
    required = True
    value: str
    help = "The address of the `notation_app` to plan."


_MEMBER_FIELDS = (*COMMON_TARGET_FIELDS, MemberDependenciesField)


class NotationInfraModule(Target):
    alias = "notation_infra_module"
    core_fields = (*_MEMBER_FIELDS, MemberSourceField)
    help = "A module that declares cloud resources. `notation_app` generates these."


class NotationRuntimeModule(Target):
    alias = "notation_runtime_module"
    core_fields = (*_MEMBER_FIELDS, MemberSourceField)
    help = "A module that runs in a function and uses infra. `notation_app` generates these."


class NotationSharedFile(Target):
    alias = "notation_shared_file"
    core_fields = (*_MEMBER_FIELDS, MemberSourceField)
    help = "Shared code, configuration or an asset of an app. `notation_app` generates these."


class NotationTest(Target):
    alias = "notation_test"
    core_fields = (*_MEMBER_FIELDS, TestSourceField, NotationTestTimeoutField, NotationTestEnvField)
    help = "A test file, which runs under the loader hook. `notation_app` generates these."


class NotationFunction(Target):
    alias = "notation_function"
    core_fields = (*_MEMBER_FIELDS, FunctionIdField, *BUNDLING_FIELDS)
    help = "A function that evaluation found. `notation_app` generates these, as `app#id`."


class NotationAssembly(Target):
    alias = "notation_assembly"
    core_fields = (*_MEMBER_FIELDS, AssemblyFolderField)
    help = softwrap(
        f"""
        All that an app deploys: `assembly.json` and every function's zip. `notation_app` generates
        this, as `app#{ASSEMBLY_NAME}`. Running it runs the `notation` command on it.
        """
    )


class NotationApp(TargetGenerator):
    alias = "notation_app"
    core_fields = (
        *COMMON_TARGET_FIELDS,
        InfraField,
        RuntimeField,
        TestsField,
        AppSourcesField,
        EnvField,
        StackField,
        AppOutputPathField,
        AppDependenciesField,
        ExtensionField,
        InstallScriptsField,
        *BUNDLING_FIELDS,
        AppOverridesField,
    )
    generated_target_cls = NotationSharedFile
    copied_fields = COMMON_TARGET_FIELDS
    moved_fields = ()
    help = softwrap(
        """
        A TypeScript serverless app. It generates a target for each of its files, for each function
        that it declares, and for its assembly.
        """
    )


class NotationPlan(Target):
    alias = "notation_plan"
    core_fields = (*_MEMBER_FIELDS, PlanAppField)
    help = "Run this to see what deploying an app would change."


TARGET_TYPES = (
    NotationApp,
    NotationPlan,
    NotationAssembly,
    NotationFunction,
    NotationInfraModule,
    NotationRuntimeModule,
    NotationSharedFile,
    NotationTest,
)
