"""Packaging, planning and listing, with real Pants."""

import json
import os
import subprocess
import zipfile

import boto3
import pytest
from moto.server import ThreadedMotoServer

from support.zips import invoke, zip_of

EXAMPLE = "examples/orders"
INFRA = 'import "../runtime/a" with { type: "runtime" };'
RUNTIME = """\
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
const { handle } = lambda({ id: "a" });
export const run = handle.apiRequest(async () => "ok");
"""


def write_app(repo, folder, files=None):
    repo.write_app(folder, {"infra/main.ts": INFRA, "runtime/a.ts": RUNTIME, **(files or {})})


@pytest.fixture
def moto_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


def test_the_example_answers_both_events_from_a_bare_folder(pants_repo, moto_url, tmp_path):
    pants_repo.copy(EXAMPLE)
    pants_repo.run("package", "::")
    sqs = boto3.client("sqs", endpoint_url=moto_url)
    url = sqs.create_queue(QueueName=tmp_path.name)["QueueUrl"]

    done = invoke(
        pants_repo,
        EXAMPLE,
        "checkout",
        "createOrder",
        event={"body": "two teas"},
        outputs={"infra/orders#orderQueue.url": url},
        env={"AWS_ENDPOINT_URL": moto_url, "AWS_REGION": "us-east-1"},
    )

    assert json.loads(done.stdout)["statusCode"] == 202, done.stderr
    [message] = sqs.receive_message(QueueUrl=url)["Messages"]
    event = {"Records": [{"body": message["Body"], "eventSourceARN": "arn:orders"}]}
    wiring = {"dispatch": {"q": {"export": "processOrder", "match": {"queueArn": "arn:orders"}}}}
    zip_of(pants_repo, EXAMPLE, "checkout").extractall(tmp_path)
    script = f'await (await import("./index.mjs")).handler({json.dumps(event)})'
    printed = subprocess.check_output(
        ["node", "--input-type=module", "--eval", script],
        cwd=tmp_path,
        env={**os.environ, "NOTATION_RUNTIME": json.dumps(wiring)},
    )
    assert printed == b"Processing order two teas\n"


def test_a_handler_edit_runs_one_bundle_and_nothing_else(pants_repo):
    pants_repo.copy(EXAMPLE)
    pants_repo.run("package", "::")

    pants_repo.edit(f"{EXAMPLE}/runtime/checkout.ts", "{ accepted: true }", "{\n queued: true\n}")

    assert pants_repo.run("package", "::").ran() == [f"Bundle {EXAMPLE}:app#checkout"]


def test_the_plan_needs_no_account(pants_repo):
    pants_repo.copy(EXAMPLE)
    pants_repo.write({"BUILD": f'notation_plan(name="plan", app="{EXAMPLE}:app")'})

    shown = pants_repo.run("run", ":plan").stdout
    changes = json.loads(pants_repo.run("run", ":plan", "--", "--json").stdout)["changes"]

    assert "createOrder <- POST /orders on shop" in shown
    assert {"checkout", "checkout-role", "orders"} <= {change["id"] for change in changes}
    assert {change["action"] for change in changes} == {"create"}


def test_targets_and_their_dependencies(pants_repo):
    pants_repo.copy(EXAMPLE)

    peeked = json.loads(pants_repo.run("peek", "::").stdout)

    def short(address):
        return address.removeprefix(EXAMPLE).removeprefix("/").replace(":../app", "")

    kinds = {short(each["address"]): each["target_type"] for each in peeked}
    needs = {short(each["address"]): set(map(short, each["dependencies"])) for each in peeked}
    assert kinds[":app#checkout"] == "notation_function"
    assert kinds["infra/api.ts"] == "notation_infra_module"
    assert kinds["runtime/checkout.ts"] == "notation_runtime_module"
    assert kinds["runtime/sqs.ts"] == "notation_shared_file"
    assert kinds["runtime/checkout.test.ts"] == "notation_test"
    assert needs[":app#checkout"] == {"runtime/checkout.ts"}
    assert needs["runtime/checkout.ts"] == {
        "infra/orders.ts",
        "runtime/sqs.ts",
        "package.json:app",
        "package-lock.json:app",
    }


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"infra/main.ts": 'throw new Error("no way");'}, "bad/infra/main.ts:1:7: error"),
        ({"tsconfig.json": "{ oops"}, "bad/tsconfig.json:1:"),
        ({"BUILD": 'notation_app(name="app", dependencies=[":gone"])'}, "gone"),
    ],
)
def test_a_broken_app_lists_without_functions_and_fails_when_built(pants_repo, files, says):
    write_app(pants_repo, "good")
    write_app(pants_repo, "bad", files)

    listed = pants_repo.run("list", "::").stdout.split()

    assert "good:app#a" in listed
    assert "bad:app#a" not in listed
    assert says in pants_repo.fail("package", "bad:app").stderr


def test_packaging_one_function_leaves_none_of_its_old_files(pants_repo):
    assets = {"static/kept.txt": "", "static/gone.txt": ""}
    build = 'notation_app(name="app", assets=["static/*"])'
    write_app(pants_repo, "app", {"BUILD": build, **assets})
    pants_repo.run("package", "app:app")

    pants_repo.write({"app/static/gone.txt": None})
    pants_repo.run("package", "app:app#a")

    output = pants_repo.root / "dist/app"
    assert [path.name for path in output.glob("functions/a/static/*")] == ["kept.txt"]
    assert (output / "assembly.json").exists()


