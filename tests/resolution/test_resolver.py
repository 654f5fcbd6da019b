"""What tsc cannot judge: packages that are not installed, messages, and the inputs of an answer."""

import pytest

from notation_core.builder.resolution import Builtin, LocalFile, Package, Resolver, Sdk, TypesOnly
from notation_core.builder.resolution.files import DiskFiles, LoadedFiles, NotLoaded
from notation_core.shared.diagnostics import AppError
from support.projects import write_tree

MAIN = "apps/shop/main.ts"
MONOREPO = {
    "package.json": {"workspaces": ["apps/*", "packages/**"], "devDependencies": {"zod": "4"}},
    "apps/shop/package.json": {"dependencies": {"ms": "2", "@shop/money": "*"}},
    "apps/other/package.json": "{ broken",
    "packages/money/package.json": {"name": "@shop/money", "dependencies": {"ms": "1", "pad": "1"}},
    "packages/money/index.ts": "",
}


@pytest.fixture
def resolver(tmp_path):
    return lambda files: Resolver(DiskFiles(write_tree(tmp_path, files)), "apps/shop")


def test_an_app_with_no_configuration(resolver):
    app = resolver({"apps/shop/a.ts": ""})
    assert app.resolve(MAIN, "./a") == LocalFile("apps/shop/a.ts")
    assert app.resolve(MAIN, "fs/promises") == Builtin("fs/promises")
    assert app.resolve(MAIN, "node:test") == Builtin("node:test")
    assert app.resolve(MAIN, "@notation/aws/sqs") == Sdk("@notation/aws/sqs")
    assert (app.tsconfig(), app.compiler_options(), app.lock_root()) == (None, {}, None)
    assert "apps/shop/package.json" in app.resolve(MAIN, "test").message


def test_code_is_preferred_to_its_declarations(resolver):
    app = resolver({f"apps/shop/{name}": "" for name in ("a.d.ts", "a.js", "b.d.ts")})
    assert app.resolve(MAIN, "./a") == LocalFile("apps/shop/a.js")
    assert app.resolve_types(MAIN, "./a") == TypesOnly("apps/shop/a.d.ts")
    assert app.resolve(MAIN, "./b.js") == TypesOnly("apps/shop/b.d.ts")


def test_the_nearest_declaration_owns_a_package(resolver):
    app = resolver(MONOREPO)
    assert app.resolve(MAIN, "ms/a.js") == Package("ms", "ms/a.js", "apps/shop")
    assert app.resolve("packages/money/index.ts", "ms") == Package("ms", "ms", "packages/money")
    assert app.resolve(MAIN, "zod") == Package("zod", "zod", "")


def test_an_undeclared_package_names_the_file_to_edit_even_if_installed(resolver):
    app = resolver({**MONOREPO, "node_modules/pad/index.js": ""})
    problem = app.resolve(MAIN, "pad")
    assert "apps/shop/package.json" in problem.message
    assert problem.help == "Run `npm install pad` in apps/shop."
    assert "packages/money/package.json" in app.resolve("packages/money/index.ts", "x").message
    assert "by its name" in app.resolve(MAIN, "../../node_modules/pad/index.js").help


def test_types_packages(resolver):
    app = resolver({"apps/shop/package.json": {"devDependencies": {"@types/a__b": "1"}}})
    assert app.resolve_types(MAIN, "@a/b/c") == Package("@types/a__b", "@a/b/c", "apps/shop")
    assert app.types_of(MAIN, "@a/b").name == "@types/a__b"
    assert "not a dependency" in app.resolve(MAIN, "@a/b").message


def test_code_outside_the_apps_project_uses_the_apps_packages(resolver):
    declares = {"dependencies": {"ms": "2"}}
    app = resolver({"apps/shop/package.json": declares, "lib/package.json": declares})
    assert app.resolve("lib/a.ts", "ms") == Package("ms", "ms", "apps/shop")
    assert "apps/shop/package.json" in app.resolve("lib/a.ts", "zod").message


def test_only_the_files_that_steered_an_answer_are_consulted(resolver):
    configs = {"apps/tsconfig.json": {"extends": "../base"}, "base.json": "", "tsconfig.json": ""}
    app = resolver({**MONOREPO, **configs})
    assert app.resolve(MAIN, "@shop/money") == LocalFile("packages/money/index.ts")
    assert app.consulted == {
        "apps/tsconfig.json",
        "base.json",
        "package.json",
        "apps/shop/package.json",
        "packages/money/package.json",
    }


