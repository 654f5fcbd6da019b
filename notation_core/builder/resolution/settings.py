"""Settings that several package managers spell alike."""

from __future__ import annotations

import re
from collections.abc import Mapping

from notation_core.builder.resolution.config import Config, decode, table

Catalogs = Mapping[str, Mapping[str, str]]

_INI_LINE = re.compile(r"""^[ \t]*([\w-]+)[ \t]*=[ \t]*["']?([^\s"';#]*)""", re.MULTILINE)


def catalogs_in(*holders: Config) -> Catalogs:
    found: dict[str, dict[str, str]] = {}
    for holder in holders:
        listed = [("default", holder.get("catalog")), *table(holder.get("catalogs")).items()]
        for catalog, ranges in listed:
            for name, wanted in table(ranges).items():
                found.setdefault(catalog, {}).setdefault(name, str(wanted))
    return found


def catalog_range(catalogs: Catalogs, name: str, wanted: str) -> str | None:
    """What `catalog:` or `catalog:NAME` stands for."""
    if not wanted.startswith("catalog:"):
        return None
    return catalogs.get(wanted.removeprefix("catalog:").strip() or "default", {}).get(name)


def npmrc_settings(content: bytes) -> dict[str, str]:
    """Those with plain names, which leaves out the credentials of registries."""
    return dict(_INI_LINE.findall(decode(content)))
