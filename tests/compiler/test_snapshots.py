"""What the compiler writes for the worked example in docs/architecture.md.

After an intended change, run this with UPDATE_SNAPSHOTS=1 and read the difference.
"""

import os
import re
from pathlib import Path

import pytest

SNAPSHOTS = Path(__file__).with_name("snapshots")
ARCHITECTURE = Path(__file__).parents[2] / "docs/architecture.md"
INFRA = """
    import { api, router } from "@notation/aws/api-gateway";
    import * as checkout from "../runtime/checkout" with { type: "runtime" };
    router(api({ name: "shop" })).post("/orders", checkout.createOrder);
"""


def evaluated(app, start):
    files = app.compiled.evaluated.inputs.files
    return {name: text for name, text in files if re.match(start, name)}


OUTPUTS = {
    "stand-in": lambda app: evaluated(app, r"runtime/.*stand-in"),
    "stripped-copy": lambda app: evaluated(app, r"(lib|runtime)/(?!.*stand-in)"),
    "bundle-input": lambda app: app.functions["checkout"].inputs.files,
}


@pytest.fixture
def app(build):
    blocks = re.findall(r"```ts\n// (\S+)\n(.*?)```", ARCHITECTURE.read_text(), re.S)
    return build(files={**dict(blocks), "infra/main.ts": INFRA})


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_output_equals_its_snapshot(app, output):
    files = sorted(OUTPUTS[output](app).items())
    text = "".join(f"--- {name}\n{content.decode().strip()}\n" for name, content in files)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / f"{output}.txt").write_text(text)

    assert text == (SNAPSHOTS / f"{output}.txt").read_text()


def test_every_snapshot_has_a_test():
    assert {path.stem for path in SNAPSHOTS.iterdir()} == set(OUTPUTS)


def test_the_example_does_what_the_page_says(app):
    function = app.functions["checkout"]

    assert (app.settings["checkout"]["timeout"], app.printed_at_plan) == (20, "")
    assert len(app.settings["checkout"]["grants"]) == 1
    assert (function.call("createOrder"), function.printed) == ([50, "orders.url"], ["starting"])
