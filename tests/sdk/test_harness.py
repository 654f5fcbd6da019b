"""What evaluation records, and how it reports infra's mistakes."""

import pytest

from sdk.toolchain import SDK, TSC, evaluate, run


def output(construct, name):
    return {"$output": {"construct": construct, "name": name}}


def test_the_sdk_agrees_with_its_public_types():
    done = run(TSC, "-p", SDK, cwd=SDK)
    assert (done.returncode, done.stdout) == (0, "")


def test_constructs_are_recorded_with_their_sites(tmp_path):
    found = evaluate(
        tmp_path,
        {
            "infra/a.ts": """
const dead = queue({ id: "dead" });
  /* 🎉 */ table({ id: "items", sortKey: undefined });
queue({ id: "orders", deadLetter: { queue: dead } });
bucket({ id: "files", versioned: true });"""
        },
    )
    assert (found.status, found.result["complete"], found.problems) == (0, True, [])
    assert found.result["constructs"][1] == {
        "type": "aws/table",
        "id": "items",
        "settings": {},
        "site": {"path": "infra/a.ts", "line": 3, "column": 12},
        "phase": "infra",
    }
    assert found.settings("orders") == {"deadLetter": {"queue": {"$construct": "dead"}}}
    assert found.settings("aws/bucket") == {"versioned": True}


def test_settings_are_copied_at_the_call_and_hold_references(tmp_path):
    found = evaluate(
        tmp_path,
        {
            "infra/a.ts": """
const q = queue({ id: "q" });
const topic = defineConstruct("acme/topic", ["arn"])({ id: "t", policy: { $output: "text" } });
const environment = { A: concat`${q.url}/x/${2}`, B: env("KEY"), C: concat(topic.arn, "!") };
lambda({ id: "f", environment, grants: [q.grant(["SendMessage"])] });
environment.LATE = "ignored";"""
        },
    )
    assert found.settings("t") == {"policy": {"$object": {"$output": "text"}}}
    assert found.settings("f") == {
        "environment": {
            "A": {"$concat": [output("q", "url"), "/x/", "2"]},
            "B": {"$env": "KEY"},
            "C": {"$concat": [output("t", "arn"), "!"]},
        },
        "grants": [{"$grant": {"construct": "q", "actions": ["SendMessage"]}}],
    }


def test_exports_say_where_each_read_ends(tmp_path):
    found = evaluate(
        tmp_path,
        {
            "infra/a.ts": """
export const site = api({ name: "site" });
export const links = { all: [site.url], label: "x", get broken() { throw new Error("no"); } };
links.self = links;
export const limits = { size: 1 };
export function helper() {}"""
        },
    )
    url, api_id = ({"kind": "output", "value": output("site", name)} for name in ("url", "id"))
    plain = {"kind": "plain"}
    members = {"all": {"kind": "object", "members": {"0": url}, "array": True}}
    assert found.result["exports"] == {
        "infra/a#site": {"kind": "construct", "id": "site", "members": {"url": url, "id": api_id}},
        "infra/a#links": {
            "kind": "object",
            "members": {**members, "label": plain, "broken": plain, "self": plain},
        },
        "infra/a#limits": plain,
        "infra/a#helper": {"kind": "function"},
    }


MISTAKES = {
    '`${queue({ id: "q" }).url}`': "q.url isn't known yet",
    'queue({ id: "q" }).url.split("/")': "concat",
    'JSON.stringify(queue({ id: "q" }).arn)': "q.arn isn't known yet",
    'queue("q")': "takes an object",
    "queue({})": "needs a string as its id",
    'queue({ id: "q", delaySeconds: NaN })': "delaySeconds is NaN",
    'queue({ id: "q", fifo: Promise.resolve(true) })': "await it first",
    'const a = []; a.push(a); queue({ id: "q", a })': "a[0] contains itself",
    'let a = []; for (let i = 0; i < 1e5; i++) a = [a]; queue({ id: "q", a })': "limit is 64",
    'queue({ id: "q" }).grant("SendMessage")': "list of actions",
    'queue({ id: "q" }).consume(() => {})': "got a plain function",
    'concat("a", {})': "cannot join an object",
    'once(new Date("soon"))': "invalid Date",
    'router(api({ name: "a" })).withJWTAuthorizer()': "takes an object",
    'lambda({ id: "f" }).handle': "infra cannot use the handle",
    'throw new Error("outer", { cause: new Error("inner") })': "Error: outer (inner)",
    'Promise.reject(new RangeError("late"))': "RangeError: late",
    "try { process.exit(0); } catch {}": "process.exit() was called",
    '(await import("node:process")).exit(0)': "process.exit() was called",
    '(await import("node:fs")).readFileSync(process.cwd() + "/x.txt")': "open 'x.txt' evaluation",
    '(await import("node:fs")).readdirSync("folder")': "`dependencies`",
    'import { gone } from "./m0.ts.mjs"; console.log(gone)': "'./m0.ts' does not provide",
}


def test_independent_mistakes_are_reported_together_at_their_lines(tmp_path):
    files = {f"infra/m{n}.ts": f"\n\n{code};" for n, code in enumerate(MISTAKES)}
    files["infra/m0.ts"] += "export {};"
    found = evaluate(tmp_path, files)
    problems = dict(found.problems)
    assert len(found.problems) == len(MISTAKES)
    assert sorted(problems) == sorted(f"{name}:3" for name in files)
    for name, words in zip(files, MISTAKES.values()):
        assert words in problems[f"{name}:3"]
    assert found.result["complete"] is False
    assert str(tmp_path) not in str(found.result)


def test_a_module_that_throws_is_reported_once(tmp_path):
    importer = 'import "../lib/shared.ts.mjs";'
    files = {"infra/a.ts": importer, "infra/b.ts": importer, "lib/shared.ts": "\nnull.x;"}
    assert [place for place, _ in evaluate(tmp_path, files).problems] == ["lib/shared.ts:2"]


@pytest.mark.parametrize(
    "code, words",
    [("await new Promise(() => {});", "never settles"), ('throw "text";', "threw 'text'")],
)
def test_a_failure_with_no_stack_names_its_module(tmp_path, code, words):
    found = evaluate(tmp_path, {"infra/a.ts": code, "infra/b.ts": 'queue({ id: "q" });'})
    [(place, message)] = found.problems
    assert place == "infra/a.ts:1" and words in message
    assert found.settings("q") == {}


def test_infra_may_print_and_leave_timers_running(tmp_path):
    code = 'setInterval(() => {}, 10); console.log(queue({ id: "q" }).url, standIn("r.ts", "run"));'
    found = evaluate(tmp_path, {"infra/a.ts": code})
    assert (found.status, found.problems, found.printed) == (0, [], "[output q.url] [run]\n")
