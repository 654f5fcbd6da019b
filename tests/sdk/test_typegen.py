"""The generated declarations and the derived project, judged by the real TypeScript."""

import json
import re
import shutil

import pytest

from notation_core.builder.resolution import LocalFile, Package, Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.typegen.declarations import Crossing, declare_views
from notation_core.builder.typegen.project import project_for
from notation_core.builder.typegen.support import NODE_TYPES_FOLDER, out_of_date
from notation_core.builder.typegen.tsc_inputs import TscInputs
from notation_core.builder.typegen.tsc_output import CHECK_ROOT, parse_tsc_output
from notation_core.builder.typegen.tsconfig import declaration_globs
from notation_core.shared.diagnostics import Site
from sdk.toolchain import SDK, TOOLS, TSC, run, write

SDK_FILES = {f"types/{path.name}": path.read_bytes() for path in (SDK / "types").iterdir()}


def crossing(specifier, target, importer="app/runtime/a.ts", kind="infra"):
    return Crossing(kind, specifier, target, Site(importer))


def test_the_file_depends_only_on_the_set_of_specifiers():
    orders = crossing("../infra/orders", "app/infra/orders.ts")
    again = crossing("../infra/orders", "app/infra/orders.ts", "app/runtime/b.ts")
    wired = crossing("../runtime/a", "app/runtime/a.ts", "app/infra/orders.ts", "runtime")
    declared = declare_views("app", [orders, wired])
    assert declared == declare_views("app", [wired, again, orders])
    assert declared.path == "app/notation-env.d.ts"
    assert re.findall(r'module "(.*)" with \{ type: "(\w+)"', declared.text) == [
        ("../infra/orders*", "infra"),
        ("../runtime/a*", "runtime"),
        *((pattern, kind) for kind in ("infra", "runtime") for pattern in ("./*", "../*", "*")),
        ("*", "text"),
    ]


def test_a_specifier_that_names_two_modules_shows_both_places():
    one = crossing("../infra/orders", "app/infra/orders.ts")
    two = crossing("../infra/orders", "app/team/infra/orders.ts", "app/team/runtime/b.ts")
    [conflict] = declare_views("app", [one, two]).diagnostics
    assert (conflict.site, conflict.notes[0].site) == (two.site, one.site)
    assert two.target in conflict.message and one.target in conflict.notes[0].message


def test_a_specifier_stays_text():
    declared = declare_views("", [crossing('./a"\n\u2028b', 'a"\n\u2028b.ts')])
    assert r'declare module "./a\"\n\u2028b*"' in declared.text
    [star] = declare_views("", [crossing("./a*b", "a*b.ts")]).diagnostics
    assert "no *" in star.help


def test_a_checkout_with_crlf_is_not_out_of_date(tmp_path):
    write(tmp_path, {"same": "a\r\nb\r\n", "old": "a\n"})
    wanted = dict.fromkeys(("same", "old", "new"), b"a\nb\n")
    assert sorted(out_of_date(tmp_path, wanted)) == ["new", "old"]


@pytest.mark.parametrize(
    "config, globs",
    [
        ({}, ["app/**/*.d.*ts"]),
        ({"files": ["env.d.ts"]}, ["app/env.d.ts"]),
        (
            {"include": ["../types/**/*", "[id]", "../../out"], "exclude": ["dist"]},
            ["types/**/*.d.*ts", "app/[[]id]/**/*.d.*ts", "!/app/dist"],
        ),
    ],
)
def test_declaration_globs_follow_the_tsconfig(config, globs):
    assert declaration_globs("app", config) == (*globs, "!node_modules")


