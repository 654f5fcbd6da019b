"""Modules that load at the same time.

While one module waits at its top level, Node goes on with those that do not import it. esbuild
would run one after the other, and so would Node if the `await` were stripped.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from notation_core.builder.compiler.link.facts import called_from
from notation_core.builder.compiler.link.heap import Cell, Certainty, Effect, Frame, Place
from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.program import reach
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.shared.diagnostics import Diagnostic, Note, Site


@dataclass
class _Accesses:
    reads: set[Cell] = field(default_factory=set)
    writes: set[Cell] = field(default_factory=set)

    def conflicts_with(self, other: _Accesses) -> bool:
        is_written = not self.writes.isdisjoint(other.reads | other.writes)
        return is_written or not self.reads.isdisjoint(other.writes)


class Wait(NamedTuple):
    """A module that awaits at its top level, and is not the last to load."""

    path: str
    # Each `await`, or the subject of a `for await`.
    nodes: list[Node]
    # The modules that Node runs at the first of those, up to one that awaits too.
    meanwhile: list[str]
    shares_state: bool
    # A module that shares state with it, in an order that the outputs cannot keep.
    rival: str | None


def find_waits(link: Link) -> list[Wait]:
    order = [path for path in link.unit.sources if path in link.unit.loaded]
    awaits: dict[str, list[Node]] = {}
    for frame, node in link.machine.effects[Effect.AWAITS]:
        if frame.is_module and frame.module.path in link.unit.loaded:
            awaits.setdefault(frame.module.path, []).append(node)
    if not awaits.keys() - order[-1:]:
        return []
    waiting_for = link.unit.with_importers
    found, waiting_for_any = [], waiting_for(awaits)
    for at, path in enumerate(order[:-1]):
        if path in awaits:
            nodes = sorted(awaits[path], key=lambda node: node.start)
            later = order[at + 1 :]
            found.append(_wait(link, path, nodes, later, waiting_for([path]), waiting_for_any))
    return found


def _wait(
    link: Link, path: str, nodes: list[Node], later: list[str], waiting: set[str], slow: set[str]
) -> Wait:
    frames = link.world.modules.frames
    delayed = _Accesses()
    _add_accesses(
        delayed, frames[path], link.outlines[path].part_of(nodes[0], None).statement.start
    )
    # A function whose handlers are in several modules has the settings that the first computes.
    at_plan = set(reach(link.unit.roots[:1], link.unit.imports))
    meanwhile: list[str] = []
    shares_state, is_past_slow = False, False
    for other in later:
        if other in waiting:
            _add_accesses(delayed, frames[other], 0)
            continue
        accesses = _Accesses()
        _add_accesses(accesses, frames[other], 0)
        is_past_slow |= other in slow
        if is_past_slow and accesses.conflicts_with(delayed):
            return Wait(path, nodes, meanwhile, shares_state, other)
        is_unseen_at_plan = path in at_plan and other not in at_plan
        if is_unseen_at_plan and not accesses.writes.isdisjoint(delayed.reads):
            return Wait(path, nodes, meanwhile, shares_state, other)
        if not is_past_slow:
            meanwhile.append(other)
            shares_state |= accesses.conflicts_with(delayed)
    return Wait(path, nodes, meanwhile, shares_state, None)


def race_errors(link: Link, waits: list[Wait]) -> Iterator[Diagnostic]:
    for wait in waits:
        if wait.rival:
            yield Diagnostic(
                f"this module shares state with {wait.rival}, and neither waits for the other, so "
                "the result depends on timing",
                link.unit.sources[wait.path].module.site(wait.nodes[0].start),
                f"import this module from {wait.rival}, or the other way round",
                (Note("this module loads meanwhile", Site(wait.rival)),),
            )


def _add_accesses(found: _Accesses, module: Frame, start: int) -> None:
    """What the module's top level may do from that offset on."""
    inner = called_from(callee for node, callee in module.calls if node.start >= start)
    reads = [cell for node, cell in module.reads if node.start >= start]
    writes = [(Place(module, node), cell) for node, cell in module.writes if node.start >= start]
    for frame in inner:
        if frame.region is None:
            reads += [cell for _, cell in frame.reads]
        writes += [(Place(frame, node), cell) for node, cell in frame.writes]
    _add_reads(found.reads, reads)
    for place, cell in writes:
        # A frame with no origin stands for several runs, which share nothing but by accident.
        is_lasting = cell.home is None or cell.home.origin is not None
        if is_lasting and cell.writes[place] is not Certainty.GUESSED:
            found.writes.add(cell)


def _add_reads(known: set[Cell], cells: Iterable[Cell]) -> None:
    pending = list(cells)
    while pending:
        cell = pending.pop()
        if cell not in known:
            known.add(cell)
            pending += cell.implies
