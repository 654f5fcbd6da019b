"""Infra wires stand-ins, which link to handlers after the runtime modules have run."""

from sdk.toolchain import evaluate

RUNTIME = """
export const fn = lambda({ id: "a" });
export const run = fn.handle.apiRequest(null);
export const secure = fn.handle.jwtAuthorizedApiRequest(null);
export const work = fn.handle.queueMessage(null);
export const tick = fn.handle.eventBridgeScheduledEvent(null);
export const helper = () => 1;
"""
STAND_INS = (
    'const [fn, run, secure, work, tick, helper] = "fn run secure work tick helper".split(" ")'
    '.map((name) => standIn("runtime/a.ts", name));'
)


def handler(name, kind, function="a"):
    return {"$handler": {"function": function, "name": name, "kind": kind}}


def test_wiring_links_to_handlers(tmp_path):
    infra = """
queue({ id: "q" }).consume(work, { batchSize: 2 });
const open = router(api({ name: "shop" }));
open.withJWTAuthorizer({ issuer: "https://id.test", audience: "me" }).get("/me", secure);
open.post("/orders", run);
schedule({ name: "nightly", schedule: rate(1, "day"), handler: tick });"""
    found = evaluate(tmp_path, {"infra/a.ts": STAND_INS + infra, "runtime/a.ts": RUNTIME})
    assert found.problems == []
    assert found.settings("aws/queue-consumer") == {
        "batchSize": 2,
        "queue": {"$construct": "q"},
        "handler": handler("work", "queueMessage"),
    }
    routes = [c["settings"] for c in found.result["constructs"] if c["type"] == "aws/route"]
    assert [(r["method"], r["handler"], r.get("authorizer")) for r in routes] == [
        (
            "GET",
            handler("secure", "jwtAuthorizedApiRequest"),
            {"issuer": "https://id.test", "audience": "me"},
        ),
        ("POST", handler("run", "apiRequest"), None),
    ]
    assert found.settings("nightly")["handler"] == handler("tick", "eventBridgeScheduledEvent")
    assert found.result["handlers"][0] == {
        "function": "a",
        "name": "run",
        "kind": "apiRequest",
        "module": "runtime/a.ts",
        "site": {"path": "runtime/a.ts", "line": 3, "column": 30},
    }


def test_a_function_can_be_passed_on_before_it_is_declared(tmp_path):
    infra = """
export const logs = run.function.logGroupName;
export const mayCall = fn.grantInvoke();
export const whole = run.function;"""
    caller = """
import { logs, mayCall, whole } from "../infra/a.ts.mjs";
lambda({ id: "b", grants: [mayCall], environment: { LOGS: logs, ID: whole.id } });"""
    files = {"infra/a.ts": STAND_INS + infra, "runtime/b.ts": caller, "runtime/a.ts": RUNTIME}
    found = evaluate(tmp_path, files)
    assert found.problems == []
    assert found.settings("b") == {
        "grants": [{"$grant": {"construct": "a", "actions": ["InvokeFunction"]}}],
        "environment": {
            "LOGS": {"$output": {"construct": "a", "name": "logGroupName"}},
            "ID": {"$output": {"construct": "a", "name": "id"}},
        },
    }
    assert found.result["exports"]["infra/a#whole"]["id"] == "a"


def test_prebuilt_code_takes_the_kind_of_its_source(tmp_path):
    code = 'queue({ id: "q" }).consume(lambda({ id: "old", code: {} }).handler());'
    found = evaluate(tmp_path, {"infra/a.ts": code})
    assert found.settings("aws/queue-consumer")["handler"] == handler(
        "handler", "queueMessage", "old"
    )


MISUSES = {
    'queue({ id: "q" }).consume(run)': "handle.queueMessage, but run was made by handle.apiRequest",
    'route(api({ name: "x" }), "GET", "/", secure)': "withJWTAuthorizer",
    'queue({ id: "q" }).consume(helper)': "helper, exported by runtime/a.ts, is not a handler",
    'queue({ id: "q" }).consume(fn)': "is not a handler",
    "run({})": "infra cannot call run",
    "run.function.id": "run.function isn't known yet",
    "fn.id": "fn isn't known yet",
    "`${run.function.arn}`": "run.function.arn isn't known yet",
    "`${run}`": "run isn't known yet",
    "run.arn": "write run.function.arn",
    "fn.function": "drop .function",
    "fn.handle": "infra cannot use fn.handle",
    "run.function.ulr": "id, name, arn",
    'queue({ id: "q", x: helper })': "infra cannot use it",
}


def test_each_misuse_is_reported_at_the_infra_line(tmp_path):
    files = {f"infra/m{n}.ts": f"{STAND_INS}\nglobalThis.x = {m};" for n, m in enumerate(MISUSES)}
    found = evaluate(tmp_path, {**files, "runtime/a.ts": RUNTIME})
    problems = dict(found.problems)
    assert sorted(place for place, _ in found.problems) == sorted(f"{name}:2" for name in files)
    for name, words in zip(files, MISUSES.values()):
        assert words in problems[f"{name}:2"]
    assert not [c for c in found.result["constructs"] if c["id"] is None]


def test_a_handler_needs_one_exported_name_of_its_own(tmp_path):
    other = """import { fn } from "./a.ts.mjs";
export const run = fn.handle.apiRequest(null);
fn.handle.queueMessage(null);"""
    found = evaluate(tmp_path, {"runtime/a.ts": RUNTIME, "runtime/b.ts": other})
    [(twice, named_twice), (hidden, not_exported)] = found.problems
    assert twice == "runtime/b.ts:2" and "two handlers named run" in named_twice
    assert found.result["problems"][0]["notes"][0]["site"]["path"] == "runtime/a.ts"
    assert hidden == "runtime/b.ts:3" and "not exported" in not_exported


def test_a_runtime_module_that_throws_causes_no_second_message(tmp_path):
    files = {
        "infra/a.ts": STAND_INS + 'queue({ id: "q" }).consume(work); run.function.arn;',
        "runtime/a.ts": RUNTIME + "fn.handle.webhook(null);",
    }
    [(place, message)] = evaluate(tmp_path, files).problems
    assert place == "runtime/a.ts:8" and "handle.webhook is not a kind of handler" in message
