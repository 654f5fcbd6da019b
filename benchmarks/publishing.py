"""Where results go, and the line that says where they were measured."""

from __future__ import annotations

import datetime
import os
import platform
import subprocess
from pathlib import Path

import psutil

DOCS = Path(__file__).parents[1] / "docs"
# Above this share of the processors' time, something else is running.
QUIET_PERCENT = 15


def conditions(busy: float) -> str:
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    memory = psutil.virtual_memory().total / (1 << 30)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB"
    load = f" **The machine was {busy:.0f}% busy with other work.**" if busy > QUIET_PERCENT else ""
    return f"Measured on {datetime.date.today()}: {machine}, Node {node}.{load}"
