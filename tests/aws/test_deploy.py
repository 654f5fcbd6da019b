"""Each resource's life against moto: create, update, drift, rename, replace and delete."""

import json

import boto3
import pytest
from botocore.exceptions import ClientError

from notation_core.cloud.providers.aws import session
from notation_core.cloud.providers.aws.resources import code
from notation_core.cloud.providers.aws.runtime_variable import decode_environment
from notation_core.cloud.providers.aws.session import AwsSession
from notation_core.shared.errors import NotationError
from support.aws_apps import AppSketch, full_app, grant, orders_app, output, zipped
from support.aws_cloud import ACCOUNT

FUNCTION = "shop-dev-checkout"


def arn(service, resource):
    return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{resource}"


def statements(aws, role):
    [name] = aws.iam.list_role_policies(RoleName=role)["PolicyNames"]
    return aws.iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]["Statement"]


def test_deploy_then_nothing_to_do_then_destroy(aws, tap, deployer):
    deployer.deploy(full_app())
    assert aws.inventory() == [
        *["alias of shop-dev-checkout"] * 2,
        "api shop-dev-web",
        "authorizer of shop-dev-web",
        "bucket shop-dev-files",
        "function shop-dev-checkout",
        "integration of shop-dev-web",
        "logs /aws/lambda/shop-dev-checkout",
        "mapping of shop-dev-orders",
        "permission of shop-dev-checkout",
        "permission of shop-dev-checkout",
        "policy of shop-dev-checkout-role",
        "queue shop-dev-failed",
        "queue shop-dev-orders",
        "role shop-dev-checkout-role",
        "route POST /orders",
        "rule shop-dev-nightly",
        "stage of shop-dev-web",
        "table shop-dev-items",
        "target of shop-dev-nightly",
    ]
    api = aws.gateway.get_apis()["Items"][0]
    assert decode_environment(aws.configuration(FUNCTION)["Environment"]["Variables"]) == (
        {"TABLE": "shop-dev-items"},
        {
            "routes": {api["ApiId"]: {"POST /orders": "createOrder"}},
            "queues": {arn("sqs", "shop-dev-orders"): "processOrder"},
            "outputs": {"infra/app#web_url": api["ApiEndpoint"]},
        },
    )
    [mapping] = aws.functions.list_event_source_mappings()["EventSourceMappings"]
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]

    tap.clear()
    assert deployer.deploy() == {}
    assert tap.mutations() == []

    bucket = deployer.values("files")["name"]
    for version in (b"one", b"two"):
        aws.s3.put_object(Bucket=bucket, Key="a", Body=version)
    aws.s3.delete_object(Bucket=bucket, Key="a")
    deployer.destroy()
    assert aws.inventory() == []


def test_the_policy_allows_what_was_granted_and_no_more(aws, deployer):
    app = full_app()
    app.settings("checkout")["grants"] += [
        grant("items", "dynamodb:Query", "PutItem"),
        {"actions": ["ses:SendEmail"], "resources": ["*"]},
    ]
    deployer.deploy(app)
    table, queue = arn("dynamodb", "table/shop-dev-items"), arn("sqs", "shop-dev-orders")
    logs = arn("logs", f"log-group:/aws/lambda/{FUNCTION}:*")
    bucket = f"arn:aws:s3:::{deployer.values('files')['name']}"
    assert {
        (action, resource)
        for statement in statements(aws, deployer.values("checkout-role")["name"])
        for action in statement["Action"]
        for resource in statement["Resource"]
    } == {
        ("dynamodb:PutItem", table),
        ("dynamodb:Query", table),
        ("dynamodb:Query", f"{table}/index/*"),
        ("logs:CreateLogStream", logs),
        ("logs:PutLogEvents", logs),
        ("s3:GetObject", f"{bucket}/*"),
        ("s3:ListBucket", bucket),
        ("ses:SendEmail", "*"),
        ("sqs:DeleteMessage", queue),
        ("sqs:GetQueueAttributes", queue),
        ("sqs:ReceiveMessage", queue),
        ("sqs:SendMessage", queue),
    }