def test_the_mistakes_of_every_app_that_is_named_come_together(pants_repo):
    write_app(pants_repo, "good")
    write_app(pants_repo, "early", {"infra/main.ts": 'import "./missing";'})
    write_app(pants_repo, "late", {"infra/main.ts": 'throw new Error("no way");'})
    early, late = "early/infra/main.ts:1:8: error", "late/infra/main.ts:1:7: error"

    shown = pants_repo.fail("package", "::").stderr
    assert (shown.count(early), shown.count(late)) == (1, 1)
    assert "early:app, late:app have mistakes" in shown
    assert not (pants_repo.root / "dist").exists()

    shown = pants_repo.fail("package", "::", "-late::").stderr
    assert (shown.count(early), shown.count(late)) == (1, 0)


def test_overrides_for_a_file_that_the_app_lacks_are_refused(pants_repo):
    keys = ("runtime/a.ts", "runtme/a.ts", "fixtures/big")
    build = f'notation_app(name="app", overrides={{{keys}: {{"tags": ["slow"]}}}})'
    write_app(pants_repo, "app", {"BUILD": build})

    shown = pants_repo.fail("test", "app::").stderr

    assert "runtme/a.ts, which is not one of its files. Did you mean runtime/a.ts?" in shown
    assert "name fixtures/big, which" in shown
    assert "name runtime/a.ts" not in shown


def test_files_that_macos_leaves_are_ignored(pants_repo):
    names = ["infra/._main.ts", "runtime/._a.ts", "._a.test.ts", "._globals.d.ts"]
    litter = dict.fromkeys([*names, "static/._a.txt", "static/.DS_Store"], b"\0\5\26\7\xff")
    build = 'notation_app(name="app", assets=["static/*"])'
    write_app(pants_repo, "app", {"BUILD": build, "static/a.txt": "", **litter})

    pants_repo.run("check", "test", "package", "::")

    assert zip_of(pants_repo, "app", "a").namelist() == ["index.mjs", "static/a.txt"]


def test_an_absolute_link_stops_a_build_only_if_the_app_asks_for_it(pants_repo, tmp_path):
    build = 'notation_app(name="app", assets=["**/*.txt"])'
    write_app(pants_repo, "app", {"BUILD": build, "a.txt": "", "a.test.ts": "export {};"})
    pants_repo.run("package", "app:app")
    elsewhere = tmp_path / "elsewhere.ts"
    elsewhere.write_text("export {};")
    links = {
        "result": tmp_path,
        "app/[my] data": tmp_path,
        "app/infra/notes.md": elsewhere,
        "app/unused.ts": elsewhere,
        "app/relative": "../result/elsewhere.ts",
    }
    for name, target in links.items():
        (pants_repo.root / name).symlink_to(target)

    pants_repo.run("check", "test", "package", "app:app")
    assert zip_of(pants_repo, "app", "a").namelist() == ["a.txt", "index.mjs"]

    pants_repo.write({"app/unused.ts": None})
    pants_repo.write({"app/unused.ts": "export {};"})
    pants_repo.write({"app/infra/use.ts": 'import "../unused";'})
    pants_repo.run("package", "app:app")

    needed = {"infra/more.ts": elsewhere, "infra/more": tmp_path, "b.txt": elsewhere}
    for name, target in needed.items():
        (pants_repo.root / "app" / name).symlink_to(target)
        assert f'app/{name}": Absolute symlink' in pants_repo.fail("package", "app:app").stderr
        pants_repo.write({f"app/{name}": None})


def test_warnings_show_on_every_run(pants_repo):
    build = 'notation_app(name="app", overrides={"gone": {"minify": True}})'
    write_app(pants_repo, "app", {"runtime/b.ts": RUNTIME, "BUILD": build})

    for _ in range(2):
        shown = pants_repo.run("package", "::").stderr
        assert "app/runtime/b.ts:2:20: warning: infra never reaches this module" in shown
        assert "name gone, which is not one of its functions" in shown


def test_an_app_at_the_root_with_odd_file_names(pants_repo):
    infra = 'import "../runtime/[id] é" with { type: "runtime" };'
    write_app(pants_repo, "", {"infra/main.ts": infra, "runtime/[id] é.ts": RUNTIME})
    pants_repo.write({"runtime/a.ts": None, "infra/a=b@c#d.ts": "console.log('odd');"})

    pants_repo.run("package", "::")
    pants_repo.run("peek", "::")

    assert invoke(pants_repo, "", "a").stdout == '"ok"\n'


def test_code_that_was_built_elsewhere(pants_repo, tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w") as made:
        made.writestr("main.py", "def handler(event, context): pass")
    infra = """
        import { lambda } from "@notation/aws/lambda";
        lambda({ id: "zipped", code: { type: "zip", path: "made.zip" }, handler: "main.handler" });
        lambda({ id: "loose", code: { type: "file", path: "legacy" }, handler: "index.handler" });
    """
    files = {
        "infra/main.ts": infra,
        "made.zip": (tmp_path / "made.zip").read_bytes(),
        "legacy/index.mjs": "export const handler = () => 1;",
    }
    pants_repo.write_app("app", files)
    assert "app/infra/main.ts:2:1: error: made.zip" in pants_repo.fail("package", "::").stderr

    build = """
        files(name="code", sources=["made.zip", "legacy/*"])
        notation_app(name="app", dependencies=[":code"])
    """
    pants_repo.write({"app/BUILD": build})
    pants_repo.run("package", "::")

    assert zip_of(pants_repo, "app", "zipped").namelist() == ["main.py"]
    assert zip_of(pants_repo, "app", "loose").namelist() == ["index.mjs"]
