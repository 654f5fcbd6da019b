"""Which of AWS's resource types an app names, so that only their schemas are read."""

from __future__ import annotations

import re
from collections.abc import Collection

from notation_core.builder.compiler.provider import AWS

_TYPE_NAME = re.compile(rb"""["'`]([A-Za-z0-9]{2,64}(?:::[A-Za-z0-9]{2,64}){2})["'`]""")


def resource_types_in(texts: Collection[bytes]) -> tuple[str, ...]:
    """Finding too many only costs their types. The texts may be the user's, or copies of them."""
    module = AWS.resource_module.removeprefix("@notation/").encode()
    if not any(module in text for text in texts):
        return ()
    return tuple(sorted({name.decode() for text in texts for name in _TYPE_NAME.findall(text)}))
