"""`notation dev` on a built folder: real moto and Node, and no Pants."""

import base64
import json
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import psutil
import pytest

from support.aws_apps import JWT, AppSketch, bundled, construct, output, zipped
from support.dev_session import DevSession, request

HANDLERS = {
    "echo": ("apiRequest", "(event) => event"),
    "reply": ("apiRequest", "(event) => JSON.parse(event.body)"),
    "facts": (
        "apiRequest",
        """(_, context) => ({ calls: ++calls, pid: process.pid, env: process.env, version: VERSION,
            left: context.getRemainingTimeInMillis(), url: read("infra/app#web_url", []) })""",
    ),
    "boom": ("apiRequest", "() => { throw new RangeError('too far'); }"),
    "quit": ("apiRequest", "() => process.exit(3)"),
    "consume": (
        "queueMessage",
        """({ Records }) => {
            for (const { body, attributes } of Records)
                console.log("got", body, attributes.ApproximateReceiveCount);
            const bad = Records.filter((r) => r.body === "bad");
            return { batchItemFailures: bad.map((r) => ({ itemIdentifier: r.messageId })) };
        }""",
    ),
    "tick": ("eventBridgeScheduledEvent", "(event) => event"),
}
ORIGIN = "https://shop.test"


def main_code(version):
    return bundled(HANDLERS, f"const VERSION = {version}; let calls = 0;")


def sketch():
    elsewhere = {"AWS_ENDPOINT_URL_SQS": "http://127.0.0.1:9", "KEY": {"$env": "KEY"}}
    app = AppSketch().add("queue", "failed").add("table", "items")
    dead_letter = {"queue": construct("failed"), "maxReceiveCount": 2}
    app.add("queue", "jobs", visibilityTimeout=2, deadLetter=dead_letter)
    app.add("api", "web", cors={"origins": [ORIGIN], "maxAge": 60}).add("api", "zadmin")
    environment = {"QUEUE": output("jobs", "url"), **elsewhere}
    app.function("main", main_code(1), timeout=30, environment=environment)
    app.function("worker", main_code(1), timeout=2)
    app.function("stuck", "export const handler = () => { for (;;); };", timeout=1)
    app.function("broken", "throw new Error('cannot start');")
    app.function("plain", "let calls = 0; export const handler = async (e) => [++calls, e];")
    for key in ("ANY /echo/{id}", "GET /files/{path+}"):
        app.route("web", key, "main.echo")
    for name in ("reply", "facts", "boom", "quit"):
        app.route("web", f"POST /{name}", f"main.{name}")
    app.route("web", "GET /private", "main.echo", authorizer=dict(JWT))
    app.route("web", "GET /stuck", "stuck.run").route("web", "GET /broken", "broken.run")
    app.route("zadmin", "GET /", "plain.run").read("main", "web", "url")
    return app.consume("jobs", "worker.consume").schedule(
        "yearly", {"once": "2100-01-01T00:00"}, "main.tick"
    )


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "notation_core.cli", "dev", folder, *arguments]
    return DevSession(command, cwd=folder, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return sketch().build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def dev(folder, no_real_aws):
    (folder / "local.env").write_text("KEY=from-the-file\n")
    # The user's own AWS settings would make every call fail, if dev used them.
    env = {**os.environ, "AWS_PROFILE": "production", "AWS_SESSION_TOKEN": "real", "PRIVATE": "x"}
    options = ("--env-file=local.env", "--allow-host=Tunnel.test")
    with start(folder, "--port=0", *options, env=env) as session:
        yield session


@pytest.fixture(scope="module")
def web(dev):
    url = dev.url("API web")
    return lambda method, path, *rest: request(method, url + path, *rest)


def client(dev, service):
    return boto3.client(service, endpoint_url=dev.url("AWS services"))


def test_a_request_becomes_a_version_2_event(web):
    headers = {"Content-Type": "application/json", "Cookie": "a=1; b=2", "X-Mixed-Case": "yes"}
    event = web("PUT", "/echo/caf%C3%A9%2F1?x=1&x=2&y=", '"é"'.encode(), headers).json
    assert event["routeKey"] == "ANY /echo/{id}"
    assert (event["rawPath"], event["rawQueryString"]) == ("/echo/caf%C3%A9%2F1", "x=1&x=2&y=")
    assert event["pathParameters"] == {"id": "café/1"}
    assert event["queryStringParameters"] == {"x": "1,2", "y": ""}
    assert (event["cookies"], event["body"]) == (["a=1", "b=2"], '"é"')
    assert event["headers"]["x-mixed-case"] == "yes"
    assert event["requestContext"]["http"]["method"] == "PUT"
    assert web("GET", "/files/a/b.txt").json["pathParameters"] == {"path": "a/b.txt"}


def test_bytes_survive_in_both_directions(web):
    content = bytes(range(256))
    event = web("POST", "/echo/1", content, {"Content-Type": "text/plain"}).json
    assert event["isBase64Encoded"] is True
    encoded = event["body"]
    reply = {"statusCode": 201, "body": encoded, "isBase64Encoded": True, "cookies": ["a=1", "b=2"]}
    response = web("POST", "/reply", json.dumps({**reply, "headers": {"x-count": 2}}))
    assert (response.status, response.body, response.headers["x-count"]) == (201, content, "2")
    assert response.headers.get_all("Set-Cookie") == ["a=1", "b=2"]


def test_a_function_gets_its_deployed_environment_and_only_local_aws(dev, web):
    facts = web("POST", "/facts").json
    env, aws = facts["env"], dev.url("AWS services")
    assert (env["QUEUE"], env["KEY"]) == (f"{aws}/123456789012/shop-local-jobs", "from-the-file")
    assert (env["AWS_ENDPOINT_URL"], env["AWS_ACCESS_KEY_ID"]) == (aws, "local")
    assert not env.keys() & {"AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_SQS", "PRIVATE"}
    assert facts["url"] == dev.url("API web")
    assert 0 < facts["left"] <= 30_000
    assert web("POST", "/facts").json["calls"] == facts["calls"] + 1


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "logged"),
    [
        ("GET", "/nowhere", None, 404, r"\[web\] GET /nowhere 404 .*no route"),
        ("POST", "/boom", None, 500, r"\[main\] RangeError: too far"),
        ("POST", "/quit", None, 500, r"\[main\] Node exited"),
        ("GET", "/stuck", None, 500, r"\[stuck\] Task timed out after 1.00 seconds"),
        ("GET", "/broken", None, 500, r"\[broken\] Error: cannot start"),
        ("POST", "/reply", '{"statusCode": 200, "body": {"a": 1}}', 500, "must be a string"),
        ("POST", "/reply", '{"statusCode": 200, "headers": {"a": "b\\r\\nc: d"}}', 500, "newline"),
    ],
)
def test_a_failure_is_answered_and_logged(dev, web, method, path, body, status, logged):
    assert web(method, path, body).status == status
    dev.expect(logged)
    assert web("GET", "/echo/1").status == 200


