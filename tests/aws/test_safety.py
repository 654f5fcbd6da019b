"""Consent, ownership and secrets, against moto."""

import json
from dataclasses import replace

import pytest

from notation_core.cli.plan_views import plan_json, plan_markdown
from notation_core.shared.errors import NotationError
from support.aws_apps import AppSketch, full_app, grant, orders_app, zipped
from support.aws_cloud import error_reply

FUNCTION = "shop-dev-checkout"
LOGS = f"/aws/lambda/{FUNCTION}"


def one(type, **settings):
    app = AppSketch().add("queue", "stays")
    return app.function("x", **settings) if type == "lambda" else app.add(type, "x", **settings)


def shown(deployment):
    plan = deployment.plan()
    text = plan_markdown(plan, deployment.assembly, verbose=True)
    return text + json.dumps(plan_json(plan, deployment.assembly))


@pytest.mark.parametrize(
    ("type", "before", "after", "loss"),
    [
        ("lambda", {}, None, "x-logs .*deletes its data"),
        ("lambda", {}, {"logRetentionDays": 30}, "older than 30 days"),
        ("lambda", {"logRetentionDays": 30}, {"logRetentionDays": 7}, "older than 7 days"),
        ("queue", {}, {"retentionSeconds": 60}, "older than 60 seconds"),
        ("queue", {"retain": True}, {}, "turns off retain"),
        ("table", {}, {"ttlAttribute": "until"}, "whose until has passed"),
        ("table", {"deletionProtection": True}, {}, "turns off deletion protection"),
        ("table", {}, {"pointInTimeRecovery": False}, "turns off point-in-time"),
        ("bucket", {"versioned": True}, {}, "turns off versioning"),
    ],
)
def test_what_destroys_data_needs_consent_and_its_reverse_does_not(
    tap, deployer, type, before, after, loss
):
    deployer.deploy(one(type, **before))
    tap.clear()
    with pytest.raises(NotationError, match=f"{loss}(.|\n)*--allow-data-loss"):
        deployer.deploy(AppSketch().add("queue", "stays") if after is None else one(type, **after))
    assert tap.mutations() == []
    deployer.deploy(allow_data_loss=True)
    assert deployer.plan() == {}
    deployer.deploy(one(type, **before))


def test_undoing_a_longer_retention_that_was_set_by_hand_needs_consent(aws, deployer):
    deployer.deploy(one("lambda", logRetentionDays=7))
    aws.logs.put_retention_policy(logGroupName="/aws/lambda/shop-dev-x", retentionInDays=365)
    with pytest.raises(NotationError, match="older than 7 days"):
        deployer.deploy()


def test_protection_stops_a_destroy_before_any_change_even_if_set_by_hand(aws, tap, deployer):
    deployer.deploy(orders_app().add("table", "items"))
    aws.dynamodb.update_table(TableName="shop-dev-items", DeletionProtectionEnabled=True)
    tap.clear()
    with pytest.raises(NotationError, match=r"items .*it has deletion protection"):
        deployer.destroy()
    assert tap.mutations() == []


def test_only_a_new_table_gets_point_in_time_recovery_unasked(aws, deployer):
    def status():
        backups = aws.dynamodb.describe_continuous_backups(TableName="shop-dev-x")
        recovery = backups["ContinuousBackupsDescription"]["PointInTimeRecoveryDescription"]
        return recovery["PointInTimeRecoveryStatus"]

    deployer.deploy(one("table"))
    assert status() == "ENABLED"
    off = {"PointInTimeRecoveryEnabled": False}
    aws.dynamodb.update_continuous_backups(
        TableName="shop-dev-x", PointInTimeRecoverySpecification=off
    )
    deployer.deploy(one("table", deletionProtection=True))
    assert status() == "DISABLED"
    deployer.deploy(one("table", deletionProtection=True, pointInTimeRecovery=True))
    assert status() == "ENABLED"


@pytest.mark.parametrize("type", ["table", "bucket", "queue"])
def test_what_is_retained_outlives_the_app_and_can_be_adopted_again(aws, deployer, type):
    deployer.deploy(one(type, retain=True))
    before = aws.inventory()
    [change] = [
        c for c in deployer.of(AppSketch().add("queue", "stays")).plan().changes if c.removes
    ]
    assert (change.is_retained, change.losses) == (True, ())
    deployer.deploy()
    assert (aws.inventory(), list(deployer.of().records())) == (before, ["stays"])

    with pytest.raises(NotationError, match="notation adopt"):
        deployer.deploy(one(type, retain=True))
    assert list(deployer.of().adopt({}).adopted) == ["x"]
    assert deployer.plan() == {}
    deployer.destroy()
    assert aws.inventory() == [line for line in before if "stays" not in line]


