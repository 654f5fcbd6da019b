"""What a package may do when it is called. One that is not listed here may do anything.

So a missing name costs only bytes in a bundle, or a statement tried at plan.
"""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from notation_core.builder.compiler.provider import AWS


class Traits(NamedTuple):
    # Whether one call may affect a later one, through the package's state or the process's.
    keeps_state: bool
    changes_arguments: bool
    # Whether it may log, or use the network.
    is_loud: bool
    # Whether it is Node's or JavaScript's own. Such objects change when their methods are called.
    is_builtin: bool = False
    # Whether it is the app's own objects, which were too many to tell apart.
    is_blur: bool = False

    @property
    def is_shared(self) -> bool:
        """Whether all of its calls have one region between them."""
        return self.keeps_state or self.is_blur


UNKNOWN = Traits(keeps_state=True, changes_arguments=True, is_loud=True)
PURE = Traits(keeps_state=False, changes_arguments=False, is_loud=False)
QUIET = PURE._replace(is_builtin=True)
BLUR = Traits(keeps_state=False, changes_arguments=True, is_loud=False, is_blur=True)
_UTILITIES = PURE._replace(changes_arguments=True)
_CLIENT = PURE._replace(is_loud=True)

_LISTED = {
    PURE: (
        *("@middy/*", "@sinclair/typebox", "@t3-oss/env-core", "arktype", "bytes", "change-case"),
        *("date-fns", "env-var", "envalid", "http-errors", "ini", "joi", "js-yaml", "json5", "ms"),
        *("nanoid", "ramda", "remeda", "semver", "smol-toml", "superstruct", "toml", "ulid"),
        *("uuid", "valibot", "yaml", "yup", "zod"),
    ),
    _UTILITIES: ("deepmerge", "defu", "es-toolkit", "lodash", "lodash-es", "lodash.*"),
    _CLIENT: tuple(f"{scope}*" for scope in AWS.client_scopes),
}


@cache
def traits_of(package: str) -> Traits:
    for traits, patterns in _LISTED.items():
        if any(fnmatchcase(package, pattern) for pattern in patterns):
            return traits
    return UNKNOWN


def loads_variables(*names: str) -> bool:
    """Whether a package or its export says that it sets variables, as `dotenv` does."""
    return any("env" in name.lower() for name in names)
