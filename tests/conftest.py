"""Keeps every test away from real AWS accounts, and makes the shared fixtures available."""

import os
import socket
import subprocess
import sys
import uuid

import pytest

from support.managers import install_managers
from support.pants_repo import CHECKOUT, PantsRepo


@pytest.fixture(scope="session", autouse=True)
def no_real_aws():
    """Give this process and its children dummy credentials and an endpoint that refuses."""
    # Bound but not listening: the port is ours, and connections to it are refused at once.
    with socket.socket() as closed_door, pytest.MonkeyPatch.context() as patch:
        closed_door.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(("AWS_", "NOTATION_"))]:
            patch.delenv(name)
        # A deploy is stricter in CI, and tests must do the same everywhere.
        patch.delenv("CI", raising=False)
        settings = {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed_door.getsockname()[1]}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "SAM_CLI_TELEMETRY": "0",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def cache_namespace():
    """Keeps earlier test sessions' results from answering for processes that tests count."""
    return uuid.uuid4().hex


@pytest.fixture(scope="session")
def shared_pants_repo(tmp_path_factory, cache_namespace):
    options = {"GLOBAL": {"process_execution_cache_namespace": cache_namespace}}
    repo = PantsRepo(tmp_path_factory.mktemp("repo"), options=options)
    yield repo
    repo.stop()


@pytest.fixture
def pants_repo(shared_pants_repo):
    """An empty repository. Its daemon and caches are shared by the whole session."""
    shared_pants_repo.clear()
    return shared_pants_repo


@pytest.fixture(scope="session")
def shared_polyglot_repo(tmp_path_factory, cache_namespace):
    backends = ["pants.backend.python", "pants.backend.awslambda.python", "pants.backend.shell"]
    options = {
        "GLOBAL": {
            "process_execution_cache_namespace": cache_namespace,
            "backend_packages": ["notation_pants", "probe", *backends],
        },
        "python": {"interpreter_constraints": [">=3.9"]},
        # It would download shellcheck.
        "shell-setup": {"dependency_inference": False},
    }
    repo = PantsRepo(tmp_path_factory.mktemp("repo"), options=options)
    yield repo
    repo.stop()


@pytest.fixture
def polyglot_repo(shared_polyglot_repo):
    """Like `pants_repo`, with Pants's backends for Python and the shell."""
    shared_polyglot_repo.clear()
    return shared_polyglot_repo


@pytest.fixture
def new_pants_repo(tmp_path_factory, cache_namespace):
    """Makes repositories with their own options, and so their own daemons, which start slowly."""
    repos = []

    def create(options=None, env=None):
        options = dict(options or {})
        defaults = {"process_execution_cache_namespace": cache_namespace}
        options["GLOBAL"] = {**defaults, **options.get("GLOBAL", {})}
        repos.append(PantsRepo(tmp_path_factory.mktemp("repo"), options=options, env=env))
        return repos[-1]

    yield create
    for repo in repos:
        repo.stop()


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def managers(tmp_path_factory):
    """The real package managers by name, with caches of this session's own."""
    return install_managers(tmp_path_factory.mktemp("managers"))


@pytest.fixture(scope="session")
def lock_commands(managers):
    """How npm and pnpm write a lockfile."""
    pnpm = managers["pnpm"]
    return {
        "npm": ["npm", "install", "--package-lock-only"],
        "pnpm": [*pnpm.command, "install", "--lockfile-only", "--no-frozen-lockfile"],
    }


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        daemons = {"shared_pants_repo", "shared_polyglot_repo"} & set(item.fixturenames)
        if daemons or "new_pants_repo" in item.fixturenames:
            item.add_marker(pytest.mark.pants)
        # In parallel runs, one worker takes all users of a shared daemon; the rest go by file.
        item.add_marker(
            pytest.mark.xdist_group(min(daemons, default=item.nodeid.partition("::")[0]))
        )
