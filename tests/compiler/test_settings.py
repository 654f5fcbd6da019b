"""Settings run at plan and nowhere else, however they are put together."""

import pytest

RUN = '\nexport const run = handle.apiRequest(async () => "ok");'
GRANT = 'orders.grant(["SETTING"])'

# Each declares the function `a` with a timeout of 7 and one grant, and binds `handle`.
WAYS = {
    "several declarators": f"""
        const unrelated = console.log("EFFECT"), timeout = 7, grants = [{GRANT}];
        const {{ handle }} = lambda({{ id: "a", timeout, grants }});""",
    "update beside an effect": f"""
        const grants = []; let timeout = 1;
        if (Date.now() > 0) {{ grants.push({GRANT}); timeout = 7; if (process.env.NOTATION_RUNTIME) console.log("EFFECT"); }}
        const {{ handle }} = lambda({{ id: "a", timeout, grants }});""",
    "loop with a jump": """
        const grants = []; let timeout = 0;
        for (const each of [orders, audit]) { if (each === audit) continue; grants.push(each.grant(["SETTING"])); }
        for (let i = 0; ; i++) { if (i === 7) break; timeout++; }
        const { handle } = lambda({ id: "a", timeout, grants });""",
    "forEach": """
        const grants = []; let timeout = 0;
        [orders].forEach((each) => grants.push(each.grant(["SETTING"])));
        [3, 4].forEach(function (step) { const more = step; timeout += more; });
        const { handle } = lambda({ id: "a", timeout, grants });""",
    "switch and try": f"""
        const grants = []; let timeout;
        switch (tier) {{ case "gold": grants.push({GRANT}); break; default: }}
        try {{ timeout = JSON.parse(tier); }} catch {{ timeout = 7; }}
        const {{ handle }} = lambda({{ id: "a", timeout, grants }});""",
    "short circuit and chained mutators": f"""
        const grants = new Set(), limits = new Map();
        large && grants.add({GRANT});
        limits.set("a", 1).set("b", 7);
        const {{ handle }} = lambda({{ id: "a", timeout: limits.get("b"), grants: [...grants] }});""",
    "var inside a block": f"""
        if (large) {{ var timeout = 7, grants = [{GRANT}]; }}
        const {{ handle }} = lambda({{ id: "a", timeout, grants }});""",
    "through another name": f"""
        const settings = {{ id: "a", timeout: 7, grants: [] }};
        const list = settings.grants;
        list.push({GRANT});
        const {{ handle }} = lambda(settings);""",
    "awaited": f"""
        const [timeout, grants] = await Promise.all([7, [{GRANT}]]);
        const {{ handle }} = lambda({{ id: "a", timeout, grants }});""",
    "an object that a handler reads too": f"""
        const options = {{ timeout: 7, grants: [{GRANT}], word: "EFFECT" }};
        console.log(options.word);
        const {{ handle }} = lambda({{ id: "a", timeout: options.timeout, grants: options.grants }});""",
    "helper with its own statements": f"""
        function standard(id, extra = []) {{
          const grants = [...extra];
          let timeout = 1;
          if (large) timeout = 7;
          if (grants.length === 0) grants.push({GRANT});
          return lambda({{ id, timeout, grants }});
        }}
        const {{ handle }} = standard("a");""",
    "helper with an effect": f"""
        const standard = (grants, word, timeout) => {{
          if (process.env.NOTATION_RUNTIME) console.log(word);
          return lambda({{ id: "a", timeout, grants }});
        }};
        const {{ handle }} = standard([{GRANT}], "EFFECT", 7);""",
    "helpers in a chain": f"""
        const inner = (...parts) => lambda(Object.assign({{}}, ...parts));
        const outer = async (more) => inner({{ id: "a", timeout: 7 }}, more);
        const {{ handle }} = await outer({{ grants: [{GRANT}] }});""",
    "curried helper": f"""
        const preset = (shared) => (id) => lambda({{ ...shared, id }}).handle;
        const standard = preset({{ timeout: 7, grants: [{GRANT}] }});
        const handle = standard("a");""",
    "method of an object": f"""
        const functions = {{ standard({{ id, limits: {{ timeout }}, grants = [] }}) {{ return lambda({{ id, timeout, grants }}); }} }};
        const {{ handle }} = functions.standard({{ id: "a", limits: {{ timeout: 7 }}, grants: [{GRANT}] }});""",
    "class": f"""
        class Service {{
          readonly fn;
          constructor(id: string, grants: unknown[]) {{ this.fn = lambda({{ id, timeout: 7, grants }}); }}
          get handle() {{ return this.fn.handle; }}
        }}
        const {{ handle }} = new Service("a", [{GRANT}]);""",
    "static method": f"""
        class Functions {{ static make(grants) {{ return lambda({{ id: "a", timeout: 7, grants }}); }} }}
        const {{ handle }} = Functions.make([{GRANT}]);""",
    "stored factory": f"""
        const declare_ = lambda;
        const {{ handle }} = declare_({{ id: "a", timeout: 7, grants: [{GRANT}] }});""",
    "immediately invoked": f"""
        const handle = (() => {{ const grants = [{GRANT}]; return lambda({{ id: "a", timeout: 7, grants }}).handle; }})();""",
    "choice by if": f"""
        let fn;
        if (tier === "tin") fn = lambda({{ id: "tin" }});
        else if (large) {{ const timeout = 7; fn = lambda({{ id: "a", timeout, grants: [{GRANT}] }}); }}
        else fn = lambda({{ id: "small" }});
        const {{ handle }} = fn;""",
    "choice by early return": f"""
        function pick() {{
          if (!large) return lambda({{ id: "small" }})
          return lambda({{ id: "a", timeout: 7, grants: [{GRANT}] }})
        }}
        const {{ handle }} = pick();""",
    "choice by switch": f"""
        function pick(name) {{
          switch (name) {{
            case "tin": return lambda({{ id: "tin" }});
            case "gold": return lambda({{ id: "a", timeout: 7, grants: [{GRANT}] }});
            default: throw new Error("no such tier");
          }}
        }}
        const {{ handle }} = pick(tier);""",
    "choice between helpers": f"""
        const small = () => lambda({{ id: "small" }});
        const big = (grants) => lambda({{ id: "a", timeout: 7, grants }});
        const {{ handle }} = !large ? small() : tier ? big([{GRANT}]) : small();""",
    "choice of one or none": f"""
        const fn = large ? lambda({{ id: "a", timeout: 7, grants: [{GRANT}] }}) : undefined;
        const handle = fn!.handle;""",
}


