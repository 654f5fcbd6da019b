import io
from dataclasses import dataclass

import pytest

from notation_core.cli import main
from support import fake_cloud
from support.evaluations import Project


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    (tmp_path / "cloud").mkdir()
    monkeypatch.setenv("FAKE_CLOUD", str(tmp_path / "cloud"))
    fake_cloud.cloud.reset()
    return fake_cloud.cloud


@pytest.fixture
def project(tmp_path, cloud):
    return Project(tmp_path)


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def notation(project, monkeypatch, capsys):
    """Runs the command in this process, as `pants run` would start it."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("NOTATION_ASSEMBLY", str(project.folder))

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        capsys.readouterr()
        result = Run(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert result.status == status, result
        return result

    return run


@pytest.fixture(scope="session")
def moto_url(no_real_aws):
    from support.aws_cloud import moto_server

    with moto_server() as url:
        yield url


@pytest.fixture
def moto(moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
