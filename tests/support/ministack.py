"""MiniStack on loopback. Unlike moto, it runs the zips that are deployed to it."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import psutil
import urllib3

from support.pants_repo import CHECKOUT

# It has no settings for these: it pauses over each change to a function, each invocation and each
# poll, and a reset drops the user pools, whose keys are slow to make.
# A function's output is in the pipe before its reply is, so reading it then needs no pause. Left to
# MiniStack's thread, it could come too late for the log.
_START = """
import os
from ministack import app
from ministack.core.lambda_runtime import Worker
from ministack.services import cognito, lambda_svc
lambda_svc._LAMBDA_STATE_TRANSITION_DELAY = 0.002
lambda_svc._ESM_IDLE_WAKE_GAP_SECONDS = 0.002
def logged(worker):
    if worker._proc is None:
        return ""
    pipe = worker._proc.stderr.buffer
    os.set_blocking(pipe.fileno(), False)
    return (pipe.read() or b"").decode(errors="replace").rstrip()
Worker._read_stderr = lambda worker: None
Worker._drain_stderr_bounded = logged
cognito.reset = lambda: None
app.main()
"""
http = urllib3.PoolManager(retries=False, timeout=30)


@contextmanager
def ministack_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "BIND_HOST": "127.0.0.1",
        # An API's host is under this one, and no URL can have a name before an IP address.
        "MINISTACK_HOST": "localhost",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "LAMBDA_EXECUTOR": "local",
        "LOG_LEVEL": "WARNING",
        "TMPDIR": str(folder),
    }
    url, log = f"http://127.0.0.1:{port}", folder / "ministack.log"
    with log.open("w") as output:
        server = psutil.Popen(
            [CHECKOUT / ".venv/ministack/bin/python", "-c", _START],
            env={**os.environ, **settings, "AWS_ENDPOINT_URL": url},
            cwd=folder,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        while not _answers(url):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield url
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def _answers(url):
    try:
        return http.request("GET", f"{url}/_ministack/health").status == 200
    except urllib3.exceptions.HTTPError:
        return False
