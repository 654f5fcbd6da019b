"""`pants test`."""

import json

from support.registry import TOKEN, serve_registry, write_lock

APP = {
    "infra/orders.ts": """
        import { queue } from "@notation/aws/sqs";
        import "../runtime/checkout" with { type: "runtime" };
        export const orders = queue({ id: "orders" });
        """,
    "runtime/checkout.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { orders } from "../infra/orders" with { type: "infra" };
        const { handle } = lambda({
          id: "checkout",
          grants: [orders.grant(["SendMessage"])],
        });
        export const create = handle.apiRequest(() => orders.url);
        """,
    "runtime/checkout.test.ts": """
        import assert from "node:assert/strict";
        import { test } from "node:test";
        import { setOutputs } from "@notation/aws/testing";
        import { create } from "./checkout";
        test("replies with the URL", () => {
          setOutputs({ "infra/orders#orders.url": "here" });
          assert.equal(create({ routeKey: "POST /", apiId: "api", body: "" }), "here");
        });
        """,
    "lib/sum.ts": "export const sum = (a: number, b: number) => a + b;",
    "lib/[sum].test.ts": 'import { sum } from "./sum"; if (sum(1, 2) !== 3) throw new Error();',
}


def test_each_file_is_its_own_cached_process(pants_repo):
    pants_repo.write_app("shop", APP)
    both = ["Test shop/lib/[sum].test.ts", "Test shop/runtime/checkout.test.ts"]
    assert pants_repo.run("test", "::").ran("Test ") == both

    pants_repo.edit("shop/infra/orders.ts", 'id: "orders"', 'id: "orders", fifo: true')
    pants_repo.edit("shop/lib/sum.ts", "a + b", "b + a")
    assert pants_repo.run("test", "::").ran("Test ") == both[:1]
    assert pants_repo.run("test", "--force", "--report", "::").ran("Test ") == both
    reports = [path.read_text() for path in (pants_repo.root / "dist/test/reports").iterdir()]
    assert 'name="replies with the URL"' in "".join(reports)


def test_failures_point_at_the_users_lines(pants_repo):
    mistaken = b'\nimport { gone } from "./sum";\ngone();'
    pants_repo.write_app("shop", {**APP, "lib/mistaken.test.ts": mistaken})
    pants_repo.edit("shop/runtime/checkout.ts", "orders.url", "orders.arn")
    output = pants_repo.fail("test", "::").output
    assert "infra/orders#orders.arn has no value" in output
    assert "(shop/runtime/checkout.ts:7:47)" in output
    assert "(shop/runtime/checkout.test.ts:7:16)" in output
    assert "shop/lib/mistaken.test.ts:2:10: error" in output
    assert "pants-sandbox" not in output

    only_others = ("--", "--test-name-pattern=nothing")
    pants_repo.run("test", "--debug", "shop/runtime/checkout.test.ts", *only_others)


def test_a_test_gets_its_packages_files_variables_and_time_limit(pants_repo):
    with serve_registry() as registry:
        registry.publish("legacy", "1.0.0", {"index.js": "Object.assign(exports, { size: 1 });"})
        files = {
            "BUILD": """
                file(name="fixture", source="fixture.txt")
                notation_app(
                    name="app",
                    assets=["page.html"],
                    overrides={
                        "a.test.ts": {"dependencies": [":fixture"], "extra_env_vars": ["SHOWN"]},
                        "slow.test.ts": {"timeout": 1},
                    },
                )
                """,
            ".npmrc": registry.npmrc.replace("${REGISTRY_TOKEN}", TOKEN),
            "package.json": json.dumps({"devDependencies": {"legacy": "1"}}),
            "fixture.txt": "fixture",
            "page.html": "page",
            "slow.test.ts": "for (;;);",
            "a.test.ts": """
                import { readFileSync } from "node:fs";
                import { size } from "legacy";
                const files = ["fixture.txt", "page.html"].map((n) => readFileSync(n, "utf8"));
                console.log("saw", size, ...files, process.env.SHOWN, process.env.HIDDEN);
                """,
        }
        pants_repo.write(files)
        write_lock(pants_repo.root)
        env = {"SHOWN": "shown", "HIDDEN": "hidden"}
        output = pants_repo.fail("test", "--output=all", "::", env=env).output
    assert "saw 1 fixture page shown undefined" in output
    assert "Exceeded timeout of 1.0 seconds" in output
