"""Zips the code of a function that infra declares with `lambda({ code })`."""

from __future__ import annotations

import posixpath
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from pants.core.goals.package import EnvironmentAwarePackageRequest, PackageFieldSet
from pants.engine.addresses import Address
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import DigestContents, FileContent
from pants.engine.rules import Rule
from pants.engine.target import Target
from pants.engine.unions import UnionMembership

from notation_core.builder.compiler.archive import Entry, describe_zip, make_zip
from notation_core.builder.compiler.evaluated import code_addresses
from notation_core.builder.compiler.prebuilt import Expected, mismatch, zip_of_file
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_pants.compat import (
    collect_rules,
    concurrently,
    environment_aware_package,
    implicitly,
    resolve_unexpanded_targets,
    rule,
    store_unretained,
)
from notation_pants.target_types import TARGET_TYPES
from notation_pants.util_rules.app import BAD_ADDRESS, AppTarget, resolve_addresses
from notation_pants.util_rules.declared import find_declared_files
from notation_pants.util_rules.evaluation import evaluate
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.repository import read_matching
from notation_pants.util_rules.tools import ToolError
from notation_pants.util_rules.zips import Bundle


@dataclass(frozen=True)
class PrebuiltRequest:
    app: AppTarget
    id: str
    type: str
    # A target's address, or a path from the app's folder. Unless it is a zip, that may be a folder.
    source: str
    site: Optional[Site]
    expected: Optional[Expected]

    def refusal(self, cause: str, advice: str) -> Bundle:
        return Bundle(diagnostics=(Diagnostic(f"{self.source} {cause}", self.site, advice),))


@dataclass(frozen=True)
class _Named:
    app: AppTarget
    address: str


@dataclass(frozen=True)
class _Found(EngineAwareReturnType):
    targets: tuple[Target, ...] = ()
    problem: str = ""

    def cacheable(self) -> bool:
        """Pants sees no change when a rule that failed goes back to its last good value."""
        return not self.problem


@rule
async def find_named_target(named: _Named) -> _Found:
    origin = f"the `code` of a function of {named.app.address}"
    try:
        addresses = await resolve_addresses(named.app, [named.address], origin)
        return _Found(tuple(await resolve_unexpanded_targets(addresses)))
    except BAD_ADDRESS as error:
        return _Found(problem=str(error))


@dataclass(frozen=True)
class CodeTargets(EngineAwareReturnType):
    addresses: tuple[Address, ...] = ()
    lacks_tools: bool = False

    def cacheable(self) -> bool:
        return not self.lacks_tools


@rule
async def find_code_targets(app: AppTarget) -> CodeTargets:
    """A missing tool, or an address that names nothing, is left for the build to report."""
    try:
        record = (await evaluate(app, **implicitly())).record
    except ToolError:
        return CodeTargets(lacks_tools=True)
    named = [_Named(app, each) for each in code_addresses(record)] if record else []
    found = await concurrently(find_named_target(each, **implicitly()) for each in named)
    return CodeTargets(tuple(target.address for each in found for target in each.targets))


def _zip_of_folder(folder: str, files: DigestContents) -> bytes:
    return make_zip(
        Entry.of(posixpath.relpath(each.path, folder or "."), each.content, each.is_executable)
        for each in files
    )


async def _stored(request: PrebuiltRequest, content: bytes) -> Bundle:
    code = describe_zip(request.id, content)
    return Bundle(zip=await store_unretained([FileContent(code.path, content)]), code=code)


async def _from_files(request: PrebuiltRequest) -> Bundle:
    path = posixpath.normpath(posixpath.join(request.app.folder, request.source))
    if path.startswith(("/", "..")):
        return request.refusal("is outside the repository", "give a path from the app's folder")
    declared = await find_declared_files(request.app, **implicitly())
    files = await read_matching(declared.digest, [literal_glob(path), literal_glob(path) + "/**"])
    if not files:
        advice = "add a `file` or `files` target for it to the app's `dependencies`"
        return request.refusal("is not among the files that the app declares", advice)
    folder = posixpath.dirname(path) if files[0].path == path else path
    content = files[0].content if request.type == "zip" else _zip_of_folder(folder, files)
    try:
        return await _stored(request, content)
    except zipfile.BadZipFile:
        return request.refusal("is not a zip", 'use type: "file" to have it zipped')


async def _from_target(
    request: PrebuiltRequest, expected: Expected, unions: UnionMembership
) -> Bundle:
    found = await find_named_target(_Named(request.app, request.source), **implicitly())
    if len(found.targets) != 1:
        advice = 'write it as in a BUILD file in the app\'s folder, such as ":code" or "py/thumbs"'
        return request.refusal(f"is not one target. {found.problem}".strip(), advice)
    [target] = found.targets
    if isinstance(target, TARGET_TYPES):
        return request.refusal("is Notation's own", "name a target of another backend")
    packagers = [each for each in unions.get(PackageFieldSet) if each.is_applicable(target)]
    if len(packagers) != 1:
        advice = "name one that `pants package` builds, such as an `archive` or a `go_binary`"
        return request.refusal(f"is a `{target.alias}`, which makes no package", advice)

    built = await environment_aware_package(
        EnvironmentAwarePackageRequest(packagers[0].create(target))
    )
    paths = [each.relpath for each in built.artifacts if each.relpath]
    # A zip may come with a file that describes it.
    paths = [each for each in paths if each.endswith(".zip")] or paths
    globs = [glob for each in paths for glob in (literal_glob(each), literal_glob(each) + "/**")]
    files = await read_matching(built.digest, globs)
    if len(paths) != 1 or not files:
        cause = f"packages {', '.join(paths) or 'no file'}"
        return request.refusal(cause, "a function's code is one zip, file or folder")
    if files[0].path == paths[0]:
        content = zip_of_file(posixpath.basename(paths[0]), files[0].content, expected)
    else:
        content = _zip_of_folder(paths[0], files)
    fields = {field.alias: field.value for field in target.field_values.values()}
    if unfit := mismatch(content, expected, fields):
        advice = "make the function's runtime, architecture and handler agree with the target"
        return request.refusal(unfit, advice)
    return await _stored(request, content)


@rule
async def package_prebuilt(request: PrebuiltRequest, unions: UnionMembership) -> Bundle:
    if request.expected:
        return await _from_target(request, request.expected, unions)
    return await _from_files(request)


def rules() -> Iterable[Rule]:
    return collect_rules()
