"""The settings that moto lacks or ignores."""

from types import SimpleNamespace

import pytest

from support.aws_apps import KEY, AppSketch
from support.aws_cloud import Tap
from support.permissions import ONLY_IN_MINISTACK, actions_for

FUNCTION = {
    "vpc": {"subnetIds": ["subnet-1"], "securityGroupIds": ["sg-1"]},
    "tracing": True,
    "ephemeralStorage": 1024,
    "kmsKey": KEY,
}


@pytest.fixture(scope="module")
def module_tap(ministack):
    # A client copies its session's hooks when it is made.
    ministack.session._clients.clear()
    return Tap(ministack.session.boto)


@pytest.fixture
def tap(module_tap):
    yield module_tap
    module_tap.clear()


def web(source="old", api=None, **settings):
    app = AppSketch().add("api", "web", **(api or {})).function("f", source, **settings)
    return app.route("web", "$default", "f.all")


def deploy(stage, app):
    built = app.build(stage.folder / "builds/production")
    mutations = stage.deploy(built)
    assert stage.plan(built) == {}
    return {id: each.values for id, each in stage.deployment(built).records().items()}, mutations


def test_a_functions_settings_reach_its_version_and_go_again(stage):
    def served():
        name = f"shop-dev-f:{values['f.live']['name']}"
        actual = stage.account.configuration(name)
        return (
            actual.get("VpcConfig", {}).get("SubnetIds") or [],
            actual["TracingConfig"]["Mode"],
            actual["EphemeralStorage"]["Size"],
            actual.get("KMSKeyArn") or None,
        )

    deploy(stage, web())
    values, _ = deploy(stage, web(**FUNCTION))
    assert served() == (["subnet-1"], "Active", 1024, KEY)
    values, _ = deploy(stage, web())
    assert served() == ([], "PassThrough", 512, None)


def test_traffic_moves_only_to_a_version_whose_instances_are_ready(stage, tap):
    def provisioned(version):
        config = stage.account.functions.get_provisioned_concurrency_config
        return config(FunctionName="shop-dev-f", Qualifier=version)

    deploy(stage, web(provisionedConcurrency=2).url("hook", "f.all"))
    tap.clear()
    starting = ["IN_PROGRESS"] * 3

    def slowly(call, reply):
        if call.operation == "GetProvisionedConcurrencyConfig" and call.params["Qualifier"] == "2":
            reply["Status"] = starting.pop() if starting else "READY"

    tap.after.append(slowly)
    tap.before.append(lambda call: call.operation == "UpdateAlias" and starting and 1 / 0)
    values, mutations = deploy(stage, web("new", provisionedConcurrency=3).url("hook", "f.all"))
    aliases = stage.account.functions.list_aliases(FunctionName="shop-dev-f")["Aliases"]
    assert [each["FunctionVersion"] for each in aliases] == [values["f-provisioned"]["version"]] * 2
    assert (provisioned("2")["RequestedProvisionedConcurrentExecutions"], starting) == (3, [])
    assert mutations.index("update_alias") < mutations.index(
        "delete_provisioned_concurrency_config"
    )
    assert {action for call in tap.calls for action in actions_for(call)} >= ONLY_IN_MINISTACK

    # The function changes, and its version does not.
    deploy(
        stage,
        web("new", provisionedConcurrency=3)
        .url("hook", "f.all")
        .add("tags", None, tags={"a": "b"}),
    )
    assert provisioned("2")["RequestedProvisionedConcurrentExecutions"] == 3
    assert tap.unlisted == set()


def test_a_stage_is_throttled_and_logged_and_never_left_at_zero(stage, tap):
    def actual():
        return stage.account.gateway.get_stage(ApiId=values["web"]["api_id"], StageName="$default")

    deploy(stage, web())
    settings = {"throttle": {"rate": 0.5, "burst": 20}, "accessLogs": {"retentionDays": 7}}
    values, _ = deploy(stage, web(api=settings))
    assert actual()["DefaultRouteSettings"] == {
        "ThrottlingRateLimit": 0.5,
        "ThrottlingBurstLimit": 20,
    }
    assert actual()["AccessLogSettings"]["DestinationArn"].endswith(
        ":log-group:/aws/vendedlogs/apigateway/shop-dev-web"
    )

    # MiniStack would take this call for a delete of the whole stage.
    done = SimpleNamespace(status_code=204, headers={}), {}
    tap.before.append(lambda call: call.operation == "DeleteAccessLogSettings" and done)
    _, mutations = deploy(stage, web())
    assert actual()["DefaultRouteSettings"]["ThrottlingRateLimit"] == 10_000
    assert mutations == ["update_stage", "delete_access_log_settings", "delete_log_group"]


def test_a_domain_takes_a_new_certificate_and_new_tags_in_place(stage):
    def app(number):
        certificate = f"arn:aws:acm:us-east-1:000000000000:certificate/{number}"
        domain = {"name": "api.shop.test", "certificateArn": certificate}
        return web(api={"domain": domain}).add("tags", None, tags={f"tag{number}": "x"})

    first, _ = deploy(stage, app(1))
    second, _ = deploy(stage, app(2))
    actual = stage.account.gateway.get_domain_name(DomainName="api.shop.test")
    assert actual["DomainNameConfigurations"][0]["CertificateArn"].endswith("/2")
    assert [name for name in actual["Tags"] if name.startswith("tag")] == ["tag2"]
    assert first["web-mapping"] == second["web-mapping"] and second["web-domain"]["target"]
