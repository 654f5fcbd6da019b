"""The sources of events: what a build refuses, and what a deploy makes of them."""

import json

import pytest

from support.aws_apps import AppSketch, construct, events_app, output
from support.aws_cloud import error_reply


def sources():
    app = AppSketch().add("bucket", "files").add("topic", "news").add("table", "items")
    return app.add("queue", "jobs").add("queue", "ordered", fifo=True).function("f").function("g")


@pytest.mark.parametrize(
    ("wire", "said"),
    [
        (
            lambda app: app.notify("files", "f.a", prefix="in/").notify(
                "files", "g.b", suffix=".x"
            ),
            "S3 refuses two notifications that can match one event",
        ),
        (lambda app: app.notify("files", "f.a", suffix="*.jpg"), "S3 has no wildcards"),
        (lambda app: app.notify("files", "f.a", retries=3), "less than or equal to 2"),
        (
            lambda app: app.notify("files", "f.a", onFailure=construct("ordered")),
            "failed events cannot go to ordered, which is FIFO",
        ),
        (
            lambda app: app.subscribe("news", "f.a", onFailure=construct("files")),
            "a construct of type aws/queue or aws/topic",
        ),
        (lambda app: app.subscribe("news", "f.a", filter={"a": {"b": [1]}}), 'filterOn: "body"'),
        (lambda app: app.subscribe("news", "f.a").subscribe("news", "f.b"), "declared twice"),
        (lambda app: app.rule("r", {"source": "shop"}, "f.a"), "source takes a list"),
        (lambda app: app.rule("r", {}, "f.a"), "a pattern must name at least one field"),
        (lambda app: app.rule("r", {"a": {"b": [{"like": "x"}]}}, "f.a"), "in a.b has one key"),
        (lambda app: app.rule("r", {"a": [{"numeric": [1, ">"]}]}, "f.a"), "numeric, in a, takes"),
        (lambda app: app.rule("r", {"a": [construct("news")]}, "f.a"), "holds data and outputs"),
        (lambda app: app.stream("items", "f.a", filters=[{"a": [1]}] * 6), "at most 5"),
        (
            lambda app: app.consume("jobs", "f.a", filters=[{"a": [1]}]).consume("jobs", "g.b"),
            "would delete messages of jobs that its other consumer wants",
        ),
        (lambda app: app.url("a", "f.a").url("b", "f.b"), "the function f has two URLs"),
        (lambda app: app.url("a", "f.a").read("f", "a", "url"), "in a cycle"),
    ],
)
def test_a_mistake_is_reported_at_its_line(wire, said):
    report = wire(sources()).report()
    assert said in report and report.startswith("app.ts:")
    assert report.count(": error: ") == 1


def test_a_fallback_with_a_token_needs_an_open_route_for_preflights():
    jwt = {"issuer": "https://id.test", "audience": "shop"}
    app = AppSketch().add("api", "web", cors={"origins": ["*"]}).function("f")
    assert "would get 401" in app.route("web", "$default", "f.all", authorizer=jwt).report()
    assert app.route("web", "OPTIONS /{rest+}", "f.preflight").report() == ""


def test_the_role_gets_only_what_the_sources_need(deployer):
    deployer.deploy(events_app())
    allowed = {
        (action, resource.partition("shop-dev-")[2][:12])
        for statement in deployer.values("f-policy")["statements"]
        for action in statement["Action"]
        for resource in statement["Resource"]
        if not action.startswith("logs:")
    }
    reads = ("DescribeStream", "GetRecords", "GetShardIterator", "ListStreams")
    assert allowed == {
        ("sqs:SendMessage", "failed"),
        *((f"dynamodb:{a}", "items/stream") for a in reads),
    }


def test_each_caller_may_invoke_only_its_own_alias(deployer, tap):
    deployer.deploy(events_app())
    added = [call.params for call in tap.calls if call.operation == "AddPermission"]
    by_service = {each["Principal"]: each for each in added}
    assert len({each["Qualifier"] for each in added}) == len(by_service) == 4
    assert all("SourceArn" in each for name, each in by_service.items() if name != "*")
    assert by_service["s3.amazonaws.com"]["SourceAccount"] == "123456789012"
    public = [each for each in added if each["Principal"] == "*"]
    assert [
        each.get("FunctionUrlAuthType") or each["InvokedViaFunctionUrl"] for each in public
    ] == ["NONE", True]


def test_a_source_takes_the_limits_of_its_function_unless_it_has_its_own():
    app = sources().subscribe("news", "f.a", retries=0)
    app.settings("f").update(retries=1, onFailure=construct("jobs"))
    configs, failed = app.configs(), {"$ref": ["jobs", "arn"]}
    assert (configs["f-retries"]["retries"], configs["f-retries"]["on_failure"]) == (1, failed)
    own = configs["news-f-retries"]
    assert (own["retries"], own["on_failure"]) == (0, failed)


