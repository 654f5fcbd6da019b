"""One new Python module, and scripts/generate, give a whole source of events."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from notation_core.cloud.providers.aws.runtime_variable import (
    decode_environment,
    encode_environment,
)
from sdk.toolchain import NODE, TSC, run, write
from sdkgen.files import CHECKOUT

INFRA = """
import { bucket } from "@notation/aws/s3";
import { watch } from "@notation/aws/watching";
import { see } from "../runtime/a" with { type: "runtime" };
watch({ id: "w", bucket: bucket({ id: "files" }), handler: see });
"""
RUNTIME = """
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
const { handle } = lambda({ id: "a" });
export const see = handle.notice((event) => event.size * 2);
export const work = handle.queueMessage(() => "the wrong handler");
"""
BUILD = """
import json, pathlib, sys
from notation_core.cloud.assembly.assemble import assemble
from support.compiled_app import App

app = App(pathlib.Path("app").absolute(), json.loads(sys.argv[1]))
request = {"stack": "s", "app_dir": "", "reads": {}, "evaluation": app.record}
print(json.dumps([str(app.functions["a"].folder), assemble(request)]))
"""
TYPED = """
import type { InfraView } from "@notation/aws/core";
import { lambda } from "@notation/aws/lambda";
import { bucket } from "@notation/aws/s3";
import { queue } from "@notation/aws/sqs";
import { watch } from "@notation/aws/watching";
const { handle } = lambda({ id: "a" });
const own = { see: handle.notice((event) => event.size * 2), work: handle.queueMessage(() => 1) };
declare const wired: InfraView<typeof own>;
watch({ id: "w", bucket: bucket({ id: "files" }), handler: wired.see });
watch({ id: "w", bucket: bucket({ id: "files" }), handler: wired.work }); // wrong
watch({ id: "w", bucket: queue({ id: "jobs" }), handler: wired.see }); // wrong
handle.notice((event) => event.colour); // wrong
"""


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    ignore = shutil.ignore_patterns("node_modules", "__pycache__")
    for folder in ("notation_core", "sdkgen", "docs"):
        shutil.copytree(CHECKOUT / folder, root / folder, ignore=ignore)
    tools = "notation_core/tools/node_modules"
    (root / tools).symlink_to(CHECKOUT / tools)
    shutil.copy(
        Path(__file__).with_name("watch.py"), root / "notation_core/cloud/providers/aws/constructs"
    )
    python(root, "-m", "sdkgen")
    return root


def python(root, *arguments):
    done = run(sys.executable, *arguments, cwd=root, env={"PYTHONPATH": str(CHECKOUT / "tests")})
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def built(copy):
    files = {"infra/main.ts": INFRA, "runtime/a.ts": RUNTIME}
    folder, result = json.loads(python(copy, "-c", BUILD, json.dumps(files)))
    assert result["assembly"], result["diagnostics"]
    return folder, {each["id"]: each["config"] for each in result["assembly"]["resources"]}


def test_it_is_in_the_docs(copy):
    page = (copy / "docs/sdk.md").read_text()
    assert "| `bucket` | `Bucket` | required | What it watches. |" in page
    assert "| `notice` | `Notice` | For `watch`. |" in page


def test_it_is_typed_and_the_sdk_still_checks(copy):
    sdk = copy / "notation_core/sdk"
    write(sdk, {"usage.ts": TYPED})
    printed = run(TSC, cwd=sdk).stdout
    lines = enumerate(TYPED.splitlines(), 1)
    expected = [("usage.ts", str(number)) for number, line in lines if line.endswith("// wrong")]
    assert re.findall(r"^(\S+)\((\d+),", printed, re.MULTILINE) == expected, printed


def test_the_function_gets_its_permission_its_entry_and_an_alias(built):
    _, configs = built
    arn = {"$ref": ["files", "arn"]}
    allowed = {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [arn]}
    assert allowed in configs["a-policy"]["statements"]
    assert configs["a"]["delivery"]["stores"] == [{"arn": arn, "handler": "see"}]
    assert configs["a.live"]["serves"] == [[arn]]
    assert configs["w"]["alias"] == {"$ref": ["a.live", "name"]}


@pytest.mark.parametrize(
    ("others", "start"), [(0, '{"dispatch"'), (100, '{"outputs"'), (600, "z1:")]
)
def test_its_event_reaches_its_handler(built, others, start):
    stores = {f"arn:other-{number}": "work" for number in range(others)} | {"arn:files": "see"}
    runtime = {"routes": {}, "queues": {"arn:q:files": "work"}, "stores": stores, "outputs": {}}
    variables = encode_environment({}, runtime)
    assert variables["NOTATION_RUNTIME"].startswith(start)
    assert decode_environment(variables) == ({}, runtime)
    script = """
        const { handler } = await import("./index.mjs");
        console.log(await handler({ from_arn: "arn:files", size: 21 }));
        await handler({ from_arn: "arn:q:files" }).catch((error) => console.log(error.message));"""
    done = run(NODE, "--input-type=module", "-e", script, cwd=built[0], env=variables)
    assert done.stdout == "42\nThis function has no handler for the store arn:q:files.\n"
