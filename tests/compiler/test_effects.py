"""Which top-level statements run at plan, which stay in a function, and which stop the build."""

import re
import socket

import pytest

from notation_core.shared.diagnostics import AppError
from support.compiled_app import install, runtime

PACKAGES = {
    "db": """
        const net = require("node:net");
        exports.Client = class { constructor(options) { this.options = options; console.log("CLIENT"); } async connect() { console.log("CONNECT"); } };
        exports.fetchInto = (target, port) => new Promise((done) => net.connect(port, "127.0.0.1", done).unref()).then(() => { target.timeout = 8; });
        exports.connect = exports.createClient = () => console.log("CONNECT");
        exports.log = { info: () => console.log("LOGGED") };""",
    "tools": """
        let factor = 1;
        exports.merge = Object.assign;
        exports.scaleBy = (n) => (factor = n);
        exports.scaled = (n) => n * factor;
        exports.setUp = () => { process.env.FROM_PACKAGE = "7"; return 7; };
        exports.parse = Number;
        exports.soon = (action) => { action(); };
        exports.wrap = (body) => async () => body();""",
    "polyfill": 'globalThis.POLYFILL = 7; console.log("POLYFILL");',
    "router": """
        exports.App = class { routes = {}; get(path, run) { this.routes[path] = run; } };
        exports.adapt = (app) => () => app.routes["/"]();""",
}
RUN = '\nexport const run = handle.apiRequest(async () => "ok");'


@pytest.fixture
def build(build, tmp_path):
    manifests = install(tmp_path, PACKAGES)
    return lambda module=None, files=None, **more: build(
        module, {**manifests, **(files or {})}, **more
    )


def with_timeout(before, timeout, after=RUN):
    return f'{before}\nconst {{ handle }} = lambda({{ id: "a", timeout: {timeout} }});{after}'


def places(app):
    return re.findall(r"^(\S+?:\d+):\d+: error:", app.messages, re.M)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize(
    ("before", "timeout"),
    [
        ('import tools from "tools"; const s = { timeout: 1 }; tools.merge(s, { timeout: 7 });', "s.timeout"),
        ('import { scaleBy, scaled } from "tools"; scaleBy(7);', "scaled(1)"),
        ('import { setUp } from "tools"; const unused = setUp();', "Number(process.env.FROM_PACKAGE)"),
        ('import "polyfill";', "POLYFILL"),
        ('import "polyfill"; import { limit } from "../lib/limit";', "limit"),
        ('import "../lib/set-up.cjs"; import { limit } from "../lib/limit";', "limit"),
        ('import { limit } from "../lib/star";', "limit"),
        ("Array.prototype.total = function () { return 7; };", "[].total()"),
        ("let n = 1; Promise.resolve().then(() => { n = 7; }); await new Promise((done) => setTimeout(done));", "n"),
        ('import "../lib/requires.cjs"; import { state, late } from "../lib/late.cjs"; late(); await new Promise((done) => setTimeout(done));', "state.n"),
        ('import { soon } from "tools"; let n = 1; soon(async () => { n = 7; });', "n"),
        ('import { EventEmitter } from "node:events"; let n = 1; const e = new EventEmitter(); e.on("x", (v) => { n = v; }); e.emit("x", 7);', "n"),
        ("const s = { n: 7 }; Object.freeze(s); try { s.n = 1; } catch {}", "s.n"),
        ("let n = 1; { using _ = { [Symbol.dispose]() { n = 7; } }; }", "n"),
        ("let n = 1; const f = <T,>() => ({ set() { n = 7; } }); await f<number>().set(); !f<number>();", "n"),
    ],
)  # fmt: skip
def test_what_may_change_a_setting_runs_at_plan(build, before, timeout):
    files = {
        "lib/limit.ts": "export const limit = globalThis.POLYFILL;",
        "lib/set-up.cjs": "globalThis.POLYFILL = 7;",
        "lib/seven.cjs": "exports.limit = 7;",
        "lib/requires.cjs": 'require("./late.cjs");',
        "lib/late.cjs": "const state = (exports.state = { n: 1 }); exports.before = state.n; exports.late = () => { Promise.resolve().then(() => { state.n = 7; }); };",
        "lib/star.ts": 'export * from "./seven.cjs";',
    }

    assert build(with_timeout(before, timeout), files).settings["a"]["timeout"] == 7