def test_code_that_was_built_elsewhere_gets_the_event_with_no_wrapper():
    code = {"type": "s3", "bucket": "b", "key": "k"}
    app = AppSketch().add("lambda", "f", code=code).rule("r", {"source": ["a"]}, "f.handler")
    assert "input_template" not in app.configs()["r-target"]


def test_a_pattern_holds_outputs_as_text(aws, deployer):
    pattern = {"detail": {"bucket": {"name": [output("files", "name")]}, "a": ['"<x>"']}}
    deployer.deploy(sources().rule("r", pattern, "f.a"))
    deployed = json.loads(aws.events.describe_rule(Name="shop-dev-r")["EventPattern"])
    assert deployed["detail"] == {
        "bucket": {"name": [deployer.values("files")["name"]]},
        "a": ['"<x>"'],
    }
    assert deployer.plan() == {}


def test_a_prefix_is_sent_as_s3_compares_it_and_waits_for_the_permission(aws, deployer, tap):
    refusals = [error_reply("InvalidArgument", "Unable to validate the following destination")]
    tap.before.append(
        lambda call: call.operation.startswith("PutBucketNotif") and refusals and refusals.pop()
    )
    deployer.deploy(sources().notify("files", "f.a", prefix="day=1/é b/"))
    reply = aws.s3.get_bucket_notification_configuration(Bucket=deployer.values("files")["name"])
    [rule] = reply["LambdaFunctionConfigurations"][0]["Filter"]["Key"]["FilterRules"]
    assert (rule["Value"], refusals) == ("day%3D1/%C3%A9+b/", [])
    assert deployer.plan() == {}


def test_no_other_change_replaces_the_alias_of_an_asynchronous_source_or_a_url(deployer):
    def app(route):
        return events_app().add("api", "web").route("web", route, "f.serve")

    deployer.deploy(app("GET /a"))
    url = deployer.values("hook")["url"]
    changes = deployer.deploy(app("GET /b"))
    assert {id for id, action in changes.items() if action == "replace"} == {
        "f.live",
        "web-f-integration",
        "web-f-permission",
    }
    assert deployer.values("hook")["url"] == url


@pytest.mark.parametrize(
    ("before", "after", "order"),
    [
        ("none", "iam", ["UpdateFunctionUrlConfig", "UpdateAlias", "RemovePermission"]),
        ("iam", "none", ["UpdateAlias", "AddPermission", "UpdateFunctionUrlConfig"]),
    ],
)
def test_a_url_never_serves_code_more_openly_than_it_was_deployed(
    deployer, tap, before, after, order
):
    deployer.deploy(AppSketch().function("f", "old").url("hook", "f.a", before))
    tap.clear()
    deployer.deploy(AppSketch().function("f", "new").url("hook", "f.a", after))
    assert [name for name in dict.fromkeys(tap.mutations()) if name in order] == order
    assert deployer.plan() == {}


def test_a_moved_consumer_keeps_its_place_in_the_stream_only_if_told(deployer):
    deployer.deploy(sources().stream("items", "f.a"))
    mapping = deployer.values("items-f-consumer")["uuid"]
    [gap] = deployer.of(sources().stream("items", "g.a")).plan().gaps
    assert "set movedFrom" in gap.gaps[0]
    deployer.deploy(sources().stream("items", "g.a", movedFrom="f"))
    assert deployer.values("items-g-consumer")["uuid"] == mapping


@pytest.mark.parametrize("was_on", [False, True])
def test_the_last_consumer_turns_off_only_a_stream_that_we_turned_on(aws, deployer, was_on):
    table = {"TableName": "shop-dev-items"}
    deployer.deploy(sources())
    if was_on:
        stream = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}
        aws.dynamodb.update_table(**table, StreamSpecification=stream)
    deployer.deploy(sources().stream("items", "f.a"))
    deployer.deploy(sources())
    described = aws.dynamodb.describe_table(**table)["Table"]
    assert described.get("StreamSpecification", {}).get("StreamEnabled", False) == was_on


def test_lost_state_is_rebuilt_with_each_alias_in_its_place(deployer, tap):
    def aliases():
        records = deployer.of().records().values()
        return {each.id: each.computed.get("name") for each in records if "revision" in each.params}

    deployer.deploy(events_app())
    before = aliases()
    deployer.state.unlink()
    assert deployer.of().adopt({}).failed == {}
    assert (aliases(), deployer.plan()) == (before, {})
