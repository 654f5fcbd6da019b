import pytest

from notation_core.cloud.providers.aws import session
from support.live.stage import Stage
from support.ministack import ministack_server


@pytest.fixture(scope="session")
def ministack(no_real_aws, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ministack")
    with ministack_server(folder) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        stage = Stage(url, folder)
        patch.undo()
        yield stage


@pytest.fixture
def stage(ministack, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", ministack.url)
    monkeypatch.setattr(session, "AwsSession", lambda target: ministack.session)
    ministack.reset()
    ministack.sign_in()
    return ministack
