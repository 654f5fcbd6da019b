"""Plans one esbuild call for all that some tests load, and turns its output into the hook's table.

Each ES module stays a module of its own, at its own path. The SDK, JSON and CommonJS are bundled
into the modules that use them, as they are for evaluation.
"""

from __future__ import annotations

import base64
import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast
from urllib.parse import quote, unquote

from notation_core.builder.compiler.emit.printer import printed_locator
from notation_core.builder.compiler.emit.under_test import LoaderModule, loader_modules
from notation_core.builder.compiler.esbuild import (
    MTS_AS_TS,
    OUTPUT_FOLDER,
    REQUIRE,
    ROOT_FILES,
    SDK_FOLDER,
    read_errors,
)
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Program, reach
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.imports import Imported
from notation_core.builder.compiler.parse.text import file_of
from notation_core.builder.compiler.provider import sdk_file
from notation_core.builder.resolution import (
    LocalFile,
    Package,
    Resolution,
    Sdk,
    TypesOnly,
    Unresolved,
)
from notation_core.builder.resolution.tree import join
from notation_core.builder.typegen.declarations import specifier_from
from notation_core.shared.diagnostics import Diagnostic
from notation_core.shared.messages.loader import ModuleTable, PackageUse, SourceMap, TableModule

FORMAT = 1

# Specifiers that only the hook understands: see sdk/loader/modules.mjs.
_FILE, _MISSING = "notation:/", "notation:missing:"
_SDK_SHOWN = "node_modules/@notation"
_CHUNKS = ".notation-chunks"


class Compilation:
    """Raises `AppError` if the tests, or the modules that they load, have mistakes."""

    def __init__(self, program: Program, tests: Iterable[str], sdk: Mapping[str, bytes]) -> None:
        self._program = program
        self._sdk = sdk
        self._tests = sorted(tests)
        self._bundled = _bundled_modules(program, self._tests)
        self._modules = loader_modules(program, self._tests, self._specifier)
        self._paths = {_input_name(each.source): path for path, each in self._modules.items()}

    @property
    def paths(self) -> list[str]:
        return sorted(self._modules)

    @property
    def packages(self) -> set[Package]:
        targets = (target for each in self._modules.values() for target in each.imports.values())
        return {target for target in targets if isinstance(target, Package)}

    def inputs(self) -> dict[str, bytes]:
        sdk = {f"{SDK_FOLDER}/{path}": content for path, content in self._sdk.items()}
        files = {**ROOT_FILES, **sdk}
        for path, each in self._modules.items():
            files[_input_name(each.source)] = _with_map(each)
            files.update(each.source.tsconfig_in(posixpath.dirname(path)))
        return files

    def arguments(self) -> list[str]:
        entries = (path for path in self.paths if path in self._tests or path not in self._bundled)
        needs_require = any(b"require" in each.printed.text for each in self._modules.values())
        return [
            *(f"./{_input_name(self._modules[path].source)}" for path in entries),
            *("--bundle", "--splitting", "--format=esm", "--platform=node", "--target=node20"),
            "--keep-names",
            *("--packages=external", "--external:notation:*", "--loader:.js=jsx", MTS_AS_TS),
            *(f"--outdir={OUTPUT_FOLDER}", "--outbase=.", f"--chunk-names={_CHUNKS}/[hash]"),
            f"--public-path={_FILE}{self._program.layout.folder}",
            *([f"--banner:js={REQUIRE}"] if needs_require else []),
            "--define:__dirname=import.meta.dirname",
            "--define:__filename=import.meta.filename",
            *("--sourcemap=external", "--sources-content=false"),
            *("--log-level=error", "--log-limit=0", "--color=false", "--charset=utf8"),
        ]

    def errors(self, log: bytes) -> list[Diagnostic]:
        printed = {_input_name(each.source): each.printed for each in self._modules.values()}
        return read_errors(log, printed_locator(printed), None)

    def table(
        self, outputs: Mapping[str, bytes], root: str, conditions: Iterable[str] = ()
    ) -> bytes:
        """`outputs` are by path in the output folder. `root` may start at the table's folder."""
        bundled = [each for path, each in self._modules.items() if path in self._bundled]
        modules: dict[str, TableModule] = {}
        for name in (name for name in sorted(outputs) if name.endswith(".js")):
            own = self._modules.get(name.removesuffix(".js"))
            modules[own.source.path if own else join(self._program.layout.folder, name)] = {
                "code": outputs[name].decode(),
                "map": self._source_map(name, outputs[f"{name}.map"]),
                "packages": _package_imports([*bundled, own] if own else bundled),
            }
        return encode_table(root, modules, conditions)

    def _source_map(self, name: str, encoded: bytes) -> SourceMap:
        """With sources as paths from the root."""
        source_map: dict[str, Any] = json.loads(encoded)
        folder = join(OUTPUT_FOLDER, posixpath.dirname(name))
        paths, contents = [], []
        for path in (join(folder, unquote(source)) for source in source_map["sources"]):
            in_sdk = path.removeprefix(f"{SDK_FOLDER}/")
            # The SDK is in no file here. Runners leave a package out of coverage and of stacks.
            is_sdk = in_sdk != path
            paths.append(f"{_SDK_SHOWN}/{in_sdk}" if is_sdk else self._paths.get(path, path))
            contents.append(self._sdk[in_sdk].decode() if is_sdk else None)
        return cast(SourceMap, {**source_map, "sources": paths, "sourcesContent": contents})

    def _specifier(self, importer: str, target: Resolution) -> str:
        folder = posixpath.dirname(importer)
        if isinstance(target, Sdk):
            return specifier_from(folder, f"{SDK_FOLDER}/{sdk_file(target.specifier)}")
        if isinstance(target, LocalFile) and target.path in self._bundled:
            return specifier_from(folder, _input_name(self._program.sources[target.path]))
        if isinstance(target, (LocalFile, TypesOnly)):
            return _FILE + target.path
        if isinstance(target, Unresolved):
            # One of the app's `externals`, which a function gets from Lambda and a test does not.
            return f"{_MISSING}{importer}: {target.message} {target.help}"
        return target.specifier


