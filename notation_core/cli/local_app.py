"""Finds and loads an app's sources without Pants, by reading its BUILD file."""

from __future__ import annotations

import ast
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import notation_core
from notation_core.compiler.disk import load_program
from notation_core.compiler.link.program import Layout, Program
from notation_core.compiler.link.source import emit_options
from notation_core.diagnostics import AppError, Diagnostic, Site, render
from notation_core.errors import NotationError
from notation_core.resolution import Resolver
from notation_core.resolution.files import DiskFiles
from notation_core.resolution.tree import join

_DEFAULTS = {
    "infra": ["infra/**"],
    "runtime": ["runtime/**", "**/*.fn.ts"],
    "tests": ["**/*.test.ts"],
    "externals": [],
    "extension": [],
}
_ROOT_MARKERS = ("pants.toml", "BUILD_ROOT", "BUILDROOT")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_NO_ESBUILD = (
    "without Pants, this needs esbuild. Run `npm install --save-dev esbuild`, "
    "or set NOTATION_ESBUILD to its path"
)


@dataclass(frozen=True)
class LocalApp:
    root: Path
    folder: str

    @classmethod
    def around(cls, place: Path) -> LocalApp | None:
        """The nearest app in `place` or above it."""
        folders = [place.resolve(), *place.resolve().parents]
        app = next((folder for folder in folders if any(_app_calls(folder))), None)
        if app is None:
            return None
        marked = (f for f in (app, *app.parents) if any((f / n).is_file() for n in _ROOT_MARKERS))
        root = next(marked, app)
        return cls(root, join(app.relative_to(root).as_posix()))

    def field(self, name: str) -> Iterator[list[str]]:
        """Its value in each `notation_app` of the folder, as a list."""
        for build_file, call in _app_calls(self.root / self.folder):
            given = next((each.value for each in call.keywords if each.arg in (name, None)), None)
            if given is None:
                yield _DEFAULTS[name]
                continue
            values = given.elts if isinstance(given, (ast.List, ast.Tuple)) else [given]
            found = [value.value if isinstance(value, ast.Constant) else value for value in values]
            if not all(value is None or isinstance(value, str) for value in found):
                site = Site(join(self.folder, build_file), given.lineno, given.col_offset + 1)
                message = f"without Pants, `{name}` can be read only as literal strings"
                raise AppError(Diagnostic(message, site, "write its value out here"))
            yield [value for value in found if isinstance(value, str)]

    def layout(self) -> Layout:
        files = list(_files_in(self.root / self.folder))

        def matches(name: str) -> list[str]:
            found = (path for globs in self.field(name) for path in _matching(globs, files))
            return [join(self.folder, path) for path in found]

        externals = [name for names in self.field("externals") for name in names]
        infra, runtime, tests = map(matches, ("infra", "runtime", "tests"))
        return Layout.of(self.folder, infra, runtime, tests, externals)

    def load(self, layout: Layout, tests: Iterable[str]) -> Program:
        # Analysis needs esbuild only for the rare file that its grammar cannot read.
        esbuild = self._find_esbuild() or "esbuild"
        try:
            return load_program(self.root, layout, esbuild, tests)
        except OSError as error:
            problem = f"cannot read {error.filename}: {error.strerror}"
            raise NotationError(_NO_ESBUILD if error.filename == esbuild else problem) from None

    def emit_options(self) -> str:
        return emit_options(Resolver(DiskFiles(self.root), self.folder))

    def esbuild(self) -> str:
        if found := self._find_esbuild():
            return found
        raise NotationError(_NO_ESBUILD)

    def _find_esbuild(self) -> str | None:
        app = self.root / self.folder
        folders = [str(folder / "node_modules" / ".bin") for folder in (app, *app.parents)]
        search = os.pathsep.join([*folders, *os.get_exec_path()])
        found = shutil.which(os.environ.get("NOTATION_ESBUILD") or "esbuild", path=search)
        return found and os.path.abspath(found)

    def rendered(self, diagnostics: tuple[Diagnostic, ...]) -> str:
        files = {path: self.root / path for each in diagnostics for path in each.paths}
        return render(diagnostics, {p: f.read_bytes() for p, f in files.items() if f.is_file()})


def sdk_files() -> Mapping[str, bytes]:
    folder = Path(notation_core.__file__).parent / "sdk"
    return {path: (folder / path).read_bytes() for path in _files_in(folder)}


def _app_calls(folder: Path) -> Iterator[tuple[str, ast.Call]]:
    for file in sorted([*folder.glob("BUILD"), *folder.glob("BUILD.*")]):
        if not file.is_file() or b"notation_app" not in file.read_bytes():
            continue
        try:
            tree = ast.parse(file.read_bytes())
        except SyntaxError as error:
            raise NotationError(f"{file}:{error.lineno}: {error.msg}") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "notation_app":
                yield file.name, node


def _files_in(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules" and name[0] != "."]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in names)


def _matching(globs: list[str], paths: list[str]) -> Iterator[str]:
    """As in Pants, a glob that starts with `!` excludes files and whole folders."""
    included = [_pattern(glob) for glob in globs if glob[:1] != "!"]
    excluded = [f"{_pattern(glob[1:])}(?:/.*)?" for glob in globs if glob[:1] == "!"]
    for path in paths:
        is_included, is_excluded = (
            any(re.fullmatch(pattern, path) for pattern in patterns)
            for patterns in (included, excluded)
        )
        if is_included and not is_excluded:
            yield path


def _pattern(glob: str) -> str:
    def translate(found: re.Match[str]) -> str:
        negated, choices = found.groups()
        if choices:
            members = "-".join(map(re.escape, choices.split("-")))
            return f"[{'^' if negated else ''}{members}]"
        return _WILDCARDS.get(found[0]) or re.escape(found[0])

    return re.sub(r"\*\*/|\*\*|\[(!)?(.[^\]]*)\]|.", translate, join(glob))
