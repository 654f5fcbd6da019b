"""Values that a deploy settles, as evaluation records them and as handlers read them."""

import pytest

from support.compiled_app import App

CORE = 'import { byEnvironment, deployment, env } from "@notation/aws/core"'
INFRA = f"""{CORE};
import {{ queue }} from "@notation/aws/sqs";
import "../runtime/a" with {{ type: "runtime" }};
export const isBig = byEnvironment({{ prod: true, default: false }});
export const jobs = queue({{ id: "jobs" }});
"""
RUNTIME = f"""{CORE} with {{ type: "infra" }};
import {{ lambda }} from "@notation/aws/lambda" with {{ type: "infra" }};
import {{ isBig, jobs }} from "../infra/main" with {{ type: "infra" }};
import {{ sizeFor }} from "../sizes";
const {{ handle }} = lambda({{ id: "a", SETTINGS }});
export const run = handle.event(() => (deployment.stage === "prod" && isBig ? 1 : 2));
"""
SIZES = """export function sizeFor(stage: string) {
  switch (stage) { case "prod": return 1024; default: return 128; }
}"""


def app_with(root, settings="", infra=""):
    runtime = RUNTIME.replace("SETTINGS", settings)
    return App(root, {"infra/main.ts": INFRA + infra, "runtime/a.ts": runtime, "sizes.ts": SIZES})


@pytest.mark.parametrize(
    ("settings", "infra", "place"),
    [
        ('memory: deployment.stage === "prod" ? 1024 : 128', "", "runtime/a.ts:5"),
        ("memory: isBig ? 1024 : 128", "", "runtime/a.ts:5"),
        ("tracing: !isBig", "", "runtime/a.ts:5"),
        ("memory: sizeFor(deployment.stage)", "", "sizes.ts:2"),
        (
            "",
            'const { stage } = deployment; if ("prod" != stage) queue({ id: "b" });',
            "infra/main.ts:6",
        ),
        ("", 'isBig && queue({ id: "b" });', "infra/main.ts:6"),
        ("", 'if (jobs && isBig) queue({ id: "b" });', "infra/main.ts:6"),
        ("", 'queue({ id: "b", fifo: env("MODE") === "ordered" });', "infra/main.ts:6"),
    ],
)
def test_a_decision_on_an_output_stops_the_build(tmp_path, settings, infra, place):
    message = app_with(tmp_path, settings, infra).messages
    assert place in message and "cannot decide anything" in message


def test_code_may_ask_whether_it_was_given_an_output_and_a_handler_may_decide(tmp_path):
    app = app_with(tmp_path, "environment: jobs.url ? { URL: jobs.url || 'none' } : {}")
    assert app.messages == ""
    assert app.settings["a"]["environment"] == {
        "URL": {"$output": {"construct": "jobs", "name": "url"}}
    }
    assert app.functions["a"].reads == ["deployment.stage", "isBig"]


@pytest.mark.parametrize(
    ("infra", "said"),
    [
        ("byEnvironment({ prod: 1 });", "needs a default"),
        ("byEnvironment({ 'a b': 1, default: 1 });", 'can be named "a b"'),
        ("byEnvironment({ prod: () => 1, default: 1 });", "byEnvironment.prod is"),
        ('env("A", { secret: false });', "has one option"),
        ('env("A"); env("A", { sensitive: false });', "sensitive in one place only"),
    ],
)
def test_a_mistake_is_reported_at_its_line(tmp_path, infra, said):
    message = app_with(tmp_path, infra=infra).messages
    assert "infra/main.ts:6" in message and said in message


def test_a_function_has_one_handler_for_the_rest(tmp_path):
    runtime = RUNTIME.replace("SETTINGS", "") + "export const more = handle.event(() => 1);"
    app = App(tmp_path, {"infra/main.ts": INFRA, "runtime/a.ts": runtime, "sizes.ts": SIZES})
    message = app.messages
    assert "two handlers made by handle.event" in message
