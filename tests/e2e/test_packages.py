"""Apps with npm packages, built by real Pants from a private registry and run from their zips."""

import json
import re

import pytest

from support.outputs import changed_functions, output_of
from support.projects import write_tree
from support.registry import TOKEN, publish_barrel, serve_registry, write_lock
from support.zips import invoke, reply_of, zip_of

SIGNED_IN = {"REGISTRY_TOKEN": TOKEN}


def elf(machine):
    return b"\x7fELF".ljust(18, b"\0") + machine


@pytest.fixture(scope="module")
def registry():
    with serve_registry() as registry:
        publish = registry.publish
        for version in ("1.0.0", "2.0.0"):
            publish("leaf", version)
            publish("solo", version)
        publish("branch", "1.0.0", dependencies={"leaf": "1"})
        legacy = 'module.exports = require("fs").existsSync(`${__dirname}/index.js`);'
        lazy = 'exports.later = () => require("driver");'
        optional = {"driver": {"optional": True}}
        publish("legacy", "1.0.0", {"index.js": lazy + legacy}, peerDependenciesMeta=optional)
        generate = (
            "#!/usr/bin/env node\nrequire('fs').writeFileSync('index.js', 'module.exports = 42')"
        )
        publish("tool", "1.0.0", {"cli.js": generate}, bin="cli.js", scripts={"install": "exit 1"})
        publish("generated", "1.0.0", dependencies={"tool": "1"}, scripts={"postinstall": "tool"})
        publish("patch-package", "1.0.0")
        aliases = json.dumps({"compilerOptions": {"paths": {"~/*": ["${configDir}/*"]}}})
        publish("@acme/aliases", "1.0.0", {"tsconfig.json": aliases})
        publish(
            "@acme/tsconfig",
            "1.0.0",
            {"node.json": '{"extends": "@acme/aliases"}'},
            dependencies={"@acme/aliases": "1"},
        )
        for cpu, machine in (("x64", b"\x3e\0"), ("arm64", b"\xb7\0")):
            publish(f"fast-{cpu}", "1.0.0", {"a.node": elf(machine)}, os=["linux"], cpu=[cpu])
        publish("fast", "1.0.0", optionalDependencies={"fast-x64": "1", "fast-arm64": "1"})
        publish("intel-only", "1.0.0", optionalDependencies={"fast-x64": "1"})
        publish(
            "eager",
            "1.0.0",
            {"index.js": 'export { default } from "driver";'},
            peerDependenciesMeta=optional,
        )
        publish("careless", "1.0.0", {"index.js": 'module.exports = require("undeclared");'})
        for name in ("trusting", "@acme/trusting"):
            publish(name, "1.0.0", dependencies={"careless": "1"})
        names = "export const one = 1, two = 2;"
        publish("names", "1.0.0", {"index.js": names}, type="module")
        publish_barrel(registry, "colours", ["red", "green", "blue"])
        reads = 'module.exports = require("fs").readFileSync(`${__dirname}/word.txt`, "utf8");'
        files = {"index.js": reads, "word.txt": "read", "index.d.ts": ""}
        publish("reader", "1.0.0", files, dependencies={"leaf": "1"})
        requires = 'module.exports = __dirname && require("names").two;'
        publish("requirer", "1.0.0", {"index.js": requires}, dependencies={"names": "1"})
        publish("counter", "1.0.0", {"index.js": "let n = 0; exports.next = () => ++n;"})
        publish("counter", "2.0.0")
        for name, kind in (("left", "commonjs"), ("right", "module")):
            text = (
                'export * from "counter";'
                if kind == "module"
                else 'module.exports = require("counter");'
            )
            publish(name, "1.0.0", {"index.js": text}, type=kind, dependencies={"counter": "1"})
        publish("unbuilt", "1.0.0", {"binding.gyp": "{}"})
        publish("tolerant", "1.0.0", optionalDependencies={"unbuilt": "1"})
        publish(
            "wrapper",
            "1.0.0",
            {"index.js": "module.exports = () => require('unbuilt');"},
            dependencies={"unbuilt": "1"},
        )
        yield registry


def function(name, imports, value, settings=""):
    return {
        f"runtime/{name}.ts": f"""{imports}
import {{ lambda }} from "@notation/aws/lambda" with {{ type: "infra" }};
import {{ json }} from "@notation/aws/lambda.fn";
const {{ handle }} = lambda({{ id: "{name}", {settings} }});
export const run = handle.apiRequest(async () => json({value}));
""",
        f"infra/{name}.ts": f'import "../runtime/{name}" with {{ type: "runtime" }};\n',
    }