def test_a_retained_table_is_not_replaced(deployer):
    deployer.deploy(one("table", retain=True))
    with pytest.raises(NotationError, match="retained under the name that the new one needs"):
        deployer.plan(one("table", retain=True, sortKey={"name": "at"}))


def test_a_replaced_table_takes_no_function_down_early(aws, tap, deployer):
    def app(function, **table):
        sketch = AppSketch().add("table", "items", **table).add("api", "web")
        sketch.function(function, grants=[grant("items", "Query")])
        return sketch.route("web", "GET /", f"{function}.get")

    deployer.deploy(app("old"))
    plan = deployer.of(app("new", sortKey={"name": "at"})).plan()
    assert [change.id for change in plan.gaps] == ["items"]
    tap.clear()
    deployer.deploy(allow_data_loss=True)
    before_the_switch = tap.mutations()[: tap.mutations().index("UpdateRoute")]
    assert [name for name in before_the_switch if name.startswith("Delete")] == ["DeleteTable"]


def test_gaps_are_shown(deployer):
    def app(api, key, handler):
        index = {"name": "by-key", "partitionKey": {"name": key}}
        sketch = AppSketch().add("api", api).add("table", "items", indexes=[index])
        sketch.code["f"] = zipped({"index.mjs": handler})
        return sketch.add("lambda", "f", code={"type": "zip", "path": "f.zip"}, handler=handler)

    deployer.deploy(app("web", "user", "a.run"))
    text = shown(deployer.of(app("site", "day", "b.run")))
    assert f"GAP: {deployer.values('web')['url']} stops answering" in text
    assert "GAP: the index by-key is deleted before" in text
    assert "GAP: callers by name may get the old code with the new handler" in text


def test_a_caller_by_name_keeps_the_old_variables_until_the_new_code_is_in(tap, deployer):
    deployer.deploy(AppSketch().function("f", environment={"OLD": "1"}))
    tap.clear()
    deployer.deploy(AppSketch().function("f", "edited", environment={"NEW": "2"}))
    steps = [
        sorted(call.params.get("Environment", {}).get("Variables", ["code"]))
        for call in tap.calls
        if call.mutates
    ]
    assert steps == [["NEW", "NOTATION_RUNTIME", "OLD"], ["code"], ["NEW", "NOTATION_RUNTIME"]]


def test_old_versions_are_pruned_but_not_others(aws, deployer):
    app = orders_app()
    deployer.deploy(app)
    for number in range(5):
        app.code["checkout"] = zipped({"index.mjs": str(number)})
        deployer.deploy(app)
        versions = aws.functions.list_versions_by_function(FunctionName=FUNCTION)["Versions"]
        assert len(versions) == 3  # With $LATEST.
    assert deployer.plan() == {}
    [alias] = aws.functions.list_aliases(FunctionName=FUNCTION)["Aliases"]
    live = aws.configuration(f"{FUNCTION}:{alias['Name']}")
    assert live["CodeSha256"] == aws.configuration(FUNCTION)["CodeSha256"]
    deployer.destroy()


def test_an_alias_that_was_moved_by_hand_is_moved_back(aws, deployer):
    deployer.deploy(orders_app())
    name = deployer.values("checkout.live")["name"]
    aws.functions.update_alias(FunctionName=FUNCTION, Name=name, FunctionVersion="$LATEST")
    assert deployer.deploy() == {"checkout.live": "update"}
    assert deployer.plan() == {}


def test_new_code_waits_for_its_grant_and_old_code_keeps_its_own_while_it_runs(
    connections, tap, deployer, monkeypatch
):
    def app(queue):
        sketch = AppSketch().add("queue", "a").add("queue", "b").add("api", "web")
        sketch.function("f", queue, timeout=20, grants=[grant(queue, "SendMessage")])
        return sketch.route("web", "GET /", "f.get")

    monkeypatch.setattr(connections[1], "lag_seconds", 10)
    deployer.deploy(app("a"))
    assert deployer.waits == []
    order = []
    tap.before.append(lambda call: call.mutates and order.append(call.operation))
    replace(deployer.of(app("b")), sleep=lambda seconds: order.append(seconds > 20)).deploy()
    new_code = ["UpdateFunctionCode", "PublishVersion", "UpdateAlias"]
    assert order == ["PutRolePolicy", False, *new_code, True, "PutRolePolicy"]


