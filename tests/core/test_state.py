"""One suite for both stores, and then what is particular to each."""

import json
import sqlite3
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import boto3
import pytest

from notation_core.cloud.state import open_store
from notation_core.cloud.state.model import (
    Lock,
    LockedError,
    LockLostError,
    Record,
    Snapshot,
    StateError,
    StateKey,
)
from support.aws_cloud import Call
from support.evaluations import store as fake_store
from support.permissions import FOR_STATE, actions_for

KEY = StateKey("shop", "feature/é")
WHERE = {"aws": {"account": "1", "region": "r"}}


def record(id, **params):
    return Record(id, "a/b/C", id, id, "t", "ready", params, {"n": [1]}, ("x",), (("a", "b"),))


@pytest.fixture
def bucket(moto):
    name = f"state-{uuid.uuid4().hex}"
    boto3.client("s3").create_bucket(Bucket=name)
    return name


@pytest.fixture(params=["sqlite", "s3"])
def location(request, tmp_path):
    if request.param == "s3":
        return f"s3://{request.getfixturevalue('bucket')}/team/"
    return tmp_path / "new" / "state.db"


@pytest.fixture
def store(location):
    return open_store(location)


def test_records_are_durable_at_once_and_kept_apart_by_key(store, location):
    assert store.read(KEY) == Snapshot()
    lock, kept = Lock.new("deploy"), record("b", text='é"\n\ud83d')
    with store.locked(KEY, lock) as write:
        write([record("a"), record("b")], [], WHERE)
        write([kept], ["a", "absent"], WHERE)
        assert open_store(location).read(KEY) == Snapshot({"b": kept}, WHERE, lock)
    assert store.read(KEY) == Snapshot({"b": kept}, WHERE, None)
    assert store.read(StateKey("shop/feature", "é")) == Snapshot()


def test_a_lock_names_its_holder_and_age_and_covers_one_environment(store):
    held = replace(Lock.new("destroy"), holder="ada on laptop", since="2020-01-01T00:00:00+00:00")
    with store.locked(KEY, held), ExitStack() as stack:
        with pytest.raises(LockedError, match=r"ada on laptop, who began a destroy \d+ days ago"):
            stack.enter_context(store.locked(KEY, Lock.new("deploy")))
        stack.enter_context(store.locked(StateKey("shop", "prod"), Lock.new("deploy")))
        assert store.read(KEY).lock == held


def test_an_error_releases_the_lock(store):
    with pytest.raises(ZeroDivisionError), store.locked(KEY, Lock.new("deploy")):
        raise ZeroDivisionError
    assert store.read(KEY).lock is None


def test_a_run_whose_lock_was_released_can_neither_write_nor_unlock(store):
    first, second = Lock.new("deploy"), Lock.new("deploy")
    with ExitStack() as later:
        with store.locked(KEY, first) as stale_write:
            assert not store.unlock(KEY, "another-id")
            assert store.unlock(KEY, first.id)
            later.enter_context(store.locked(KEY, second))([record("new")], [], {})
            with pytest.raises(LockLostError):
                stale_write([record("stale")], [], {})
        assert store.read(KEY) == Snapshot({"new": record("new")}, {}, second)


def test_no_write_is_lost_among_threads(store):
    with store.locked(KEY, Lock.new("deploy")) as write, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: write([record(str(number))], [], {}), range(24)))
    assert len(store.read(KEY).records) == 24


def test_sqlite_gives_a_contested_lock_to_exactly_one(tmp_path):
    together = threading.Barrier(4, timeout=60)

    def contend(_):
        together.wait()
        try:
            with open_store(tmp_path / "state.db").locked(KEY, Lock.new("deploy")):
                together.wait()
                return True
        except LockedError:
            together.wait()
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(contend, range(4))) == 1
    assert (tmp_path / "state.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "has format 3"), ("CREATE TABLE t (a)", "another program's")],
)
def test_sqlite_leaves_alone_a_database_that_it_cannot_read(tmp_path, statement, message):
    path = tmp_path / "state.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)
    before = path.read_bytes()
    with pytest.raises(StateError, match=message), open_store(path).locked(KEY, Lock.new("x")):
        pass
    assert path.read_bytes() == before