def test_concurrent_requests_get_their_own_replies(web):
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda n: web("GET", f"/echo/{n}").json, range(20))
    assert [int(reply["pathParameters"]["id"]) for reply in replies] == list(range(20))


def test_cors(web):
    asking = {"Origin": ORIGIN, "Access-Control-Request-Method": "POST"}
    preflight = web("OPTIONS", "/reply", None, asking)
    assert (preflight.status, preflight.headers["Access-Control-Max-Age"]) == (204, "60")
    assert "POST" in preflight.headers["Access-Control-Allow-Methods"]
    for origin, allowed in ((ORIGIN, ORIGIN), ("https://other.test", None)):
        headers = web("GET", "/echo/1", None, {"Origin": origin}).headers
        assert headers["Access-Control-Allow-Origin"] == allowed


def test_a_protected_route_needs_a_token(web):
    claims = {"iss": JWT["issuer"], "aud": "shop", "exp": 2**40, "scope": "write", "sub": "me"}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode()}.x"
    assert web("GET", "/private").status == 401
    event = web("GET", "/private", None, {"Authorization": f"Bearer {token}"}).json
    assert event["requestContext"]["authorizer"]["jwt"]["claims"]["sub"] == "me"


@pytest.mark.parametrize(
    ("host", "by_api", "by_aws"),
    [
        ("localhost:3000", 200, 200),
        ("shop.localhost", 200, 200),
        ("tunnel.test", 200, 403),
        ("other.test", 403, 403),
        ("localhost.other.test", 403, 403),
    ],
)
def test_only_local_and_allowed_host_names_are_served(dev, web, host, by_api, by_aws):
    assert web("GET", "/echo/1", None, {"Host": host}).status == by_api
    url = dev.url("AWS services") + "/2015-03-31/functions/shop-local-plain/invocations"
    assert request("POST", url, b"{}", {"Host": host}).status == by_aws


def test_a_web_page_cannot_read_a_functions_variables(dev):
    url = dev.url("AWS services") + "/2015-03-31/functions/shop-local-main"
    signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=local/1/us-east-1/lambda/aws4_request"}
    assert b"from-the-file" in request("GET", url, None, signed).body
    for origin in (ORIGIN, "null", "http://localhost:5173"):
        response = request("GET", url, None, {**signed, "Origin": origin})
        assert response.status >= 400
        assert b"from-the-file" not in response.body


