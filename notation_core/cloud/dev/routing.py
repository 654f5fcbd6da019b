"""Which of an HTTP API's routes takes a request, and whether its token lets it through."""

from __future__ import annotations

import base64
import json
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from notation_core.cloud.providers.aws.route_keys import FALLBACK, looseness


@dataclass(frozen=True)
class Authorizer:
    issuer: str
    audience: Sequence[str]
    scopes: Sequence[str]


@dataclass(frozen=True)
class Route:
    key: str
    function: str
    authorizer: Authorizer | None = None
    needs_signature: bool = False


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def choose_route(
    routes: Iterable[Route], method: str, raw_path: str
) -> tuple[Route, dict[str, str]] | None:
    segments = [unquote(segment) for segment in raw_path.split("/")[1:]]
    candidates: list[tuple[Route, dict[str, str]]] = []
    for route in routes:
        wanted, _, path = route.key.partition(" ")
        patterns = path.split("/")[1:]
        parameters = _parameters(patterns, segments)
        if route.key == FALLBACK:
            candidates.append((route, {}))
        elif wanted in (method, "ANY") and parameters is not None:
            candidates.append((route, parameters))
    return min(candidates, key=lambda candidate: looseness(candidate[0].key), default=None)


def _parameters(patterns: list[str], segments: list[str]) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for index, (pattern, segment) in enumerate(zip(patterns, segments)):
        if pattern.endswith("+}"):
            return {**found, pattern[1:-2]: "/".join(segments[index:])}
        if pattern.startswith("{") and segment:
            found[pattern[1:-1]] = segment
        elif pattern != segment:
            return None
    return found if len(patterns) == len(segments) else None


def authorize(authorizer: Authorizer, header: str) -> dict[str, Any]:
    """Checks a token's claims as API Gateway does. Its signature would need the issuer's keys."""
    try:
        _, payload, _ = header.split()[-1].split(".")
        claims = dict(json.loads(base64.urlsafe_b64decode(payload + "==")))
        is_current = claims.get("nbf", 0) <= time.time() < claims["exp"]
    except (ValueError, IndexError, KeyError, TypeError):
        raise RefusedError(401, "the Authorization header has no JWT with an exp claim") from None
    audience = claims.get("aud", claims.get("client_id"))
    audiences = audience if isinstance(audience, list) else [audience]
    scopes = claims.get("scope", claims.get("scp", []))
    scopes = scopes if isinstance(scopes, list) else str(scopes).split()
    if not is_current:
        raise RefusedError(401, "the token has expired, or is not valid yet")
    if claims.get("iss") != authorizer.issuer:
        raise RefusedError(401, "the token's iss is not the route's issuer")
    if not any(wanted in audiences for wanted in authorizer.audience):
        raise RefusedError(401, "the token's aud is not in the route's audience")
    if authorizer.scopes and not any(wanted in scopes for wanted in authorizer.scopes):
        raise RefusedError(403, f"the token has none of the scopes {', '.join(authorizer.scopes)}")
    return {
        "claims": {name: _claim_text(value) for name, value in claims.items()},
        "scopes": scopes if authorizer.scopes else None,
    }


def signer(header: str, account: str) -> dict[str, Any]:
    """Who made a signed request. Any signature will do, since local credentials are made up."""
    found = re.match(r"AWS4-HMAC-SHA256 Credential=([^/]+)/", header)
    if not found:
        raise RefusedError(403, "the request is not signed")
    user = {"userArn": f"arn:aws:iam::{account}:user/local", "userId": "local", "callerId": "local"}
    return {"accessKey": found[1], "accountId": account, **user}


def _claim_text(value: object) -> str:
    if isinstance(value, list):
        return f"[{' '.join(map(_claim_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
