"""Builds against a real remote cache (BuildGrid) and a real remote executor (buildbox)."""

import json
import os
import shutil
import socket
import subprocess
import sys
import uuid

import pytest

from benchmarks import servers
from support.outputs import output_of
from support.pants_repo import PROBE_PLUGINS, PantsRepo
from support.registry import TOKEN, publish_barrel, serve_registry, write_lock

pytestmark = pytest.mark.pants

# Read on import, since tests run without it.
IS_CI = bool(os.environ.get("CI"))
STEPS = ["Assemble", "Bundle", "Evaluate"]

# Both evaluation and a bundle import a package, and `lib` is a name that the worker also mounts.
APP = {
    "infra/main.ts": """
        import { queue } from "@notation/aws/sqs";
        import outer from "outer";
        import { work } from "../runtime/worker" with { type: "runtime" };
        import "../runtime/sender" with { type: "runtime" };
        export const jobs = queue({ id: "jobs", delaySeconds: outer.length });
        jobs.consume(work);
    """,
    "lib/greeting.ts": """
        export const greeting = "hello";
    """,
    "runtime/sender.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { jobs } from "../infra/main" with { type: "infra" };
        import { greeting } from "../lib/greeting";
        import { red } from "colours";
        const { handle } = lambda({ id: "sender", grants: [jobs.grant(["SendMessage"])] });
        export const send = handle.apiRequest(async () => `${greeting} ${red} ${jobs.url}`);
    """,
    "runtime/worker.ts": """
        import outer from "outer";
        import { blue } from "colours";
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        const { handle } = lambda({ id: "worker" });
        export const work = handle.queueMessage(async () => console.log(outer, blue));
    """,
}


def cannot_run(reason):
    if IS_CI:
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="module", autouse=True)
def server_programs():
    done = subprocess.run([servers.INSTALL], capture_output=True, text=True)
    if done.returncode == os.EX_UNAVAILABLE:
        cannot_run(done.stderr.strip())
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def worker_programs():
    if shutil.which("bwrap") is None:
        cannot_run("The remote executor needs bubblewrap.")
    for program in ("node", "python3"):
        if shutil.which(program, path="/usr/local/bin:/usr/bin") is None:
            cannot_run(f"The remote executor sees only /usr, which has no {program}.")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds the app in a new checkout, with an empty local store."""
    with serve_registry() as registry:
        registry.publish("inner", "1.0.0")
        registry.publish("outer", "1.0.0", dependencies={"inner": "1.0.0"})
        publish_barrel(registry, "colours", ["red", "blue"])
        locked = tmp_path_factory.mktemp("lock")
        manifest = {"name": "app", "dependencies": {"colours": "1.0.0", "outer": "1.0.0"}}
        (locked / "package.json").write_text(json.dumps(manifest))
        (locked / ".npmrc").write_text(registry.npmrc)
        write_lock(locked)
        files = {**APP, **{path.name: path.read_bytes() for path in locked.iterdir()}}

        def build_in_new_checkout(flags, **options):
            options |= {"local_store_dir": str(tmp_path_factory.mktemp("store")), "pantsd": False}
            root = tmp_path_factory.mktemp("checkout") / uuid.uuid4().hex
            repo = PantsRepo(root, options={"GLOBAL": options}, env={"REGISTRY_TOKEN": TOKEN})
            repo.write_app("app", files)
            return repo.run(*flags, "package", "::"), output_of(repo, "app")

        yield build_in_new_checkout


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    with servers.buildgrid(tmp_path_factory.mktemp("buildgrid")) as port:
        yield servers.cache_flags(port)


@pytest.fixture(scope="module")
def local_output(build, cache):
    """What a build on this machine gives. That build also fills the cache."""
    result, output = build(cache)
    assert steps(result) == [(step, "Ran", "local") for step in STEPS]
    return output


def steps(result):
    found = [(p.description.split()[0], p.source, p.environment) for p in result.processes]
    return sorted(step for step in found if step[0] in STEPS)


def test_a_second_checkout_takes_every_step_from_the_cache(build, cache, local_output):
    result, output = build(cache)
    assert steps(result) == [(step, "HitRemotely", "local") for step in STEPS]
    assert result.ran("Install ") == []
    assert output == local_output


@pytest.fixture
def installed(wheel, tmp_path):
    """As docs/remote.md says, since Pants cannot resolve `plugins` under remote execution."""
    version = PantsRepo(tmp_path / "empty").run("--no-pantsd", "--version").stdout
    minor = int(version.split(".")[1])
    python = "3.9" if minor < 25 else "3.11" if minor < 32 else "3.14"
    folder = tmp_path / "plugin"
    flags = ["--target", folder, "--python-version", python, "--only-binary", ":all:"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, wheel], check=True)
    return {"plugins": [], "pythonpath": [str(folder), str(PROBE_PLUGINS)]}


def test_a_worker_runs_every_step_and_gives_the_same_bytes(
    worker_programs, build, local_output, installed, tmp_path
):
    with servers.buildbox(tmp_path) as port:
        result, output = build(servers.execution_flags(port), **installed)
    assert steps(result) == [(step, "Ran", "remote") for step in STEPS]
    assert result.ran("Pack colours") == ["Pack colours for 2 sets of names"]
    assert output == local_output


def test_a_dead_cache_gives_a_warning_and_a_local_build(build, local_output):
    with socket.socket() as closed_door:
        closed_door.bind(("127.0.0.1", 0))
        result, output = build(servers.cache_flags(closed_door.getsockname()[1]))
    assert "Failed to read from remote cache" in result.stderr
    assert steps(result) == [(step, "Ran", "local") for step in STEPS]
    assert output == local_output
