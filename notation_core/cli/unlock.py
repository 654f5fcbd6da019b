"""`notation unlock`."""

from __future__ import annotations

import argparse
import json

from notation_core.cli import options
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser)
    parser.add_argument("--id", help="release the lock only if it has this ID, and do not ask")


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        key = deployment.key
        lock = deployment.store.read(key).lock
        if lock and args.id is None:
            options.confirm(f"{key} is locked by {lock}. Release the lock?", args)
        if lock and not deployment.store.unlock(key, args.id or lock.id):
            raise NotationError(f"{key} does not have that lock. `notation state` shows its lock")
        if args.json:
            print(json.dumps({"released": lock and vars(lock)}), file=out)
        else:
            print(f"Released the lock on {key}." if lock else f"{key} is not locked.", file=out)
    return 0
