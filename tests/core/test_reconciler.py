import threading
from types import SimpleNamespace

import pytest

from notation_core.api import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
    ResourceOperationPendingError,
)
from notation_core.cloud.deploy import operations
from notation_core.cloud.state.model import LockedError
from notation_core.shared.errors import NotationError
from support.evaluations import construct_shape, declared, link, output, store

DB = "shop-dev-db"


def differences(change):
    return [(".".join(d.path), d.before, d.after, d.reason) for d in change.differences]


def test_a_first_plan_connects_to_nothing_and_marks_what_is_unknown(project, cloud):
    plan = project.build(store("db"), link("l", "db", target=output("db", "name"))).plan()
    assert differences(plan["l"]) == [
        ("parent", None, "(known after deploy)", "new"),
        ("target", None, DB, "new"),
    ]
    assert (cloud.connections, cloud.log) == (0, [])


def test_deploy_passes_outputs_along_and_a_second_one_does_nothing(project, cloud):
    exports = {"m#db": construct_shape("db", "url", "id")}
    project.build(link("l", "db"), store("db"), exports=exports).deploy()
    url = cloud.get(DB)["url"]

    assert cloud.get(project.values("l")["number"])["parent"] == url
    assert project.deployment().outputs() == {"m#db.id": "db", "m#db.url": url}
    assert project.actions() == {}
    project.deploy()
    assert cloud.mutations() == ["create db", "create l"]


def test_an_update_sends_only_what_changed_and_can_go_back(project, cloud):
    first = store("db", size=1, tags={"a": "1", "b": "2"})
    project.build(first, link("l", "db")).deploy()
    plan = project.build(store("db", tags={"a": "1", "c": "3"}), link("l", "db")).plan()

    assert list(plan) == ["db"]
    assert differences(plan["db"]) == [
        ("tags.b", "2", None, "changed"),
        ("tags.c", None, "3", "changed"),
    ]
    project.deploy().build(first, link("l", "db")).deploy()
    assert cloud.get(DB)["tags"] == {"a": "1", "b": "2"}
    assert cloud.mutations()[2:] == ["update db", "update db"]


def test_an_output_that_changes_on_update_reaches_its_users(project, cloud):
    user = link("l", "db", target=output("db", "revision"))
    project.build(store("db"), user).deploy()
    assert project.build(store("db", size=2), user).actions() == {"db": "update", "l": "update"}
    assert project.deploy().values("l")["target"] == 2


def test_drift_is_told_from_an_edit_and_repaired(project, cloud):
    project.build(store("db", size=2)).deploy()
    cloud.edit(DB, size=9)
    assert project.actions(refresh=False) == {}
    assert differences(project.plan()["db"]) == [("size", 9, 2, "drift")]
    project.deploy()
    assert cloud.get(DB)["size"] == 2


def test_what_was_deleted_outside_is_created_again(project, cloud):
    project.build(store("db"), link("l", "db")).deploy()
    cloud.remove(DB)
    assert project.plan()["db"].reason == "it was deleted outside Notation"
    project.deploy()
    assert cloud.get(project.values("l")["number"])["parent"] == cloud.get(DB)["url"]
    assert len(cloud.names()) == 2


def test_a_read_that_is_denied_is_not_taken_for_absence(project, cloud):
    project.build(store("db")).deploy()
    cloud.fail("before read db", PermissionError("denied"))
    with pytest.raises(NotationError, match=r"db \(fake/data/Store\): PermissionError: denied"):
        project.plan()
    with pytest.raises(NotationError, match="denied"):
        project.deployment().destroy(allow_data_loss=True)