@pytest.mark.parametrize(
    "before",
    [
        'const client = new Client({ host: config.host }); await client.connect();',
        'const client = new Client(config.database); await client.connect();',
        'log.info("starting", config);',
        'config.timeout = 6; console.log("now", ++config.timeout);',
        'const services = { timeout: 1, client: new Client() }; config.timeout *= services.timeout;',
        'class Service { static factor = 1; run() { return client; } } const client = new Client(); config.timeout *= Service.factor;',
        'const jobs = []; const client = new Client(); jobs.push(() => client); config.timeout *= jobs.length;',
        'const client = new Client(), app = new App(); await client.connect(); app.get("/", async () => client.query(config));',
    ],
)  # fmt: skip
def test_clients_and_logging_that_settings_do_not_need_run_only_in_the_function(build, before):
    prelude = """
        import { Client, log } from "db"; import { App } from "router";
        const config = { timeout: 7, host: "h", database: { host: "h" } };
    """
    app = build(with_timeout(prelude + before, "config.timeout"))

    assert (app.settings["a"]["timeout"], app.printed_at_plan) == (7, "")
    assert app.functions["a"].call() == "ok"


def test_what_comes_after_the_declaration_cannot_change_it(build):
    after = "\nconfig.timeout = 1; await new Client(config).connect();" + RUN
    app = build(
        with_timeout(
            'import { Client } from "db"; const config = { timeout: 7 };', "config.timeout", after
        )
    )

    assert (app.settings["a"]["timeout"], app.printed_at_plan) == (7, "")


def test_a_given_variable_needs_no_client_at_plan(build):
    before = 'import db from "db"; await db.connect(); const client = db.createClient();'
    app = build(with_timeout(before, "Number(process.env.LIMIT)"), env={"LIMIT": "7"})

    assert (app.settings["a"]["timeout"], app.printed_at_plan) == (7, "")


def test_a_call_for_its_effect_may_change_a_given_variable(build):
    module = with_timeout(
        'import { setUp } from "tools"; setUp();', "Number(process.env.FROM_PACKAGE)"
    )

    assert build(module, env={"FROM_PACKAGE": "1"}).settings["a"]["timeout"] == 7


def test_a_handler_may_take_apart_an_object_that_has_settings_too(build):
    after = (
        "\nexport const run = handle.apiRequest(() => { const { page } = config; return page; });"
    )
    app = build(
        with_timeout("const config = { timeout: large ? 7 : 1, page: 5 };", "config.timeout", after)
    )

    assert (app.functions["a"].call(), app.functions["a"].reads) == (5, [])


@pytest.mark.parametrize("lock", ['Object.defineProperty(s, "n", { value: 1 })', "Object.seal(s)"])
def test_a_member_stays_if_later_writes_depend_on_its_being_there(build, lock):
    after = f"\nexport const run = handle.apiRequest(() => 1); console.log({lock} && (s.n = 2));"

    assert build(with_timeout("const s = { n: 7 };", "s.n", after)).functions["a"].call() == 1


FETCHING = {
    "at the top level": "{comment}await fetchInto(s, {port});\nconst {{ handle }} = lambda(s);",
    "in a helper": "{comment}const {{ handle }} = await make(); async function make() {{ await fetchInto(s, {port}); return lambda(s); }}",
    "in a member": "{comment}const all = {{ done: await fetchInto(s, {port}), s }};\nconst {{ handle }} = lambda(all.s);",
}


def fetching(way, port, comment=""):
    prelude = 'import { fetchInto } from "db"; const s = { id: "a", timeout: 7 };\n'
    return prelude + FETCHING[way].format(comment=comment, port=port) + RUN


