"""Tags, keys, conditions and the other settings that production needs, as far as moto has them."""

import json

import pytest

from notation_core.shared.errors import NotationError
from support.aws_apps import KEY, AppSketch, events_app, full_app, grant, output

CERTIFICATE = "arn:aws:acm:us-east-1:123456789012:certificate/0a1b"
VPC = {"subnetIds": ["subnet-2", "subnet-1"], "securityGroupIds": ["sg-1"]}


@pytest.mark.parametrize(
    ("type", "settings", "said"),
    [
        ("tags", {"tags": {"aws:team": "a"}}, "a prefix that is reserved"),
        ("tags", {"tags": {"team": "a, b"}}, "not a valid tag"),
        ("queue", {"kmsKey": "alias/shop"}, "not an alias"),
        ("bucket", {"lifecycle": [{"prefix": "tmp/"}]}, "needs a number of days"),
        (
            "bucket",
            {"lifecycle": [{"transitions": [{"days": 5, "storageClass": "STANDARD_IA"}]}]},
            "at least 30 days",
        ),
        ("api", {"domain": {"name": "https://a.test", "certificateArn": CERTIFICATE}}, "host name"),
        ("api", {"throttle": {"rate": 0, "burst": 1}}, "greater than 0"),
        ("api", {"accessLogs": {"format": "$context.status"}}, "$context.requestId"),
        ("lambda", {"vpc": {**VPC, "subnetIds": ["sg-1"]}}, '"subnet-0a1b2c3d"'),
        ("lambda", {"provisionedConcurrency": 2, "reservedConcurrency": 3}, "at least 4"),
        ("lambda", {"provisionedConcurrency": 1}, "has no trigger"),
        ("lambda", {"grants": [grant("q", "SendMessage", condition={})]}, "only { conditions }"),
        (
            "lambda",
            {"grants": [grant("q", "SendMessage", conditions={"Equals": {"aws:a": "b"}})]},
            "not one of IAM's operators",
        ),
    ],
)
def test_a_mistake_is_reported_at_its_line(type, settings, said):
    app = AppSketch().add("queue", "q")
    report = app.add(type, None if type == "tags" else "x", "runtime", **settings).report()
    assert said in report and report.startswith("app.ts:2:1")


def with_domain():
    app = full_app()
    app.settings("web")["domain"] = {"name": "api.shop.test", "certificateArn": CERTIFICATE}
    return app


@pytest.mark.parametrize("sketch", [full_app, events_app])
def test_the_apps_tags_come_with_each_create_and_follow_edits(deployer, tap, sketch):
    def tagged(**tags):
        return sketch().add("tags", None, tags=tags)

    def tags_in_aws():
        observed = deployer.of().plan().observed
        return {id: each.actual["tags"] for id, each in observed.items() if "tags" in each.actual}

    deployer.deploy(tagged(team="a", stage={"$deployment": "stage"}))
    for call in tap.calls:
        if "notation:owner" in str(call.params):
            assert "'team'" in str(call.params), call.operation
    found = tags_in_aws()
    assert len(found) == 9
    assert all(tags == {"team": "a", "stage": "dev"} for tags in found.values())

    deployer.deploy(tagged(team="b"))
    assert (tags_in_aws(), deployer.plan()) == ({id: {"team": "b"} for id in found}, {})


def test_tags_of_others_stay_and_ours_are_repaired_or_removed(aws, deployer):
    deployer.deploy(AppSketch().add("queue", "q").add("tags", None, tags={"team": "a"}))
    queue = {"QueueUrl": deployer.values("q")["url"]}
    aws.sqs.tag_queue(**queue, Tags={"theirs": "x"})
    assert deployer.plan() == {}
    aws.sqs.tag_queue(**queue, Tags={"team": "other"})
    assert deployer.deploy() == {"q": "update"}
    deployer.deploy(AppSketch().add("queue", "q"))
    names = aws.sqs.list_queue_tags(**queue)["Tags"]
    assert [name for name in names if not name.startswith("notation:")] == ["theirs"]


def statements(deployer):
    return [s for s in deployer.values("f-policy")["statements"] if "logs:" not in s["Action"][0]]


def test_conditions_reach_iam_and_survive_a_change_of_grants(deployer, tap):
    def app(owner):
        own = {"ForAllValues:StringEquals": {"dynamodb:LeadingKeys": [owner, output("t", "id")]}}
        secure = {"Bool": {"aws:SecureTransport": True}}
        statement = {"actions": ["ses:SendEmail"], "resources": ["*"], "conditions": secure}
        return (
            AppSketch()
            .add("table", "t")
            .function("f", grants=[grant("t", "GetItem", conditions=own), statement])
        )

    deployer.deploy(app("a"))
    assert [each["Condition"] for each in statements(deployer)] == [
        {"ForAllValues:StringEquals": {"dynamodb:LeadingKeys": ["a", "t"]}},
        {"Bool": {"aws:SecureTransport": ["true"]}},
    ]
    tap.clear()
    deployer.deploy(app("b"))
    puts = [
        json.loads(c.params["PolicyDocument"]) for c in tap.calls if c.operation == "PutRolePolicy"
    ]
    conditions = [
        [s["Condition"] for s in put["Statement"] if "dynamodb" in s["Action"][0]] for put in puts
    ]
    assert (list(map(len, conditions)), deployer.plan()) == ([2, 1], {})