def test_replacing_needs_consent_and_takes_dependents_down_first(project, cloud):
    project.build(store("db"), link("kept", "db"), link("orphan", "db")).deploy()
    cloud.log.clear()
    project.build(store("db", engine="safe"), link("kept", "db"))
    assert project.actions() == {"db": "replace", "kept": "replace", "orphan": "delete"}
    with pytest.raises(NotationError, match=r"would delete data.*\n  replace db"):
        project.deploy()
    assert cloud.mutations() == []

    project.deploy(allow_data_loss=True)
    assert cloud.mutations()[2:] == ["delete db", "create db", "create kept"]


def test_nothing_is_deleted_for_a_replacement_that_cannot_be_made(project, cloud):
    project.build(store("a"), link("l", "a")).deploy().build(store("a"), store("b"), link("l", "b"))
    cloud.fail("before create b", ResourceError("no room"))
    assert project.deployment().deploy().skipped == {"l": "b"}
    assert cloud.mutations() == ["create a", "create l"]


def test_a_fixed_field_that_names_a_replaced_resource_replaces_its_holder(project):
    user = declared("fake/link", "l", parent=output("db", "name"))
    project.build(store("db"), user).deploy()
    plan = project.build(store("db", engine="safe"), user).plan()
    assert differences(plan["l"]) == [("parent", DB, DB, "dependency-replaced")]


def test_a_replacement_that_no_plan_showed_does_not_happen(project, cloud):
    user = store("user", engine=output("db", "url"))
    project.build(store("db"), user).deploy()
    cloud.on("after update db", lambda _: cloud.edit(DB, url="store://moved"))
    result = project.build(store("db", size=2), user).deployment().deploy(allow_data_loss=True)
    assert "which the plan did not show" in result.failed["user"]
    assert project.actions() == {"user": "replace"}


def test_another_type_under_the_same_id_is_a_replacement_that_loses_the_old_data(project, cloud):
    project.build(store("x")).deploy().build(declared("fake/link", "x", parent="p"))
    assert project.plan()["x"].losses
    project.deploy(allow_data_loss=True)
    assert cloud.names() == [project.values("x")["number"]]


def test_an_orphan_stays_until_its_users_have_moved_on(project, cloud):
    project.build(store("db"), store("old"), link("l", "db", target=output("old", "url"))).deploy()
    project.build(store("db"), store("new"), link("l", "db", target=output("new", "url")))
    cloud.fail("before update l", ResourceError("busy"), times=1)
    assert project.deployment().deploy(allow_data_loss=True).skipped == {"old": "l"}
    project.deploy(allow_data_loss=True)
    assert cloud.mutations()[3:] == ["create new", "update l", "delete old"]


def test_a_rename_keeps_the_resource_and_frees_the_old_id(project, cloud):
    project.build(store("db"), link("l", "db")).deploy()
    url = cloud.get(DB)["url"]
    project.build(store("main", renamedFrom="db"), link("l", "main"))
    assert project.deployment().plan().has_changes
    project.deploy().deploy()
    assert sorted(project.deployment().records()) == ["l", "main"]
    assert cloud.mutations() == ["create db", "create l"]

    project.build(store("main"), link("l", "main"), store("db")).deploy()
    assert (project.values("main")["url"], project.values("db")["name"]) == (url, f"{DB}-2")
    assert project.deployment().destroy(allow_data_loss=True).ok
    assert cloud.names() == []


def test_a_rename_cannot_merge_two_resources_or_change_a_type(project):
    project.build(store("a"), store("b")).deploy()
    with pytest.raises(NotationError, match="cannot rename a to b: b is deployed as well"):
        project.build(store("b", renamedFrom="a")).plan()
    with pytest.raises(NotationError, match="it is of type fake/data/Store"):
        project.build(store("b"), link("l", "b", renamedFrom="a")).plan()


def test_a_resource_that_we_did_not_create_is_neither_adopted_nor_deleted(project, cloud):
    theirs = {"url": "theirs", "revision": 1}
    cloud.put(DB, theirs)
    with pytest.raises(NotationError, match="already exists"):
        project.build(store("db")).deploy()
    assert project.deployment().destroy(allow_data_loss=True).ok
    assert cloud.things() == {DB: theirs}