def check(tmp_path, files, undeclared=()):
    """Run tsc on the app in app/, in a folder that holds only what the project asks for."""
    repo, sandbox = tmp_path / "repo", tmp_path / "a sandbox" / CHECK_ROOT
    write(repo, files)
    resolver = Resolver(DiskFiles(repo), "app")
    crossings = []
    for path, text in files.items():
        for specifier, kind in re.findall(r'"(\S+)" with \{ type: "(infra|runtime)"', text):
            found = resolver.resolve(path, specifier)
            is_local = isinstance(found, LocalFile)
            if specifier not in undeclared:
                target = found.path if is_local else specifier
                crossings.append(Crossing(kind, specifier, target, Site(path), not is_local))
    roots = [path for path in files if re.match(r"app/(infra|runtime)/", path)]
    program = TscInputs(DiskFiles(repo), "app", roots)
    project = project_for(program, declare_views("app", crossings), SDK_FILES)
    write(sandbox, {**{p: (repo / p).read_bytes() for p in program.paths}, **project.generated})
    for package in ("@types", "undici-types"):
        shutil.copytree(TOOLS / package, sandbox / NODE_TYPES_FOLDER / package)
    by_check = []
    for each in project.checks:
        flags = ("--pretty", "false", "-p", f"{CHECK_ROOT}/{each.derived}")
        done = run(TSC, *flags, cwd=sandbox.parent)
        found = parse_tsc_output(done.stdout, each.tsconfig)
        assert bool(found) == bool(done.returncode) and "sandbox" not in repr(found)
        by_check.append(found)
    return project.judged(by_check)


def assert_as_marked(found, files):
    """Each line that ends in `// ! words` has an error with those words, and no other does."""
    marked = {
        (path, number): line.partition("// ! ")[2].strip()
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if "// ! " in line
    }
    reported = {(d.site.path, d.site.line): f"{d.message} {d.help}" for d in found}
    assert sorted(reported) == sorted(marked), found
    for place, words in marked.items():
        assert words in reported[place]


VIEWS = {
    "app/infra/orders.ts": """
import { api, route, router } from "@notation/aws/api-gateway";
import { concat, defineConstruct } from "@notation/aws/core";
import { rate, schedule } from "@notation/aws/event-bridge";
import { lambda } from "@notation/aws/lambda";
import { queue } from "@notation/aws/sqs";
import * as a from "../runtime/a.js" with { type: "runtime" };
import tick, { work } from "../runtime/a.js" with { type: "runtime" };
import * as late from "../runtime/late.js" with { type: "runtime" };
export interface Order { id: string }
export const orders = queue({ id: "orders" });
export const shop = api({ name: "shop" });
export const links = { home: concat`${shop.url}/home`, all: [orders] };
export const topic = defineConstruct<{}, { size: number }>("acme/topic", ["size"])({ id: "t" });
export const logs = a.run.function.logGroupName;
export const mayCall = a.fn.grantInvoke();
orders.consume(work);
orders.consume(lambda({ id: "old", code: { type: "zip", path: "old.zip" } }).handler());
schedule({ name: "tick", schedule: rate(1, "day"), handler: tick });
router(shop).get("/", a.run).withJWTAuthorizer({ issuer: "i", audience: "a" }).get("/me", a.me);
router(shop).withJWTAuthorizer({ issuer: "i", audience: "a" }).get("/also", a.run);
route(shop, "GET", "/open", a.me); // ! of the kind that this source needs
orders.consume(a.run); // ! of the kind that this source needs
orders.consume(async () => {}); // ! type: "runtime"
a.work({ Records: [] }); // ! infra cannot call a handler
a.helper(); // ! only a runtime module's handlers
a.fn.handle; // ! 'handle' does not exist
a.renamed; // ! 'renamed' does not exist
(await import("../runtime/late.js")).gone; // ! typeof import("app/runtime/late"
orders.consume(late.run); // ! run notation types
const text: string = orders.url; // ! OutputValue<string>
""",
    "app/runtime/late.ts": "export const run = 1;",
    "app/runtime/barrel.ts": """
export { orders as renamed } from "../infra/orders.js" with { type: "infra" };
export * from "../infra/orders.js" with { type: "infra" }; // ! list the names
import { type Order } from "../infra/orders.js" with { type: "infra" }; // ! `import type`
""",
    "app/runtime/a.ts": """
import { eachMessage, json } from "@notation/aws/lambda.fn";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { links, orders, topic } from "../infra/orders.js" with { type: "infra" };
import type { Order } from "../infra/orders.js";
import { renamed } from "./barrel.js";
export const fn = lambda({ id: "a-1", grants: [orders.grant(["SendMessage"])] });
export const run = fn.handle.apiRequest(async (request) => {
  const order: Order = { id: request.body };
  const values: [string, string, string, number] = [orders.url, renamed.id, links.home, topic.size];
  return json([order, values, process.env.STAGE]);
});
export const me = fn.handle.jwtAuthorizedApiRequest((r) => json(r.requestContext.authorizer.jwt));
export const work = fn.handle.queueMessage(eachMessage((message) => message.body.length));
export default fn.handle.eventBridgeScheduledEvent((event) => event.time);
export const helper = async () => (await run({ routeKey: "GET /", apiId: "a", body: "" })).body;
/* 🎉 */ orders.consume(work); // ! runtime code cannot call infra
run.function; // ! 'function' does not exist
fn.arn; // ! 'arn' does not exist
lambda({ id: "has space" }); // ! letters, digits
lambda({ id: `${1}` as string }); // ! string literal
lambda({ id: "b", timout: 5 }); // ! 'timeout'
""",
}
STRICTEST = {
    "module": "nodenext",
    "composite": True,
    "outDir": "dist",
    "rootDir": ".",
    "strict": True,
    "exactOptionalPropertyTypes": True,
    "noUncheckedIndexedAccess": True,
    "skipLibCheck": False,
    "lib": ["esnext"],
    "types": [],
}


