"""An HTTP API on loopback: requests become version 2.0 events, and results become responses."""

from __future__ import annotations

import base64
import json
import re
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from werkzeug.wrappers import Request, Response

from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.functions import Functions, InvocationError
from notation_core.cloud.dev.routing import RefusedError, Route, authorize, choose_route, signer

_BODY_LIMIT = 6 * 1024 * 1024
_TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript)")


@dataclass(frozen=True)
class ApiSpec:
    id: str
    api_id: str
    account: str
    routes: Sequence[Route]
    cors: Mapping[str, Any]
    is_function_url: bool = False


class Gateway:
    def __init__(self, functions: Functions, console: Console) -> None:
        self._loaded = threading.Event()
        self._functions = functions
        self._console = console

    def load(self, spec: ApiSpec) -> None:
        self._spec = spec
        self._loaded.set()

    def respond(self, request: Request) -> Response:
        # The port opens before the first deploy, which needs its URL.
        self._loaded.wait()
        spec, started = self._spec, time.monotonic()
        raw_path = request.environ["RAW_URI"].partition("?")[0]
        reason = ""
        try:
            response = self._route(spec, request, raw_path)
        except RefusedError as refusal:
            message = {"message": HTTPStatus(refusal.status).phrase}
            response = Response(json.dumps(message), refusal.status, mimetype="application/json")
            reason = f": {refusal}"
        if spec.cors:
            _apply_cors(spec.cors, request, response)
        outcome = f"{response.status_code} ({(time.monotonic() - started) * 1000:.0f} ms){reason}"
        self._console.say(spec.id, f"{request.method} {raw_path} {outcome}")
        return response

    def _route(self, spec: ApiSpec, request: Request, raw_path: str) -> Response:
        chosen = choose_route(spec.routes, request.method, raw_path)
        if spec.cors and _is_preflight(request) and (chosen is None or spec.is_function_url):
            return Response(status=204)
        if chosen is None:
            raise RefusedError(404, "no route matches")
        route, parameters = chosen
        event = _event(spec, route, parameters, request, raw_path)
        if route.authorizer:
            token = authorize(route.authorizer, request.headers.get("Authorization", ""))
            event["requestContext"]["authorizer"] = {"jwt": token}
        if route.needs_signature:
            caller = signer(request.headers.get("Authorization", ""), spec.account)
            event["requestContext"]["authorizer"] = {"iam": caller}
        try:
            payload = self._functions.invoke(route.function, event)
        except InvocationError as error:
            raise RefusedError(500, f"the function failed with {error.kind}") from None
        try:
            return _response(payload)
        except (ValueError, TypeError, AttributeError) as error:
            raise RefusedError(500, f"the handler's reply is not valid: {error}") from None


def _event(
    spec: ApiSpec, route: Route, parameters: Mapping[str, str], request: Request, raw_path: str
) -> dict[str, Any]:
    headers = {name.lower(): value for name, value in request.headers.items()}
    optional = {
        "cookies": [part.strip() for part in headers.pop("cookie", "").split(";") if part.strip()],
        "queryStringParameters": {name: ",".join(values) for name, values in request.args.lists()},
        "pathParameters": parameters,
    }
    return {
        "version": "2.0",
        "routeKey": route.key,
        "rawPath": raw_path,
        "rawQueryString": request.query_string.decode("utf-8", "replace"),
        "headers": headers,
        **{name: value for name, value in optional.items() if value},
        **_body(request),
        "requestContext": {
            "accountId": spec.account,
            "apiId": spec.api_id,
            "domainName": request.host,
            "domainPrefix": spec.api_id,
            "requestId": str(uuid.uuid4()),
            "routeKey": route.key,
            "stage": "$default",
            "time": time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime()),
            "timeEpoch": int(time.time() * 1000),
            "http": {
                "method": request.method,
                "path": request.path,
                "protocol": request.environ["SERVER_PROTOCOL"],
                "sourceIp": request.remote_addr,
                "userAgent": request.user_agent.string,
            },
        },
    }


def _body(request: Request) -> dict[str, Any]:
    body = b""
    while chunk := request.stream.read(1 << 20):
        body += chunk
        if len(body) > _BODY_LIMIT:
            raise RefusedError(413, "Lambda takes at most 6 MB")
    if not body:
        return {"isBase64Encoded": False}
    if _TEXT_TYPES.fullmatch(request.mimetype):
        with suppress(UnicodeDecodeError):
            return {"body": body.decode(), "isBase64Encoded": False}
    return {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}


def _response(payload: str) -> Response:
    reply = json.loads(payload)
    if not isinstance(reply, dict) or "statusCode" not in reply:
        return Response(reply if isinstance(reply, str) else payload, mimetype="application/json")
    status, body = int(reply["statusCode"]), reply.get("body") or ""
    if not 100 <= status <= 599:
        raise ValueError(f"{status} is not an HTTP status")
    if not isinstance(body, str):
        raise TypeError("its body must be a string")
    content = base64.b64decode(body) if reply.get("isBase64Encoded") else body.encode()
    response = Response(content, status)
    for name, value in (reply.get("headers") or {}).items():
        if name.lower() not in ("content-length", "transfer-encoding"):
            response.headers.set(_on_the_wire(name), _on_the_wire(value))
    for cookie in reply.get("cookies") or ():
        response.headers.add("Set-Cookie", _on_the_wire(cookie))
    return response


def _on_the_wire(value: object) -> str:
    """WSGI holds a header's bytes as Latin-1."""
    return (value if isinstance(value, str) else json.dumps(value)).encode().decode("latin-1")


def _is_preflight(request: Request) -> bool:
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


def _apply_cors(cors: Mapping[str, Any], request: Request, response: Response) -> None:
    """An API with CORS settings ignores the CORS headers of its handlers."""
    for name in [
        name for name, _ in response.headers if name.lower().startswith("access-control-")
    ]:
        del response.headers[name]
    origin, allowed = request.headers.get("Origin"), cors["AllowOrigins"]
    if not origin or not any(
        origin == item or (item.endswith("*") and origin.startswith(item[:-1])) for item in allowed
    ):
        return
    headers = {
        "Allow-Origin": "*" if "*" in allowed else origin,
        "Allow-Credentials": "true" if cors.get("AllowCredentials") else "",
        "Expose-Headers": ",".join(cors.get("ExposeHeaders", ())),
    }
    if _is_preflight(request):
        headers["Allow-Methods"] = ",".join(cors.get("AllowMethods", ()))
        headers["Allow-Headers"] = ",".join(cors.get("AllowHeaders", ()))
        headers["Max-Age"] = str(cors.get("MaxAge", ""))
    response.headers.extend({f"Access-Control-{name}": v for name, v in headers.items() if v})
    response.vary.add("Origin")
