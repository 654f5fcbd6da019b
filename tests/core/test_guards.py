"""What keeps a script safe: consent, saved plans, where state is, and secrets in errors."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid

import boto3
import pytest

from notation_core.api import Policy, ResourceError
from notation_core.cloud.deploy.notes import notes_apart
from notation_core.cloud.deploy.secrets import Secrets
from notation_core.cloud.deploy.selection import select_environment
from notation_core.cloud.state import open_store
from notation_core.cloud.state.model import StateKey
from support.evaluations import declared, link, output_shape, store

DB = "shop-dev-db"
SECRET = {"$env": "KEY"}


@pytest.fixture
def deployed(project):
    return project.build(store("db"), link("l", "db")).deploy()


def test_destroy_needs_its_environment_and_consent(deployed, notation, cloud, monkeypatch):
    monkeypatch.setenv("NOTATION_ENV", "dev")
    assert "add --env NAME" in notation("destroy", "--yes", "--allow-data-loss", status=1).err
    assert "--allow-data-loss" in notation("destroy", "--yes", "--env", "dev", status=1).err
    assert "--allow-data-loss" in notation("destroy", stdin="y\n", status=1).err
    assert len(cloud.names()) == 2
    notation("destroy", "--yes", "--env", "dev", "--allow-data-loss")
    assert cloud.names() == []


def test_an_empty_variable_chooses_no_environment(deployed, notation, monkeypatch):
    monkeypatch.setenv("NOTATION_ENV", "")
    for command in ("deploy", "destroy", "adopt"):
        assert "NOTATION_ENV is set, but empty" in notation(command, status=1).err


def test_an_app_that_has_become_empty_is_not_deployed(deployed, notation, cloud):
    deployed.build()
    assert "notation destroy" in notation("deploy", "--yes", "--allow-data-loss", status=1).err
    assert len(cloud.names()) == 2


def test_two_apps_in_one_folder_do_not_share_state(project, notation):
    project.name = "first"
    project.build(store("a")).deploy()
    project.name = "second"
    project.build(store("b"))
    error = notation("deploy", "--yes", "--allow-data-loss", status=1).err
    assert "--moved-from app:first" in error
    project.build(store("a"))
    notation("deploy", "--yes", "--moved-from", "app:first")
    notation("plan")


def test_ci_must_choose_its_state(project, notation, monkeypatch, cloud):
    project.build(store("db"))
    monkeypatch.setenv("CI", "true")
    notation("plan")
    assert "Say where state is" in notation("deploy", "--yes", status=1).err
    assert (cloud.names(), project.state.exists()) == ([], False)
    notation("deploy", "--yes", "--state", "chosen.db")


def test_an_empty_state_file_is_not_taken_for_no_state(deployed, notation):
    deployed.state.write_bytes(b"")
    for command in ("plan", "deploy"):
        assert "is empty" in notation(command, "--yes", status=1).err


@pytest.mark.parametrize("path", ["state/prod.db", "odd [name]*.db"])
def test_state_anywhere_is_hidden_from_git(project, notation, path):
    subprocess.run(["git", "init", "--quiet"], cwd=project.root, check=True)
    project.build(store("db"))
    for _ in range(2):
        notation("deploy", "--yes", "--state", path)
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    assert ".db" not in subprocess.check_output(listing, cwd=project.root, text=True)
    assert (project.root / ".git/info/exclude").read_text().count(".db\n") == 1


def test_an_empty_secret_replaces_no_real_one(project, notation, cloud, monkeypatch):
    project.build(store("db", adminPassword=SECRET))
    (project.root / ".env").write_text("KEY=\n")
    assert "or are empty: KEY" in notation("deploy", "-y", "--env-file", ".env", status=1).err
    monkeypatch.setenv("KEY", "the-real-one")
    notation("deploy", "--yes", "--env-file", ".env", "--from-environment")
    assert cloud.get(DB)["admin_password"] == "the-real-one"


def test_writing_variables_keeps_a_secret_that_was_not_given(project, notation):
    project.build(store("db"), exports={"m#apiKey": output_shape(SECRET)}).deploy()
    (project.root / "web.env").write_text("API_KEY=mine\n")
    notation("env", "--write", "web.env")
    assert (project.root / "web.env").read_text() == "API_KEY=mine\n"


@pytest.fixture
def saved(project, notation, monkeypatch):
    monkeypatch.setenv("KEY", "old-secret")
    project.build(store("db", adminPassword=SECRET))
    notation("deploy", "--yes", "--from-environment", "--env", "prod")
    monkeypatch.setenv("KEY", "new-secret")
    project.build(store("db", adminPassword=SECRET, size=2), link("l", "db"))
    notation("plan", "--from-environment", "--env", "prod", "--out", "saved.json")
    return ["deploy", "--from-environment", "--plan", "saved.json"]


def test_a_saved_plan_has_no_secret_and_applies_once(saved, project, notation, cloud):
    text = (project.root / "saved.json").read_text()
    [record] = project.deployment("prod").records().values()
    assert "-secret" not in text
    assert record.token not in text
    notation(*saved)
    assert cloud.mutations()[1:] == ["update db", "create l"]
    assert "state has changed" in notation(*saved, status=1).err


@pytest.mark.parametrize("moved", ["another build", "outside Notation", 'env("NAME")', "in prod"])
def test_a_saved_plan_is_refused_once_anything_has_moved(
    saved, project, notation, cloud, monkeypatch, moved
):
    if moved == "another build":
        project.build(store("db", adminPassword=SECRET, size=3), link("l", "db"))
    elif moved == "outside Notation":
        cloud.edit("shop-prod-db", size=9)
    elif moved == "in prod":
        saved += ["--env", "dev"]
    else:
        monkeypatch.setenv("KEY", "third-secret")
    assert moved in notation(*saved, status=1).err
    assert len(cloud.mutations()) == 1


def test_a_first_plan_is_saved_with_no_account(project, notation, cloud):
    project.build(store("db"))
    notation("plan", "--out", "saved.json")
    assert cloud.connections == 0
    notation("deploy", "--plan", "saved.json")
    assert "not a plan" in notation("deploy", "--plan", "dist/assembly.json", status=1).err


def test_adopt_finds_custom_resources_by_name_or_by_key(deployed, notation):
    number = deployed.values("l")["number"]
    deployed.state.unlink()
    assert "notation adopt" in notation("deploy", "--yes", status=1).err
    assert json.loads(notation("adopt", "--yes", "--json").out)["adopted"] == {"db": DB}
    notation("adopt", "--yes", "--resource", f"l={number}")
    assert deployed.actions() == {}


def test_an_error_names_the_line_if_the_sources_are_at_hand(project, notation, cloud):
    constructs = store("db"), declared("fake/link", "l", parent="p")
    cloud.fail("before create l", ResourceError("no room"))
    project.build(*constructs)
    assert "\n  l: no room" in notation("deploy", "--yes", status=1).err
    (project.folder / "sites.json").write_text(json.dumps(project.assemble(*constructs)["sites"]))
    assert "\n  app.ts:2:1: l: no room" in notation("deploy", "--yes", status=1).err


KEY = '-----BEGIN-----\nfirst"Zq8\\line+é\nXw7k\n-----END-----'


@pytest.mark.parametrize(
    "echo",
    [
        json.dumps(json.dumps({"KEY": KEY})),
        repr(json.dumps(KEY)),
        KEY.replace("\n", " "),
        KEY[:24],
        KEY[17:],
    ],
)
def test_a_secret_is_scrubbed_however_it_is_echoed(echo):
    secrets = Secrets()
    secrets.add([KEY, "hunter2-and-more"])
    scrubbed = secrets.scrub(f"Too long: {echo} (hunte...)")
    assert scrubbed.startswith("Too long: ")
    assert not any(piece in scrubbed for piece in ("first", "Zq8", "line", "Xw7k", "hunte"))


@pytest.mark.parametrize(
    ("variables", "head", "expected"),
    [
        ({"GITHUB_REF_NAME": "main"}, None, "main"),
        ({"GITHUB_HEAD_REF": "main"}, None, "fork/main"),
        ({"GITHUB_HEAD_REF": "main"}, "other/shop", "fork/main"),
        ({"GITHUB_HEAD_REF": "fix"}, "acme/shop", "fix"),
        ({"CHANGE_BRANCH": "main", "CHANGE_FORK": "other"}, None, "fork/main"),
        (
            {
                "CI_COMMIT_REF_NAME": "main",
                "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2",
                "CI_MERGE_REQUEST_PROJECT_ID": "1",
            },
            None,
            "fork/main",
        ),
    ],
)
def test_a_forks_branch_is_not_taken_for_ours(tmp_path, variables, head, expected):
    sides = {"head": {"repo": {"full_name": head}}, "base": {"repo": {"full_name": "acme/shop"}}}
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": sides} if head else {}))
    variables = {"CI": "true", "GITHUB_EVENT_PATH": str(tmp_path / "event.json"), **variables}
    assert select_environment(Policy(git=str), None, variables, lambda: "main").name == expected


SLOW = """
    import os, pathlib, time
    def hang(context):
        pathlib.Path("started").touch()
        while not os.path.exists("go on"):
            time.sleep(0.01)
    cloud.on("before create db", hang)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_stopped_run_unlocks_s3_while_a_call_hangs_and_still_records_it(project, moto, number):
    location = f"s3://state-{uuid.uuid4().hex}"
    boto3.client("s3").create_bucket(Bucket=location.removeprefix("s3://"))
    project.build(store("db"), link("l", "db")).extend(code=SLOW)
    command = [sys.executable, "-m", "notation_core.cli", "deploy", project.folder, "--yes"]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    def state():
        return notes_apart(open_store(location).read(StateKey("shop", "dev")))

    def heed_signals():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    arguments = [*command, "--state", location]
    with subprocess.Popen(arguments, cwd=project.root, env=env, preexec_fn=heed_signals) as run:
        try:
            wait_for((project.root / "started").exists)
            run.send_signal(number)
            wait_for(lambda: state().lock is None)
            assert (run.poll(), state().records["db"].status) == (None, "creating")
        finally:
            (project.root / "go on").touch()
    assert (run.returncode, state().lock, list(state().records)) == (130, None, ["db"])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