def test_grants_that_fit_only_apart_are_refused_before_any_change(deployer):
    def app(prefix):
        arns = [f"arn:aws:s3:::{prefix}{number:060}" for number in range(90)]
        return AppSketch().function("f", grants=[{"actions": ["s3:GetObject"], "resources": arns}])

    deployer.deploy(app("a"))
    with pytest.raises(NotationError, match="deploy the removals first"):
        deployer.plan(app("b"))


def test_an_older_build_renames_back_and_deletes_nothing(tap, deployer):
    def app(id, **renamed):
        return AppSketch().add("table", id, **renamed)

    for each in (app("a"), app("b", renamedFrom="a"), app("c", renamedFrom="b")):
        deployer.deploy(each)
    tap.clear()
    for each in (app("b"), app("c"), app("a")):
        assert deployer.deploy(each) == {}
    assert (tap.mutations(), list(deployer.of().records())) == ([], ["a"])


def test_other_state_stops_before_any_change_even_with_other_names(tap, deployer, tmp_path):
    deployer.deploy(orders_app())
    deployer.state = tmp_path / "another.db"
    tap.clear()
    for app in (orders_app(), AppSketch().add("api", "site"), AppSketch().function("other")):
        with pytest.raises(NotationError, match=r"other state deployed(.|\n)*notation adopt"):
            deployer.deploy(app.add("queue", "new"))
    assert tap.mutations() == []
    deployer.deploy(orders_app(), env="dev-2")


TAGS = {
    "checkout": ("GetFunction", "ListTags"),
    "checkout-role": ("GetRole",),
    "orders": ("ListQueueTags",),
    "items": ("ListTagsOfResource",),
    "files": ("GetBucketTagging",),
    "nightly": ("ListTagsForResource",),
}


def test_a_tag_that_does_not_show_never_makes_state_forget(aws, tap, deployer):
    deployer.deploy(full_app())
    everything = aws.inventory()

    def hide(call, reply):
        if call.operation in operations and call.service != "logs":
            reply.get("Role", reply).pop("Tags", None)
            reply["TagSet"] = []

    tap.after.append(hide)
    for id, operations in TAGS.items():  # noqa: B007
        with pytest.raises(NotationError, match=f"adopt --resource {id}`"):
            deployer.deploy()
    operations = TAGS["checkout"]
    assert "checkout" in deployer.of().destroy(allow_data_loss=True).failed
    assert "checkout" in deployer.of().records()
    assert f"function {FUNCTION}" in set(everything) & set(aws.inventory())


def test_a_queue_that_is_called_missing_but_is_listed_is_not_forgotten(tap, deployer):
    deployer.deploy(one("queue"))
    denied = error_reply("AWS.SimpleQueueService.NonExistentQueue")
    tap.before.append(lambda call: call.operation == "GetQueueUrl" and denied)
    for action in (deployer.plan, deployer.destroy):
        with pytest.raises(NotationError, match="you may lack permission"):
            action()
    assert len(deployer.of().records()) == 2


def test_a_log_group_that_lambda_made_again_is_taken_back(aws, deployer):
    app = orders_app()
    app.settings("checkout")["logRetentionDays"] = 7
    deployer.deploy(app)
    for leave_state in (False, True):
        if leave_state:
            deployer.destroy()
        aws.remake_log_group(LOGS)
        deployer.deploy()
        assert deployer.plan() == {}
        assert deployer.values("checkout-logs")["tagged"]


def test_a_role_that_is_made_again_has_another_arn(aws, deployer):
    deployer.deploy(orders_app())
    before, role = aws.configuration(FUNCTION)["Role"], deployer.values("checkout-role")["name"]
    [policy] = aws.iam.list_role_policies(RoleName=role)["PolicyNames"]
    aws.iam.delete_role_policy(RoleName=role, PolicyName=policy)
    aws.iam.delete_role(RoleName=role)
    deployer.deploy()
    live = aws.configuration(f"{FUNCTION}:{deployer.values('checkout.live')['name']}")
    assert before != live["Role"] == deployer.values("checkout-role")["arn"]
    assert deployer.plan() == {}


