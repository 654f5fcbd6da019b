"""Modules that load at the same time, and share state.

While one module waits at its top level, Node goes on with those that do not import it. A bundle
runs one after the other, and so may a stripped copy. That must make no difference to any value.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from notation_core.compiler.link.facts import called_from
from notation_core.compiler.link.heap import Cell, Certainty, Effect, Frame, Place
from notation_core.compiler.link.linked import Link
from notation_core.compiler.link.program import reach
from notation_core.compiler.parse.syntax import Node
from notation_core.diagnostics import Diagnostic, Note


@dataclass
class _Accesses:
    reads: set[Cell] = field(default_factory=set)
    writes: set[Cell] = field(default_factory=set)

    def conflicts_with(self, other: _Accesses) -> bool:
        is_written = not self.writes.isdisjoint(other.reads | other.writes)
        return is_written or not self.reads.isdisjoint(other.writes)


def overlap_errors(link: Link) -> Iterator[Diagnostic]:
    order = [path for path in link.unit.sources if path in link.unit.loaded]
    first_awaits: dict[str, Node] = {}
    for frame, node in link.machine.effects[Effect.AWAITS]:
        earlier = first_awaits.get(frame.module.path)
        if frame.is_module and (earlier is None or node.start < earlier.start):
            first_awaits[frame.module.path] = node
    for at, path in enumerate(order[:-1]):
        if path in first_awaits:
            yield from _overlaps(link, path, first_awaits[path], order[at + 1 :])


def _overlaps(link: Link, path: str, wait: Node, later: list[str]) -> Iterator[Diagnostic]:
    frames = link.world.modules.frames
    importers: dict[str, list[str]] = {}
    for own, source in link.unit.sources.items():
        for request, target in source.plain_edges:
            if request.is_static:
                importers.setdefault(target, []).append(own)
    waiting = set(reach([path], lambda each: importers.get(each, ())))
    statement = link.outlines[path].part_of(wait, None).statement
    delayed = _Accesses()
    _add_accesses(delayed, frames[path], statement.start)
    for other in later:
        if other in waiting:
            _add_accesses(delayed, frames[other], 0)
            continue
        meanwhile = _Accesses()
        _add_accesses(meanwhile, frames[other], 0)
        if meanwhile.conflicts_with(delayed):
            yield Diagnostic(
                f"{other} loads while this waits, and shares state with what runs afterwards, so "
                "the result depends on timing",
                frames[path].module.site(wait.start),
                f"import this module from {other}, so that it waits too, or import {other} first",
                (Note("this module loads meanwhile", frames[other].module.site(0)),),
            )
            return


def _add_accesses(found: _Accesses, module: Frame, start: int) -> None:
    """What the module's top level may do from that offset on."""
    inner = called_from(callee for node, callee in module.calls if node.start >= start)
    reads = [cell for node, cell in module.reads if node.start >= start]
    writes = [(Place(module, node), cell) for node, cell in module.writes if node.start >= start]
    for frame in inner:
        if not frame.is_synthetic or frame.region is None:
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
