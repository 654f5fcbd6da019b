"""Valid TypeScript is never refused or misread, and files are taken as people save them."""

import pytest

from notation_core.builder.compiler.parse.module import MAX_BYTES
from notation_core.builder.compiler.parse.syntax import MAX_NESTING
from support.compiled_app import App, runtime

TAIL = """
const { handle } = lambda({ id: "a", timeout: value });
export const run = handle.apiRequest(async () => [value, orders.url]);
"""

# Each binds `value` to 7.
UNUSUAL = [
    'export type * from "../lib/types"; const value = 7;',
    'export type * as types from "../lib/types"; const value = 7;',
    "interface Box<in out T> { item: T } const value = 7;",
    'let list: import("../lib/types").Shape<1>[] = []; const value = 7 + list.length;',
    'const same = <T,>(x: any) => x; const value = same<typeof import("../lib/types")>(7);',
    'import defer * as lazy from "../lib/seven"; const value = lazy.seven;',
    "let using = 3; using += 4; const value = using;",
    "function f() { for (using orders of [null]) return orders ?? 7 } const value = f();",
    "function f() { using orders = null; return orders ?? 7 } const value = f();",
    "async function f() { await using orders = null; return orders ?? 7 } const value = await f();",
    "abstract class A { f() {} } abstract class B extends A { abstract override f(): void } const value = 7;",
    "class A { static accessor n = 7 } const value = A.n;",
    "interface F {\n  <T>(a: T): T\n  <T>(a: T, b: T): T\n}\nconst value = 7;",
    "const v\\u0061lue = 7;",
    "function f(a: 1): 7;\nfunction f(a: number) { return 7 }\nconst value = f(1);",
    "const enum Size { Small = 7 } const value = Size.Small;",
    "namespace A.B { export const n = 3 } namespace A { export const m = 4 } import B = A.B; const value = B.n + A.m;",
    "declare const missing: number; declare global { var other: 1 } const value = typeof missing === 'undefined' ? 7 : 0;",
    "const tag = (c) => c; @tag class A { @tag static f() { return 7 } } const value = A.f();",
    'import { Shape, Space, seven } from "../lib/index"; const value: Shape<Space.T> = seven;',
    'import { "odd name" as value } from "../lib/seven";',
    'import value from "../lib/data.json" with { type: "json" };',
    'import { value } from "../lib/legacy.cjs";',
    'import value = require("../lib/assigned.cts");',
    'import { value } from "../lib/plain.js";',
    'import { value } from "../lib/module.mjs";',
    "const [, , value = 1] = [, /* hole */ , 7,];",
    "const value = (() => { return /* a\n */ 1 })() ?? 7;",
    "const value = /[//]/.test('/') ? `${/* c */ 7}// text`.length - 1 : 0;",
    "outer: for (var value = 0; ; value++) { do { if (value > 6) break outer } while (false) }",
    "interface Only {} export default Only; export { Only }; const value = 7;",
]
LIBRARY = {
    "lib/types.ts": "export type Shape<T> = any; export namespace Space { export type T = 1 }",
    "lib/seven.ts": 'export const seven = 7; export { seven as "odd name" };',
    "lib/index.ts": 'export { Shape, Space } from "./types"; export * from "./seven";',
    "lib/data.json": "7",
    "lib/legacy.cjs": 'exports.value = require("./seven").seven;',
    "lib/assigned.cts": "const value: number = 7; export = value;",
    "lib/plain.js": "const a = 1, b = 2, c = 0; export const value = a < b > (c) ? 7 : 0;",
    "lib/module.mts": "#!/usr/bin/env node\nexport const value: number = 7",
}


@pytest.mark.parametrize("code", UNUSUAL)
def test_unusual_syntax(build, code):
    app = build(code + TAIL, LIBRARY)

    assert app.settings["a"]["timeout"] == 7
    assert app.functions["a"].call() == [7, "orders.url"]


