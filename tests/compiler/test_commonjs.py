"""The app's own CommonJS does what it does under plain Node, or stops the build at its line."""

import json

import pytest

from support.compiled_app import node

MODULE = """
import { work } from "../lib/FILE";
const seen = work();
const { handle } = lambda({ id: "a", environment: { SEEN: JSON.stringify(seen) } });
export const run = handle.apiRequest(async () => seen);
"""

# Each is the body of a function.
SLOPPY = {
    "new global": "total = 0; [1, 2].forEach(function (n) { total += n }); return [total, globalThis.total]",
    "new globals in patterns": "for (key in { k: 1 }); [one] = [1]; ({ two, three = 3 } = { two: 2 }); return [key, one, two, three]",
    "new global's name": "named = function () {}; arrow = () => {}\nreturn [named.name, arrow.name]",
    "constant global": "undefined = 1; NaN = 2; return [typeof undefined, isNaN(NaN)]",
    "missing global": "try { missing += 1 } catch (error) { return error.name }",
    "this": "function f() { return (() => this)() } return [f() === globalThis, typeof f.call(1), f.call(null) === globalThis]",
    "this in constructors": "function A() { this.n = 1\nthis.B = Array\nthis.b = new this.B(2) } return new A().b.length",
    "strict islands": "function f() { 'use strict'; return this } class A { static f() { return this } } var g = A.f; return [f() === undefined, g() === undefined]",
    "frozen": "var o = Object.freeze({ a: 1 }), k = 'a';o.a = 2;o[k]++;o.b ||= 1;[o.a] = [5];return [(o).a += 3, delete o.a, delete (o['z']), o]",
    "optional": "var o = Object.freeze({}), none; o[none?.a] = 1; return [o, delete none?.a.b]",
    "primitive": "var s = 'ab'; s.x = 1; s[0] = 'c'; return [s, s.x === undefined]",
    "setter": "var o = { set a(v) { throw new RangeError() } }; try { o.a = 1 } catch (error) { return error.name }",
    "nested writes": "var a = { b: {} }, i = 0; a.b[a.i = i++] = a /* c */ . d = 1 in [a.c = {}]; return a",
    "octal": "return [010, 08, '\\101']",
    "arguments": "function f(a) { return [a, arguments.length, [].slice.call(arguments, 1)] } return f(1, 2)",
}  # fmt: skip


@pytest.mark.parametrize("file", ["work.cjs", "work.js"])
def test_sloppy_code_does_as_under_node(build, file):
    functions = "".join(f"{json.dumps(k)}: (function () {{ {v} }})(),\n" for k, v in SLOPPY.items())
    code = f"var o = Object.seal({{}});o.a=1;o.b=2;exports.work = () => ({{ o, {functions} }});"
    app = build(MODULE.replace("FILE", file), {f"lib/{file}": code, "package.json": "{}"})
    show = "console.log(JSON.stringify({}.work()))"
    expected = json.loads(node("-e", show.format(f"require('./lib/{file}')"), cwd=app.source))

    assert json.loads(app.settings["a"]["environment"]["SEEN"]) == expected
    assert app.functions["a"].call() == expected
    tested = app.under_test("runtime/a.ts", "console.log(JSON.stringify(await module.run({})))")
    assert json.loads(tested) == expected


def test_a_global_that_is_set_through_this_reaches_settings(build):
    module = """
        import "../lib/limits.cjs";
        const { handle } = lambda({ id: "a", timeout: globalThis.limit });
        export const run = handle.apiRequest(async () => 1);
    """
    app = build(module, {"lib/limits.cjs": "(function () { this.limit = 9; })();"})

    assert app.settings["a"]["timeout"] == 9


@pytest.mark.parametrize(
    "code",
    [
        "function f(a) { a = 2; return arguments[0] }",
        "function f(a) { arguments[0] = 2; return a }",
        "function f(a) { [].shift.call(arguments); return a }",
        "function f() { return arguments.callee }",
        "function f() { return f.caller }",
        "function f(a, a) {}",
        "var f = function g() { g = 1 }",
        "if (true) { function g() {} } var f = g",
        "function f() { eval('var leaked = 1') }",
        "function f(o) { with (o) { return a } }",
        "var static = 1, f = static",
        "var f = !module.parent",
    ],
)
def test_what_strict_code_cannot_do_stops_at_its_line(build, code):
    files = {
        "lib/work.cjs": f"// One.\n{code}\nexports.work = () => typeof f == 'function' && f({{}});"
    }

    assert "lib/work.cjs:2:" in build(MODULE.replace("FILE", "work.cjs"), files).messages


def test_strict_code_is_left_alone(build):
    code = '"use strict"; exports.work = () => (function (a) { a = 2; return arguments[0] })(1);'
    function = build(MODULE.replace("FILE", "work.cjs"), {"lib/work.cjs": code}).functions["a"]

    assert function.call() == 1 and "Sloppy" not in function.text


@pytest.mark.parametrize(
    "file, code",
    [
        ("work.ts", "export const work = () => [require.main === module, (module) != require.main];"),
        ("work.mts", "export const work = () => [import.meta.main, !import.meta.main];"),
        ("work.cjs", "exports.work = () => [require.main == module, process.mainModule !== module];"),
    ],
)  # fmt: skip
def test_no_module_is_the_main_one(build, file, code):
    script = 'import "node:fs"; if (require.main === module) throw new Error("ran as a script");'
    module = 'import "../lib/script";' + MODULE.replace("FILE", file)
    app = build(module, {f"lib/{file}": code, "lib/script.ts": script})

    assert app.settings["a"]["environment"]["SEEN"] == "[false,true]"
    assert app.functions["a"].call() == [False, True]
    tested = app.under_test("runtime/a.ts", "console.log(JSON.stringify(await module.run({})))")
    assert tested == "[false,true]\n"