def test_a_boundary_is_set_and_one_from_an_administrator_stays(aws, deployer):
    statement = {"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    arn = aws.iam.create_policy(PolicyName="cap", PolicyDocument=document)["Policy"]["Arn"]
    deployer.deploy(one("lambda", permissionsBoundary=arn))
    role = {"RoleName": deployer.values("x-role")["name"]}
    assert "PermissionsBoundary" in aws.iam.get_role(**role)["Role"]
    deployer.deploy(one("lambda"))
    assert "PermissionsBoundary" not in aws.iam.get_role(**role)["Role"]
    aws.iam.put_role_permissions_boundary(PermissionsBoundary=arn, **role)
    assert deployer.plan() == {}


def test_a_change_of_ttl_attribute_is_refused_and_expiry_stays_on(deployer):
    deployer.deploy(one("table", ttlAttribute="old"))
    with pytest.raises(NotationError, match="wait an hour"):
        deployer.deploy(one("table", ttlAttribute="new"), allow_data_loss=True)


def test_a_rule_is_enabled_only_once_it_has_its_target(aws, tap, deployer):
    app = AppSketch().function("f").schedule("tick", {"cron": "* * * * ? *"}, "f.run")
    tap.before.append(lambda call: call.operation == "PutTargets" and error_reply("AccessDenied"))
    for _ in range(2):
        assert not deployer.of(app).deploy().ok
        assert aws.events.describe_rule(Name="shop-dev-tick")["State"] == "DISABLED"
    tap.clear()
    deployer.deploy()
    assert aws.events.describe_rule(Name="shop-dev-tick")["State"] == "ENABLED"


def test_a_new_schedule_in_the_past_is_refused(deployer):
    def app(**settings):
        return (
            AppSketch().function("f").schedule("s", {"once": "2020-01-01T09:00"}, "f.r", **settings)
        )

    with pytest.raises(NotationError, match="is in the past"):
        deployer.plan(app())
    deployer.deploy(app(enabled=False))
    assert deployer.deploy(app()) == {"s": "update"}


def test_a_variable_that_was_set_by_hand_is_not_shown(aws, deployer):
    deployer.deploy(AppSketch().function("f", environment={"MODE": "plain"}))
    variables = {"MODE": "hand-made-one", "EXTRA": "hand-made-two"}
    aws.functions.update_function_configuration(
        FunctionName="shop-dev-f", Environment={"Variables": variables}
    )
    text = shown(deployer.of())
    assert "hand-made" not in text
    assert 'variables.MODE: (sensitive) -> "plain"' in text


@pytest.mark.parametrize("value", ["dev", "shop", "checkout", "us-east-1"])
def test_a_secret_that_is_also_in_names_marks_none_of_them(deployer, value):
    app = orders_app().add("table", "checkout_items")
    app.settings("checkout")["environment"] = {"STAGE": {"$env": "STAGE"}}
    deployer.deploy(app, env_source={"STAGE": value})
    marked = {id: each.secret_paths for id, each in deployer.of().records().items()}
    assert {id: paths for id, paths in marked.items() if paths} == {
        "checkout": (("estimate", "variables", "STAGE"), ("variables", "STAGE"))
    }


def test_a_secret_in_one_statement_hides_only_itself(deployer):
    def app(*actions):
        secret = {"actions": ["kms:Decrypt"], "resources": [{"$env": "KEY"}]}
        return AppSketch().add("queue", "q").function("f", grants=[secret, grant("q", *actions)])

    deployer.deploy(app("SendMessage"), env_source={"KEY": "arn:aws:kms:r:1:key/old-secret"})
    rotated = {"KEY": "arn:aws:kms:r:1:key/new-secret"}
    text = shown(deployer.of(app("SendMessage", "PurgeQueue"), env_source=rotated))
    assert "sqs:PurgeQueue" in text.partition('"differences": [{')[2]
    assert "-secret" not in text

    # Also while the policy has both.
    deployment, states = deployer.of(env_source=rotated), []
    deployment.on_event = lambda event: (
        event.id == "f-policy" and states.append(shown(deployer.of()))
    )
    assert deployment.deploy().ok
    assert not any("-secret" in each for each in states)


def test_one_environment_deploys_to_two_regions_and_accounts(deployer):
    def names(account, region):
        deployment = deployer.of(AppSketch().function("f").add("bucket", "files-"))
        deployment.resolver.identities["aws"] = {"account": account, "region": region}
        wanted = deployment.plan().wanted
        return wanted["f-role"].values["name"], wanted["files-"].values["name"]

    here, there, theirs = names("1", "eu-west-1"), names("1", "us-east-1"), names("2", "eu-west-1")
    assert here[0] != there[0]
    assert len({here[1], there[1], theirs[1]}) == 3
    assert here[1].startswith("shop-dev-files-")
    assert here[1][-1].isalnum()


def test_a_wildcard_grant_means_only_what_the_construct_offers():
    app = AppSketch().add("table", "t").add("bucket", "b")
    app.function("f", grants=[grant("t", "Delete*"), grant("b", "*")])
    actions = {a for each in app.configs()["f-policy"]["statements"] for a in each["Action"]}
    assert {each for each in actions if each.startswith("dynamodb")} == {"dynamodb:DeleteItem"}
    assert "s3:GetObject" in actions
    assert not any("*" in each or "Policy" in each for each in actions)