def user_of(name, package, settings=""):
    return function(name, f'import used from "{package}";', "used", settings)


def manifest(*names, **fields):
    pairs = (name.partition("=") for name in names)
    ranges = {name: wanted or "1" for name, _, wanted in pairs}
    return json.dumps({**fields, "dependencies": ranges}, indent=2)


def lock(repo, registry, folder="app"):
    repo.write({f"{folder}/.npmrc": registry.npmrc})
    write_lock(repo.root / folder)


def test_locked_packages_from_a_private_registry(pants_repo, registry, tmp_path):
    repo = pants_repo
    names = ["@acme/tsconfig", "branch", "leaf=2", "legacy", "lib=*"]
    shims = 'import legacy from "legacy"; const __dirname = "mine", require = "mine too";'
    versions = 'import leaf from "leaf"; import branch from "branch"; import lib from "lib/a";'
    repo.write_app(
        "app",
        {
            "package.json": manifest(*names, "solo=1", workspaces=["lib"]),
            "tsconfig.json": '{ "extends": "@acme/tsconfig/node" }',
            "lib/package.json": manifest("leaf=1", name="lib", exports={"./*": "./dist/*.js"}),
            "lib/src/a.ts": 'export { default } from "leaf";',
            "[odd] é.ts": "export default 'aliased';",
            **function("versions", versions, "[leaf, branch, lib]"),
            **function("shims", shims, "[legacy, __dirname, require]"),
            **user_of("solo", "solo"),
            **user_of("alias", "~/[odd] é"),
        },
    )
    lock(repo, registry)
    # What is installed in the repository plays no part.
    repo.write({"app/node_modules/solo/index.js": "module.exports = 'stale';"})

    empty_cache = {"npm_config_cache": str(tmp_path)}
    refused = repo.fail("package", "app::", env={"REGISTRY_TOKEN": "expired-token", **empty_cache})
    assert "401" in refused.output and ".npmrc" in refused.output
    assert "expired-token" not in refused.output

    repo.run("package", "app::", env={**SIGNED_IN, **empty_cache})
    old, new = ["leaf@1.0.0"], ["leaf@2.0.0"]
    assert reply_of(repo, "app", "versions") == [new, ["branch@1.0.0", old], old]
    assert reply_of(repo, "app", "shims") == [True, "mine", "mine too"]
    assert reply_of(repo, "app", "solo") == ["solo@1.0.0"]
    assert reply_of(repo, "app", "alias") == "aliased"
    before = output_of(repo, "app")

    repo.write({"app/.npmrc": registry.npmrc.replace("${REGISTRY_TOKEN}", "another-token")})
    assert repo.run("package", "app::", env={"REGISTRY_TOKEN": "rotated"}).ran("Install") == []

    repo.write({"app/package.json": manifest(*names, "solo=2", workspaces=["lib"])})
    stale = repo.fail("package", "app::").output
    assert "app/package.json:11:5" in stale and "Run `npm install` in app." in stale

    repo.write({"app/node_modules": None})
    lock(repo, registry)
    upgraded = repo.run("package", "app::", env=SIGNED_IN)
    assert upgraded.ran() == ["Install solo", "Pack solo"]
    assert changed_functions(before, output_of(repo, "app")) == ["solo"]


def test_packages_are_packed_once_for_all_who_take_the_same_names(pants_repo, registry):
    repo = pants_repo
    one = 'import { one } from "names";'
    repo.write_app(
        "app",
        {
            "package.json": manifest("names", "solo"),
            **function("a", one, "one"),
            **function("b", f'{one} import "solo";', "one + 1"),
        },
    )
    lock(repo, registry)
    assert repo.run("package", "app::", env=SIGNED_IN).ran("Pack names") == ["Pack names"]

    repo.edit("app/runtime/a.ts", "json(one)", "json(one * 7)")
    assert repo.run("package", "app::", env=SIGNED_IN).ran() == ["Bundle app:app#a, #b"]

    repo.write(function("a", 'import { two } from "names";', "two"), under="app")
    assert repo.run("package", "app::", env=SIGNED_IN).ran("Pack") == ["Pack names"]
    assert [reply_of(repo, "app", name) for name in "ab"] == [2, 2]