@pytest.mark.parametrize("way", WAYS)
def test_settings_reach_the_plan_and_leave_the_bundle(build, way):
    app = build(WAYS[way] + RUN)

    assert app.settings["a"]["timeout"] == 7
    assert len(app.settings["a"]["grants"]) == 1
    assert "EFFECT" not in app.printed_at_plan
    function = app.functions["a"]
    assert function.call() == "ok"
    assert function.printed == ["EFFECT"] * WAYS[way].count("EFFECT")
    assert function.reads == []
    assert "SETTING" not in function.text


@pytest.mark.parametrize("way", WAYS)
def test_settings_do_not_stop_a_module_from_loading_in_a_test(build, way):
    test = 'export { run } from "./a";'
    app = build(WAYS[way] + RUN, {"runtime/a.test.ts": test})

    assert app.under_test("runtime/a.test.ts", "console.log(await module.run())").endswith("ok\n")


def test_unused_code_that_needs_settings_or_infra_does_not_stop_a_test(build):
    module = f"""
        import * as base from "../infra/base" with {{ type: "infra" }};
        const grants = [{GRANT}];
        export const all = [grants], everything = {{ all, base }};
        export const spare = (id) => lambda({{ id }});
        export const plain = () => "kept";
        const {{ handle }} = lambda({{ id: "a", grants }});
    """
    app = build(module + RUN, {"runtime/a.test.ts": 'export { run } from "./a";'})

    script = 'console.log(await module.run(), (await import("./runtime/a.ts")).plain())'
    assert app.under_test("runtime/a.test.ts", script) == "ok kept\n"


