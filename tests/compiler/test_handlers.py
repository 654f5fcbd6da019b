"""Handlers never run at plan, and each goes to its own function's bundle alone."""

import pytest

from support.compiled_app import runtime

PRELUDE = """
    function connect() {
      if (!process.env.NOTATION_RUNTIME) throw new Error("connected at plan");
      return "db";
    }
    const db = connect();
"""
FUNCTION = 'const { handle } = lambda({ id: "a" });'

# Each exports `run`, a handler of `a` that returns `db`.
WAYS = {
    "stored maker": f"{FUNCTION} const {{ apiRequest }} = handle; export const run = apiRequest(() => db);",
    "computed kind": f'{FUNCTION} const kind = "apiRequest"; export const run = handle[kind](() => db);',
    "chained": 'export const run = lambda({ id: "a" }).handle.apiRequest(() => db);',
    "asserted": f"{FUNCTION} export const run = (handle as any)!.apiRequest(() => db) satisfies object;",
    "assigned later": f"{FUNCTION} export let run; run = handle.apiRequest(() => db);",
    "renamed twice": f"{FUNCTION} const one = handle.apiRequest(() => db), two = one; export {{ two as run }};",
    "out of an object": f"{FUNCTION} const all = {{ run: handle.apiRequest(() => db) }}; export const {{ run }} = all;",
    "out of a map": f"""{FUNCTION} const all = new Map(); all.set("x", handle.apiRequest(() => db));
        export const run = all.get("x");""",
    "mapped": f"{FUNCTION} export const [run] = [1].map(() => handle.apiRequest(() => db));",
    "wrapper with a local": f"""{FUNCTION}
        function logged(next) {{ const prefix = db; const body = async () => next(prefix); return handle.apiRequest(body); }}
        export const run = logged((value) => value);""",
    "wrapper around a wrapper": f"""{FUNCTION}
        const inner = (body) => handle.apiRequest(body);
        const outer = (schema, next) => inner(() => next(schema));
        export const run = outer(connect(), (value) => value);""",
    "wrapper that is given the handle": f"""{FUNCTION}
        const on = (target, next) => target.apiRequest(next);
        export const run = on(handle, () => db);""",
    "wrapper that is made by a function": f"""{FUNCTION}
        const guard = (secret) => (next) => handle.apiRequest(() => next(secret));
        const guarded = guard(connect());
        export const run = guarded((value) => value);""",
    "options with a rest": """
        const define = ({ handler, ...settings }) => lambda(settings).handle.apiRequest(handler);
        export const run = define({ id: "a", grants: [orders.grant(["SendMessage"])], handler: () => db });""",
    "options by member": """
        function define(options) {
          const fn = lambda({ id: options.id, grants: options.grants });
          return fn.handle.apiRequest(async () => options.handler());
        }
        export const run = define({ id: "a", grants: [orders.grant(["SendMessage"])], handler() { return db; } });""",
    "options taken apart in the body": """
        function define(options) {
          const { handler, ...settings } = options;
          return lambda(settings).handle.apiRequest(handler);
        }
        export const run = define({ id: "a", grants: [orders.grant(["SendMessage"])], handler: () => db });""",
    "helper that returns a wrapper": """
        function service(id) { const { handle } = lambda({ id }); return { api: (next) => handle.apiRequest(next) }; }
        const { api } = service("a");
        export const run = api(() => db);""",
    "method of a class": """
        class Service { #fn = lambda({ id: "a" }); api(next) { return this.#fn.handle.apiRequest(next); } }
        export const run = new Service().api(() => db);""",
    "one of a list of functions": """
        const functions = Object.fromEntries(["a"].map((id) => [id, lambda({ id, grants: [orders.grant(["SendMessage"])] })]));
        export const run = functions.a.handle.apiRequest(() => db);""",
    "only if infra says so": f"{FUNCTION} export const run = large ? handle.apiRequest(() => db) : undefined;",
    "warmed up": f"{FUNCTION} export const run = handle.apiRequest(() => db); export const warm = await run();",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_handler_is_inert_at_plan_and_whole_in_the_bundle(build, way):
    function = build(PRELUDE + WAYS[way]).functions["a"]

    assert function.handlers == ["run"]
    assert function.call() == "db"
    assert function.reads == []


def test_a_bundle_has_no_handler_of_another_function(build):
    app = build("""
        const first = lambda({ id: "first" }), second = lambda({ id: "second" });
        const wrap = (fn, next) => fn.handle.apiRequest(async () => next());
        const traced = (next) => { return () => next(); };
        function secondsHelper() { return "ONLY_SECOND" + audit.url; }
        export const one = wrap(first, () => "ONLY_FIRST"), two = wrap(second, traced(secondsHelper));
        export default second.handle.apiRequest(traced(() => "ONLY_SECOND"));
    """)

    first, second = app.functions["first"], app.functions["second"]
    assert (first.call("one"), second.call("two")) == ("ONLY_FIRST", "ONLY_SECONDaudit.url")
    assert (first.reads, second.reads) == ([], ["audit.url"])
    assert "ONLY_SECOND" not in first.text
    assert "ONLY_FIRST" not in second.text


def test_importing_a_helper_from_another_function_leaves_its_handlers_behind(build):
    other = runtime("""
        const { handle } = lambda({ id: "b" });
        export const helper = () => "helped";
        export const theirs = handle.apiRequest(() => "ONLY_B");
    """)
    app = build(
        f'import {{ helper }} from "./b"; {FUNCTION} export const run = handle.apiRequest(helper);',
        {"runtime/b.ts": other},
    )

    assert app.functions["b"].handlers == ["theirs"]
    assert app.functions["a"].call() == "helped"
    assert "ONLY_B" not in app.functions["a"].text


def test_a_handler_keeps_its_first_name_through_barrels_and_cycles(build):
    app = build(
        f'import "./index"; {FUNCTION} export const run = handle.apiRequest(() => "ok");',
        {
            "runtime/index.ts": 'export * from "./more"; export { run as renamed } from "./a";',
            "runtime/more.ts": 'export * from "./index"; import * as a from "./a"; export { a };',
            "infra/main.ts": """
                import { api, route } from "@notation/aws/api-gateway";
                import { renamed } from "../runtime/more" with { type: "runtime" };
                route(api({ name: "shop" }), "GET", "/", renamed);
            """,
        },
    )

    [route] = [each for each in app.record["constructs"] if each["type"] == "aws/route"]
    assert route["settings"]["handler"]["$handler"]["name"] == "run"
    assert app.functions["a"].call() == "ok"


def test_a_handle_is_followed_through_namespaces_and_default_exports(build):
    app = build(
        files={
            "runtime/fn.ts": runtime('export default lambda({ id: "a" });'),
            "runtime/index.ts": 'import fn from "./fn"; export default fn; export * as all from "./fn";',
            "lib/wrap.ts": "export const api = (fn, next) => fn.handle.apiRequest(next);",
            "runtime/a.ts": PRELUDE
            + """
                import fn, * as index from "./index";
                import * as wrap from "../lib/wrap";
                export const run = wrap.api(fn, () => db);
                export const again = index.all.default.handle.apiRequest(() => db);
            """,
        }
    )

    assert app.functions["a"].handlers == ["again", "run"]
    assert app.functions["a"].call() == app.functions["a"].call("again") == "db"


def test_modules_keep_their_effects_in_order(build):
    app = build(
        f"""
        import "../lib/first";
        import {{ value }} from "../lib/index";
        console.log("third");
        {FUNCTION} export const run = handle.apiRequest(async () => value + (await import("../lib/lazy")).default);
        """,
        {
            "lib/first.ts": 'console.log("first");',
            "lib/index.ts": 'export * from "./second"; export * from "./value";',
            "lib/second.ts": 'export const unused = console.log("second");',
            "lib/value.ts": "export const value = 1;",
            "lib/lazy.ts": 'console.log("fourth"); export default 2;',
        },
    )

    assert app.functions["a"].call() == 3
    assert app.functions["a"].printed == ["first", "second", "third", "fourth"]


def test_a_function_may_have_no_handlers(build):
    function = build('lambda({ id: "a" });').functions["a"]

    assert function.handlers == []
    assert "dispatcher([" in function.text
