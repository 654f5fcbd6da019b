"""Runs a unit's modules abstractly, to learn all that loading them may do."""

from __future__ import annotations

import sys

from notation_core.builder.compiler.link.builtins import Builtins
from notation_core.builder.compiler.link.calls import Calls
from notation_core.builder.compiler.link.classes import Classes
from notation_core.builder.compiler.link.expressions import Expressions
from notation_core.builder.compiler.link.foreign import ForeignCode
from notation_core.builder.compiler.link.heap import Value
from notation_core.builder.compiler.link.loading import Loading
from notation_core.builder.compiler.link.machine import Machine, OutOfBudget
from notation_core.builder.compiler.link.members import Members
from notation_core.builder.compiler.link.methods import Methods
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.statements import Statements
from notation_core.builder.compiler.link.unit import Unit
from notation_core.shared.diagnostics import AppError, Diagnostic, Site

# Ordinary code takes about one step for each byte.
_STEPS, _STEPS_PER_BYTE = 200_000, 4
_COARSE_STEPS, _COARSE_STEPS_PER_BYTE = 2_000_000, 40


class World:
    """The parts of the analysis, which call each other as the parts of JavaScript do."""

    def __init__(self, unit: Unit, origins: Origins, is_coarse: bool) -> None:
        self.unit, self.origins = unit, origins
        size = sum(len(source.module.syntax.text) for source in unit.sources.values())
        if is_coarse:
            self.machine = Machine(_COARSE_STEPS + _COARSE_STEPS_PER_BYTE * size, self._blur)
        else:
            self.machine = Machine(_STEPS + _STEPS_PER_BYTE * size, None)
        self.members = Members(self)
        self.calls = Calls(self)
        self.methods = Methods(self)
        self.builtins = Builtins(self)
        self.foreign = ForeignCode(self)
        self.classes = Classes(self)
        self.expressions = Expressions(self)
        self.statements = Statements(self)
        self.modules = Loading(self)

    def _blur(self, value: Value) -> Value:
        return self.foreign.blur(value)


def interpret(unit: Unit, origins: Origins) -> World:
    """Raises AppError if even the coarse analysis runs out of budget."""
    for is_coarse in (False, True):
        world = World(unit, origins, is_coarse)
        try:
            for path in unit.sources:
                world.modules.load(path)
            world.machine.settle()
        except OutOfBudget:
            continue
        world.machine.budget = sys.maxsize
        return world
    last = world.modules.current
    raise AppError(
        Diagnostic(
            "the build lost track here: too many objects and functions can reach each other",
            last.frame.module.site(last.node.start) if last else Site(unit.roots[0]),
            "do less of this while the module loads: move it into a handler, or move data to JSON",
        )
    )
