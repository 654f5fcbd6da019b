"""The loader hook and `notation types` outside Pants, with the real Node, Vitest and tsc."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from notation_core.cli import main
from sdk.toolchain import ESBUILD, NODE, TOOLS, TSC, run, write

ENV = {
    "NOTATION_COMMAND": str(Path(sys.executable).with_name("notation")),
    "NOTATION_ESBUILD": str(ESBUILD),
}
APP = {
    "BUILD": 'notation_app(name="app", infra=["cloud/**"], runtime=["src/**", "!src/old"])',
    "package.json": json.dumps({"dependencies": {"legacy": "1", "modern": "1", "vitest": "*"}}),
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "node_modules/legacy/package.json": '{"version": "1.0.0"}',
    "node_modules/legacy/index.js": """
Object.assign(exports, {
  __esModule: true, default: "default", hidden: "named", more: "member",
});""",
    "node_modules/modern/package.json": '{"type": "module", "exports": "./index.js"}',
    "node_modules/modern/index.js": "export let count = 0; export const bump = () => count++;",
    "cloud/orders.ts": """
import { queue } from "@notation/aws/sqs";
import * as checkout from "../src/checkout" with { type: "runtime" };
throw new Error("infra was loaded");
export const orders = queue({ id: "orders" });
orders.consume(checkout.work);
""",
    "src/settings.ts": """
import { orders } from "../cloud/orders" with { type: "infra" };
export const environment = { ARN: orders.arn };
""",
    "src/checkout.ts": """\ufeffimport { json } from "@notation/aws/lambda.fn";\r
import { lambda } from "@notation/aws/lambda" with { type: "infra" };\r
import { orders } from "../cloud/orders" with { type: "infra" };\r
import { send } from "@/[lib] é#/send.js";\r
import { environment } from "./settings";\r
const { handle } = lambda({\r
  id: "checkout", environment, grants: [orders.grant(["SendMessage"])],\r
});\r
export const create = handle.apiRequest(async (request) => json(send(orders.url, request.body)));\r
export const work = handle.queueMessage(async () => {\r
  /* 🎉 */ throw new Error("boom");\r
});\r
""",
    "src/[lib] é#/send.ts": """
import "../checkout";
enum Verb { Sent = "sent" }
export const send = (url: string, body: string) => `${Verb.Sent} ${body} to ${url}`;
""",
    "src/early.ts": """
import { orders } from "../cloud/orders" with { type: "infra" };
export const host = orders.arn.split(":")[0];
""",
    "src/data.json": '{"size": 2}',
    "src/counter.cjs": 'let n = require("./data.json").size; module.exports = { next: () => n++ };',
    "src/other.ts": 'import { next } from "./counter.cjs"; export const skip = () => next();',
    "src/foreign.ts": """
import fallback, { hidden } from "legacy";
import * as legacy from "legacy";
import { bump, count } from "modern";
import data from "./data.json" with { type: "json" };
import { next } from "./counter.cjs";
import { skip } from "./other";
export const seen = () => [fallback, hidden, legacy.more, bump(), count, data.size, skip(), next()];
""",
}
CASES = """
import assert from "node:assert/strict";
import { setOutputs } from "@notation/aws/testing";
import { create, work } from "./checkout";
const request = { routeKey: "POST /orders", apiId: "api", body: "it" };

