"""Puts back what release 0.1.0 deployed: its calls to AWS, its state and its build.

The samples in tests/live/released were made by commit 879e51c, deploying `RELEASED` and a bucket to
MiniStack. Never rewrite them. Only the IDs that the server makes up are swapped for this run's.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

from support.live.models import Model
from support.pants_repo import CHECKOUT

SAMPLES = CHECKOUT / "tests/live/released"
RELEASED = Model(
    routes={"GET /a": "one.first", "GET /b/{id}": "one.second"},
    guarded={"GET /b/{id}": "staff"},
    consumers={"jobs": "one.take"},
    schedules={"nightly": "one.tick"},
    sends={"one": "jobs"},
    queries={"one": "by-day"},
)


def restore(stage, store="sqlite"):
    """Gives the build's folder and the state's location."""
    recording = json.loads((SAMPLES / "calls.json").read_text())
    then = recording["settings"]
    swaps = {
        urlsplit(then["url"]).netloc: f"localhost:{urlsplit(stage.url).port}",
        then["issuer"]: stage.issuer,
        then["audience"]: stage.audiences["staff"],
    }

    def current(text):
        for old, new in swaps.items():
            text = text.replace(old, new)
        return text

    built = stage.folder / "builds/released"
    shutil.copytree(SAMPLES / "built", built, dirs_exist_ok=True)
    (built / "assembly.json").write_text(current((built / "assembly.json").read_text()))
    stage.session.watch()
    for call in recording["calls"]:
        arguments = json.loads(current(json.dumps(call["arguments"])))
        if call["operation"] == "create_function":
            arguments["Code"] = {"ZipFile": (built / "functions/one.zip").read_bytes()}
        reply = stage.session.call(call["service"], call["operation"], arguments)
        swaps.update({old: reply[name] for name, old in call["made"].items()})

    if store == "s3":
        stage.account.s3.create_bucket(Bucket="state")
        body = current((SAMPLES / "state.json").read_text())
        stage.account.s3.put_object(Bucket="state", Key="shop/dev.json", Body=body.encode())
        return built, "s3://state"
    shutil.copy(SAMPLES / "state.db", stage.state)
    with closing(sqlite3.connect(stage.state)) as database, database:
        database.create_function("current", 1, current)
        database.execute("UPDATE resources SET record = current(record)")
    return built, stage.state
