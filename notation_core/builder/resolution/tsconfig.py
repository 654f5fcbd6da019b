"""Merges a tsconfig.json with the files that it extends."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from notation_core.builder.resolution.config import key_site, parse_config, strings, table
from notation_core.builder.resolution.results import Unresolved
from notation_core.builder.resolution.specifiers import best_pattern, is_relative
from notation_core.builder.resolution.tree import Tree, is_outside, join, relative
from notation_core.shared.diagnostics import AppError, Diagnostic

_FOLDER_OPTIONS = ("baseUrl", "rootDir", "outDir", "declarationDir")
_FOLDER_LIST_OPTIONS = ("rootDirs", "typeRoots")
_FILE_LISTS = {"files", "include", "exclude"}
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
_CONFIG_DIR = "${configDir}"

# From the extending file and a specifier that names a package, to a path; or None to skip it.
FindBase = Callable[[str, str], "str | Unresolved | None"]


@dataclass
class TsConfig:
    """Each option as written, with the folder of the file that set it."""

    folder: str
    # None for an app that has no tsconfig.
    path: str | None = None
    settings: dict[str, tuple[Any, str]] = field(default_factory=dict)
    # `files`, `include` and `exclude`, as paths from the repository's root.
    file_lists: dict[str, list[str]] = field(default_factory=dict)

    def get(self, option: str) -> Any:
        return self.settings.get(option, (None, ""))[0]

    def places(self, option: str) -> list[str]:
        """The value of an option that names folders, as paths from the repository's root."""
        value, origin = self.settings.get(option, (None, ""))
        return [self.place(origin, item) for item in strings(value)]

    def aliased(self, specifier: str) -> list[str]:
        """Where `paths` or `baseUrl` says to look, in order."""
        paths = self._paths()
        match = best_pattern(paths, specifier)
        return [join(path.replace("*", match[1], 1)) for path in paths[match[0]]] if match else []

    def has_alias(self, specifier: str) -> bool:
        """Whether a pattern other than the catch-all matches."""
        return best_pattern(self._paths().keys() - {"*"}, specifier) is not None

    def covers(self, folder: str) -> bool:
        """Whether it takes in the TypeScript files of `folder`."""
        lists = self.file_lists
        if folder in map(posixpath.dirname, lists.get("files", ())):
            return True
        included = lists.get("include", [] if "files" in lists else [self.folder])
        return any(
            _matches(included, path) and not _matches(lists.get("exclude", ()), path)
            for path in (join(folder, "module.ts"), join(folder, "module.tsx"))
        )

    def options(self) -> dict[str, object]:
        """As if written in one file. `baseUrl`, which TypeScript 7 refuses, becomes `paths`."""

        def rebased(places: list[str]) -> list[str]:
            paths = (relative(place, self.folder) for place in places)
            return [path if is_outside(path) else f"./{path}" for path in paths]

        options = {name: value for name, (value, _) in self.settings.items() if value is not None}
        for name in options.keys() & {*_FOLDER_OPTIONS, *_FOLDER_LIST_OPTIONS}:
            places = rebased(self.places(name))
            options[name] = places[0] if places and name in _FOLDER_OPTIONS else places
        if paths := self._paths():
            options["paths"] = {pattern: rebased(places) for pattern, places in paths.items()}
        options.pop("baseUrl", None)
        return options

    def _paths(self) -> dict[str, list[str]]:
        written, origin = self.settings.get("paths", (None, ""))
        paths = {}
        for base in self.places("baseUrl"):
            origin, paths["*"] = base, [join(base, "*")]
        for pattern, targets in table(written).items():
            paths[pattern] = [self.place(origin, target) for target in strings(targets)]
        return paths

    def place(self, origin: str, written: str) -> str:
        written = written.replace("\\", "/")
        if written.startswith(_CONFIG_DIR):
            return join(self.folder, "./" + written.removeprefix(_CONFIG_DIR))
        return join(origin, written)


def load_tsconfig(tree: Tree, path: str, find_base: FindBase) -> TsConfig:
    config = TsConfig(posixpath.dirname(path), path)
    for layer in _layers(tree, (path,), find_base):
        written = parse_config(layer, tree.read(layer))
        options, origin = table(written.get("compilerOptions")), posixpath.dirname(layer)
        for name in written.keys() & _FILE_LISTS:
            config.file_lists[name] = [config.place(origin, one) for one in strings(written[name])]
        config.settings.update((name, (value, origin)) for name, value in options.items())
    return config


def config_for_folder(tree: Tree, config: TsConfig, folder: str, find_base: FindBase) -> TsConfig:
    """A tsconfig may leave a folder to one of its `references`, such as tsconfig.lib.json."""
    if config.path is None:
        return config
    references = parse_config(config.path, tree.read(config.path)).get("references")
    if not isinstance(references, list) or config.covers(folder):
        return config
    for written in strings([table(each).get("path") for each in references]):
        referenced = config.place(config.folder, written)
        if posixpath.dirname(referenced) == config.folder and tree.is_file(referenced):
            other = load_tsconfig(tree, referenced, find_base)
            if other.covers(folder):
                return other
    return config


def _matches(patterns: Iterable[str], path: str) -> bool:
    """As in `include` and `exclude`, where a folder stands for all that is in it."""
    for pattern in patterns:
        pieces = re.findall(r"\*\*/|.", f"{pattern}/" if pattern else "")
        if re.match("".join(_WILDCARDS.get(p) or re.escape(p) for p in pieces), f"{path}/"):
            return True
    return False


def config_file(tree: Tree, path: str) -> str | None:
    return next((name for name in (path, f"{path}.json") if tree.is_config(name)), None)


def _layers(tree: Tree, chain: tuple[str, ...], find_base: FindBase) -> Iterator[str]:
    """The last file of `chain` and all that it extends, weakest first."""
    path = chain[-1]
    content = tree.read(path)
    for written in strings(parse_config(path, content).get("extends")):
        specifier = written.replace("\\", "/")
        specifier = specifier.rpartition("node_modules/")[2]
        base: str | Unresolved | None
        if is_relative(specifier):
            base = config_file(tree, join(posixpath.dirname(path), specifier)) or Unresolved(
                f'Cannot find "{written}".',
                "Correct the path.",
            )
        else:
            base = find_base(path, specifier)
        if isinstance(base, str) and base in chain:
            circle = " -> ".join((*chain, base))
            base = Unresolved(f"These files extend each other: {circle}.", "Remove one `extends`.")
        if isinstance(base, Unresolved):
            raise AppError(Diagnostic(base.message, key_site(path, content, "extends"), base.help))
        if base is not None:
            yield from _layers(tree, (*chain, base), find_base)
    yield path
