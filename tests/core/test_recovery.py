"""A run may die on either side of any mutation, and the next one must converge."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from notation_core.cloud.state.model import Lock
from support.evaluations import declared, link, output, store
from support.fake_cloud import Crash

OLD = [store("a"), store("b"), link("on-a", "a"), link("on-b", "b"), link("orphan", "b")]
NEW = [
    store("a", size=2),
    store("b", engine="safe"),
    store("c"),
    link("on-a", "a", target=output("c", "url")),
    link("on-b", "b"),
    link("on-c", "c"),
]
MUTATIONS = [
    *("update a", "delete b", "create b", "create c", "update on-a"),
    *("delete on-b", "create on-b", "create on-c", "delete orphan"),
]


def assert_converged(project, cloud):
    records = project.deployment().records()
    assert project.actions() == {}
    assert {record.status for record in records.values()} <= {"ready"}
    assert cloud.names() == sorted(
        r.values.get("name") or r.values["number"] for r in records.values()
    )


def test_the_scenario_makes_every_listed_mutation(project, cloud):
    project.build(*OLD).deploy()
    cloud.log.clear()
    project.build(*NEW).deploy(allow_data_loss=True)
    assert sorted(cloud.mutations()) == sorted(MUTATIONS)


@pytest.mark.parametrize("then", ["again", "revert", "destroy"])
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_crash_at_any_mutation(project, cloud, mutation, moment, then):
    project.build(*OLD).deploy().build(*NEW)
    cloud.fail(f"{moment} {mutation}", Crash(), times=1)
    with pytest.raises(Crash):
        project.deploy(allow_data_loss=True)

    if then == "destroy":
        assert project.deployment().destroy(allow_data_loss=True).ok
        assert (cloud.names(), project.deployment().records()) == ([], {})
    else:
        project.build(*(NEW if then == "again" else OLD)).deploy(allow_data_loss=True)
        assert_converged(project, cloud)


def test_data_survives_an_interrupted_delete_that_is_reverted(project, cloud):
    url = project.build(store("a")).deploy().values("a")["url"]
    cloud.fail("before delete a", Crash(), times=1)
    with pytest.raises(Crash):
        project.deployment().destroy(allow_data_loss=True)
    assert project.deploy().values("a")["url"] == url


def test_an_interrupted_update_is_undone_although_no_read_shows_it(project, cloud):
    project.extend(
        "infra=[define_infra('x/blind', resource=replace(Link, type='x/y/Blind', read=None))]",
        "from dataclasses import replace",
    )
    old, new = (declared("x/blind", "x", parent="p", target=target) for target in "12")
    project.build(old).deploy().build(new)
    cloud.fail("after update x", Crash(), times=1)
    with pytest.raises(Crash):
        project.deploy()
    project.build(old).deploy()
    assert cloud.get(project.values("x")["number"])["target"] == "1"


def test_records_that_need_each_other_can_still_be_destroyed(project, cloud):
    project.build(store("a"), store("b", note=output("a", "url"))).deploy()
    deployment = project.deployment()
    records = deployment.records()
    with deployment.store.locked(deployment.key, Lock.new("test")) as write:
        write([replace(records["a"], needs=("b",))], [], {})
    assert deployment.destroy(allow_data_loss=True).ok
    assert cloud.names() == []


def run_deploy(project, **variables):
    command = [sys.executable, "-m", "notation_core.cli", "deploy", "dist", "--yes", "--json"]
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), **variables}
    return subprocess.run(command, cwd=project.root, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("moment", ["after create a", "after create on-a"])
def test_a_killed_process_leaves_a_lock_that_the_next_run_takes_over(project, cloud, moment):
    project.build(*OLD)
    assert run_deploy(project, FAKE_CLOUD_KILL=moment).returncode == -signal.SIGKILL
    deployment = project.deployment()
    assert deployment.store.read(deployment.key).lock

    assert_converged(project.deploy(), cloud)
    assert list(project.state.parent.glob("*.lock")) == []


def test_a_terminated_process_stops_waiting_and_releases_its_lock(project, cloud):
    project.build(*OLD).extend(
        code="""
        def wait_for_ever(_):
            os.kill(os.getpid(), signal.SIGTERM)
            raise ResourceOperationPendingError("slow", retry_after_ms=3_600_000)

        cloud.on("after create on-a", wait_for_ever)
        """
    )
    done = run_deploy(project)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    project.extend()
    deployment = project.deployment()
    assert deployment.store.read(deployment.key).lock is None
    assert_converged(project.deploy(), cloud)
