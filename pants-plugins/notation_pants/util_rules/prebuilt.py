"""Zips the code of a function that infra declares with `lambda({ code })`."""

from __future__ import annotations

import posixpath
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from pants.engine.fs import FileContent
from pants.engine.rules import Rule

from notation_core.builder.compiler.archive import Entry, describe_zip, make_zip
from notation_core.shared.diagnostics import Diagnostic, Site
from notation_pants.compat import collect_rules, implicitly, rule, store_unretained
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.evaluation import find_declared_files
from notation_pants.util_rules.repository import literal_glob, read_matching
from notation_pants.util_rules.zips import Bundle


@dataclass(frozen=True)
class PrebuiltRequest:
    app: AppTarget
    id: str
    is_zip: bool
    # From the app's folder. Unless it is a zip, it may be a folder.
    path: str
    site: Optional[Site]


@rule
async def package_prebuilt(request: PrebuiltRequest) -> Bundle:
    def refuse(cause: str, advice: str) -> Bundle:
        return Bundle(diagnostics=(Diagnostic(f"{request.path} {cause}", request.site, advice),))

    path = posixpath.normpath(posixpath.join(request.app.folder, request.path))
    if path.startswith(("/", "..")):
        return refuse("is outside the repository", "give a path from the app's folder")
    declared = await find_declared_files(request.app, **implicitly())
    files = await read_matching(declared.digest, [literal_glob(path), literal_glob(path) + "/**"])
    if not files:
        advice = "add a `file` or `files` target for it to the app's `dependencies`"
        return refuse("is not among the files that the app declares", advice)
    folder = posixpath.dirname(path) if files[0].path == path else path
    named = (
        Entry.of(posixpath.relpath(f.path, folder or "."), f.content, f.is_executable)
        for f in files
    )
    content = files[0].content if request.is_zip else make_zip(named)
    try:
        code = describe_zip(request.id, content)
    except zipfile.BadZipFile:
        return refuse("is not a zip", 'use type: "file" to have it zipped')
    return Bundle(zip=await store_unretained([FileContent(code.path, content)]), code=code)


def rules() -> Iterable[Rule]:
    return collect_rules()