def test_a_resolver_can_be_asked_again_after_each_missing_file(tmp_path):
    disk, loaded = DiskFiles(write_tree(tmp_path, MONOREPO)), LoadedFiles()
    app = Resolver(loaded, "apps/shop")
    while True:
        try:
            assert app.resolve(MAIN, "@shop/money") == LocalFile("packages/money/index.ts")
            break
        except NotLoaded as missing:
            if missing.is_folder:
                loaded.folders[missing.path] = disk.entries(missing.path)
            else:
                loaded.contents[missing.path] = disk.read(missing.path)


@pytest.mark.parametrize(
    "manifest, files, source",
    [
        ({"main": "dist/index.js", "types": "dist/index.d.ts"}, {}, "src/index.ts"),
        ({"exports": {"import": "./build/index.mjs"}}, {}, "src/index.ts"),
        ({"exports": {"types": "./a.ts", "default": "./dist/a.js"}}, {}, "a.ts"),
        (
            {"exports": "./js/a.js"},
            {"js/a.js": "stale", "tsconfig.json": {"compilerOptions": {"outDir": "js"}}},
            "src/a.ts",
        ),
        ({"exports": "./lib/a.js"}, {"src/a.ts": ""}, "lib/a.js"),
    ],
)
def test_a_workspace_that_names_its_build_output_is_used_as_source(
    resolver, manifest, files, source
):
    package = {"package.json": {"name": "lib", **manifest}, source: "", **files}
    app = resolver({**MONOREPO, **{f"packages/a/lib/{k}": v for k, v in package.items()}})
    assert app.resolve(MAIN, "lib") == LocalFile(f"packages/a/lib/{source}")


@pytest.mark.parametrize(
    "name, wanted",
    [
        ("money", "workspace:*"),
        ("money", "workspace:^1.0.0"),
        ("cash", "workspace:money@*"),
        ("cash", "workspace:../../libs/money"),
        ("cash", "link:../../libs/money"),
        ("cash", "file:../../libs/money/"),
    ],
)
def test_pnpm_workspaces(resolver, name, wanted):
    app = resolver(
        {
            "pnpm-workspace.yaml": "packages:\r\n  - './{apps,libs}/*/' # a\r\n  - '!libs/a*'\r\n",
            "apps/shop/package.json": {"dependencies": {name: wanted, "gone": "workspace:*"}},
            "libs/abandoned/package.json": {"name": "money"},
            "libs/money/package.json": {"name": "money"},
            "libs/money/index.ts": "",
            "libs/tax/package.json": {"name": "tax"},
        }
    )
    assert app.resolve(MAIN, name) == LocalFile("libs/money/index.ts")
    assert "no such package" in app.resolve(MAIN, "gone").message
    assert app.resolve(MAIN, "tax").help == "Run `pnpm add tax --workspace` in apps/shop."


def test_the_lockfile_tells_a_published_version_from_the_workspace(resolver):
    entries = {
        "apps/shop": {"dependencies": {"@shop/money": "*"}},
        "apps/shop/node_modules/@shop/money": {"version": "0.1.0"},
    }
    app = resolver({**MONOREPO, "package-lock.json": {"lockfileVersion": 3, "packages": entries}})
    assert app.resolve(MAIN, "@shop/money") == Package("@shop/money", "@shop/money", "apps/shop")
    assert app.lock_root() == ""


def test_an_app_outside_the_workspace_does_not_use_its_lockfile(resolver):
    outer = {"package.json": {"workspaces": ["libs/*"]}, "package-lock.json": ""}
    assert resolver({**outer, "apps/shop/package.json": {"type": "module"}}).lock_root() == ""
    assert resolver({"apps/shop/package.json": {"dependencies": {"a": "1"}}}).lock_root() is None
    assert resolver({"apps/shop/package-lock.json": ""}).lock_root() == "apps/shop"


def test_compiler_options_are_merged_and_relative_to_the_apps_tsconfig(resolver):
    base = {"baseUrl": "lib", "paths": {"~/*": ["x/*"]}, "strict": True, "jsx": "react"}
    app = resolver(
        {
            "base.json": {"compilerOptions": base},
            "apps/shop/tsconfig.json": {"extends": "../../base", "compilerOptions": {"jsx": None}},
            "lib/a.ts": "",
        }
    )
    paths = {"*": ["../../lib/*"], "~/*": ["../../lib/x/*"]}
    assert app.compiler_options() == {"strict": True, "paths": paths}
    assert app.resolve(MAIN, "a") == LocalFile("lib/a.ts")


