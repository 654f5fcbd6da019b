"""What others own: it is looked up, granted and wired, and never made, changed or deleted."""

import pytest

from notation_core.shared.errors import NotationError
from support.aws_apps import KEY, AppSketch, construct, grant, output
from support.aws_cloud import ACCOUNT

HERE = f"us-east-1:{ACCOUNT}"
ARNS = {
    "queue": f"arn:aws:sqs:{HERE}:theirs",
    "table": f"arn:aws:dynamodb:{HERE}:table/theirs",
    "bucket": "arn:aws:s3:::theirs",
    "topic": f"arn:aws:sns:{HERE}:theirs",
    "bus": f"arn:aws:events:{HERE}:event-bus/theirs",
}
SECRET = "correct horse battery"


def make_table(aws, name="theirs", **more):
    aws.dynamodb.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        **more,
    )


def make_theirs(aws):
    aws.sqs.create_queue(QueueName="theirs")
    make_table(aws, StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"})
    aws.sns.create_topic(Name="theirs")
    aws.sns.subscribe(TopicArn=ARNS["topic"], Protocol="sqs", Endpoint=ARNS["queue"])
    aws.events.create_event_bus(Name="theirs")
    aws.s3.create_bucket(Bucket="theirs")
    to_function = {"Id": "b", "LambdaFunctionArn": f"arn:aws:lambda:{HERE}:function:theirs"}
    aws.s3.put_bucket_notification_configuration(
        Bucket="theirs",
        NotificationConfiguration={
            "QueueConfigurations": [
                {"Id": "a", "QueueArn": ARNS["queue"], "Events": ["s3:ObjectRemoved:*"]}
            ],
            "LambdaFunctionConfigurations": [{**to_function, "Events": ["s3:ObjectRestore:Post"]}],
        },
    )


def triggers_of_theirs(aws):
    notifications = aws.s3.get_bucket_notification_configuration(Bucket="theirs")
    subscriptions = aws.sns.list_subscriptions_by_topic(TopicArn=ARNS["topic"])["Subscriptions"]
    return [
        *notifications["QueueConfigurations"],
        *notifications["LambdaFunctionConfigurations"],
        *subscriptions,
    ]


def wired_to_theirs():
    app = AppSketch().function("f", grants=[grant("table", "GetItem"), grant("bus", "PutEvents")])
    for kind, arn in ARNS.items():
        app.add(f"{kind}:existing", kind, arn=arn)
    app.consume("queue", "f.a").stream("table", "f.b").notify("bucket", "f.c")
    app.subscribe("topic", "f.d").rule("r", {"source": ["x"]}, "f.e", bus=construct("bus"))
    return app.read("f", "queue", "url").read("f", "table", "name")


def test_wiring_comes_and_goes_and_leaves_what_others_have_made(aws, deployer):
    make_theirs(aws)
    inventory, triggers = aws.inventory(), triggers_of_theirs(aws)
    changes = deployer.deploy(wired_to_theirs())
    assert not [id for id in changes if id.endswith("-existing")]
    assert deployer.plan() == {}
    assert [*deployer.of().outputs().values()] == [
        aws.sqs.get_queue_url(QueueName="theirs")["QueueUrl"],
        "theirs",
    ]
    assert len(triggers_of_theirs(aws)) == len(triggers) + 2
    assert all(each in triggers_of_theirs(aws) for each in triggers)

    deployer.state.unlink()
    assert deployer.of().adopt({}).failed == {}
    assert deployer.plan() == {}
    deployer.destroy()
    assert (aws.inventory(), triggers_of_theirs(aws)) == (inventory, triggers)
    assert aws.events.list_rules(EventBusName="theirs")["Rules"] == []
    assert deployer.of().store.read(deployer.of().key).records == {}


def test_a_first_plan_looks_nothing_up(deployer, tap):
    assert set(deployer.plan(wired_to_theirs()).values()) == {"create"}
    assert tap.calls == []


def test_what_is_missing_stops_a_deploy_before_any_change(deployer, tap):
    with pytest.raises(NotationError) as raised:
        deployer.deploy(wired_to_theirs())
    assert all(f"{arn} does not exist" in str(raised.value) for arn in ARNS.values())
    assert tap.mutations() == []


def test_what_cannot_be_wired_stops_it_too(aws, deployer, tap):
    aws.sqs.create_queue(QueueName="theirs", Attributes={"VisibilityTimeout": "2"})
    make_table(aws)
    app = wired_to_theirs()
    app.settings("topic")["arn"] = ARNS["topic"].replace("us-east-1", "eu-west-1")
    app.settings("bus")["arn"] = ARNS["bus"].replace(ACCOUNT, "999999999999")
    with pytest.raises(NotationError) as raised:
        deployer.deploy(app)
    for said in ("2 seconds, is less than", "has no stream", "another region", "another account"):
        assert said in str(raised.value)
    assert tap.mutations() == []


def test_what_another_account_owns_is_taken_on_trust(deployer):
    app = AppSketch().add("queue:existing", "q", arn="arn:aws:sqs:eu-west-1:999999999999:theirs")
    deployer.deploy(app.function("f").read("f", "q", "url"))
    assert [*deployer.of().outputs().values()] == [
        "https://sqs.eu-west-1.amazonaws.com/999999999999/theirs"
    ]


@pytest.mark.parametrize("kind", ARNS)
def test_an_arn_of_another_kind_is_refused_at_build(kind):
    wrong = ARNS["topic" if kind == "queue" else "queue"]
    assert "its ARN has the form" in AppSketch().add(f"{kind}:existing", "x", arn=wrong).report()


def test_a_table_that_was_the_apps_own_can_become_an_existing_one(aws, deployer):
    def app(type, **settings):
        return AppSketch().add(type, "items", **settings).function("f").read("f", "items", "name")

    deployer.deploy(app("table", retain=True))
    deployer.deploy(app("table:existing", arn=deployer.values("items")["arn"]))
    assert [*deployer.of().outputs().values()] == ["shop-dev-items"]
    deployer.destroy()
    assert aws.inventory() == ["table shop-dev-items"]


def with_parameter():
    """Infra exports the whole construct, as it usually would."""
    app = AppSketch().add("parameter", "key", name="/shop/key", kmsKey=KEY)
    members = {name: {"kind": "output", "value": output("key", name)} for name in ("name", "value")}
    app.exports["infra/app#key"] = {"kind": "construct", "id": "key", "members": members}
    return app.function("f", grants=[grant("key", "GetParameter")])


def reading(app, *path):
    app.reads["f"] = [{"key": "infra/app#key", "path": list(path), "called": False}]
    return app


@pytest.mark.parametrize("type", ["String", "SecureString"])
def test_values_that_the_app_does_not_read_stay_out_of_state(aws, deployer, tap, type):
    aws.ssm.put_parameter(Name="/shop/key", Value=SECRET, Type=type)
    arn = aws.secretsmanager.create_secret(Name="shop/token", SecretString=SECRET)["ARN"]
    app = reading(with_parameter(), "name").add("secret", "token", name="shop/token")
    app.settings("f")["grants"].append(grant("token", "GetSecretValue"))
    deployer.deploy(app)

    assert SECRET.encode() not in deployer.state.read_bytes()
    assert not any(call.params.get("WithDecryption") for call in tap.calls)
    assert deployer.of().outputs() == {"infra/app#key.name": "/shop/key"}
    allowed = {s["Action"][0]: s["Resource"] for s in deployer.values("f-policy")["statements"]}
    assert allowed["secretsmanager:GetSecretValue"] == [arn]
    assert allowed["ssm:GetParameter"] == [f"arn:aws:ssm:{HERE}:parameter/shop/key"]
    assert allowed["kms:Decrypt"] == [KEY]


def test_reading_a_whole_parameter_is_refused_since_it_would_take_the_value():
    assert "these would be missing: key.value" in reading(with_parameter()).report()


@pytest.mark.parametrize(("type", "is_shown"), [("String", True), ("SecureString", False)])
def test_each_plan_reads_a_value_afresh(aws, deployer, type, is_shown):
    aws.ssm.put_parameter(Name="/shop/key", Value="the first value", Type=type)
    deployer.deploy(reading(with_parameter(), "value"))
    _, saved = deployer.of().plan_to_save()
    assert deployer.plan() == {}

    aws.ssm.put_parameter(Name="/shop/key", Value=SECRET, Type=type, Overwrite=True)
    shown = repr(deployer.of().plan())
    assert (SECRET in shown, "the first value" in shown) == (is_shown, is_shown)
    with pytest.raises(NotationError, match="a parameter, or something else"):
        deployer.of().deploy(saved=saved)
    assert deployer.deploy() == {"f": "update"}
    assert SECRET in aws.configuration("shop-dev-f")["Environment"]["Variables"]["NOTATION_RUNTIME"]

    deployer.deploy(with_parameter())
    assert SECRET not in repr(deployer.of().store.read(deployer.of().key))


def test_a_missing_parameter_or_secret_is_named(deployer):
    app = with_parameter().add("secret", "token", name="shop/token").read("f", "token", "arn")
    with pytest.raises(NotationError, match=r"(?s)no parameter /shop/key.*no secret shop/token"):
        deployer.deploy(app)
