"""The wheel and a git URL, installed as someone else's repository would install them."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.hello_app import HELLO_APP
from support.pants_repo import CHECKOUT, PROBE_PLUGINS

UV = str(Path(sys.executable).with_name("uv"))


@pytest.fixture
def git_url(tmp_path):
    """A repository of the working tree's sources, so that uncommitted changes are tested too."""
    source = tmp_path / "source"
    ignored = shutil.ignore_patterns("node_modules", "__pycache__")
    for folder in ("notation_core", "pants-plugins"):
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Sources"]):
        subprocess.run([*git, *command], cwd=source, check=True, capture_output=True)
    return f"git+file://localhost{source}"


def repository_using(new_pants_repo, url, other_backends=()):
    options = {
        "plugins": [f"notation-pants @ {url}"],
        "backend_packages": ["notation_pants", "probe", *other_backends],
        "pythonpath": [str(PROBE_PLUGINS)],
    }
    # ./pants leaves out the plugins of pants.toml unless this is set.
    repo = new_pants_repo({"GLOBAL": options}, env={"PANTS_PLUGINS": "+[]"})
    repo.write_app("shop", HELLO_APP)
    return repo


def created(plan_json):
    return {c["id"] for c in json.loads(plan_json)["changes"] if c["action"] == "create"}


def test_the_wheel_holds_all_sources_and_does_not_need_pants(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        metadata = archive.read(next(n for n in names if n.endswith("/METADATA"))).decode()
    listed = ["git", "ls-files", "notation_core", "pants-plugins"]
    tracked = subprocess.check_output(listed, cwd=CHECKOUT, text=True).splitlines()

    assert {path.removeprefix("pants-plugins/") for path in tracked} <= names
    assert not [name for name in names if "node_modules" in name or name.endswith(".pyc")]
    assert "pantsbuild" not in "".join(
        line for line in metadata.splitlines() if line.startswith("Requires-Dist")
    )


def test_the_wheel_builds_an_app_that_its_own_command_plans(new_pants_repo, wheel, tmp_path):
    repo = repository_using(new_pants_repo, wheel.as_uri())

    repo.run("package", "::")
    planned = created(repo.run("run", "shop:app", "--", "plan", "--json").stdout)

    assert zipfile.ZipFile(repo.root / "dist/shop/functions/greeter.zip").namelist() == [
        "index.mjs"
    ]
    assert {"greeter", "greeter-role"} <= planned

    # A deploy job has the wheel and the output folder, but neither Pants nor Node.
    venv = tmp_path / "venv"
    lock = CHECKOUT / "notation_core/tools/cli.lock"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    install = [UV, "pip", "install", "--quiet", "--python", venv, "--constraint", lock]
    subprocess.run([*install, f"notation-pants[cli] @ {wheel.as_uri()}"], check=True)
    command = [venv / "bin/notation", "plan", repo.root / "dist/shop", "--json"]
    alone = subprocess.check_output(command, cwd=tmp_path, env={"PATH": str(venv / "bin")})

    assert created(alone) == planned


def test_a_git_url_works_beside_the_python_and_javascript_backends(new_pants_repo, git_url):
    others = ["pants.backend.python", "pants.backend.experimental.javascript"]
    repo = repository_using(new_pants_repo, git_url, others)
    repo.write({"BUILD": "python_sources()\njavascript_sources(name='js')\n"}, under="other")
    repo.write({"a.py": "", "b.js": ""}, under="other")

    listed = repo.run("list", "::").stdout.split()
    repo.run("package", "shop::")
    plan = repo.run("run", "shop:app", "--", "plan", "--json")

    assert {"other/a.py", "other/b.js:js", "shop:app#greeter"} <= set(listed)
    assert (repo.root / "dist/shop/functions/greeter.zip").is_file()
    assert {"greeter", "greeter-role"} <= created(plan.stdout)
