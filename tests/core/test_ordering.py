"""Make before break, for any resource type."""

import random
from graphlib import TopologicalSorter

import pytest

from notation_core.api import ResourceError, ResourceNotFoundError
from notation_core.cloud.deploy.changes import Change
from notation_core.cloud.deploy.steps import APPLIED, Step, in_the_way, order_steps
from notation_core.cloud.state.model import Record
from notation_core.shared.errors import NotationError
from support.evaluations import declared, link, output, store
from support.fake_cloud import Crash

NAMED = """
    def create(params, context):
        with cloud.operation("create", context):
            cloud.put(params["name"], params)

    def update(key, patch, params, state, context):
        with cloud.operation(f"update to {params['members']}", context):
            cloud.put(key["name"], params)

    def delete(key, state, context):
        with cloud.operation(f"delete {key['name']} of", context):
            cloud.remove(key["name"])

    Group = define_resource(
        "x/y/Group",
        schema={
            "name": param(str, primary_key=True),
            "members": param(list[str], default=[], widen=lambda a, b: sorted({*a, *b})),
        },
        create=create,
        read=lambda key, context: cloud.get(key["name"]),
        update=update,
        delete=delete,
    )
"""


@pytest.fixture
def groups(project):
    project.extend("infra=[define_infra('x/group', resource=Group)]", NAMED)

    def build(id="g", target=None, **settings):
        user = declared("fake/link", "l", parent="p", target=target or output(id, "name"))
        return project.build(declared("x/group", id, **settings), user)

    return build


def test_a_replacement_with_another_name_is_made_and_used_before_the_old_goes(groups, cloud):
    groups(name="blue").deploy()
    assert groups(name="green").plan()["g"].gaps == ()
    groups(name="green").deploy()
    assert cloud.mutations()[2:] == ["create g", "update l", "delete blue of g"]


def test_so_is_one_whose_key_the_cloud_gives(project, cloud):
    project.build(store("a"), store("b"), link("l", "a")).deploy()
    project.build(store("a"), store("b"), link("l", "b")).deploy()
    assert cloud.mutations()[3:] == ["create l", "delete l"]
    assert len(cloud.names()) == 3


def test_one_that_keeps_its_name_has_a_gap_in_the_plan(project):
    project.build(store("db"), link("l", "db")).deploy()
    plan = project.build(store("db", engine="safe"), link("l", "db")).plan()
    assert plan["db"].gaps == ("the old one is deleted before the new one exists",)
    assert "deleted early" in plan["l"].gaps[0]


@pytest.mark.parametrize("event", ["before create g", "after create g", "before update l"])
@pytest.mark.parametrize("error", [ResourceError("no"), Crash()])
@pytest.mark.parametrize("final", ["blue", "green"])
def test_a_replacement_that_stops_can_be_finished_or_undone(groups, cloud, event, error, final):
    project = groups(name="blue").deploy()
    cloud.fail(event, error, times=1)
    with pytest.raises((AssertionError, Crash)):
        groups(name="green").deploy()
    assert "blue" in cloud.names()

    groups(name=final).deploy()
    assert ("delete blue of g" in cloud.mutations()) == (final == "green")
    assert cloud.names() == sorted([final, project.values("l")["number"]])
    assert (sorted(project.deployment().records()), project.actions()) == (["g", "l"], {})


def test_a_field_widens_first_and_narrows_last(groups, cloud):
    groups(name="g", members=["a"]).deploy()
    cloud.fail("before update l", ResourceError("no"), times=1)
    project = groups(name="g", members=["b"], target="other")
    assert project.deployment().deploy().skipped == {"g": "l"}
    assert cloud.get("g")["members"] == ["a", "b"]
    project.deploy()
    assert cloud.mutations()[2:] == ["update to ['a', 'b'] g", "update l", "update to ['b'] g"]


def test_any_failure_keeps_everything_old(project, cloud):
    project.build(store("old"), store("db")).deploy()
    cloud.fail("before create new", ResourceError("no"))
    project.build(store("new"), store("db", engine="safe"))
    result = project.deployment().deploy(allow_data_loss=True)
    assert result.skipped == {"old": "new", "db": "new"}
    assert cloud.names() == ["shop-dev-db", "shop-dev-old"]


def test_a_new_id_for_an_old_name_is_explained(groups):
    groups(name="blue").deploy()
    with pytest.raises(NotationError, match=r'h would take its name.*renamedFrom: "g"'):
        groups("h", name="blue").plan()


def test_a_delete_that_misses_only_a_part_is_not_taken_for_done(project, cloud):
    project.build(store("db")).deploy()
    cloud.fail("before delete db", ResourceNotFoundError("no such policy"))
    assert "still exists" in project.deployment().destroy(allow_data_loss=True).failed["db"]
    assert list(project.deployment().records()) == ["db"]


def test_the_read_after_a_create_is_tried_again(project, cloud):
    missing = ResourceNotFoundError("not yet")
    cloud.on("after create db", lambda _: cloud.fail("before read db", missing, times=2))
    project.build(store("db")).deploy()
    assert len(project.waits) == 2


@pytest.mark.parametrize("seed", range(4))
def test_steps_always_have_an_order_that_removes_last_and_dependents_first(seed):
    rng = random.Random(seed)

    def random_graph():
        ids = rng.sample("abcdefgh", 6)
        return {id: [o for o in ids[:n] if rng.random() < 0.4] for n, id in enumerate(ids)}

    def change(id, action, order="create_first"):
        return Change(id, "t", id, action, order=order)

    for _ in range(100):
        old, new = random_graph(), random_graph()
        kinds = [("noop",), ("update",), ("replace",), ("replace", "delete_first")]
        changes = {id: change(id, *rng.choice(kinds)) for id in sorted(old)}
        changes |= {id: change(id, "delete") for id in old.keys() - new}
        changes |= {id: change(id, "create") for id in new.keys() - old}
        records = {id: Record(id, "t", id, id, "", "ready", {}, needs=old[id]) for id in old}
        early = in_the_way(changes, records)
        changes |= {id: change(id, changes[id].action, "delete_first") for id in early}

        order = list(TopologicalSorter(order_steps(changes, new, records, {})).static_order())
        assert {step.kind for step in order[order.index(APPLIED) + 1 :]} == {"retire"}
        for id in early & new.keys():
            assert order.index(Step("clear", id)) < order.index(Step("apply", id))
        removals = [
            Step("clear" if id in early else "retire", id) for id in old if changes[id].removes
        ]
        deletes = [step.id for step in order if step in removals]
        assert len(deletes) == len(removals)
        assert not any(set(old[id]) & set(deletes[:n]) for n, id in enumerate(deletes))
