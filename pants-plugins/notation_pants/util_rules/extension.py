"""Packages an app's Python module, and generates `@notation/custom` from it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.fs import EMPTY_DIGEST, AddPrefix, Digest, PathGlobs, RemovePrefix
from pants.engine.rules import Rule

from notation_core.builder.compiler.provider import CUSTOM
from notation_core.shared.assembly_file import EXTENSION_FOLDER
from notation_core.shared.diagnostics import Diagnostic
from notation_core.shared.messages.assembling import ExtensionReply
from notation_pants.compat import (
    add_prefix,
    collect_rules,
    digest_to_snapshot,
    execute_process,
    get_digest_contents,
    implicitly,
    path_globs_to_digest,
    remove_prefix,
    rule,
)
from notation_pants.target_types import NOT_SOURCES
from notation_pants.util_rules.cli import CliRequest, build_cli
from notation_pants.util_rules.tools import output_of


@dataclass(frozen=True)
class ExtensionRequest:
    app_dir: str
    module: str


@dataclass(frozen=True)
class PackagedExtension:
    digest: Digest = EMPTY_DIGEST
    """The module's files under `extension/`, which goes beside assembly.json."""
    sources: tuple[str, ...] = ()
    """The same files, by their paths in the repository."""
    module: str = ""
    """The TypeScript of `@notation/custom`."""
    declarations: str = ""
    """Its types, as an ambient module."""
    diagnostics: tuple[Diagnostic, ...] = ()


def extension_globs(module: str) -> tuple[str, ...]:
    """From the app's folder. A package brings its data files too."""
    return (f"{module}.py", f"{module}/**", f"!{module}/**/__pycache__", f"!{module}/**/BUILD")


@rule
async def package_extension(request: ExtensionRequest) -> PackagedExtension:
    app_dir, module = request.app_dir, request.module
    base = posixpath.join(app_dir, module)
    subject = f"the `extension` of the app in {app_dir or 'the build root'} is {module!r}"
    if not module.isidentifier():
        help = 'for ops.py or ops/__init__.py in the app\'s folder, write extension="ops"'
        problem = Diagnostic(f"{subject}, which is not the name of a Python module", None, help)
        return PackagedExtension(diagnostics=(problem,))

    globs = [glob.replace(module, base, 1) for glob in extension_globs(module)]
    found = await digest_to_snapshot(await path_globs_to_digest(PathGlobs([*globs, *NOT_SOURCES])))
    if not {f"{base}.py", f"{base}/__init__.py"} & set(found.files):
        problem = Diagnostic(f"{subject}, but there is no {base}.py or {base}/__init__.py")
        return PackagedExtension(diagnostics=(problem,))

    relative = await remove_prefix(RemovePrefix(found.digest, app_dir))
    digest = await add_prefix(AddPrefix(relative, EXTENSION_FOLDER))
    cli = await build_cli(CliRequest(), **implicitly())
    process = cli.process(
        ["describe-extension", module, app_dir, "result.json"],
        description=f"Generate {CUSTOM} from {base}",
        input_digest=digest,
        output_files=["result.json"],
    )
    output = output_of(await execute_process(process, **implicitly()), f"{base} did not load.")
    result: ExtensionReply = json.loads((await get_digest_contents(output))[0].content)
    return PackagedExtension(
        digest,
        found.files,
        result.get("module", ""),
        result.get("declarations", ""),
        tuple(map(Diagnostic.from_json, result.get("diagnostics", ()))),
    )


def rules() -> Iterable[Rule]:
    return collect_rules()
