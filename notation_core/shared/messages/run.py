"""What `pants run` tells the `notation` command, in variables."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple


class RunContext(NamedTuple):
    """From `goals/run.py`. Each field is empty if the command was started in another way."""

    assembly: str
    build_root: str
    app_dir: str
    node: str
    builds_log: str
    # Under `experimental-deploy`: a file that lists the stacks that it has deployed, and those
    # that it deploys and this app imports. Each has a stack on each line.
    deployed_log: str = ""
    after: str = ""

    @classmethod
    def of_this_process(cls) -> RunContext:
        return cls(*(os.environ.get(_variable(field), "") for field in cls._fields))

    @property
    def variables(self) -> dict[str, str]:
        return {_variable(field): value for field, value in self._asdict().items()}

    @property
    def app_folder(self) -> Path:
        return Path(self.build_root, self.app_dir)


def _variable(field: str) -> str:
    return f"NOTATION_{field.upper()}"
