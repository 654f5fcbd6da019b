"""State and assemblies from release 0.1.0 deploy with nothing lost, renamed or failed."""

import pytest

from support.live.released import RELEASED, restore
from support.live.sweep import check_every_step
from support.live.traffic import Traffic

EDITED = RELEASED.edited(
    routes={"GET /a": "one.renamed", "GET /b/{name}": "one.first"},
    guarded={"GET /b/{name}": "staff"},
    schedules={"nightly": "one.tock"},
    module="infra/moved",
)


def names(deployment):
    fields = ("name", "url", "arn", "uuid")
    records = deployment.records().values()
    return {(r.id, f): r.values[f] for r in records for f in fields if f in r.values}


def edited_build(stage):
    app = EDITED.sketch(stage.issuer, stage.audiences).add("bucket", "files")
    return app.build(stage.folder / "builds/edited")


@pytest.mark.parametrize("store", ["sqlite", "s3"])
def test_the_released_build_and_then_a_new_one_deploy_over_released_state(stage, store):
    built, state = restore(stage, store)
    before, aws = names(stage.deployment(built, state)), stage.account
    aws.s3.put_object(Bucket="shop-dev-files", Key="kept", Body=b"")
    aws.dynamodb.put_item(TableName="shop-dev-items", Item={"id": {"S": "kept"}})
    plan = stage.deployment(built, state).plan()
    assert (plan.counts["replace"], plan.data_losses, plan.gaps) == (0, [], [])

    for folder, model in ((built, RELEASED), (edited_build(stage), EDITED)):
        stage.deploy(folder, state, after=Traffic(stage, RELEASED, model).check)
        assert stage.plan(folder, state) == {}
    assert before.items() <= names(stage.deployment(built, state)).items()
    assert aws.s3.list_objects_v2(Bucket="shop-dev-files")["KeyCount"] == 1
    assert aws.dynamodb.scan(TableName="shop-dev-items")["Count"] == 1


def test_the_first_deploy_may_edit_anything_and_fail_anywhere(stage):
    def start():
        restore(stage)
        return edited_build(stage)

    check_every_step(stage, start, RELEASED, EDITED)


def test_released_state_that_is_lost_is_rebuilt(stage):
    built, state = restore(stage)
    before = stage.deployment(built).records()
    state.unlink()
    result = stage.deployment(built).adopt({})
    assert (result.adopted.keys(), result.failed) == (before.keys(), {})
    built = edited_build(stage)
    stage.deploy(built, after=Traffic(stage, RELEASED, EDITED).check)
    assert stage.plan(built) == {}