@pytest.mark.parametrize(
    "files, site, words",
    [
        ({"tsconfig.json": '/* a\nb */ {"a" 1}'}, "tsconfig.json:2:11", "not valid JSON"),
        ({"tsconfig.json": "[]"}, "tsconfig.json:1:1", "must hold an object"),
        ({"tsconfig.json": "[" * 100_000}, "tsconfig.json:1:1", "nested too deeply"),
        ({"tsconfig.json": {"extends": "./gone"}}, "tsconfig.json:2:3", "./gone"),
        ({"tsconfig.json": {"extends": "./tsconfig"}}, "tsconfig.json:2:3", "extend each other"),
        ({"tsconfig.json": {"extends": "base/x"}}, "tsconfig.json:2:3", "not a dependency"),
        ({"package.json": b"\xff\x00"}, "package.json:1:1", "not valid JSON"),
        ({"pnpm-workspace.yaml": "a: [\n"}, "pnpm-workspace.yaml:2:1", "not valid YAML"),
    ],
)
def test_broken_configuration_is_reported_in_place(resolver, files, site, words):
    with pytest.raises(AppError, match=words) as raised:
        resolver(files).resolve(MAIN, "ms")
    assert str(raised.value.diagnostics[0].site) == site


@pytest.mark.parametrize(
    "specifier, words",
    [
        ("./Orders", "Did you mean apps/shop/orders.ts?"),
        ("./odrers.js", "Did you mean apps/shop/orders.ts?"),
        ("../../../a", "outside the repository"),
        ("/etc/a", "relative path"),
        ("https://example.com/a.js", "relative path"),
        ("@/orders", "`paths`"),
        ("", "relative path"),
        ("#a", '"imports" of apps/shop/package.json'),
    ],
)
def test_the_way_out_of_an_unresolved_import(resolver, specifier, words):
    assert words in resolver({"apps/shop/orders.ts": ""}).resolve(MAIN, specifier).help


def library(manifest, files):
    package = {"package.json": {"name": "lib", **manifest}, **files}
    return {**MONOREPO, **{f"packages/lib/{name}": text for name, text in package.items()}}


@pytest.mark.parametrize(
    "manifest",
    [
        {"exports": {"types": "./dist/index.d.ts", "node": "./dist/node.js"}},
        {"exports": {"types": "./src/index.ts", "default": "./src/node.ts"}},
        {"types": "src/index.ts", "main": "dist/node.js"},
    ],
)
def test_types_never_choose_code(resolver, manifest):
    files = library(manifest, {"src/index.ts": "", "src/node.ts": ""})
    app = resolver({**files, "tsconfig.json": {"compilerOptions": {"customConditions": ["types"]}}})
    assert app.resolve(MAIN, "lib") == LocalFile("packages/lib/src/node.ts")
    assert app.resolve_types(MAIN, "lib") == LocalFile("packages/lib/src/index.ts")


def test_a_package_that_names_only_types_has_no_code(resolver):
    exports = {".": {"types": "./a.d.ts"}, "./b": {"types": "./b.ts", "default": "./gone.js"}}
    app = resolver(library({"exports": exports}, {"a.d.ts": "", "b.ts": ""}))
    assert app.resolve(MAIN, "lib") == TypesOnly("packages/lib/a.d.ts")
    assert '"types" does not count' in app.resolve(MAIN, "lib/b").help


def test_a_library_has_the_apps_aliases_only_for_names_that_it_leaves_free(resolver):
    of_app = {"baseUrl": ".", "paths": {"~/*": ["./*"], "@app/*": ["./*"]}}
    own = {"tsconfig.json": {"compilerOptions": {"paths": {"~/*": ["./*"]}}}, "a.ts": ""}
    files = library({"dependencies": {"config": "1"}}, own)
    files |= {f"apps/shop/{name}.ts": "" for name in ("a", "b", "config")}
    app = resolver({**files, "apps/shop/tsconfig.json": {"compilerOptions": of_app}})
    importer = "packages/lib/index.ts"
    assert app.resolve(MAIN, "~/a") == app.resolve("shared/a.ts", "~/a")
    assert "packages/lib/tsconfig.json" not in app.consulted
    assert app.resolve(importer, "~/a") == LocalFile("packages/lib/a.ts")
    assert app.resolve(importer, "@app/a") == LocalFile("apps/shop/a.ts")
    assert app.resolve(importer, "config") == Package("config", "config", "packages/lib")
    assert "packages/lib/b" in app.resolve(importer, "~/b").help
    assert "packages/lib/tsconfig.json" in app.consulted


def test_text_in_a_workspace_package(resolver):
    manifest = {"exports": {"./*": "./dist/*"}, "imports": {"#types": "./src/a.d.ts"}}
    app = resolver(library(manifest, {"src/a.sql": "", "src/a.d.ts": ""}))
    assert app.resolve_text(MAIN, "lib/a.sql") == LocalFile("packages/lib/src/a.sql")
    assert app.resolve_text("packages/lib/a.ts", "#types") == LocalFile("packages/lib/src/a.d.ts")
