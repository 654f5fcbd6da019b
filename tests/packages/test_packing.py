"""Made-up packages, each with one habit of real ones, packed and compared with plain Node."""

import json

import pytest

from notation_core.builder.compiler import esbuild
from notation_core.builder.packing.report import reasons_of
from notation_core.shared.diagnostics import AppError
from support.compiled_app import App, install, node, runtime, write

ESM = {"type": "module"}


def needs(*names, **fields):
    return {"dependencies": dict.fromkeys(names, "1"), **fields}


def optional_peer(name):
    return {"peerDependencies": {name: "*"}, "peerDependenciesMeta": {name: {"optional": True}}}


class Built:
    """An app whose one function gives the default export of `code`, an ES module."""

    def __init__(self, root, packages, code, files=None, direct=None, dev=(), **bundling):
        self.root = root
        main = runtime("""
            import result from "../lib/code.mjs";
            export const run = lambda({ id: "a" }).handle.apiRequest(() => result);""")
        own = {"lib/code.mjs": code, "runtime/a.ts": main, **(files or {})}
        sources = {**install(root, packages, direct, dev), **own}
        self.app = App(root, sources, bundling=esbuild.BundleOptions(**bundling))
        self.function = self.app.functions["a"]

    def under_node(self, *flags):
        script = 'console.log(JSON.stringify(await (await import("./lib/code.mjs")).default))'
        write(self.app.source, {"reference.mjs": script})
        printed = node(*flags, "reference.mjs", cwd=self.app.source)
        return json.loads(printed.splitlines()[-1])

    def agreed(self):
        result = self.function.call()
        assert result == self.under_node()
        return result

    @property
    def reasons(self):
        return {name: why.what for name, why in reasons_of(self.function.packing.packed)}

    @property
    def files(self):
        folder = self.function.folder
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}

    @property
    def shipped(self):
        paths = (
            path.rpartition("node_modules/")[2] for path in self.files if "node_modules" in path
        )
        return {
            path.removesuffix("/package.json") for path in paths if path.endswith("package.json")
        }


@pytest.fixture
def build(tmp_path):
    return lambda *arguments, **options: Built(tmp_path, *arguments, **options)


DEFAULT = 'import value from "p"; export default await value;'
DATA = {"data.txt": "read", "de.js": 'module.exports = "read";'}
READ = 'require("fs").readFileSync'
WORKER = 'require("worker_threads").parentPort.postMessage("read");'


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"index.js": f'module.exports = {READ}(__dirname + "/data.txt", "utf8");'}, "own folder"),
        ({"index.js": f'module.exports = {READ}(__filename).length && "read";'}, "own folder"),
        ({"index.js": f'module.exports = {READ}(require.resolve("./data.txt"), "utf8");'}, "computed"),
        ({"index.js": 'const name = "de"; module.exports = require("./" + name);'}, "computed"),
        ({"index.js": 'const load = require; module.exports = load("./de");'}, "computed"),
        ({"index.js": '(function (factory) { factory(require, module); })(function (r, m) { m.exports = r("./de"); });'}, "computed"),
        ({"index.js": 'const name = "de.js"; module.exports = import([".", name].join("/")).then((m) => m.default);'}, "computed"),
        ({"index.js": 'module.exports = eval("require")("./de");'}, "eval"),
        ({"index.js": 'module.exports = module.parent === undefined && !module.id ? "main" : "read";'}, "real CommonJS"),
        ({"index.js": 'const name = (m) => m.filename; module.exports = name(module) && "read";'}, "real CommonJS"),
        ({"index.js": 'const { Worker } = require("worker_threads"); module.exports = new Promise((done) => new Worker(__dirname + "/w.js", { execArgv: [] }).on("message", done));', "w.js": WORKER}, "worker"),
        ({"index.js": 'import { readFileSync } from "fs"; export default readFileSync(new URL("data.txt", import.meta.url), "utf8");', "package.json": ESM}, "own folder"),
        ({"index.js": 'import { createRequire } from "module"; export default createRequire(import.meta.url)("./de.json");', "de.json": '"read"', "package.json": ESM}, "computed"),
        ({"index.js": 'export default await Promise.resolve("read");', "package.json": ESM}, "cannot be bundled"),
        ({"index.js": 'exports.never = () => require("./absent"); module.exports = "read";'}, "cannot find"),
        ({"index.js": 'require.extensions[".word"] = (m) => (m.exports = "read"); module.exports = require("./a.word");', "a.word": "?"}, "cannot be bundled"),
    ],
)  # fmt: skip
def test_a_package_that_is_not_self_contained_ships_as_files(build, files, reason):
    built = build({"p": {**DATA, **files}}, DEFAULT)

    assert built.agreed() == "read"
    assert reason in built.reasons["p"]