def test_moto_enforces_the_policy(aws, deployer, monkeypatch):
    app = AppSketch().add("queue", "a").add("queue", "b")
    deployer.deploy(app.function("f", grants=[grant("a", "SendMessage")]))
    role = aws.sts.assume_role(RoleArn=deployer.values("f-role")["arn"], RoleSessionName="test")
    keys = [role["Credentials"][key] for key in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
    sqs = boto3.Session(*keys).client("sqs")
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
    sqs.send_message(QueueUrl=deployer.values("a")["url"], MessageBody="allowed")
    with pytest.raises(ClientError, match="403"):
        sqs.send_message(QueueUrl=deployer.values("b")["url"], MessageBody="another queue")
    with pytest.raises(ClientError, match="403"):
        sqs.purge_queue(QueueUrl=deployer.values("a")["url"])


def test_a_handler_edit_updates_only_that_functions_code(tap, deployer):
    app = orders_app().function("other")
    deployer.deploy(app)
    first = app.code["checkout"]
    for content in (zipped({"index.mjs": "edited"}), first):
        app.code["checkout"] = content
        tap.clear()
        assert deployer.deploy(app) == dict.fromkeys(
            ["checkout", "checkout-zip", "checkout.live"], "update"
        )
        calls = [call for call in tap.calls if call.mutates]
        assert tap.mutations()[:3] == ["UpdateFunctionCode", "PublishVersion", "UpdateAlias"]
        assert calls[0].params["ZipFile"] == content
        assert all("Qualifier" in call.params for call in calls[3:])


def changed_app():
    app = full_app()
    app.settings("orders").update(deadLetter=None, delaySeconds=5, retentionSeconds=600)
    index = {"name": "by-day", "partitionKey": {"name": "day"}, "sortKey": {"name": "id"}}
    app.settings("items").update(indexes=[index], ttlAttribute=None)
    app.settings("files").update(versioned=False)
    app.settings("web").update(cors=None, description="Changed")
    app.settings("checkout").update(
        timeout=60, memory=256, grants=[], environment={}, logRetentionDays=None
    )
    app.settings("checkout").update(reservedConcurrency=None, description="Changed")
    app.settings("route").update(authorizer=None)
    app.settings("queue-consumer").update(batchSize=50, batchWindow=2, maxConcurrency=None)
    app.settings("nightly").update(schedule={"rate": {"value": 2, "unit": "hours"}}, enabled=False)
    return app


def test_settings_are_changed_and_cleared_in_place_and_back(aws, deployer):
    deployer.deploy(full_app())
    for app in (changed_app(), full_app()):
        changes = deployer.deploy(app, allow_data_loss=True)
        # The route's protection changes, and with it the alias and all that names the alias.
        wiring = ("authorizer", "live", "permission", "integration")
        assert [action for id, action in changes.items() if not any(w in id for w in wiring)] == [
            "update"
        ] * 12
        # A plan reads every setting back from moto.
        assert deployer.plan() == {}
        assert aws.configuration(FUNCTION)["Timeout"] == app.settings("checkout")["timeout"]


def test_drift_in_every_resource_is_found_and_repaired(aws, deployer):
    deployer.deploy(full_app())
    before, role = aws.inventory(), deployer.values("checkout-role")["name"]
    api = {"ApiId": deployer.values("web")["api_id"]}
    anything = json.dumps(
        {
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}],
        }
    )
    trust = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
    [policy] = aws.iam.list_role_policies(RoleName=role)["PolicyNames"]
    aws.iam.put_role_policy(RoleName=role, PolicyName=policy, PolicyDocument=anything)
    aws.iam.update_assume_role_policy(
        RoleName=role, PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    )
    aws.functions.update_function_configuration(
        FunctionName=FUNCTION, Timeout=99, Environment={"Variables": {"NOTATION_RUNTIME": "{oops"}}
    )
    aws.functions.update_function_code(FunctionName=FUNCTION, ZipFile=zipped({"a": "b"}))
    uuid = deployer.values("orders-checkout-consumer")["uuid"]
    aws.functions.update_event_source_mapping(UUID=uuid, Enabled=False)
    aws.logs.delete_retention_policy(logGroupName=f"/aws/lambda/{FUNCTION}")
    url = deployer.values("orders")["url"]
    aws.sqs.set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "1"})
    aws.s3.put_bucket_versioning(
        Bucket=deployer.values("files")["name"], VersioningConfiguration={"Status": "Suspended"}
    )
    aws.dynamodb.update_table(
        TableName="shop-dev-items",
        GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "by-user"}}],
    )
    aws.events.disable_rule(Name="shop-dev-nightly")
    [target] = aws.events.list_targets_by_rule(Rule="shop-dev-nightly")["Targets"]
    aws.events.remove_targets(Rule="shop-dev-nightly", Ids=[target["Id"]])
    aws.gateway.delete_cors_configuration(**api)
    aws.gateway.delete_stage(StageName="$default", **api)
    route = deployer.values("web-POST /orders")["id"]
    aws.gateway.update_route(RouteId=route, AuthorizationType="NONE", **api)
    integration = deployer.values("web-checkout-integration")["id"]
    aws.gateway.update_integration(IntegrationId=integration, PayloadFormatVersion="1.0", **api)

    plan = deployer.of().plan()
    updates = [
        change
        for change in plan.changes
        if change.action == "update" and change.type != "aws/lambda/Alias"
    ]
    assert {difference.reason for change in updates for difference in change.differences} == {
        "drift"
    }
    updated = "checkout checkout-role checkout-policy checkout-logs orders files items web"
    assert deployer.deploy(allow_data_loss=True) == {
        **dict.fromkeys([*updated.split(), "checkout.live", "web-POST /orders"], "update"),
        "nightly-checkout-alias": "update",
        **dict.fromkeys(["orders-checkout-consumer", "web-checkout-integration"], "update"),
        **dict.fromkeys(["web-stage", "nightly-target"], "create"),
    }
    assert deployer.plan() == {}
    assert aws.inventory() == before

    [authorizer] = [id for id in deployer.of().records() if "authorizer" in id]
    jwt = {"Issuer": "https://other.test", "Audience": ["shop"]}
    aws.gateway.update_authorizer(
        AuthorizerId=deployer.values(authorizer)["id"], JwtConfiguration=jwt, **api
    )
    assert deployer.deploy()[authorizer] == "replace"
    assert (aws.inventory(), deployer.plan()) == (before, {})