def test_a_location_that_cannot_hold_state_is_explained(tmp_path, moto):
    (tmp_path / "notes.txt").write_text("These are notes, and not a database at all.")
    for location, message in [
        (tmp_path / "notes.txt", "not a database"),
        (tmp_path, "cannot use"),
        ("s3://no-such-bucket", "NoSuchBucket"),
        ("s3://", "give a path, or s3://BUCKET"),
        ("gs://bucket", "give a path, or s3://BUCKET"),
    ]:
        with pytest.raises(StateError, match=message):
            open_store(location).read(KEY)


@pytest.mark.parametrize(("body", "message"), [('{"format": 3}', "has format 3"), ("[", "damaged")])
def test_s3_refuses_an_object_that_it_cannot_read(bucket, body, message):
    boto3.client("s3").put_object(Bucket=bucket, Key="shop/dev.json", Body=body.encode())
    with pytest.raises(StateError, match=message):
        open_store(f"s3://{bucket}").read(StateKey("shop", "dev"))


@pytest.mark.parametrize("is_first_deploy", [True, False])
def test_s3_loses_a_race_that_starts_between_its_read_and_its_write(bucket, is_first_deploy):
    slow, quick = open_store(f"s3://{bucket}"), open_store(f"s3://{bucket}")
    if not is_first_deploy:
        with quick.locked(KEY, Lock.new("deploy")):
            pass
    with ExitStack() as stack:

        def overtake(**_):
            stack.enter_context(quick.locked(KEY, Lock.new("destroy")))

        slow._objects._client.meta.events.register("before-call.s3.PutObject", overtake)
        with pytest.raises(LockedError, match="destroy"):
            stack.enter_context(slow.locked(KEY, Lock.new("deploy")))


def test_s3_survives_writes_that_landed_but_were_retried(bucket):
    store = open_store(f"s3://{bucket}")

    def retry_once(attempts, **_):
        return 0 if attempts == 1 else None

    store._objects._client.meta.events.register_first("needs-retry.s3.PutObject", retry_once)
    with store.locked(KEY, Lock.new("deploy")) as write:
        write([record("a")], [], {})
    assert store.read(KEY) == Snapshot({"a": record("a")})
    body = boto3.client("s3").get_object(Bucket=bucket, Key="shop/feature%2F%C3%A9.json")["Body"]
    assert json.load(body)["format"] == 2


def s3_calls(store):
    calls = []

    def remember(params, model, **_):
        calls.append(Call("s3", model.name, dict(params)))

    store._objects._client.meta.events.register("provide-client-params", remember)
    return calls


def test_s3_takes_a_killed_runs_journal_into_its_document(bucket):
    store, lock = open_store(f"s3://{bucket}"), Lock.new("deploy")
    calls = s3_calls(store)
    killed = store.locked(KEY, lock)
    write = killed.__enter__()
    for number in range(12):
        write([record(str(number)), record("last", number=number)], [str(number - 1)], WHERE)
    assert store.unlock(KEY, lock.id)
    assert store.read(KEY) == Snapshot(
        {"11": record("11"), "last": record("last", number=11)}, WHERE
    )
    # The document, and the seal that stops the old run.
    assert boto3.client("s3").list_objects_v2(Bucket=bucket)["KeyCount"] == 2
    assert {action for call in calls for action in actions_for(call)} == set(FOR_STATE)


def test_s3_writes_after_letting_go_until_another_run_has_written(bucket):
    store = open_store(f"s3://{bucket}")
    with store.locked(KEY, Lock.new("deploy")) as write:
        write.let_go()
        write([record("late")], [], {})
        with store.locked(KEY, Lock.new("deploy")) as other:
            other([record("other")], [], {})
        with pytest.raises(LockLostError):
            write([record("too late")], [], {})
    assert sorted(store.read(KEY).records) == ["late", "other"]


def test_ten_times_the_resources_write_at_most_fifteen_times_the_bytes(bucket, project):
    def written(count):
        deployment = project.build(*(fake_store(f"s{n}") for n in range(count))).deployment(
            f"e{count}"
        )
        # One at a time, no two writes share an upload.
        deployment.store, deployment.parallelism = open_store(f"s3://{bucket}"), 1
        calls = s3_calls(deployment.store)
        assert deployment.deploy().ok
        return sum(len(call.params.get("Body", "")) for call in calls)

    assert written(80) <= 15 * written(8)
