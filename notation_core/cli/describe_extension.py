"""`notation describe-extension`: the build's step from an extension to `@notation/custom`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from notation_core.cloud.extension.loading import load_catalog
from notation_core.cloud.extension.typescript import declarations, factories_module
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.assembling import ExtensionReply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("module")
    parser.add_argument("app_dir")
    parser.add_argument("result", type=Path)


def run(args: argparse.Namespace) -> int:
    result = describe(args.result.parent, args.module, args.app_dir)
    args.result.write_text(json.dumps(result), encoding="utf-8")
    return 0


def describe(folder: Path, module: str, app_dir: str) -> ExtensionReply:
    try:
        catalog = load_catalog(folder, module, app_dir)
        try:
            custom = catalog.custom
            return {"module": factories_module(custom), "declarations": declarations(custom)}
        except NotationError as error:
            raise AppError(Diagnostic(str(error), catalog.site)) from None
    except AppError as error:
        return {"diagnostics": [diagnostic.to_json() for diagnostic in error.diagnostics]}