def test_what_was_deleted_by_hand_is_made_again(aws, deployer):
    deployer.deploy(orders_app())
    before = aws.inventory()
    aws.gateway.delete_api(ApiId=deployer.values("web")["api_id"])
    aws.sqs.delete_queue(QueueUrl=deployer.values("orders")["url"])
    aws.logs.delete_log_group(logGroupName=f"/aws/lambda/{FUNCTION}")
    assert deployer.deploy()["checkout"] == "update"
    assert deployer.values("web")["api_id"] in str(aws.configuration(FUNCTION)["Environment"])
    aws.functions.delete_function(FunctionName=FUNCTION)
    assert deployer.deploy()["checkout"] == "create"
    assert (aws.inventory(), deployer.plan()) == (before, {})


def test_renames_keep_resources_and_their_data(aws, tap, deployer):
    def app(queue, function, api, renamed):
        def was(id):
            return {"renamedFrom": id} if renamed else {}

        sketch = AppSketch().add("queue", queue, **was("q")).add("api", api, **was("a"))
        sketch.function(function, grants=[grant(queue, "SendMessage")], **was("f"))
        return sketch.route(api, "GET /", f"{function}.get").consume(queue, f"{function}.run")

    deployer.deploy(app("q", "f", "a", renamed=False))
    tap.clear()
    assert deployer.deploy(app("jobs", "worker", "web", renamed=True)) == {}
    assert tap.mutations() == []
    assert deployer.values("jobs")["name"] == "shop-dev-q"


