"""`pants check` and `pants notation-types`."""

import json
import re

from notation_core.cli import main
from sdk.toolchain import TSC, run
from support.registry import TOKEN, serve_registry, write_lock

APP = {
    "infra/orders.ts": """
        import { queue } from "@notation/aws/sqs";
        import * as checkout from "../runtime/checkout" with { type: "runtime" };
        export const orders = queue({ id: "orders" });
        orders.consume(checkout.work);
        """,
    "runtime/checkout.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { orders } from "../infra/orders" with { type: "infra" };
        const { handle } = lambda({ id: "checkout" });
        export const work = handle.queueMessage(() => console.log(orders.url, process.pid));
        """,
}
EXTENSION = """
    from notation_core.api import Extension, Settings, define_infra

    class TopicSettings(Settings):
        size: int

    topic = define_infra(
        "acme/topic", settings=TopicSettings, expand=lambda *_: {"arn": "a"}, outputs={"arn": str}
    )
    extension = Extension(infra=[topic])
    """


def errors(result):
    return re.findall(r"^(\S+?:\d+):\d+: error: (TS\d+)?", result.output, re.MULTILINE)


def test_check_reports_every_apps_errors_even_if_it_cannot_evaluate(pants_repo):
    pants_repo.write_app("shop", APP)
    pants_repo.write_app("good", {**APP, "globals.d.ts": "declare const STAGE: string;"})
    pants_repo.write(
        {
            "good/runtime/[id].ts": "export const stage: string = STAGE;",
            "lib/shape.ts": "export interface Shape { size: number }",
            "shop/notation-env.d.ts": "stale, and not even TypeScript",
            "shop/infra/broken.ts": """
                import type { Shape } from "../../lib/shape";
                import "../runtime/gone" with { type: "runtime" };
                export const shape: Shape = { size: "large" };
                """,
        }
    )
    result = pants_repo.fail("check", "::")
    assert errors(result) == [("shop/infra/broken.ts:2", ""), ("shop/infra/broken.ts:3", "TS2322")]
    assert '{ size: "large" };' in result.output and "notation_check" not in result.output

    pants_repo.write({"shop/infra/broken.ts": None})
    assert pants_repo.run("check", "::").ran("Check ") == ["Check the types of shop:app"]
    assert not (pants_repo.root / "good/notation-env.d.ts").exists()


def test_check_uses_the_apps_tsconfig_and_its_packages_types(pants_repo):
    with serve_registry() as registry:
        registry.publish("typed", "1.0.0", {"index.d.ts": "export const sizes: number[];"})
        registry.publish("untyped", "1.0.0")
        registry.publish("@types/untyped", "1.0.0", {"index.d.ts": "export const label: string;"})
        base = {"compilerOptions": {"module": "preserve", "noUncheckedIndexedAccess": True}}
        registry.publish("base", "1.0.0", {"tsconfig.json": json.dumps(base)})
        names = ("typed", "untyped", "@types/untyped", "base")
        files = {
            ".npmrc": registry.npmrc.replace("${REGISTRY_TOKEN}", TOKEN),
            "package.json": json.dumps({"dependencies": dict.fromkeys(names, "1")}),
            "tsconfig.json": '{"extends": "base/tsconfig.json", "include": ["../types"]}',
            "runtime/uses.ts": """
                import { sizes } from "typed";
                export { label } from "../../lib/outside";
                export const first: number = sizes[0];
                export const stage: string = STAGE;
                """,
        }
        pants_repo.write_app("shop", {**APP, **files})
        pants_repo.write(
            {
                "lib/outside.ts": 'export { label } from "untyped";',
                "types/globals.d.ts": "declare const STAGE: string;",
            }
        )
        write_lock(pants_repo.root / "shop")
        assert errors(pants_repo.fail("check", "shop::")) == [("shop/runtime/uses.ts:3", "TS2322")]


def test_types_serve_plain_tsc_and_are_the_same_without_pants(pants_repo, capsys):
    files = {
        "BUILD": 'notation_app(name="app", extension="ops")',
        "ops.py": EXTENSION,
        "infra/topics.ts": """
            import { topic } from "@notation/custom";
            export const news = topic({ id: "news", size: 1 });
            """,
        "runtime/reads.fn.ts": """
            import { news } from "../infra/topics" with { type: "infra" };
            export const size = (): number => news.arn;
            """,
    }
    pants_repo.write_app("apps/shop", {**APP, **files})
    first = pants_repo.run("notation-types", "::")
    assert "Wrote apps/shop/notation-env.d.ts" in first.stdout

    plain = run(TSC, "--pretty", "false", cwd=pants_repo.root / "apps/shop").stdout
    assert re.findall(r"^(.*): error (TS\d+)", plain, re.MULTILINE) == [
        ("runtime/reads.fn.ts(2,35)", "TS2322")
    ]
    assert errors(pants_repo.fail("check", "::")) == [("apps/shop/runtime/reads.fn.ts:2", "TS2322")]

    assert pants_repo.run("notation-types", "::").stdout == "The types are up to date.\n"
    assert main(["types", str(pants_repo.root / "apps/shop")]) == 0
    assert capsys.readouterr().out == "The types are up to date.\n"
