"""Works out which locked packages a process needs, how to fetch them and where they go."""

from notation_core.builder.packages.freshness import package_inputs
from notation_core.builder.packages.machines import LAMBDA_MACHINES, Machine
from notation_core.builder.packages.selection import Purpose, Selection, select_packages

__all__ = [
    "LAMBDA_MACHINES",
    "Machine",
    "Purpose",
    "Selection",
    "package_inputs",
    "select_packages",
]
