"""Paths as Pants's globs."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable

from notation_core.builder.resolution.links import AbsoluteLink

# An exclusion has the syntax of .gitignore.
_SPECIAL_IN_EXCLUDES = re.compile(r"[][*?{}\\ ]")


def literal_glob(path: str) -> str:
    """A glob for exactly this path, even if it is `[id].ts` or starts with `!`."""
    return f"./{glob.escape(path)}"


def excluding(links: Iterable[AbsoluteLink]) -> list[str]:
    return ["!/" + _SPECIAL_IN_EXCLUDES.sub(r"\\\g<0>", link.real_path) for link in links]
