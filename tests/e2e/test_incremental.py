"""Counts the processes that really run after each kind of edit."""

import json
import uuid
from dataclasses import dataclass

import pytest

from support.outputs import changed_functions, output_of
from support.registry import TOKEN, serve_registry, write_lock

FUNCTIONS = ["cart", "checkout", "health", "ship"]
VERSIONS = {"money": "1.0.0", "naming": "1.0.0", "unused": "1.0.0"}

# RUN stands for a word that no earlier build has seen, so that no cache can hide a process.
SHOP = {
    "infra/queues.ts": """
        import { queue } from "@notation/aws/sqs";
        import naming from "naming";
        export const orders = queue({ id: "orders", delaySeconds: naming.length });
        export const audit = queue({ id: "audit-RUN" });
    """,
    "infra/api.ts": """
        import { api, router } from "@notation/aws/api-gateway";
        import * as cart from "../runtime/cart" with { type: "runtime" };
        import * as checkout from "../runtime/checkout" with { type: "runtime" };
        import * as health from "../runtime/health" with { type: "runtime" };
        import * as ship from "../runtime/ship" with { type: "runtime" };
        import { orders } from "./queues";
        const routes = router(api({ name: "shop" }));
        routes.get("/cart", cart.show);
        routes.post("/checkout", checkout.pay);
        routes.get("/health", health.ping);
        orders.consume(ship.send);
    """,
    "lib/price.ts": """
        export const price = (count: number) => count * 100;
    """,
    "lib/total.ts": """
        import { price } from "./price";
        export const total = (count: number) => price(count) + 5;
    """,
    "lib/limits.ts": """
        export const slow = 20;
    """,
    "runtime/cart.ts": """
        import { json } from "@notation/aws/lambda.fn";
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { price } from "../lib/price";
        const { handle } = lambda({ id: "cart" });
        export const show = handle.apiRequest(async () => json(["RUN", price(1)]));
    """,
    "runtime/checkout.ts": """
        import { json } from "@notation/aws/lambda.fn";
        import money from "money";
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { orders } from "../infra/queues" with { type: "infra" };
        import { total } from "../lib/total";
        const { handle } = lambda({
          id: "checkout",
          timeout: 5,
          grants: [orders.grant(["SendMessage"])],
        });
        export const pay = handle.apiRequest(async () => {
          return json(["RUN", total(2), money, orders.url]);
        });
        export const refund = handle.apiRequest(async () => json("refunded"));
    """,
    "runtime/health.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        const { handle } = lambda({ id: "health" });
        export const ping = handle.apiRequest(async () => "RUN");
    """,
    "runtime/ship.ts": """
        import money from "money";
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { slow } from "../lib/limits";
        const { handle } = lambda({ id: "ship", timeout: slow });
        export const send = handle.queueMessage(async () => console.log("RUN", money));
    """,
    "runtime/cart.test.ts": """
        import { show } from "./cart";
        console.log(show);
    """,
}


@dataclass
class Work:
    evaluations: int = 0
    # Processes. The app's four functions make one batch.
    bundlings: int = 0
    # The functions whose zips changed.
    changed: tuple = ()


class Shop:
    """An app that has just been built."""

    def __init__(self, repo, registry, locks):
        self.repo, self.locks = repo, locks
        self.word = f"r{uuid.uuid4().hex[:8]}"
        files = {name: text.replace("RUN", self.word) for name, text in SHOP.items()}
        repo.write_app("shop", {**files, ".npmrc": registry.npmrc, **locks[None]})
        self.output = {}
        assert self.rebuild() == Work(1, 1, tuple(FUNCTIONS))

    def edit(self, path, old, new):
        self.repo.edit(f"shop/{path}", old, new.replace("RUN", self.word))

    def upgrade(self, package):
        self.repo.write(self.locks[package], under="shop")

    def rebuild(self):
        result = self.repo.run("package", "shop::", env={"REGISTRY_TOKEN": TOKEN})
        self.before, self.output = self.output, output_of(self.repo, "shop")
        changed = changed_functions(self.before, self.output)
        self.ran = result.ran()
        return Work(len(result.ran("Evaluate ")), len(result.ran("Bundle ")), tuple(changed))

    @property
    def assembly_changed(self):
        return self.before["assembly.json"] != self.output["assembly.json"]


@pytest.fixture(scope="module")
def registry():
    with serve_registry() as served:
        for version in ("1.0.0", "2.0.0"):
            for name in VERSIONS:
                served.publish(name, version)
        yield served


@pytest.fixture(scope="module")
def locks(registry, tmp_path_factory):
    """The app's package.json and lockfile, by the package that they upgrade."""
    made = {}
    for upgraded in (None, *VERSIONS):
        folder = tmp_path_factory.mktemp("lock")
        versions = {name: "2.0.0" if name == upgraded else old for name, old in VERSIONS.items()}
        (folder / "package.json").write_text(json.dumps({"name": "shop", "dependencies": versions}))
        (folder / ".npmrc").write_text(registry.npmrc)
        write_lock(folder)
        made[upgraded] = {path.name: path.read_bytes() for path in folder.glob("package*.json")}
    return made


@pytest.fixture(scope="module")
def shop(shared_pants_repo, registry, locks):
    """One app takes every edit in turn. No edit depends on another."""
    shared_pants_repo.clear()
    return Shop(shared_pants_repo, registry, locks)


def test_no_edit_runs_nothing(shop):
    assert shop.rebuild() == Work()
    assert shop.ran == []


def test_no_edit_runs_nothing_after_a_daemon_restart(shop):
    shop.repo.stop()
    assert shop.rebuild() == Work()
    assert not [description for description in shop.ran if description.startswith("Assemble ")]


@pytest.mark.parametrize(
    ("path", "old", "new", "function"),
    [
        ("runtime/cart.ts", "price(1)", "price(3)", "cart"),
        (
            "runtime/checkout.ts",
            "  return",
            "  console.log(1);\n\n  console.log(2);\n  return",
            "checkout",
        ),
    ],
    ids=["in place", "with more lines, above another handler"],
)
def test_a_handler_edit_runs_one_bundle_and_nothing_else(shop, path, old, new, function):
    shop.edit(path, old, new)
    assert shop.rebuild() == Work(0, 1, (function,))
    assert len(shop.ran) == 1, shop.ran


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("runtime/checkout.ts", "timeout: 5,", "timeout: 9,\n  memory: 256,"),
        ("runtime/checkout.ts", '["SendMessage"]', '["SendMessage", "GetQueueUrl"]'),
        (
            "infra/api.ts",
            "orders.consume(",
            'routes.post("/refund", checkout.refund);\norders.consume(',
        ),
        ("lib/limits.ts", "20", "25"),
    ],
    ids=["a setting", "a grant", "a route", "a module that only a setting uses"],
)
def test_an_infra_edit_evaluates_and_bundles_nothing(shop, path, old, new):
    shop.edit(path, old, new)
    assert shop.rebuild() == Work(1)
    assert shop.assembly_changed