def test_a_create_that_failed_makes_no_claim_on_the_name(project, cloud):
    cloud.fail("before create db", PermissionError("denied"))
    assert not project.build(store("db")).deployment().deploy().ok
    cloud.put(DB, {"url": "theirs", "revision": 1})
    assert project.deployment().destroy(allow_data_loss=True).ok
    assert cloud.names() == [DB]


def test_a_create_that_failed_half_way_is_finished(project, cloud):
    cloud.fail("after create db", TimeoutError())
    assert not project.build(store("db")).deployment().deploy().ok
    project.deploy()
    assert cloud.mutations() == ["create db", "update db"]


def test_losing_a_race_for_a_name_drops_the_intent(project, cloud):
    cloud.fail("before create db", ResourceExistsError("taken"))
    assert project.build(store("db")).deployment().deploy().failed == {"db": "taken"}
    assert project.deployment().records() == {}


def test_a_failure_blocks_its_dependents_and_nothing_else(project, cloud):
    project.build(store("a"), link("l", "a"), store("b"))
    cloud.fail("before create a", ValueError("no"), times=2)

    hasty = project.deployment(parallelism=1, fail_fast=True).deploy()
    assert (hasty.skipped, cloud.names()) == ({"b": "a", "l": "a"}, [])
    result = project.deployment().deploy()
    assert (result.failed, result.skipped) == ({"a": "ValueError: no"}, {"l": "a"})
    assert cloud.names() == ["shop-dev-b"]
    assert project.deploy().actions() == {}


@pytest.mark.parametrize("operation", ["create", "read", "update", "delete"])
def test_a_pending_operation_is_called_again_with_its_callback(project, cloud, operation):
    pending = ResourceOperationPendingError("soon", retry_after_ms=250, callback_context={"n": 1})
    calls = cloud.fail(f"before {operation} db", pending, times=3)
    project.build(store("db")).deploy().build(store("db", size=2)).deploy()
    assert project.deployment().destroy(allow_data_loss=True).ok

    assert [context.callback for context in calls] == [{}, {"n": 1}, {"n": 1}]
    assert project.waits == [0.25] * 3
    assert [e.message for e in project.events if e.event == "waiting"] == ["soon"]


@pytest.mark.parametrize(("option", "attempts"), [(None, 30), (4, 4)])
def test_attempts_are_limited(project, cloud, option, attempts):
    calls = cloud.fail("before create db", ResourceOperationPendingError("x", retry_after_ms=0))
    result = project.build(store("db")).deployment(max_attempts=option).deploy()
    assert result.failed == {"db": f"create was still pending after {attempts} attempts: x"}
    assert len(calls) == attempts


def test_a_delay_cannot_be_negative():
    with pytest.raises(ValueError, match="zero or greater"):
        ResourceOperationPendingError("x", retry_after_ms=-1)


def test_absence_fails_a_create_and_completes_a_delete(project, cloud):
    project.build(store("a")).deploy().build(store("a"), store("db"))
    cloud.on("after create db", lambda _: cloud.remove(DB))
    assert "read does not find" in project.deployment().deploy().failed["db"]
    cloud.fail("after delete a", ResourceNotFoundError("gone"))
    assert project.deployment().destroy(allow_data_loss=True).ok
    assert project.deployment().records() == {}


def test_a_delete_that_was_refused_leaves_the_resource_to_be_kept(project, cloud):
    project.build(store("db"), link("l", "db")).deploy()
    cloud.fail("before delete l", ResourceError("protected"))
    assert project.deployment().destroy(allow_data_loss=True).skipped == {"db": "l"}
    assert project.actions() == {"l": "update"}


