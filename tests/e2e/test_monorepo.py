"""examples/monorepo: two apps and a shared library, with zod and the AWS SDK."""

import json
import os
import re
import subprocess

import boto3
import pytest

from support.aws_cloud import moto_server
from support.pants_repo import CHECKOUT
from support.zips import invoke, reply_of

ROOT = "examples/monorepo"
SHOP, COUPONS = f"{ROOT}/apps/shop", f"{ROOT}/apps/coupons"
CHANGED = ("--changed-since=HEAD", "--changed-dependents=transitive")


@pytest.fixture
def repo(polyglot_repo):
    polyglot_repo.copy(ROOT)
    return polyglot_repo


@pytest.fixture
def committed(repo):
    repo.git("init", "--quiet")
    repo.git("add", ".")
    repo.git("commit", "--quiet", "--message=Start")
    return repo


def create_table(endpoint, name, *keys):
    boto3.client("dynamodb", endpoint_url=endpoint).create_table(
        TableName=name,
        KeySchema=[{"AttributeName": k, "KeyType": t} for k, t in zip(keys, ("HASH", "RANGE"))],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        BillingMode="PAY_PER_REQUEST",
    )


def request(body=None):
    signed_in = {"authorizer": {"jwt": {"claims": {"sub": "customer-1"}}}}
    return {"body": json.dumps(body), "requestContext": signed_in}


def test_the_zips_run_in_a_bare_folder(repo):
    assert "warning" not in repo.run("package", "::").output.lower()
    assert reply_of(repo, SHOP, "catalog", "listPrices") == {"mug": 1200, "poster": 800}
    with moto_server() as endpoint:
        create_table(endpoint, "orders", "customer", "id")
        create_table(endpoint, "coupons", "code")
        queue = boto3.client("sqs", endpoint_url=endpoint).create_queue(QueueName="purchases")
        cloud = {
            "env": {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1"},
            "outputs": {
                "infra/data#orders.name": "orders",
                "infra/data#coupons.name": "coupons",
                "../coupons/infra/data#purchases.url": queue["QueueUrl"],
            },
        }
        order = request({"product": "mug", "quantity": 2})
        placed = reply_of(repo, SHOP, "orders", "placeOrder", event=order, **cloud)
        assert placed["total"] == 2400
        assert reply_of(repo, SHOP, "orders", "listOrders", event=request(), **cloud) == [placed]

        for day in ("2030-01-01", "2030-01-02"):
            terms = request({"percent": 10, "lastDay": day})
            reply_of(repo, COUPONS, "issue", "issueCoupon", event=terms, **cloud)
        night = {"export": "removeExpired", "time": "2030-01-02T03:00:00Z"}
        assert invoke(repo, COUPONS, "sweep", event=night, **cloud).returncode == 0
        left = boto3.client("dynamodb", endpoint_url=endpoint).scan(TableName="coupons")["Items"]
        assert [item["lastDay"]["S"] for item in left] == ["2030-01-02"]


def affected(repo):
    """The functions, plans and tests that `--changed-since` selects."""
    kinds = "--filter-target-type=notation_function,notation_plan,notation_test"
    lines = repo.run(*CHANGED, kinds, "list").stdout.split()
    return {re.sub(r":(\.\./)?app", "", line.removeprefix(f"{ROOT}/apps/")) for line in lines}


def test_changed_since_selects_what_a_change_can_affect(committed):
    repo = committed
    orders = {"shop#orders", "shop/runtime/orders.test.ts", "shop:plan"}
    shop = {*orders, "shop#catalog"}
    sweep = {"coupons#sweep", "coupons/runtime/sweep.test.ts", "coupons:plan"}
    coupons = {*sweep, "coupons#issue"}
    expected = {
        "apps/shop/runtime/catalog.ts": {"shop#catalog", "shop:plan"},
        "apps/shop/prices.ts": shop,
        "apps/shop/tsconfig.json": shop,
        "apps/coupons/package.json": coupons | orders,
        "apps/coupons/infra/data.ts": coupons | orders,
        "apps/coupons/infra/rewards.ts": {"coupons:plan"},
        "apps/coupons/reward/reward.py": {"coupons:plan"},
        "apps/coupons/runtime/sweep.test.ts": {"coupons/runtime/sweep.test.ts"},
        "packages/common/src/requests.ts": {*orders, "coupons#issue", "coupons:plan"},
        "packages/common/src/sign-in.ts": {"shop:plan", "coupons:plan"},
        "packages/common/package.json": shop | coupons,
        "tsconfig.base.json": shop | coupons,
        "package-lock.json": shop | coupons,
    }
    found = {}
    for path in expected:
        original = (repo.root / ROOT / path).read_bytes()
        repo.write({path: original + b"\n"}, under=ROOT)
        found[path] = affected(repo)
        repo.write({path: original}, under=ROOT)
    assert found == expected


def test_the_ci_script_checks_tests_builds_and_plans_what_changed(committed):
    repo = committed
    repo.edit(f"{SHOP}/prices.ts", "800", "900")
    repo.wait_for_watcher()
    done = subprocess.run(
        [repo.root / ROOT / "ci/plan-changed", "HEAD"],
        cwd=repo.root,
        env={**os.environ, "PANTS": str(CHECKOUT / "pants")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "orders.test.ts" in done.stderr
    assert "catalog-role" in done.stdout and "sweep" not in done.stdout
    assert [path.name for path in (repo.root / "dist" / ROOT / "apps").iterdir()] == ["shop"]


def test_a_broken_app_breaks_no_app_that_does_not_import_it(repo):
    repo.write({"package.json": "{ broken", "infra/data.ts": "export const = ;"}, under=SHOP)
    listed = repo.run("list", "::").stdout
    assert "coupons:app#sweep" in listed and "shop:app#orders" not in listed
    repo.run("package", f"{COUPONS}::")
    assert f"{SHOP}/package.json:1:3" in repo.fail("package", f"{SHOP}::").output


def test_the_boundary_holds_inside_a_workspace_package(repo):
    leak = 'import { table } from "@notation/aws/dynamodb";\ntable({ id: "leak" });\n'
    path = f"{ROOT}/packages/common/src/documents.ts"
    repo.write({path: leak + repo.read(path)})
    assert f"{path}:1:" in repo.fail("package", f"{SHOP}::").output


def test_a_removed_function_leaves_no_bundle(repo):
    repo.run("package", f"{SHOP}::")
    repo.edit(f"{SHOP}/infra/api.ts", '  .get("/prices", listPrices)\n', "")
    repo.edit(f"{SHOP}/infra/api.ts", "import { listPrices }", "// import { listPrices }")
    repo.write({f"{SHOP}/runtime/catalog.ts": None})
    repo.run("package", f"{SHOP}::")
    built = repo.root / "dist" / SHOP
    assert sorted(path.name for path in (built / "functions").iterdir()) == ["orders", "orders.zip"]
    assert list(json.loads((built / "assembly.json").read_text())["functions"]) == ["orders"]
