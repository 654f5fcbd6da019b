"""A run that dies before or after any one mutation is put right by the next."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from moto.apigatewayv2.responses import ApiGatewayV2Response
from moto.core.responses import ActionResult

from notation_core.cli import main
from notation_core.cloud.providers.aws.resources import code
from notation_core.shared.errors import NotationError
from support.aws_apps import JWT, AppSketch, construct, grant, orders_app


class Crash(BaseException):
    pass


@pytest.fixture
def listable_authorizers(monkeypatch):
    """Gives moto the GetAuthorizers call that AWS has."""

    def get_authorizers(self):
        api = self.apigatewayv2_backend.get_api(self.path.split("/")[-2])
        return ActionResult({"Items": [item.to_json() for item in api.authorizers.values()]})

    monkeypatch.setattr(ApiGatewayV2Response, "get_authorizers", get_authorizers, raising=False)


# Between them, these apps make every kind of mutation. Each has a second version, for updates.
def storage(second):
    index = {"name": "second" if second else "first", "partitionKey": {"name": "user"}}
    app = AppSketch().add("table", "items", indexes=[index], ttlAttribute=None if second else "at")
    return app.add("bucket", "files", versioned=not second)


def function_with_queue(second):
    app = AppSketch().add("queue", "failed", fifo=second)
    app.add("queue", "jobs", fifo=second, deadLetter={"queue": construct("failed")})
    app.function(
        "f",
        "large" * (500 if second else 400),
        timeout=20 if second else 10,
        grants=[grant("failed", "SendMessage")] if second else [],
        logRetentionDays=None if second else 7,
        reservedConcurrency=None if second else 1,
    )
    return app.consume("jobs", "f.run")


def api_and_schedule(second):
    app = AppSketch().add("api", "web", cors=None if second else {"origins": ["*"]}).function("f")
    app.route("web", "GET /a", "f.get", authorizer=None if second else dict(JWT))
    return app.schedule("tick", {"cron": f"{int(second)} * * * ? *"}, "f.b" if second else "f.a")


def bucket_and_topic(second):
    app = AppSketch().add("bucket", "files").add("topic", "news").function("f")
    app.notify("files", "f.a", prefix="b/" if second else "a/")
    return app.subscribe("news", "f.b", filter={"a": [1]} if second else None, retries=0)


def url_stream_and_bus(second):
    app = AppSketch().add("table", "items").add("bus", "own").function("f")
    app.url("hook", "f.a", "iam" if second else "none").stream("items", "f.b", retries=int(second))
    return app.rule("r", {"a": [second]}, "f.c", bus=construct("own"))


APPS = [storage, function_with_queue, api_and_schedule, bucket_and_topic, url_stream_and_bus]


def crashes(tap, when, number, run):
    """Runs `run`, and dies `when` its mutation with that number is sent. False if it has fewer."""
    seen = count(1)

    def hook(call, *_):
        if call.mutates and next(seen) >= number:
            raise Crash

    getattr(tap, when).append(hook)
    try:
        run()
    except Crash:
        return True
    finally:
        tap.clear()
    return False


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("app", APPS)
@pytest.mark.usefixtures("listable_authorizers")
def test_a_crash_at_every_mutation(aws, tap, deployer, monkeypatch, app, when):
    monkeypatch.setattr(code, "DIRECT_UPLOAD_LIMIT", 1000)
    # One at a time, so that the numbers name the same mutations in every run.
    phases = [
        lambda: deployer.deploy(app(False), parallelism=1),
        lambda: deployer.deploy(app(True), allow_data_loss=True, parallelism=1),
        lambda: deployer.destroy(parallelism=1),
    ]
    expected = []
    for run in phases:
        tap.clear()
        run()
        expected.append((tap.mutations(), aws.inventory()))
    assert expected[-1][1] == []

    for number in range(1, max(len(mutations) for mutations, _ in expected) + 1):
        for run, (mutations, inventory) in zip(phases, expected):
            died = crashes(tap, when, number, run)
            assert died == (number <= len(mutations))
            if died:
                run()
                place = f"{when} mutation {number}, {mutations[number - 1]}"
                assert aws.inventory() == inventory, place
                assert not inventory or deployer.plan() == {}, place


@pytest.mark.parametrize("app", APPS)
@pytest.mark.usefixtures("listable_authorizers")
def test_destroy_finds_what_a_crashed_create_made(aws, tap, deployer, monkeypatch, app):
    monkeypatch.setattr(code, "DIRECT_UPLOAD_LIMIT", 1000)
    app(False).build(deployer.folder)
    for number in count(1):
        if not crashes(tap, "after", number, lambda: deployer.deploy(parallelism=1)):
            break
        deployer.plan()
        assert tap.mutations() == []
        deployer.destroy()
        assert aws.inventory() == [], number
    assert number > 5


@pytest.mark.parametrize("when", ["before", "after"])
def test_logs_that_were_already_there_outlast_a_crash_in_taking_their_group(
    aws, tap, deployer, when
):
    def has_logs(call, reply):
        for group in reply.get("logGroups", ()):
            group["storedBytes"] = 1

    def die(call, *_):
        if call.operation == "TagResource":
            raise Crash

    aws.remake_log_group("/aws/lambda/shop-dev-f")
    getattr(tap, when).append(die)
    with pytest.raises(Crash):
        deployer.deploy(AppSketch().function("f", logRetentionDays=7), parallelism=1)
    tap.clear()
    tap.after.append(has_logs)
    deployer.deploy()
    assert "PutRetentionPolicy" not in tap.mutations()
    with pytest.raises(NotationError, match="older than 7 days"):
        deployer.deploy()


def test_a_server_that_cannot_list_authorizers_does_not_block_recovery(aws, tap, deployer):
    def die(call):
        if call.operation == "CreateAuthorizer":
            raise Crash

    tap.before.append(die)
    with pytest.raises(Crash):
        deployer.deploy(api_and_schedule(False), parallelism=1)
    tap.clear()
    deployer.deploy()
    assert aws.inventory().count("authorizer of shop-dev-web") == 1


def test_deploys_killed_by_sigkill_converge(aws, deployer):
    folder = orders_app().build(deployer.folder)
    common = [str(folder), "--state", str(deployer.state)]
    for event in (
        "after-call.apigatewayv2.CreateApi",
        "before-call.lambda.CreateFunction",
        "after-call.apigatewayv2.CreateIntegration",
    ):
        script = Path(__file__).with_name("killed_deploy.py")
        command = [sys.executable, script, event, "deploy", *common, "--yes"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == -signal.SIGKILL, done.stderr
    assert main(["deploy", *common, "--yes"]) == 0
    inventory = aws.inventory()
    assert (len(inventory), len(set(inventory)), deployer.plan()) == (12, 12, {})
    deployer.destroy()
    assert aws.inventory() == []


@pytest.mark.parametrize("backend", ["sqlite", "s3"])
def test_of_two_concurrent_deploys_one_is_refused(aws, tap, deployer, backend):
    if backend == "s3":
        aws.s3.create_bucket(Bucket="state")
        deployer.state = "s3://state/notation"
    started, may_finish = threading.Event(), threading.Event()

    def hold(call):
        if call.mutates:
            started.set()
            assert may_finish.wait(60)

    tap.before.append(hold)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(deployer.deploy, AppSketch().add("api", "web"))
        try:
            assert started.wait(60)
            with pytest.raises(NotationError, match="locked"):
                deployer.of().deploy()
        finally:
            may_finish.set()
        first.result()
    assert deployer.deploy() == {}
    assert aws.inventory().count("api shop-dev-web") == 1
