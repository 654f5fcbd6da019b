"""Settings and their expansion to resources. Nothing here connects to anything."""

import json
import random
import subprocess
import sys

import pytest

from support.aws_apps import JWT, AppSketch, construct, full_app, grant, orders_app, output


def test_the_provider_loads_without_boto3():
    script = "import sys, notation_core.cloud.providers.aws; sys.exit('botocore' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_each_construct_becomes_its_group():
    resources = orders_app().assemble()["assembly"]["resources"]
    assert {resource["id"]: resource["type"] for resource in resources} == {
        "checkout.live": "aws/lambda/Alias",
        "checkout": "aws/lambda/LambdaFunction",
        "checkout-logs": "aws/logs/LogGroup",
        "checkout-policy": "aws/iam/RolePolicy",
        "checkout-role": "aws/iam/Role",
        "checkout-zip": "aws/lambda/Zip",
        "orders": "aws/sqs/Queue",
        "orders-checkout-consumer": "aws/lambda/EventSourceMapping",
        "web": "aws/apiGateway/Api",
        "web-stage": "aws/apiGateway/Stage",
        "web-checkout-integration": "aws/apiGateway/Integration",
        "web-checkout-permission": "aws/lambda/Permission",
        "web-POST /orders": "aws/apiGateway/Route",
    }


def test_the_order_of_declarations_and_grants_changes_nothing():
    app = full_app().route("web", "GET /a", "checkout.a").consume("failed", "checkout.retry")
    expected = json.dumps(app.assemble()["assembly"], sort_keys=True)
    for seed in range(5):
        random.Random(seed).shuffle(app.constructs)
        app.settings("checkout")["grants"].reverse()
        assert json.dumps(app.assemble()["assembly"], sort_keys=True) == expected


def test_routes_share_their_integration_permission_and_authorizer():
    app = orders_app()
    for number in range(5):
        jwt = {**JWT, "scopes": [f"scope{number}"]}
        app.route("web", f"GET /{number}", "checkout.createOrder", authorizer=jwt)
    types = [resource["type"] for resource in app.assemble()["assembly"]["resources"]]
    for shared in ("apiGateway/Integration", "lambda/Permission", "apiGateway/Authorizer"):
        assert types.count(f"aws/{shared}") == 1


@pytest.mark.parametrize(
    ("timeout", "window", "chosen", "expected"),
    [(3, 0, None, 30), (60, 0, None, 360), (60, 20, None, 380), (60, 0, 60, 60)],
)
def test_a_queue_hides_messages_for_long_enough(timeout, window, chosen, expected):
    app = AppSketch().add("queue", "q", visibilityTimeout=chosen).function("f", timeout=timeout)
    configs = app.consume("q", "f.run", batchWindow=window).configs()
    assert configs["q"]["visibility_timeout"] == expected


@pytest.mark.parametrize(
    ("timing", "expression"),
    [
        ({"rate": {"value": 1, "unit": "minutes"}}, "rate(1 minute)"),
        ({"rate": {"value": 2, "unit": "day"}}, "rate(2 days)"),
        ({"cron": " 0 3  ? * mon-fri * "}, "cron(0 3 ? * MON-FRI *)"),
        ({"once": "2030-01-01T00:30:00+01:00"}, "cron(30 23 31 12 ? 2029)"),
        ({"once": "2030-01-01T09:00:01.000Z"}, "cron(1 9 1 1 ? 2030)"),
    ],
)
def test_timings_become_expressions(timing, expression):
    configs = AppSketch().function("f").schedule("s", timing, "f.run").configs()
    assert configs["s"]["schedule"] == expression


def test_an_export_name_stays_text_in_a_schedule_input():
    app = AppSketch().function("f").schedule("s", {"cron": "* * * * ? *"}, 'f.a"<time>')
    template = app.configs()["s-target"]["input_template"]
    event = json.loads(template.replace("<time>", "now"))
    assert (event["export"], event["time"]) == ('a"<time>', "now")


def test_prebuilt_code_is_listed_for_the_build_and_gets_no_dispatch_map():
    app = AppSketch().add("lambda", "f", code={"type": "file", "path": "py/main.py"})
    app.settings("f")["runtime"] = "python3.13"
    assert app.assemble()["code"]["f"]["source"] == "py/main.py"
    assert app.configs()["f"]["handler"] == "main.handler"
    assert "delivery" not in app.configs()["f"]


