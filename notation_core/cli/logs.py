"""`notation logs`."""

from __future__ import annotations

import argparse
import json
import re
import time
from datetime import datetime, timedelta, timezone

from notation_core.cli import options
from notation_core.cli.functions import aws_of, chosen_functions
from notation_core.cli.printable import printable_log
from notation_core.cloud.providers.aws.operating import LogReader

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_POLL_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_common(parser, has_more_positionals=True)
    parser.add_argument("function", metavar="FUNCTION", nargs="?", help="its ID (default: all)")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until Ctrl-C")
    parser.add_argument(
        "--since",
        metavar="WHEN",
        type=_moment,
        default="10m",
        help="an age such as 30s, 5m, 2h or 7d, or a time such as 2030-01-02T03:04Z (default: 10m)",
    )


def _moment(text: str) -> datetime:
    """A time with no zone is local."""
    try:
        if age := re.fullmatch(r"(\d+)([smhd])", text):
            return datetime.now(timezone.utc) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone(timezone.utc)
    except (OverflowError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not an age such as 5m, or a time") from None


def run(args: argparse.Namespace) -> int:
    with options.reserved_stdout() as out:
        deployment = options.deployment_of(args)
        names = chosen_functions(deployment, args.function)
        reader = LogReader(aws_of(deployment), names, max(0, int(args.since.timestamp() * 1000)))
        while True:
            for line in reader.read(int(time.time() * 1000)):
                at = datetime.fromtimestamp(line.time_ms / 1000, timezone.utc)
                shown = {
                    "time": at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                    "function": line.function,
                    "stream": line.stream,
                    "message": deployment.resolver.secrets.scrub(line.message),
                }
                text = f"{shown['time']} [{line.function}] {printable_log(shown['message'])}"
                print(json.dumps(shown) if args.json else text, file=out)
            out.flush()
            if not args.follow:
                return 0
            time.sleep(_POLL_SECONDS)
