"""What can be told from a specifier's text alone."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Node's newer modules exist only with the `node:` prefix, so this list does not grow.
_BUILTINS = re.compile(
    r"""node:.+ | (assert(/strict)? | (dns|fs|inspector|readline|timers)(/promises)?
    | path(/posix|/win32)? | stream(/consumers|/promises|/web)? | util(/types)?
    | async_hooks | buffer | child_process | cluster | console | constants | crypto | dgram
    | diagnostics_channel | domain | events | http | http2 | https | module | net | os | perf_hooks
    | process | punycode | querystring | repl | string_decoder | sys | tls | trace_events | tty
    | url | v8 | vm | wasi | worker_threads | zlib)""",
    re.VERBOSE,
)
_PACKAGE_NAME = re.compile(r"(@[\w~-][\w.~-]*/[\w.~-]+|[A-Za-z0-9-][\w.~-]*)", re.ASCII)


def is_builtin(specifier: str) -> bool:
    return bool(_BUILTINS.fullmatch(specifier))


def is_relative(specifier: str) -> bool:
    return specifier.partition("/")[0] in (".", "..")


def is_package_name(name: str) -> bool:
    return bool(_PACKAGE_NAME.fullmatch(name)) and not name.endswith(("/.", "/.."))


def split_package(specifier: str) -> tuple[str, str]:
    """`@a/b/c` is the package `@a/b` and the subpath `./c`."""
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


def types_package(name: str) -> str:
    return "@types/" + name.removeprefix("@").replace("/", "__")


def best_pattern(patterns: Iterable[str], specifier: str) -> tuple[str, str] | None:
    """The exact key, else the first pattern with the longest prefix; and what its `*` matched."""
    best, longest = None, -1
    for pattern in patterns:
        prefix, star, suffix = pattern.partition("*")
        if not star and pattern == specifier:
            return pattern, ""
        rest = specifier[len(prefix) :]
        if (
            star
            and len(prefix) > longest
            and specifier.startswith(prefix)
            and rest.endswith(suffix)
        ):
            best, longest = (pattern, rest[: len(rest) - len(suffix)]), len(prefix)
    return best
