"""`notation state`."""

from __future__ import annotations

import argparse
import json
from typing import Any

from notation_core.cli import options
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.deploy.secrets import redacted
from notation_core.cloud.state.model import APP_IDENTITY, Lock, Record
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    parser.add_argument(
        "--forget",
        metavar="ID",
        action="append",
        help="take a resource out of state, and leave it in the cloud; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        if args.forget:
            _forget(deployment, args)
        snapshot = deployment.stored()
        records = [snapshot.records[id] for id in sorted(snapshot.records)]
        if args.json:
            providers = dict(snapshot.identities) if records else {}
            described = {
                "app": providers.pop(APP_IDENTITY, {}).get("folder"),
                "lock": snapshot.lock and vars(snapshot.lock),
                "providers": providers,
                "resources": [_describe(deployment, record) for record in records],
            }
            print(json.dumps(described, indent=2), file=out)
            return 0
        width = max((len(record.id) for record in records), default=0)
        for record in records:
            unfinished = "" if record.status == "ready" else f"  (still {record.status})"
            print(f"{record.id:<{width}}  {record.type}{unfinished}", file=out)
        if not records:
            print(f"State has nothing for {deployment.key}.", file=out)
        if snapshot.lock:
            print(f"Locked by {snapshot.lock}. The lock's ID is {snapshot.lock.id}.", file=out)
    return 0


def _forget(deployment: Deployment, args: argparse.Namespace) -> None:
    with deployment.store.locked(deployment.key, Lock.new("change of state")) as write:
        snapshot = deployment.stored()
        if unknown := sorted(set(args.forget) - snapshot.records.keys()):
            raise NotationError(f"state has no resource {', '.join(unknown)} for {deployment.key}")
        question = f"Forget {', '.join(args.forget)}? Notation will never update or delete it."
        options.confirm(question, args)
        write([], args.forget, snapshot.identities)


def _describe(deployment: Deployment, record: Record) -> dict[str, Any]:
    resource = deployment.assembly.catalog.resources.get(record.type)
    schema = resource.schema if resource else {}
    shown = {
        name: value
        for name, value in record.values.items()
        if name in schema and not schema[name].hidden
    }
    secret = [*record.secret_paths, *((name,) for name in shown if schema[name].sensitive)]
    values = redacted(shown, secret)
    return {"id": record.id, "type": record.type, "status": record.status, "values": values}