@pytest.mark.parametrize("way", FETCHING)
def test_a_statement_in_doubt_is_stopped_before_it_reaches_the_network(build, listener, way):
    app = build(fetching(way, listener.getsockname()[1]))

    assert places(app) == ["runtime/a.ts:3"]
    assert "it would use the network" in app.messages
    assert "// notation: function-only" in app.messages
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize(("word", "timeout"), [("both", 8), ("plan-only", 8), ("function-only", 7)])
def test_a_comment_settles_it_either_way(build, listener, word, timeout):
    comment = f"// notation: {word}\n// Why.\n"
    app = build(fetching("at the top level", listener.getsockname()[1], comment))

    assert app.settings["a"]["timeout"] == timeout
    assert ("fetchInto" in app.functions["a"].text) == (word != "plan-only")


def test_a_comment_counts_in_a_file_whose_types_esbuild_erases(build):
    before = "interface Box<in out T> {}\nlet n = 7;\n// notation: function-only\nn = 1;"

    assert build(with_timeout(before, "n")).settings["a"]["timeout"] == 7


@pytest.mark.parametrize(
    ("before", "line", "words"),
    [
        ("// notation: plan\nconst n = 7;", 2, "the comments are"),
        ("const n = (() => {\n// notation: both\nreturn 7; })();", 3, "not above a top-level statement"),
        ("// notation: function-only\nconst n = 7;", 3, "settings need n"),
        ("// notation: plan-only\nconst n = 7; console.log(n);", 3, "a function needs n"),
        ('import fs from "node:fs";\nfs.writeFileSync("n", "7");\nconst n = Number(fs.readFileSync("n"));', 3, "it would write a file"),
        ('import { merge } from "tools"; const s = { n: 7 };\nmerge(s, process.env.NOTATION_RUNTIME.length);\nconst { n } = s;', 3, "it fails at plan: TypeError"),
        ('import fs from "node:fs"; import { parse } from "tools"; globalThis.parse = parse;\nconst n = parse(fs.existsSync("n"));', 3, "// notation: plan-only"),
        ('const n = 7;\nconsole.log(eval("n"));', 3, "eval()"),
        ("const n = 7, q = [orders][0];\nconsole.log(q.consume());", 3, "this calls infra"),
    ],
)  # fmt: skip
def test_what_cannot_be_settled_stops_at_its_line(build, before, line, words):
    app = build(with_timeout(before, "n"))

    assert f"runtime/a.ts:{line}" in places(app), app.messages
    assert words in app.messages


def test_a_setting_that_changes_a_package_stays_with_its_users(build):
    after = "\nexport const run = handle.apiRequest(() => scaled(2));"
    app = build(
        with_timeout('import { scaleBy, scaled } from "tools"; const n = scaleBy(7);', "n", after)
    )

    assert app.functions["a"].call() == 14


def test_a_package_that_is_seen_to_set_a_variable_is_not_dropped_in_silence(build):
    module = with_timeout('import { setUp } from "tools";\n%sconst n = setUp();', "n", "")
    module += "\nexport const run = handle.apiRequest(() => process.env.FROM_PACKAGE);"

    assert places(build(module % "")) == ["runtime/a.ts:3"]
    assert build(module % "// notation: both\n").functions["a"].call() == "7"


def test_a_package_is_loaded_even_if_only_dead_code_names_it(build):
    before = 'import polyfill from "polyfill"; const unused = () => polyfill;'
    function = build(with_timeout(before, 7)).functions["a"]

    assert (function.call(), function.printed) == ("ok", ["POLYFILL"])


def test_middleware_leaves_another_functions_handler_out(build):
    app = build("""
        import { wrap } from "tools";
        export const one = lambda({ id: "one" }).handle.apiRequest(wrap(async () => "ONLY_ONE"));
        export const two = lambda({ id: "two" }).handle.apiRequest(wrap(async () => audit.url));
    """)

    one, two = app.functions["one"], app.functions["two"]
    assert (one.call("one"), one.reads) == ("ONLY_ONE", [])
    assert two.call("two") == "audit.url"
    assert "ONLY_ONE" not in two.text