def test_a_page_on_localhost_can_use_a_presigned_url(dev):
    s3, key = client(dev, "s3"), {"Bucket": "uploads", "Key": "note"}
    s3.create_bucket(Bucket="uploads")
    s3.put_object(**key, Body=b"hello")
    url = s3.generate_presigned_url("get_object", key)
    assert request("GET", url, None, {"Origin": "http://localhost:5173"}).body == b"hello"
    assert request("GET", url, None, {"Origin": ORIGIN}).status == 403


def test_a_consumer_deletes_what_it_handled_and_leaves_what_failed(dev):
    sqs = client(dev, "sqs")
    url = sqs.get_queue_url(QueueName="shop-local-jobs")["QueueUrl"]
    failed = sqs.get_queue_url(QueueName="shop-local-failed")["QueueUrl"]
    entries = [{"Id": body, "MessageBody": body} for body in ("good", "bad")]
    sqs.send_message_batch(QueueUrl=url, Entries=entries)
    dev.expect(r"^\[worker\] got good 1$")
    dev.expect(r"^\[worker\] got bad 2$")
    for _ in range(6):
        if messages := sqs.receive_message(QueueUrl=failed, WaitTimeSeconds=20).get("Messages"):
            break
    assert [message["Body"] for message in messages] == ["bad"]


def test_functions_can_be_invoked_through_the_lambda_api(dev):
    functions = client(dev, "lambda")
    reply = functions.invoke(FunctionName="shop-local-plain", Payload=b'{"a": 1}')
    assert json.load(reply["Payload"])[1] == {"a": 1}
    failure = functions.invoke(
        FunctionName="arn:aws:lambda:us-east-1:123456789012:function:shop-local-main"
    )
    assert failure["FunctionError"] == "Unhandled"
    with pytest.raises(functions.exceptions.ResourceNotFoundException):
        functions.invoke(FunctionName="absent")


def test_a_schedule_fires_on_request(dev):
    url = dev.expect(r"Schedule yearly: .* curl -X POST (\S+)")[1]
    event = request("POST", url).json
    assert (event["detail-type"], event["export"]) == ("Scheduled Event", "tick")
    assert event["resources"] == ["arn:aws:events:us-east-1:123456789012:rule/shop-local-yearly"]


def test_a_new_build_reloads_what_changed_and_keeps_data(dev, web, folder):
    dynamodb, item = client(dev, "dynamodb"), {"id": {"S": "kept"}}
    dynamodb.put_item(TableName="shop-local-items", Item=item)
    calls = request("GET", dev.url("API zadmin") + "/").json[0]
    old_process = psutil.Process(web("POST", "/facts").json["pid"])

    app = sketch().route("web", "GET /new", "main.facts")
    app.code["main"] = zipped({"index.mjs": main_code(2)})
    dev.after(lambda: app.build(folder), r"^\[dev\] Reloaded main\.$")
    assert web("GET", "/new").json["version"] == 2
    assert not old_process.is_running()
    assert request("GET", dev.url("API zadmin") + "/").json[0] == calls + 1
    assert dynamodb.scan(TableName="shop-local-items")["Items"] == [item]

    app.settings("main")["environment"]["HUGE"] = "x" * 5000
    dev.after(lambda: app.build(folder), "Lambda allows 4,096(.|\n)*still running")
    assert web("GET", "/new").json["version"] == 2


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
def test_no_process_is_left_behind(tmp_path, ending):
    # The worker never gets back to its event loop, and has a child of its own.
    source = """
        import { spawn } from "node:child_process";
        spawn("sleep", ["600"]);
        export const handler = async () => (setTimeout(() => { for (;;); }, 50), "ok");"""
    app = AppSketch().add("api", "web").function("f", source).route("web", "GET /", "f.run")
    (tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with start(app.build(tmp_path), "--port=0", env=env) as dev:
        assert request("GET", dev.url("API web") + "/").body == b"ok"
        family = dev.watch(psutil.Process(dev.process.pid))
        assert {"node", "sleep"} <= {process.name().partition("-")[0] for process in family}
        time.sleep(0.2)
        if ending == "kill":
            dev.process.kill()
        else:
            assert dev.interrupt() == 0
            assert list((tmp_path / "tmp").iterdir()) == []
        assert dev.survivors() == []
        assert "Traceback" not in dev.output


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with start(AppSketch().add("api", "web").build(tmp_path), f"--port={port}") as dev:
            dev.expect(rf"^error: cannot serve the API web on port {port} .*another --port")
            assert dev.process.wait(60) == 1