@pytest.mark.parametrize(
    "files",
    [
        {"index.js": 'total = 0; total += 7; module.exports = total;'},
        {"index.js": 'module.exports = "\\007".charCodeAt(0);'},
        {"index.js": 'with ({ a: 7 }) module.exports = a;'},
        {"index.js": 'module.exports = (function () { return this === globalThis && arguments.callee && 7; })();'},
        {"index.js": '"use strict"; module.exports = (function () { return this ?? 7; })();'},
        {"index.js": 'function own() { return this ?? 7; } export default own();', "package.json": ESM},
        {"index.js": 'export default [typeof module, typeof exports, typeof __dirname].every((t) => t === "undefined") && 7;', "package.json": ESM},
        {"index.js": '(function (f) { if (typeof module === "object" && module && module.exports) module.exports = f(); })(() => 7);'},
        {"index.js": 'module.exports = require.main === module ? "main" : 7;'},
        {"index.js": 'Object.defineProperty(module, "exports", { get: () => 7 });'},
        {"index.js": 'try { require("speedy"); } catch { module.exports = 7; }'},
        {"index.js": 'module.exports = "__dirname, require(name), module.parent and import.meta".length && 7;'},
        {"index.js": '(function (require, module) { module.id = require(7); exports.seven = module.id; })((n) => n, {}); module.exports = exports.seven;'},
        {"index.js": 'export const unused = () => import.meta.url; export default 7;', "package.json": ESM},
        {"index.js": 'export default { ...import.meta?.env }.MODE ?? import.meta.hot ?? 7;', "package.json": ESM},
        {"index.js": 'module.exports = `\n  // node_modules/p/index.js\n`.length && 7;'},
        {"index.js": 'module.exports = require("./seven.json");', "seven.json": "7"},
        {"index.js": 'class URL {} class Map2 { static self = Map2; } module.exports = URL.name === "URL" && Map2.name === "Map2" && 7;'},
    ],
)  # fmt: skip
@pytest.mark.parametrize("minify", [False, True])
def test_a_self_contained_package_is_bundled_and_behaves_the_same(build, files, minify):
    built = build({"p": files}, DEFAULT, minify=minify)

    assert built.agreed() == 7
    assert sorted(built.files) == ["bundled/p.cjs", "index.mjs"]


def test_strict_and_sloppy_modules_each_keep_their_mode_in_one_bundle(build):
    mode = 'function mode() { return this === undefined ? "strict" : "sloppy"; }'
    packages = {
        "p": {
            "index.js": f'import old from "old"; {mode} export default [mode(), old];',
            "package.json": needs("old", **ESM),
        },
        "old": {
            "index.js": f'{mode} module.exports = [mode(), typeof (() => import("new"))];',
            "package.json": needs("new"),
        },
        "new": {"index.js": "export default 1;", "package.json": ESM},
    }  # fmt: skip
    built = build(packages, DEFAULT)

    assert built.agreed() == ["strict", ["sloppy", "function"]]
    assert built.shipped == set()


KINDS = {
    "bundled CommonJS": {"index.js": "LOG; exports.n = 1; exports.bump = () => void exports.n++;"},
    "bundled ES module": {
        "index.js": "LOG; export let n = 1; export const bump = () => void n++;",
        "package.json": ESM,
    },
    "shipped CommonJS": {"index.js": "LOG; globalThis.at = __dirname; exports.n = 1; exports.bump = () => void exports.n++;"},
    "shipped ES module": {
        "index.js": "LOG; globalThis.at = import.meta.url; export let n = 1; export const bump = () => void n++;",
        "package.json": ESM,
    },
}  # fmt: skip


