"""Hono, Express, tRPC, middy and @types/aws-lambda, from their real packages and with no casts."""

import base64
import json
import subprocess

import pytest

APP = "tests/e2e/frameworks"
ECHOING = "hono honoWrapped viaServerlessHttp viaCodegenie middied typed typedWithCallback trpc"
BODIES = [bytes(range(256)), "\ufeffcafé\r\n\0".encode()]
CALL = """
    const { handler } = await import("./index.mjs");
    const replies = [];
    for (const event of JSON.parse(process.argv[1])) {
        replies.push(await handler(event, { getRemainingTimeInMillis: () => 60_000 }));
    }
    console.log(JSON.stringify(replies));
"""


def event(name, body, type="application/octet-stream"):
    """As API Gateway sends a body that it does not take for text."""
    http = {"method": "POST", "path": "/echo", "sourceIp": "127.0.0.1"}
    return {
        "version": "2.0",
        "routeKey": name,
        "rawPath": "/echo",
        "rawQueryString": "",
        "headers": {"content-type": type, "content-length": str(len(body)), "host": "a.test"},
        "requestContext": {"apiId": "a", "domainName": "a.test", "http": http},
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }


@pytest.fixture
def repo(pants_repo):
    pants_repo.copy(APP)
    pants_repo.write({f"{APP}/BUILD": 'notation_app(name="app")'})
    return pants_repo


def test_they_pass_check_and_run_under_test(repo):
    repo.run("check", "test", f"{APP}::")


def test_they_receive_a_body_whole(repo):
    repo.run("package", f"{APP}:app")
    names = [*ECHOING.split(), "middiedJson"]
    keys = {name: f"POST /{{{name}+}}" for name in names}
    events = [
        {**event(keys[name], body), "pathParameters": {name: "echo"}}
        for name in ECHOING.split()
        for body in BODIES
    ]
    events.append(event(keys["middiedJson"], '{"a": "é"}'.encode(), "application/json"))
    runtime = {"routes": {"a": {name: [key] for name, key in keys.items()}}}
    printed = subprocess.check_output(
        [
            "env",
            f"NOTATION_RUNTIME={json.dumps(runtime)}",
            "node",
            "--input-type=module",
            "-e",
            CALL,
            json.dumps(events),
        ],
        cwd=repo.root / "dist" / APP / "functions/web",
    )
    *echoed, parsed = (reply["body"] for reply in json.loads(printed))
    in_hex = [body.hex() for body in BODIES]
    assert echoed[:-2] == in_hex * (len(names) - 2)
    assert [json.loads(each)["result"]["data"] for each in echoed[-2:]] == in_hex
    assert parsed == '{"a":"é"}'
