"""Which Pants this is. Importing it refuses one that is too old, before another import fails."""

from __future__ import annotations

import logging

from pants.version import PANTS_SEMVER

VERSION = (PANTS_SEMVER.major, PANTS_SEMVER.minor)
# scripts/lint runs mypy with each value of this name.
IS_2_17 = VERSION == (2, 17)

_SUPPORTED = "Notation supports Pants 2.17 and 2.25 to 2.33"
if not IS_2_17 and VERSION < (2, 25):
    raise RuntimeError(f"{_SUPPORTED}, not {PANTS_SEMVER}: change pants_version in pants.toml.")
if VERSION > (2, 33):
    logging.getLogger(__name__).warning(f"{_SUPPORTED}; it may not work on {PANTS_SEMVER}.")