def test_a_router_that_is_built_for_a_handler_keeps_its_routes(build):
    after = """
        class Site { app = new App(); make() { this.app.get("/", async () => "routed"); return adapt(this.app); } }
        export const run = handle.apiRequest(new Site().make());
    """
    app = build(with_timeout('import { App, adapt } from "router";', 7, after))

    assert app.functions["a"].call() == "routed"


def test_a_helper_of_infra_cannot_stand_in_for_handle(build):
    helper = """
        import { lambda } from "@notation/aws/lambda";
        export const guarded = (id) => { const { handle } = lambda({ id }); return { handle: { apiRequest: (next) => handle.apiRequest(() => "denied") } }; };
    """
    module = 'import { guarded } from "../infra/guarded" with { type: "infra" };\nconst { handle } = guarded("a");'
    app = build(module + RUN, {"infra/guarded.ts": helper})

    assert places(app) == ["runtime/a.ts:3"]
    assert "does not return the result of lambda()" in app.messages


SLOW_AND_FAST = {
    "lib/list.ts": "export const list = [];",
    "lib/slow.ts": 'import { list } from "./list"; list.push(1);\nawait (console.log("waiting"), 0);\nlist.push(3);',
    "lib/fast.ts": 'import { list } from "./list"; console.log("meanwhile"); list.push(2);',
    "runtime/a.ts": runtime("""
        import "../lib/slow"; import "../lib/fast"; import { list } from "../lib/list";
        export const run = lambda({ id: "a", timeout: Number(list.join("")) }).handle.apiRequest(() => list);"""),
}


def test_while_a_module_waits_the_next_one_runs(build):
    app = build(files=SLOW_AND_FAST)

    assert (app.settings["a"]["timeout"], app.printed_at_plan) == (123, "")
    assert app.functions["a"].call() == [1, 2, 3]
    assert app.functions["a"].printed == ["waiting", "meanwhile"]


@pytest.mark.parametrize(
    "change",
    [
        "state.n = 7;",
        "const set = () => { state.n = 7; }; set();",
        "Promise.resolve().then(() => { state.n = 7; });",
    ],
)
def test_a_module_that_waits_reads_what_a_later_one_wrote_meanwhile(build, change):
    files = {
        "lib/state.ts": "export const state = { n: 1 };",
        "lib/slow.ts": 'import { state } from "./state";\nawait 0;\nawait 0;\nexport const seen = state.n;',
        "lib/fast.ts": f'import {{ state }} from "./state"; {change}',
        "runtime/a.ts": runtime("""
            import { seen } from "../lib/slow"; import "../lib/fast";
            export const run = lambda({ id: "a", timeout: seen }).handle.apiRequest(() => seen);"""),
    }
    app = build(files=files)

    assert app.settings["a"]["timeout"] == 7
    assert app.functions["a"].call() == 7


def test_a_second_module_of_handlers_may_not_change_settings_while_the_first_waits(build):
    files = {
        "infra/main.ts": 'import "../runtime/b" with { type: "runtime" };',
        "lib/state.ts": "export const state = { n: 1 };",
        "lib/fast.ts": 'import { state } from "./state"; state.n = 7;',
        "runtime/a.ts": runtime("""
            import { state } from "../lib/state"; await 0;
            export const { handle } = lambda({ id: "a", timeout: state.n });
            export const first = handle.apiRequest(() => 1);"""),
        "runtime/b.ts": """
            import { handle } from "./a"; import "../lib/fast";
            export const second = handle.apiRequest(() => 2);""",
    }

    with pytest.raises(AppError, match=r"runtime/a.ts:2:\d+: .* shares state with lib/fast.ts"):
        _ = build(files=files).functions


def test_two_modules_that_wait_at_once_may_not_share_state(build):
    racing = {**SLOW_AND_FAST, "lib/fast.ts": "await 0;" + SLOW_AND_FAST["lib/fast.ts"]}
    in_turn = {**racing, "lib/fast.ts": 'import "./slow";' + racing["lib/fast.ts"]}

    assert places(build(files=racing)) == ["lib/slow.ts:2"]
    assert build(files=in_turn).functions["a"].call() == [1, 3, 2]