def logging(kind, word):
    files = KINDS[kind]
    log = f'(globalThis.log ??= []).push("{word}")'
    return {**files, "index.js": files["index.js"].replace("LOG", log)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_package_loads_once_and_where_its_import_stands(build, kind):
    files = {f"lib/{n}.mjs": f'(globalThis.log ??= []).push("{n}");' for n in ("before", "after")}
    code = """
        import "./before.mjs"; import { bump } from "p"; import "./after.mjs"; import "p";
        log.push("body"); await import("lazy"); bump(); export default log;"""
    built = build({"p": logging(kind, "p"), "lazy": logging(kind, "lazy")}, code, files)

    assert built.agreed() == ["before", "p", "after", "body", "lazy"]


@pytest.mark.parametrize("kind", ["bundled ES module", "shipped ES module"])
def test_the_exports_of_an_es_module_stay_live_and_are_all_that_it_has(build, kind):
    code = """
        import { n, bump } from "p"; import * as all from "p";
        bump(); export default [n, all.n, Object.keys(all).sort(), all.other ?? null];"""

    assert build({"p": logging(kind, "p")}, code).agreed() == [2, 2, ["bump", "n"], None]


def test_no_callback_runs_while_a_shipped_es_module_loads(build):
    early = 'globalThis.log = []; queueMicrotask(() => log.push("callback"));'
    code = 'import "./early.mjs"; import * as all from "p"; export default [...log, Object.keys(all).sort()];'
    files = logging("shipped ES module", "p")
    files["index.js"] += "export default 1;"
    built = build({"p": files}, code, {"lib/early.mjs": early})

    assert built.agreed() == ["p", ["bump", "default", "n"]]


SHIPS = "globalThis.at = __dirname;"
SEVEN = {"index.js": "export default 7;", "package.json": ESM}


@pytest.mark.parametrize(
    ("files", "other"),
    [
        ({"index.js": f'{SHIPS} module.exports = require("./a.mjs").default;', "a.mjs": "export default 7;"}, {}),
        ({"index.js": f'{SHIPS} module.exports = require("q").default;'}, SEVEN),
        ({"index.js": 'module.exports = require(["q"].join()).default;'}, SEVEN),
        ({"index.js": 'module.exports = require("q").default;'}, {**SEVEN, "index.js": "export default import.meta.url && 7;"}),
        ({"index.js": "export default import.meta.url && 7;"}, {}),
    ],
    ids=["its own", "a dependency", "by a computed name", "from a bundle", "known only by its syntax"],
)  # fmt: skip
def test_es_modules_load_as_under_node_although_lambda_turns_that_off(build, files, other):
    built = build({"p": {**files, "package.json": needs("q")}, "q": other}, DEFAULT, direct=["p"])

    assert built.agreed() == 7


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "shipped ES module"])
def test_other_functions_need_no_experimental_flag(build, kind):
    built = build({"p": logging(kind, "p")}, 'export { n as default } from "p";')

    assert not built.function.packing.packed.ships_es_modules


@pytest.mark.parametrize("kind", KINDS)
def test_settings_see_a_package_as_a_function_does(tmp_path, kind):
    files = {
        "lib/before.ts": '(globalThis.log ??= []).push("before");',
        "lib/after.ts": 'export const seen = globalThis.log.join(" ");',
        "infra/main.ts": """
            import "../lib/before"; import { n } from "p"; import { seen } from "../lib/after";
            import { lambda } from "@notation/aws/lambda";
            lambda({ id: "a", description: seen, timeout: n });""",
    }
    app = App(tmp_path, {**install(tmp_path, {"p": logging(kind, "p")}), **files})

    assert app.settings["a"] == {"description": "before p", "timeout": 1}


def test_only_the_names_that_are_read_from_a_namespace_are_bundled(build):
    text = 'export const used = () => "kept"; export const other = () => "left out";'
    built = build(
        {"p": {"index.js": text, "package.json": ESM}},
        'import * as all from "p"; export default all.used();',
    )

    assert built.agreed() == "kept"
    assert "left out" not in built.files["bundled/p.cjs"]


