"""Each source of events in MiniStack: at rest, and after every mutation of a deploy."""

import json
from urllib.parse import urlsplit

import pytest

from support.aws_apps import events_app
from support.event_traffic import Sender, check_sources, recording
from support.ministack import http

SOURCES = ("upload", "hear", "react", "follow")


@pytest.fixture
def sender(stage):
    return Sender(
        lambda service: getattr(stage.account, service), "shop-dev-", stage.folder / "journal"
    )


def call_url(stage, url, path):
    return http.request("GET", stage.url + path, headers={"Host": urlsplit(url).netloc})


def deploy(stage, app, label="built", **watching):
    built = app.build(stage.folder / "builds" / label)
    stage.deploy(built, **watching)
    assert stage.plan(built) == {}
    return stage.deployment(built).records()


def test_each_source_reaches_its_handler_and_other_events_the_one_for_the_rest(stage, sender):
    records = deploy(stage, events_app(recording(sender.journal, "v1")))
    check_sources(sender)
    assert call_url(stage, records["hook"].values["url"], "/any/path").data == b"v1"
    assert sender.received("/any/path")[0]["handler"] == "answer"

    direct = {"export": "upload", "mark": "direct call"}
    stage.account.functions.invoke(FunctionName="shop-dev-f", Payload=json.dumps(direct))
    assert sender.received("direct call") == [{"label": "v1", "handler": "rest", "event": direct}]


def test_two_notifications_of_one_bucket_reach_two_handlers_of_one_function(stage, sender):
    app = events_app(recording(sender.journal, "first")).notify("files", "f.upload2", prefix="out/")
    source = recording(sender.journal, "first").replace(
        '["hear", "snsMessage"', '["upload2", "s3Event"'
    )
    deploy(stage, app.without("f").function("f", source))
    marks = [sender.send("upload", matching=matching) for matching in (True, False)]
    assert [sender.received(mark)[0]["handler"] for mark in marks] == ["upload", "hear"]


def rewired(app, function, suffix):
    for each in app.constructs:
        if handler := each["settings"].get("handler"):
            name = handler["$handler"]["name"] + suffix
            each["settings"]["handler"] = {
                "$handler": {**handler["$handler"], "function": function, "name": name}
            }
    return app


@pytest.mark.parametrize(
    "function", ["f", "g"], ids=["exports renamed", "moved to another function"]
)
def test_no_event_is_lost_or_misrouted_between_any_two_calls(stage, sender, function):
    url = deploy(stage, events_app(recording(sender.journal, "old")), "old")["hook"].values["url"]
    new = events_app(recording(sender.journal, "new", "2"))
    if function == "g":
        new.function("g", recording(sender.journal, "new", "2"))
        new.settings("table-consumer")["movedFrom"] = "f"
    sent = []

    def traffic():
        marks = {handler: sender.send(handler) for handler in SOURCES}
        sent.extend(marks.items())
        for mark in marks.values():
            sender.received(mark)
        if function == "f":
            assert call_url(stage, url, "/").data in (b"old", b"new")

    deploy(stage, rewired(new, function, "2"), "new", after=traffic)
    traffic()
    handled = [(handler, sender.entries(mark)) for handler, mark in sent]
    assert all(entry["handler"] == handler for handler, entries in handled for entry in entries)
    assert {entries[0]["label"] for _, entries in handled[:4]} == {"old"}
    assert {entry["label"] for _, entries in handled[-4:] for entry in entries} == {"new"}
    # A function that takes over a topic is subscribed before the other leaves.
    assert all(
        len(entries) == 1 for handler, entries in handled if (handler, function) != ("hear", "g")
    )
