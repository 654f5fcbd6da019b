"""The rules that dev copies from API Gateway, Lambda and EventBridge."""

import base64
import io
import json
import queue
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.consumers import failed_messages
from notation_core.cloud.dev.routing import Authorizer, RefusedError, Route, authorize, choose_route
from notation_core.cloud.dev.schedules import Scheduler, ScheduleSpec

KEYS = ("GET /", "GET /a/new", "GET /a/{id}", "ANY /a/{id}", "GET /a/{rest+}", "ANY /{all+}")


@pytest.mark.parametrize(
    ("request_line", "key"),
    [
        ("GET /", "GET /"),
        ("GET /a/new", "GET /a/new"),
        ("GET /a/1", "GET /a/{id}"),
        ("PUT /a/new", "ANY /a/{id}"),
        ("GET /a/1/2", "GET /a/{rest+}"),
        ("PUT /a/1/2", "ANY /{all+}"),
        ("GET /a", "ANY /{all+}"),
    ],
)
def test_the_most_specific_route_wins_in_any_order(request_line, key):
    for keys in (KEYS, KEYS[::-1]):
        route, _ = choose_route([Route(key, "f") for key in keys], *request_line.split())
        assert route.key == key


@pytest.mark.parametrize("request_line", ["POST /a/1", "GET /a", "GET /a/", "GET /a/1/2"])
def test_a_request_may_match_no_route(request_line):
    assert choose_route([Route("GET /a/{id}", "f")], *request_line.split()) is None


def token(**changes):
    claims = {"iss": "https://login.test", "aud": ["x", "shop"], "exp": 2**40, "scp": ["write"]}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims | changes).encode()).decode()}."


AUTHORIZER = Authorizer("https://login.test", ["shop"], ["admin", "write"])


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("", 401),
        ("Bearer a.b.c", 401),
        (token(exp=1), 401),
        (token(exp="soon"), 401),
        (token(nbf=2**39), 401),
        (token(iss="https://other.test"), 401),
        (token(aud="other"), 401),
        (token(scp=["read"]), 403),
    ],
)
def test_a_token_is_refused(header, status):
    with pytest.raises(RefusedError) as refusal:
        authorize(AUTHORIZER, header)
    assert refusal.value.status == status


def test_claims_arrive_as_text():
    jwt = authorize(AUTHORIZER, token(admin=True))
    assert (jwt["claims"]["aud"], jwt["claims"]["admin"]) == ("[x shop]", "true")
    assert jwt["scopes"] == ["write"]


@pytest.mark.parametrize(
    ("failures", "failed"),
    [
        (None, ""),
        ([{"itemIdentifier": "a"}], "a"),
        ([{"itemIdentifier": "unknown"}], "ab"),
        ([{"id": "a"}], "ab"),
        ("a", "ab"),
    ],
)
def test_a_reply_names_the_messages_that_failed(failures, failed):
    assert failed_messages({"batchItemFailures": failures}, {"a", "b"}) == set(failed)


def test_schedules_fire_once_in_each_minute_that_they_are_due():
    clock = [datetime(2026, 8, 1, 8, 58, 30, tzinfo=timezone.utc)]
    events, log = queue.Queue(), io.StringIO()
    sender = SimpleNamespace(send=lambda function, event: events.put((function, event["at"])))
    scheduler = Scheduler(None, sender, Console(log), lambda: clock[0])
    specs = [
        ScheduleSpec(
            id, expression, id != "off", id, '{"at":"<time>"}', "arn:aws:events:r:a:rule/x"
        )
        for id, expression in {
            "cron": "cron(0 9 * * ? *)",
            "rate": "rate(3 minutes)",
            "off": "rate(1 minute)",
        }.items()
    ]
    for _ in range(14):
        scheduler.load(specs)
        scheduler.tick()
        clock[0] += timedelta(seconds=30)
    assert {(name, at[11:16]) for name, at in (events.get(timeout=60) for _ in range(3))} == {
        ("cron", "09:00"),
        ("rate", "09:01"),
        ("rate", "09:04"),
    }
    assert events.empty()
