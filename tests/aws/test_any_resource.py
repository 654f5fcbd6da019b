"""`resource()`, with AWS's schemas, against a Cloud Control that is slow, fails and rewrites."""

import json

import pytest

from notation_core.cloud.providers.aws.cloud_control.published import UnusableTypeError
from notation_core.shared.errors import NotationError
from support.aws_apps import PUBLISHED, AppSketch, construct, output
from support.aws_cloud import error_reply
from support.cloud_control import CloudControl
from support.permissions import actions_for, listed_for

ALARM, REPOSITORY = "AWS::CloudWatch::Alarm", "AWS::ECR::Repository"
SECRET, TRACKER = "AWS::SecretsManager::Secret", "AWS::Location::Tracker"
WATCH = {
    "Namespace": "AWS/SQS",
    "MetricName": "NumberOfMessagesSent",
    "Dimensions": [{"Name": "a", "Value": "1"}, {"Name": "b", "Value": "2"}],
    "Threshold": 5,
    "EvaluationPeriods": 1,
    "ComparisonOperator": "GreaterThanThreshold",
}


@pytest.fixture
def control(tap):
    return CloudControl(tap)


def app_with(type, retain=False, **properties):
    return AppSketch().add("queue", "q").resource(type, "it", properties=properties, retain=retain)


def alarm(**changed):
    properties = {**WATCH, **changed}
    return app_with(ALARM, **{name: each for name, each in properties.items() if each is not None})


def test_it_is_made_patched_and_deleted_and_gives_outputs(aws, tap, control, deployer):
    app = alarm(AlarmActions=[output("q", "arn")], AlarmDescription="old")
    app.function("f").read("f", "it", "Arn").read("f", "it", "identifier")
    deployer.deploy(app)
    assert control.only()["AlarmActions"] == [deployer.values("q")["arn"]]
    assert deployer.of().outputs() == {
        "infra/app#it_Arn": control.only()["Arn"],
        "infra/app#it_identifier": control.only()["AlarmName"],
    }
    assert any(each.event == "waiting" and each.id == "it" for each in deployer.events)

    app.settings("it")["properties"].pop("AlarmDescription")
    app.settings("it")["properties"]["Threshold"] = 6
    assert deployer.deploy(app) == {"it": "update"}
    assert control.patches == [
        [
            {"op": "remove", "path": "/AlarmDescription"},
            {"op": "add", "path": "/Threshold", "value": 6},
        ]
    ]
    assert deployer.plan() == {}
    deployer.destroy()
    assert control.resources == {}
    used = {action for call in tap.calls for action in actions_for(call)}
    assert listed_for({"cloudformation"}) <= used


def test_only_a_real_change_is_drift(control, deployer):
    def as_aws_has_it(properties):
        dimensions = [{**each, "Extra": "x"} for each in properties["Dimensions"]]
        respelt = {"Namespace": properties["Namespace"].lower(), "Dimensions": dimensions[::-1]}
        return {"ActionsEnabled": True, **properties, **respelt}

    control.rewrite = as_aws_has_it
    deployer.deploy(alarm(OKActions=[]))
    del control.only()["OKActions"]
    control.only()["Period"] = 60
    assert deployer.plan() == {}

    for name, value in (
        ("Threshold", 1),
        ("Namespace", "B"),
        ("Dimensions", []),
        ("MetricName", None),
    ):
        control.only()[name] = value
        assert deployer.deploy() == {"it": "update"}
        assert control.only()[name] == WATCH[name]
        assert deployer.plan() == {}
    assert control.only()["Period"] == 60

    control.resources.clear()
    assert deployer.deploy() == {"it": "create"}


def test_a_write_only_property_never_drifts_and_survives_an_update(control, deployer):
    hidden = "correct horse battery"
    source = {"env_source": {"WORD": hidden}}
    deployer.deploy(app_with(SECRET, SecretString={"$env": "WORD"}), **source)
    assert deployer.plan(**source) == {}

    edited = app_with(SECRET, SecretString={"$env": "WORD"}, Description="new")
    assert hidden not in repr(deployer.of(edited, env_source={"WORD": "another"}).plan().changes)
    deployer.deploy(**source)
    assert control.only()["SecretString"] == hidden


def test_an_output_that_is_named_as_a_secret_is_one(control, deployer):
    control.rewrite = lambda properties: {**properties, "ClientSecret": "made by cognito"}
    app = app_with("AWS::Cognito::UserPoolClient", UserPoolId="us-east-1_a").function("f")
    app.read("f", "it", "ClientSecret").read("f", "it", "Name")
    deployer.deploy(app)
    assert deployer.of().outputs()["infra/app#it_ClientSecret"] == "made by cognito"
    assert deployer.of().outputs(redact=True) == {
        "infra/app#it_ClientSecret": "(sensitive)",
        "infra/app#it_Name": None,
    }


