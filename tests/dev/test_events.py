"""`notation dev` runs every trigger."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest

from support.aws_apps import (
    KEY,
    AppSketch,
    bundled,
    by_environment,
    construct,
    events_app,
    grant,
    output,
    zipped,
)
from support.dev_session import DevSession, request
from support.event_traffic import Sender, check_sources, eventually, recording

THEIRS = "eu-west-1:999999999999"
PRODUCTION = {
    "vpc": {"subnetIds": ["subnet-1"], "securityGroupIds": ["sg-1"]},
    "provisionedConcurrency": 1,
    "tracing": True,
    "kmsKey": KEY,
}


def start(folder, *arguments):
    command = [sys.executable, "-m", "notation_core.cli", "dev", folder, "--port=0", *arguments]
    return DevSession(command, cwd=folder)


def sender_of(dev, prefix, journal):
    url = dev.url("AWS services")
    return Sender(lambda service: boto3.client(service, endpoint_url=url), prefix, journal)


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return tmp_path_factory.mktemp("events") / "journal"


def sketch(journal):
    app = events_app(recording(journal, "v1"))
    app.settings("f").update(PRODUCTION, retries=1, onFailure=construct("failed"))
    app.settings("table-consumer").update(bisectOnError=True, retries=1)
    domain = {"name": "a.test", "certificateArn": "arn:aws:acm:r:1:certificate/a"}
    app.add("api", "web", domain=domain, throttle={"rate": 1, "burst": 1}, accessLogs={})
    app.route("web", "$default", "f.answer").route("web", "GET /own/{rest+}", "g.answer")
    app.function("g", recording(journal, "g")).url("signed", "g.answer", "iam")
    worker = bundled(
        {"take": ("queueMessage", "(e) => e.Records.forEach((r) => console.log('took', r.body))")}
    )
    app.add("queue", "jobs").function("worker", worker)
    return app.consume("jobs", "worker.take", filters=[{"body": {"size": [{"numeric": [">", 1]}]}}])


@pytest.fixture(scope="module")
def dev(journal, no_real_aws):
    with start(sketch(journal).build(journal.parent / "dist")) as session:
        yield session


@pytest.fixture(scope="module")
def sender(dev, journal):
    return sender_of(dev, "shop-local-", journal)


def test_each_source_reaches_its_handler(dev, sender):
    events = check_sources(sender)
    assert events["react"].keys() == {
        "version",
        "id",
        "source",
        "detail-type",
        "detail",
        "account",
        "region",
        "resources",
        "time",
    }
    assert "error" not in dev.output


@pytest.mark.parametrize("handler", ["upload", "hear", "react"])
def test_an_event_that_fails_goes_to_its_destination(sender, handler):
    mark = sender.send(handler, "poison")
    failure = sender.failure()
    assert mark in json.dumps(failure["requestPayload"])
    assert (failure["responsePayload"]["errorMessage"], len(sender.entries(mark))) == (
        "poisoned",
        1,
    )


def test_an_asynchronous_call_has_the_limits_of_its_function(sender):
    event = {"mark": "a direct poison"}
    sender.client("lambda").invoke(
        FunctionName="shop-local-f", InvocationType="Event", Payload=json.dumps(event)
    )
    assert sender.failure()["requestPayload"] == event
    assert [entry["handler"] for entry in sender.entries(event["mark"])] == ["rest"] * 2


def test_a_stream_gives_up_only_the_record_that_fails_and_keeps_its_order(sender):
    marks = [sender.send("follow", word) for word in ("first", "poison", "last")]
    assert sender.failure()["DDBStreamBatchInfo"]["batchSize"] == 1
    done = eventually(
        lambda: [e for e in sender.entries(marks[2]) if marks[1] not in str(e)], "the last"
    )
    assert len(done) == 1


def test_a_queues_filter_reads_the_body(dev, sender):
    sqs = sender.client("sqs")
    url = sqs.get_queue_url(QueueName="shop-local-jobs")["QueueUrl"]
    for size in (1, 2):
        sqs.send_message(QueueUrl=url, MessageBody=json.dumps({"size": size}))
    dev.expect(r'took \{"size": 2\}')
    dev.expect(r"\[jobs\] 1 of \d matched no filter")
    assert '"size": 1' not in dev.output


def test_the_fallback_takes_what_no_route_does(dev):
    web = dev.url("API web")
    asked = [("GET", "/"), ("GET", "/own/a"), ("POST", "/own/a")]
    assert [request(method, web + path).body for method, path in asked] == [b"v1", b"g", b"v1"]


def test_a_function_url_is_served_and_may_need_a_signature(dev, sender):
    assert request("POST", dev.url("Function URL hook") + "x?y=url-1", "hi").body == b"v1"
    event = sender.received("url-1")[0]["event"]
    assert (event["routeKey"], event["rawPath"], event["body"]) == ("$default", "/x", "hi")
    signed, header = dev.url("Function URL signed"), "AWS4-HMAC-SHA256 Credential=local/x"
    assert request("GET", signed).status == 403
    assert request("GET", signed, None, {"Authorization": header}).body == b"g"


def test_an_edit_replays_nothing_of_a_stream(dev, sender, journal):
    before = sender.send("follow")
    sender.received(before)
    app = sketch(journal)
    app.code["f"] = zipped({"index.mjs": recording(journal, "v2")})
    app.settings("table-consumer")["batchSize"] = 5
    dev.after(lambda: app.build(journal.parent / "dist"), r"Reloaded f")
    assert {entry["label"] for entry in sender.received(sender.send("follow"))} == {"v2"}
    assert len(sender.entries(before)) == 1


def test_what_others_own_gets_an_empty_stand_in(tmp_path):
    app = events_app(recording(tmp_path / "journal")).without(
        "failed", "files", "news", "own", "items"
    )
    app.add("queue:existing", "failed", arn=f"arn:aws:sqs:{THEIRS}:x-failed")
    app.add("bucket:existing", "files", arn="arn:aws:s3:::x-files")
    app.add("topic:existing", "news", arn=f"arn:aws:sns:{THEIRS}:x-news")
    app.add("bus:existing", "own", arn=f"arn:aws:events:{THEIRS}:event-bus/x-own")
    arn = by_environment(
        local=f"arn:aws:dynamodb:{THEIRS}:table/x-items",
        default=f"arn:aws:dynamodb:{THEIRS}:table/b",
    )
    app.add("table:existing", "items", arn=arn)
    app.add("parameter", "max-size", name="/shop/max").read("f", "max-size", "value")
    app.add("secret", "token", name="shop/token").read("f", "token", "arn")
    (tmp_path / "local.env").write_text("MAX_SIZE=12\n")

    with start(app.build(tmp_path), "--env-file=local.env") as dev:
        sender = sender_of(dev, "x-", tmp_path / "journal")
        check_sources(sender)
        assert sender.client("ssm").get_parameter(Name="/shop/max")["Parameter"]["Value"] == "12"
        dev.expect('token has the value "placeholder". To give it another, set TOKEN')


def test_requests_beyond_the_limit_wait(tmp_path):
    # Each holds its process until 32 are running, so the rest come when there is no room.
    source = f"""
        import fs from "node:fs";
        import {{ setTimeout }} from "node:timers/promises";
        const folder = {json.dumps(str(tmp_path / "running"))};
        export async function handler() {{
            fs.writeFileSync(`${{folder}}/${{process.pid}}`, "");
            while (fs.readdirSync(folder).length < 32) await setTimeout(100);
            return "ok";
        }}"""
    (tmp_path / "running").mkdir()
    app = (
        AppSketch().add("api", "web").function("f", source, timeout=30).route("web", "GET /", "f.a")
    )
    with start(app.build(tmp_path)) as dev, ThreadPoolExecutor(40) as pool:
        url = dev.url("API web") + "/"
        assert {reply.body for reply in pool.map(request, ["GET"] * 40, [url] * 40)} == {b"ok"}
    assert len(list((tmp_path / "running").iterdir())) == 32


def test_a_debugger_can_attach_and_hold_a_function_past_its_timeout(tmp_path):
    def app(reply):
        source = f"export const handler = () => new Promise((r) => setTimeout(r, 1200, '{reply}'));"
        return (
            AppSketch()
            .add("api", "web")
            .function("f", source, timeout=1)
            .route("web", "GET /", "f.a")
        )

    with start(app("one").build(tmp_path), "--inspect=f", "--inspect-port=0") as dev:
        listening = r"\[f\] Debugger listening on ws://(127.0.0.1:\d+)"
        assert (
            request("GET", f"http://{dev.expect(listening)[1]}/json/list").json[0]["type"] == "node"
        )
        assert request("GET", dev.url("API web") + "/").body == b"one"
        dev.after(lambda: app("two").build(tmp_path), listening)

    with start(tmp_path, "--inspect=g") as dev:
        dev.expect("there is no function g to inspect: it has f")


def test_another_apps_constructs_and_any_resource_have_stand_ins(tmp_path):
    owner = AppSketch("Mail Room").add("queue", "outbox", fifo=True).add("api", "web")
    owner.add("table", "seen", stream=True).add("bucket", "files").function("own")
    worker = bundled({"take": ("queueMessage", "() => console.log('has', process.env.BOTH)")})
    both = {"$concat": [output("Mail Room.web", "url"), " ", output("alarm", "Arn")]}
    grants = [grant("Mail Room.own", "InvokeFunction"), grant("Mail Room.files", "GetObject")]
    app = (
        AppSketch()
        .importing(owner)
        .resource("AWS::CloudWatch::Alarm", "alarm", properties={"MetricName": "a"})
    )
    app.function("f", worker, environment={"BOTH": both}, grants=grants)
    app.consume("Mail Room.outbox", "f.take").function("g").stream("Mail Room.seen", "g.follow")
    (tmp_path / "values").write_text("MAIL_ROOM_WEB_URL=https://mail.test")

    with start(app.build(tmp_path / "dist"), f"--env-file={tmp_path / 'values'}") as dev:
        sqs = boto3.client("sqs", endpoint_url=dev.url("AWS services"))
        [url] = sqs.list_queues()["QueueUrls"]
        sqs.send_message(
            QueueUrl=url, MessageBody="a", MessageGroupId="a", MessageDeduplicationId="a"
        )
        dev.expect("has https://mail.test arn:aws:local:::placeholder")
        dev.expect("alarm is not made here")
