import pytest
from moto.s3.models import S3Backend

from notation_core.cloud.providers.aws import session
from support.aws_cloud import Account, Deployer, Tap, moto_server


def delete_bucket_and_its_tags(backend, name, delete=S3Backend.delete_bucket):
    """moto alone would give the tags to the next bucket with that name."""
    if not backend.get_bucket(name).keys:
        backend.delete_bucket_tagging(name)
    return delete(backend, name)


@pytest.fixture(scope="session")
def connections(no_real_aws):
    """One server and one set of clients for all tests, since each takes seconds to load."""
    with moto_server() as url:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", url)
            connection = session.AwsSession({})
        yield url, connection, Tap(connection.boto), Account()


@pytest.fixture
def aws(connections, monkeypatch):
    """An empty account, which deploys in this process reach through the tap."""
    url, connection, tap, account = connections
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)
    monkeypatch.setattr(session, "AwsSession", lambda target: connection)
    monkeypatch.setattr(S3Backend, "delete_bucket", delete_bucket_and_its_tags)
    account.wipe()
    tap.clear()
    tap.unlisted.clear()
    yield account
    assert tap.unlisted == set(), "docs/permissions.md lacks these"


@pytest.fixture
def tap(connections, aws):
    return connections[2]


@pytest.fixture
def deployer(aws, tmp_path):
    return Deployer(tmp_path)
