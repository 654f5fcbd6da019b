"""Asks git about a working copy."""

from __future__ import annotations

import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str:
    """Its output. Empty if it fails, as outside a repository, and without git."""
    try:
        result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return "" if result.returncode else result.stdout.decode(errors="replace")


def git_branch(folder: Path) -> str | None:
    """None also on a detached head."""
    return (
        git(folder, "symbolic-ref", "--quiet", "HEAD").strip().removeprefix("refs/heads/") or None
    )