def test_import_and_require_each_get_their_own_build_of_a_dual_package(build):
    exports = {"module": "./bundlers.mjs", "import": "./a.mjs", "require": "./a.cjs"}
    dual = {
        "a.mjs": 'export default "imported";',
        "a.cjs": 'module.exports = "required";',
        "bundlers.mjs": 'export default "not for Node";',
        "package.json": {"exports": exports},
    }
    code = 'import a from "p"; import b from "./old.cjs"; export default [a, b];'
    built = build({"p": dual}, code, {"lib/old.cjs": 'module.exports = require("p");'})

    assert built.agreed() == ["imported", "required"]


@pytest.mark.parametrize(
    ("index", "setup"),
    [
        ('export * from "./inner.js";', 'import { state } from "./api.js";\nexport * from "./api.js";\nObject.assign(state, { ready: true });'),
        ('export { state } from "./inner.js";', 'import { state } from "./api.js";\nexport { state } from "./api.js";\nstate.ready = true;'),
        ('import "./inner.js";\nexport * from "./api.js";', 'import { state } from "./api.js"; state.ready = true;'),
    ],
)  # fmt: skip
def test_effects_survive_a_package_that_wrongly_says_that_it_has_none(build, index, setup):
    files = {
        "index.js": index,
        "inner.js": setup,
        "api.js": "export const state = {};",
        "package.json": {**ESM, "sideEffects": False},
    }

    assert build({"p": files}, 'export { state as default } from "p";').agreed() == {"ready": True}


def test_a_package_that_rightly_has_no_effects_is_shaken(build):
    files = {
        "index.js": 'export { a } from "./a.js";\nexport { b } from "./b.js";',
        "a.js": "export const a = 1;",
        "b.js": 'export const b = String("left out");',
        "package.json": {**ESM, "sideEffects": False},
    }
    built = build({"p": files}, 'export { a as default } from "p";')

    assert built.agreed() == 1
    assert "left out" not in built.files["bundled/p.cjs"]


BARREL = """
    /* A licence. */
    export { default as a, b as c } from './lib/a.js'; // Why.
    export * as space from "./lib/space.js"
    export * from "./lib/star.js";
    export { unread } from "./lib/unread.js";
    """
BEHIND_THE_BARREL = {
    "lib/a.js": 'globalThis.order = ["a"]; export default 1; export const b = 2;',
    "lib/space.js": 'globalThis.order.push("space"); export const d = 3;',
    "lib/star.js": "export const e = 4;",
    "lib/unread.js": "export const unread = 5;",
}


@pytest.mark.parametrize(
    "entry", [{"main": "index.js"}, {"exports": {"require": "./no.cjs", "import": "./index.js"}}]
)
def test_what_no_name_takes_from_a_barrel_is_not_even_read(build, entry):
    manifest = {**ESM, **entry, "sideEffects": False}
    files = {"index.js": BARREL, **BEHIND_THE_BARREL, "package.json": manifest}
    code = 'import { space, e, c, a } from "p"; export default [a, c, space.d, e, globalThis.order]'
    built = build({"p": files}, code)

    assert built.agreed() == [1, 2, 3, 4, ["a", "space"]]
    assert built.function.packing.runs == 1
    assert "lib/star.js" in built.function.packing.last_metafile
    assert "unread" not in built.function.packing.last_metafile


@pytest.mark.parametrize(
    "changes",
    [
        {"package.json": {**ESM, "main": "index.js"}},
        {"lib/package.json": json.dumps(ESM)},
        {"lib/a.js": f'import "./unread.js"; {BEHIND_THE_BARREL["lib/a.js"]}'},
    ],
    ids=["no promise", "an inner package.json", "a broken promise"],
)
def test_a_barrel_is_whole_unless_its_modules_have_no_effects(build, changes):
    files = {
        "index.js": BARREL + 'export { other } from "./lib/other.js";',
        **BEHIND_THE_BARREL,
        "lib/other.js": "globalThis.ran = true; export const other = 6;",
        "package.json": {**ESM, "main": "index.js", "sideEffects": False},
        **changes,
    }
    code = 'import { a } from "p"; export default [a, globalThis.ran];'

    assert build({"p": files}, code).agreed() == [1, True]