@pytest.mark.parametrize(
    ("path", "old", "new", "users"),
    [
        ("lib/price.ts", "100", "120", ("cart", "checkout")),
        ("lib/total.ts", "+ 5", "+ 7", ("checkout",)),
    ],
)
def test_a_helper_edit_bundles_its_users(shop, path, old, new, users):
    shop.edit(path, old, new)
    assert shop.rebuild() == Work(0, 1, users)


@pytest.mark.parametrize(
    ("package", "work"),
    [("money", Work(changed=("checkout", "ship"))), ("naming", Work(1)), ("unused", Work())],
    ids=["that handlers import", "that infra imports", "that nothing imports"],
)
def test_a_package_upgrade_reaches_its_users(shop, package, work):
    shop.upgrade(package)
    try:
        assert shop.rebuild() == work
    finally:
        shop.upgrade(None)
        shop.repo.run("package", "shop::", env={"REGISTRY_TOKEN": TOKEN})
        shop.output = output_of(shop.repo, "shop")


def test_a_test_edit_runs_nothing(shop):
    shop.edit("runtime/cart.test.ts", "console.log(show)", "console.log(show.name)")
    shop.repo.write({"shop/runtime/ship.test.ts": 'import "./ship";\n'})
    assert shop.rebuild() == Work()
    assert shop.ran == []


def test_an_edit_to_another_app_runs_nothing_of_this_one(shop):
    for queue in ("first", "second"):
        infra = f"""
            import {{ queue }} from "@notation/aws/sqs";
            queue({{ id: "{queue}-{shop.word}" }});
        """
        shop.repo.write_app("other", {"infra/main.ts": infra})
        result = shop.repo.run("package", "::", env={"REGISTRY_TOKEN": TOKEN})
        (evaluation,) = result.ran("Evaluate ")
        assert "other" in evaluation
        assert not [description for description in result.ran() if "shop" in description]
        assert result.ran("Bundle ") == []
    assert output_of(shop.repo, "shop") == shop.output