def test_a_batch_packs_a_barrel_in_one_process_and_as_each_function_would_alone(
    pants_repo, registry
):
    def taker_of(name):
        return function(name, f'import {{ {name} }} from "colours";', name)

    repo = pants_repo
    repo.write_app("app", {"package.json": manifest("colours"), **taker_of("red")})
    lock(repo, registry)
    assert repo.run("package", "app::", env=SIGNED_IN).ran("Pack") == ["Pack colours"]
    alone = output_of(repo, "app")

    repo.write({**taker_of("green"), **taker_of("blue")}, under="app")
    together = repo.run("package", "app::", env=SIGNED_IN)
    assert together.ran("Pack") == ["Pack colours for 3 sets of names"]
    assert changed_functions(alone, output_of(repo, "app")) == ["blue", "green"]
    assert [reply_of(repo, "app", name) for name in ("red", "blue")] == ["red", "blue"]

    repo.write(taker_of("pink"), under="app")
    shown = repo.fail("package", "app::", env=SIGNED_IN).output
    assert re.findall(r"(\S+): error: .* named (\w+)", shown) == [
        ("app/runtime/pink.ts:1:22", "pink")
    ]


def test_the_build_says_why_a_package_ships_as_files_and_what_takes_the_space(pants_repo, registry):
    repo = pants_repo
    repo.write_app(
        "app",
        {
            "BUILD": 'notation_app(name="app", overrides={"b": {"unbundled": ["solo"]}})',
            "package.json": manifest("reader", "names", "solo"),
            **function(
                "a", 'import word from "reader"; import { one } from "names";', "[word, one]"
            ),
            **function("b", 'import word from "reader";', "word", "description: word"),
        },
    )
    lock(repo, registry)
    why = "reader ships as files, since it looks for files in its own folder (index.js)"

    assert repo.run("package", "app::", env=SIGNED_IN).output.count(why) == 1
    assert reply_of(repo, "app", "a") == ["read", 1]
    assert '"read"' in repo.read("dist/app/assembly.json")
    shipped = [
        f"node_modules/{n}/{file}"
        for n in ("leaf", "reader", "solo")
        for file in ("index.js", "package.json")
    ]
    expected = sorted(["index.mjs", "node_modules/reader/word.txt", *shipped])
    assert zip_of(repo, "app", "b").namelist() == expected
    folder = repo.root / "dist/app/functions/b"
    assert sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*.*")) == expected

    sized = repo.run("--notation-report-sizes", "package", "app:app#a", env=SIGNED_IN)
    assert why in sized.output and sized.ran() == []
    assert sorted(re.findall(r"kB  (\w+) +(\S+)", sized.output)) == [
        ("bundled", "names"),
        ("files", "leaf"),
        ("files", "reader"),
        ("own", "index.mjs"),
    ]


def test_a_function_may_require_an_es_module_that_it_ships(pants_repo, registry):
    repo = pants_repo
    files = {**function("a", 'import two from "requirer";', "two"), **function("b", "", "1")}
    repo.write_app("app", {"package.json": manifest("requirer"), **files})
    lock(repo, registry)
    repo.run("package", "app::", env=SIGNED_IN)

    assert reply_of(repo, "app", "a") == 2
    assert repo.read("dist/app/assembly.json").count("NODE_OPTIONS") == 1


def test_a_function_holds_one_copy_of_a_package_that_pnpm_shares(
    pants_repo, registry, lock_commands
):
    repo = pants_repo
    imports = (
        'import { next as a } from "left"; import { next as b } from "right"; import "counter";'
    )
    repo.write_app(
        "app",
        {
            "BUILD": 'notation_app(name="app", overrides={"files": {"unbundled": ["*t"]}})',
            "package.json": manifest("left", "right", "counter=2"),
            ".npmrc": registry.npmrc,
            **function("bundled", imports, "[a(), b()]"),
            **function("files", imports, "[a(), b()]"),
        },
    )
    write_lock(repo.root / "app", lock_commands["pnpm"])
    repo.run("package", "app::", env=SIGNED_IN)

    for name in ("bundled", "files"):
        assert reply_of(repo, "app", name) == [1, 2]
        archive = zip_of(repo, "app", name)
        assert sum(archive.read(path).count(b"++n") for path in archive.namelist()) == 1


