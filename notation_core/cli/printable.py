"""Text from outside, made safe to show: it must not drive the terminal."""

from __future__ import annotations

import re


def printable(text: str, *, keep: str = "") -> str:
    """Spells out each control character that is not in `keep`."""

    def spelt(found: re.Match[str]) -> str:
        return found[0] if found[0] in keep else f"\\x{ord(found[0]):02x}"

    return re.sub(r"[\x00-\x1f\x7f-\x9f]", spelt, text)


def printable_log(text: str) -> str:
    return printable(re.sub(r"\r\n?", "\n", text).rstrip("\n"), keep="\t\n")
