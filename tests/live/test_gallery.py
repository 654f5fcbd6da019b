"""The gallery example, from `pants package` to MiniStack, where one upload runs every handler."""

import json
from urllib.parse import urlsplit

from notation_core.cli import main
from support.event_traffic import eventually
from support.ministack import http

APP = "examples/gallery"
PHOTO = bytes(range(256))


def test_an_upload_runs_each_handler_with_the_settings_of_its_environment(
    pants_repo, stage, capsys
):
    def notation(env, *arguments):
        folder = pants_repo.root / "dist" / APP
        assert (
            main([*arguments, str(folder), "--json", f"--env={env}", f"--state={stage.state}"]) == 0
        )
        return capsys.readouterr().out

    def deploy(env):
        notation(env, "deploy", "--yes")
        assert {each["action"] for each in json.loads(notation(env, "plan"))["changes"]} == {"noop"}
        outputs = json.loads(notation(env, "outputs"))
        headers = {
            "Host": urlsplit(outputs["infra/wiring#site.url"]).netloc,
            "Content-Type": "image/png",
        }
        return outputs, lambda method, path, body=None: http.request(
            method, stage.url + path, body=body, headers=headers
        )

    pants_repo.copy(APP)
    pants_repo.run("package", f"{APP}:app")
    aws = stage.account

    for env, memory, versioning in (("prod", 1024, "Enabled"), ("dev", 256, None)):
        outputs, call = deploy(env)
        bucket = outputs["infra/data#files.name"]
        assert call("GET", "/").json() == {"gallery": env}
        assert aws.configuration(f"gallery-{env}-web")["MemorySize"] == memory
        assert aws.s3.get_bucket_versioning(Bucket=bucket).get("Status") == versioning
        assert outputs["infra/data#reviewAbove"] == (1_000_000 if env == "prod" else 100)

    assert call("PUT", "/photos/a%20cat.png", PHOTO).status == 202
    assert aws.s3.get_object(Bucket=bucket, Key="photos/a cat.png")["Body"].read() == PHOTO
    # Only the last handler sets the flag, and only the one before each can start it.
    flagged = json.dumps({"size": 256, "flagged": True}, separators=(",", ":")).encode()
    eventually(lambda: call("GET", "/photos/a%20cat.png").data == flagged, "the photo's flag")

    for env in ("prod", "dev"):
        notation(env, "destroy", "--yes", "--allow-data-loss")
    assert aws.functions.list_functions()["Functions"] == aws.s3.list_buckets()["Buckets"] == []