def test_install_scripts_and_patches(pants_repo, registry):
    repo = pants_repo
    file = "node_modules/leaf/index.js"
    repo.write_app(
        "app",
        {
            "package.json": manifest("generated", "branch", "patch-package"),
            "patches/leaf+1.0.0.patch": f"""
                diff --git a/{file} b/{file}
                --- a/{file}
                +++ b/{file}
                @@ -1 +1 @@
                -module.exports = ["leaf@1.0.0"];
                +module.exports = "patched";
            """,
            **user_of("generated", "generated"),
            **user_of("patched", "branch"),
        },
    )
    lock(repo, registry)
    repo.run("package", "app::", env=SIGNED_IN)
    assert reply_of(repo, "app", "generated") == ["generated@1.0.0", ["tool@1.0.0"]]
    assert reply_of(repo, "app", "patched") == ["branch@1.0.0", "patched"]

    repo.write({"app/BUILD": 'notation_app(name="app", install_scripts=["generated"])'})
    repo.run("package", "app::", env=SIGNED_IN)
    assert reply_of(repo, "app", "generated") == 42


def test_native_packages_are_shipped_for_the_architecture_or_refused(pants_repo, registry):
    repo = pants_repo
    arm = 'architecture: "arm64"'
    repo.write_app(
        "app",
        {
            "BUILD": 'notation_app(name="app", overrides={"layered": {"externals": ["unbuilt"]}})',
            "package.json": manifest("fast", "intel-only", "tolerant", "wrapper", "eager"),
            **user_of("intel", "fast", 'architecture: "x86_64"'),
            **user_of("arm", "fast", arm),
            **user_of("tolerant", "tolerant"),
            **user_of("layered", "wrapper"),
        },
    )
    lock(repo, registry)
    repo.run("package", "app::", env=SIGNED_IN)
    for name, cpu in (("intel", "x64"), ("arm", "arm64")):
        addons = [path for path in zip_of(repo, "app", name).namelist() if path.endswith(".node")]
        assert addons == [f"node_modules/fast-{cpu}/a.node"]
        assert reply_of(repo, "app", name) == ["fast@1.0.0"]
    assert zip_of(repo, "app", "layered").namelist() == ["bundled/wrapper.cjs", "index.mjs"]

    repo.write({**user_of("a", "intel-only", arm), **user_of("b", "wrapper")}, under="app")
    repo.write(user_of("c", "eager"), under="app")
    output = repo.fail("package", "app::", env=SIGNED_IN).output
    assert "app/runtime/a.ts:1:" in output and "intel-only needs a native binary" in output
    assert "app/runtime/b.ts:1:" in output and "wrapper needs a native binary" in output
    assert "app/runtime/c.ts:1:" in output and "imports driver, which is not installed" in output


def test_a_packages_missing_import_is_shown_at_the_import_that_reaches_it(pants_repo, registry):
    def importing(name, *packages):
        return function(name, "\n".join(f'import "{each}";' for each in packages), "1")

    pants_repo.write_app(
        "app",
        {
            "package.json": manifest("solo", "careless", "trusting", "@acme/trusting", "eager"),
            **importing("direct", "solo", "careless"),
            **importing("twice", "solo", "trusting", "@acme/trusting"),
            **importing("optional", "solo", "eager"),
        },
    )
    lock(pants_repo, registry)

    output = pants_repo.fail("package", "app::", env=SIGNED_IN).output

    assert re.findall(r"^app/runtime/(\w+).ts:(\d+):\d+: (\w+)", output, re.MULTILINE) == [
        ("direct", "2", "error"),
        ("optional", "2", "error"),
        ("twice", "2", "error"),
        ("twice", "3", "note"),
    ]