@pytest.mark.parametrize(
    ("change", "timeout"),
    [
        ('import { state } from "../lib/state"; state.n = 7;', "state.n"),
        ('import { state } from "../lib/infra-too"; state.n = 7;', "state.n"),
        ('import { state } from "../lib/state.cjs"; state.n = 7;', "state.n"),
        ('process.env.LIMIT = "7";', "Number(process.env.LIMIT ?? 1)"),
        ("globalThis.limit = 7;", "globalThis.limit ?? 1"),
        ('import { scaleBy, scaled } from "tools"; scaleBy(7);', "scaled(1)"),
    ],
)
def test_one_functions_effects_never_reach_anothers_settings(build, change, timeout):
    state = "export const state = { n: 1 };"
    imports = change.rpartition('";')[0] + '";' if change.startswith("import") else ""
    files = {
        "lib/state.ts": state,
        "lib/infra-too.ts": state,
        "lib/state.cjs": "exports.state = { n: 1 };",
        "infra/other.ts": 'import "../lib/infra-too";',
        "infra/main.ts": "".join(f'import "../runtime/{m}" with {{ type: "runtime" }};' for m in "abcd"),
        "runtime/b.ts": runtime(f'{imports} lambda({{ id: "b", timeout: {timeout} }});'),
        "runtime/c.ts": runtime(f'{change.replace("7", "5")} lambda({{ id: "c", timeout: {timeout} }});'),
        "runtime/d.ts": runtime(f'import "polyfill"; {imports} lambda({{ id: "d", memory: POLYFILL, timeout: {timeout} }});'),
    }  # fmt: skip
    settings = build(with_timeout(change, timeout), files).settings

    assert [settings[name]["timeout"] for name in "abcd"] == [7, 1, 5, 1]


def test_a_function_across_modules_takes_its_settings_as_it_loads(build):
    files = {
        "runtime/fn.ts": runtime('export const fn = lambda({ id: "a", timeout: globalThis.config.timeout });'),
        "lib/config.ts": "globalThis.config = { timeout: 7 };",
        "runtime/a.ts": 'import "../lib/config"; import { fn } from "./fn"; export const first = fn.handle.apiRequest(() => 1);',
        "runtime/b.ts": 'import "../lib/config"; import "../lib/more"; import { fn } from "./fn"; export const second = fn.handle.apiRequest(() => 2);',
        "lib/more.ts": "globalThis.config.timeout = 9;",
        "infra/main.ts": 'import "../runtime/b" with { type: "runtime" }; import "../runtime/a" with { type: "runtime" };',
    }  # fmt: skip
    app = build(files=files)

    assert app.settings == {"a": {"timeout": 7}}
    assert app.functions["a"].call_each(["first", "second"]) == [1, 2]


def test_shared_code_may_declare_what_a_runtime_module_has_registered(build):
    files = {
        "lib/list.ts": "export const list = [];",
        "runtime/job.ts": runtime('import { list } from "../lib/list"; list.push(() => lambda({ id: "a" }));'),
        "lib/boot.ts": 'import { list } from "./list"; for (const declare of list) declare();',
        "runtime/a.ts": 'import "./job"; import "../lib/boot";',
    }  # fmt: skip

    assert list(build(files=files).settings) == ["a"]


def test_wiring_an_export_of_a_module_that_declares_nothing_is_a_mistake(build):
    wiring = 'import { orders } from "./base"; import { work } from "../runtime/a" with { type: "runtime" };\norders.consume(work);'
    app = build("export const work = () => orders.url;", {"infra/main.ts": wiring})

    assert places(app) == ["infra/main.ts:2"]


def test_a_helper_that_this_function_never_calls_may_use_infra(build):
    files = {
        "runtime/sizes.ts": runtime("""
            export const sizes = {
              small(id) { return lambda({ id }); },
              big(id) { const memory = large ? 2048 : 1024; return lambda({ id, memory }); },
            };""")
    }
    function = build(
        'import { sizes } from "./sizes"; const { handle } = sizes.small("a");' + RUN, files
    ).functions["a"]

    assert (function.call(), function.reads) == ("ok", [])
