"""The arguments that commands share, and the deployment that they name."""

from __future__ import annotations

import argparse
import os
import posixpath
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TextIO

from notation_core.cloud.assembly.format import Assembly, load_assembly
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.deploy.checkout import WorkingCopy
from notation_core.cloud.deploy.ci import is_ci
from notation_core.cloud.deploy.git import git_branch
from notation_core.cloud.deploy.selection import select_environment
from notation_core.cloud.graph.executor import DEFAULT_PARALLELISM
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.state import open_store
from notation_core.cloud.state.sqlite import SqliteStore
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.run import RunContext


def add_common(parser: argparse.ArgumentParser, *, has_more_positionals: bool = False) -> None:
    fresh = RunContext.of_this_process().assembly or None
    help = "an app's output folder; under `pants run`, the app's fresh build"
    if not has_more_positionals:
        parser.add_argument("folder", metavar="FOLDER", nargs="?", default=fresh, help=help)
    elif fresh:
        parser.set_defaults(folder=fresh)
    else:
        parser.add_argument("folder", metavar="FOLDER", help=help)
    parser.add_argument(
        "--env",
        metavar="NAME",
        help="the environment (default: $NOTATION_ENV, the checkout, the app's policy, then dev)",
    )
    parser.add_argument(
        "--state",
        metavar="PATH-OR-URL",
        default=os.environ.get("NOTATION_STATE") or None,
        help="a SQLite file or s3://BUCKET/PREFIX "
        "(default: $NOTATION_STATE, the app's policy, then .notation/state.db)",
    )
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask before a change")
    parser.set_defaults(env_file=None, from_environment=False)


def add_env_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env-file", metavar="FILE", type=Path, help='a dotenv file for the app\'s env("NAME")'
    )
    parser.add_argument(
        "--from-environment",
        action="store_true",
        help='take env("NAME") from this process\'s variables; --env-file wins over them',
    )


def env_source_of(args: argparse.Namespace) -> dict[str, str] | None:
    """An empty value counts as none. It is what CI gives for a secret that it does not have."""
    sources = [dict(os.environ)] if args.from_environment else []
    if args.env_file:
        from notation_core.cloud.deploy.variable_files import read_dotenv

        sources.append(read_dotenv(args.env_file))
    if not sources:
        return None
    return {name: value for source in sources for name, value in source.items() if value}


def add_execution(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--parallelism",
        metavar="N",
        type=_positive,
        default=DEFAULT_PARALLELISM,
        help="how many operations run at once (default: %(default)s)",
    )
    parser.add_argument(
        "--max-attempts",
        metavar="N",
        type=_positive,
        help="how often to try an operation that is pending (default: each type's own limit)",
    )
    parser.add_argument(
        "--moved-from",
        metavar="FOLDER[:NAME]",
        type=posixpath.normpath,
        help="where the app was when it was last deployed, if it has moved or been renamed",
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def assembly_of(args: argparse.Namespace) -> Assembly:
    if args.folder is None:
        raise NotationError(
            "give the app's output folder, such as dist/shop, or use `pants run :app -- COMMAND`"
        )
    return load_assembly(args.folder)


def working_copy(assembly: Assembly) -> WorkingCopy:
    return WorkingCopy(Path(RunContext.of_this_process().build_root), assembly.stack)


def environment_of(
    args: argparse.Namespace, assembly: Assembly, *, to_change: bool = False
) -> Environment:
    copy, policy = working_copy(assembly), assembly.catalog.policy
    explicit = args.env
    if explicit is None:
        if to_change and os.environ.get("NOTATION_ENV") == "":
            raise NotationError("NOTATION_ENV is set, but empty. Give it a name, or unset it")
        explicit = os.environ.get("NOTATION_ENV") or copy.checked_out()
    return select_environment(policy, explicit, os.environ, lambda: git_branch(copy.root))


def deployment_of(
    args: argparse.Namespace, assembly: Assembly | None = None, *, to_change: bool = False
) -> Deployment:
    assembly = assembly or assembly_of(args)
    copy, policy = working_copy(assembly), assembly.catalog.policy
    environment = environment_of(args, assembly, to_change=to_change)
    location = policy.state_location(environment) if args.state is None else args.state
    if location is None and to_change and is_ci(os.environ):
        raise NotationError(
            "in CI, the default state would be lost with the machine. Say where state is, "
            "with --state s3://BUCKET/PREFIX, NOTATION_STATE or the app's state policy"
        )
    return Deployment(
        assembly,
        open_store(copy.default_state if location is None else location),
        environment,
        env_source=env_source_of(args),
        parallelism=getattr(args, "parallelism", DEFAULT_PARALLELISM),
        fail_fast=getattr(args, "fail_fast", False),
        max_attempts=getattr(args, "max_attempts", None),
        moved_from=getattr(args, "moved_from", None),
    )


def hide_state(deployment: Deployment) -> None:
    if isinstance(deployment.store, SqliteStore):
        working_copy(deployment.assembly).hide_state(deployment.store.path)


def require_deployed(deployment: Deployment) -> None:
    if not deployment.records():
        raise NotationError(
            f"state has nothing for {deployment.key}. Deploy it, or check --env and --state"
        )


def confirm(question: str, args: argparse.Namespace) -> None:
    if args.yes:
        return
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer.endswith("\n") or not sys.stdin.isatty():
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        hint = "" if answer else ". With no one to ask, pass --yes"
        raise NotationError(f"cancelled, and nothing was changed{hint}")


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Standard output, for the command alone: what an app's own Python prints goes to stderr."""
    own = sys.stdout
    own.flush()
    with redirect_stdout(sys.stderr):
        if own is not sys.__stdout__:
            yield own
            return
        # A hook may start a program, which inherits the descriptor and not the object.
        with open(os.dup(1), "w", encoding="utf-8", errors="replace") as duplicate:
            os.dup2(2, 1)
            try:
                yield duplicate
            finally:
                os.dup2(duplicate.fileno(), 1)