def test_modules_that_import_their_own_barrel_load_in_its_order(build):
    files = {
        "index.js": "\n".join(f'export {{ {n} }} from "./{n}.js";' for n in "ABC"),
        "A.js": 'import { B } from "./index.js"; export class A { static make = () => new B(); }',
        "B.js": 'import { A } from "./index.js"; export class B extends A {}',
        "C.js": "export class C {}",
        "package.json": {**ESM, "main": "index.js", "sideEffects": False},
    }
    code = 'import { A } from "p"; export default A.make() instanceof A;'

    assert build({"p": files}, code).agreed() is True


def test_a_package_with_a_barrel_can_still_ship_as_files(build):
    files = {
        "index.js": 'export { a } from "./a.js";\nexport { b } from "./b.js";',
        "a.js": 'export const a = import.meta.url.endsWith("/p/a.js");',
        "b.js": "export const b = 2;",
        "package.json": {**ESM, "main": "index.js", "sideEffects": False},
    }
    built = build({"p": files}, 'export { a as default } from "p";')

    assert (built.agreed(), built.shipped) == (True, {"p"})


def test_a_name_that_a_barrel_lacks_is_a_mistake(build):
    manifest = {**ESM, "main": "index.js", "sideEffects": False}
    files = {"index.js": 'export { a } from "./a.js";', "a.js": "export const a = 1;"}
    built = build({"p": {**files, "package.json": manifest}}, 'export { z as default } from "p";')

    with pytest.raises(AppError, match="does not export a value named z"):
        built.function.call()


COUNTER = "let n = 0; exports.next = () => ++n;"
LOADER = "module.exports = (name) => require(name);"


def test_what_a_shipped_package_can_load_ships_too_and_is_not_also_bundled(build):
    packages = {
        "orm": {"index.js": LOADER, "package.json": needs("driver", "@types/driver")},
        "driver": COUNTER,
        "@types/driver": {"index.d.ts": ""},
        "helper": {
            "index.js": 'module.exports = require("driver");',
            "package.json": needs("driver"),
        },
    }
    code = """
        import orm from "orm"; import driver from "driver"; import helper from "helper";
        export default [driver.next(), helper.next(), orm("dri" + "ver").next()];"""
    built = build(packages, code)

    assert built.agreed() == [1, 2, 3]
    assert (built.shipped, list(built.reasons)) == ({"orm", "driver"}, ["orm"])


def test_a_bundled_package_finds_its_own_version_of_a_shipped_one(build):
    def version(number):
        return {
            "index.js": f"module.exports = __dirname && {number};",
            "package.json": {"version": f"{number}.0.0"},
        }

    packages = {
        "leaf": version(2),
        "p": {"index.js": 'module.exports = require("leaf");', "package.json": needs("leaf")},
        "p/node_modules/leaf": version(1),
    }  # fmt: skip
    built = build(packages, 'import a from "p"; import b from "leaf"; export default [a, b];')

    assert built.agreed() == [1, 2]
    assert built.shipped == {"leaf"}


def test_an_es_module_that_imports_a_shipped_one_ships_too(build):
    packages = {
        "p": {"index.js": 'export { default } from "q";', "package.json": needs("q", **ESM)},
        "q": {"index.js": 'export { default } from "r";', "package.json": needs("r", **ESM)},
        "r": {"index.js": "export default import.meta.url && 7;", "package.json": ESM},
    }
    built = build(packages, DEFAULT)

    assert (built.agreed(), built.shipped) == (7, {"p", "q", "r"})


def test_a_package_that_another_inspects_ships_too(build):
    packages = {
        "p": {
            "index.js": 'const name = require("caller"); module.exports = name;',
            "package.json": needs("caller"),
        },
        "caller": 'module.exports = module.parent.filename.split("/").at(-2);',
    }

    assert build(packages, DEFAULT).agreed() == "p"


@pytest.mark.parametrize(
    ("code", "own"),
    [
        ('import load from "p"; export default load("plugin");', LOADER),
        ('import load from "p"; export default load();', 'const name = "plugin"; module.exports = () => require(name);'),
        ('const name = "plugin"; export default (await import(name)).default;', ""),
    ],
)  # fmt: skip
def test_a_dependency_that_only_a_string_names_is_found(build, code, own):
    built = build({"p": own, "plugin": "module.exports = 7;", "unrelated": ""}, code)

    assert built.agreed() == 7
    assert "plugin" in built.shipped and "unrelated" not in built.shipped


