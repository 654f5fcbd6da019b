"""Seeded properties. tests/oracle makes the apps, and runs their whole modules under plain Node."""

import json
import random

import pytest

from notation_core.builder.compiler.link.statements import Statements
from notation_core.cloud.assembly.assemble import assemble
from oracle.comparison import judge
from oracle.generator import generate
from oracle.hunt import smallest_example
from oracle.model import GeneratedApp, Module, Statement
from oracle.shrinking import shrink
from support.compiled_app import runtime


@pytest.mark.parametrize("seed", range(40))
def test_a_generated_app_does_what_it_does_under_plain_node(seed):
    verdict = judge(generate(seed))

    assert verdict.kind == "same", smallest_example(seed, verdict)


def test_the_oracle_finds_a_lost_write_and_shrinks_it(monkeypatch):
    # A compiler that never sees a write through a parameter.
    monkeypatch.setattr(Statements, "_receive", lambda *_: None)
    write = Statement("((target) => { target.a = 2; })(x1)")
    needed = (
        Statement("const x1 = { a: 1 }", ("x1",)),
        write,
        Statement("export const h = lambda({ id: 'f', timeout: x1.a }).handle.apiRequest(() => 1)", handler=("f", "h")),
    )  # fmt: skip
    noise = Statement("console.log('effect t1')")
    app = GeneratedApp((Module("runtime/r0.ts", (noise, *needed, noise)),), False)

    smallest = shrink(app, lambda each: judge(each).kind == "settings")

    assert smallest.modules[0].statements == needed


def shuffled_app(seed):
    shuffle = random.Random(seed).sample
    parts = [f"part{n}" for n in range(5)]
    files = {
        "infra/api.ts": 'import { api } from "@notation/aws/api-gateway"; export const shop = api({ name: "shop" });'
    }
    files["infra/0.ts"] = "".join(f'import "./{part}";' for part in shuffle(parts, len(parts)))
    for part in parts:
        imports = [
            'import { route } from "@notation/aws/api-gateway";',
            'import { queue } from "@notation/aws/sqs";',
            'import { shop } from "./api";',
            'import * as a from "../runtime/a" with { type: "runtime" };',
            f'import * as own from "../runtime/{part}" with {{ type: "runtime" }};',
        ]
        files[f"infra/{part}.ts"] = f"""{"".join(shuffle(imports, len(imports)))}
            export const jobs = queue({{ id: "{part}-jobs" }});
            jobs.consume(a.work);
            route(shop, "GET", "/{part}", a.run);
            route(shop, "PUT", "/{part}", own.run);"""
        files[f"runtime/{part}.ts"] = runtime(f"""
            import {{ jobs }} from "../infra/{part}" with {{ type: "infra" }};
            export const run = lambda({{ id: "{part}", grants: [jobs.grant(["SendMessage"])] }}).handle.apiRequest(() => 1);""")
    files["runtime/a.ts"] = runtime("""
        const { handle } = lambda({ id: "a" });
        export const run = handle.apiRequest(() => 1), work = handle.queueMessage(() => {});""")
    return files


def test_the_order_of_infra_imports_never_changes_the_assembly(build):
    records = [build(files=shuffled_app(seed)).record for seed in range(6)]
    request = {"stack": "s", "app_dir": "", "reads": {}, "extension": None}

    assemblies = [assemble({**request, "evaluation": each})["assembly"] for each in records]

    assert len({json.dumps([c["id"] for c in each["constructs"]]) for each in records}) > 1
    assert len(assemblies[0]["functions"]) == 6
    assert len({json.dumps(each, sort_keys=True) for each in assemblies}) == 1
