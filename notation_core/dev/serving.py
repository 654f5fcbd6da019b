"""A quiet WSGI server on loopback, in a background thread."""

from __future__ import annotations

import socket
import threading
from typing import Any

from moto.moto_server.werkzeug_app import MotoRequestHandler
from werkzeug.serving import make_server

LOOPBACK = "127.0.0.1"


class _QuietHandler(MotoRequestHandler):
    # Headers and body are separate writes, and Nagle's algorithm would hold the second back.
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


class LoopbackServer:
    def __init__(self, application: Any, port: int = 0) -> None:
        """Raises OSError if the port is taken. Port 0 picks a free one."""
        # Werkzeug would exit the process on a failure to bind.
        with socket.create_server((LOOPBACK, port)) as listener:
            self._server = make_server(
                LOOPBACK,
                port,
                application,
                threaded=True,
                request_handler=_QuietHandler,
                fd=listener.fileno(),
            )
            self.port: int = listener.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
