"""Keeps every test away from real AWS accounts, and makes the shared fixtures available."""

import os
import socket

import pytest


@pytest.fixture(scope="session", autouse=True)
def no_real_aws():
    """Give this process and its children dummy credentials and an endpoint that refuses."""
    # Bound but not listening: the port is ours, and connections to it are refused at once.
    with socket.socket() as closed_door, pytest.MonkeyPatch.context() as patch:
        closed_door.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(("AWS_", "NOTATION_"))]:
            patch.delenv(name)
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
