"""What the fields of `notation_app` mean, for Pants and for the commands that run without it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

DEFAULT_GLOBS = {
    "infra": ("infra/**",),
    "runtime": ("runtime/**", "**/*.fn.ts"),
    "tests": ("**/*.test.ts",),
}
# Left out of every field's globs: installed packages, macOS's metadata and Emacs's locks.
NEVER_SOURCES = ("**/node_modules/**", "**/._*", "**/.DS_Store", "**/.#*")


def names_a_file(override_key: str) -> bool:
    """The other keys of `overrides` are function IDs, which have neither character."""
    return "." in override_key or "/" in override_key


def externals_of(
    of_app: Iterable[str], overrides: Mapping[str, Mapping[str, Iterable[str] | None]]
) -> list[str]:
    """The packages that any of an app's functions leaves out of its bundle."""
    found = set(of_app)
    for key, values in overrides.items():
        if not names_a_file(key):
            found.update(values.get("externals") or ())
    return sorted(found)