def test_renaming_a_path_parameter_or_moving_a_route_updates_it(aws, deployer):
    def app(path, handler):
        return AppSketch().add("api", "web").function("f").function("g").route("web", path, handler)

    deployer.deploy(app("GET /items/{id}", "f.get"))
    assert deployer.deploy(app("GET /items/{sku}", "g.get")) == {
        **dict.fromkeys(["f", "g", "web-GET /items/{}"], "update"),
        **dict.fromkeys(["g.live", "web-g-integration", "web-g-permission"], "create"),
        **dict.fromkeys(["f.live", "web-f-integration", "web-f-permission"], "delete"),
    }
    assert [line for line in aws.inventory() if line.startswith(("route", "permission"))] == [
        "permission of shop-dev-g",
        "route GET /items/{sku}",
    ]


def test_replacing_what_holds_data_needs_consent(aws, deployer):
    app = orders_app().add("table", "items")
    deployer.deploy(app)
    app.settings("orders").update(fifo=True, contentBasedDeduplication=True)
    app.settings("items").update(sortKey={"name": "at", "type": "number"})
    with pytest.raises(NotationError, match="would delete data"):
        deployer.deploy(app)
    changes = deployer.deploy(allow_data_loss=True)
    assert {id for id in changes if changes[id] == "replace"} == {
        "orders",
        "items",
        "orders-checkout-consumer",
        "checkout.live",
        "web-checkout-integration",
        "web-checkout-permission",
    }
    assert [line for line in aws.inventory() if "-orders" in line] == [
        "mapping of shop-dev-orders.fifo",
        "queue shop-dev-orders.fifo",
    ]
    assert deployer.plan() == {}


def test_a_protected_table_survives_destroy(aws, deployer):
    deployer.deploy(AppSketch().add("table", "items", deletionProtection=True))
    with pytest.raises(NotationError, match="deletion protection"):
        deployer.destroy()
    deployer.deploy(AppSketch().add("table", "items"), allow_data_loss=True)
    deployer.destroy()
    assert aws.inventory() == []


def test_functions_may_invoke_each_other_and_themselves(aws, deployer):
    app = AppSketch()
    app.function("a", grants=[grant("b", "InvokeFunction"), grant("a", "InvokeFunction")])
    app.function("b", grants=[grant("a", "InvokeFunction")], environment={"TO": output("a", "arn")})
    app.function("c").read("a", "b", "name").read("a", "a", "name").read("c", "a", "arn")
    deployer.deploy(app)
    variables = aws.configuration("shop-dev-b")["Environment"]["Variables"]
    assert variables["TO"] == aws.configuration("shop-dev-a")["FunctionArn"]
    # Outside a cycle, the function that is read comes first.
    order = [(event.event, event.id) for event in deployer.events]
    assert order.index(("finished", "a")) < order.index(("started", "c"))


def test_a_large_zip_goes_through_a_bucket_that_lasts_only_as_long(aws, tap, deployer, monkeypatch):
    monkeypatch.setattr(code, "DIRECT_UPLOAD_LIMIT", 1000)
    app = AppSketch().function("f")

    def deploy_with(source):
        app.code["f"] = zipped({"index.mjs": source})
        tap.clear()
        deployer.deploy(app)
        assert deployer.plan() == {}
        return [
            aws.s3.get_object(Bucket=bucket["Name"], Key=item["Key"])["Body"].read()
            for bucket in aws.s3.list_buckets()["Buckets"]
            for item in aws.s3.list_objects_v2(Bucket=bucket["Name"])["Contents"]
        ]

    for source in ("a" * 2000, "b" * 2000):
        assert deploy_with(source) == [app.code["f"]]
        assert not any("ZipFile" in str(call.params) for call in tap.calls)
    assert deploy_with("small") == []
    deploy_with("c" * 2000)
    aws.s3.delete_object(
        Bucket=deployer.values("f-zip")["bucket"],
        Key=f"{deployer.values('f-zip')['code']['sha256']}.zip",
    )
    assert deploy_with("c" * 2000) == [app.code["f"]]
    deployer.destroy()
    assert aws.inventory() == []


