"""NOTATION_RUNTIME, from the codec to the real dispatcher, and the limits that a plan checks."""

import hashlib
import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notation_core.cloud.providers.aws.runtime_variable import (
    ENVIRONMENT_LIMIT,
    EnvironmentTooLargeError,
    decode_environment,
    encode_environment,
    environment_size,
)
from notation_core.shared.errors import NotationError
from support.aws_apps import AppSketch, bundled, grant, output

NOUNS = """customers orders invoices products shipments suppliers warehouses payments refunds
coupons reviews carts addresses categories employees reports webhooks sessions tickets
subscriptions"""
ROUTES = {
    key: f"{verb}{noun.title()}"
    for noun in NOUNS.split()
    for key, verb in (
        (f"GET /v1/{noun}", "list"),
        (f"POST /v1/{noun}", "create"),
        (f"GET /v1/{noun}/{{id}}", "get"),
        (f"PUT /v1/{noun}/{{id}}", "update"),
        (f"DELETE /v1/{noun}/{{id}}", "delete"),
    )
}


def runtime_with(routes):
    return {"routes": {"a1": dict(list(ROUTES.items())[:routes])}, "queues": {}, "outputs": {}}


def noise(seed, length=64):
    return hashlib.shake_128(str(seed).encode()).hexdigest(length // 2)


@pytest.mark.parametrize(
    ("routes", "start"), [(2, '{"dispatch"'), (50, '{"outputs"'), (100, "z1:")]
)
def test_the_most_readable_form_that_fits_is_used(routes, start):
    environment = encode_environment({"A": "b"}, runtime_with(routes))
    assert environment["NOTATION_RUNTIME"].startswith(start)
    assert decode_environment(environment) == ({"A": "b"}, runtime_with(routes))


words = st.text(min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    routes=st.dictionaries(
        st.sampled_from(["a1", "b2"]), st.dictionaries(words, words, min_size=1)
    ),
    queues=st.dictionaries(words.map("arn:aws:sqs:r:1:{}".format), words),
    outputs=st.dictionaries(words, words | st.dictionaries(words, words)),
    padding=st.integers(0, ENVIRONMENT_LIMIT),
)
def test_what_is_encoded_fits_and_decodes(routes, queues, outputs, padding):
    variables, runtime = (
        {"PAD": "x" * padding},
        {"routes": routes, "queues": queues, "outputs": outputs},
    )
    try:
        environment = encode_environment(variables, runtime)
    except EnvironmentTooLargeError:
        assert padding + len(json.dumps(json.dumps(runtime))) > ENVIRONMENT_LIMIT - 100
    else:
        assert environment_size(environment) <= ENVIRONMENT_LIMIT
        assert decode_environment(environment) == (variables, runtime)


def test_size_counts_bytes_and_escapes():
    assert environment_size({"A": 'é"'}) == len('{"A":"é\\""}'.encode())


@pytest.mark.parametrize("damaged", ["", "[]", "z1:AAAA", '{"routes":1}', '{"dispatch":{"a":{}}}'])
def test_a_damaged_variable_reads_as_none(damaged):
    assert decode_environment({"NOTATION_RUNTIME": damaged}) == ({}, None)


def test_a_function_with_100_routes_deploys_and_answers_each(aws, deployer, tmp_path):
    app = AppSketch().add("api", "web").function("f")
    for key, name in ROUTES.items():
        app.route("web", key, f"f.{name}")
    deployer.deploy(app)
    variables = aws.configuration("shop-dev-f")["Environment"]["Variables"]
    assert len(json.dumps(variables, separators=(",", ":"))) <= 4096
    assert aws.inventory().count("permission of shop-dev-f") == 1

    api_id = deployer.values("web")["api_id"]
    keys = [route["RouteKey"] for route in aws.gateway.get_routes(ApiId=api_id)["Items"]]
    handlers = {name: ("apiRequest", f"() => {json.dumps(name)}") for name in ROUTES.values()}
    script = f"""{bundled(handlers)}
        for (const routeKey of {json.dumps(keys)})
          console.log(await handler({{ routeKey, requestContext: {{ apiId: "{api_id}" }} }}));"""
    (tmp_path / "run.mjs").write_text(script)
    environment = {"PATH": os.environ["PATH"], **variables}
    answers = subprocess.check_output(["node", tmp_path / "run.mjs"], env=environment, text=True)
    assert dict(zip(keys, answers.split())) == ROUTES


def refusal(tap, deployer, app):
    with pytest.raises(NotationError, match="cannot be deployed") as raised:
        deployer.deploy(app)
    assert tap.calls == []
    return str(raised.value)


def test_an_environment_that_cannot_fit_fails_before_any_call(tap, deployer):
    app = AppSketch().add("api", "web").function("f", environment={"CERTIFICATE": noise(0, 3000)})
    for number in range(60):
        app.route("web", f"GET /{noise(number, 40)}", "f.run")
    message = refusal(tap, deployer, app)
    assert "Lambda allows 4,096" in message
    assert message.index("the variable CERTIFICATE") < message.index("60 routes")


def test_outputs_that_are_not_known_yet_count_too(tap, deployer):
    def app(queues):
        sketch = AppSketch()
        for number in range(queues):
            sketch.add("queue", f"queue{number}")
        urls = {f"URL{number}": output(f"queue{number}", "url") for number in range(queues)}
        return sketch.function("f", environment=urls)

    assert deployer.plan(app(45))["f"] == "create"
    assert "the variable URL" in refusal(tap, deployer, app(55))


def test_a_policy_that_cannot_fit_fails_before_any_call(tap, deployer):
    app = AppSketch().function("f", grants=[grant(f"table{n}", "Query") for n in range(80)])
    for number in range(80):
        app.add("table", f"table{number}")
    assert "IAM allows 10,240" in refusal(tap, deployer, app)


def test_code_that_is_too_large_fails_before_any_call(tap, deployer):
    path = AppSketch().function("f").build(deployer.folder) / "assembly.json"
    assembly = json.loads(path.read_text())
    assembly["functions"]["f"]["code"]["unzipped_size"] = 300_000_000
    path.write_text(json.dumps(assembly))
    assert "300,000,000 bytes unzipped" in refusal(tap, deployer, None)
