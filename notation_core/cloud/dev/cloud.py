"""The stand-in for AWS: moto on loopback, with invocations of functions sent to Node instead."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from moto.core.config import default_user_config
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.wrappers import Request, Response

from notation_core.cloud.dev.events import Events
from notation_core.cloud.dev.functions import Functions, InvocationError
from notation_core.cloud.dev.schedules import Scheduler
from notation_core.cloud.dev.serving import LOOPBACK, LoopbackServer, is_local

REGION = "us-east-1"
# No bucket's name can start with an underscore, so this hides nothing of S3.
SCHEDULES_PATH = "/_schedules/"

_INVOKE = re.compile(r"/2015-03-31/functions/(.+)/invocations/?")


class LocalCloud:
    def __init__(self, functions: Functions, events: Events, scheduler: Scheduler) -> None:
        self._events = events
        self._functions = functions
        self._scheduler = scheduler
        events.take_from_moto()
        # What else moto would invoke must not start a container.
        default_user_config["lambda"] = {"use_docker": False}
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.url = LoopbackServer(self._application).url
        self.variables = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "local",
            "AWS_SECRET_ACCESS_KEY": "local",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def capture_this_process(self) -> None:
        """Makes every boto3 client that this process creates from now on lead here."""
        for name in [name for name in os.environ if name.startswith(("AWS_", "MOTO_"))]:
            del os.environ[name]
        unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        direct = f"{unproxied},{LOOPBACK}" if unproxied else LOOPBACK
        os.environ.update(self.variables, no_proxy=direct, BOTO_CONFIG=os.devnull)

    def _application(self, environ: dict[str, Any], start_response: Any) -> Any:
        # Functions' settings here hold real secrets. A page gets only S3, as for a presigned URL.
        if origin := environ.get("HTTP_ORIGIN"):
            refusal = _refusal(403, "AccessDenied", "dev's AWS serves only pages on localhost")
            return (self._s3 if is_local(origin) else refusal)(environ, start_response)
        path = environ["PATH_INFO"] if environ["REQUEST_METHOD"] == "POST" else ""
        if found := _INVOKE.fullmatch(path):
            return self._invoke(found[1], Request(environ))(environ, start_response)
        if path.startswith(SCHEDULES_PATH):
            return self._fire(path.removeprefix(SCHEDULES_PATH))(environ, start_response)
        return self._moto(environ, start_response)

    @cached_property
    def _s3(self) -> Any:
        return create_backend_app("s3")

    def _invoke(self, name: str, request: Request) -> Response:
        function = self._functions.find(name)
        if function is None:
            return _refusal(404, "ResourceNotFoundException", f"Function not found: {name}")
        try:
            event = json.loads(request.get_data() or b"{}")
        except ValueError:
            return _refusal(400, "InvalidRequestContentException", "The payload is not JSON")
        kind = request.headers.get("X-Amz-Invocation-Type")
        if kind == "DryRun":
            return Response(status=204)
        if kind == "Event":
            self._events.send(name, event)
            return Response(status=202)
        return _outcome(lambda: function.invoke(event), status_on_error=200)

    def _fire(self, schedule_id: str) -> Response:
        schedule = self._scheduler.find(schedule_id)
        if schedule is None:
            return _refusal(404, "ResourceNotFoundException", f"No schedule {schedule_id}")
        return _outcome(lambda: self._scheduler.fire(schedule), status_on_error=500)


def _outcome(invoke: Callable[[], str], status_on_error: int) -> Response:
    try:
        return Response(invoke(), mimetype="application/json")
    except InvocationError as error:
        body = json.dumps({"errorType": error.kind, "errorMessage": str(error)})
        headers = {"X-Amz-Function-Error": "Unhandled"}
        return Response(body, status_on_error, headers, mimetype="application/json")


def _refusal(status: int, code: str, message: str) -> Response:
    body = json.dumps({"message": message})
    return Response(body, status, {"X-Amzn-ErrorType": code}, mimetype="application/json")
