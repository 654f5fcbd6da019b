"""After every mutation of a deploy, and after each is refused, traffic gets right answers."""

import os
import random

import pytest

from support.live.models import Model, random_model
from support.live.sweep import check_every_step

ROUTES = Model(routes={"GET /a": "one.first", "GET /b/{id}": "one.second"})
TWO = Model(routes={**ROUTES.routes, "GET /c": "two.third"})
GUARDED = Model(routes=ROUTES.routes, guarded={"GET /a": "staff"})
SENDER = Model(routes={"GET /a": "one.first"}, sends={"one": "jobs"}, idle_queues=("jobs",))
WORKER = Model(routes={"GET /a": "one.first"}, consumers={"jobs": "one.take"})
TICKER = Model(schedules={"nightly": "one.tick"})
READER = Model(routes={"GET /a": "one.first"}, queries={"one": "by-day"})
CATCH_ALL = Model(routes={"ANY /{rest+}": "one.first"})


def edit(model, **changes):
    return model, model.edited(**changes)


EDITS = {
    "a handler's code": edit(WORKER),
    "rename an export": edit(ROUTES, routes={**ROUTES.routes, "GET /a": "one.renamed"}),
    "rename a schedule's export": edit(TICKER, schedules={"nightly": "one.tock"}),
    "swap two exports": edit(ROUTES, routes={"GET /a": "one.second", "GET /b/{id}": "one.first"}),
    "move a route to a new function": edit(ROUTES, routes={**ROUTES.routes, "GET /a": "two.first"}),
    "swap routes between functions": edit(
        TWO, routes={**TWO.routes, "GET /a": "two.first", "GET /c": "one.third"}
    ),
    "rename a path parameter": edit(
        ROUTES, routes={"GET /a": "one.first", "GET /b/{name}": "one.second"}
    ),
    "take a path from a catch-all": edit(
        CATCH_ALL, routes={**CATCH_ALL.routes, "GET /a": "one.own"}, guarded={"GET /a": "staff"}
    ),
    "move an infra module": edit(SENDER, module="infra/moved"),
    "remove a read": edit(SENDER, sends={}),
    "swap a queue and its grant": edit(
        Model(routes=SENDER.routes, sends={"one": "jobs"}, consumers={"jobs": "one.take"}),
        sends={"one": "mail"},
        consumers={"mail": "one.take"},
    ),
    "remove a consumer": edit(WORKER, consumers={}, idle_queues=("jobs",)),
    "move a consumer": edit(WORKER, consumers={"jobs": "two.take"}),
    "add an authorizer": edit(ROUTES, guarded={"GET /a": "staff"}),
    "remove an authorizer": edit(GUARDED, guarded={}),
    "change an audience": edit(GUARDED, guarded={"GET /a": "admins"}),
    "rename an API": edit(ROUTES, api="site"),
    "rename an index": edit(READER, queries={"one": "by-user"}),
    "remove an index": edit(
        Model(routes=TWO.routes, queries={"one": "by-day", "two": "by-user"}),
        queries={"two": "by-user"},
    ),
}
# LIVE_SEEDS=10-50 tries others.
SEEDS = range(*map(int, os.environ.get("LIVE_SEEDS", "1-3").split("-")))


def check_edit(stage, old, new, parallelism=1):
    def start():
        stage.deploy(stage.build(old), parallelism=8)
        return stage.build(new)

    check_every_step(stage, start, old, new, parallelism)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit(stage, name):
    check_edit(stage, *EDITS[name])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_pair_of_apps(stage, seed):
    source = random.Random(seed)
    old, new = random_model(source, "old"), random_model(source, "new")
    check_edit(stage, old, new, parallelism=8)