def encode_table(root: str, modules: dict[str, TableModule], conditions: Iterable[str]) -> bytes:
    table: ModuleTable = {
        "format": FORMAT,
        "root": root,
        "modules": modules,
        "conditions": list(conditions),
    }
    return json.dumps(table).encode()


def _bundled_modules(program: Program, tests: list[str]) -> set[str]:
    sources = [program.sources[path] for path in reach(tests, program.runtime_imports)]
    roots = [source.path for source in sources if source.module.is_opaque]
    for source in sources:
        roots += [to for request, to in source.plain_edges if request.form == "require"]
    # Only esbuild finds the names behind an `export *` of CommonJS.
    origins = Origins(program.sources)
    barrels = [
        source.path
        for source in sources
        if any(isinstance(target, LocalFile) for target in origins.unlisted(source.path))
    ]
    return {*reach(roots, program.runtime_imports), *barrels}


def _input_name(source: Source) -> str:
    """esbuild replaces the added extension, so `a.ts` is compiled to `a.ts.js`."""
    return source.path + source.extension


def _with_map(module: LoaderModule) -> bytes:
    if module.source.extension == ".json":
        return module.printed.text
    source_map = module.printed.source_map(quote(posixpath.basename(file_of(module.source.path))))
    comment = b"\n//# sourceMappingURL=data:application/json;base64,"
    return module.printed.text + comment + base64.b64encode(source_map.encode())


def _package_imports(modules: Iterable[LoaderModule]) -> dict[str, PackageUse]:
    return {
        specifier: {
            "owner": target.owner,
            "names": sorted(set(_names_taken(module.source, target)) - {"default"}),
            "isNodeModule": module.source.extension in (".mts", ".mjs"),
        }
        for module in modules
        for specifier, target in module.imports.items()
        if isinstance(target, Package)
    }


def _names_taken(source: Source, package: Package) -> Iterator[str]:
    module = source.module
    for binding, imported in module.interface.imports.items():
        if source.edges.get(imported.request) != package:
            continue
        if imported.name:
            yield imported.name
        else:
            yield from (name for use in binding.references for name in module.chain(use).names[:1])
    for _, value in module.interface.exports.values():
        if (
            isinstance(value, Imported)
            and value.name
            and source.edges.get(value.request) == package
        ):
            yield value.name
