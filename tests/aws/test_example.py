"""The example, from `pants package` to moto and back, with the `notation` command."""

import base64
import hashlib
import json
import os
import subprocess
import zipfile

from notation_core.cli import main

APP = "examples/orders"
FUNCTION = "orders-dev-checkout"
INVOKE = """
    const { handler } = await import("./index.mjs");
    console.log(JSON.stringify(await handler(JSON.parse(process.argv[1]), {})));
"""


def test_the_example_deploys_takes_an_order_and_follows_edits(
    pants_repo, aws, tap, tmp_path, capsys
):
    repo, folder = pants_repo, pants_repo.root / "dist" / APP

    def notation(*arguments):
        assert main([*arguments, str(folder), "--json", f"--state={tmp_path}/state.db"]) == 0
        return capsys.readouterr().out

    def planned():
        repo.run("package", f"{APP}::")
        changes = json.loads(notation("plan"))["changes"]
        return {change["id"]: change["action"] for change in changes if change["action"] != "noop"}

    def invoke(event):
        """Runs the deployed zip with the deployed environment, and returns the lines printed."""
        deployed, path = aws.configuration(FUNCTION), folder / "functions/checkout.zip"
        assert (
            base64.b64decode(deployed["CodeSha256"]) == hashlib.sha256(path.read_bytes()).digest()
        )
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / "code")
        given = {name: os.environ[name] for name in os.environ if name.startswith(("AWS_", "PATH"))}
        return subprocess.check_output(
            ["node", "--input-type=module", "--eval", INVOKE, json.dumps(event)],
            cwd=tmp_path / "code",
            env={**given, "AWS_REGION": "us-east-1", **deployed["Environment"]["Variables"]},
            text=True,
        ).splitlines()

    repo.copy(APP)
    assert set(planned().values()) == {"create"}
    notation("deploy", "--yes")
    assert planned() == {}

    outputs = json.loads(notation("outputs"))
    queue, api = "infra/orders#orderQueue", outputs["infra/api#shop.id"]
    # moto would take the message itself, to run the function in Docker.
    [mapping] = aws.functions.list_event_source_mappings()["EventSourceMappings"]
    aws.functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    order = {"routeKey": "POST /orders", "requestContext": {"apiId": api}, "body": "two teas"}
    assert json.loads(invoke(order)[-1])["statusCode"] == 202
    [message] = aws.sqs.receive_message(QueueUrl=outputs[f"{queue}.url"])["Messages"]
    record = {"body": message["Body"], "eventSourceARN": mapping["EventSourceArn"]}
    assert "Processing order two teas" in invoke({"Records": [record]})
    assert planned() == {"orders-checkout-consumer": "update"}
    notation("deploy", "--yes")

    repo.edit(f"{APP}/runtime/checkout.ts", "Processing order", "Packing")
    assert planned() == dict.fromkeys(("checkout", "checkout-zip", "checkout.live"), "update")
    tap.clear()
    notation("deploy", "--yes")
    assert tap.mutations() == ["UpdateFunctionCode", "PublishVersion", "UpdateAlias"]
    assert "Packing two teas" in invoke({"Records": [record]})

    source = repo.read(f"{APP}/runtime/checkout.ts")
    repo.write({"checkout.ts": None, "checkout.test.ts": None, "till.ts": source}, f"{APP}/runtime")
    for module in ("api", "orders"):
        repo.edit(f"{APP}/infra/{module}.ts", "runtime/checkout", "runtime/till")
    assert planned() == {}

    notation("destroy", "--yes", "--allow-data-loss", "--env", "dev")
    assert aws.inventory() == []