def test_a_string_ships_nothing_where_no_name_is_computed(build):
    built = build({"p": "module.exports = 7;", "plugin": ""}, f'{DEFAULT} console.log("plugin");')

    assert built.agreed() == 7
    assert built.shipped == set()


def test_a_package_that_another_hooks_into_ships_as_files(build):
    hook = """
        const Module = require("module"), original = Module.prototype.require;
        Module.prototype.require = function (name) {
          const found = original.call(this, name);
          const folder = Module._resolveFilename(name, this).split("/").at(-2);
          return folder === "db" ? "traced " + found : found;
        };"""
    packages = {
        "tracer": hook,
        "db": 'module.exports = "db";',
        "p": {"index.js": 'module.exports = require("db");', "package.json": needs("db")},
    }
    built = build(packages, f'import "tracer"; {DEFAULT}', direct=["tracer", "p"])

    assert built.agreed() == "traced db"


@pytest.mark.parametrize(
    "text",
    [
        'module.exports = require("hoisted");',
        'try { module.exports = require("hoisted"); } catch { module.exports = "missing"; }',
    ],
)
def test_a_package_finds_what_it_does_not_declare_if_an_install_would_have_it(build, text):
    packages = {
        "p": text,
        "other": {"package.json": needs("hoisted")},
        "hoisted": "module.exports = 7;",
    }

    assert build(packages, DEFAULT, direct=["p", "other"]).agreed() == 7


def test_nothing_ships_that_only_a_dev_dependency_or_a_type_needs(build):
    manifest = optional_peer("tester")
    manifest["peerDependencies"] |= {"typescript": "*", "driver": "*"}
    files = {
        "index.js": 'module.exports = (name) => require(name); exports.known = ["tester", "driver"];',
        **dict.fromkeys(
            ["index.d.ts", "index.js.map", "README.md", "src/index.ts", "LICENSE.md"], ""
        ),
        "package.json": manifest,
    }
    packages = {"p": files, "tester": "", "typescript": "", "driver": "module.exports = 7;"}
    code = 'import load from "p"; export default load("dri" + "ver");'
    built = build(packages, code, direct=["p"], dev=["tester", "typescript"])

    assert built.agreed() == 7
    assert built.shipped == {"p", "driver"}
    own = sorted(path for path in built.files if path.startswith("node_modules/p/"))
    assert own == [f"node_modules/p/{name}" for name in ("LICENSE.md", "index.js", "package.json")]


def test_a_dev_dependency_that_the_function_imports_is_also_the_peer(build):
    packages = {
        "p": {"index.js": 'module.exports = require("driver");', "package.json": optional_peer("driver")},
        "driver": COUNTER,
    }  # fmt: skip
    code = 'import a from "p"; import b from "driver"; export default [a.next(), b.next()];'

    assert build(packages, code, dev=["driver"]).agreed() == [1, 2]


def test_a_package_keeps_the_types_and_templates_that_it_reads(build):
    files = {
        "index.js": f'module.exports = ["lib.d.ts", "page" + ".m" + "d"].map((name) => {READ}(`${{__dirname}}/${{name}}`, "utf8"));',
        "lib.d.ts": "types",
        "page.md": "template",
    }  # fmt: skip

    assert build({"p": files}, DEFAULT).agreed() == ["types", "template"]


def test_unbundled_ships_a_package_whole_whether_or_not_it_is_imported(build):
    packages = {
        "p": {"index.js": "module.exports = 7;", "index.d.ts": ""},
        "@acme/extra": "",
        "q": "",
    }
    built = build(packages, DEFAULT, unbundled=("p", "@acme/*"))

    assert built.agreed() == 7
    assert (built.shipped, built.reasons) == ({"p", "@acme/extra"}, {})
    assert "node_modules/p/index.d.ts" in built.files


