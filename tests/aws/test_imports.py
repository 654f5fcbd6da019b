"""One app's use of another's constructs: what is deployed, and what neither may then do."""

import json

import pytest

from notation_core.cloud.deploy import other_apps
from notation_core.cloud.state import open_store
from notation_core.cloud.state.model import Lock, LockedError, StateKey
from notation_core.shared.errors import NotationError
from support.aws_apps import KEY, AppSketch, by_environment, construct, grant, output
from support.aws_cloud import Deployer, error_reply
from support.cloud_control import CloudControl


@pytest.fixture(params=["sqlite"])
def deployers(request, aws, tmp_path):
    """The owner's and the user's, with one store."""
    state = tmp_path / "state.db"
    if request.param == "s3":
        aws.s3.create_bucket(Bucket="state")
        state = "s3://state/apps"
    both = Deployer(tmp_path / "owner"), Deployer(tmp_path / "user")
    for each in both:
        each.state = state
    return both


def owner_app(**queue):
    return AppSketch("mail").add("queue", "outbox", **queue).add("queue", "unused")


def user_app(owner, id="outbox"):
    app = AppSketch().importing(owner)
    app.function("send", grants=[grant(f"mail.{id}", "SendMessage")])
    return app.read("send", f"mail.{id}", "url")


def allowed(aws, deployer, function):
    role = deployer.values(f"{function}-role")["name"]
    [name] = aws.iam.list_role_policies(RoleName=role)["PolicyNames"]
    return json.dumps(aws.iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"])


def test_each_kind_is_granted_and_wired_and_left_as_its_owner_has_it(aws, deployers):
    owners, users = deployers
    owner = AppSketch("mail").add("queue", "q", kmsKey=KEY).add("table", "t", stream=True)
    owner.add("bucket", "b").add("topic", "n").add("bus", "e").add("api", "web").function("own")
    owner.notify("b", "own.upload", prefix="theirs/")
    user = AppSketch().importing(owner)
    grants = [grant("mail.q", "SendMessage"), grant("mail.own", "InvokeFunction")]
    user.function("f", grants=grants, environment={"API": output("mail.web", "url")})
    user.consume("mail.q", "f.a").stream("mail.t", "f.b").notify("mail.b", "f.c", prefix="ours/")
    user.subscribe("mail.n", "f.d").rule("r", {"source": ["x"]}, "f.e", bus=construct("mail.e"))
    owners.deploy(owner)
    before = aws.inventory()

    users.deploy(user)

    assert users.plan() == owners.plan() == {}
    added = {line.split()[0] for line in set(aws.inventory()) - set(before)}
    assert added.isdisjoint({"queue", "table", "bucket", "topic", "bus", "api"})
    assert {"mapping", "subscription", "rule"} <= added
    variables = aws.configuration("shop-dev-f")["Environment"]["Variables"]
    assert variables["API"] == owners.values("web")["url"]
    policy = allowed(aws, users, "f")
    assert all(
        arn in policy for arn in (KEY, owners.values("q")["arn"], owners.values("own")["arn"])
    )

    owners.deploy(owner.notify("b", "own.more", prefix="more/"))
    assert users.plan() == {}
    owner.settings("t")["stream"] = False
    with pytest.raises(NotationError, match=r"delete t-stream .*: shop uses it"):
        owners.deploy(owner)
    assert "give the table stream: true" in user.report()

    users.destroy()
    owners.destroy()
    assert aws.inventory() == []


def test_what_is_not_deployed_in_this_environment_stops_a_deploy_but_not_a_plan(tap, deployers):
    owners, users = deployers
    owners.deploy(owner_app(), env="prod")
    tap.clear()
    with pytest.raises(
        NotationError, match=r"mail\.outbox: this state has nothing for mail in dev"
    ):
        users.deploy(user_app(owner_app()))
    assert tap.mutations() == []
    assert users.plan()["send"] == "create"
    with pytest.raises(NotationError, match="have not deployed"):
        users.of().plan_to_save()

    newer = owner_app().add("queue", "new")
    with pytest.raises(NotationError, match=r"mail in prod has no new\.arn yet"):
        users.deploy(user_app(newer, "new"), env="prod")


@pytest.mark.parametrize("deployers", ["sqlite", "s3"], indirect=True)
def test_what_another_app_uses_is_not_deleted_until_it_stops(aws, tap, deployers):
    owners, users = deployers
    owners.deploy(owner_app())
    users.deploy(user_app(owner_app()))
    tap.clear()

    for edited in (owner_app().without("outbox"), owner_app(fifo=True)):
        with pytest.raises(NotationError, match=r"outbox \(aws/sqs/Queue\): shop uses it"):
            owners.deploy(edited, allow_data_loss=True)
    with pytest.raises(NotationError, match="shop uses it"):
        owners.destroy()
    assert tap.mutations() == []
    assert owners.deploy(owner_app().without("unused"), True) == {"unused": "delete"}

    # The old code still runs after a deploy that fails.
    tap.before.append(lambda call: call.mutates and error_reply("AccessDenied"))
    assert not users.of(AppSketch().function("send")).deploy().ok
    tap.clear()
    with pytest.raises(NotationError, match="shop uses it"):
        owners.destroy()

    users.deploy()
    owners.destroy()


def test_a_renamed_construct_keeps_its_consumers_and_its_protection(deployers):
    owners, users = deployers
    owners.deploy(owner_app())
    users.deploy(user_app(owner_app()).consume("mail.outbox", "send.take"))
    mapping = users.values("mail.outbox-send-consumer")["uuid"]
    renamed = AppSketch("mail").add("queue", "sent", renamedFrom="outbox").add("queue", "unused")

    owners.deploy(renamed)
    with pytest.raises(NotationError, match=r"delete sent .*: shop uses it"):
        owners.destroy()
    users.deploy(user_app(renamed, "sent").consume("mail.sent", "send.take"))

    assert users.values("mail.sent-send-consumer")["uuid"] == mapping


def test_only_a_new_use_needs_the_owners_lock(deployers, monkeypatch):
    owners, users = deployers
    monkeypatch.setattr(other_apps, "_PAUSES_SECONDS", (0,))
    owners.deploy(owner_app())
    users.deploy(user_app(owner_app()))
    with open_store(owners.state).locked(StateKey("mail", "dev"), Lock.new("deploy")):
        assert users.deploy(user_app(owner_app()).add("topic", "more"))
        with pytest.raises(LockedError, match="mail in dev is locked"):
            users.deploy(user_app(owner_app(), "unused").add("topic", "more"))


def test_what_the_owner_deletes_after_the_users_plan_stops_the_user(tap, deployers):
    owners, users = deployers
    owners.deploy(owner_app())

    def review(_):
        owners.deploy(owner_app().without("outbox"), allow_data_loss=True)
        tap.clear()

    with pytest.raises(NotationError, match="mail in dev has no outbox"):
        users.of(user_app(owner_app())).deploy(review=review)
    assert tap.mutations() == []


def test_the_owners_settings_are_those_of_the_environment(aws, deployers):
    owners, users = deployers
    owner = owner_app(kmsKey=by_environment(prod=KEY, default=None))
    for env, has_key in (("dev", False), ("prod", True)):
        owners.deploy(owner, env=env)
        users.deploy(user_app(owner), env=env)
        statements = users.of(env=env).records()["send-policy"].params["statements"]
        assert (KEY in json.dumps(statements)) == has_key


def test_what_the_owner_only_looks_up_needs_no_deploy_of_it(aws, deployers):
    aws.ssm.put_parameter(Name="/rate", Value="7", Type="String")
    owner = AppSketch("mail").add("parameter", "rate", name="/rate")
    user = AppSketch().importing(owner)
    deployers[1].deploy(user.function("f", environment={"RATE": output("mail.rate", "value")}))
    assert aws.configuration("shop-dev-f")["Environment"]["Variables"]["RATE"] == "7"


def test_a_new_key_is_a_gap_unless_its_users_have_it_first(deployers):
    owners, users = deployers
    plain, keyed = owner_app(), owner_app(kmsKey=KEY)

    def gaps():
        return [gap for change in owners.of(keyed).plan().gaps for gap in change.gaps]

    owners.deploy(plain)
    users.deploy(user_app(plain))
    assert gaps() == ["shop cannot use it with this kms_key until it is deployed too"]
    users.deploy(user_app(keyed))
    assert gaps() == []

    owners.deploy(keyed)
    with pytest.raises(NotationError, match="mail in dev has it with another kms_key"):
        users.deploy(user_app(plain))


def test_the_key_may_be_another_of_the_owners_constructs(aws, tap, deployers):
    owners, users = deployers
    CloudControl(tap)
    owner = owner_app(kmsKey=output("key", "Arn")).resource("AWS::KMS::Key", "key")
    owners.deploy(owner)
    users.deploy(user_app(owner))
    assert owners.values("key")["outputs"]["Arn"] in allowed(aws, users, "send")