@pytest.mark.parametrize(
    ("type", "action", "service", "needed"),
    [
        ("queue", "SendMessage", "sqs", ["Decrypt", "GenerateDataKey"]),
        ("bucket", "GetObject", "s3", ["Decrypt"]),
        ("topic", "Publish", "sns", ["Decrypt", "GenerateDataKey"]),
        ("table", "PutItem", "dynamodb", ["Decrypt"]),
    ],
)
def test_a_new_key_is_granted_before_it_is_used(deployer, tap, type, action, service, needed):
    def app(**settings):
        return AppSketch().add(type, "x", **settings).function("f", grants=[grant("x", action)])

    deployer.deploy(app())
    tap.clear()
    deployer.deploy(app(kmsKey=KEY))
    assert [c.service for c in tap.calls if c.mutates and KEY in str(c.params)] == ["iam", service]
    assert statements(deployer)[-1 if service == "dynamodb" else 0] == {
        "Effect": "Allow",
        "Action": [f"kms:{name}" for name in needed],
        "Resource": [KEY],
        "Condition": {"StringLike": {"kms:ViaService": [f"{service}.*.amazonaws.com*"]}},
    }
    # moto ignores a table's new key.
    assert deployer.plan() == ({"x": "update"} if type == "table" else {})
    assert type == "table" or [gap.id for gap in deployer.of(app()).plan().gaps] == ["x"]


def test_a_grant_that_reads_no_data_gets_no_key(deployer):
    app = (
        AppSketch().add("bucket", "x", kmsKey=KEY).function("f", grants=[grant("x", "ListBucket")])
    )
    deployer.deploy(app)
    assert [each["Action"] for each in statements(deployer)] == [["s3:ListBucket"]]


def test_the_network_actions_of_a_role_are_not_for_its_code(deployer):
    deployer.deploy(AppSketch().function("f", vpc=VPC, tracing=True))
    network, traces = statements(deployer)
    assert network["Condition"] == {"Null": {"lambda:SourceFunctionArn": ["true"]}}
    assert traces["Action"] == ["xray:PutTelemetryRecords", "xray:PutTraceSegments"]
    assert deployer.plan() == {}


def test_settings_that_were_made_by_hand_are_left_alone(aws, deployer, tap):
    deployer.deploy(AppSketch().add("bucket", "files").function("f"))
    bucket = deployer.values("files")["name"]
    rule = {"AllowedOrigins": ["*"], "AllowedMethods": ["GET"]}
    aws.s3.put_bucket_cors(Bucket=bucket, CORSConfiguration={"CORSRules": [rule]})
    network = {"SubnetIds": ["subnet-1"], "SecurityGroupIds": ["sg-1"]}
    aws.functions.update_function_configuration(FunctionName="shop-dev-f", VpcConfig=network)
    assert deployer.plan() == {}
    deployer.deploy(AppSketch().add("bucket", "files", versioned=True).function("f", memory=256))
    assert aws.s3.get_bucket_cors(Bucket=bucket)["CORSRules"] == [rule]
    assert aws.configuration("shop-dev-f")["VpcConfig"]["SubnetIds"] == ["subnet-1"]


def test_a_buckets_rules_come_and_go_and_a_new_expiry_needs_consent(aws, deployer):
    def files(*lifecycle, **settings):
        return AppSketch().add("bucket", "files", lifecycle=list(lifecycle), **settings)

    def rule_ids():
        return [each["ID"] for each in aws.s3.get_bucket_lifecycle_configuration(**bucket)["Rules"]]

    cold = {"transitions": [{"days": 30, "storageClass": "GLACIER"}], "abortUploadDays": 1}
    cors = [{"origins": ["https://shop.test"], "methods": ["PUT"], "maxAge": 60}]
    deployer.deploy(files())
    bucket = {"Bucket": deployer.values("files")["name"]}
    theirs = {
        "ID": "theirs",
        "Status": "Enabled",
        "Filter": {"Prefix": "x/"},
        "Expiration": {"Days": 9},
    }
    aws.s3.put_bucket_lifecycle_configuration(**bucket, LifecycleConfiguration={"Rules": [theirs]})
    deployer.deploy(files(cold, cors=cors))
    assert (rule_ids(), deployer.plan()) == (["theirs", "notation-1"], {})

    with pytest.raises(NotationError, match="deletes objects under tmp/ after 7 days"):
        deployer.deploy(files({"prefix": "tmp/", "expireDays": 7}))
    deployer.deploy(allow_data_loss=True)
    assert deployer.plan() == {}
    deployer.deploy(files({"prefix": "tmp/a/", "expireDays": 8}))
    deployer.deploy(files())
    assert rule_ids() == ["theirs"]
    with pytest.raises(Exception, match="NoSuchCORSConfiguration"):
        aws.s3.get_bucket_cors(**bucket)


def test_a_domain_is_mapped_last_and_belongs_to_one_environment(aws, deployer, tap):
    deployer.deploy(with_domain().read("checkout", "web", "domainTarget"))
    made = [call.operation for call in tap.calls if call.mutates and call.service == "apigatewayv2"]
    assert (made[-1], deployer.plan()) == ("CreateApiMapping", {})
    [actual] = aws.gateway.get_domain_name(DomainName="api.shop.test")["DomainNameConfigurations"]
    assert actual["CertificateArn"] == CERTIFICATE
    with pytest.raises(NotationError, match=r"web-domain .* its name is taken"):
        deployer.deploy(env="prod")
    deployer.deploy(full_app())
    assert aws.gateway.get_domain_names()["Items"] == []
