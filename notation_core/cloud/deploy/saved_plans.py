"""A plan in a file. It holds digests of all that the plan was made from, and none of the values."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy.changes import Observed
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.resolving import Resolver
from notation_core.cloud.state.model import Snapshot
from notation_core.shared.assembly_file import ASSEMBLY_FILE
from notation_core.shared.errors import NotationError

FORMAT = 1

_MOVED = {
    "build": "this is another build",
    "state": "state has changed, or this is other state",
    "cloud": "something has changed outside Notation",
    "variables": 'the value of an env("NAME") has changed',
    "lookups": "a parameter, or something else that others own, has changed",
}


@dataclass(frozen=True)
class SavedPlan:
    stack: str
    environment: str
    digests: Mapping[str, str]
    actions: Mapping[str, str]

    @classmethod
    def of(
        cls, plan: Plan, resolver: Resolver, snapshot: Snapshot, observed: Mapping[str, Observed]
    ) -> SavedPlan:
        # Tokens are random and are not in the file, so no digest can confirm a guess at a secret.
        key = "".join(sorted(record.token for record in snapshot.records.values())).encode()

        def digest(value: object) -> str:
            return hmac.new(key, json.dumps(value, sort_keys=True).encode(), "sha256").hexdigest()

        assembly = resolver.assembly
        source = resolver.env_source or {}
        variables = {name: source.get(name) for name in assembly.graph.env_names}
        found = {id: record.computed for id, record in plan.looked_up.items()}
        digests = {
            "build": _build_digest(assembly),
            "state": digest(sorted(record.dumps() for record in snapshot.records.values())),
            "cloud": digest({id: _steady(item, assembly) for id, item in observed.items()}),
            "variables": digest(variables if key else None),
            "lookups": digest(found if key else None),
        }
        actions = {each.id: each.action for each in plan.changes if each.action != "noop"}
        return cls(plan.stack, plan.environment.name, digests, actions)

    @classmethod
    def read(cls, path: Path) -> SavedPlan:
        try:
            data = json.loads(path.read_bytes())
            if data["plan_format"] != FORMAT:
                raise NotationError(f"{path} is from another version of Notation. Plan again")
            return cls(data["stack"], data["environment"], {**data["digests"]}, {**data["actions"]})
        except OSError as error:
            raise NotationError(f"cannot read {path}: {error.strerror}") from None
        except (KeyError, TypeError, ValueError):
            raise NotationError(f"{path} is not a plan that `plan --out` saved") from None

    def write(self, path: Path, shown: Mapping[str, Any]) -> None:
        """`shown` is for whoever reviews the file."""
        text = json.dumps({"plan_format": FORMAT, **asdict(self), "plan": shown}, indent=2)
        try:
            path.write_text(f"{text}\n", encoding="utf-8")
        except OSError as error:
            raise NotationError(f"cannot write {path}: {error.strerror}") from None

    def require_same(self, now: SavedPlan) -> None:
        moved = [
            text for name, text in _MOVED.items() if self.digests.get(name) != now.digests[name]
        ]
        if (self.stack, self.environment) != (now.stack, now.environment):
            reason = f"it is for {self.stack} in {self.environment}"
        elif moved:
            # The later digests are keyed by state, so they say nothing once that has changed.
            reason = moved[0]
        elif self.actions != now.actions:
            reason = "the changes would now be others"
        else:
            return
        raise NotationError(
            f"the saved plan no longer holds, so nothing was changed: {reason}. Plan again"
        )


def _build_digest(assembly: Assembly) -> str:
    """The assembly has each zip's digest."""
    digest = hashlib.sha256((assembly.folder / ASSEMBLY_FILE).read_bytes())
    for path in sorted(assembly.folder.glob("extension/**/*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _steady(seen: Observed, assembly: Assembly) -> dict[str, Any] | None:
    schema = assembly.catalog.resource(seen.record.type, seen.record.id).schema
    values = {**seen.values, **seen.record.computed}
    steady = {name: values.get(name) for name, item in schema.items() if not item.volatile}
    return steady if seen.exists else None