@pytest.mark.parametrize("options", [None, STRICTEST], ids=["default", "strictest"])
def test_both_views(tmp_path, options):
    files = dict(VIEWS)
    if options:
        config = json.dumps({"compilerOptions": options, "include": ["src"]})
        files["app/tsconfig.json"] = f"\ufeff// Ours.\r\n{config}"
        files["app/package.json"] = '{"type": "module"}'
        files["app/runtime/a.ts"] = "\ufeff" + files["app/runtime/a.ts"].replace("\n", "\r\n")
    found = check(tmp_path, files, undeclared=["../runtime/late.js"])
    assert_as_marked(found, files)
    assert [d.site.column for d in found if "InfraOnly" in d.message] == [17]


def test_types_are_followed_wherever_they_are(tmp_path):
    files = {
        "package.json": '{"workspaces": ["app", "libs/*"]}',
        "base.json": '{"compilerOptions": {"paths": {"@/*": ["./app/*"]}, "module": "preserve"}}',
        "app/tsconfig.json": '{"extends": "../base.json", "compilerOptions": {"rootDir": "."}}',
        "app/package.json": '{"name": "app", "dependencies": {"money": "*"}}',
        "libs/money/package.json": '{"name": "money", "main": "src/index.ts"}',
        "libs/money/src/index.ts": "export const cents: number = '1'; // ! not assignable",
        "shared/shape.ts": "export interface Shape { size: number }",
        "shared/globals.d.ts": "declare const STAGE: string;",
        "shared/old.js": "export const old = 1;",
        "shared/old.d.ts": "export const old: number;",
        "shared/data.json": '{"size": 1}',
        "shared/unused.ts": "const broken: number = '';",
        "app/infra/q.ts": """import { queue } from "@notation/aws/sqs";
export default queue({ id: "q" });""",
        "app/runtime/a.ts": """/// <reference path="../../shared/globals.d.ts" />
import { cents } from /* why */ "money";
import q from "@/infra/q" with { type: "infra" };
import { old } from "../../shared/old.js";
import data from "../../shared/data.json";
const said = "from "; let shape: import("../../shared/shape").Shape = data;
export const all: [number, string, number, string] = [cents, q.url, old, STAGE];
""",
    }
    assert_as_marked(check(tmp_path, files), files)


@pytest.mark.parametrize(
    ("options", "manifest"),
    [
        ({"module": "CommonJS", "moduleResolution": "node"}, {}),
        ({"module": "commonjs", "verbatimModuleSyntax": True}, {}),
        ({"module": "node16"}, {"type": "module"}),
        ({"module": "NodeNext", "moduleResolution": "NodeNext"}, {}),
        ({"module": "node20"}, {"type": "commonjs"}),
        ({"module": "es2022"}, {}),
        ({"target": "es2020"}, {}),
    ],
)
def test_a_module_format_with_no_attributes_is_checked_as_it_is_built(tmp_path, options, manifest):
    files = {
        "app/tsconfig.json": json.dumps({"compilerOptions": {**options, "skipLibCheck": True}}),
        "app/package.json": json.dumps(manifest),
        "app/infra/q.ts": """import { queue } from "@notation/aws/sqs";
export const q = queue({ id: "q" });""",
        "app/runtime/a.ts": """import { q } from "../infra/q" with { type: "infra" };
export const size: number = q.url; // ! not assignable""",
    }
    assert_as_marked(check(tmp_path, files), files)


