"""Asks the real tsc what each import names, and expects the same answer."""

import itertools
import json
import os
import random
import re
import subprocess

import pytest

from notation_core.builder.resolution import LocalFile, Resolver, TypesOnly
from notation_core.builder.resolution.files import DiskFiles
from support.projects import TOOLS, write_tree

BUNDLER = {"module": "preserve", "moduleResolution": "bundler", "allowJs": True, "types": []}
TRACE = re.compile(
    r"=+ Resolving module '(.*?)' from '(.*?)'.*?"
    r"=+ Module name '\1' was (?:not resolved|successfully resolved to '(.*?)')",
    re.DOTALL,
)


def compare(root, files, imports, app="app", links=()):
    """Return tsc's answers, having checked that ours are the same."""
    sources = {
        importer: "".join(f"import {json.dumps(specifier)};\n" for specifier in specifiers)
        for importer, specifiers in imports.items()
    }
    tsconfig = {"compilerOptions": BUNDLER, "include": ["../**/*.ts"]}
    write_tree(root, {f"{app}/tsconfig.json": tsconfig, **files, **sources})
    for link, target in dict(links).items():
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        (root / link).symlink_to(root / target)
    command = [TOOLS / ".bin/tsc", "-p", app, "--traceResolution", "--listFilesOnly"]
    trace = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    theirs = {
        (os.path.relpath(importer, root), specifier): os.path.relpath(path, root) if path else None
        for specifier, importer, path in TRACE.findall(trace)
    }
    resolver = Resolver(DiskFiles(root), app)
    ours = {}
    for importer, specifiers in imports.items():
        for specifier in specifiers:
            found = resolver.resolve_types(importer, specifier)
            ours[importer, specifier] = getattr(found, "path", None)
            if not isinstance(found, TypesOnly):
                assert resolver.resolve(importer, specifier) == found
    assert ours == theirs
    return {specifier: path for (_, specifier), path in theirs.items()}


def empty(*paths):
    return {path: "{}" if path.endswith(".json") else "" for path in paths}


