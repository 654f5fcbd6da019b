"""`notation logs` and `notation invoke`, on functions that MiniStack runs."""

import json
import time

import pytest

from notation_core.cli import logs, main
from support.aws_apps import AppSketch
from support.event_traffic import eventually

ECHO = """export const handler = async (event) => {
  if (event.fail) throw new Error("it broke");
  console.log("heard", event.text);
  return { said: event.text };
};"""
SECRET = "correct horse battery"


@pytest.fixture
def notation(stage, tmp_path, capsys, monkeypatch):
    app = AppSketch().function("echo", ECHO, environment={"WORD": {"$env": "WORD"}})
    built = app.function("other").build(tmp_path / "dist")
    monkeypatch.setenv("WORD", SECRET)

    def run(command, *arguments):
        status = main([command, str(built), *arguments, f"--state={stage.state}"])
        printed = capsys.readouterr()
        return status, printed.out, printed.err

    assert "state has nothing for shop in dev" in run("logs")[2]
    assert run("deploy", "--yes", "--from-environment")[0] == 0
    return run


def write_log(stage, function, message, seconds_ago=0):
    place = {"logGroupName": f"/aws/lambda/shop-dev-{function}", "logStreamName": message[:4]}
    stage.account.logs.create_log_stream(**place)
    event = {"timestamp": int((time.time() - seconds_ago) * 1000), "message": message}
    stage.account.logs.put_log_events(**place, logEvents=[event])


def test_invoke_prints_the_reply_and_fails_with_the_function(notation, tmp_path):
    (tmp_path / "event.json").write_bytes('{"text": "café"}\r\n'.encode("utf-8-sig"))
    status, out, _ = notation("invoke", "echo", "--event-file", str(tmp_path / "event.json"))
    assert (status, json.loads(out)) == (0, {"said": "café"})
    eventually(lambda: "[echo] heard café" in notation("logs", "echo")[1], "its line")

    status, out, err = notation("invoke", "echo", "--event", '{"fail": true}')
    assert status == 1 and "it broke" in out and "echo failed" in err
    assert "did you mean echo?" in notation("invoke", "ecko")[2]
    assert "the event is not JSON" in notation("invoke", "echo", "--event", "{")[2]


def test_logs_are_merged_by_time_and_safe_to_show(stage, notation):
    write_log(stage, "other", "long ago", 3600)
    write_log(stage, "other", "first \x1b[2J", 20)
    write_log(stage, "echo", f"second {SECRET}", 10)

    def messages(*arguments):
        return [line.split(" ", 1)[1] for line in notation("logs", *arguments)[1].splitlines()]

    assert messages() == ["[other] first \\x1b[2J", "[echo] second (sensitive)"]
    assert messages("other", "--since=2h") == ["[other] long ago", "[other] first \\x1b[2J"]
    assert messages("--since=2999-01-01T00:00Z") == []
    assert json.loads(notation("logs", "echo", "--json")[1])["function"] == "echo"


def test_following_shows_each_line_once_even_if_it_arrives_late(stage, notation, monkeypatch):
    arriving = [("now", 0), ("late", 30)]

    def between_looks(_):
        if not arriving:
            raise KeyboardInterrupt
        write_log(stage, "echo", *arriving.pop(0))

    monkeypatch.setattr(
        logs, "time", type("Clock", (), {"time": time.time, "sleep": between_looks})
    )
    _, out, _ = notation("logs", "--follow")
    assert [line.split()[-1] for line in out.splitlines()] == ["now", "late"]