def test_a_create_only_property_replaces_it_and_frees_a_kept_name_first(tap, control, deployer):
    def changes(app):
        tap.calls.clear()
        with pytest.raises(NotationError, match="deletes any data that this AWS::"):
            deployer.deploy(app)
        assert deployer.deploy(allow_data_loss=True) == {"it": "replace"}
        return tap.mutations()

    deployer.deploy(app_with(TRACKER, TrackerName="one"))
    assert changes(app_with(TRACKER, TrackerName="two")) == ["CreateResource", "DeleteResource"]
    rekeyed = app_with(TRACKER, TrackerName="two", KmsKeyId="k")
    assert changes(rekeyed) == ["DeleteResource", "CreateResource"]
    assert changes(alarm()) == ["CreateResource", "DeleteResource"]
    assert deployer.deploy(alarm(AlarmName="named")) == {"it": "replace"}
    assert list(control.resources) == [(ALARM, "named")]


def test_a_newer_schema_replaces_nothing(control, deployer):
    deployer.deploy(alarm())
    app = alarm()
    app.schemas[ALARM]["createOnlyProperties"].append("/properties/Namespace")
    assert deployer.plan(app) == {}


def test_what_may_hold_data_needs_consent_or_is_retained(control, deployer):
    logs = "AWS::Logs::LogGroup"
    deployer.deploy(app_with(logs, RetentionInDays=7, DeletionProtectionEnabled=True))
    with pytest.raises(NotationError, match="off DeletionProtectionEnabled; may shorten Retention"):
        deployer.deploy(app_with(logs, RetentionInDays=1))
    deployer.deploy(app_with(logs, True, RetentionInDays=14, DeletionProtectionEnabled=True))
    deployer.deploy(AppSketch().add("queue", "q"))
    assert len(control.resources) == 1


def test_the_apps_tags_join_its_own_and_those_of_others(control, deployer):
    app = app_with(REPOSITORY, Tags=[{"Key": "team", "Value": "own"}])
    deployer.deploy(app.add("tags", None, tags={"team": "app", "stage": "dev"}))
    control.only()["Tags"].append({"Key": "theirs", "Value": "x"})
    assert deployer.plan() == {}
    assert {each["Key"]: each["Value"] for each in control.only()["Tags"]}["team"] == "own"

    deployer.deploy(app_with(REPOSITORY))
    assert control.only()["Tags"] == [{"Key": "theirs", "Value": "x"}]


class Died(BaseException):
    """As if the process were killed: nothing handles it."""


def die_at(tap, number, after):
    """At that call to Cloud Control, before AWS has it or after."""
    seen = []

    def hook(call, *_):
        seen.extend([call] if call.service == "cloudcontrol" else [])
        if len(seen) == number + 1:
            seen.append(None)
            raise Died

    hooks = tap.after if after else tap.before
    hooks.insert(0, hook)
    return lambda: hooks.remove(hook)


@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("number", range(5))
def test_a_create_that_dies_anywhere_ends_with_one_resource(
    tap, control, deployer, name, after, number
):
    deployer.deploy(AppSketch().add("queue", "q"))
    restore = die_at(tap, number, after)
    with pytest.raises(Died):
        deployer.deploy(alarm(AlarmName=name))
    restore()
    tap.calls.clear()
    deployer.plan()
    assert tap.mutations() == []

    deployer.deploy()
    control.finish_all()
    assert control.only()["Threshold"] == 5 and deployer.plan() == {}


def test_what_a_dead_run_asked_for_is_found_even_if_the_app_drops_it(tap, control, deployer):
    deployer.deploy(AppSketch().add("queue", "q"))
    restore = die_at(tap, 1, after=False)
    with pytest.raises(Died):
        deployer.deploy(alarm())
    restore()
    assert deployer.deploy(AppSketch().add("queue", "q")) == {"it": "delete"}
    control.finish_all()
    assert control.resources == {}


def test_an_update_that_dies_is_undone_if_the_app_goes_back(tap, control, deployer):
    deployer.deploy(alarm())
    restore = die_at(tap, 3, after=False)
    with pytest.raises(Died):
        deployer.deploy(alarm(AlarmDescription="new"))
    restore()
    control.finish_all()
    assert control.only()["AlarmDescription"] == "new"

    deployer.deploy(alarm())
    assert "AlarmDescription" not in control.only()


def test_a_lost_answer_makes_no_second_resource(tap, control, deployer):
    def lose_once(call):
        if call.operation == "CreateResource" and not control.requests:
            control._answer(call)
            return error_reply("ServiceUnavailable", status=503)

    tap.before.insert(0, lose_once)
    deployer.deploy(alarm(AlarmName="named"))
    assert len(control.requests) == 1


