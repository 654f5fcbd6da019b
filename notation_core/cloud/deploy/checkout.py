"""The environment that a working copy points at: one small file for each stack."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from notation_core.cloud.deploy.git import git
from notation_core.cloud.deploy.variable_files import write_private
from notation_core.shared.errors import NotationError

FORMAT = 1


@dataclass(frozen=True)
class WorkingCopy:
    root: Path
    stack: str

    @property
    def default_state(self) -> Path:
        return self.root / ".notation" / "state.db"

    @property
    def env_file(self) -> Path:
        return self._file("env")

    def checked_out(self) -> str | None:
        path = self._file("checkout")
        if not path.exists():
            return None
        try:
            data = json.loads(path.read_bytes())
            if data["format"] == FORMAT:
                return str(data["environment"])
        except (OSError, KeyError, TypeError, ValueError):
            pass
        raise NotationError(
            f"{path} is damaged, or from a newer Notation. Run `notation checkout` again"
        )

    def activate(self, environment: str) -> None:
        text = json.dumps({"format": FORMAT, "environment": environment})
        write_private(self._file("checkout"), f"{text}\n")

    def hide_from_git(self) -> None:
        """State and checked-out values can hold secrets, so their folder ignores itself."""
        path = self.root / ".notation" / ".gitignore"
        if path.parent.is_dir() and not path.exists():
            write_private(path, "*\n")

    def hide_state(self, file: Path) -> None:
        """State elsewhere is ignored for this clone alone, which changes no tracked file."""
        file.parent.mkdir(parents=True, exist_ok=True)
        self.hide_from_git()
        if git(file.parent, "check-ignore", "--", file.name):
            return
        places = git(file.parent, "rev-parse", "--git-path", "info/exclude", "--show-prefix")
        if places:
            exclude, prefix = places.split("\n")[:2]
            pattern = re.sub(r"[\\*?[ ]", r"\\\g<0>", prefix + file.name)
            (file.parent / exclude).parent.mkdir(exist_ok=True)
            with (file.parent / exclude).open("a+", encoding="utf-8", errors="replace") as lines:
                lines.seek(0)
                if f"/{pattern}" not in lines.read().splitlines():
                    # SQLite's journal and the lock's file are named after it.
                    lines.write(f"\n/{pattern}\n/{pattern}-journal\n/{pattern}.*.lock\n")

    def clear(self) -> None:
        self._file("checkout").unlink(missing_ok=True)
        self.env_file.unlink(missing_ok=True)

    def _file(self, extension: str) -> Path:
        return self.root / ".notation" / f"{quote(self.stack, safe='')}.{extension}"
