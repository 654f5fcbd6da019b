"""The monorepo example in MiniStack: an order in one app becomes a coupon in the other."""

import json

from notation_core.cli import main
from support.event_traffic import eventually

ROOT = "examples/monorepo"


def large_order(api):
    signed_in = {"authorizer": {"jwt": {"claims": {"sub": "customer-1"}}}}
    return {
        "routeKey": "POST /orders",
        "body": json.dumps({"product": "mug", "quantity": 2}),
        "requestContext": {"apiId": api, **signed_in},
    }


def test_the_apps_deploy_in_order_and_a_message_crosses(polyglot_repo, stage, capsys):
    repo, aws, state = polyglot_repo, stage.account, f"--state={stage.state}"
    repo.copy(ROOT)

    def notation(command, app, *arguments):
        status = main([command, str(repo.root / "dist" / ROOT / "apps" / app), *arguments, state])
        return status, capsys.readouterr()

    repo.run("package", "::")
    deployed = repo.run("experimental-deploy", "::", "--", "--yes", state).stderr
    assert deployed.index("coupons:app deployed") < deployed.index("shop:app deployed")
    for app in ("coupons", "shop"):
        assert notation("plan", app, "--exit-code")[0] == 0
    assert [url.rpartition("/")[2] for url in aws.sqs.list_queues()["QueueUrls"]] == [
        "coupons-dev-purchases"
    ]
    [alarm] = aws.cloudcontrol.list_resources(TypeName="AWS::CloudWatch::Alarm")[
        "ResourceDescriptions"
    ]
    assert json.loads(alarm["Properties"])["Dimensions"][0]["Value"] == "coupons-dev-reward"

    # MiniStack cannot check the example's issuer, so the order comes as the API would send it.
    api = json.loads(notation("outputs", "shop", "--json")[1].out)["infra/api#shop.id"]
    event = json.dumps(large_order(api))
    reply = repo.run(
        "run", f"{ROOT}/apps/shop:app", "--", "invoke", state, "orders", "--event", event
    )
    code = "thanks-" + json.loads(json.loads(reply.stdout)["body"])["id"]

    coupon = eventually(lambda: aws.dynamodb.scan(TableName="coupons-dev-records")["Items"], "it")
    assert [each["code"]["S"] for each in coupon] == [code]
    said = f"[reward] Gave {code} to customer-1"
    eventually(lambda: said in notation("logs", "coupons", "reward")[1].out, "its line")

    destroy = ("--yes", "--env=dev", "--allow-data-loss")
    status, refused = notation("destroy", "coupons", *destroy)
    assert status == 1 and "purchases (aws/sqs/Queue): shop uses it" in refused.err
    assert [notation("destroy", app, *destroy)[0] for app in ("shop", "coupons")] == [0, 0]
    assert aws.functions.list_functions()["Functions"] == []
    assert not aws.cloudcontrol.list_resources(TypeName="AWS::CloudWatch::Alarm")[
        "ResourceDescriptions"
    ]
