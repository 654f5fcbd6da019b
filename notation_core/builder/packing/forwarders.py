"""Tiny packages that stand in for the real ones while an app's own code is bundled.

Each loads the packed module at the moment when its import would run. They hold no package's code
and no version, so an app's bundle and its packages never rebuild each other.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from urllib.parse import quote

from notation_core.builder.compiler.emit.copies import PLAN
from notation_core.builder.compiler.esbuild import (
    ES_MODULES,
    FROM_CHUNKS_TO_PACKAGES,
    PACKAGES_AT_PLAN,
)
from notation_core.builder.packages.uses import Use
from notation_core.builder.packing.packer import Loader
from notation_core.builder.resolution.specifiers import split_package
from notation_core.builder.resolution.tree import join, relative

_Files = dict[str, str]
_IN_URLS = "/@+"


def function_forwarders(loaders: Mapping[Use, Loader], lock_root: str) -> dict[str, bytes]:
    def place(path: str) -> str:
        return json.dumps(f"./{path}")

    return _forwarders(loaders, lock_root, place, _awaited)


def evaluation_forwarders(loaders: Mapping[Use, Loader]) -> dict[str, bytes]:
    def place(path: str) -> str:
        return f"{PLAN}.place({json.dumps(f'{PACKAGES_AT_PLAN}/{path}')})"

    return _forwarders(loaders, "", place, _imported)


def _forwarders(
    loaders: Mapping[Use, Loader],
    root: str,
    place: Callable[[str], str],
    to_es_module: Callable[[str, Loader], _Files],
) -> dict[str, bytes]:
    files: _Files = {}
    exports: dict[str, dict[str, dict[str, str]]] = {}
    for use, loader in sorted(loaders.items()):
        package = use.package
        folder = join(relative(package.owner, root), "node_modules", package.name)
        subpath, condition = split_package(package.specifier)[1], _condition(use)
        stem = f"{condition}{quote(subpath[1:].replace('/', '-'), safe='')}".replace("%", "_")
        stem += f"-{len(exports[folder])}" if exports.get(folder) else ""
        if loader.is_es_module and loader.label is None and not use.is_require:
            own = to_es_module(stem, loader)
        else:
            # Called like this, `require` is left for Node.
            value = f"require.call(null, {place(loader.path)})"
            value += f"[{json.dumps(loader.label)}]()" if loader.label else ""
            own = {f"{stem}.cjs": f"module.exports = {value};"}
            if loader.is_es_module and not use.is_require:
                own[f"{stem}.mjs"] = _exports_of(f"./{stem}.cjs", "values", loader)
        entry = f"./{stem}.mjs" if f"{stem}.mjs" in own else f"./{stem}.cjs"
        exports.setdefault(folder, {}).setdefault(subpath, {})[condition] = entry
        files.update({f"{folder}/{name}": text for name, text in own.items()})
    for folder, targets in exports.items():
        files[f"{folder}/package.json"] = json.dumps({"exports": targets})
    return {path: text.encode() for path, text in files.items()}


def _condition(use: Use) -> str:
    return "require" if use.is_require else "import"


def _exports_of(specifier: str, clause: str, loader: Loader) -> str:
    """`clause` imports the module's exports as `values`."""
    source = json.dumps(specifier)
    lines = [f"export * from {source};"]
    if loader.has_default:
        lines += [f"import {clause} from {source};", "export default values.default;"]
    return "\n".join(lines)


def _awaited(stem: str, loader: Loader) -> _Files:
    """An import statement would be hoisted above all of the app's own code."""
    url = f"new URL({json.dumps(f'./{quote(loader.path, safe=_IN_URLS)}')}, import.meta.url)"
    load = f"""
        import {{ requireModule }} from "{ES_MODULES}";
        import holder from "./{stem}-holder.cjs";
        const url = {url};
        holder.exports = requireModule(url) ?? (await import(url));"""
    return {
        f"{stem}-holder.cjs": "module.exports = {};",
        f"{stem}-load.mjs": load,
        f"{stem}.cjs": f'module.exports = require("./{stem}-holder.cjs").exports;',
        f"{stem}.mjs": f'import "./{stem}-load.mjs";\n'
        + _exports_of(f"./{stem}.cjs", "values", loader),
    }


def _imported(stem: str, loader: Loader) -> _Files:
    """At plan each import of a package has a module to itself, so nothing is hoisted over."""
    specifier = f"{FROM_CHUNKS_TO_PACKAGES}/{quote(loader.path, safe=_IN_URLS)}"
    return {f"{stem}.mjs": _exports_of(specifier, "* as values", loader)}
