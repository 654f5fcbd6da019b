import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from notation_core.api import ResourceError, ResourceOperationPendingError
from notation_core.cloud.state.model import Lock
from support.aws_apps import orders_app
from support.evaluations import construct_shape, link, output, output_shape, store

DB = "shop-dev-db"
EXPORTS = {"infra/data#mainDb": construct_shape("db", "url", "size")}


@pytest.fixture
def built(project):
    return project.build(store("db"), link("l", "db"), exports=EXPORTS)


def test_a_plan_shows_each_function_with_its_wiring(notation, tmp_path):
    shown = notation("plan", orders_app().build(tmp_path / "orders")).out
    block = next(block for block in shown.split("\n\n") if block.startswith("checkout "))
    assert re.search(r"code +\d+ B zipped, 128 MB of memory, 5 s timeout", block)
    assert "handler  createOrder <- POST /orders on web" in block
    assert "grant    sqs:SendMessage on orders" in block
    assert "read     infra/app#orders_url = (known after deploy)" in block
    assert "\n+   checkout-role " in block


def test_a_plan_explains_each_change(built, notation, cloud):
    built.build(store("db"), store("gone"), store("old"), store("x")).deploy()
    cloud.edit(DB, size=5)
    built.build(store("db"), store("new", renamedFrom="old"), store("x", engine="safe"))
    assert notation("plan").out.splitlines() == [
        "Stack shop, environment dev",
        "",
        "db (fake/store)",
        "~   db  fake/data/Store",
        "      size: 5 -> 1  (changed outside Notation)",
        "",
        "gone",
        "-   gone  fake/data/Store  (the app no longer declares it)",
        "      DATA LOSS: deletes its data",
        "",
        "new (fake/store)",
        "    new  fake/data/Store  (renamed from old)",
        "",
        "x (fake/store)",
        "!   x  fake/data/Store  (replace: engine cannot change in place)",
        "      DATA LOSS: deletes its data",
        "      GAP: the old one is deleted before the new one exists",
        '      engine: "fast" -> "safe"  (forces replacement)',
        "",
        "Plan: 1 to update, 1 to replace, 1 to delete, 1 to rename, 1 unchanged. "
        "This deletes or endangers the data in 2 resources. "
        "Expect a gap in service for 1 resource.",
    ]


def test_a_plan_signals_changes_only_when_asked(built, notation):
    changes = json.loads(notation("plan", "--json").out)["changes"]
    assert [(c["id"], c["type"], c["action"]) for c in changes] == [
        ("db", "fake/data/Store", "create"),
        ("l", "fake/data/Link", "create"),
    ]
    notation("plan", "--exit-code", status=3)
    notation("deploy", "--yes")
    assert "No changes: 2 resources up to date." in notation("plan", "--exit-code").out


def test_markdown_keeps_text_inside_its_fence_and_fits_a_comment(project, notation):
    tags = {f"{'k' * 80}{number}": "v" for number in range(900)}
    project.build(store("db", tags={"\n````\n# \x1b[2J": "x", **tags}))
    text = notation("plan", "--markdown", "--verbose").out
    assert re.findall("^`+", text, re.MULTILINE) == ["`````"] * 2
    assert len(text) < 65_536
    assert "more lines" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("answer", ["", "n\n", "\n"])
def test_deploy_and_destroy_ask_first(built, notation, cloud, answer):
    assert "nothing was changed" in notation("deploy", stdin=answer, status=1).err
    assert cloud.names() == []
    assert "infra/data#mainDb.size = 1" in notation("deploy", stdin="y\n").out
    assert (
        "and all its data?" in notation("destroy", "--allow-data-loss", stdin=answer, status=1).err
    )
    assert len(cloud.names()) == 2
    notation("destroy", "--allow-data-loss", stdin="yes\n")
    assert cloud.names() == []


def test_git_does_not_see_the_default_state(built, notation):
    subprocess.run(["git", "init", "--quiet"], check=True)
    notation("deploy", "--yes")
    assert built.state.exists()
    assert b".notation" not in subprocess.check_output(["git", "status", "--porcelain"])


