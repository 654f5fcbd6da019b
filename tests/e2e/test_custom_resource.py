"""The example of a custom resource, from its Python schema to a deployed handler."""

import json
import shutil
import subprocess
import sys

import boto3
import pytest

from support.aws_cloud import moto_server
from support.zips import reply_of

APP = "examples/custom-resource"


@pytest.fixture
def repo(pants_repo):
    pants_repo.copy(APP)
    return pants_repo


def test_the_packaged_folder_deploys_with_no_pants(repo, tmp_path, monkeypatch):
    repo.run("package", f"{APP}::")
    shutil.copytree(repo.root / "dist" / APP, tmp_path / "built")

    def notation(command, *flags):
        words = [sys.executable, "-m", "notation_core.cli", command, "built", "--yes", "--json"]
        chosen = ["--env", "custom", "--state", "state.db"]
        return subprocess.check_output([*words, *flags, *chosen], cwd=tmp_path)

    with moto_server() as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        ssm, functions = boto3.client("ssm"), boto3.client("lambda")
        name = "custom-resource-custom-address"
        notation("deploy")
        assert ssm.get_parameter(Name=name)["Parameter"]["Value"].startswith("https://")

        ssm.put_parameter(Name=name, Value="drifted", Type="String", Overwrite=True)
        notation("deploy")
        assert {c["action"] for c in json.loads(notation("plan"))["changes"]} == {"noop"}
        deployed = functions.get_function_configuration(FunctionName="custom-resource-custom-about")
        delivered = json.loads(deployed["Environment"]["Variables"]["NOTATION_RUNTIME"])["outputs"]
        reply = reply_of(repo, APP, "about", "describe", outputs=delivered)
        assert reply == {"publishedAs": name, "version": 3}

        notation("destroy", "--allow-data-loss")
        assert ssm.get_parameters(Names=[name])["Parameters"] == []


def test_a_schema_edit_reaches_the_settings_and_the_types(repo):
    repo.run("check", f"{APP}::")
    repo.edit(f"{APP}/ops.py", '"value": param(str', '"text": param(str')
    assert "the parameter address has no setting value" in repo.fail("package", f"{APP}::").output
    assert "infra/directory.ts" in repo.fail("check", f"{APP}::").output


def test_a_mistake_in_the_module_shows_its_line(repo):
    repo.write({f"{APP}/ops.py": "import json\njson.lods('1')\n"})
    output = repo.fail("package", f"{APP}::").output
    assert f"{APP}/ops.py:2:1: error: AttributeError" in output
    assert output.count("error:") == 1

    repo.write({f"{APP}/ops.py": None})
    assert f"there is no {APP}/ops.py" in repo.fail("package", f"{APP}::").output