@pytest.mark.parametrize("unbundled", [(), ("p",)])
def test_custom_conditions_reach_a_packages_own_imports(build, unbundled):
    choice = {
        "types": "./types.js",
        "staging": {"browser": "./no.js"},
        "debug": "./on.js",
        "default": "./no.js",
    }
    files = {
        "index.js": 'module.exports = require("#mode");',
        **{f"{name}.js": f'module.exports = "{name}";' for name in ("on", "no", "types")},
        "package.json": {"imports": {"#mode": choice}},
    }  # fmt: skip
    tsconfig = '{"compilerOptions": {"customConditions": ["debug", "staging", "types"]}}'
    built = build({"p": files}, DEFAULT, {"tsconfig.json": tsconfig}, unbundled=unbundled)

    assert built.function.call() == built.under_node("-C", "debug", "-C", "staging") == "on"


SDK = {
    "dist-cjs/index.js": 'exports.kind = "CommonJS";',
    "dist-es/index.js": 'export const kind = "ES module";',
    "package.json": {"main": "./dist-cjs/index.js", "module": "./dist-es/index.js"},
}


@pytest.mark.parametrize(
    ("name", "code", "options", "kind"),
    [
        ("@aws-sdk/client-a", "export { kind as default }", {}, "ES module"),
        ("@aws-sdk/client-a", "export { kind as default }", {"unbundled": ("@aws-sdk/*",)}, "CommonJS"),
        ("@aws-sdk/client-a", "export { default }", {}, {"kind": "CommonJS"}),
        ("another", "export { kind as default }", {}, "CommonJS"),
    ],
)  # fmt: skip
def test_only_the_aws_sdk_is_bundled_from_its_module_field(build, name, code, options, kind):
    assert build({name: SDK}, f'{code} from "{name}";', **options).function.call() == kind


@pytest.mark.parametrize(
    ("files", "code", "message"),
    [
        ({"index.js": 'module.exports = { ...require("./inner") };', "inner.js": 'require("absent");'}, DEFAULT, "p/inner.js imports absent, which is not installed"),
        ({"index.js": 'export { default } from "absent";', "package.json": ESM}, DEFAULT, "imports absent, which is not installed"),
        ({"index.js": 'module.exports = require("./generated");'}, DEFAULT, "imports ./generated, which does not exist"),
        ({"index.js": "export const a = 1;", "package.json": ESM}, 'import { b } from "p"; export default b;', "does not export a value named b"),
        ({"index.js": ""}, 'import b from "p/absent.js"; export default b;', 'Could not resolve "p/absent.js"'),
    ],
)  # fmt: skip
def test_what_would_fail_as_it_loads_stops_the_build_at_its_import(build, files, code, message):
    built = build({"p": files}, f"\n// A comment.\n{code}")

    with pytest.raises(AppError, match=rf"lib/code.mjs:2:\d+: error: .*{message}"):
        built.function.call()
    with pytest.raises(AssertionError):
        built.under_node()


def test_a_missing_module_that_is_only_required_later_stops_nothing(build):
    files = {
        "index.js": 'exports.later = () => require("./inner"); exports.seven = 7;',
        "inner.js": 'require("absent");',
    }

    assert build({"p": files}, 'export { seven as default } from "p";').agreed() == 7


def test_a_package_above_the_sandbox_is_never_bundled(build, tmp_path):
    write(tmp_path, {"node_modules/stray/index.js": "module.exports = 7;"})
    built = build({"p": 'module.exports = require("stray");'}, DEFAULT)

    with pytest.raises(AppError, match="imports stray, which is not installed"):
        built.function.call()


def test_a_misspelt_name_in_unbundled_is_refused(build):
    with pytest.raises(AssertionError, match=r"names grafql.*\n.*did you mean graphql"):
        build({"graphql": ""}, "export default 1;", unbundled=("grafql",))


def test_a_group_is_the_same_whatever_else_a_function_imports(tmp_path):
    def groups(name, *imported):
        lines = "".join(f'import "{each}";' for each in imported)
        built = Built(
            tmp_path / name, dict.fromkeys("abc", "exports.a = 1;"), f"{lines} export default 1;"
        )
        return {group.title: group for group, _ in built.function.packing.packed.groups}

    alone, together = groups("alone", "b"), groups("together", "a", "b", "c")

    assert list(together) == ["a", "b", "c"]
    assert alone["b"] == together["b"]
