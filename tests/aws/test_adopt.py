"""`adopt`, and the permissions that it and a deploy need."""

import json

import pytest

from notation_core.cloud.providers.aws.resources import code
from notation_core.shared.errors import NotationError
from support.aws_apps import KEY, AppSketch, events_app, full_app, orders_app, zipped
from support.permissions import ONLY_IN_MINISTACK, actions_for, listed_for


def listable_app():
    app = full_app()
    app.settings("route")["authorizer"] = None  # moto cannot list authorizers.
    return app


def test_lost_state_is_rebuilt_from_tags_with_no_change_to_the_cloud(aws, tap, deployer):
    deployer.deploy(listable_app())
    before = deployer.of().records()
    deployer.state.unlink()
    tap.clear()
    result = deployer.of().adopt({})
    assert (result.adopted.keys(), result.failed) == (before.keys(), {})
    assert (deployer.plan(), tap.mutations()) == ({}, [])
    deployer.destroy()
    assert aws.inventory() == []


def test_adopting_with_a_later_build_leaves_its_changes_to_the_plan(deployer):
    deployer.deploy(orders_app())
    deployer.state.unlink()
    app = orders_app().add("queue", "new")
    app.settings("route")["path"] = "/other"
    app.code["checkout"] = zipped({"index.mjs": "edited"})
    assert deployer.of(app).adopt({}).absent == ["new", "web-POST /other"]
    plan = deployer.plan()
    assert (plan["checkout"], plan["checkout.live"], plan["new"]) == ("update", "replace", "create")


@pytest.mark.parametrize("is_remembered", [True, False])
def test_what_was_renamed_is_found_by_its_former_id_or_its_name(deployer, is_remembered):
    deployer.deploy(AppSketch().add("table", "old").function("before"))
    deployer.state.unlink()
    app = AppSketch().add("table", "new").function("after")
    asked = {"new": "shop-dev-old", "after": "shop-dev-before"}
    if is_remembered:
        app.settings("new")["renamedFrom"], app.settings("after")["renamedFrom"] = "old", "before"
    deployer.of(app).adopt({} if is_remembered else asked)
    assert deployer.deploy() == {}


def make_by_hand(aws):
    aws.sqs.create_queue(
        QueueName="shop-dev-orders", Attributes={"MessageRetentionPeriod": "999999"}
    )
    aws.s3.create_bucket(Bucket="legacy-files")
    aws.s3.put_bucket_tagging(
        Bucket="legacy-files", Tagging={"TagSet": [{"Key": "a", "Value": "b"}]}
    )
    aws.dynamodb.create_table(
        TableName="Legacy",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
    )
    aws.dynamodb.put_item(TableName="Legacy", Item={"id": {"S": "kept"}})
    aws.events.put_rule(Name="legacy-rule", ScheduleExpression="rate(1 day)")
    role = aws.iam.create_role(RoleName="shared", AssumeRolePolicyDocument=json.dumps({}))["Role"]
    aws.functions.create_function(
        FunctionName="legacy",
        Role=role["Arn"],
        Runtime="nodejs22.x",
        Handler="a.b",
        Code={"ZipFile": zipped({"a.js": ""})},
        Environment={"Variables": {"TOKEN": "their-secret"}},
    )
    api = aws.gateway.create_api(Name="legacy", ProtocolType="HTTP")["ApiId"]
    aws.gateway.create_route(ApiId=api, RouteKey="POST /orders")
    names = {"files": "legacy-files", "items": "Legacy", "checkout": "legacy", "web": api}
    return {**names, "nightly": "legacy-rule", "orders": None}