test("an unset read names its key", async () => {
  await assert.rejects(create(request), /cloud\\/orders#orders.url has no value.*setOutputs/);
});
test("reads follow setOutputs", async () => {
  for (const url of ["one", "two"]) {
    setOutputs({ "cloud/orders#orders.url": url });
    assert.equal((await create(request)).body, `"sent it to ${url}"`);
  }
});
test("a top-level read runs when its module loads", async () => {
  setOutputs({ "cloud/orders#orders.arn": "arn:aws" });
  assert.equal((await import("./early")).host, "arn");
});
test("other kinds of module load as in a bundle", async () => {
  const { seen } = await import("./foreign");
  assert.deepEqual(seen(), ["default", "named", "member", 0, 1, 2, 2, 3]);
});
test("fails", () => work({ Records: [] }));
"""


@pytest.fixture
def app(tmp_path):
    write(tmp_path, {"pants.toml": ""})
    write(tmp_path / "shop", APP)
    assert main(["types", str(tmp_path / "shop")]) == 0
    return tmp_path / "shop"


def node_test(app, file, env=ENV):
    hook = "--import=../.notation/loader/register.mjs"
    done = run(NODE, hook, "--test", "--test-reporter=spec", file, cwd=app, env=env)
    return done.returncode, done.stdout + done.stderr


def test_nodes_own_runner(app):
    write(app, {"src/checkout.test.ts": 'import { test } from "node:test";' + CASES})
    status, output = node_test(app, "src/checkout.test.ts")
    assert "pass 4" in output and "fail 1" in output and status == 1, output
    assert f"{app}/src/checkout.ts:11:18" in output
    assert "Warning" not in output


def test_mistakes_are_shown_as_a_build_shows_them(app):
    write(app, {"src/a.test.ts": '\nimport { orders } from "../cloud/orders";\norders.url;'})
    status, output = node_test(app, "src/a.test.ts")
    assert status == 1 and "shop/src/a.test.ts:2:24: error" in output and "Traceback" not in output
    assert 'add with { type: "infra" }' in output


def test_an_external_that_is_not_installed_says_so(app):
    build = 'notation_app(name="app", externals=["sharp"])'
    write(app, {"BUILD": build, "a.test.ts": 'import "sharp";'})
    status, output = node_test(app, "a.test.ts")
    assert status == 1 and '"sharp" is not a dependency in shop/package.json' in output


@pytest.mark.parametrize("missing", ENV)
def test_a_missing_tool_is_named(app, missing):
    write(app, {"a.test.ts": ""})
    status, output = node_test(app, "a.test.ts", {**ENV, missing: str(app / "nowhere")})
    assert status == 1 and f"set {missing}" in output and "Traceback" not in output


@pytest.fixture(scope="session")
def vitest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vitest")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(Path(__file__).with_name("vitest") / name, folder)
    done = run("npm", "ci", "--ignore-scripts", "--no-audit", "--prefer-offline", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "node_modules" / "vitest"


VITEST_CONFIG = """
import notation from "../.notation/loader/vitest.mjs";
export default { plugins: [notation()] };"""


def test_vitest(app, vitest):
    (app / "node_modules" / "vitest").symlink_to(vitest)
    write(
        app,
        {
            "vitest.config.mjs": VITEST_CONFIG,
            "src/checkout.test.ts": 'import { test } from "vitest";' + CASES,
            "src/mocked.test.ts": """
import { expect, test, vi } from "vitest";
import { setOutputs } from "@notation/aws/testing";
import { skip } from "./other";
import { hidden } from "legacy";
vi.mock("./other", () => ({ skip: () => "mocked" }));
vi.mock("legacy", () => ({ hidden: "mocked too" }));
test("mocks", () => {
  setOutputs({});
  expect([skip(), hidden]).toEqual(["mocked", "mocked too"]);
});""",
        },
    )
    done = run(NODE, vitest / "vitest.mjs", "run", "--testTimeout=100000", cwd=app, env=ENV)
    output = done.stdout + done.stderr
    assert "1 failed | 5 passed" in output and "src/checkout.ts:11:18" in output, output


SET_UP = {
    "tsconfig.json": json.dumps(
        {
            "compilerOptions": {
                "customConditions": ["ours"],
                "experimentalDecorators": True,
                "emitDecoratorMetadata": True,
            }
        }
    ),
    "node_modules/modern/package.json": json.dumps(
        {
            "type": "module",
            "exports": {
                ".": {"types": "./index.d.ts", "ours": "./ours.js", "default": "./index.js"},
                "./inner": {"ours": "./inner.js", "default": "./index.js"},
            },
        }
    ),
    "node_modules/modern/index.d.ts": "export class Ours {} export type Id = string;",
    "node_modules/modern/ours.js": 'export * from "modern/inner";',
    "node_modules/modern/inner.js": "export class Ours {}",
    "src/note.css": "not {{ CSS",
}
SET_UP_CASE = """
import assert from "node:assert/strict";
import { Id, Ours } from "modern";
import note from "./note.css" with { type: "text" };
let seen;
Reflect.metadata = (_, types) => () => void (seen = types.map((type) => type.name));
@((_) => {}) class Service { constructor(ours: Ours, id: Id) {} }
test("set up", () => assert.deepEqual([note, seen], ["not {{ CSS", ["Ours", "String"]]));
"""


def test_conditions_metadata_and_text_under_both_runners(app, vitest):
    (app / "node_modules" / "vitest").symlink_to(vitest)
    tests = {
        "node.test.ts": 'import { test } from "node:test";' + SET_UP_CASE,
        "vite.test.ts": 'import { test } from "vitest";' + SET_UP_CASE,
    }
    write(app, {**SET_UP, "vitest.config.mjs": VITEST_CONFIG})
    write(app / "src", tests)
    env = {**ENV, "NOTATION_TSC": str(TSC)}

    status, output = node_test(app, "src/node.test.ts", env)
    assert status == 0, output
    done = run(NODE, vitest / "vitest.mjs", "run", "src/vite.test.ts", cwd=app, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    missing = node_test(app, "src/node.test.ts", {**ENV, "NOTATION_TSC": str(app / "nowhere")})
    assert "set NOTATION_TSC" in missing[1]


def test_a_functions_own_externals_need_no_declaration(app):
    overrides = '{("checkout", "b"): {"externals": ["@layer/*"], "minify": FAST}, "a.ts": SLOW}'
    source = 'export const later = () => import("@layer/sharp");'
    write(app, {"src/layered.ts": source, "src/layered.test.ts": 'import "./layered";'})
    assert "@layer/sharp" in "".join(node_test(app, "src/layered.test.ts")[1:])

    write(app, {"BUILD": APP["BUILD"].replace('"app",', f'"app", overrides={overrides},')})
    assert node_test(app, "src/layered.test.ts")[0] == 0


PLAIN_APP = {
    "BUILD": 'notation_app(name="app")',
    "infra/orders.ts": """
import { queue } from "@notation/aws/sqs";
export const orders = queue({ id: "orders" });""",
    "runtime/a.ts": """
import { orders } from "../infra/orders" with { type: "infra" };
export const size: number = orders.url;""",
}


def test_types_leave_plain_tsc_able_to_check_the_app(tmp_path, capsys):
    write(tmp_path, PLAIN_APP)
    shutil.copytree(TOOLS / "@types", tmp_path / "node_modules" / "@types")
    assert main(["types", str(tmp_path / "runtime")]) == 0
    written = capsys.readouterr().out.split()[1::2]
    assert written == [
        ".notation/loader/",
        ".notation/types/",
        "notation-env.d.ts",
        "tsconfig.json",
    ]
    [error] = run(TSC, "--pretty", "false", cwd=tmp_path).stdout.splitlines()
    assert error.startswith("runtime/a.ts(3,14): error TS2322: Type 'string' is not assignable")


def test_files_that_macos_and_emacs_leave_are_ignored(tmp_path):
    write(tmp_path, {**PLAIN_APP, "infra/._orders.ts": b"\0\5\26\7\xff"})
    (tmp_path / "infra/.#orders.ts").symlink_to("someone@host.1234")
    assert main(["types", str(tmp_path)]) == 0


def test_types_are_written_only_on_change_and_never_in_error(tmp_path, capsys):
    def stamps():
        files = (path for path in tmp_path.rglob("*") if path.suffix in (".ts", ".json", ".mjs"))
        return {path: path.stat().st_mtime_ns for path in files if "runtime" not in path.parts}

    write(tmp_path, PLAIN_APP)
    main(["types", str(tmp_path)])
    before = stamps()
    write(tmp_path, {"runtime/b.ts": PLAIN_APP["runtime/a.ts"]})
    assert main(["types", str(tmp_path)]) == 0
    write(tmp_path, {"runtime/b.ts": '\nimport "../infra/odrers" with { type: "infra" };'})
    assert main(["types", str(tmp_path)]) == 1
    assert stamps() == before
    shown = capsys.readouterr()
    assert "up to date" in shown.out
    assert "runtime/b.ts:2:8: error" in shown.err and "infra/orders.ts?" in shown.err


@pytest.mark.parametrize(
    "build, words",
    [
        ("my_app()", "pants notation-types"),
        ('notation_app(name="app",\n  infra=GLOBS)', "BUILD:2:9: error: without Pants, `infra`"),
        ('notation_app(overrides={"a": SHARED})', "BUILD:1:30: error: without Pants, `overrides`"),
        ("notation_app(", "BUILD:1:"),
    ],
)
def test_a_build_file_that_needs_pants_is_refused(tmp_path, capsys, build, words):
    write(tmp_path, {"BUILD": build})
    assert main(["types", str(tmp_path)]) == 1
    assert words in capsys.readouterr().err
