"""Imports the extension that is packaged in a folder."""

from __future__ import annotations

import importlib.util
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from notation_core.cloud.model.catalog import Catalog, Extension, Origin
from notation_core.cloud.providers.aws import provider as aws
from notation_core.shared.assembly_file import EXTENSION_FOLDER
from notation_core.shared.diagnostics import AppError, Diagnostic
from notation_core.shared.errors import NotationError, describe_error

_loaded: set[str] = set()


def load_catalog(folder: Path, module: str | None, shown_folder: str | None = None) -> Catalog:
    """A mistake in the module is an `AppError`, with its file shown under `shown_folder`."""
    if module is None:
        return Catalog([aws], Extension())
    root = (folder / EXTENSION_FOLDER).absolute()
    package = f"{module}/__init__.py"
    entry = package if (root / package).exists() else f"{module}.py"
    origin = Origin(
        root, str(folder / EXTENSION_FOLDER) if shown_folder is None else shown_folder, entry
    )
    try:
        extension = getattr(_import(module, root / entry), "extension", None)
        if not isinstance(extension, Extension):
            raise NotationError(f"{entry} must set `extension = Extension(...)`")
        return Catalog([aws], extension, origin)
    except (Exception, SystemExit) as error:
        help = ""
        if isinstance(error, ModuleNotFoundError):
            help = (
                "an extension can import the standard library, boto3, pydantic and "
                "notation_core.api. To split it into several files, make it a package"
            )
        message = error.msg if isinstance(error, SyntaxError) else describe_error(error)
        site = origin.site_of(error) or origin.site(entry)
        message = message.replace(str(root), origin.shown_folder)
        raise AppError(Diagnostic(message, site, help)) from error


def _import(name: str, file: Path) -> ModuleType:
    # A process may load several builds of one app, and each must get its own code.
    if name in _loaded:
        for other in [other for other in sys.modules if other.partition(".")[0] == name]:
            del sys.modules[other]
    elif name in sys.stdlib_module_names or name in sys.modules:
        raise NotationError(f"the extension cannot be named {name}, as another Python module is")
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _loaded.add(name)
    # Builds have fixed timestamps, so cached bytecode could outlive an edit.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with redirect_stdout(sys.stderr):
            spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = previous
    return module
