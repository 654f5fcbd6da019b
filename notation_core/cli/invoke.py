"""`notation invoke`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from notation_core.cli import options
from notation_core.cli.functions import aws_of, chosen_functions
from notation_core.cli.printable import printable_log
from notation_core.cloud.providers.aws.operating import invoke
from notation_core.shared.errors import NotationError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser, has_more_positionals=True)
    parser.add_argument("function", metavar="FUNCTION", help="its ID")
    event = parser.add_mutually_exclusive_group()
    event.add_argument("--event", metavar="JSON", default="{}", help="the event (default: {})")
    event.add_argument("--event-file", metavar="FILE", help="a file with it, or - for stdin")


def _event_of(args: argparse.Namespace) -> bytes:
    try:
        text: str = args.event
        if args.event_file:
            is_stdin = args.event_file == "-"
            data = sys.stdin.buffer.read() if is_stdin else Path(args.event_file).read_bytes()
            text = data.decode("utf-8-sig")
        json.loads(text)
        return text.encode()
    except OSError as error:
        raise NotationError(f"cannot read {args.event_file}: {error.strerror}") from None
    except (RecursionError, ValueError) as error:
        raise NotationError(f"the event is not JSON in UTF-8: {error}") from None


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        event, deployment = _event_of(args), options.deployment_of(args, to_change=True)
        [name] = chosen_functions(deployment, args.function).values()
        done = invoke(aws_of(deployment), name, event)
        scrub = deployment.resolver.secrets.scrub
        if done.log:
            print(printable_log(scrub(done.log)), file=sys.stderr)
        reply = done.reply.decode(errors="replace")
        print((scrub(reply) if done.has_failed else reply) or "null", file=out)
    if done.has_failed:
        raise NotationError(f"{args.function} failed")
    return 0
