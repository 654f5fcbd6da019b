"""Each use of infra in runtime code becomes a read, and only those that are left are delivered."""

import pytest

FUNCTION = 'const { handle } = lambda({ id: "a" });'
ORDERS = {"url": "orders.url", "arn": "orders.arn", "id": "orders.id"}


def returning(expression, before=""):
    return f"{before}\n{FUNCTION}\nexport const run = handle.apiRequest(async () => {expression});"


@pytest.mark.parametrize(
    ("before", "expression", "value", "reads"),
    [
        ("", "(<any>orders)[`url`]", "orders.url", ["orders.url"]),
        ("", 'orders?.url?.split(".")[0]', "orders", ["orders.url.split"]),
        ('const key = "arn";', "orders[key]", "orders.arn", ["orders"]),
        ("", "({ orders })", {"orders": ORDERS}, ["orders"]),
        ("", "({ ...orders })", ORDERS, ["orders"]),
        ("const { url, arn: unused } = orders;", "url", "orders.url", ["orders.url"]),
        ("const { url, ...rest } = orders;", "rest.id", "orders.id", ["orders"]),
        ("", "{ const { url: u } = audit; return u; }", "audit.url", ["audit.url"]),
        ("const f = (url = orders.url) => url;", "f()", "orders.url", ["orders.url"]),
        ("class A { static a = orders.id; b = audit.id }", "[A.a, new A().b]", ["orders.id", "audit.id"], ["audit.id", "orders.id"]),
        ("enum E { orders = 1, next = orders + 1 }", "E.next", 2, []),
        ("namespace N { const orders = { url: 1 }; export const v = orders.url }", "N.v", 1, []),
        ("", "(function orders() { return typeof orders })()", "function", []),
        ("", "{ for (const orders of [{ url: 1 }]) return orders.url }", 1, []),
        ("function f(a = orders.url) { var orders = 1; return a }", "f()", "orders.url", ["orders.url"]),
        ("const $notation0 = 5;", "[$notation0, orders.id]", [5, "orders.id"], ["orders.id"]),
        ("class Unused { url = orders.url }", "1", 1, []),
        ("const unused = [orders.url, audit.arn];", "1", 1, []),
    ],
)  # fmt: skip
def test_spellings(build, before, expression, value, reads):
    function = build(returning(expression, before)).functions["a"]

    assert function.call() == value
    assert function.reads == reads


def test_infra_is_followed_through_runtime_barrels(build):
    barrel = """
        import { audit as own } from "../infra/base" with { type: "infra" };
        export { orders as renamed } from "../infra/base" with { type: "infra" };
        export * as base from "../infra/base" with { type: "infra" };
        export * from "@notation/aws/lambda" with { type: "infra" };
        export default own;
    """
    module = """
        import own, { renamed, base, lambda } from "./barrel";
        import * as barrel from "./barrel";
        const { audit } = base;
        const { handle } = lambda({ id: "a", grants: [renamed.grant(["SendMessage"])] });
        export const run = handle.apiRequest(() => [own.id, renamed.url, barrel.base.orders.arn, audit.arn]);
    """
    function = build(files={"runtime/barrel.ts": barrel, "runtime/a.ts": module}).functions["a"]

    assert function.call() == ["audit.id", "orders.url", "orders.arn", "audit.arn"]
    assert function.reads == ["audit", "audit.id", "orders.arn", "orders.url"]


def test_javascript_reads_infra_through_two_barrels(build):
    files = {
        "runtime/inner.js": 'export { orders } from "../infra/base" with { type: "infra" };',
        "runtime/outer.js": 'export { orders } from "./inner"; export * from "./url";',
        "runtime/url.js": 'import { orders } from "./outer"; export const url = () => orders.url;',
    }
    app = build(returning("url()", 'import { url } from "./outer";'), files)

    assert app.functions["a"].call() == "orders.url"
    assert app.under_test("runtime/outer.js", "console.log(module.url())") == "orders.url\n"


def test_a_lazily_imported_module_delivers_only_what_it_may_read(build):
    lazy = """
        import { orders, audit } from "../infra/base" with { type: "infra" };
        const unused = audit.url;
        export const url = orders.url;
    """
    app = build(returning('(await import("./lazy")).url'), {"runtime/lazy.ts": lazy})

    assert app.functions["a"].call() == "orders.url"
    assert app.functions["a"].reads == ["orders.url"]


def test_a_key_is_text_whatever_it_holds(build):
    app = build(returning('orders["\\"]); throw 1; //"]'))

    [file] = app.functions["a"].inputs.reads.values()
    assert b'["\\"]); throw 1; //"]' in app.functions["a"].inputs.files[file]
    assert app.functions["a"].reads == ['orders."]); throw 1; //']