def test_every_spelling_against_random_sets_of_files(tmp_path):
    endings = [".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".d.mts", ".mjs", ".cts", ".cjs"]
    endings += [".json", ".json.ts", ".service.ts", ".js.ts", "/index.ts", "/index.js"]
    spellings = ["", "/", ".js", ".jsx", ".ts", ".tsx", ".mjs", ".mts", ".cjs", ".json", ".service"]
    spellings += [".service.js", "/index", "/index.js", "/."]
    chance = random.Random(6)
    files = empty(
        *(f"app/m{n}{end}" for n in range(60) for end in chance.sample(endings, 1 + n % 6))
    )
    specifiers = [f"./m{n}{end}" for n, end in itertools.product(range(60), spellings)]
    answers = compare(tmp_path, files, {"app/main.ts": specifiers})
    assert 200 < sum(path is not None for path in answers.values()) < len(specifiers)


def test_folders(tmp_path):
    files = empty("app/index.ts", "app.ts", "index.ts", "app/a/start.ts", "app/b/lib/index.ts")
    files |= {"app/a/package.json": {"main": "start.js"}, "app/b/package.json": {"main": "lib"}}
    files |= {"app/c/package.json": {"main": "gone.js"}, **empty("app/c/index.ts", "app/café.ts")}
    specifiers = [".", "./", "..", "../app", "../app/", "./a", "./b", "./c", "./café", "./d/../c"]
    answers = compare(tmp_path, files, {"app/main.ts": specifiers})
    assert None not in answers.values()


def test_paths(tmp_path):
    paths = {
        "@/*": ["./missing/*", "./src/*"],
        "@/deep/*": ["../lib/*"],
        "@/deep/exact": ["./src/a.ts"],
        "*.svc": ["./services/*/index.ts"],
        "#hash/*": ["./src/*"],
        "*": ["./vendor/*"],
    }
    files = empty(
        "app/src/a.ts", "app/src/deep/b.ts", "lib/b.ts", "lib/exact.ts", "app/vendor/v.ts"
    )
    files |= empty("app/services/mail/index.ts", "app/src/deep/only.ts", "app/vendor/@/z.ts")
    files["app/tsconfig.json"] = {"compilerOptions": {**BUNDLER, "paths": paths}}
    specifiers = ["@/a", "@/a.js", "@/deep/b", "@/deep/exact", "@/deep/only", "mail.svc", "v"]
    answers = compare(tmp_path, files, {"app/main.ts": [*specifiers, "#hash/a", "@/z"]})
    assert answers["@/deep/b"] == "lib/b.ts"


@pytest.mark.parametrize(
    "extends, expected",
    [
        ("../config/one", "config/a.ts"),
        (["../config/one.json", "../config/nested/two.json"], "config/nested/a.ts"),
        (["../config/nested/two.json", "../config/one.json"], "config/a.ts"),
        ("../config/template.json", "app/a.ts"),
        ("../config/reset.json", None),
        ("@shop/config", "packages/config/a.ts"),
        ("@shop/config/other", "app/a.ts"),
        ("@shop/strict/node", "packages/strict/a.ts"),
        ("published", "app/a.ts"),
        ("../node_modules/published/tsconfig.json", "app/a.ts"),
    ],
)
def test_extends(tmp_path, extends, expected):
    template = {"compilerOptions": {"paths": {"~/*": ["${configDir}/*"]}}}
    here = {"compilerOptions": {"paths": {"~/*": ["./*"]}}}
    files = {
        "package.json": {"workspaces": ["packages/*"], "devDependencies": {"published": "1"}},
        "node_modules/published/package.json": {},
        "node_modules/published/tsconfig.json": {"extends": "@its/base/template"},
        "node_modules/@its/base/package.json": {},
        "node_modules/@its/base/template.json": template,
        "config/one.json": '\ufeff//\r\n{"compilerOptions":{/*,*/"paths": {"~/*": ["./*",],},},}',
        "config/nested/two.json": {"extends": "../one.json", **here},
        "config/template.json": template,
        "config/reset.json": {"extends": "./one", "compilerOptions": {"paths": None}},
        "packages/config/package.json": {"name": "@shop/config"},
        "packages/config/tsconfig.json": here,
        "packages/config/other.json": {"extends": "../../config/template"},
        "packages/strict/package.json": {
            "name": "@shop/strict",
            "exports": {"./*": "./*.base.json"},
        },
        "packages/strict/node.base.json": here,
        "app/tsconfig.json": {"extends": extends, "compilerOptions": BUNDLER},
        **empty("config/a.ts", "config/nested/a.ts", "app/a.ts"),
        **empty("packages/config/a.ts", "packages/strict/a.ts"),
    }
    links = {f"node_modules/@shop/{name}": f"packages/{name}" for name in ("config", "strict")}
    assert compare(tmp_path, files, {"app/main.ts": ["~/a"]}, links=links) == {"~/a": expected}


def test_exports_and_imports(tmp_path):
    exports = {
        ".": {"browser": "./browser.ts", "require": "./old.cts", "import": "./src/index.ts"},
        "./js": "./src/a.js",
        "./bare": "./src/a",
        "./fallback": ["./gone.ts", "./src/a.ts"],
        "./custom": {"source": "./src/a.ts", "default": "./src/index.ts"},
        "./typed": {"types": "./typed.d.ts", "default": "./typed.js"},
        "./parts/*": "./src/parts/*.ts",
        "./parts/*.js": "./src/parts/*.js",
        "./parts/secret/*": None,
        "./escape": "../plain/start.ts",
        "./package.json": "./package.json",
    }
    imports = {
        "#a": "./src/a.ts",
        "#parts/*": {"default": "./src/parts/*.js"},
        "#plain": "plain",
        "#/*": "./src/*.ts",
    }
    files = {
        "package.json": {"workspaces": ["packages/*", "app"]},
        "app/package.json": {"dependencies": {"@shop/lib": "*", "sugar": "*"}},
        "app/tsconfig.json": {
            "compilerOptions": {**BUNDLER, "customConditions": ["source"]},
            "files": ["main.ts", "../packages/lib/src/user.ts"],
        },
        "packages/lib/package.json": {"name": "@shop/lib", "exports": exports, "imports": imports},
        "packages/sugar/package.json": {"name": "sugar", "exports": {"default": "./x.ts"}},
        "packages/plain/package.json": {"name": "plain", "main": "start.js"},
        **empty("packages/sugar/x.ts", "packages/plain/start.ts", "packages/plain/more/index.ts"),
        **empty(
            *(f"packages/lib/{n}" for n in ("browser.ts", "old.cts", "typed.d.ts", "typed.js"))
        ),
        **empty(
            *(f"packages/lib/src/{n}.ts" for n in ("index", "a", "parts/x/y", "parts/secret/z"))
        ),
    }
    subpaths = [key[1:] for key in exports if "*" not in key]
    subpaths += ["/parts/x/y", "/parts/x/y.js", "/parts/secret/z", "/src/a.ts", "/parts/../a"]
    wanted = {
        "app/main.ts": [f"@shop/lib{path}" for path in subpaths]
        + ["sugar", "sugar/x", "plain", "plain/more", "plain/start.js", "#nothing"],
        "packages/lib/src/user.ts": ["#a", "#parts/x/y", "#plain", "#/a", "#b", "@shop/lib/js"],
    }
    links = {
        f"node_modules/{n}": f"packages/{n.rpartition('/')[2]}"
        for n in ("@shop/lib", "sugar", "plain")
    }
    answers = compare(tmp_path, files, wanted, links=links)
    assert answers["@shop/lib/parts/x/y.js"] == "packages/lib/src/parts/x/y.ts"
    assert Resolver(DiskFiles(tmp_path), "app").resolve(
        "app/a.cts", "@shop/lib", True
    ) == LocalFile("packages/lib/old.cts")


def test_imports_that_name_build_output(tmp_path):
    options = {**BUNDLER, "rootDir": "source", "outDir": "out/js"}
    files = {
        "app/package.json": {"imports": {"#*": "./out/js/*.js"}},
        "app/tsconfig.json": {"compilerOptions": options},
        **empty("app/source/a.ts", "app/out/js/a.js"),
    }
    assert compare(tmp_path, files, {"app/source/main.ts": ["#a"]}) == {"#a": "app/source/a.ts"}


def test_root_dirs_and_module_suffixes(tmp_path):
    options = {**BUNDLER, "rootDirs": ["src", "generated"], "moduleSuffixes": [".node", ""]}
    files = empty("app/generated/a.ts", "app/src/b.ts", "app/src/b.node.ts", "app/src/c.ts")
    files["app/tsconfig.json"] = {"compilerOptions": options}
    answers = compare(tmp_path, files, {"app/src/main.ts": ["./a", "./b", "./b.js", "./c"]})
    assert None not in answers.values()