def test_resources_that_others_made_are_taken_over_on_request(aws, deployer):
    asked = make_by_hand(aws)
    result = deployer.of(listable_app()).adopt({})
    assert (result.adopted, result.not_ours) == ({}, {"orders": "shop-dev-orders"})

    result = deployer.of().adopt(asked)
    assert (result.adopted.keys() - asked.keys(), result.failed) == ({"web-POST /orders"}, {})
    assert "their-secret" not in repr(deployer.of().plan())
    with pytest.raises(NotationError, match="deletes messages older than"):
        deployer.deploy()
    changes = deployer.deploy(allow_data_loss=True)
    assert {changes[id] for id in asked} == {"update"}
    assert deployer.plan() == {}
    assert aws.dynamodb.scan(TableName="Legacy")["Count"] == 1
    assert {"Key": "a", "Value": "b"} in aws.s3.get_bucket_tagging(Bucket="legacy-files")["TagSet"]
    deployer.destroy()
    assert aws.inventory() == ["role shared"]


def test_a_resource_that_lost_its_tag_is_tagged_again(aws, deployer):
    deployer.deploy(orders_app())
    aws.sqs.untag_queue(QueueUrl=deployer.values("orders")["url"], TagKeys=["notation:owner"])
    with pytest.raises(NotationError, match="adopt --resource orders"):
        deployer.plan()
    deployer.of().adopt({"orders": None})
    assert deployer.plan() == {}


def test_a_request_that_cannot_be_met_is_explained(deployer):
    deployer.deploy(AppSketch().add("queue", "a"))
    deployment = deployer.of(AppSketch().add("queue", "a").add("queue", "b"))
    assert "does not exist" in deployment.adopt({"b": None}).failed["b"]
    with pytest.raises(NotationError, match="no resource c"):
        deployment.adopt({"c": None})
    with pytest.raises(NotationError, match="already has a under another name"):
        deployment.adopt({"a": "other"})


def test_every_documented_permission_is_used(aws, tap, deployer, monkeypatch):
    """The `aws` fixture checks the reverse, for every test."""
    monkeypatch.setattr(code, "DIRECT_UPLOAD_LIMIT", 1000)
    statement = {"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    policy = aws.iam.create_policy(PolicyName="cap", PolicyDocument=document)["Policy"]["Arn"]
    deployer.of(listable_app()).adopt(make_by_hand(aws))
    deployer.destroy()

    app = listable_app()
    app.code["checkout"] = zipped({"index.mjs": "a" * 2000})
    deployer.deploy(app)
    deployer.state.unlink()
    deployer.of().adopt({})
    role = deployer.values("checkout-role")["name"]
    aws.iam.untag_role(RoleName=role, TagKeys=["notation:owner"])
    deployer.of().adopt({"checkout-role": None})
    aws.iam.attach_role_policy(RoleName=role, PolicyArn=policy)
    aws.iam.update_assume_role_policy(RoleName=role, PolicyDocument=json.dumps(other_trust()))
    aws.remake_log_group("/aws/lambda/shop-dev-checkout")
    aws.sqs.delete_queue(QueueUrl=deployer.values("failed")["url"])
    app.code["checkout"] = zipped({"index.mjs": "b" * 2000})
    app.settings("checkout").update(permissionsBoundary=policy, reservedConcurrency=None)
    deployer.deploy(app)

    app.settings("checkout").update(permissionsBoundary=None, logRetentionDays=None)
    app.settings("route")["path"] = "/moved"
    app.settings("orders")["delaySeconds"] = 1
    app.settings("items")["indexes"] = []
    app.settings("web")["description"] = "Changed"
    deployer.deploy(app)
    deployer.destroy()

    tagged = events_app().add("tags", None, tags={"team": "a"})
    rules = {"cors": [{"origins": ["*"]}], "lifecycle": [{"expireDays": 1}], "kmsKey": KEY}
    tagged.settings("files").update(rules)
    deployer.deploy(tagged)
    deployer.state.unlink()
    deployer.of().adopt({})
    changed = events_app().add("tags", None, tags={"owner": "b"})
    changed.settings("hook")["auth"] = "iam"
    changed.settings("topic-subscription")["filter"] = None
    changed.settings("news")["displayName"] = "News"
    deployer.deploy(changed)
    deployer.destroy()
    used = {action for call in tap.calls for action in actions_for(call)}
    assert listed_for({action.partition(":")[0] for action in used}) - used == ONLY_IN_MINISTACK


def other_trust():
    statement = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
    return {"Version": "2012-10-17", "Statement": [statement]}
