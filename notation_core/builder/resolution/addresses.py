"""What the paths and addresses in dependencies and lockfiles stand for."""

from __future__ import annotations

import re

from notation_core.builder.resolution.tree import join

_ARCHIVE_ENDINGS = (".tgz", ".tar.gz", ".tar")
_PATH = re.compile(r"(?:file:|link:|portal:|(?:workspace:)?(?=\.\.?/))(.*)")
_GIT = re.compile(r"git[+:@]|ssh:|[^#]*\.git(#|$)")
_SCP_STYLE = re.compile(r"[\w.-]+@[\w.-]+:")
_YARNS_MIRROR = re.compile(r"https?://[\w-]+\.yarnpkg\.com/")


def path_in(wanted: str) -> str | None:
    """The file or folder that a dependency names, from the package.json's folder."""
    found = _PATH.fullmatch(wanted)
    return join(found[1]) if found else None


def is_archive(path: str) -> bool:
    return path.endswith(_ARCHIVE_ENDINGS)


def is_git(address: str) -> bool:
    return bool(_GIT.match(address))


def git_source(repository: str, commit: str) -> str:
    """In npm's spelling."""
    if _SCP_STYLE.match(repository):
        repository = f"ssh://{repository}"
    if not repository.startswith(("git+", "git:", "github:")):
        repository = f"git+{repository}"
    return f"{repository}#{commit}"


def registry_source(address: str) -> str:
    """Yarn's default registry mirrors npm's, so it stands for whichever one the user has set."""
    return "" if _YARNS_MIRROR.match(address) or "://" not in address else address
