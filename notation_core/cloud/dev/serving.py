"""A quiet WSGI server on loopback, in a background thread."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from moto.moto_server.werkzeug_app import MotoRequestHandler
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

LOOPBACK = "127.0.0.1"


def is_local(url: str) -> bool:
    host = _host_of(url)
    return host in (LOOPBACK, "::1", "localhost") or host.endswith(".localhost")


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


class _QuietHandler(MotoRequestHandler):
    # Headers and body are separate writes, and Nagle's algorithm would hold the second back.
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


class LoopbackServer:
    def __init__(self, application: Any, port: int = 0, hosts: Iterable[str] = ()) -> None:
        """Raises OSError if the port is taken. Port 0 picks a free one."""
        self._application, self._hosts = application, {host.lower() for host in hosts}
        # Werkzeug would exit the process on a failure to bind.
        with socket.create_server((LOOPBACK, port)) as listener:
            self._server = make_server(
                LOOPBACK,
                port,
                self._respond,
                threaded=True,
                request_handler=_QuietHandler,
                fd=listener.fileno(),
            )
            self.port: int = listener.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def _respond(self, environ: dict[str, Any], start_response: Any) -> Any:
        # A web page can point its own name at this machine, and would then count as one origin.
        url = f"//{environ.get('HTTP_HOST', LOOPBACK)}"
        if is_local(url) or _host_of(url) in self._hosts:
            return self._application(environ, start_response)
        advice = "dev answers only for localhost. For an API, add other names with --allow-host."
        return Response(advice, 403)(environ, start_response)

    def stop(self) -> None:
        self._server.shutdown()