def test_state_refuses_another_account_until_it_is_empty(project, cloud):
    project.build(store("db")).deploy()
    cloud.account = "two"
    for operation in ("plan", "deploy", "destroy"):
        with pytest.raises(
            NotationError, match=r"deployed to the fake account one, .* lead to two"
        ):
            getattr(project.deployment(), operation)()
    cloud.account = "one"
    project.deployment().destroy(allow_data_loss=True)
    cloud.account = "two"
    assert project.deploy().actions() == {}


def test_the_second_of_two_deploys_is_refused(project, cloud):
    refusals = []

    def deploy_again(_):
        with pytest.raises(LockedError) as caught:
            second.deploy()
        refusals.append(str(caught.value))

    second = project.build(store("db")).deployment()
    cloud.on("before create db", deploy_again)
    project.deploy()
    assert "who began a deploy" in refusals[0]
    assert cloud.mutations() == ["create db"]


SLOTTED = """
    def check(params):
        if params["count"] > 3:
            raise ResourceError("at most 3")

    def create(params, context):
        with cloud.operation("create", context):
            cloud.put(context.id, params)

    Mirror = define_resource(
        "x/y/Mirror",
        schema={"count": param(int), "source": derived(str), "label": derived(str)},
        dependencies={"store": Store},
        derive_params=lambda d: {"source": d.deps["store"]["url"].upper(), "label": d.id},
        create=create,
        delete=lambda key, state, context: cloud.remove(context.id),
        check=check,
        serialize_on=lambda params: "one at a time",
    )

    class Pair(Settings):
        count: int = 1

    def expand(pair, group, app):
        group.add(Store, "", {})
        for name in ("left", "right"):
            slots = {"store": group.find_resource(Store)}
            group.add(Mirror, name, {"count": pair.settings.count}, dependencies=slots)
"""


@pytest.fixture
def pairs(project):
    infra = "define_infra('x/pair', settings=Pair, expand=expand)"
    project.extend(f"resources=[Mirror], infra=[{infra}]", SLOTTED)
    return lambda id="db", **settings: project.build(declared("x/pair", id, **settings))


def test_params_derive_from_dependencies_and_a_group_is_renamed_whole(pairs, cloud):
    assert differences(pairs().plan()["db-left"])[1][2] == "(known after deploy)"
    assert pairs().deploy().actions() == {}
    assert cloud.get("db-left")["source"] == cloud.get(DB)["url"].upper()
    # Without `update`, any change is a replacement.
    assert pairs(count=2).actions() == {"db-left": "replace", "db-right": "replace"}
    renamed = pairs("new", renamedFrom="db").deployment().plan().changes
    assert [change.renamed_from for change in renamed] == ["db", "db-left", "db-right"]


def test_limits_fail_together_before_any_change(pairs, cloud):
    with pytest.raises(NotationError, match=r"db-left .*at most 3\n  db-right .*at most 3"):
        pairs(count=4).deploy()
    assert cloud.log == []


def test_mutations_with_one_key_never_overlap(pairs, cloud, monkeypatch):
    """The first waits until the second has either joined it or been made to wait."""
    second_has_come, running, counts = threading.Event(), [], []

    class WatchedLock:
        def __init__(self):
            self.lock = threading.Lock()

        def __enter__(self):
            if not self.lock.acquire(blocking=False):
                second_has_come.set()
                self.lock.acquire()

        def __exit__(self, *_):
            self.lock.release()

    def run(_):
        running.append(None)
        counts.append(len(running))
        if len(counts) == 2:
            second_has_come.set()
        assert second_has_come.wait(timeout=60)
        running.pop()

    monkeypatch.setattr(operations, "threading", SimpleNamespace(Lock=WatchedLock))
    cloud.on("before create db-left", run)
    cloud.on("before create db-right", run)
    pairs().deploy()
    assert counts == [1, 1]


def test_a_type_that_left_the_extension_is_explained(pairs, project):
    pairs().deploy().extend()
    with pytest.raises(NotationError, match=r"notation state --forget db-(left|right)"):
        project.build(store("db")).plan()
