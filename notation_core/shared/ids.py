"""The rule for a construct's ID, which both the daemon and the `notation` command apply."""

import re

NAME_SAFE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")

# An ID names files, and file systems allow 255 bytes.
MAX_ID_LENGTH = 200