def test_yes_is_not_consent_to_lose_data(built, notation, cloud):
    built.deploy().build(store("other"))
    assert "--allow-data-loss" in notation("deploy", "--yes", status=1).err
    assert len(cloud.names()) == 2
    notation("deploy", "--yes", "--allow-data-loss")
    assert cloud.names() == ["shop-dev-other"]


def test_json_events_tell_of_a_failure(built, notation, cloud):
    cloud.fail("before create db", ResourceError("no room"))
    run = notation("deploy", "--yes", "--json", status=1)
    events = [json.loads(line) for line in run.out.splitlines()]
    assert [(event["event"], event.get("id")) for event in events] == [
        ("plan", None),
        ("started", "db"),
        ("failed", "db"),
        ("skipped", "l"),
        ("result", None),
    ]
    assert events[-1]["failed"] == {"db": "no room"}
    assert "db: no room" in run.err


def test_what_an_extension_prints_stays_out_of_json(built):
    hook = "lambda _: (print('from python'), os.system('echo from a child'))"
    built.extend(f"hooks=Hooks(apply=Boundary(before={hook}))", "print('from import')")
    done = subprocess.run(
        [sys.executable, "-m", "notation_core.cli", "deploy", "dist", "--yes", "--json"],
        cwd=built.root,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert [json.loads(line) for line in done.stdout.splitlines()][-1]["ok"]
    assert done.stderr.splitlines() == ["from import", "from python", "from a child"]


def test_outputs_come_from_state(built, notation, cloud):
    assert "state has nothing for shop in dev" in notation("outputs", status=1).err
    built.deploy()
    expected = {"infra/data#mainDb.size": 1, "infra/data#mainDb.url": cloud.get(DB)["url"]}
    built.build(store("db"), store("b"), exports={**EXPORTS, "m#b": construct_shape("b", "url")})
    run = notation("outputs", "--json")
    assert json.loads(run.out) == expected
    assert "no value yet: m#b.url" in run.err


def test_no_output_shows_a_secret_old_or_new(project, notation, cloud, monkeypatch):
    def build(password):
        tags = {"key": {"$concat": ["Bearer ", {"$env": "KEY"}]}, "open": "visible"}
        db = store("db", adminPassword=password, tags=tags, note="hidden-text")
        exports = {"m#p": output_shape(output("db", "adminPassword"))}
        project.build(db, link("l", "db", target=output("db", "adminPassword")), exports=exports)

    def everything():
        source = "--from-environment"
        commands = [("plan", source, flag) for flag in ("--verbose", "--json", "--markdown")]
        commands += [("deploy", source, "--yes", "--json"), ("deploy", source, "--yes")]
        commands += [("outputs",), ("outputs", "--json"), ("state", "--json"), ("env",), ("graph",)]
        return "".join(run.out + run.err for run in (notation(*words) for words in commands))

    build("secret-one")
    monkeypatch.setenv("KEY", 'secret-"two')
    shown = everything()
    assert cloud.get(DB)["tags"]["key"] == 'Bearer secret-"two'
    assert "secret-" not in (project.folder / "assembly.json").read_text().replace("secret-one", "")

    build("secret-three")
    monkeypatch.setenv("KEY", "secret-four")
    leak = f"cannot go from {json.dumps(cloud.get(DB)['tags'])}, secret-one to secret-four"
    cloud.fail("before update db", ResourceOperationPendingError(leak, retry_after_ms=0), times=1)
    cloud.fail("before update db", ValueError(leak), times=1)
    failed = notation("deploy", "--yes", "--from-environment", status=1)
    assert re.search(r"\(sensitive\) to ?\(sensitive\)", failed.err)
    shown += failed.out + failed.err + everything()
    cloud.edit(DB, admin_password="secret-five", tags={"key": "secret-six", "open": "visible"})
    shown += everything()

    assert "secret-" not in shown
    assert "hidden-text" not in shown
    assert "tags.key: (sensitive) -> (sensitive)" in shown
    assert 'tags.open: "visible"' in shown
    assert notation("outputs", "--show-sensitive").out == "m#p = secret-three\n"


def test_an_external_variable_is_read_only_from_an_explicit_source(project, notation, monkeypatch):
    project.build(store("db", tags={"a": {"$env": "A"}, "b": {"$env": "B"}}))
    monkeypatch.setenv("A", "from-process")
    monkeypatch.delenv("B", raising=False)
    assert "at deploy: A, B. Say where from" in notation("deploy", "--yes", status=1).err
    assert "or are empty: B" in notation("deploy", "--yes", "--from-environment", status=1).err

    Path("values.env").write_bytes("\ufeff# note\r\nB='crème $A'\r\n".encode())
    notation("deploy", "--yes", "--from-environment", "--env-file", "values.env")
    assert project.values("db")["tags"] == {"a": "from-process", "b": "crème $A"}
    assert "tags.a: (sensitive) -> (known after deploy)" in notation("plan").out


def test_an_altered_zip_stops_a_deploy_before_it_connects(notation, tmp_path):
    folder = orders_app().build(tmp_path / "orders")
    (folder / "functions/checkout.zip").write_bytes(b"other")
    assert "is not the zip that the assembly" in notation("deploy", folder, "--yes", status=1).err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Give a folder that `pants package` wrote"),
        ("{", "is not a valid assembly"),
        ("[]", "is not a valid assembly"),
        ('{"format": 1}', "is not a valid assembly"),
        ('{"format": 3}', "has format 3"),
    ],
)
def test_a_bad_folder_is_explained(project, notation, content, message):
    if content:
        (project.folder / "assembly.json").write_text(content)
    assert message in notation("plan", status=1).err