def test_an_app_of_es_modules_keeps_nodes_rules(tmp_path):
    files = {
        "app/tsconfig.json": '{"compilerOptions": {"module": "nodenext", "skipLibCheck": true}}',
        "app/package.json": '{"type": "module"}',
        "app/infra/a.ts": 'export * from "./b"; // ! explicit file extensions',
        "app/infra/b.ts": "export const b = 1;",
        "app/runtime/c.cts": 'import { b } from "../infra/b.js" with { type: "infra" }; // ! .mts',
    }
    assert_as_marked(check(tmp_path, files), files)


def test_a_bad_option_is_reported_in_the_apps_tsconfig(tmp_path):
    files = {
        "app/tsconfig.json": '{"compilerOptions": {\n"stricter": true // ! stricter\n}}',
        "app/infra/a.ts": "export {};",
    }
    assert_as_marked(check(tmp_path, files), files)


def test_a_clash_with_a_library_is_shown_at_the_users_side_alone(tmp_path):
    files = {
        "app/tsconfig.json": '{"compilerOptions": {"module": "preserve"}}',
        "app/runtime/globals.d.ts": "declare class Map {} // ! Duplicate identifier",
    }
    assert_as_marked(check(tmp_path, files), files)


def test_an_error_that_is_only_in_a_library_names_no_path_of_the_sandbox(tmp_path):
    files = {
        "app/tsconfig.json": '{"compilerOptions": {"module": "preserve"}}',
        "app/runtime/globals.d.ts": """
            interface Error { [name: string]: string | undefined }
            interface RegExp { [name: string]: boolean }
            declare namespace NodeJS { interface ProcessEnv { [name: number]: 1; PATH?: 1 } }
            declare module "@notation/aws/lambda.fn" { interface ApiReply { [name: string]: 1 } }
        """,
    }
    found = check(tmp_path, files)
    assert {each.site.path for each in found if each.site} <= set(files)
    places = "".join(each.message for each in found if not each.site)
    for place in ("TypeScript's lib.es5.d.ts, line", "in @types/node/", "the SDK's runtime.d.ts"):
        assert place in places


def test_a_program_needs_the_packages_that_hold_its_types(tmp_path):
    names = ["ms", "@types/ms", "@types/aws-lambda", "vitest", "@tsconfig/node24", "unused"]
    config = {"extends": "@tsconfig/node24", "compilerOptions": {"types": ["vitest/globals"]}}
    write(
        tmp_path,
        {
            "package.json": json.dumps({"devDependencies": dict.fromkeys(names, "1")}),
            "tsconfig.json": json.dumps(config),
            "node_modules/@tsconfig/node24/package.json": "{}",
            "node_modules/@tsconfig/node24/tsconfig.json": "{}",
            "a.ts": 'import ms from "ms"; import type { Context } from "aws-lambda";',
        },
    )
    program = TscInputs(DiskFiles(tmp_path), "", ["a.ts"])
    program.explore()
    assert Package("ms", "ms", "") in program.packages
    assert {package.name for package in program.packages} == set(names) - {"unused"}


def test_a_library_is_judged_by_its_own_tsconfig(tmp_path):
    of_app = {"module": "preserve", "baseUrl": ".", "paths": {"~/*": ["./lib/*"]}}
    of_library = {
        "experimentalDecorators": True,
        "jsx": "preserve",
        "moduleResolution": "node",
        "paths": {"~/*": ["./src/*"]},
        "strict": False,
    }
    files = {
        "app/tsconfig.json": json.dumps({"compilerOptions": of_app}),
        "app/lib/rate.ts": "export const rate = 3;",
        "app/runtime/a.ts": """
import { rate } from "~/rate";
import { own } from "../../tax/src/index";
import query from "./a.sql" with { type: "text" };
export const both: [3, "high", string] = [rate, own, query];
export const size: number = query; // ! 'string' is not assignable
export const loose = (value) => value; // ! implicitly has an 'any' type
""",
        "tax/tsconfig.json": json.dumps({"compilerOptions": of_library}),
        "tax/src/rate.ts": 'export const rate = "high";',
        "tax/src/index.tsx": """
import { rate } from "~/rate";
const column = (target: object, key: string) => {};
export class Order { @column total = 0; loose(value) { return <p>{value}</p>; } }
export const own = rate;
export const wrong: number = rate; // ! 'string' is not assignable
""",
    }
    assert_as_marked(check(tmp_path, files), files)
