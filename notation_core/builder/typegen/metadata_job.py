"""One run of tsc, for the decorated files of one folder."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from notation_core.builder.compiler.link.program import reach
from notation_core.builder.compiler.parse.metadata_marks import (
    Metadata,
    marked,
    misread,
    read_metadata,
)
from notation_core.builder.compiler.parse.module import TYPESCRIPT, Module, normalised
from notation_core.builder.resolution.config import strings
from notation_core.builder.resolution.files import Files
from notation_core.builder.resolution.sources import is_declaration
from notation_core.builder.resolution.tree import join
from notation_core.builder.resolution.tsconfig import TsConfig
from notation_core.builder.typegen.declarations import TYPES_FOLDER, specifier_from
from notation_core.builder.typegen.support import sdk_types
from notation_core.builder.typegen.tsc_inputs import TscInputs
from notation_core.builder.typegen.tsc_output import CHECK_ROOT
from notation_core.builder.typegen.tsconfig import paths_option
from notation_core.shared.diagnostics import Diagnostic, Site

_OUTPUT = ".notation/emitted"
# The options of the folder's tsconfig that can change what a type is, or which imports stay.
_TAKEN = ("allowJs", "isolatedModules", "lib", "strict", "strictNullChecks")
_TAKEN_FROM_APP = ("customConditions", "moduleSuffixes", "rootDirs", "typeRoots")
_SYNTAX_ERROR = re.compile(r"^(\S.*?)\((\d+),\d+\): error TS1\d{3}:", re.MULTILINE)
_FIXED = {
    "emitDecoratorMetadata": True,
    "experimentalDecorators": True,
    "jsx": "preserve",
    "module": "preserve",
    "moduleResolution": "bundler",
    "newLine": "lf",
    "noCheck": True,
    "noEmitHelpers": True,
    "removeComments": True,
    "target": "esnext",
}


def needs_metadata(module: Module, config: TsConfig) -> bool:
    is_wanted = config.get("emitDecoratorMetadata") and config.get("experimentalDecorators")
    if not is_wanted or not module.path.endswith(TYPESCRIPT) or module.problems:
        return False
    if module.source_map:
        return True  # esbuild has rewritten any decorators.
    return any(node.kind == "decorator" for node in module.syntax.root.walk())


def typescript_in(files: Files, folder: str) -> list[str]:
    names = (name for name, is_folder in files.entries(folder).items() if not is_folder)
    code = (name for name in names if name.endswith(TYPESCRIPT) and not is_declaration(name))
    return sorted(join(folder, name) for name in code)


class MetadataJob:
    """`ambient` are the declaration files that the tsconfig takes in."""

    def __init__(
        self, files: Files, app_dir: str, texts: Mapping[str, bytes], ambient: Iterable[str]
    ) -> None:
        self._texts: dict[str, bytes] = {}
        self._marked: dict[str, bytes] = {}
        for path, content in texts.items():
            with suppress(UnicodeDecodeError):  # It is reported if anything imports that file.
                self._texts[path] = normalised(content)
                if with_marks := marked(path, self._texts[path]):
                    self._marked[path] = with_marks
        self._app_dir, self._ambient = app_dir, sorted(ambient)
        self.inputs = TscInputs(files, app_dir, [*self._marked, *self._ambient])

    @property
    def outputs(self) -> dict[str, str]:
        """Where tsc writes each decorated file."""
        return {path: join(_OUTPUT, re.sub(r"ts(x?)$", r"js\1", path)) for path in self._marked}

    @cached_property
    def tsconfig(self) -> str:
        folder = posixpath.dirname(self.inputs.resolver.tsconfig() or join(self._app_dir, "any"))
        return join(folder, "tsconfig.notation-metadata.json")

    def generated(self, sdk: Mapping[str, bytes]) -> dict[str, bytes]:
        """tsc needs these, and the rest of `inputs.paths`. May raise `NotLoaded` or `AppError`."""
        self.inputs.explore()
        folder = posixpath.dirname(self.tsconfig)
        roots = [*self.inputs.roots, f"{TYPES_FOLDER}/index.d.ts"]
        config = {
            "compilerOptions": self._options(folder),
            "files": [specifier_from(folder, path) for path in roots],
        }
        sources = self.inputs.respelled(self._marked)
        return {**sdk_types(sdk), **sources, self.tsconfig: json.dumps(config).encode()}

    def _options(self, folder: str) -> dict[str, object]:
        resolver = self.inputs.resolver
        own, app = resolver.config_of(min(self._marked)), resolver.compiler_options()
        declared = [name.removeprefix("@types/") for name in self.inputs.declared_types]
        return {
            # TypeScript 7's default, which an older tsc outside Pants must share.
            "strict": True,
            **{name: own.get(name) for name in _TAKEN if own.get(name) is not None},
            **{name: app[name] for name in _TAKEN_FROM_APP if name in app},
            **_FIXED,
            "types": sorted({*strings(app.get("types")), *declared}),
            "paths": paths_option(folder, app, self.inputs.aliases),
            "rootDir": specifier_from(folder, ""),
            "outDir": specifier_from(folder, _OUTPUT),
        }

    def results(self, written: Mapping[str, bytes], log: bytes) -> dict[str, Metadata]:
        """`written` has those of `outputs` that tsc wrote."""
        results, printed = {}, log.decode(errors="replace")
        # The file itself has been parsed, so such an error comes of a misplaced mark.
        errors = _SYNTAX_ERROR.findall(printed.replace(f"{CHECK_ROOT}/", ""))
        broken = {path: Site(path, int(line)) for path, line in reversed(errors)}
        for path, output in self.outputs.items():
            inputs = frozenset(reach([path, *self._ambient], self.inputs.imports.__getitem__))
            if path in broken:
                results[path] = Metadata(problems=(misread(broken[path]),))
            elif output in written:
                emitted = written[output].decode(errors="replace")
                results[path] = read_metadata(path, self._texts[path], emitted, inputs - {path})
            else:
                message = f"tsc gave no decorator metadata for this file\n{printed[-2000:]}"
                results[path] = Metadata(problems=(Diagnostic(message.strip(), Site(path)),))
        return results