def test_a_value_that_a_handler_shares_with_settings_is_in_both(build):
    app = build("""
        let limit = 2;
        limit *= 3;
        const { handle } = lambda({ id: "a", timeout: limit });
        export const run = handle.apiRequest(async () => limit);
    """)

    assert app.settings["a"]["timeout"] == 6
    assert app.functions["a"].call() == 6


def test_an_update_that_also_writes_something_else_stays(build):
    app = build("""
        let timeout = 1, seen = 0;
        timeout = seen = 5;
        const cache = { size: 0 }, same = cache;
        same.size = 3;
        const shared = globalThis as any;
        shared.MARK = 9;
        const { handle } = lambda({ id: "a", timeout, memory: 128 * same.size + shared.MARK });
        export const run = handle.apiRequest(async () => [seen, cache.size, (globalThis as any).MARK]);
    """)

    assert app.settings["a"] == {"timeout": 5, "memory": 393}
    assert app.functions["a"].call() == [5, 3, 9]


def test_a_catch_that_has_an_effect_keeps_what_it_guards(build):
    function = build("""
        let timeout = 3;
        try { timeout = JSON.parse("{"); } catch { if (process.env.NOTATION_RUNTIME) console.log("bad"); }
        const { handle } = lambda({ id: "a", timeout });
        export const run = handle.apiRequest(async () => "ok");
    """).functions["a"]

    function.call()
    assert function.printed == ["bad"]


def test_settings_in_another_module_leave_its_other_effects(build):
    limits = """
        export const timeout = (console.log("SETTING"), 7);
        export const client = console.log("EFFECT");
    """
    app = build(
        'import { timeout } from "../lib/limits"; const { handle } = lambda({ id: "a", timeout });'
        + RUN,
        {"lib/limits.ts": limits},
    )

    function = app.functions["a"]
    function.call()
    assert (app.printed_at_plan, function.printed) == ("SETTING\n", ["EFFECT"])


def test_a_general_helper_is_an_ordinary_effect_for_its_other_callers(build):
    app = build("""
        const apply = (action, value) => action(value);
        const { handle } = apply(lambda, { id: "a" });
        apply((word) => console.log(word), "EFFECT");
        export const run = handle.apiRequest(async () => apply((n) => n + 1, 1));
    """)

    assert app.functions["a"].call() == 2
    assert (app.printed_at_plan, app.functions["a"].printed) == ("", ["EFFECT"])


def test_shared_code_that_infra_imports_is_one_module_at_plan(build):
    app = build(
        'import { names } from "../lib/names"; const { handle } = lambda({ id: names[0] });' + RUN,
        {
            "lib/names.ts": "export const names: string[] = [];",
            "infra/names.ts": 'import { names } from "../lib/names"; names.push("from-infra");',
        },
    )

    assert list(app.settings) == ["from-infra"]


def test_a_runtime_module_may_declare_a_resource_for_its_settings(build):
    app = build(
        """
        import { queue } from "@notation/aws/sqs" with { type: "infra" };
        import { concat } from "@notation/aws/core" with { type: "infra" };
        const own = queue({ id: "own" });
        const { handle } = lambda({ id: "a", environment: { URL: concat`${own.url}/x` } });
        """
        + RUN
    )

    assert "own" in [each["id"] for each in app.record["constructs"]]
    assert app.functions["a"].call() == "ok"


def test_a_helper_in_infra_may_call_lambda_for_a_runtime_module(build):
    helper = """
        import { lambda } from "@notation/aws/lambda";
        export function standard(id, more) { return lambda({ id, timeout: 7, ...more }); }
    """
    module = f"""
        import {{ standard }} from "../infra/standard" with {{ type: "infra" }};
        const {{ handle }} = standard("a", {{ grants: [{GRANT}] }});
    """
    app = build(module + RUN, {"infra/standard.ts": helper})

    assert app.settings["a"]["timeout"] == 7
    assert (app.functions["a"].call(), app.functions["a"].reads) == ("ok", [])
