"""Finds the symbolic links at which Pants stops any glob: those that lead to an absolute path."""

from __future__ import annotations

import os
import posixpath
from typing import NamedTuple

from notation_core.builder.resolution.tree import join

_MOST_HOPS = 64


class AbsoluteLink(NamedTuple):
    path: str
    # The same, with any links among its folders resolved.
    real_path: str
    is_folder: bool


def absolute_links(root: str, folder: str) -> tuple[AbsoluteLink, ...]:
    """Those directly in `folder`, which is relative to `root`."""
    try:
        with os.scandir(os.path.join(root, folder)) as entries:
            links = [entry for entry in entries if entry.is_symlink() and _is_absolute(entry.path)]
    except OSError:
        return ()
    real = os.path.relpath(os.path.realpath(os.path.join(root, folder)), os.path.realpath(root))
    return tuple(
        AbsoluteLink(posixpath.join(folder, link.name), join(real, link.name), os.path.isdir(link))
        for link in sorted(links, key=lambda link: link.name)
    )


def _is_absolute(link: str) -> bool:
    """A relative link may lead to or through an absolute one, as in a virtual environment."""
    place, pending = os.path.dirname(link), [os.path.basename(link)]
    hops = 0
    while pending and hops < _MOST_HOPS:
        step = os.path.join(place, pending.pop())
        if not os.path.islink(step):
            place = step
            continue
        target = os.readlink(step)
        if os.path.isabs(target):
            return True
        pending += reversed(target.split("/"))
        hops += 1
    return False