def test_code_that_is_already_in_s3(aws, deployer):
    aws.s3.create_bucket(Bucket="builds")
    app = AppSketch().add("lambda", "f", runtime="python3.13", handler="main.run")
    for key, content in (("1.zip", zipped({"main.py": "1"})), ("2.zip", zipped({"main.py": "22"}))):
        aws.s3.put_object(Bucket="builds", Key=key, Body=content)
        app.settings("f")["code"] = {"type": "s3", "bucket": "builds", "key": key}
        deployer.deploy(app)
        assert aws.configuration("shop-dev-f")["CodeSize"] == len(content)
        assert deployer.plan() == {}


def test_environments_and_awkward_ids_get_distinct_valid_names(aws, deployer):
    app = AppSketch("a-stack-with-a-rather-long-name").add("bucket", "My_Files")
    app.function("Jobs").function("j" * 60).add("queue", "q" * 64, fifo=True)
    for env in ("feature/Big_Thing", "feature-big-thing"):
        deployer.deploy(app, env=env)
    names = [line.split(" ", 1) for line in aws.inventory()]
    for kind, count, limit in (("bucket", 2, 63), ("role", 4, 64), ("queue", 2, 80)):
        found = {name.lower() for other, name in names if other == kind}
        assert len(found) == count
        assert max(map(len, found)) <= limit
    assert sum(kind == "function" for kind, _ in names) == 4


def test_a_secret_reaches_the_function_but_no_plan(aws, deployer):
    app = AppSketch().function("f", environment={"KEY": {"$env": "KEY"}})
    deployer.deploy(app, env_source={"KEY": "old-secret"})
    assert aws.configuration("shop-dev-f")["Environment"]["Variables"]["KEY"] == "old-secret"
    plan = deployer.of(env_source={"KEY": "new-secret"}).plan()
    assert plan.counts["update"] == 1
    assert "-secret" not in repr(plan)


def test_only_a_function_that_ships_es_modules_gets_the_flags_for_them(aws, deployer):
    app = AppSketch().function("f").function("plain").function("old", runtime="nodejs18.x")
    app.function("own", environment={"NODE_OPTIONS": "--trace-warnings"})
    app.with_es_modules = ["f", "old", "own"]
    deployer.deploy(app)

    flags = "--experimental-require-module --experimental-detect-module"
    assert [
        aws.configuration(f"shop-dev-{name}")["Environment"]["Variables"].get("NODE_OPTIONS")
        for name in ("f", "plain", "old", "own")
    ] == [flags, None, None, f"{flags} --trace-warnings"]


def test_state_stays_in_its_region(deployer, monkeypatch):
    monkeypatch.setattr(session, "AwsSession", AwsSession)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-2")
    deployer.deploy(AppSketch().add("bucket", "files"))
    location = boto3.client("s3").get_bucket_location(Bucket=deployer.values("files")["name"])
    assert location["LocationConstraint"] == "eu-west-2"
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-west-2")
    with pytest.raises(NotationError, match="deployed to the aws region eu-west-2"):
        deployer.plan()
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(NotationError, match="set AWS_DEFAULT_REGION"):
        deployer.plan()


def test_someone_elses_resources_are_neither_changed_nor_deleted(aws, tap, deployer):
    app = AppSketch().add("queue", "jobs").add("bucket", "files")
    deployer.deploy(app)
    bucket = deployer.values("files")["name"]
    aws.sqs.delete_queue(QueueUrl=deployer.values("jobs")["url"])
    aws.sqs.create_queue(QueueName="shop-dev-jobs", tags={"notation:owner": "another"})
    aws.s3.delete_bucket(Bucket=bucket)
    aws.s3.create_bucket(Bucket=bucket)
    tap.clear()
    for action in (deployer.deploy, deployer.destroy):
        with pytest.raises(NotationError, match="state --forget"):
            action()

    deployer.state.unlink()
    with pytest.raises(NotationError, match=r"files .*already exists.*\n.*jobs .*is not ours"):
        deployer.deploy()
    assert tap.mutations() == []