def test_unlock_releases_only_the_lock_that_it_is_told_to(built, notation):
    deployment, lock = built.deployment(), Lock.new("deploy")
    with deployment.store.locked(deployment.key, lock):
        assert f"notation unlock --id {lock.id}" in notation("deploy", "--yes", status=1).err
        assert lock.holder in notation("state").out
        assert lock.holder in notation("plan").err
        notation("unlock", "--id", "another", status=1)
        notation("unlock", stdin="n\n", status=1)
        notation("unlock", "--id", lock.id)
        notation("deploy", "--yes")
    assert "is not locked" in notation("unlock").out


def test_a_forgotten_resource_is_left_in_the_cloud(built, notation, cloud):
    built.deploy()
    assert "no resource typo" in notation("state", "--forget", "typo", status=1).err
    assert notation("state", "--forget", "db", "--yes").out == "l  fake/data/Link\n"
    notation("destroy", "--yes", "--allow-data-loss", "--env", "dev")
    assert cloud.names() == [DB]


def test_the_graph_as_mermaid_and_as_a_picture(notation, tmp_path):
    app = orders_app().route("web", "GET /a/{id}", "checkout.createOrder")
    app.stack = "<shop>&"
    folder = app.build(tmp_path / "orders")
    resources = json.loads(notation("graph", folder, "--json").out)["resources"]

    text = notation("graph", folder).out
    nodes = {label: node for node, label in re.findall(r'(r\d+)\["(.*?)<br>', text)}
    assert len(nodes) == len(resources)
    assert any("/a/#123;" in label for label in nodes)
    assert f"{nodes['checkout-zip']} --> {nodes['checkout']}\n" in text

    notation("graph", folder, "--svg", "graph.svg")
    picture = ElementTree.parse("graph.svg")
    left = {node.text: int(node.get("x")) for node in picture.iterfind(".//{*}text")}
    assert all(left[need] < left[item["id"]] for item in resources for need in item["needs"])
    boxes = [(int(n.get("x")), int(n.get("y"))) for n in picture.iterfind(".//{*}g/{*}rect")]
    for edge in picture.iterfind(".//{*}g/{*}path"):
        start, level, end = map(int, re.findall(r"\d+", edge.get("d"))[:3])
        assert not any(start < x < end and 0 < level - y < 44 for x, y in boxes)


def test_an_app_cannot_use_anothers_state_unless_it_has_moved(built, notation):
    notation("deploy", "--yes")
    built.app_dir = "other/app"
    built.build(store("db"), link("l", "db"), exports=EXPORTS)
    for command in ("plan", "deploy", "destroy", "outputs"):
        refusal = notation(command, "--yes", "--env", "dev", status=1).err
        assert "the app in app, and this is the app in other/app" in refusal
    assert json.loads(notation("state", "--json").out)["app"] == "app"

    notation("deploy", "--yes", "--moved-from", "app/")
    assert built.actions() == {}