def test_infra_may_import_any_kind_of_module(build):
    infra = """
        import data from "../lib/data.json";
        import { value } from "../lib/legacy.cjs";
        import * as index from "../lib/index";
        export { Shape } from "../lib/types";
        console.log(data, value, Object.keys(index), (await import("../lib/plain.js")).value);
    """
    app = build("const value = 7;" + TAIL, {**LIBRARY, "infra/odd name #1.ts": infra})

    assert app.settings
    assert app.printed_at_plan == "7 7 [ 'odd name', 'seven' ] 7\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tsconfig.json": '{ "compilerOptions": { "jsx": "react", "jsxFactory": "h" } }'},
        {"lib/view.tsx": '/** @jsx h */ import { h } from "./h"; export const view = <p>{/* c */}it\'s</p>;'},
    ],
)  # fmt: skip
def test_jsx_keeps_its_factory(build, files):
    view = 'import { h } from "./h"; const p = 1; export const view = <p>it\'s</p>;'
    factory = "export const h = (tag, _, ...children) => [tag, ...children].join();"
    module = 'import { view } from "../lib/view"; const value = view.length;' + TAIL
    app = build(module, {"lib/view.tsx": view, "lib/h.ts": factory, **files})

    assert app.settings["a"]["timeout"] == len("p,it's")
    assert app.functions["a"].call()[0] == len("p,it's")


def test_a_mistake_is_located_after_esbuild_has_erased_the_types(build):
    app = build('interface Box<in out T> {}\nconst 注文 = "🛒", value = (null as any).x;' + TAIL)

    assert "runtime/a.ts:3:40: error: TypeError" in app.messages


def test_a_syntax_error_is_esbuilds_and_counts_columns_as_editors_do(build):
    assert 'runtime/a.ts:2:22: error: Unexpected "*"' in build('const a = "🛒é" + 1 +* 2;').messages


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_named(build, encoding):
    app = build(files={"runtime/a.ts": runtime('const a = "é";').encode(encoding)})

    assert "error: this file is not UTF-8" in app.messages


@pytest.mark.parametrize(
    "expression",
    [
        "(" * 1500 + "7" + ")" * 1500,
        "0 + " * 1500 + "7",
        "false ? 0 : " * 1500 + "7",
        "(7)" + ".valueOf()" * 700,
        "(() => " * 300 + "7" + ")()" * 300,
    ],
    ids=["parentheses", "sum", "conditions", "methods", "functions"],
)
def test_deep_nesting_below_the_limit_compiles(build, expression):
    app = build(f"const value = {expression};" + TAIL)

    assert app.compiled.diagnostics == ()
    assert len(app.copy_of("runtime/a.ts")) > len(expression)


def test_long_chains_of_modules_and_helpers_compile(build):
    barrels = {f"lib/{n}.ts": f'export * from "./{n + 1}";' for n in range(1100)}
    helpers = "".join(f"const f{n} = () => f{n + 1}() + f{n + 1}();" for n in range(1100))
    module = f'import {{ value }} from "../lib/0"; {helpers} const f1100 = () => 1; f0();' + TAIL
    app = build(module, {**barrels, "lib/1100.ts": "export const value = 7;"})

    assert app.compiled.diagnostics == ()
    assert "value = 7" in app.copy_of("lib/1100.ts")


def test_limits_are_stated(build):
    deep = build("const a = " + "[" * 50_000 + "]" * 50_000)
    large = build("// " + "x" * MAX_BYTES)

    assert (
        f"runtime/a.ts:2:{MAX_NESTING + 9}: error: this code is nested more than 2000"
        in deep.messages
    )
    assert "larger than 4 MiB" in large.messages


def test_a_generic_arrow_builds_in_a_package_of_es_modules(tmp_path):
    source = """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        const same = <T>(value: T): T => value;
        const { handle } = lambda({ id: "a", memory: same(256) });
        export const run = handle.apiRequest(() => <number>same(7));"""
    infra = 'import "../runtime/a" with { type: "runtime" };'
    files = {"package.json": '{"type": "module"}', "infra/main.ts": infra, "runtime/a.ts": source}
    app = App(tmp_path, files)
    assert (app.settings["a"]["memory"], app.functions["a"].call()) == (256, 7)