@pytest.mark.parametrize(
    ("runtime", "handler", "is_valid"),
    [
        ("nodejs24.x", "handler", False),
        ("nodejs24.x", "index.", False),
        ("nodejs24.x", "./v1.2/index", False),
        ("python3.13", ".handler", False),
        ("python3.13", "main:handler", False),
        ("ruby3.4", "main", False),
        ("nodejs24.x", "./src/index.routes.get", True),
        ("python3.13", "shop.main.handler", True),
        ("ruby3.4", "main.Shop::Handler.process", True),
        ("java21", "Handler", True),
        ("dotnet8", "Shop", True),
        ("provided.al2023", "bootstrap", True),
    ],
)
def test_a_prebuilt_handler_has_the_form_that_its_runtime_needs(runtime, handler, is_valid):
    code = {"type": "zip", "path": "a.zip"}
    app = AppSketch().add("lambda", "f", code=code, runtime=runtime, handler=handler)
    if is_valid:
        assert app.configs()["f"]["handler"] == handler
    else:
        assert app.report().startswith("app.ts:1:1: error: ")
        assert '"index.handler"' in app.report()


def base():
    return AppSketch().add("queue", "q").add("api", "web").add("bucket", "b").function("f")


KEY = {"name": "k"}
MISTAKES = {
    "128": lambda app: app.function("g", memory=64),
    "900": lambda app: app.function("g", timeout=901),
    "did you mean timeout": lambda app: app.function("g", timout=5),
    "Lambda sets AWS_REGION": lambda app: app.function("g", environment={"AWS_REGION": "x"}),
    "Notation sets": lambda app: app.function("g", environment={"NOTATION_RUNTIME": "x"}),
    "cannot name a variable": lambda app: app.function("g", environment={"A-B": "x"}),
    "environment.PORT should be a string": lambda app: app.function("g", environment={"PORT": 1}),
    "1, 3, 5, 7": lambda app: app.function("g", logRetentionDays=2),
    "nodejs24.x": lambda app: app.function("g", runtime="node24"),
    "needs `code`": lambda app: app.function("g", runtime="python3.13"),
    ":layer:NAME:NUMBER": lambda app: app.function("g", layers=["mine"]),
    "there is no code": lambda app: app.function("g", handler="index.run"),
    "cannot have `code`": lambda app: app.function("g", code={"type": "zip", "path": "a.zip"}),
    "has no code": lambda app: app.add("lambda", "g"),
    "code.key": lambda app: app.add("lambda", "g", code={"type": "s3", "bucket": "b"}),
    "did you mean SendMessage": lambda app: app.function("g", grants=[grant("q", "SendMesage")]),
    "allowed by ListBucket": lambda app: app.function("g", grants=[grant("b", "ListObjectsV2")]),
    "not an action on q": lambda app: app.function("g", grants=[grant("q", "s3:GetObject")]),
    "has no actions": lambda app: app.function("g", grants=[grant("q")]),
    "should be a grant": lambda app: app.function("g", grants=[construct("q")]),
    "names its service": lambda app: app.function(
        "g", grants=[{"actions": ["Send"], "resources": ["*"]}]
    ),
    "is an ARN": lambda app: app.function("g", grants=[{"actions": ["a:B"], "resources": ["x"]}]),
    "needs fifo": lambda app: app.add("queue", "r", contentBasedDeduplication=True),
    "on both": lambda app: app.add("queue", "r", fifo=True, deadLetter={"queue": construct("q")}),
    "aws/queue": lambda app: app.add("queue", "r", deadLetter={"queue": construct("b")}),
    "at least 3": lambda app: app.consume("r", "f.run").add("queue", "r", visibilityTimeout=2),
    "needs a batchWindow": lambda app: app.consume("q", "f.run", batchSize=11),
    "at most 10": lambda app: app.add("queue", "r", fifo=True).consume("r", "f.a", batchWindow=1),
    "twice": lambda app: app.consume("q", "f.a").consume("q", "f.b"),
    'starts with "/"': lambda app: app.route("web", "GET orders", "f.run"),
    'cannot end with "/"': lambda app: app.route("web", "GET /orders/", "f.run"),
    "as {id}": lambda app: app.route("web", "GET /orders/:id", "f.run"),
    "{rest+}": lambda app: app.route("web", "GET /orders/*", "f.run"),
    "must come last": lambda app: app.route("web", "GET /{a+}/b", "f.run"),
    "different names": lambda app: app.route("web", "GET /{a}/{a}", "f.run"),
    "same requests": lambda app: app.route("web", "GET /{a}", "f.a").route(
        "web", "GET /{b}", "f.b"
    ),
    "https://": lambda app: app.route("web", "GET /", "f.a", authorizer={**JWT, "issuer": "x"}),
    "no path": lambda app: app.add("api", "a", cors={"origins": ["https://shop.test/"]}),
    "http or https": lambda app: app.add("api", "a", cors={"origins": ["capacitor://localhost"]}),
    "would get 401": lambda app: app.add("api", "a", cors={"origins": ["*"]}).route(
        "a", "ANY /{rest+}", "f.run", authorizer=dict(JWT)
    ),
    "list the origins": lambda app: app.add(
        "api", "a", cors={"origins": ["*"], "credentials": True}
    ),
    "six fields": lambda app: app.schedule("s", {"cron": "* * * * *"}, "f.run"),
    "must be ?": lambda app: app.schedule("s", {"cron": "* * * * * *"}, "f.run"),
    "hour is 0 to 23": lambda app: app.schedule("s", {"cron": "0 24 * * ? *"}, "f.run"),
    "whole number": lambda app: app.schedule("s", {"rate": {"value": 0.5, "unit": "day"}}, "f.a"),
    "hours or days": lambda app: app.schedule("s", {"rate": {"value": 5, "unit": "s"}}, "f.a"),
    "takes a Date": lambda app: app.schedule("s", {"once": "tomorrow"}, "f.run"),
    "make it with rate": lambda app: app.schedule("s", "rate(1 day)", "f.run"),
    "both partitionKey": lambda app: app.add("table", "t", partitionKey=KEY, sortKey=KEY),
    "a number in another": lambda app: app.add(
        "table", "t", indexes=[{"name": "idx", "partitionKey": {"name": "id", "type": "number"}}]
    ),
    "an output": lambda app: app.add("bucket", "c", versioned=output("q", "url")),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_reported_once_at_its_line_with_the_way_out(words):
    app = MISTAKES[words](base())
    report = app.report()
    assert report.startswith(f"app.ts:{len(app.constructs)}:1: error: "), report
    assert words in report
    assert report.count(": error: ") == 1


@pytest.mark.parametrize(
    ("path", "is_enough"), [("/items/{name}", True), ("/items/1", False), ("/other", False)]
)
def test_an_open_options_route_takes_the_preflights_of_a_protected_one(path, is_enough):
    app = base().add("api", "a", cors={"origins": ["*"]}).route("a", f"OPTIONS {path}", "f.allow")
    app.route("a", "ANY /items/{id}", "f.run", authorizer=dict(JWT))
    assert (app.report() == "") == is_enough


def test_a_route_to_a_function_that_outlasts_the_api_gets_a_warning():
    def report(timeout):
        return base().function("g", timeout=timeout).route("web", "GET /", "g.run").report()

    assert report(30) == ""
    assert report(31).startswith("app.ts:6:1: warning: the timeout of g is 31 seconds")


def test_a_dead_letter_queue_keeps_messages_longer_than_its_source():
    def app(**settings):
        sketch = AppSketch().add("queue", "failed", **settings)
        return sketch.add("queue", "jobs", deadLetter={"queue": construct("failed")})

    days = {id: config["retention_seconds"] / 86_400 for id, config in app().configs().items()}
    assert (days, app().report()) == ({"failed": 14, "jobs": 4}, "")
    assert app(retentionSeconds=345_600).report().startswith("app.ts:1:1: warning: the dead-letter")


SETTINGS_OF_TYPE = {
    "api": {},
    "bucket": {},
    "lambda": {"phase": "runtime"},
    "queue": {},
    "schedule": {
        "schedule": {"cron": "* * * * ? *"},
        "handler": {"$handler": {"function": "f", "name": "tick", "kind": None}},
    },
    "table": {},
}


def use_in_every_way(app, type, id):
    actions = {
        "bucket": "GetObject",
        "lambda": "InvokeFunction",
        "queue": "SendMessage",
        "table": "GetItem",
    }
    if type in actions:
        app.function(f"{type}-user", grants=[grant(id, actions[type])])
    if type == "api":
        app.route(id, "GET /", "f.run")
    if type == "queue":
        app.consume(id, "f.work").add("queue", "source", deadLetter={"queue": construct(id)})
    if type == "lambda":
        app.route("web", "GET /", f"{id}.run").consume("q", f"{id}.work")
        app.schedule("nightly", {"cron": "* * * * ? *"}, f"{id}.tick")


@pytest.mark.parametrize("second", SETTINGS_OF_TYPE)
@pytest.mark.parametrize("first", SETTINGS_OF_TYPE)
def test_a_duplicate_id_is_the_only_mistake_however_it_is_used(first, second):
    app = base().add(first, "same", **SETTINGS_OF_TYPE[first])
    app.add(second, "same", **SETTINGS_OF_TYPE[second])
    for type in {first, second}:
        use_in_every_way(app, type, "same")
    app.function("reader", environment={"ID": output("same", "id")}).read("f", "same", "id")

    report = app.report()

    assert report.startswith("app.ts:6:1: error: the ID same is already in use\napp.ts:5:1: note: ")
    assert report.count(": error: ") == 1


def test_the_limits_of_an_api_and_of_a_function_policy():
    app = base()
    for number in range(301):
        jwt = {**JWT, "audience": [f"client{number % 11}"]}
        app.route("web", f"GET /{number}", "f.run", authorizer=jwt)
    for number in range(45):
        app.add("api", f"a{number}").route(f"a{number}", "GET /", "f.run")
    report = app.report()
    assert "301 routes, and API Gateway allows 300" in report
    assert "11 pairs of JWT issuer and audience" in report
    assert "46 APIs invoke f" in report
