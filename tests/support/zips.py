"""Runs a built function's zip as Lambda would: in a bare folder, with nothing installed."""

import json
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

_INVOKE = """
const { handler } = await import("./index.mjs");
console.log(JSON.stringify((await handler(JSON.parse(process.argv[1]), {})) ?? null));
"""
_NODE_HELP = subprocess.check_output(["node", "--help"], text=True)
# Lambda gives Node each of these, unless the function's NODE_OPTIONS has its opposite.
LAMBDA_FLAGS = [
    flag
    for flag in ("--no-experimental-require-module", "--no-experimental-detect-module")
    if flag in _NODE_HELP
]


def lambda_flags(built: Path, function: str) -> list[str]:
    assembly = built / "assembly.json"
    resources = json.loads(assembly.read_bytes())["resources"] if assembly.exists() else []
    variables = [each["config"]["variables"] for each in resources if each["id"] == function]
    options = str([each.get("NODE_OPTIONS") for each in variables])
    return [flag for flag in LAMBDA_FLAGS if flag.replace("--no-", "--") not in options]


def zip_of(repo, app, function):
    return zipfile.ZipFile(repo.root / "dist" / app / "functions" / f"{function}.zip")


def invoke(repo, app, function, export="run", *, event=None, outputs=None, env=None):
    """Send a request to `export`, or else `event`, and return the finished Node process."""
    route = {"routeKey": "POST /test", "apiId": "api"}
    match = {} if event and "export" in event else route
    runtime = {"dispatch": {"test": {"export": export, "match": match}}, "outputs": outputs or {}}
    if match:
        event = dict(event or {})
        event |= {**route, "requestContext": {**route, **event.get("requestContext", {})}}
    else:
        runtime["dispatch"] = {}
    flags = lambda_flags(repo.root / "dist" / app, function)
    with tempfile.TemporaryDirectory() as folder, zip_of(repo, app, function) as archive:
        archive.extractall(folder)
        return subprocess.run(
            ["node", *flags, "--input-type=module", "--eval", _INVOKE, json.dumps(event)],
            cwd=folder,
            env={**os.environ, "NOTATION_RUNTIME": json.dumps(runtime), **(env or {})},
            capture_output=True,
            text=True,
        )


def reply_of(repo, app, function, export="run", **options):
    """The JSON body that a handler answers with."""
    done = invoke(repo, app, function, export, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(json.loads(done.stdout.splitlines()[-1])["body"])