def test_assets_externals_minifying_and_source_maps(pants_repo, registry):
    repo = pants_repo
    build = """
        notation_app(
            name="app",
            overrides={
                "page": {"assets": ["templates/*.html"]},
                "external": {"externals": ["solo"]},
                "small": {"minify": True},
                "traced": {"minify": True, "source_map": True},
            },
        )
    """
    read = 'readFileSync(new URL("templates/page.html", import.meta.url), "utf8")'
    repo.write_app(
        "app",
        {
            "BUILD": build,
            "package.json": manifest("solo"),
            "templates/page.html": "<p>é</p>",
            "fail.ts": "type A = 1;\n\n// é\nexport function fail(): A {\n  throw new Error();\n}",
            **function("page", 'import { readFileSync } from "node:fs";', read),
            **function("traced", 'import { fail } from "../fail";', "fail()"),
            **user_of("external", "solo"),
            **user_of("small", "solo"),
            **user_of("large", "solo"),
        },
    )
    lock(repo, registry)
    repo.run("package", "app::", env=SIGNED_IN)

    def bundle(name):
        archive = zip_of(repo, "app", name)
        return "".join(archive.read(path).decode() for path in archive.namelist())

    assert reply_of(repo, "app", "page") == "<p>é</p>"
    assert zip_of(repo, "app", "large").namelist() == ["bundled/solo.cjs", "index.mjs"]
    assert "solo@1.0.0" in bundle("large") and "solo@1.0.0" not in bundle("external")
    assert "Cannot find package 'solo'" in invoke(repo, "app", "external").stderr
    assert len(bundle("small")) < 0.8 * len(bundle("large"))
    assert reply_of(repo, "app", "small") == ["solo@1.0.0"]
    trace = invoke(repo, "app", "traced").stderr
    assert "app/fail.ts:5:9" in trace and "app/runtime/traced.ts:5:" in trace

    before = output_of(repo, "app")
    repo.write({"app/templates/page.html": "new"})
    assert repo.run("package", "app::", env=SIGNED_IN).ran("Bundle ") == []
    assert changed_functions(before, output_of(repo, "app")) == ["page"]


def install_with(manager, repo, registry, files, scratch):
    """The real manager writes the lockfile elsewhere, so that Pants sees no node_modules."""
    manager.install(write_tree(scratch, {**manager.settings(registry), **files}))
    names = {*manager.settings(registry), *files, "yarn.lock"}
    repo.write({name: (scratch / name).read_bytes() for name in names}, under="app")


def test_yarn_gets_peers_and_machines_from_the_archives(pants_repo, registry, managers, tmp_path):
    repo = pants_repo
    registry.publish("addon", "1.0.0", peerDependencies={"leaf": "*"})
    repo.write_app(
        "app", {**user_of("addon", "addon"), **user_of("fast", "fast", 'architecture: "arm64"')}
    )
    files = {"package.json": manifest("addon", "branch", "leaf=2", "fast")}
    install_with(managers["yarn"], repo, registry, files, tmp_path)
    repo.run("package", "app::", env=SIGNED_IN)
    assert reply_of(repo, "app", "addon") == ["addon@1.0.0", ["leaf@2.0.0"]]
    binaries = [name for name in zip_of(repo, "app", "fast").namelist() if name.endswith(".node")]
    assert binaries == ["node_modules/fast-arm64/a.node"]

    repo.write({"app/package.json": manifest("addon", "branch", "leaf=1.0.0", "fast")})
    assert "Run `yarn install` in app." in repo.fail("package", "app::", env=SIGNED_IN).output


def test_berrys_registry_and_patches(pants_repo, registry, managers, tmp_path):
    repo = pants_repo
    bundled = {"node_modules/leaf/index.js": "module.exports = 'bundled';"}
    registry.publish(
        "bundler", "1.0.0", bundled, dependencies={"leaf": "1"}, bundleDependencies=["leaf"]
    )
    repo.write_app("app", user_of("bundler", "bundler"))
    patch = (
        "diff --git a/index.js b/index.js\n--- a/index.js\n+++ b/index.js\n@@ -1 +1 @@\n"
        '-module.exports = ["leaf@1.0.0"];\n+module.exports = "patched";\n'
    )
    resolutions = {"leaf": "patch:leaf@npm%3A1.0.0#~/.yarn/patches/leaf.patch"}
    files = {
        "package.json": manifest("bundler", resolutions=resolutions),
        ".yarn/patches/leaf.patch": patch,
    }
    install_with(managers["berry"], repo, registry, files, tmp_path)
    assert "credentials in .yarnrc.yml" in repo.fail("package", "app::").output
    repo.run("package", "app::", env=SIGNED_IN)
    assert reply_of(repo, "app", "bundler") == ["bundler@1.0.0", "patched"]

    # Pants ignores the folder, but an edit there must still count.
    repo.edit("app/.yarn/patches/leaf.patch", "patched", "edited")
    repo.run("package", "app::", env=SIGNED_IN)
    assert reply_of(repo, "app", "bundler") == ["bundler@1.0.0", "edited"]
    assert repo.run("package", "app::", env=SIGNED_IN).ran() == []
    repo.write({"app/.yarn": None})
    assert "Cannot find the patch" in repo.fail("package", "app::", env=SIGNED_IN).output
