"""`notation types`: writes notation-env.d.ts and the SDK's types, with no Pants."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from notation_core.builder.compiler.resource_types import resource_types_in
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.typegen.crossings import declarations_for, texts_of
from notation_core.builder.typegen.support import (
    app_files,
    out_of_date,
    summary_of,
    support_files,
    write_files,
)
from notation_core.cli.without_pants.app import AppOnDisk, sdk_files
from notation_core.shared.assembly_file import EXTENSION_FOLDER
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.run import RunContext


def add_arguments(parser: argparse.ArgumentParser) -> None:
    app = RunContext.of_this_process().app_folder
    parser.add_argument(
        "folder", nargs="?", type=Path, default=app, help="the app's folder, or one inside it"
    )


def run(args: argparse.Namespace) -> int:
    app = AppOnDisk.around(args.folder) if args.folder.is_dir() else None
    if app is None:
        raise NotationError(
            f"no BUILD file in or above {args.folder.resolve()} calls notation_app(). "
            "Give the app's folder, or run `pants notation-types` if a macro declares the app"
        )
    files, problems = support_files(sdk_files()), tuple[Diagnostic, ...]()
    try:
        files.update(_app_files(app))
    except AppError as error:
        problems = error.diagnostics
    changed = out_of_date(app.root, files)
    try:
        write_files(app.root, changed)
    except OSError as error:
        raise NotationError(f"cannot write {error.filename}: {error.strerror}") from None
    for path in summary_of(changed):
        print(f"Wrote {path}")
    if problems:
        print(app.rendered(problems), file=sys.stderr)
    elif not changed:
        print("The types are up to date.")
    return 1 if problems else 0


def _app_files(app: AppOnDisk) -> dict[str, bytes]:
    layout = app.layout()
    program = app.load(layout, layout.tests)
    custom = [_custom_types(app, module) for names in app.field("extension") for module in names]
    tsconfig = Resolver(DiskFiles(app.root), app.folder).tsconfig()
    of_others = app.sources_of_others(program)
    if types := resource_types_in(texts_of([program], of_others)):
        custom += _resource_types(types)
    return app_files(declarations_for(app.folder, [program], custom, of_others), tsconfig)


def _custom_types(app: AppOnDisk, module: str) -> str:
    # Only an app with an extension needs pydantic here.
    from notation_core.cli.describe_extension import describe

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, EXTENSION_FOLDER).symlink_to(app.root / app.folder)
        described = describe(Path(folder), module, app.folder)
    if "diagnostics" in described:
        raise AppError(*map(Diagnostic.from_json, described["diagnostics"]))
    return described["declarations"]


def _resource_types(types: Iterable[str]) -> list[str]:
    from notation_core.cli.describe_types import describe
    from notation_core.cloud.providers.aws.cloud_control.published import PublishedSchemas

    package = find_spec("cfnlint")
    if package is None or package.origin is None:
        message = "without Pants, the types of resource() need AWS's schemas"
        advice = "run `pip install cfn-lint` beside this command, or use `pants notation-types`"
        raise AppError(Diagnostic(message, help=advice))
    return describe(PublishedSchemas(Path(package.origin).parent), types)["declarations"]
