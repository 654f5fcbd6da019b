import pytest

from notation_core.shared.errors import NotationError
from support.aws_apps import AppSketch, grant
from support.aws_cloud import ACCOUNT

ARN = f"arn:aws:sns:us-east-1:{ACCOUNT}:shop-dev-alerts"


def alerts(**settings):
    return AppSketch().add("topic", "alerts", **settings)


def test_a_topic_is_made_changed_adopted_and_deleted(aws, deployer):
    assert deployer.deploy(alerts(displayName="Shop")) == {"alerts": "create"}
    assert aws.sns.get_topic_attributes(TopicArn=ARN)["Attributes"]["DisplayName"] == "Shop"
    assert deployer.deploy(alerts()) == {"alerts": "update"}
    assert deployer.plan() == {}

    aws.sns.untag_resource(ResourceArn=ARN, TagKeys=["notation:owner"])
    deployer.state.unlink()
    deployer.of().adopt({"alerts": None})
    assert deployer.plan() == {}

    with pytest.raises(NotationError, match="deletes its subscriptions"):
        deployer.of().destroy()
    deployer.destroy()
    assert aws.sns.list_topics()["Topics"] == []


def test_someone_elses_topic_is_left_alone(aws, deployer):
    aws.sns.create_topic(Name="shop-dev-alerts")
    with pytest.raises(NotationError, match="its name is taken, and it is not ours"):
        deployer.deploy(alerts())
    assert aws.sns.list_tags_for_resource(ResourceArn=ARN)["Tags"] == []


def test_a_function_may_publish_and_read_the_outputs(deployer):
    app = alerts().function("f", grants=[grant("alerts", "Publish")])
    deployer.deploy(app.read("f", "alerts", "arn").read("f", "alerts", "name"))
    allowed = {"Effect": "Allow", "Action": ["sns:Publish"], "Resource": [ARN]}
    assert allowed in deployer.values("f-policy")["statements"]
    assert [*deployer.values("f")["delivery"]["outputs"].values()] == [ARN, "shop-dev-alerts"]
