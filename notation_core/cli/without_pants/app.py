"""Finds and loads an app's sources without Pants, by reading its BUILD file."""

from __future__ import annotations

import ast
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from pathlib import Path

import notation_core
from notation_core.builder.app_fields import (
    DEFAULT_GLOBS,
    NEVER_SOURCES,
    externals_of,
    names_a_file,
)
from notation_core.builder.compiler.link.program import Layout, Program
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.resolution.tree import ancestors, join
from notation_core.cli.without_pants.metadata import DiskMetadata
from notation_core.cli.without_pants.program import load_imports, load_program
from notation_core.shared.diagnostics import AppError, Diagnostic, Site, render
from notation_core.shared.errors import NotationError

_ROOT_MARKERS = ("pants.toml", "BUILD_ROOT", "BUILDROOT")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_NO_ESBUILD = (
    "without Pants, this needs esbuild. Run `npm install --save-dev esbuild`, "
    "or set NOTATION_ESBUILD to its path"
)
_NO_TSC = (
    "without Pants, `emitDecoratorMetadata` needs tsc. Run `npm install --save-dev typescript`, "
    "or set NOTATION_TSC to its path"
)


@dataclass(frozen=True)
class AppOnDisk:
    root: Path
    folder: str

    @classmethod
    def around(cls, place: Path) -> AppOnDisk | None:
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
            given = _argument(call, name)
            if given is None:
                yield list(DEFAULT_GLOBS.get(name, ()))
            else:
                yield self._strings(build_file, name, given)

    def layout(self) -> Layout:
        files = list(_files_in(self.root / self.folder))
        ignored = [f"!{pattern}" for pattern in NEVER_SOURCES]

        def matches(name: str) -> list[str]:
            found = (p for globs in self.field(name) for p in _matching([*globs, *ignored], files))
            return [join(self.folder, path) for path in found]

        of_apps = [name for names in self.field("externals") for name in names]
        externals = externals_of(of_apps, self._overridden_externals())
        infra, runtime, tests = map(matches, ("infra", "runtime", "tests"))
        return Layout.of(self.folder, infra, runtime, tests, externals)

    def _overridden_externals(self) -> dict[str, dict[str, list[str]]]:
        """`overrides` with no other field, since those need not be literal."""
        found: dict[str, dict[str, list[str]]] = {}
        for build_file, call in _app_calls(self.root / self.folder):
            for keys, values in self._entries(build_file, _argument(call, "overrides")):
                for key in filterfalse(names_a_file, self._strings(build_file, "overrides", keys)):
                    names = found.setdefault(key, {"externals": []})["externals"]
                    for field, value in self._entries(build_file, values):
                        if self._strings(build_file, "overrides", field) == ["externals"]:
                            names += self._strings(build_file, "externals", value)
        return found

    def _entries(self, build_file: str, given: ast.expr | None) -> list[tuple[ast.expr, ast.expr]]:
        if given is None or (isinstance(given, ast.Constant) and given.value is None):
            return []
        if not isinstance(given, ast.Dict) or None in given.keys:
            raise self._not_literal(build_file, "overrides", given)
        return list(zip(filter(None, given.keys), given.values))

    def _strings(self, build_file: str, name: str, given: ast.expr) -> list[str]:
        values = given.elts if isinstance(given, (ast.List, ast.Tuple)) else [given]
        found = [value.value if isinstance(value, ast.Constant) else value for value in values]
        if not all(value is None or isinstance(value, str) for value in found):
            raise self._not_literal(build_file, name, given)
        return [value for value in found if isinstance(value, str)]

    def _not_literal(self, build_file: str, name: str, given: ast.expr) -> AppError:
        site = Site(join(self.folder, build_file), given.lineno, given.col_offset + 1)
        message = f"without Pants, `{name}` can be read only as a literal"
        return AppError(Diagnostic(message, site, "write its value out here"))

    def load(self, layout: Layout, tests: Iterable[str], will_run: bool = False) -> Program:
        esbuild, find_owner = self._esbuild_to_analyse, self._finding_owners()
        try:
            if not will_run:
                return load_program(self.root, layout, esbuild, tests, find_owner=find_owner)
            metadata = DiskMetadata(DiskFiles(self.root), self.folder, sdk_files(), self._tsc)
            return load_program(self.root, layout, esbuild, tests, metadata.of, find_owner)
        except OSError as error:
            problem = f"cannot read {error.filename}: {error.strerror}"
            raise NotationError(_NO_ESBUILD if error.filename == esbuild else problem) from None

    def sources_of_others(self, program: Program) -> dict[str, Source]:
        """The modules that `program` imports from other apps, and all that those import."""
        sources: dict[str, Source] = {}
        for path, folder in program.owners.items():
            sources.update(load_imports(self.root, folder, self._esbuild_to_analyse, path))
        return sources

    def _finding_owners(self) -> Callable[[str], Layout | None]:
        @cache
        def layout_of(folder: str) -> Layout | None:
            if folder == self.folder or not any(_app_calls(self.root / folder)):
                return None
            # An app whose globs cannot be read here is no reason to stop this one.
            with suppress(AppError):
                return AppOnDisk(self.root, folder).layout()
            return None

        def find(path: str) -> Layout | None:
            above = filter(None, map(layout_of, ancestors(posixpath.dirname(path))))
            return next((layout for layout in above if path in layout.infra), None)

        return find

    @property
    def _esbuild_to_analyse(self) -> str:
        """Analysis needs it only for the rare file that its grammar cannot read."""
        return self._find_tool("esbuild") or "esbuild"

    def esbuild(self) -> str:
        if found := self._find_tool("esbuild"):
            return found
        raise NotationError(_NO_ESBUILD)

    def _tsc(self) -> str:
        if found := self._find_tool("tsc"):
            return found
        raise NotationError(_NO_TSC)

    def _find_tool(self, name: str) -> str | None:
        app = self.root / self.folder
        folders = [str(folder / "node_modules" / ".bin") for folder in (app, *app.parents)]
        search = os.pathsep.join([*folders, *os.get_exec_path()])
        found = shutil.which(os.environ.get(f"NOTATION_{name.upper()}") or name, path=search)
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


def _argument(call: ast.Call, name: str) -> ast.expr | None:
    """A `**` argument counts, since it may hold any field."""
    return next((each.value for each in call.keywords if each.arg in (name, None)), None)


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