@pytest.mark.parametrize("is_made", [False, True])
def test_a_failed_create_says_why_and_the_next_deploy_finishes_it(control, deployer, is_made):
    control.failures.append(("NotStabilized", is_made))
    assert deployer.of(alarm()).deploy().failed == {"it": "NotStabilized: injected"}
    assert deployer.deploy() == {"it": "update" if is_made else "create"}
    assert len(control.resources) == 1 and deployer.plan() == {}


def test_a_name_that_others_have_is_never_taken_unless_it_is_adopted(control, deployer):
    theirs = control.resources[ALARM, "named"] = {"AlarmName": "named", **WATCH, "Threshold": 1}
    assert "named already exists" in deployer.of(alarm(AlarmName="named")).deploy().failed["it"]
    deployer.destroy()
    assert control.only() is theirs

    deployer.deploy(AppSketch().add("queue", "q"))
    assert deployer.of(alarm(AlarmName="named")).adopt({}).not_ours.keys() == {"it"}
    deployer.of(alarm()).adopt({"it": "named"})
    assert deployer.deploy() == {"it": "update"}
    assert control.only()["Threshold"] == 5


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"Treshold": 1}, "properties has no Treshold\n  help: did you mean Threshold?"),
        ({"Threshold": "5"}, "properties.Threshold should be a number"),
        ({"Statistic": "sum"}, 'Statistic cannot be "sum"\n  help: did you mean Sum?'),
        ({"Dimensions": [{"Name": "a"}]}, "properties.Dimensions[0] needs Value"),
        ({"AlarmName": "x" * 256}, "AlarmName should have at most 255 characters"),
        ({"Arn": "mine"}, "properties.Arn is read-only"),
        ({"ThresholdMetricId": "a"}, "cannot have both Threshold and ThresholdMetricId"),
        ({"AlarmActions": [construct("q")]}, "give a construct as its arn or its name"),
    ],
)
def test_a_property_that_the_schema_refuses_stops_the_build_at_its_line(changed, message):
    report = alarm(**changed).report()
    assert "app.ts:2:1" in report
    assert " ".join(message.split()) in " ".join(report.split())


def test_a_type_that_cannot_be_used_is_refused():
    with pytest.raises(UnusableTypeError, match="no way to read one"):
        PUBLISHED.schema_of("AWS::SQS::QueuePolicy")
    with pytest.raises(UnusableTypeError, match="has no resource type") as refusal:
        PUBLISHED.schema_of("AWS::Cloudwatch::Alarm")
    assert refusal.value.help == f"did you mean {ALARM}?"


def test_the_assembly_holds_no_schema():
    assert len(json.dumps(alarm().configs()["it"])) < 600


def test_it_is_adopted_although_what_it_refers_to_is_not_there_yet(control, deployer):
    control.resources[TRACKER, "theirs"] = {"TrackerName": "theirs", "KmsKeyId": "old"}
    app = app_with(TRACKER, TrackerName="theirs", KmsKeyId=output("q", "arn"))
    assert deployer.of(app).adopt({"it": None}).adopted.keys() == {"it"}
    assert deployer.plan()["it"] == "replace"


def test_a_failed_create_never_takes_what_had_its_name(tap, control, deployer):
    """This type is identified by an ARN, so its name cannot be looked up beforehand."""
    app = app_with("AWS::SNS::Topic", TopicName="theirs")
    control.failures.append(("AccessDenied", False))
    assert not deployer.of(app).deploy().ok
    [request] = control.requests.values()
    theirs = control.resources[request["key"]] = {"TopicName": "theirs"}

    deployer.destroy()
    assert control.only() is theirs


def test_a_replacement_that_lands_on_the_old_resource_deletes_nothing(tap, control, deployer):
    deployer.deploy(app_with("AWS::SNS::Topic"))
    [(_, identifier)] = control.resources

    def upsert(call):
        if call.operation == "CreateResource":
            control.resources.clear()
            wanted = {**json.loads(call.params["DesiredState"]), "TopicArn": identifier}
            call.params["DesiredState"] = json.dumps(wanted)

    tap.before.insert(0, upsert)
    replaced = app_with("AWS::SNS::Topic", FifoTopic=True)
    assert deployer.deploy(replaced, allow_data_loss=True) == {"it": "replace"}
    assert control.only()["FifoTopic"] and deployer.plan() == {}


def test_a_change_to_its_identifier_replaces_it_whatever_the_schema_says():
    record = {"HostedZoneId": "Z", "Name": "a.test", "Type": "A"}
    traits = app_with("AWS::Route53::RecordSet", **record).configs()["it"]["traits"]
    assert set(record) <= set(traits["create_only"])
